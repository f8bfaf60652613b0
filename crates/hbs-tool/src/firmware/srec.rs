//! Motorola S-records.

use anyhow::{Context, Result, bail, ensure};

use super::records::{self, Kind};
use super::segments::{Origin, Segments};

pub fn read(file: &str) -> Result<Segments> {
    let mut segments = Segments::default();
    let mut data_records = 0;
    records::read_all(file, "S5 to S9", |number, line| {
        let mut rest =
            line.strip_prefix(['S', 's']).context("an S-record starts with 'S'")?.chars();
        let kind = rest.next().context("the record is cut short")?;
        let address_len = match kind {
            '0' | '1' | '5' | '9' => 2,
            '2' | '6' | '8' => 3,
            '3' | '7' => 4,
            _ => bail!("there is no record type S{kind}"),
        };
        let fields = records::fields(rest.as_str(), 1, 0xff)?;
        let (address, data) =
            fields.split_at_checked(address_len).context("the record's address is cut short")?;
        let address = records::big_endian(address);
        match kind {
            '1'..='3' => {
                data_records += 1;
                segments.add(address, data, Origin::Line(number))?;
            }
            '5' | '6' => ensure!(
                address == data_records,
                "the file should have {address} data records up to here, but has {data_records}"
            ),
            _ => {}
        }
        Ok(match kind {
            // srec_cat ends with the count when it knows no start address.
            '5' | '6' => Kind::MayEnd,
            '7'..='9' => Kind::End,
            _ => Kind::More,
        })
    })?;
    Ok(segments)
}

//! `hbs image verify`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use hbs_boot::format::{Header, flag};
use hbs_boot::{Error, Failure, Floor, Trust, TrustedKey};
use hbs_core::AnySet;
use serde_json::json;

use super::firmware::DEFAULT_MAX_GAP;
use super::{lms_tlv, number, read_firmware};
use crate::engine::EngineArgs;
use crate::output::{Output, one_line};
use crate::public_key::{self, SchemeArg};
use crate::status::Rejected;

#[derive(clap::Args)]
pub struct Args {
    /// A raw binary, ELF, Intel HEX or S-record file
    image: PathBuf,
    /// A trusted public key; repeat it for several
    #[arg(long = "pub", value_name = "KEY", required = true)]
    keys: Vec<PathBuf>,
    /// The scheme of raw or hex public keys
    #[arg(long, ignore_case = true)]
    scheme: Option<SchemeArg>,
    /// Refuse an image with a lower security counter
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = number::<u32>)]
    min_security_counter: u32,
    /// The type of the entry that holds an LMS signature
    #[arg(long, value_name = "TYPE", default_value = "0x26", value_parser = lms_tlv)]
    lms_tlv: u16,
    /// The widest gap between segments to fill with 0xFF
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_MAX_GAP, value_parser = number::<u32>)]
    max_gap: u32,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        // A raw key may be valid as XMSS and as XMSS^MT; the type of the signature's entry decides.
        let mut readings = Vec::new();
        for path in &self.keys {
            let keys = public_key::readings(path, self.scheme)?;
            readings.extend(keys.into_iter().map(|key| (path, key)));
        }
        let keys: Vec<_> = readings.iter().map(|(_, key)| TrustedKey::from(key)).collect();
        let trust = Trust::<AnySet>::new(&keys).with_lms_tlv(self.lms_tlv);
        let floor = Floor { counter: self.min_security_counter, ..Floor::LOWEST };
        let bytes = read_firmware(&self.image, self.max_gap)?.bytes;

        let mut engine = self.engine.open()?;
        let verdict = hbs_boot::verify(&mut engine, &trust, floor, &bytes[..]);
        engine.report_cycles();
        let image = match verdict {
            Ok(image) => image,
            Err(
                why @ (Failure::Engine(_)
                | Failure::Refused(Error::TooManyKeys | Error::Unsupported)),
            ) => {
                bail!("{why}")
            }
            Err(Failure::Refused(why)) => {
                let header = Header::read(&mut &bytes[..]);
                let why = match header.is_ok_and(|header| header.flags & flag::ENCRYPTED != 0) {
                    true => format!(
                        "{why}; its header says that it is encrypted, and hbs does not decrypt"
                    ),
                    false => why.to_string(),
                };
                if out.is_json() {
                    let cycles = engine.cycles();
                    out.result("", json!({ "valid": false, "reason": why, "cycles": cycles }))?;
                }
                return Err(anyhow!(Rejected(why)).context(self.image.display().to_string()));
            }
        };

        let (version, counter) = (image.version().to_string(), image.floor().counter);
        let key = readings[image.key()].0.to_string_lossy();
        out.result(
            format!(
                "{}: authentic, version {version}, security counter {counter}, signed by {}",
                one_line(&self.image),
                one_line(readings[image.key()].0)
            ),
            json!({
                "valid": true,
                "version": version,
                "security_counter": counter,
                "digest": hex::encode(image.digest()),
                "key_file": key,
                "cycles": engine.cycles(),
            }),
        )
    }
}

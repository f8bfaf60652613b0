//! The cost of a whole boot: hashing the image, `Gate::admit`, and the choice between two slots.

use anyhow::Result;
use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{Params, SecretKey, SigningKey, SoftEngine};
use serde::Serialize;

use super::cases::Case;
use super::cpu::Cpu;
use super::qemu::{Bench, Cost};
use super::{BUILDS, value_name};

const SET: Params = Params::named("10/4");
const BODY_LEN: usize = 256 << 10;
const HEADER_LEN: u16 = 0x400;
/// The flash of `benches/mcu/src/bin/two-slots.rs`: two slots, and the ledger's two pages.
const SLOT_LEN: usize = 264 << 10;
const FLASH_LEN: usize = 2 * SLOT_LEN + 2 * (4 << 10);
/// MCUboot's `image_ok` flag lies before the 16-byte magic, in a unit of 8 bytes.
const CONFIRMED_AT: usize = SLOT_LEN - 16 - 8;
const ERASED: u8 = 0xFF;

#[derive(Serialize)]
pub struct Row {
    cpu: Cpu,
    pub build: &'static str,
    pub instructions_per_byte: f64,
    admit: Cost,
    two_slots: Cost,
}

/// The images, each with a case's verdict.
struct Images {
    key: Vec<u8>,
    good: Vec<u8>,
    /// The last byte of its signature is altered.
    forged: Vec<u8>,
    /// These are hashed and then refused, so their costs differ by the hashing alone.
    unsigned: [Vec<u8>; 2],
}

impl Images {
    fn new() -> Result<Self> {
        let image = |len| {
            let flags = flag::ROM_FIXED;
            let header = Header { header_size: HEADER_LEN, flags, ..Header::default() };
            Image::new(header, &vec![0xA5; len], &[])
        };
        let traversal = Traversal::Stored { levels: SET.tree(0).height() };
        let cache = Cache::new(traversal, vec![0; traversal.cache_len(&SET)]);
        let secret = SecretKey::new(SET, &[7; SET.seed_len()])?;
        let mut key = SigningKey::generate(secret, SoftEngine::new(), VolatileStore::new(), cache)?;

        let mut signed = image(BODY_LEN)?;
        let mut signature = [0; SET.signature_len()];
        key.sign(&signed.digest(), &mut signature)?;
        signed.add_signature(key.public_key(), &signature, tlv::LMS)?;
        let good = signed.as_bytes().to_vec();
        let mut forged = good.clone();
        forged[good.len() - 1] ^= 1;
        let unsigned = [image(BODY_LEN)?, image(BODY_LEN / 2)?].map(|it| it.as_bytes().to_vec());
        Ok(Self { key: key.public_key().as_bytes().to_vec(), good, forged, unsigned })
    }

    fn case(&self, message: &[u8], valid: bool) -> Case {
        let mut case = Case::new(&self.key, message, &[]);
        case.valid = valid;
        case
    }

    /// The flash, with `image` confirmed in the first slot.
    fn flash_case(&self, image: &[u8], valid: bool) -> Case {
        let mut flash = image.to_vec();
        flash.resize(FLASH_LEN, ERASED);
        flash[CONFIRMED_AT] = 1;
        self.case(&flash, valid)
    }
}

pub fn measure(cpus: &[Cpu]) -> Result<Vec<Row>> {
    let images = Images::new()?;
    let env = [("HBS_SCHEME", "hss".to_owned()), ("HBS_SET", SET.to_string())];
    let mut rows = Vec::new();
    for &cpu in cpus {
        for build in BUILDS {
            eprintln!("measuring a boot on {} for {build}", value_name(cpu));
            let bench = Bench::new(cpu, build)?;
            let cases = [
                images.case(&images.good, true),
                images.case(&images.forged, false),
                images.case(&images.unsigned[0], false),
                images.case(&images.unsigned[1], false),
            ];
            let [admit, _, whole, half] = bench.run("admit", &env, &cases)?[..].try_into()?;
            let hashing = whole.instructions - half.instructions;
            let instructions_per_byte = hashing as f64 / (BODY_LEN / 2) as f64;

            let cases =
                [images.flash_case(&images.good, true), images.flash_case(&images.forged, false)];
            let two_slots = bench.run("two-slots", &env, &cases)?[0];
            rows.push(Row { cpu, build, instructions_per_byte, admit, two_slots });
        }
    }
    Ok(rows)
}

pub fn print(rows: &[Row]) {
    println!("{:17}{:>10}{:>29}{:>29}", "", "hashing", "Gate::admit", "two slots");
    let costs = format!("{:>13}{:>8}{:>8}", "instructions", "flash", "stack");
    println!("{:10}{:7}{:>10}{costs}{costs}", "cpu", "build", "per byte");
    for row in rows {
        print!("{:10}{:7}{:10.1}", value_name(row.cpu), row.build, row.instructions_per_byte);
        println!("{}{}", row.admit, row.two_slots);
    }
}

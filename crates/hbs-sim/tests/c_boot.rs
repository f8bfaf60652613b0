//! The C bootloader of `examples/c-accelerator`, on a VexRiscv with the accelerator.
//! `cargo xtask c-soc` builds it and runs this.
#![cfg(feature = "rtl")]

use std::path::PathBuf;
use std::{env, fs};

use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};
use hbs_core::{Scheme, SoftEngine};
use hbs_emu::{Hardware, Preset};
use hbs_sim::{Design, Verilated, root};
use hbs_testkit::{TestKey, WHOLE, bytes, generate, secret, sign};

// As in the example's system.h and main.c.
const FUSES: u32 = 0x6_0000;
const FLASH: u32 = 0x8_0000;
const FLASH_SIZE: usize = 0x2_2000;
const SLOTS: [u32; 2] = [0x2000, 0x1_2000];

// As in hbs.h.
const HBS_SCHEME_HSS: u32 = 2;
const HBS_SCHEME_XMSS: u32 = 3;
const HBS_ERROR_NO_IMAGE: u32 = 2;
const HBS_ERROR_DIGEST: u32 = 4;
const HBS_ERROR_SIGNATURE: u32 = 7;
const HBS_ERROR_NOTHING_TO_BOOT: u32 = 13;

const HEADER_SIZE: u16 = 0x200;
const BODY_SIZE: usize = 32 * 1024;
const ERASED: u8 = 0xff;
/// Software needs more than this only to hash the body.
const MAX_CYCLES: u64 = 1_000_000;

/// The example's `enum letter`, with each letter's value.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Letter {
    PassedOver(u32),
    Starting(u32),
    Running(u32),
    Halted(u32),
}

impl Letter {
    fn new(kind: u32, value: u32) -> Self {
        match kind {
            1 => Self::PassedOver(value),
            2 => Self::Starting(value),
            3 => Self::Running(value),
            4 => Self::Halted(value),
            _ => panic!("the firmware crashed, with letter {kind} and value {value}"),
        }
    }
}

#[derive(Debug, Default)]
struct Outcome {
    letters: Vec<Letter>,
    dma_reads: usize,
    has_interrupted: bool,
}

fn given_path(variable: &str) -> PathBuf {
    env::var_os(variable).expect("run this as `cargo xtask c-soc`").into()
}

fn firmware(name: &str) -> Vec<u8> {
    fs::read(given_path("HBS_C_FIRMWARE").join(name)).unwrap()
}

fn entry(slot: usize) -> u32 {
    FLASH + SLOTS[slot] + u32::from(HEADER_SIZE)
}

struct Vendor(TestKey<SoftEngine>);

impl Vendor {
    fn new(set: &str) -> Self {
        Self(generate(SoftEngine::new(), secret(set.parse().unwrap(), 1), WHOLE))
    }

    /// The application as a signed image for `slot`. That for slot 1 is the newer one.
    fn release(&mut self, slot: usize) -> Vec<u8> {
        let header = Header {
            header_size: HEADER_SIZE,
            version: format!("1.{slot}.0").parse().unwrap(),
            load_address: FLASH + SLOTS[slot],
            flags: flag::ROM_FIXED,
            ..Header::default()
        };
        let mut body = firmware("application.bin");
        body.extend(bytes(1, BODY_SIZE - body.len()));
        let mut image = Image::new(header, &body, &[]).unwrap();
        let signature = sign(&mut self.0, &image.digest());
        image.add_signature(self.0.public_key(), &signature, tlv::LMS).unwrap();
        image.as_bytes().to_vec()
    }

    /// The example's `struct fuses`.
    fn fuses(&self) -> Vec<u8> {
        let key = self.0.public_key();
        let scheme = if key.scheme() == Scheme::Xmss { HBS_SCHEME_XMSS } else { HBS_SCHEME_HSS };
        let words = [scheme, key.as_bytes().len() as u32].map(u32::to_le_bytes);
        [words.as_flattened(), key.as_bytes()].concat()
    }

    /// Runs a device that trusts this vendor, from reset until it halts or an application runs.
    fn boot(&self, images: [&[u8]; 2]) -> Outcome {
        let mut flash = vec![ERASED; FLASH_SIZE];
        for (offset, image) in SLOTS.into_iter().zip(images) {
            flash[offset as usize..][..image.len()].copy_from_slice(image);
        }
        let sim = &mut system();
        load(sim, &[(0, firmware("bootloader.bin")), (FUSES, self.fuses()), (FLASH, flash)]);
        run(sim)
    }
}

/// The same design as `cargo xtask soc` has by default, so that Verilator builds it once.
fn system() -> Verilated {
    let mut design = Design::new("hbs_soc", &Hardware::preset(Preset::Small)).unwrap();
    design.sources.extend([given_path("HBS_VEXRISCV"), root().join("rtl/soc/hbs_soc.sv")]);
    design.parameters.push(("ACCELERATOR", 1));
    Verilated::new(&design).unwrap()
}

fn load(sim: &mut Verilated, parts: &[(u32, Vec<u8>)]) {
    let [_, load, word, data] = sim.pins("", "rst_ni load_i load_word_i load_data_i").unwrap();
    sim.set(load, true);
    for (address, bytes) in parts {
        for (at, bytes) in (address / 4..).zip(bytes.chunks(4)) {
            let mut padded = [0; 4];
            padded[..bytes.len()].copy_from_slice(bytes);
            sim.set(word, at);
            sim.set(data, u32::from_le_bytes(padded));
            sim.tick();
        }
    }
    sim.set(load, false);
}

fn run(sim: &mut Verilated) -> Outcome {
    let [valid, data, dma, irq] =
        sim.pins("", "mail_valid_o mail_data_o dma_read_o irq_o").unwrap();
    sim.reset().unwrap();
    let mut outcome = Outcome::default();
    let mut kind = None;
    while !matches!(outcome.letters.last(), Some(Letter::Running(_) | Letter::Halted(_))) {
        assert!(sim.now() < MAX_CYCLES, "the boot did not end: {outcome:?}");
        sim.tick();
        outcome.dma_reads += usize::from(sim.is(dma));
        outcome.has_interrupted |= sim.is(irq);
        if sim.is(valid) {
            let word = sim.get(data) as u32;
            match kind.take() {
                None => kind = Some(word),
                Some(kind) => outcome.letters.push(Letter::new(kind, word)),
            }
        }
    }
    outcome
}

fn altered(image: &[u8], at: usize) -> Vec<u8> {
    let mut copy = image.to_vec();
    copy[at] ^= 0x10;
    copy
}

fn boots_only_authentic_images(set: &str) {
    use Letter::{Halted, PassedOver, Running, Starting};

    let mut vendor = Vendor::new(set);
    let old = vendor.release(0);
    let outcome = vendor.boot([&old, &[]]);
    let [PassedOver(HBS_ERROR_NO_IMAGE), Starting(cycles), Running(address)] = outcome.letters[..]
    else {
        panic!("an authentic image gave {outcome:?}");
    };
    assert_eq!(address, entry(0));
    let signature_len = vendor.0.params().signature_len();
    // The driver itself reads only the signature's first few fields.
    let fetched = BODY_SIZE + signature_len * 9 / 10;
    assert!(4 * outcome.dma_reads > fetched && outcome.has_interrupted, "{outcome:?}");
    println!("{set}: an image of {} KiB starts {cycles} cycles after reset", BODY_SIZE / 1024);

    let in_body = BODY_SIZE / 2;
    let in_signature = old.len() - signature_len / 2;
    for (at, status) in [(in_body, HBS_ERROR_DIGEST), (in_signature, HBS_ERROR_SIGNATURE)] {
        let letters = vendor.boot([&altered(&old, at), &[]]).letters;
        let refusal =
            [PassedOver(HBS_ERROR_NO_IMAGE), PassedOver(status), Halted(HBS_ERROR_NOTHING_TO_BOOT)];
        assert_eq!(letters, refusal, "byte {at} was altered");
    }

    let update = altered(&vendor.release(1), in_body);
    let letters = vendor.boot([&old, &update]).letters;
    let falls_back = matches!(
        letters[..],
        [PassedOver(HBS_ERROR_DIGEST), Starting(_), Running(address)] if address == entry(0)
    );
    assert!(falls_back, "an altered update gave {letters:?}");
}

#[test]
fn rtl_c_bootloader_with_lms() {
    boots_only_authentic_images("10/4");
}

#[test]
fn rtl_c_bootloader_with_xmss() {
    boots_only_authentic_images("XMSS-SHA2_10_256");
}

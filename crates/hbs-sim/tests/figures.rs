//! The cycle counts in docs/accelerator.md: they are the emulator's, and they beat the papers' by
//! the margins that the design is held to.

use hbs_core::{Family, Params};
use hbs_emu::measure::{Cycles, Options, grouped, measure};
use hbs_emu::{Hardware, HashCore};
use hbs_sizing::Work;
use hbs_sizing::paper::{self, DESIGNS, Design};

const MANUAL: &str = include_str!("../../../docs/accelerator.md");
const SCHEMES: [(&str, Family); 2] = [("LMS", Family::Lms), ("XMSS", Family::Xmss)];
const SHA256_ROUNDS: u64 = 64;

const PAPER_1X1: &Design = &DESIGNS[0];
const PAPER_5X4: &Design = &DESIGNS[1];
const PAPER_8X7: &Design = &DESIGNS[2];

/// Key generation, signing and verification, for LMS and then XMSS.
type Table<T> = [[T; 3]; 2];

/// The least speed-up at the paper's own sizes.
const SAME_SIZE: Table<f64> = [[1.0; 3], [1.0 / 0.8, 1.0, 1.0 / 0.8]];
/// The same on one core, where the blocks of an LMS verification alone take the paper's cycles.
const ONE_CORE: Table<f64> = [[1.0, 1.0, 1.0 / 1.03], SAME_SIZE[1]];

fn cycles(hardware: Hardware, params: Params) -> Cycles {
    measure(hardware.device().unwrap(), &params, Options::default(), &mut |_| ()).unwrap().cycles
}

/// The rows of one of the manual's tables.
#[derive(Default)]
struct Rows {
    text: String,
    missed: bool,
}

impl Rows {
    /// Adds our count and its speed-up to the current row.
    fn cell(&mut self, ours: Option<u64>, theirs: u64, least: f64) {
        let Some(ours) = ours else { return self.text += "| - " };
        let factor = theirs as f64 / ours as f64;
        self.missed |= factor < least;
        self.text += &format!("| {} ({factor:.2}x) ", grouped(ours));
    }

    fn check(self) {
        assert!(!self.missed, "a target is missed:\n{}", self.text);
        let absent = self.text.lines().any(|row| !MANUAL.contains(row.trim_end()));
        assert!(!absent, "docs/accelerator.md should hold:\n{}", self.text);
    }
}

fn against(name: &str, design: &Design, least: Table<f64>) {
    let hardware: Hardware = name.parse().unwrap();
    let mut rows = Rows::default();
    for ((scheme, family), [keygen, sign, verify]) in SCHEMES.into_iter().zip(least) {
        let params = paper::params(family);
        let ours = cycles(hardware, params);
        let theirs = design.cycles(family);
        rows.text += &format!("| {scheme} ");
        rows.cell(ours.keygen, theirs.keygen, keygen);
        rows.cell(ours.sign, theirs.sign, sign);
        rows.cell(ours.verify, theirs.verify, verify);
        rows.text += "|\n";

        // No count may lie below the rounds that the hashing needs.
        let work = Work::new(&params, hardware.bds_k);
        for (cycles, blocks) in [(ours.keygen, work.keygen), (ours.verify, work.verify_mean)] {
            let floor = blocks * SHA256_ROUNDS / u64::from(hardware.cores);
            assert!(cycles.is_none_or(|cycles| cycles >= floor), "{scheme}: {ours:?}");
        }
    }
    rows.check();
}

#[test]
fn at_1x1() {
    against("1x1", PAPER_1X1, ONE_CORE);
}

#[test]
fn at_5x4() {
    against("5x4", PAPER_5X4, SAME_SIZE);
}

#[test]
fn at_8x7() {
    against("8x7", PAPER_8X7, SAME_SIZE);
}

#[test]
fn the_verifier_preset() {
    against("verifier", PAPER_1X1, ONE_CORE);
}

#[test]
fn the_small_preset() {
    against("small", PAPER_1X1, [[1.5; 3], [2.5, 2.0, 2.5]]);
}

#[test]
fn the_fast_preset() {
    against("fast", PAPER_8X7, [[2.5, 2.0, 1.5], [3.0, 2.0, 2.5]]);
}

#[test]
fn signing_with_k_8() {
    let mut rows = Rows::default();
    for design in &DESIGNS {
        let mut hardware = Hardware::new(design.cores, design.chains);
        hardware.bds_k = 8;
        rows.text += &format!("| {}x{} ", design.cores, design.chains);
        for (_, family) in SCHEMES {
            let ours = cycles(hardware, paper::params(family));
            rows.cell(ours.sign, design.cycles(family).sign_with_k_8, 1.0);
            let theirs = design.cycles(family);
            assert!(ours.keygen <= Some(theirs.keygen), "{hardware}: {ours:?}");
        }
        rows.text += "|\n";
    }
    rows.check();
}

#[test]
fn keccak_against_song_et_al() {
    /// The most that the preset may take for the W4 key.
    const W4_TARGET: u64 = 830_000;
    let mut rows = Rows::default();
    let mut whole_cores = Hardware::new(37, 34);
    whole_cores.hash = HashCore::Keccak;
    for (w, theirs) in [(1, 1_906_000), (2, 920_000), (4, 872_000), (8, 6_812_000)] {
        let params = Params::named(&format!("LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W{w}"));
        let on_lanes = cycles("keccak".parse().unwrap(), params).keygen;
        rows.missed |= w == 4 && on_lanes.is_none_or(|cycles| cycles > W4_TARGET);
        rows.text += &format!("| W{w} | {} ", grouped(theirs));
        rows.cell(on_lanes, theirs, 1.0);
        rows.cell(cycles(whole_cores, params).keygen, theirs, 1.0);
        rows.text += "|\n";
    }
    rows.check();
}

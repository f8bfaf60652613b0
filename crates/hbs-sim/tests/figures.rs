//! The cycle counts in docs/accelerator.md: they are the emulator's, and they beat the papers' by
//! the margins that the design is held to.

use hbs_core::Params;
use hbs_emu::measure::{Options, measure};
use hbs_emu::{Hardware, HashCore};

const MANUAL: &str = include_str!("../../../docs/accelerator.md");
const SCHEMES: [(&str, &str); 2] = [("LMS", "10/4"), ("XMSS", "XMSS-SHA2_10_256")];

/// Key generation, signing and verification, for LMS and then XMSS.
type Table<T> = [[T; 3]; 2];

/// Thoma, Hartlief and Güneysu's times at 100 MHz, by cores and chains, with k = 2.
const PAPER_1X1: Table<u64> = [[78_500_000, 214_800, 37_100], [468_000_000, 1_260_000, 250_000]];
const PAPER_5X4: Table<u64> = [[22_300_000, 68_200, 12_500], [110_000_000, 300_000, 68_200]];
const PAPER_8X7: Table<u64> = [[14_100_000, 39_200, 9_000], [78_300_000, 210_000, 53_000]];

/// The least speed-up at the paper's own sizes: 1.1 times its cycles for LMS, 0.8 for XMSS.
/// Signing is only reported.
const SAME_SIZE: Table<f64> = [[1.0 / 1.1, 0.0, 1.0 / 1.1], [1.0 / 0.8, 0.0, 1.0 / 0.8]];

fn cycles(hardware: Hardware, params: &str) -> [Option<u64>; 3] {
    let (device, params) = (hardware.device().unwrap(), Params::named(params));
    let cycles = measure(device, &params, Options::default(), &mut |_| ()).unwrap().cycles;
    [cycles.keygen, cycles.sign, cycles.verify]
}

fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        rest => format!("{},{:03}", grouped(rest), number % 1000),
    }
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

fn against(name: &str, paper: Table<u64>, least: Table<f64>) {
    let mut rows = Rows::default();
    for (i, (scheme, params)) in SCHEMES.into_iter().enumerate() {
        rows.text += &format!("| {scheme} ");
        for (j, ours) in cycles(name.parse().unwrap(), params).into_iter().enumerate() {
            rows.cell(ours, paper[i][j], least[i][j]);
        }
        rows.text += "|\n";
    }
    rows.check();
}

#[test]
fn at_1x1() {
    against("1x1", PAPER_1X1, SAME_SIZE);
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
    against("verifier", PAPER_1X1, SAME_SIZE);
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
    for (name, paper) in
        [("1x1", [118_500, 690_000]), ("5x4", [34_000, 160_000]), ("8x7", [21_700, 120_000])]
    {
        let mut hardware: Hardware = name.parse().unwrap();
        hardware.bds_k = 8;
        rows.text += &format!("| {name} ");
        for ((_, params), theirs) in SCHEMES.into_iter().zip(paper) {
            rows.cell(cycles(hardware, params)[1], theirs, 0.0);
        }
        rows.text += "|\n";
    }
    rows.check();
}

#[test]
fn keccak_against_song_et_al() {
    let (mut rows, mut hardware) = (Rows::default(), Hardware::new(37, 34));
    hardware.hash = HashCore::Keccak;
    for (w, theirs) in [(1, 1_906_000), (2, 920_000), (4, 872_000), (8, 6_812_000)] {
        let params = format!("LMS_SHAKE_M32_H10/LMOTS_SHAKE_N32_W{w}");
        rows.text += &format!("| W{w} | {} ", grouped(theirs));
        rows.cell(cycles(hardware, &params)[0], theirs, 1.0);
        rows.text += "|\n";
    }
    rows.check();
}

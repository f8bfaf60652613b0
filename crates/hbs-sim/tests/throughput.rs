//! The figures of the preset `throughput` in docs/lanes.md: the cycles are the emulator's, and the
//! LUT-seconds follow from them and from the page's area and clock.

use hbs_core::Family;
use hbs_emu::measure::{Options, grouped, measure};
use hbs_emu::{Hardware, Preset};
use hbs_sizing::paper::{self, DESIGNS, Design};

const MANUAL: &str = include_str!("../../../docs/lanes.md");
const PAPER_8X7: &Design = &DESIGNS[2];
const PAPER_MHZ: f64 = 100.0;

/// The number that the page gives after these words.
fn stated(after: &str) -> f64 {
    let (_, rest) = MANUAL.split_once(after).expect("the page has these words");
    rest.split_whitespace().next().unwrap().replace(',', "").parse().unwrap()
}

fn lut_seconds(luts: f64, cycles: u64, mhz: f64) -> f64 {
    luts * cycles as f64 / (mhz * 1e6)
}

#[test]
fn the_manual_has_the_emulators_cycles() {
    let hardware = Hardware::preset(Preset::Throughput);
    let mut rows = Vec::new();
    for (scheme, family) in [("LMS", Family::Lms), ("XMSS", Family::Xmss)] {
        let device = hardware.device().unwrap();
        let report = measure(device, &paper::params(family), Options::default(), &mut |_| ());
        let cycles = report.unwrap().cycles;
        let counts = [cycles.keygen, cycles.sign, cycles.verify].map(Option::unwrap);
        rows.push(format!("| {scheme} | {} |", counts.map(grouped).join(" | ")));

        let ours = lut_seconds(stated("on a board. It takes"), counts[0], stated("closes at"));
        let their_luts = PAPER_8X7.luts.both as f64;
        let theirs = lut_seconds(their_luts, PAPER_8X7.cycles(family).keygen, PAPER_MHZ);
        let both = [ours, theirs].map(|figure| grouped(figure.round() as u64)).join(" | ");
        rows.push(format!("| {scheme} | {both} | {:.1}x |", theirs / ours));
    }
    assert!(rows.iter().all(|row| MANUAL.contains(row)), "docs/lanes.md should hold {rows:#?}");
}

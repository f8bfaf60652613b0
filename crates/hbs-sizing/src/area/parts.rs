//! The parts that a design's area is the sum of.

use hbs_emu::{Hardware, HashCore};

use crate::Fabric;

pub(super) const PARTS: usize = 15;

// LUTs and flip-flops on a 7-series part, of the modules that `cargo xtask synth --preset keccak`
// synthesises one by one. A group has a gate with its schedule, and a stage for every lane but one.
const KECCAK_STAGE: [u32; 2] = [2_252, 1_605];
const KECCAK_GATE: [u32; 2] = [7_937, 2_218];

/// How many of one part a design has.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub count: f64,
    /// Whether it only corrects an earlier part by some percent, so that a fit may go without it.
    pub is_detail: bool,
}

fn part(count: u32) -> Part {
    Part { count: count.into(), is_detail: false }
}

fn detail(count: u32) -> Part {
    Part { is_detail: true, ..part(count) }
}

/// The LUTs and flip-flops of a design's Keccak lanes, which are measured and not fitted. `None` if
/// it has some, and they have not been measured on this fabric.
pub(super) fn keccak_lanes(hardware: &Hardware, fabric: Fabric) -> Option<[f64; 2]> {
    let Some(size) = hardware.lanes_in_group().filter(|_| hardware.hash == HashCore::Keccak) else {
        return Some([0.0; 2]);
    };
    let groups = hardware.chains / size;
    let stages = hardware.chains - groups;
    let area = [0, 1].map(|at| f64::from(groups * KECCAK_GATE[at] + stages * KECCAK_STAGE[at]));
    (fabric == Fabric::Xc7).then_some(area)
}

/// The details come last: what the runs leave in doubt, a fit gives to the earlier part.
pub(super) fn of(hardware: &Hardware) -> [Part; PARTS] {
    let keccak = u32::from(hardware.hash == HashCore::Keccak);
    let sha256 = 1 - keccak;
    let xmss = u32::from(hardware.xmss);
    let only_xmss = u32::from(!hardware.lms);
    let only_lms = 1 - xmss;
    let lanes = if hardware.lanes { hardware.chains } else { 0 };
    let cores = hardware.cores - lanes;
    // Beside SHA-256 lanes, each whole core but the last runs LMS's chains too.
    let helpers = sha256 * u32::from(hardware.lanes && hardware.lms) * (cores - 1);
    let chain_units = hardware.chains - lanes + helpers;
    [
        part(1),
        part((!hardware.verify_only).into()),
        part(hardware.image_core.into()),
        part(sha256 * cores),
        part(sha256 * lanes),
        // What the groups of lanes share.
        part(sha256 * u32::from(hardware.lanes)),
        // A Keccak core is nearly all permutation. The choice of schemes hardly changes it.
        part(keccak * cores),
        detail(sha256 * cores * xmss),
        detail(sha256 * chain_units),
        detail(sha256 * chain_units * xmss),
        detail(sha256 * chain_units * only_xmss),
        detail(sha256 * lanes * only_lms),
        detail(sha256 * lanes * only_xmss),
        detail(keccak),
        detail(keccak * chain_units),
    ]
}

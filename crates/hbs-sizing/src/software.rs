//! What software alone would take, from the verifier's measured counts on a Cortex-M4.

use hbs_core::{Family, HashFn, Params, TreeParams};

use crate::work::Blocks;
use crate::{MemoryTiming, Operation, Question, Work};

// Instructions for each compression, from the speed build's rows in `cargo xtask mcu`.
// `cargo xtask test mcu` holds them against those rows.
const LMS_W4: u64 = 1_797;
const LMS_W8: u64 = 1_667;
const LMS_N24: u64 = 1_789;
const XMSS: u64 = 1_778;
/// For each block of an image: 64 times the instructions a byte in `cargo xtask mcu --boot`.
pub const CORTEX_M4_IMAGE_BLOCK: u64 = 1_760;

/// The rate of the measured verification that is most like this tree's. Only SHA-256 has been.
fn rate(tree: TreeParams) -> Option<u64> {
    (tree.hash() == HashFn::Sha256).then_some(match (tree.family(), tree.n(), tree.w()) {
        (Family::Xmss, ..) => XMSS,
        (_, 24, _) => LMS_N24,
        (.., 8) => LMS_W8,
        _ => LMS_W4,
    })
}

/// Estimates the instructions in an operation's worst case, with BDS k = 2.
pub fn cortex_m4(params: &Params, operation: Operation, image_bytes: Option<u64>) -> Option<u64> {
    let tree = params.tree(params.levels() - 1);
    let work = Work::new(params, 2);
    let blocks = image_bytes.map_or(0, |bytes| Blocks::of(tree, bytes));
    let image = blocks.saturating_mul(CORTEX_M4_IMAGE_BLOCK);
    let (compressions, image) = match operation {
        Operation::Verify => (work.verify_worst, image),
        Operation::Sign => (work.sign_worst, image),
        Operation::Keygen => (work.keygen, 0),
    };
    Some(image.saturating_add(compressions * rate(tree)?))
}

impl Question {
    /// The cycles that a Cortex-M4 on the same clock has for each instruction of an operation, once
    /// it has waited for the memory. Below 1, software misses the deadline. `None` if the operation
    /// has no deadline, or the set's hash no measured rate.
    pub fn software_margin(&self, operation: Operation) -> Option<f64> {
        let deadline = self.deadlines.get(&operation)?;
        let instructions = cortex_m4(&self.params, operation, self.image_bytes)?;
        let image = self.image_bytes.unwrap_or(0);
        let bytes = match operation {
            Operation::Verify => image.saturating_add(self.params.signature_len() as u64),
            Operation::Sign => image,
            Operation::Keygen => 0,
        };
        let unhindered = MemoryTiming::default().cycles_per_kib;
        let waits_per_kib = self.memory.cycles_per_kib.saturating_sub(unhindered);
        let waits = bytes.div_ceil(1024).saturating_mul(waits_per_kib.into());
        Some(deadline.saturating_sub(waits) as f64 / instructions as f64)
    }

    /// The least [margin](Self::software_margin), if there is a deadline and software meets each.
    pub fn software_suffices(&self) -> Option<f64> {
        let margin = |&operation| self.software_margin(operation).unwrap_or(0.0);
        self.deadlines.keys().map(margin).reduce(f64::min).filter(|&least| least >= 1.0)
    }
}

/// The same estimate for one tree's verification of a 32-byte message, with this many chain steps.
pub fn cortex_m4_verification(tree: TreeParams, steps: u64) -> Option<u64> {
    let blocks = Blocks::new(tree);
    Some((blocks.message(32) + blocks.root(steps)) * rate(tree)?)
}

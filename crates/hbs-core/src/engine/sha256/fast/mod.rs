//! The compression for speed on a Cortex-M3 or later, and chains that stay in 32-bit words and skip
//! the rounds and schedule words that their fixed prefix and padding decide.

mod thumb2;

use thumb2::{Schedule, Started, expand, finish};

use super::rounds::{INITIAL, K, round, schedule};
use crate::Policy;
use crate::bytes::word;
use crate::engine::ladder::xmss;
use crate::engine::{Span, Tree, Tweak};

/// The word that follows a message of whole words.
const PAD: u32 = 0x8000_0000;

/// Leaves the schedule, which may derive from a secret, wiped.
struct Block(Schedule);

impl Block {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new() -> Self {
        Self([0; 64])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load(&mut self, bytes: &[u8]) {
        for (word, bytes) in self.0.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_be_bytes(*bytes);
        }
    }

    /// Runs the rounds that the first `ROUNDS` words decide.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start<const ROUNDS: usize>(&self, base: &[u32; 8]) -> Started {
        let inputs = self.0.iter().zip(&K).take(ROUNDS).map(|(word, k)| word.wrapping_add(*k));
        Started::new::<ROUNDS>(*base, inputs.fold(*base, round))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compress(&mut self, started: &Started, out: &mut [u32; 8]) {
        expand(&mut self.0, false);
        finish(&self.0, started, out);
    }
}

impl Drop for Block {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.0 = [0; 64];
        zeroize::optimization_barrier(self);
    }
}

#[inline(never)]
pub(super) fn compress_all(state: &mut [u32; 8], blocks: &[[u8; 64]]) {
    let mut block = Block::new();
    for bytes in blocks {
        block.load(bytes);
        block.compress(&block.start::<0>(state), state);
    }
}

/// A chain's value, of which the first `WORDS` words count. It is wiped when dropped.
struct Value<const WORDS: usize>([u32; 8]);

impl<const WORDS: usize> Value<WORDS> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn load(bytes: &[u8]) -> Self {
        Self(core::array::from_fn(|at| word(bytes, 4 * at).unwrap_or(0)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn store(&self, bytes: &mut [u8]) {
        for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(&self.0[..WORDS]) {
            *bytes = word.to_be_bytes();
        }
    }
}

impl<const WORDS: usize> Drop for Value<WORDS> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.0 = [0; 8];
        zeroize::optimization_barrier(self);
    }
}

/// An LMS chain. Each step is one block, `I ‖ leaf ‖ chain ‖ step ‖ value`, and `I` decides its
/// first four rounds.
pub(super) fn lms_chain<const WORDS: usize>(
    id: &[u8],
    (leaf, chain): (u32, u16),
    span: Span,
    bytes: &mut [u8],
) {
    let (mut block, mut value) = (Block::new(), Value::<WORDS>::load(bytes));
    block.load(id);
    (block.0[4], block.0[15]) = (leaf, 8 * (23 + 4 * WORDS as u32));
    let started = block.start::<4>(&INITIAL);
    for step in span.from..span.to {
        // The value starts in the last byte of word 5, and the padding's first byte follows it.
        let mut high = u32::from(chain) << 16 | u32::from(step) << 8;
        for (word, value) in block.0[5..].iter_mut().zip(&value.0[..WORDS]) {
            (*word, high) = (high | value >> 24, value << 8);
        }
        block.0[5 + WORDS] = high | 0x80;
        block.compress(&started, &mut value.0);
    }
    value.store(bytes);
}

/// An XMSS chain with `n` = 32, from the PRF's midstate: four compressions a step.
///
/// The PRF's second block is the address, of which only the last two words change: that decides six
/// rounds and four schedule words. `F` opens with eight zero words, which decide eight rounds.
pub(super) fn xmss_chain<P: Policy>(
    tree: &Tree<P>,
    midstate: &[u32; 8],
    (leaf, chain): (u32, u16),
    span: Span,
    bytes: &mut [u8],
) {
    const AFTER_ZEROS: Started = {
        let (mut working, mut t) = (INITIAL, 0);
        while t < 8 {
            working = round(working, K[t]);
            t += 1;
        }
        Started::new::<8>(INITIAL, working)
    };

    let (mut prf, mut keyed, mut masked) = (Block::new(), Block::new(), Block::new());
    let (mut value, mut output) = (Value::<8>::load(bytes), [0; 8]);
    prf.0[..8].copy_from_slice(&xmss::address(tree, Tweak::Step { leaf, chain, step: 0 }));
    (prf.0[8], prf.0[15], masked.0[8], masked.0[15]) = (PAD, 8 * 96, PAD, 8 * 96);
    for t in 16..20 {
        prf.0[t] = schedule([prf.0[t - 16], prf.0[t - 15], prf.0[t - 7], prf.0[t - 2]]);
    }
    let started = prf.start::<6>(midstate);
    let mut derive = |step: u8, which: u32, out: &mut [u32; 8]| {
        (prf.0[6], prf.0[7]) = (step.into(), which);
        expand(&mut prf.0, true);
        finish(&prf.0, &started, out);
    };
    for step in span.from..span.to {
        derive(step, 1, &mut output);
        for ((word, value), mask) in masked.0.iter_mut().zip(&value.0).zip(&output) {
            *word = value ^ mask;
        }
        derive(step, 0, &mut output);
        keyed.0[8..16].copy_from_slice(&output);
        keyed.compress(&AFTER_ZEROS, &mut output);
        masked.compress(&masked.start::<0>(&output), &mut value.0);
    }
    value.store(bytes);
}

//! The compression for speed, on a Cortex-M3 or later and on RV32.
//!
//! Chains stay in 32-bit words, and skip the rounds that their fixed prefix decides.

#[cfg(rv32)]
mod rv32;
#[cfg(thumb2)]
mod thumb2;

use kernel::Schedule;
#[cfg(rv32)]
use rv32 as kernel;
#[cfg(rv32)]
pub(super) use rv32::compress_all;
#[cfg(thumb2)]
use thumb2 as kernel;

use super::rounds::{INITIAL, K, round};
use crate::Policy;
use crate::bytes::word;
use crate::engine::ladder::xmss;
use crate::engine::{Span, Tree, Tweak};

/// The word that follows a message of whole words.
const PAD: u32 = 0x8000_0000;
/// The word of the last block that holds the message's length in bits.
const LENGTH_WORD: usize = 15;

/// A compression that has run its first rounds.
#[repr(C)]
struct Started {
    /// The working variables. They stay in their registers while their roles move, so the variable
    /// in role `i` after `t` rounds is at `(i − t) mod 8`.
    registers: [u32; 8],
    /// The state before the first round.
    base: [u32; 8],
    /// Four times the rounds that have run: 0, 4, 6 or 8 of them.
    offset: usize,
}

impl Started {
    /// After `ROUNDS` rounds from `base`, with the working variables in their roles' order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn new<const ROUNDS: usize>(base: [u32; 8], working: [u32; 8]) -> Self {
        const { assert!(matches!(ROUNDS, 0 | 4 | 6 | 8)) }
        let [a, b, c, d, e, f, g, h] = working;
        let registers = match ROUNDS {
            4 => [e, f, g, h, a, b, c, d],
            6 => [g, h, a, b, c, d, e, f],
            _ => working,
        };
        Self { registers, base, offset: 4 * ROUNDS }
    }
}

/// A block in words. It may hold a secret, so it is wiped when dropped.
struct Block(Schedule);

impl Block {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new() -> Self {
        Self([0; _])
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
        kernel::compress(&mut self.0, started, out);
    }
}

impl Drop for Block {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.0 = [0; _];
        zeroize::optimization_barrier(self);
    }
}

#[cfg(thumb2)]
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

/// An LMS chain (RFC 8554, 4.5). Each step is one block, `I ‖ leaf ‖ chain ‖ step ‖ value`, and `I`
/// decides its first four rounds.
pub(super) fn lms_chain<const WORDS: usize>(
    id: &[u8],
    leaf: u32,
    chain: u16,
    span: Span,
    bytes: &mut [u8],
) {
    /// The bytes before the value.
    const PREFIX_LEN: u32 = 23;

    let mut block = Block::new();
    let mut value = Value::<WORDS>::load(bytes);
    block.load(id);
    block.0[4] = leaf;
    block.0[LENGTH_WORD] = 8 * (PREFIX_LEN + 4 * WORDS as u32);
    let started = block.start::<4>(&INITIAL);
    for step in span.from..span.to {
        // The value starts in the last byte of word 5, and the padding's first byte follows it.
        let mut high = u32::from(chain) << 16 | u32::from(step) << 8;
        for (word, value) in block.0[5..].iter_mut().zip(&value.0[..WORDS]) {
            *word = high | value >> 24;
            high = value << 8;
        }
        block.0[5 + WORDS] = high | PAD >> 24;
        block.compress(&started, &mut value.0);
    }
    value.store(bytes);
}

/// An XMSS chain with `n` = 32 (RFC 8391, algorithm 2). From the PRF's midstate, a step takes four
/// compressions.
///
/// The PRF's second block is the address, of which only the last two words change, so six rounds
/// are known. `F` opens with eight zero words, which decide eight rounds.
pub(super) fn xmss_chain<P: Policy>(
    tree: &Tree<P>,
    midstate: &[u32; 8],
    leaf: u32,
    chain: u16,
    span: Span,
    bytes: &mut [u8],
) {
    /// The inputs of `PRF` and of `F` are both three values of 32 bytes.
    const INPUT_BITS: u32 = 8 * 3 * 32;
    const KEY: u32 = 0;
    const MASK: u32 = 1;
    const AFTER_ZEROS: Started = {
        let mut working = INITIAL;
        let mut t = 0;
        while t < 8 {
            working = round(working, K[t]);
            t += 1;
        }
        Started::new::<8>(INITIAL, working)
    };

    let mut prf = Block::new();
    let mut keyed = Block::new();
    let mut masked = Block::new();
    let mut value = Value::<8>::load(bytes);
    let mut output = [0; 8];
    prf.0[..8].copy_from_slice(&xmss::address(tree, Tweak::Step { leaf, chain, step: 0 }));
    prf.0[8] = PAD;
    prf.0[LENGTH_WORD] = INPUT_BITS;
    masked.0[8] = PAD;
    masked.0[LENGTH_WORD] = INPUT_BITS;
    kernel::prepare_address(&mut prf.0);
    let started = prf.start::<6>(midstate);
    let mut derive = |step: u8, key_or_mask: u32, out: &mut [u32; 8]| {
        prf.0[xmss::HASH_ADDRESS] = step.into();
        prf.0[xmss::KEY_AND_MASK] = key_or_mask;
        kernel::compress_address(&mut prf.0, &started, out);
    };
    for step in span.from..span.to {
        derive(step, MASK, &mut output);
        for ((word, value), mask) in masked.0.iter_mut().zip(&value.0).zip(&output) {
            *word = value ^ mask;
        }
        derive(step, KEY, &mut output);
        keyed.0[8..16].copy_from_slice(&output);
        keyed.compress(&AFTER_ZEROS, &mut output);
        masked.compress(&masked.start::<0>(&output), &mut value.0);
    }
    value.store(bytes);
}

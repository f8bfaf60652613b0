//! SHA-256 on a CPU's own SHA instructions. Each waits for the one before, so several messages
//! take turns.

use hbs_core::engine::sha256_rounds::ROUND_CONSTANTS;

use super::sha256::Compress;
use super::{Vector, Word, padded, unroll};

/// Four 32-bit words of one message, and the SHA-256 instructions on them.
pub trait Quad: Vector {
    fn xor(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    /// Byte `k` of the result is byte `from[k]`, or zero where that is 0x80.
    fn shuffle(self, from: &[u8; 16]) -> Self;
    /// From `[a, b, c, d], [e, f, g, h]` to the order that `rounds` takes.
    fn pack(state: [Self; 2]) -> [Self; 2];
    fn unpack(state: [Self; 2]) -> [Self; 2];
    /// Four rounds; `words` has the round constants added.
    fn rounds(state: [Self; 2], words: Self) -> [Self; 2];
    /// The four schedule words that follow these sixteen.
    fn schedule(w0: Self, w1: Self, w2: Self, w3: Self) -> Self;
}

/// Turns message order into big-endian words, and back: register byte `k` is message byte `k ^ 3`.
const SWAP: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];

/// Entry `16 + by` moves the message bytes of a register `by` places later.
const MOVES: [[u8; 16]; 32] = {
    let mut table = [[0x80; 16]; 32];
    let mut cell = 0;
    while cell < 32 * 16 {
        let entry = cell / 16;
        let k = cell % 16;
        let source = ((k ^ 3) + 16usize).wrapping_sub(entry);
        if source < 16 {
            table[entry][k] = source as u8 ^ 3;
        }
        cell += 1;
    }
    table
};

/// Sixteen bytes of each of `K` messages.
#[derive(Clone, Copy)]
pub struct Interleaved<Q, const K: usize>([Q; K]);

/// Builds an array lane by lane, without a closure.
macro_rules! each_lane {
    ($lane:ident => $value:expr) => {{
        let mut lanes = [bytemuck::Zeroable::zeroed(); K];
        const { assert!(K <= 4) };
        unroll!($lane in [0, 1, 2, 3] {
            if let Some(slot) = lanes.get_mut($lane) {
                *slot = $value;
            }
        });
        lanes
    }};
}

#[inline(always)]
pub(super) fn load<Q: Quad>(bytes: &[u8]) -> Q {
    bytemuck::cast::<[u8; 16], Q>(padded(bytes)).shuffle(&SWAP)
}

impl<Q: Quad, const K: usize> Word for Interleaved<Q, K> {
    type Vector = Q;

    const LANES: usize = K;
    const BYTES: usize = 16;

    #[inline(always)]
    fn splat(bytes: &[u8]) -> Self {
        Self([load(bytes); K])
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, bytes: &[u8]) {
        self.0[lane] = load(bytes);
    }

    #[inline(always)]
    fn get(&self, lane: usize, out: &mut [u8]) {
        let bytes: [u8; 16] = bytemuck::cast(self.0[lane].shuffle(&SWAP));
        out.copy_from_slice(&bytes[..out.len()]);
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(each_lane!(k => self.0[k].xor(other.0[k])))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(each_lane!(k => self.0[k].add(other.0[k])))
    }

    #[inline(always)]
    fn later(self, by: usize) -> Self {
        Self(each_lane!(k => self.0[k].shuffle(&MOVES[16 + by])))
    }

    #[inline(always)]
    fn earlier(self, by: usize) -> Self {
        Self(each_lane!(k => self.0[k].shuffle(&MOVES[16 - by])))
    }
}

impl<Q: Quad, const K: usize> Compress for Interleaved<Q, K> {
    type Digest = [Self; 2];
    type Block = [Self; 4];
    type Blocks = [Self; 12];
    type State = [[Q; 2]; K];

    const SHORT: bool = true;

    #[inline(always)]
    fn state(words: &[u32; 8]) -> Self::State {
        [Q::pack(bytemuck::cast(*words)); K]
    }

    #[inline(always)]
    fn digest(state: Self::State) -> [Self; 2] {
        let plain: [[Q; 2]; K] = each_lane!(k => Q::unpack(state[k]));
        [Self(each_lane!(k => plain[k][0])), Self(each_lane!(k => plain[k][1]))]
    }

    #[inline(always)]
    fn compress(chain: &mut Self::State, vars: &Self::State, skip: usize, block: &[Self; 4]) {
        let mut vars = *vars;
        let mut w = *block;
        // Two messages at a time, which is all that fits x86's sixteen registers. The second pair
        // fills the time in which the first turns its digests into its next blocks.
        unroll!(first in [0, 2] {
            unroll!(group in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] {
                if first < K {
                    four_rounds(&mut vars, &mut w, first, group, skip);
                }
                if first + 1 < K {
                    four_rounds(&mut vars, &mut w, first + 1, group, skip);
                }
            });
        });
        *chain = each_lane!(k => [chain[k][0].add(vars[k][0]), chain[k][1].add(vars[k][1])]);
    }
}

#[inline(always)]
fn four_rounds<Q: Quad, const K: usize>(
    vars: &mut [[Q; 2]; K],
    w: &mut [Interleaved<Q, K>; 4],
    lane: usize,
    group: usize,
    skip: usize,
) {
    if group >= 4 {
        let w0 = w[group % 4].0[lane];
        let w1 = w[(group + 1) % 4].0[lane];
        let w2 = w[(group + 2) % 4].0[lane];
        let w3 = w[(group + 3) % 4].0[lane];
        w[group % 4].0[lane] = Q::schedule(w0, w1, w2, w3);
    }
    // A prefix ends within a block, so at most three groups are skipped.
    if group >= 3 || group >= skip {
        let constants = bytemuck::cast(ROUND_CONSTANTS.as_chunks::<4>().0[group]);
        vars[lane] = Q::rounds(vars[lane], w[group % 4].0[lane].add(constants));
    }
}

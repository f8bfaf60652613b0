//! The Armv8 SHA-2 instructions, and NEON with the SHA-3 instructions.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{intrinsics, vector};
use crate::lanes::sliced::Register;
use crate::lanes::unit::Quad;

vector!(Sha2(uint32x4_t) if is_aarch64_feature_detected: "sha2");

impl Quad for Sha2 {
    #[inline(always)]
    fn pack(state: [Self; 2]) -> [Self; 2] {
        state
    }

    #[inline(always)]
    fn unpack(state: [Self; 2]) -> [Self; 2] {
        state
    }

    intrinsics! {
        fn xor(self, b: Self) -> Self { Self(veorq_u32(self.0, b.0)) }
        fn add(self, b: Self) -> Self { Self(vaddq_u32(self.0, b.0)) }
        fn shuffle(self, from: &[u8; 16]) -> Self { cast(vqtbl1q_u8(cast(self), cast(*from))) }
        fn rounds(state: [Self; 2], words: Self) -> [Self; 2] { four_rounds(state, words) }
        fn schedule(w0: Self, w1: Self, w2: Self, w3: Self) -> Self { next_words(w0, w1, w2, w3) }
    }
}

// The compiler inlines these intrinsics only into a direct caller that has their feature, which a
// trait method cannot have. So each gets a function that has it, and that is inlined in turn.

#[inline]
#[target_feature(enable = "sha2")]
fn four_rounds([Sha2(abcd), Sha2(efgh)]: [Sha2; 2], Sha2(words): Sha2) -> [Sha2; 2] {
    [Sha2(vsha256hq_u32(abcd, efgh, words)), Sha2(vsha256h2q_u32(efgh, abcd, words))]
}

#[inline]
#[target_feature(enable = "sha2")]
fn next_words(w0: Sha2, w1: Sha2, w2: Sha2, w3: Sha2) -> Sha2 {
    Sha2(vsha256su1q_u32(vsha256su0q_u32(w0.0, w1.0), w2.0, w3.0))
}

#[inline]
#[target_feature(enable = "sha3")]
fn xor_three(a: Sha3, b: Sha3, c: Sha3) -> Sha3 {
    Sha3(veor3q_u32(a.0, b.0, c.0))
}

// Without the SHA-3 instructions, two lanes of Keccak take as many operations as two scalar runs.
vector!(Sha3(uint32x4_t) if is_aarch64_feature_detected: "sha3");

impl Register for Sha3 {
    intrinsics! {
        fn splat32(value: u32) -> Self { Self(vdupq_n_u32(value)) }
        fn splat64(value: u64) -> Self { cast(vdupq_n_u64(value)) }
        fn xor(self, b: Self) -> Self { Self(veorq_u32(self.0, b.0)) }
        fn and(self, b: Self) -> Self { Self(vandq_u32(self.0, b.0)) }
        fn or(self, b: Self) -> Self { Self(vorrq_u32(self.0, b.0)) }
        fn and_not(self, b: Self) -> Self { Self(vbicq_u32(b.0, self.0)) }
        fn add32(self, b: Self) -> Self { Self(vaddq_u32(self.0, b.0)) }
        fn shl32(self, by: u32) -> Self { Self(vshlq_u32(self.0, vdupq_n_s32(by as i32))) }
        fn shr32(self, by: u32) -> Self { Self(vshlq_u32(self.0, vdupq_n_s32(-(by as i32)))) }
        fn shl64(self, by: u32) -> Self { cast(vshlq_u64(cast(self), vdupq_n_s64(by.into()))) }
        fn shr64(self, by: u32) -> Self { cast(vshlq_u64(cast(self), vdupq_n_s64(-i64::from(by)))) }
        fn xor3(self, b: Self, c: Self) -> Self { xor_three(self, b, c) }
    }
}

//! AVX2, AVX-512 and the SHA extensions.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use super::{intrinsics, vector};
use crate::lanes::sliced::Register;
use crate::lanes::unit::Quad;

vector!(Avx2(__m256i) if is_x86_feature_detected: "avx2");

impl Register for Avx2 {
    intrinsics! {
        fn splat32(value: u32) -> Self { Self(_mm256_set1_epi32(value as i32)) }
        fn splat64(value: u64) -> Self { Self(_mm256_set1_epi64x(value as i64)) }
        fn xor(self, b: Self) -> Self { Self(_mm256_xor_si256(self.0, b.0)) }
        fn and(self, b: Self) -> Self { Self(_mm256_and_si256(self.0, b.0)) }
        fn or(self, b: Self) -> Self { Self(_mm256_or_si256(self.0, b.0)) }
        fn and_not(self, b: Self) -> Self { Self(_mm256_andnot_si256(self.0, b.0)) }
        fn add32(self, b: Self) -> Self { Self(_mm256_add_epi32(self.0, b.0)) }
        fn shl32(self, by: u32) -> Self { Self(_mm256_sllv_epi32(self.0, Self::splat32(by).0)) }
        fn shr32(self, by: u32) -> Self { Self(_mm256_srlv_epi32(self.0, Self::splat32(by).0)) }
        fn shl64(self, by: u32) -> Self {
            Self(_mm256_sllv_epi64(self.0, Self::splat64(by.into()).0))
        }
        fn shr64(self, by: u32) -> Self {
            Self(_mm256_srlv_epi64(self.0, Self::splat64(by.into()).0))
        }
    }
}

vector!(Avx512(__m512i) if is_x86_feature_detected: "avx512f", "avx512bw", "avx512vl");

impl Register for Avx512 {
    const HOLDS_SHA256: bool = true;

    intrinsics! {
        fn splat32(value: u32) -> Self { Self(_mm512_set1_epi32(value as i32)) }
        fn splat64(value: u64) -> Self { Self(_mm512_set1_epi64(value as i64)) }
        fn xor(self, b: Self) -> Self { Self(_mm512_xor_si512(self.0, b.0)) }
        fn and(self, b: Self) -> Self { Self(_mm512_and_si512(self.0, b.0)) }
        fn or(self, b: Self) -> Self { Self(_mm512_or_si512(self.0, b.0)) }
        fn and_not(self, b: Self) -> Self { Self(_mm512_andnot_si512(self.0, b.0)) }
        fn add32(self, b: Self) -> Self { Self(_mm512_add_epi32(self.0, b.0)) }
        fn shl32(self, by: u32) -> Self { Self(_mm512_sllv_epi32(self.0, Self::splat32(by).0)) }
        fn shr32(self, by: u32) -> Self { Self(_mm512_srlv_epi32(self.0, Self::splat32(by).0)) }
        fn shl64(self, by: u32) -> Self {
            Self(_mm512_sllv_epi64(self.0, Self::splat64(by.into()).0))
        }
        fn shr64(self, by: u32) -> Self {
            Self(_mm512_srlv_epi64(self.0, Self::splat64(by.into()).0))
        }
        fn rotate32<const BITS: i32>(self) -> Self { Self(_mm512_ror_epi32::<BITS>(self.0)) }
        // The constants are truth tables, with the first operand as the highest index bit.
        fn xor3(self, b: Self, c: Self) -> Self {
            Self(_mm512_ternarylogic_epi32::<0b1001_0110>(self.0, b.0, c.0))
        }
        fn choose(self, one: Self, zero: Self) -> Self {
            Self(_mm512_ternarylogic_epi32::<0b1100_1010>(self.0, one.0, zero.0))
        }
        fn majority(self, b: Self, c: Self) -> Self {
            Self(_mm512_ternarylogic_epi32::<0b1110_1000>(self.0, b.0, c.0))
        }
        fn insert32(&mut self, element: usize, value: u32) -> () {
            self.0 = _mm512_mask_set1_epi32(self.0, 1 << element, value as i32);
        }
    }
}

/// Whether two AVX-512 registers in step hash faster than one. AMD's CPUs have more vector units
/// than one chain of rounds keeps busy. Intel's have two, so a second register only causes spills.
pub fn pairs_pay() -> bool {
    // A virtual machine traps `cpuid`, which then takes longer than a verification.
    static IS_INTEL: LazyLock<bool> = LazyLock::new(|| __cpuid(0).ebx.to_le_bytes() == *b"Genu");
    !*IS_INTEL
}

// No AVX: the SHA instructions have only the SSE encoding, and mixing the two stalls some CPUs.
vector!(ShaNi(__m128i) if is_x86_feature_detected: "sha", "sse4.1");

impl Quad for ShaNi {
    intrinsics! {
        fn xor(self, b: Self) -> Self { Self(_mm_xor_si128(self.0, b.0)) }
        fn add(self, b: Self) -> Self { Self(_mm_add_epi32(self.0, b.0)) }
        fn shuffle(self, from: &[u8; 16]) -> Self {
            Self(_mm_shuffle_epi8(self.0, bytemuck::cast(*from)))
        }
        // The instructions want `[f, e, b, a], [h, g, d, c]`.
        fn pack(state: [Self; 2]) -> [Self; 2] {
            let dcba = _mm_shuffle_epi32::<0b00_01_10_11>(state[0].0);
            let hgfe = _mm_shuffle_epi32::<0b00_01_10_11>(state[1].0);
            [Self(_mm_unpackhi_epi64(hgfe, dcba)), Self(_mm_unpacklo_epi64(hgfe, dcba))]
        }
        fn unpack(state: [Self; 2]) -> [Self; 2] {
            let [Self(feba), Self(hgdc)] = state;
            [
                Self(_mm_shuffle_epi32::<0b00_01_10_11>(_mm_unpackhi_epi64(hgdc, feba))),
                Self(_mm_shuffle_epi32::<0b00_01_10_11>(_mm_unpacklo_epi64(hgdc, feba))),
            ]
        }
        fn rounds(state: [Self; 2], words: Self) -> [Self; 2] {
            let [Self(feba), Self(hgdc)] = state;
            let half = _mm_sha256rnds2_epu32(hgdc, feba, words.0);
            let upper = _mm_shuffle_epi32::<0b11_10_11_10>(words.0);
            [Self(_mm_sha256rnds2_epu32(feba, half, upper)), Self(half)]
        }
        fn schedule(w0: Self, w1: Self, w2: Self, w3: Self) -> Self {
            let seven_back = _mm_alignr_epi8::<4>(w3.0, w2.0);
            let partial = _mm_add_epi32(_mm_sha256msg1_epu32(w0.0, w1.0), seven_back);
            Self(_mm_sha256msg2_epu32(partial, w3.0))
        }
    }
}

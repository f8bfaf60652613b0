//! SHA-256 in ordinary vector registers: each 32-bit element belongs to another message.

use hbs_core::engine::sha256_rounds::ROUND_CONSTANTS;

use super::sha256::Compress;
use super::{Vector, Word, padded, unroll};

/// A vector register, and the operations that SHA-256 and Keccak need of it.
///
/// Shift counts are constants once inlined, and the compiler then fuses shifts into rotations and
/// logic into three-input instructions where the CPU has them.
pub trait Register: Vector {
    /// Whether the CPU has enough of these registers for all of SHA-256's 24 live words.
    const HOLDS_SHA256: bool = false;

    fn splat32(value: u32) -> Self;
    fn splat64(value: u64) -> Self;
    fn xor(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    /// `!self & other`.
    fn and_not(self, other: Self) -> Self;
    fn add32(self, other: Self) -> Self;
    fn shl32(self, bits: u32) -> Self;
    fn shr32(self, bits: u32) -> Self;
    fn shl64(self, bits: u32) -> Self;
    fn shr64(self, bits: u32) -> Self;

    /// To the right. The compiler would find a rotate instruction for this, but slowly.
    #[inline(always)]
    fn rotate32<const BITS: i32>(self) -> Self {
        self.shr32(BITS as u32).or(self.shl32(32 - BITS as u32))
    }

    #[inline(always)]
    fn xor3(self, b: Self, c: Self) -> Self {
        self.xor(b).xor(c)
    }

    /// Each bit from `one` where `self` has a one, and otherwise from `zero`.
    #[inline(always)]
    fn choose(self, one: Self, zero: Self) -> Self {
        one.xor(zero).and(self).xor(zero)
    }

    /// In this form, one round's `self ^ b` is the next round's `b ^ c`.
    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        self.xor(b).and(b.xor(c)).xor(b)
    }

    /// Replaces one 32-bit element.
    #[inline(always)]
    fn insert32(&mut self, element: usize, value: u32) {
        set32(self, element, value);
    }
}

#[inline(always)]
fn set32<R: Register>(register: &mut R, element: usize, value: u32) {
    bytemuck::cast_slice_mut(std::slice::from_mut(register))[element] = value;
}

macro_rules! on_both {
    ($($name:ident($($vector:ident),*; $($scalar:ident),*))*) => {$(
        #[inline(always)]
        fn $name(self $(, $vector: Self)* $(, $scalar: u32)*) -> Self {
            [self[0].$name($($vector[0],)* $($scalar)*), self[1].$name($($vector[1],)* $($scalar)*)]
        }
    )*};
}

/// Two registers in step. A round's dependencies leave vector units idle, and the second fills them.
impl<R: Register> Register for [R; 2] {
    on_both! {
        xor(b;) and(b;) or(b;) and_not(b;) add32(b;) xor3(b, c;) choose(b, c;) majority(b, c;)
        shl32(; bits) shr32(; bits) shl64(; bits) shr64(; bits)
    }

    #[inline(always)]
    fn rotate32<const BITS: i32>(self) -> Self {
        [self[0].rotate32::<BITS>(), self[1].rotate32::<BITS>()]
    }

    #[inline(always)]
    fn splat32(value: u32) -> Self {
        [R::splat32(value); 2]
    }

    #[inline(always)]
    fn splat64(value: u64) -> Self {
        [R::splat64(value); 2]
    }
}

impl<R: Vector> Vector for [R; 2] {
    fn detected() -> bool {
        R::detected()
    }

    #[inline(always)]
    fn outlined<T>(body: impl FnOnce() -> T) -> T {
        R::outlined(body)
    }
}

/// One big-endian 32-bit word of each message.
#[derive(Clone, Copy)]
pub struct Sliced<R>(R);

impl<R: Register> Word for Sliced<R> {
    type Vector = R;

    const LANES: usize = size_of::<R>() / 4;
    const BYTES: usize = 4;

    #[inline(always)]
    fn splat(bytes: &[u8]) -> Self {
        Self(R::splat32(u32::from_be_bytes(padded(bytes))))
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, bytes: &[u8]) {
        set32(&mut self.0, lane, u32::from_be_bytes(padded(bytes)));
    }

    #[inline(always)]
    fn get(&self, lane: usize, out: &mut [u8]) {
        let lanes: &[u32] = bytemuck::cast_slice(std::slice::from_ref(&self.0));
        out.copy_from_slice(&lanes[lane].to_be_bytes()[..out.len()]);
    }

    #[inline(always)]
    fn refill(&mut self, lane: usize, bytes: &[u8]) {
        self.0.insert32(lane, u32::from_be_bytes(padded(bytes)));
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(self.0.xor(other.0))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.add32(other.0))
    }

    #[inline(always)]
    fn later(self, by: usize) -> Self {
        Self(self.0.shr32(8 * by as u32))
    }

    #[inline(always)]
    fn earlier(self, by: usize) -> Self {
        Self(self.0.shl32(8 * by as u32))
    }
}

/// The XOR of three rotations: the two Σ functions of FIPS 180-4 section 4.1.2.
#[inline(always)]
fn big_sigma<R: Register, const A: i32, const B: i32, const C: i32>(x: R) -> R {
    x.rotate32::<A>().xor3(x.rotate32::<B>(), x.rotate32::<C>())
}

/// The XOR of two rotations and a shift: the two σ functions.
#[inline(always)]
fn small_sigma<R: Register, const A: i32, const B: i32, const SHIFT: u32>(x: R) -> R {
    x.rotate32::<A>().xor3(x.rotate32::<B>(), x.shr32(SHIFT))
}

/// FIPS 180-4 section 6.2.2, step 3.
#[inline(always)]
fn round<R: Register>([a, b, c, d, e, f, g, h]: [R; 8], word: R, constant: u32) -> [R; 8] {
    let early = h.add32(word.add32(R::splat32(constant)));
    let t1 = early.add32(e.choose(f, g)).add32(big_sigma::<R, 6, 11, 25>(e));
    let t2 = a.majority(b, c).add32(big_sigma::<R, 2, 13, 22>(a));
    [t1.add32(t2), a, b, c, d.add32(t1), e, f, g]
}

/// The schedule word that replaces `w[t]`, sixteen rounds on (section 6.2.2, step 1).
#[inline(always)]
fn schedule<R: Register>(w: &[R; 16], t: usize) -> R {
    let sigma0 = small_sigma::<R, 7, 18, 3>(w[(t + 1) % 16]);
    let sigma1 = small_sigma::<R, 17, 19, 10>(w[(t + 14) % 16]);
    w[t].add32(sigma0).add32(w[(t + 9) % 16]).add32(sigma1)
}

#[inline(always)]
fn sixteen_rounds<R: Register>(vars: &mut [R; 8], w: &mut [R; 16], constants: &[u32; 16]) {
    unroll!(t in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] {
        w[t] = schedule(w, t);
        *vars = round(*vars, w[t], constants[t]);
    });
}

impl<R: Register> Compress for Sliced<R> {
    type Digest = [Self; 8];
    type Block = [Self; 16];
    type Blocks = [Self; 48];
    type State = [R; 8];

    // Without optimisation, each copy takes half a megabyte of stack.
    const SHORT: bool = R::HOLDS_SHA256 && cfg!(optimised);

    #[inline(always)]
    fn state(words: &[u32; 8]) -> [R; 8] {
        let mut state = [R::zeroed(); 8];
        unroll!(k in [0, 1, 2, 3, 4, 5, 6, 7] { state[k] = R::splat32(words[k]) });
        state
    }

    #[inline(always)]
    fn digest([a, b, c, d, e, f, g, h]: [R; 8]) -> [Self; 8] {
        [Self(a), Self(b), Self(c), Self(d), Self(e), Self(f), Self(g), Self(h)]
    }

    #[inline(always)]
    fn compress(chain: &mut [R; 8], vars: &[R; 8], skip: usize, block: &[Self; 16]) {
        let mut vars = *vars;
        unroll!(group in [0, 1, 2, 3] {
            if group >= skip {
                unroll!(k in [0, 1, 2, 3] {
                    vars = round(vars, block[4 * group + k].0, ROUND_CONSTANTS[4 * group + k]);
                });
            }
        });
        let mut w = [R::zeroed(); 16];
        unroll!(t in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] { w[t] = block[t].0 });
        let mut rest = &ROUND_CONSTANTS.as_chunks::<16>().0[1..];
        if Self::SHORT {
            // On their own, so that the compiler folds the prefix and padding into the schedule.
            sixteen_rounds(&mut vars, &mut w, &rest[0]);
            rest = &rest[1..];
        }
        // A loop, so that the code stays within the CPU's cache of decoded instructions.
        for constants in rest {
            sixteen_rounds(&mut vars, &mut w, constants);
        }
        unroll!(k in [0, 1, 2, 3, 4, 5, 6, 7] { chain[k] = chain[k].add32(vars[k]) });
    }
}

//! SHAKE (FIPS 202) in vector registers: each 64-bit element belongs to another message.

use std::marker::PhantomData;

use super::sliced::Register;
use super::{LaneHash, Word, Words, padded, unroll};

/// One little-endian 64-bit word of each message.
#[derive(Clone, Copy)]
pub struct Sliced64<R>(R);

impl<R: Register> Word for Sliced64<R> {
    type Vector = R;

    const LANES: usize = size_of::<R>() / 8;
    const BYTES: usize = 8;

    #[inline(always)]
    fn splat(bytes: &[u8]) -> Self {
        Self(R::splat64(u64::from_le_bytes(padded(bytes))))
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, bytes: &[u8]) {
        bytemuck::bytes_of_mut(&mut self.0).as_chunks_mut::<8>().0[lane] = padded(bytes);
    }

    #[inline(always)]
    fn get(&self, lane: usize, out: &mut [u8]) {
        out.copy_from_slice(&bytemuck::bytes_of(&self.0)[8 * lane..][..out.len()]);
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
        Self(self.0.shl64(8 * by as u32))
    }

    #[inline(always)]
    fn earlier(self, by: usize) -> Self {
        Self(self.0.shr64(8 * by as u32))
    }
}

/// Iota's constants, from the shift register of FIPS 202 algorithm 5.
const ROUND_CONSTANTS: [u64; 24] = {
    let mut table = [0; 24];
    let mut register = 1u8;
    let mut step = 0;
    while step < 24 * 7 {
        table[step / 7] |= (register as u64 & 1) << ((1 << (step % 7)) - 1);
        register = (register << 1) ^ ((register >> 7) * 0x71);
        step += 1;
    }
    table
};

/// Rho's rotation of the word at `x + 5 * y` (algorithm 2).
const ROTATIONS: [u32; 25] = {
    let mut table = [0; 25];
    let [mut x, mut y] = [1, 0];
    let mut t = 0;
    while t < 24 {
        table[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
        [x, y] = [y, (2 * x + 3 * y) % 5];
        t += 1;
    }
    table
};

#[inline(always)]
fn rotate<R: Register>(x: R, bits: u32) -> R {
    if bits == 0 { x } else { x.shl64(bits).or(x.shr64(64 - bits)) }
}

#[inline(always)]
fn round<R: Register>(a: &[R; 25], constant: u64) -> [R; 25] {
    let mut parity = [R::zeroed(); 5];
    unroll!(x in [0, 1, 2, 3, 4] {
        parity[x] = a[x].xor3(a[x + 5], a[x + 10]).xor3(a[x + 15], a[x + 20]);
    });
    let mut next = [R::zeroed(); 25];
    unroll!(y in [0, 1, 2, 3, 4] {
        let mut row = [R::zeroed(); 5];
        unroll!(x in [0, 1, 2, 3, 4] {
            let column = (x + 3 * y) % 5;
            let left = parity[(column + 4) % 5];
            let right = rotate(parity[(column + 1) % 5], 1);
            row[x] = rotate(left.xor3(right, a[column + 5 * x]), ROTATIONS[column + 5 * x]);
        });
        unroll!(x in [0, 1, 2, 3, 4] {
            next[x + 5 * y] = row[x].xor(row[(x + 1) % 5].and_not(row[(x + 2) % 5]));
        });
    });
    next[0] = next[0].xor(R::splat64(constant));
    next
}

#[inline(always)]
fn permute<R: Register>(state: &mut [R; 25]) {
    R::outlined(
        #[inline(always)]
        || {
            let mut a = *state;
            for constant in &ROUND_CONSTANTS {
                a = round(&a, *constant);
            }
            *state = a;
        },
    );
}

/// SHAKE with a block of `RATE` bytes.
pub struct Shake<R, const RATE: usize>(PhantomData<R>);

pub type Shake128<R> = Shake<R, 168>;
pub type Shake256<R> = Shake<R, 136>;

impl<R: Register, const RATE: usize> Shake<R, RATE> {
    #[inline(always)]
    fn absorb_words(state: &mut [R; 25], words: &[Sliced64<R>]) {
        for k in 0..RATE / 8 {
            state[k] = state[k].xor(words[k].0);
        }
        permute(state);
    }

    /// Takes in the last `len` bytes, less than two blocks, and gives `n` digest bytes.
    #[inline(always)]
    fn close(
        mut state: [R; 25],
        mut message: [Sliced64<R>; 42],
        len: usize,
        n: usize,
    ) -> [Sliced64<R>; 8] {
        message.put_byte(len, 0x1f);
        message.put_byte((len / RATE + 1) * RATE - 1, 0x80);
        Self::absorb_words(&mut state, &message);
        if len >= RATE {
            Self::absorb_words(&mut state, &message[RATE / 8..]);
        }
        let mut digest = <[Sliced64<R>; 8]>::zero();
        for k in 0..n / 8 {
            digest[k] = Sliced64(state[k]);
        }
        digest
    }
}

impl<R: Register, const RATE: usize> LaneHash for Shake<R, RATE> {
    type Word = Sliced64<R>;
    type Value = [Sliced64<R>; 8];
    type Message = [Sliced64<R>; 42];
    type State = [R; 25];
    type Ahead = ();

    const BLOCK: usize = RATE;

    fn ahead(_: &[u8]) {}

    #[inline(always)]
    fn digest<const HOT: bool>(
        (): &(),
        _: usize,
        message: Self::Message,
        len: usize,
        n: usize,
    ) -> Self::Value {
        Self::close(Self::begin(), message, len, n)
    }

    #[inline(always)]
    fn begin() -> [R; 25] {
        [R::zeroed(); 25]
    }

    #[inline(always)]
    fn absorb(state: &mut [R; 25], message: &Self::Message) {
        Self::absorb_words(state, message);
    }

    #[inline(always)]
    fn finish(state: [R; 25], rest: Self::Message, total: usize, n: usize) -> Self::Value {
        Self::close(state, rest, total % RATE, n)
    }
}

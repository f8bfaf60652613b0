//! One hash function over many messages of the same shape.
//!
//! A [`Word`] holds the same few bytes of every lane's message. The schemes lay out their hash
//! inputs once, in terms of words, and that code serves every instruction set and both hash
//! families.
//!
//! Everything here is `inline(always)`, for two reasons. Offsets and lengths are constants at the
//! call sites, so a layout compiles to a handful of shifts. And an intrinsic is only inlined into a
//! function that enables its CPU feature, which [`Vector::outlined`] does. For the same reason this
//! code uses `for` loops where closures would read better.

pub mod keccak;
pub mod sha256;
pub mod sliced;
pub mod twin;
pub mod unit;

/// Repeats a block with the name bound to each value, where the optimiser must not keep a loop.
macro_rules! unroll {
    ($name:ident in [$($value:literal),*] $body:block) => {$({
        let $name: usize = $value;
        $body
    })*};
}
use unroll;

/// A register of an instruction set that the CPU may lack.
pub trait Vector: bytemuck::Pod {
    /// Whether this CPU has the instructions. Nothing else may be called unless it does.
    fn detected() -> bool;
    /// Runs `body` as a function of its own, compiled for these instructions.
    fn outlined<T>(body: impl FnOnce() -> T) -> T;
}

/// `BYTES` consecutive message bytes in each of `LANES` lanes.
pub trait Word: Copy {
    type Vector: Vector;

    const LANES: usize;
    const BYTES: usize;

    /// The same bytes in every lane, with zeros after them if they are fewer than `BYTES`.
    fn splat(bytes: &[u8]) -> Self;
    /// Replaces one lane, with the same padding.
    fn set(&mut self, lane: usize, bytes: &[u8]);
    /// Fills `out` with the first bytes of one lane.
    fn get(&self, lane: usize, out: &mut [u8]);
    fn xor(self, other: Self) -> Self;
    /// Adds byte to byte. A sum above 255 may spoil a neighbour.
    fn add(self, other: Self) -> Self;
    /// Moves the bytes towards the end of the message; `0 < by < BYTES`.
    fn later(self, by: usize) -> Self;
    /// Moves the bytes towards the start of the message; `0 < by < BYTES`.
    fn earlier(self, by: usize) -> Self;

    /// As `set`, for a word that is about to be hashed. Where it can, it does not go through memory:
    /// a wide load must wait for a narrow store.
    #[inline(always)]
    fn refill(&mut self, lane: usize, bytes: &[u8]) {
        self.set(lane, bytes);
    }
}

/// A byte string in each lane. Bytes past its length are zero.
pub trait Words<W: Word>: Copy + AsRef<[W]> + AsMut<[W]> {
    fn zero() -> Self;

    #[inline(always)]
    fn splat(bytes: &[u8]) -> Self {
        let mut words = Self::zero();
        for k in 0..bytes.len().div_ceil(W::BYTES) {
            words.as_mut()[k] = W::splat(&bytes[span::<W>(k, bytes.len())]);
        }
        words
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, bytes: &[u8]) {
        for k in 0..bytes.len().div_ceil(W::BYTES) {
            self.as_mut()[k].set(lane, &bytes[span::<W>(k, bytes.len())]);
        }
    }

    #[inline(always)]
    fn refill(&mut self, lane: usize, bytes: &[u8]) {
        for k in 0..bytes.len().div_ceil(W::BYTES) {
            self.as_mut()[k].refill(lane, &bytes[span::<W>(k, bytes.len())]);
        }
    }

    #[inline(always)]
    fn get(&self, lane: usize, out: &mut [u8]) {
        let len = out.len();
        for k in 0..len.div_ceil(W::BYTES) {
            self.as_ref()[k].get(lane, &mut out[span::<W>(k, len)]);
        }
    }

    /// XORs the `len` bytes of `value` into this string, from byte `at` on.
    #[inline(always)]
    fn put(&mut self, at: usize, value: &impl Words<W>, len: usize) {
        let first = at / W::BYTES;
        let shift = at % W::BYTES;
        let words = self.as_mut();
        for k in 0..len.div_ceil(W::BYTES) {
            let word = value.as_ref()[k];
            let to = first + k;
            if shift == 0 {
                words[to] = words[to].xor(word);
            } else {
                words[to] = words[to].xor(word.later(shift));
                if (to + 1) * W::BYTES < at + len {
                    words[to + 1] = words[to + 1].xor(word.earlier(W::BYTES - shift));
                }
            }
        }
    }

    /// Adds `amount` to the byte at `at`.
    #[inline(always)]
    fn add_byte(&mut self, at: usize, amount: u8) {
        let word = &mut self.as_mut()[at / W::BYTES];
        *word = word.add(single_byte(at, amount));
    }

    /// XORs `byte` into the byte at `at`.
    #[inline(always)]
    fn put_byte(&mut self, at: usize, byte: u8) {
        let word = &mut self.as_mut()[at / W::BYTES];
        *word = word.xor(single_byte(at, byte));
    }

    /// The first `len` bytes of `words`.
    #[inline(always)]
    fn cut(words: &[W], len: usize) -> Self {
        let mut value = Self::zero();
        let whole = len / W::BYTES;
        let spare = W::BYTES - len % W::BYTES;
        value.as_mut()[..whole].copy_from_slice(&words[..whole]);
        if spare < W::BYTES {
            value.as_mut()[whole] = words[whole].later(spare).earlier(spare);
        }
        value
    }
}

impl<W: Word, const COUNT: usize> Words<W> for [W; COUNT] {
    #[inline(always)]
    fn zero() -> Self {
        [W::splat(&[]); COUNT]
    }
}

#[inline(always)]
fn span<W: Word>(word: usize, len: usize) -> std::ops::Range<usize> {
    word * W::BYTES..len.min((word + 1) * W::BYTES)
}

#[inline(always)]
fn single_byte<W: Word>(at: usize, byte: u8) -> W {
    let word = u128::from(byte) << (8 * (at % W::BYTES));
    W::splat(&word.to_le_bytes()[..W::BYTES])
}

/// `bytes`, and zeros after them.
#[inline(always)]
pub fn padded<const LEN: usize>(bytes: &[u8]) -> [u8; LEN] {
    let mut all = [0; LEN];
    all[..bytes.len()].copy_from_slice(bytes);
    all
}

/// A hash function on every lane at once.
pub trait LaneHash: 'static {
    type Word: Word;
    /// Room for one digest.
    type Value: Words<Self::Word>;
    /// Room for the longest fixed-shape message and its padding, and for two blocks.
    type Message: Words<Self::Word>;
    type State: Copy;
    /// The work that can be done ahead on bytes that all lanes' messages start with.
    type Ahead;

    const BLOCK: usize;
    const LANES: usize = Self::Word::LANES;

    /// Works ahead on `prefix`.
    fn ahead(prefix: &[u8]) -> Self::Ahead;

    /// The first `n` digest bytes of the `len` bytes of `message`, of which `ahead` has seen the
    /// first `prefix`. `HOT` asks for speed at the cost of code size.
    fn digest<const HOT: bool>(
        ahead: &Self::Ahead,
        prefix: usize,
        message: Self::Message,
        len: usize,
        n: usize,
    ) -> Self::Value;

    /// The state before the first block of a long message.
    fn begin() -> Self::State;
    /// Takes in the first block of `message`.
    fn absorb(state: &mut Self::State, message: &Self::Message);
    /// Takes in the last `total % BLOCK` bytes of a message of `total`, and gives `n` digest bytes.
    fn finish(state: Self::State, rest: Self::Message, total: usize, n: usize) -> Self::Value;
}

/// A message too long to hold, hashed as it comes.
pub struct Stream<H: LaneHash> {
    state: H::State,
    pending: H::Message,
    total: usize,
}

impl<H: LaneHash> Stream<H> {
    /// Starts with the `len` bytes of `head`, which are less than a block.
    #[inline(always)]
    pub fn new(head: H::Message, len: usize) -> Self {
        Self { state: H::begin(), pending: head, total: len }
    }

    #[inline(always)]
    pub fn push(&mut self, value: &H::Value, len: usize) {
        let at = self.total % H::BLOCK;
        self.pending.put(at, value, len);
        self.total += len;
        if at + len >= H::BLOCK {
            H::absorb(&mut self.state, &self.pending);
            let words = self.pending.as_mut();
            let block = H::BLOCK / H::Word::BYTES;
            for k in 0..block {
                words[k] = std::mem::replace(&mut words[block + k], H::Word::splat(&[]));
            }
        }
    }

    #[inline(always)]
    pub fn finish(self, n: usize) -> H::Value {
        H::finish(self.state, self.pending, self.total, n)
    }
}

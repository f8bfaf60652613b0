//! SHA-256's padding and chaining (FIPS 180-4), over any compression function.

use std::marker::PhantomData;

use hbs_core::engine::sha256_rounds::{INITIAL, ROUND_CONSTANTS, round};

use super::{LaneHash, Vector, Word, Words};

/// The compression function on one kind of word.
pub trait Compress: Word + 'static {
    /// 32 bytes.
    type Digest: Words<Self>;
    /// 64 bytes.
    type Block: Words<Self>;
    /// 192 bytes.
    type Blocks: Words<Self>;
    /// The eight working variables, in whatever order suits the instructions.
    type State: Copy;

    /// Whether a compression gains from a copy in each inner loop, where constant words fold.
    const SHORT: bool;

    fn state(words: &[u32; 8]) -> Self::State;
    fn digest(state: Self::State) -> Self::Digest;
    /// Compresses `block` into `chain`. The first `4 * skip` rounds are done, and left `vars`.
    fn compress(chain: &mut Self::State, vars: &Self::State, skip: usize, block: &Self::Block);
}

/// The state after a prefix: its whole blocks, and then its whole groups of four rounds.
pub struct Ahead {
    chain: [u32; 8],
    vars: [u32; 8],
}

impl Ahead {
    fn new(prefix: &[u8]) -> Self {
        let (blocks, rest) = prefix.as_chunks();
        let mut chain = INITIAL;
        sha2::block_api::compress256(&mut chain, blocks);
        let mut vars = chain;
        for (word, constant) in rest[..rest.len() & !15].as_chunks().0.iter().zip(ROUND_CONSTANTS) {
            vars = round(vars, constant.wrapping_add(u32::from_be_bytes(*word)));
        }
        Self { chain, vars }
    }
}

pub struct Sha256<W>(PhantomData<W>);

impl<W: Compress> Sha256<W> {
    #[inline(always)]
    fn compress<const HOT: bool>(
        chain: &mut W::State,
        vars: W::State,
        skip: usize,
        message: &W::Blocks,
        index: usize,
    ) {
        let block = W::Block::cut(&message.as_ref()[index * 64 / W::BYTES..], 64);
        if HOT && W::SHORT {
            W::compress(chain, &vars, skip, &block);
        } else {
            Self::compress_shared(chain, &vars, skip, &block);
        }
    }

    /// One closure type, and so one copy of the code, for all callers.
    #[inline(always)]
    fn compress_shared(chain: &mut W::State, vars: &W::State, skip: usize, block: &W::Block) {
        W::Vector::outlined(
            #[inline(always)]
            || W::compress(chain, vars, skip, block),
        );
    }

    /// Pads the `len` bytes that end a message of `total`, and returns the number of blocks.
    #[inline(always)]
    fn pad(message: &mut W::Blocks, len: usize, total: usize) -> usize {
        let blocks = (len + 9).div_ceil(64);
        message.put_byte(len, 0x80);
        message.put(blocks * 64 - 4, &W::Digest::splat(&(8 * total as u32).to_be_bytes()), 4);
        blocks
    }
}

impl<W: Compress> LaneHash for Sha256<W> {
    type Word = W;
    type Value = W::Digest;
    type Message = W::Blocks;
    type State = W::State;
    type Ahead = Ahead;

    const BLOCK: usize = 64;

    fn ahead(prefix: &[u8]) -> Ahead {
        Ahead::new(prefix)
    }

    #[inline(always)]
    fn digest<const HOT: bool>(
        ahead: &Ahead,
        prefix: usize,
        mut message: W::Blocks,
        len: usize,
        n: usize,
    ) -> W::Digest {
        let first = prefix / 64;
        let blocks = Self::pad(&mut message, len, len);
        let mut chain = W::state(&ahead.chain);
        Self::compress::<HOT>(&mut chain, W::state(&ahead.vars), prefix % 64 / 16, &message, first);
        if first + 1 < blocks {
            let vars = chain;
            Self::compress::<HOT>(&mut chain, vars, 0, &message, first + 1);
        }
        if first + 2 < blocks {
            let vars = chain;
            Self::compress::<false>(&mut chain, vars, 0, &message, first + 2);
        }
        Words::cut(W::digest(chain).as_ref(), n)
    }

    #[inline(always)]
    fn begin() -> W::State {
        W::state(&INITIAL)
    }

    #[inline(always)]
    fn absorb(state: &mut W::State, message: &W::Blocks) {
        Self::compress::<true>(state, *state, 0, message, 0);
    }

    #[inline(always)]
    fn finish(mut state: W::State, mut rest: W::Blocks, total: usize, n: usize) -> W::Digest {
        for index in 0..Self::pad(&mut rest, total % 64, total) {
            let vars = state;
            Self::compress::<false>(&mut state, vars, 0, &rest, index);
        }
        Words::cut(W::digest(state).as_ref(), n)
    }
}

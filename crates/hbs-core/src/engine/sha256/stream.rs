//! SHA-256's buffering and padding (FIPS 180-4, 5.1.1 and 6.2), for any compression function.

use core::marker::PhantomData;

use super::Compression;
use super::rounds::INITIAL;
use crate::bytes::copy;

const BLOCK_LEN: usize = 64;
/// Where the message's length lies in the last block.
const LENGTH_AT: usize = 56;
/// The byte that follows the message.
const FIRST_PAD: u8 = 0x80;

/// One block, aligned for word access.
#[repr(C, align(4))]
pub struct Block(pub(super) [u8; BLOCK_LEN]);

impl Block {
    pub(crate) fn bytes(&self) -> &[u8; BLOCK_LEN] {
        &self.0
    }
}

/// A compression function, as a stream calls it.
pub(crate) trait Compressor {
    /// Whether to spend instructions to save flash. Only `compress` is then called.
    const SMALL: bool;

    /// May overwrite `block`.
    fn compress(&mut self, state: &mut [u32; 8], block: &mut Block);

    fn compress_all(&mut self, state: &mut [u32; 8], blocks: &[[u8; BLOCK_LEN]]);
}

/// A built-in compression needs no state, so its marker stands for it.
impl<C: Compression> Compressor for PhantomData<C> {
    const SMALL: bool = C::SMALL;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compress(&mut self, state: &mut [u32; 8], block: &mut Block) {
        C::compress(state, block);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compress_all(&mut self, state: &mut [u32; 8], blocks: &[[u8; BLOCK_LEN]]) {
        C::compress_all(state, blocks);
    }
}

/// Aligned like the rest of a stream, so that a 32-bit target clears all of it with one routine.
#[repr(C, packed(4))]
struct Length(u64);

/// A hash in progress. Its owner wipes it.
#[repr(C)]
pub(crate) struct StreamState {
    /// Not set until the first update, so that a new stream is all zeros. The compiler builds zeros
    /// in place; any other value it builds elsewhere and copies, which doubles the stack.
    pub(super) state: [u32; 8],
    len: Length,
    block: Block,
}

impl StreamState {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn new() -> Self {
        Self { state: [0; 8], len: Length(0), block: Block([0; BLOCK_LEN]) }
    }

    /// Makes a new stream continue from `state`, the state after one block.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn resume(&mut self, state: &[u32; 8]) {
        self.state = *state;
        self.len = Length(BLOCK_LEN as u64);
    }

    #[inline(never)]
    pub(crate) fn update<C: Compressor>(&mut self, compressor: &mut C, mut bytes: &[u8]) {
        let len = self.len.0;
        if len == 0 {
            self.state = INITIAL;
        }
        self.len = Length(len.wrapping_add(bytes.len() as u64));
        let mut used = len as usize % BLOCK_LEN;
        if C::SMALL {
            for &byte in bytes {
                used = self.push(compressor, used, byte);
            }
            return;
        }
        if used != 0 {
            let free = &mut self.block.0[used..];
            copy(free, bytes);
            let Some(rest) = bytes.get(free.len()..) else { return };
            compressor.compress(&mut self.state, &mut self.block);
            bytes = rest;
        }
        let (blocks, rest) = bytes.as_chunks();
        if !blocks.is_empty() {
            compressor.compress_all(&mut self.state, blocks);
        }
        copy(&mut self.block.0, rest);
    }

    /// Adds a byte after `used` bytes of the block, and returns how many are then used.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(&mut self, compressor: &mut impl Compressor, used: usize, byte: u8) -> usize {
        self.block.0[used % BLOCK_LEN] = byte;
        let used = (used + 1) % BLOCK_LEN;
        if used == 0 {
            compressor.compress(&mut self.state, &mut self.block);
        }
        used
    }

    /// Pads the message, and fills `out` with the start of the digest.
    #[inline(never)]
    pub(crate) fn finish<C: Compressor>(&mut self, compressor: &mut C, out: &mut [u8]) {
        // The empty message has had no update to set the state.
        self.update(compressor, &[]);
        let mut used = self.len.0 as usize % BLOCK_LEN;
        let mut byte = FIRST_PAD;
        loop {
            used = self.push(compressor, used, byte);
            byte = 0;
            if !C::SMALL && used < LENGTH_AT {
                self.block.0[used..].fill(0);
                break;
            }
            if used == LENGTH_AT {
                break;
            }
        }
        if let Some(bits) = self.block.0.last_chunk_mut() {
            *bits = (self.len.0 << 3).to_be_bytes();
        }
        compressor.compress(&mut self.state, &mut self.block);
        let mut done = 0;
        if !C::SMALL {
            for (bytes, word) in out.as_chunks_mut().0.iter_mut().zip(&self.state) {
                *bytes = word.to_be_bytes();
                done += 4;
            }
        }
        while let Some(byte) = out.get_mut(done) {
            // Each rotation brings the word's next byte, from the top, to the bottom.
            let word = &mut self.state[done / 4 % 8];
            *word = word.rotate_left(8);
            *byte = *word as u8;
            done += 1;
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn wipe(&mut self) {
        self.state = [0; 8];
        self.len = Length(0);
        self.block.0 = [0; BLOCK_LEN];
        zeroize::optimization_barrier(self);
    }
}

/// A hash in progress on a [`Sha256Engine`](super::Sha256Engine). It is wiped when dropped.
#[repr(C)]
pub struct Sha256Stream<C> {
    pub(super) inner: StreamState,
    compression: PhantomData<C>,
}

impl<C> Sha256Stream<C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn new() -> Self {
        Self { inner: StreamState::new(), compression: PhantomData }
    }
}

impl<C: Compression> Sha256Stream<C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.inner.update(&mut self.compression, bytes);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn finish(&mut self, out: &mut [u8]) {
        self.inner.finish(&mut self.compression, out);
    }

    /// Adds `bytes` to this stream, and to a `twin` that has taken as many bytes as this one.
    pub(crate) fn update_with_twin(
        &mut self,
        twin: &mut Self,
        bytes: &[u8],
        compress: impl FnOnce([&mut [u32; 8]; 2], &[[u8; BLOCK_LEN]]),
    ) {
        let to_boundary = (self.inner.len.0 as usize).wrapping_neg() % BLOCK_LEN;
        let (head, rest) = bytes.split_at(to_boundary.min(bytes.len()));
        let (blocks, tail) = rest.as_chunks();
        self.update(head);
        twin.update(head);
        compress([&mut self.inner.state, &mut twin.inner.state], blocks);
        for stream in [self, twin] {
            stream.inner.len = Length(stream.inner.len.0.wrapping_add(size_of_val(blocks) as u64));
            stream.update(tail);
        }
    }
}

impl<C> Default for Sha256Stream<C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn default() -> Self {
        Self::new()
    }
}

impl<C> Clone for Sha256Stream<C> {
    fn clone(&self) -> Self {
        let StreamState { state, len, block } = &self.inner;
        let inner = StreamState { state: *state, len: Length(len.0), block: Block(block.0) };
        Self { inner, compression: PhantomData }
    }
}

impl<C> Drop for Sha256Stream<C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.inner.wipe();
    }
}

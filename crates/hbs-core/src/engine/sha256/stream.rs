//! SHA-256's buffering and padding (FIPS 180-4).

use core::marker::PhantomData;

use super::Compression;
use super::rounds::INITIAL;
use crate::bytes::copy;

#[repr(C, align(4))]
pub struct Block(pub(super) [u8; 64]);

/// Aligned like the rest of a stream, so that a 32-bit target clears all of it with one routine.
#[repr(C, packed(4))]
struct Length(u64);

/// A hash in progress on a [`Sha256Engine`](super::Sha256Engine). It is wiped when dropped.
#[repr(C)]
pub struct Sha256Stream<C> {
    /// Unset while the length is 0. A new stream is so all zeros, which the compiler makes in
    /// place; any other value it builds aside and copies, at twice the stack.
    pub(super) state: [u32; 8],
    len: Length,
    block: Block,
    compression: PhantomData<C>,
}

impl<C> Sha256Stream<C> {
    #[inline(always)]
    pub(crate) const fn new() -> Self {
        Self { state: [0; 8], len: Length(0), block: Block([0; 64]), compression: PhantomData }
    }
}

impl<C> Default for Sha256Stream<C> {
    #[inline(always)]
    fn default() -> Self {
        Self::new()
    }
}

impl<C> Clone for Sha256Stream<C> {
    fn clone(&self) -> Self {
        let (len, block) = (Length(self.len.0), Block(self.block.0));
        Self { state: self.state, len, block, compression: PhantomData }
    }
}

impl<C: Compression> Sha256Stream<C> {
    /// Makes a new stream go on from the state after one block.
    #[inline(always)]
    pub(super) fn resume(&mut self, state: &[u32; 8]) {
        (self.state, self.len) = (*state, Length(64));
    }

    #[inline(never)]
    pub(crate) fn update(&mut self, mut bytes: &[u8]) {
        let len = self.len.0;
        if len == 0 {
            self.state = INITIAL;
        }
        self.len = Length(len.wrapping_add(bytes.len() as u64));
        let mut used = len as usize % 64;
        if C::SMALL {
            for &byte in bytes {
                used = self.push(used, byte);
            }
            return;
        }
        if used != 0 {
            let free = &mut self.block.0[used..];
            copy(free, bytes);
            let Some(rest) = bytes.get(free.len()..) else { return };
            C::compress(&mut self.state, &mut self.block);
            bytes = rest;
        }
        let (blocks, rest) = bytes.as_chunks();
        if !blocks.is_empty() {
            C::compress_all(&mut self.state, blocks);
        }
        copy(&mut self.block.0, rest);
    }

    /// Adds a byte after `used` bytes of the block, and returns how many are then used.
    #[inline(always)]
    fn push(&mut self, used: usize, byte: u8) -> usize {
        self.block.0[used % 64] = byte;
        let used = (used + 1) % 64;
        if used == 0 {
            C::compress(&mut self.state, &mut self.block);
        }
        used
    }

    #[inline(never)]
    pub(crate) fn finish(&mut self, out: &mut [u8]) {
        self.update(&[]);
        let (mut used, mut byte) = (self.len.0 as usize % 64, 0x80);
        loop {
            (used, byte) = (self.push(used, byte), 0);
            if !C::SMALL && used < 56 {
                self.block.0[used..].fill(0);
                break;
            }
            if used == 56 {
                break;
            }
        }
        if let Some(bits) = self.block.0.last_chunk_mut() {
            *bits = (self.len.0 << 3).to_be_bytes();
        }
        C::compress(&mut self.state, &mut self.block);
        let mut done = 0;
        if !C::SMALL {
            for (bytes, word) in out.as_chunks_mut().0.iter_mut().zip(&self.state) {
                (*bytes, done) = (word.to_be_bytes(), done + 4);
            }
        }
        while let Some(byte) = out.get_mut(done) {
            *byte = (self.state[done / 4 % 8] >> (24 - done % 4 * 8)) as u8;
            done += 1;
        }
    }
}

impl<C> Drop for Sha256Stream<C> {
    #[inline(always)]
    fn drop(&mut self) {
        (self.state, self.len, self.block.0) = ([0; 8], Length(0), [0; 64]);
        zeroize::optimization_barrier(self);
    }
}

//! SHA-256's buffering and padding (FIPS 180-4).

use core::marker::PhantomData;

use super::Compression;
use crate::bytes::copy;

pub(super) const INITIAL: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

#[repr(C, align(4))]
pub struct Block(pub(super) [u8; 64]);

/// A hash in progress on a [`Sha256Engine`](super::Sha256Engine). It is wiped when dropped.
pub struct Sha256Stream<C> {
    pub(super) state: [u32; 8],
    block: Block,
    len: u64,
    compression: PhantomData<C>,
}

impl<C: Compression> Sha256Stream<C> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self::resume(&INITIAL, 0)
    }

    /// Goes on from the state after `len` bytes, a whole number of blocks.
    #[inline(always)]
    pub(super) fn resume(state: &[u32; 8], len: u64) -> Self {
        Self { state: *state, block: Block([0; 64]), len, compression: PhantomData }
    }

    pub(crate) fn update(&mut self, mut bytes: &[u8]) {
        let used = self.len as usize % 64;
        self.len = self.len.wrapping_add(bytes.len() as u64);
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

    pub(crate) fn finish(&mut self, out: &mut [u8]) {
        let used = self.len as usize % 64;
        self.block.0[used..].fill(0);
        self.block.0[used] = 0x80;
        if used >= 56 {
            C::compress(&mut self.state, &mut self.block);
            self.block.0 = [0; 64];
        }
        self.block.0[56..].copy_from_slice(&(self.len << 3).to_be_bytes());
        C::compress(&mut self.state, &mut self.block);
        for (out, word) in out.chunks_mut(4).zip(&self.state) {
            copy(out, &word.to_be_bytes());
        }
    }
}

impl<C> Drop for Sha256Stream<C> {
    #[inline]
    fn drop(&mut self) {
        (self.state, self.block.0) = ([0; 8], [0; 64]);
        zeroize::optimization_barrier(self);
    }
}

//! SHA-256's buffering and padding (FIPS 180-4).

use core::marker::PhantomData;

use super::Compression;
use super::rounds::INITIAL;
use crate::bytes::copy;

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
        if C::SMALL {
            return bytes.iter().for_each(|&byte| self.push(byte));
        }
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

    fn push(&mut self, byte: u8) {
        let used = self.len as usize % 64;
        self.block.0[used] = byte;
        self.len = self.len.wrapping_add(1);
        if used == 63 {
            C::compress(&mut self.state, &mut self.block);
        }
    }

    pub(crate) fn finish(&mut self, out: &mut [u8]) {
        if C::SMALL {
            let bits = (self.len << 3).to_be_bytes();
            self.push(0x80);
            while self.len % 64 != 56 {
                self.push(0);
            }
            self.update(&bits);
            for (at, byte) in out.iter_mut().enumerate() {
                *byte = (self.state[at / 4 % 8] >> (24 - at % 4 * 8)) as u8;
            }
            return;
        }
        let used = self.len as usize % 64;
        self.block.0[used..].fill(0);
        self.block.0[used] = 0x80;
        if used >= 56 {
            C::compress(&mut self.state, &mut self.block);
            self.block.0 = [0; 64];
        }
        self.block.0[56..].copy_from_slice(&(self.len << 3).to_be_bytes());
        C::compress(&mut self.state, &mut self.block);
        let (words, rest) = out.as_chunks_mut();
        for (bytes, word) in words.iter_mut().zip(&self.state) {
            *bytes = word.to_be_bytes();
        }
        if let Some(word) = self.state.get(words.len()) {
            copy(rest, &word.to_be_bytes());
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

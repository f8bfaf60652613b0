//! A hash in progress: the device takes whole blocks, and the driver buffers and pads.

use zeroize::Zeroize;

use crate::accelerator::Outcome;
use crate::command::MAX_INPUT;
use crate::{Accelerator, Error, Transport};

/// The bytes in a block of SHAKE256, and in its state.
pub(crate) const RATE: usize = 136;
pub(crate) const SPONGE: usize = 200;
/// The bytes in a block of SHA-256, and the least that its padding takes (FIPS 180-4, section 5.1.1).
pub(crate) const SHA256_BLOCK: usize = 64;
const SHA256_PADDING: usize = 9;
/// Two blocks of SHA-256, so that most of the schemes' hashes take one command.
const TWO_BLOCKS: usize = 2 * SHA256_BLOCK;

pub(crate) fn store(words: &[u32; 8], out: &mut [u8]) {
    let (whole, rest) = out.as_chunks_mut();
    whole.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_be_bytes());
    if let Some(word) = words.get(whole.len()) {
        rest.iter_mut().zip(word.to_be_bytes()).for_each(|(out, byte)| *out = byte);
    }
}

enum State {
    Sha256([u32; 8]),
    Shake256([u8; SPONGE]),
}

impl State {
    /// The bytes in a block, and in the buffer.
    fn sizes(&self) -> (usize, usize) {
        match self {
            Self::Sha256(_) => (SHA256_BLOCK, TWO_BLOCKS),
            Self::Shake256(_) => (RATE, RATE),
        }
    }

    fn hash_blocks<T: Transport>(
        &mut self,
        driver: &mut Accelerator<T>,
        resumed: bool,
        blocks: &[u8],
    ) -> Outcome<T> {
        match self {
            Self::Sha256(state) => driver.compress(state, resumed, blocks.as_chunks().0),
            Self::Shake256(sponge) => driver.absorb(sponge, resumed, blocks),
        }
    }
}

/// A hash in progress on an [`Accelerator`], which holds none of it between calls. It is wiped when
/// dropped.
#[repr(C)]
pub struct Stream {
    /// The bytes that have gone into `state`.
    taken: u64,
    buffer: [u8; RATE],
    state: State,
    used: usize,
    broken: bool,
}

impl Stream {
    #[inline(always)]
    fn new(state: State, taken: u64) -> Self {
        Self { taken, state, buffer: [0; RATE], used: 0, broken: false }
    }

    #[inline(always)]
    pub(crate) fn sha256() -> Self {
        Self::new(State::Sha256([0; 8]), 0)
    }

    #[inline(always)]
    pub(crate) fn shake256() -> Self {
        Self::new(State::Shake256([0; SPONGE]), 0)
    }

    /// SHA-256, with this state after its first block.
    pub(crate) fn after_block(state: [u32; 8]) -> Self {
        Self::new(State::Sha256(state), SHA256_BLOCK as u64)
    }

    /// The state of SHA-256 after the one block that has been buffered.
    pub(crate) fn midstate<T: Transport>(
        self,
        driver: &mut Accelerator<T>,
    ) -> Outcome<T, [u32; 8]> {
        let mut state = [0; 8];
        driver
            .compress(&mut state, false, self.buffer[..SHA256_BLOCK].as_chunks().0)
            .map(|()| state)
    }

    pub(crate) fn update<T: Transport>(
        &mut self,
        driver: &mut Accelerator<T>,
        mut bytes: &[u8],
    ) -> Outcome<T> {
        if core::mem::replace(&mut self.broken, true) {
            return Err(Error::BrokenStream);
        }
        let (block, room) = self.state.sizes();
        if bytes.len() >= room - self.used {
            if self.used > 0 {
                let (head, rest) = bytes.split_at(room - self.used);
                self.buffer[self.used..room].copy_from_slice(head);
                self.flush(driver, room)?;
                bytes = rest;
            }
            let (blocks, rest) = bytes.split_at(bytes.len() - bytes.len() % block);
            // A sponge goes by DMA together with its blocks.
            let most =
                driver.transport.map_capacity().saturating_sub(SPONGE).clamp(block, MAX_INPUT);
            for piece in blocks.chunks(most - most % block) {
                self.state.hash_blocks(driver, self.taken > 0, piece)?;
                self.taken += piece.len() as u64;
            }
            bytes = rest;
        }
        self.buffer[self.used..][..bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
        self.broken = false;
        Ok(())
    }

    pub(crate) fn finish<T: Transport>(
        &mut self,
        driver: &mut Accelerator<T>,
        out: &mut [u8],
    ) -> Outcome<T> {
        if core::mem::replace(&mut self.broken, true) {
            return Err(Error::BrokenStream);
        }
        self.buffer[self.used..].fill(0);
        let mut end = RATE;
        if let State::Shake256(_) = self.state {
            // SHAKE's suffix, and then pad10*1 (FIPS 202, sections 5.1 and 6.2).
            self.buffer[self.used] = 0x1F;
            self.buffer[RATE - 1] |= 0x80;
        } else {
            let bits = (self.taken + self.used as u64) << 3;
            self.buffer[self.used] = 0x80;
            end = (self.used + SHA256_PADDING).next_multiple_of(SHA256_BLOCK);
            if end > TWO_BLOCKS {
                self.flush(driver, TWO_BLOCKS)?;
                end = SHA256_BLOCK;
                self.buffer.fill(0);
            }
            self.buffer[end - 8..end].copy_from_slice(&bits.to_be_bytes());
        }
        self.flush(driver, end)?;
        match &self.state {
            State::Sha256(state) => store(state, out),
            State::Shake256(sponge) => {
                out.iter_mut().zip(&sponge[..RATE]).for_each(|(a, b)| *a = *b)
            }
        }
        Ok(())
    }

    /// Hands the first `len` bytes of the buffer to the device, and empties it.
    fn flush<T: Transport>(&mut self, driver: &mut Accelerator<T>, len: usize) -> Outcome<T> {
        self.state.hash_blocks(driver, self.taken > 0, &self.buffer[..len])?;
        self.taken += len as u64;
        self.used = 0;
        Ok(())
    }
}

impl core::fmt::Debug for Stream {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Stream").field("broken", &self.broken).finish_non_exhaustive()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        match &mut self.state {
            State::Sha256(state) => state.zeroize(),
            State::Shake256(sponge) => sponge.zeroize(),
        }
        self.buffer = [0; RATE];
        zeroize::optimization_barrier(self);
    }
}

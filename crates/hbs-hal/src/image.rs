//! The image core, which hashes an image while commands run.

use crate::accelerator::Outcome;
use crate::protocol::{Budget, Operands, SHA256_BLOCK, store};
use crate::regs::{self, Fault, ImageState, image_control, image_fetch, image_status};
use crate::{Accelerator, Error, Transport};

const BLOCK_WORDS: usize = SHA256_BLOCK / 4;
/// The header fills half of the first block.
const HEADER: usize = SHA256_BLOCK / 2;
/// The most blocks in one fetch.
const MAX_BLOCKS: usize = image_fetch::LAST_BLOCK.get(u32::MAX) as usize + 1;
/// The words at the end of SHA-256's padding that hold the length (FIPS 180-4, section 5.1.1).
const LENGTH_WORDS: usize = 2;

type Block = [u32; BLOCK_WORDS];

impl<T: Transport> Accelerator<T> {
    /// [`HashEngine::begin_image`](hbs_core::HashEngine::begin_image).
    pub(crate) fn open_image(&mut self, header: &[u8; HEADER], body: &[u8]) -> Outcome<T, bool> {
        let Some((second_half, fetched)) = body.split_first_chunk::<HEADER>() else {
            return Ok(false);
        };
        let blocks = fetched.len() / SHA256_BLOCK;
        let fits = fetched.len() % SHA256_BLOCK == 0 && (1..=MAX_BLOCKS).contains(&blocks);
        if !self.capabilities().image_core || !fits {
            return Ok(false);
        }
        self.idle &= self.image_blocks == 0;
        self.ensure_idle()?;
        let Some(address) = self.transport.map(fetched) else { return Ok(false) };
        self.image_blocks = 1 + blocks as u32;

        let mut first = [0; BLOCK_WORDS];
        let (start, end) = first.split_at_mut(BLOCK_WORDS / 2);
        pack(header, start);
        pack(second_half, end);
        let started = self.start_fetch(&first, address, blocks as u32);
        if started.is_err() {
            // The caller hears of the first failure.
            let _ = self.close_image();
        }
        started.map(|()| true)
    }

    fn start_fetch(&mut self, first: &Block, address: u32, blocks: u32) -> Outcome<T> {
        // The reads of a driver that was killed may still be under way.
        self.await_image_idle()?;
        self.write(regs::IMAGE_CONTROL, image_control::OPEN.put(1))?;
        self.send_block(first)?;
        check(self.await_image_idle()?)?;
        const { assert!(regs::IMAGE_FETCH == regs::IMAGE_ADDR + 4) };
        self.write_all(regs::IMAGE_ADDR, &[address, image_fetch::LAST_BLOCK.put(blocks - 1)])
    }

    /// [`HashEngine::finish_image`](hbs_core::HashEngine::finish_image).
    pub(crate) fn end_image(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Outcome<T> {
        if self.image_blocks == 0 {
            return Err(Error::Fault(Fault::Aborted));
        }
        let hashed = self.hash_rest(rest, digest);
        let closed = self.close_image();
        hashed.and(closed)
    }

    fn hash_rest(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Outcome<T> {
        // The padding is made while the device still hashes the body.
        let (blocks, tail) = rest.as_chunks::<SHA256_BLOCK>();
        let len = u64::from(self.image_blocks) * SHA256_BLOCK as u64 + rest.len() as u64;
        let mut last = [[0; BLOCK_WORDS]; 2];
        let last = pad(tail, len, &mut last);

        self.write(regs::IMAGE_CONTROL, image_control::IRQ_IDLE.put(1))?;
        let budget = Budget::for_words(u64::from(self.image_blocks) * BLOCK_WORDS as u64);
        check(self.await_image(budget, true, |word| !image_status::BUSY.is_set(word))?)?;
        for bytes in blocks {
            let mut block = [0; BLOCK_WORDS];
            pack(bytes, &mut block);
            self.send_block(&block)?;
        }
        last.iter().try_for_each(|block| self.send_block(block))?;
        check(self.await_image_idle()?)?;

        let mut words = [0; regs::IMAGE_HASH_WORDS];
        self.transport.read(regs::IMAGE_HASH, &mut words).map_err(Error::Transport)?;
        store(&words, digest);
        Ok(())
    }

    /// Stops the image core, so that it keeps no digest and reads no more, and ends its mapping.
    fn close_image(&mut self) -> Outcome<T> {
        self.idle = false;
        self.ensure_idle()
    }

    /// After `CONTROL.stop`: waits until the image core has had its last answer from memory.
    pub(crate) fn forget_image(&mut self) -> Outcome<T> {
        if self.image_blocks != 0 {
            self.await_image_idle()?;
            self.image_blocks = 0;
        }
        Ok(())
    }

    /// Ends every mapping, unless the image core may be reading one.
    pub(crate) fn unmap(&mut self) {
        if self.image_blocks == 0 {
            self.transport.unmap();
        }
    }

    fn send_block(&mut self, block: &Block) -> Outcome<T> {
        // An idle image core that has no room has no open hash.
        let is_decided = |word| {
            image_status::IN_FREE.get(word) as usize >= BLOCK_WORDS
                || !image_status::BUSY.is_set(word)
        };
        check(self.await_image(Budget::STOP, false, is_decided)?)?;
        self.transport.write_stream(regs::IMAGE_DATA, block).map_err(Error::Transport)
    }

    fn await_image_idle(&mut self) -> Outcome<T, u32> {
        self.await_image(Budget::STOP, false, |word| !image_status::BUSY.is_set(word))
    }

    /// Returns the first status that has `reached` its goal. Only `IRQ_IDLE` ends a sleep.
    #[inline(never)]
    fn await_image(
        &mut self,
        mut budget: Budget,
        sleeps: bool,
        reached: fn(u32) -> bool,
    ) -> Outcome<T, u32> {
        loop {
            let word = self.read(regs::IMAGE_STATUS)?;
            if reached(word) {
                return Ok(word);
            }
            self.pause(if sleeps { budget.cycles() } else { 0 }, &mut budget)?;
        }
    }
}

/// Succeeds if the status shows an open hash.
fn check<E>(word: u32) -> Result<(), Error<E>> {
    match ImageState::from_bits(image_status::STATE.get(word)) {
        Some(ImageState::Open) => Ok(()),
        Some(ImageState::Closed) => Err(Error::Fault(Fault::Aborted)),
        Some(ImageState::ReadFailed) => Err(Error::Fault(Fault::Address)),
        _ => Err(Error::Protocol(word)),
    }
}

/// Writes the whole words of `bytes` to the start of `words`, big-endian.
#[inline(never)]
fn pack(bytes: &[u8], words: &mut [u32]) {
    let whole = bytes.as_chunks().0;
    words.iter_mut().zip(whole).for_each(|(word, bytes)| *word = u32::from_be_bytes(*bytes));
}

/// The last one or two blocks of a message of `len` bytes, which ends in `tail`, less than a block.
/// `blocks` holds zeros.
fn pad<'a>(tail: &[u8], len: u64, blocks: &'a mut [Block; 2]) -> &'a [Block] {
    pack(tail, &mut blocks[0]);
    let odd_bytes = tail.as_chunks::<4>().1;
    let marked = odd_bytes.iter().rfold(1 << 31, |word, &byte| u32::from(byte) << 24 | word >> 8);
    let marked_at = tail.len() / 4 % BLOCK_WORDS;
    blocks[0][marked_at] = marked;

    let last = usize::from(marked_at >= BLOCK_WORDS - LENGTH_WORDS);
    let bits = len << 3;
    let [.., high, low] = &mut blocks[last];
    *high = (bits >> 32) as u32;
    *low = bits as u32;
    &blocks[..=last]
}

//! Plain SHA-256: the device compresses blocks, and the driver buffers and pads.

use digest::consts::U32;
use hbs_core::HashFn;

use crate::accelerator::Outcome;
use crate::command::{Command, Input, MAX_INPUT, Pending};
use crate::regs::{self, Opcode};
use crate::{Accelerator, Error, Lack, Transport};

/// Two blocks, so that most of the schemes' hashes take one command.
const BUFFER: usize = 128;
/// Long input goes in pieces that a modest DMA buffer holds, at a cost of under 1%.
const PIECE_BLOCKS: usize = 1024;

pub(crate) fn store(words: &[u32; 8], out: &mut [u8]) {
    for (out, word) in out.chunks_mut(4).zip(words) {
        out.iter_mut().zip(word.to_be_bytes()).for_each(|(out, byte)| *out = byte);
    }
}

/// A hash in progress on an [`Accelerator`], which holds none of it between calls. It is wiped when
/// dropped.
#[repr(C)]
pub struct Stream {
    /// The bytes that have been compressed into `state`.
    compressed: u64,
    pub(crate) state: [u32; 8],
    buffer: [u8; BUFFER],
    used: usize,
    broken: bool,
}

impl Stream {
    pub(crate) fn new() -> Self {
        Self::resume([0; 8], 0)
    }

    pub(crate) fn resume(state: [u32; 8], compressed: u64) -> Self {
        Self { compressed, state, buffer: [0; BUFFER], used: 0, broken: false }
    }

    pub(crate) fn update<T: Transport>(
        &mut self,
        driver: &mut Accelerator<T>,
        mut bytes: &[u8],
    ) -> Outcome<T> {
        if core::mem::replace(&mut self.broken, true) {
            return Err(Error::BrokenStream);
        }
        if bytes.len() >= BUFFER - self.used {
            if self.used > 0 {
                let (head, rest) = bytes.split_at(BUFFER - self.used);
                self.buffer[self.used..].copy_from_slice(head);
                self.flush(driver, BUFFER)?;
                bytes = rest;
            }
            let (blocks, rest) = bytes.as_chunks();
            for blocks in blocks.chunks(PIECE_BLOCKS) {
                self.state = driver.compress(self.resumed(), blocks)?.wait_words()?;
                self.compressed += 64 * blocks.len() as u64;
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
        let bits = (self.compressed + self.used as u64) << 3;
        let mut end = (self.used + 9).next_multiple_of(64);
        self.buffer[self.used..end.min(BUFFER)].fill(0);
        self.buffer[self.used] = 0x80;
        if end > BUFFER {
            self.flush(driver, BUFFER)?;
            end = 64;
            self.buffer[..end].fill(0);
        }
        self.buffer[end - 8..end].copy_from_slice(&bits.to_be_bytes());
        self.flush(driver, end)?;
        store(&self.state, out);
        Ok(())
    }

    /// Compresses the first `len` bytes of the buffer, and empties it.
    pub(crate) fn flush<T: Transport>(
        &mut self,
        driver: &mut Accelerator<T>,
        len: usize,
    ) -> Outcome<T> {
        let blocks = self.buffer[..len].as_chunks().0;
        self.state = driver.compress(self.resumed(), blocks)?.wait_words()?;
        self.compressed += len as u64;
        self.used = 0;
        Ok(())
    }

    fn resumed(&self) -> Option<&[u32; 8]> {
        (self.compressed > 0).then_some(&self.state)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        (self.state, self.buffer) = ([0; 8], [0; BUFFER]);
        zeroize::optimization_barrier(self);
    }
}

impl<T: Transport> Accelerator<T> {
    /// Starts to compress whole SHA-256 blocks, from `state` or else from the initial one. The
    /// result is the next state: the digest, if the blocks end with their padding.
    pub fn start_compress<'a>(
        &'a mut self,
        state: Option<&[u8; 32]>,
        blocks: &'a [[u8; 64]],
    ) -> Result<Pending<'a, T>, Error<T::Error>> {
        let word = |bytes: &[u8; 32], at: usize| u32::from_be_bytes(bytes.as_chunks().0[at]);
        let state = state.map(|bytes| core::array::from_fn(|at| word(bytes, at)));
        self.compress(state.as_ref(), blocks)
    }

    fn compress<'a>(
        &'a mut self,
        state: Option<&[u32; 8]>,
        blocks: &'a [[u8; 64]],
    ) -> Outcome<T, Pending<'a, T>> {
        let bytes = blocks.as_flattened();
        if self.capabilities().hash != HashFn::Sha256 {
            return Err(Lack::Hash(HashFn::Sha256).into());
        } else if bytes.len() > MAX_INPUT {
            return Err(Lack::Length.into());
        }
        self.prepare()?;
        if let Some(state) = state {
            self.write_all(regs::VALUE, state)?;
        }
        self.write(regs::DATA_LEN, bytes.len() as u32)?;
        let command = Command {
            opcode: Opcode::Hash,
            variant: state.is_some(),
            input: Input::bytes(bytes),
            output_words: 8,
            blocks: blocks.len() as u64,
        };
        self.start(command).map(Pending::new)
    }

    /// Starts a SHA-256 hash that is driven through the [`digest`] traits.
    pub fn sha256(&mut self) -> Sha256<'_, T> {
        Sha256 { driver: self, stream: Ok(Stream::new()) }
    }
}

/// SHA-256 on the accelerator, as [`digest::Update`] and [`digest::FixedOutput`].
///
/// Those traits cannot fail, so an error is kept for [`try_finalize`](Self::try_finalize). Their
/// own `finalize` methods panic on it, as any digest that they returned would be false.
pub struct Sha256<'a, T: Transport> {
    driver: &'a mut Accelerator<T>,
    stream: Outcome<T, Stream>,
}

impl<T: Transport> Sha256<'_, T> {
    /// The digest, or the first error that the hash met.
    pub fn try_finalize(self) -> Result<[u8; 32], Error<T::Error>> {
        let mut digest = [0; 32];
        self.stream?.finish(self.driver, &mut digest)?;
        Ok(digest)
    }
}

impl<T: Transport> digest::HashMarker for Sha256<'_, T> {}

impl<T: Transport> digest::OutputSizeUser for Sha256<'_, T> {
    type OutputSize = U32;
}

impl<T: Transport> digest::Update for Sha256<'_, T> {
    fn update(&mut self, data: &[u8]) {
        if let Ok(stream) = &mut self.stream
            && let Err(error) = stream.update(self.driver, data)
        {
            self.stream = Err(error);
        }
    }
}

impl<T: Transport> digest::FixedOutput for Sha256<'_, T> {
    fn finalize_into(self, out: &mut digest::Output<Self>) {
        *out = self.try_finalize().expect("the accelerator failed during a hash").into();
    }
}

impl<T: Transport> digest::Reset for Sha256<'_, T> {
    fn reset(&mut self) {
        self.stream = Ok(Stream::new());
    }
}

//! The commands that hash whole blocks, and SHA-256 through the `digest` traits.

use core::ops::Range;

use digest::consts::U32;
use hbs_core::Source;

use crate::accelerator::Outcome;
use crate::command::Output;
use crate::protocol::{Blocks, Input, Operands, SPONGE, State};
use crate::{Accelerator, Error, Pending, Stream, Transport};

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
        let bytes = blocks.as_flattened();
        let command = self.prepare_compress(state.as_ref(), Input::bytes(bytes), bytes.len())?;
        Pending::start(self, command)
    }

    /// Compresses whole blocks into `state`, which counts only if it is `resumed`.
    pub(crate) fn compress(
        &mut self,
        state: &mut [u32; 8],
        resumed: bool,
        blocks: &[u8],
    ) -> Outcome<T> {
        let before = resumed.then_some(&*state);
        let command = &mut self.prepare_compress(before, Input::bytes(blocks), blocks.len())?;
        self.execute(command, Output::Words(state))
    }

    /// Absorbs whole blocks into a SHAKE256 sponge, which is empty unless it is `resumed`.
    #[inline(never)]
    fn absorb(&mut self, sponge: &mut [u8; SPONGE], resumed: bool, blocks: &[u8]) -> Outcome<T> {
        let before = zeroize::Zeroizing::new(*sponge);
        let command = &mut self.prepare_absorb(resumed.then_some(&before), blocks)?;
        self.run(command, sponge)
    }

    #[inline(always)]
    fn hash_blocks(&mut self, Blocks { state, resumed, bytes }: Blocks) -> Outcome<T> {
        match state {
            State::Sha256(state) => self.compress(state, resumed, bytes),
            State::Shake256(sponge) => self.absorb(sponge, resumed, bytes),
        }
    }

    pub(crate) fn update_hash(&mut self, stream: &mut Stream, bytes: &[u8]) -> Outcome<T> {
        let mut update = stream.update(bytes, self.transport.map_capacity())?;
        while let Some(blocks) = update.next() {
            self.hash_blocks(blocks)?;
        }
        Ok(())
    }

    /// Reads `source` while one command runs, which saves moving the state out and in again for
    /// each piece. Returns the number of bytes that it read.
    pub(crate) fn update_hash_from(
        &mut self,
        stream: &mut Stream,
        source: &mut dyn Source,
        range: Range<usize>,
    ) -> Outcome<T, usize> {
        stream.update_from(source, range, |state, resumed, blocks| {
            let len = blocks.len();
            let input: Input = Input::source(blocks);
            let command = &mut self.prepare_compress(resumed.then_some(state), input, len)?;
            self.execute(command, Output::Words(state))
        })
    }

    pub(crate) fn finish_hash(&mut self, stream: &mut Stream, out: &mut [u8]) -> Outcome<T> {
        let mut finish = stream.finish()?;
        while let Some(blocks) = finish.next() {
            self.hash_blocks(blocks)?;
        }
        finish.output(out);
        Ok(())
    }

    /// Starts a SHA-256 hash that is driven through the [`digest`] traits.
    pub fn sha256(&mut self) -> Sha256<'_, T> {
        Sha256 { driver: self, stream: Ok(Stream::sha256()) }
    }
}

/// SHA-256 on the accelerator, as [`digest::Update`] and [`digest::FixedOutput`].
///
/// Those traits cannot fail, so an error is kept for [`try_finalize`](Self::try_finalize). Their
/// own `finalize` methods panic on it, as any digest that they returned would be false.
///
/// ```
/// use hbs_hal::digest::Update;
/// use hbs_hal::{Accelerator, Error, Transport};
///
/// fn hash<T: Transport>(accelerator: &mut Accelerator<T>) -> Result<[u8; 32], Error<T::Error>> {
///     accelerator.sha256().chain(b"in two ").chain(b"pieces").try_finalize()
/// }
/// ```
pub struct Sha256<'a, T: Transport> {
    driver: &'a mut Accelerator<T>,
    stream: Outcome<T, Stream>,
}

impl<T: Transport> Sha256<'_, T> {
    /// The digest, or the first error that the hash met.
    pub fn try_finalize(self) -> Result<[u8; 32], Error<T::Error>> {
        let mut digest = [0; 32];
        self.driver.finish_hash(&mut self.stream?, &mut digest)?;
        Ok(digest)
    }
}

impl<T: Transport> core::fmt::Debug for Sha256<'_, T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Sha256").field("stream", &self.stream).finish_non_exhaustive()
    }
}

impl<T: Transport> digest::HashMarker for Sha256<'_, T> {}

impl<T: Transport> digest::OutputSizeUser for Sha256<'_, T> {
    type OutputSize = U32;
}

impl<T: Transport> digest::Update for Sha256<'_, T> {
    fn update(&mut self, data: &[u8]) {
        if let Ok(stream) = &mut self.stream
            && let Err(error) = self.driver.update_hash(stream, data)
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
        self.stream = Ok(Stream::sha256());
    }
}

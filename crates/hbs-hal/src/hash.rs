//! The commands that hash whole blocks, and SHA-256 through the `digest` traits.

use digest::consts::U32;
use hbs_core::HashFn;

use crate::accelerator::Outcome;
use crate::command::{Command, Input, MAX_INPUT, Output, Piece};
use crate::regs::{self, Opcode};
use crate::stream::{RATE, SPONGE};
use crate::{Accelerator, Error, Lack, Pending, Stream, Transport};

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
        let command = self.prepare_compress(state.as_ref(), blocks)?;
        Pending::start(self, command)
    }

    /// Compresses whole blocks into `state`, which counts only if it is `resumed`.
    pub(crate) fn compress(
        &mut self,
        state: &mut [u32; 8],
        resumed: bool,
        blocks: &[[u8; 64]],
    ) -> Outcome<T> {
        let command = &mut self.prepare_compress(resumed.then_some(state), blocks)?;
        self.execute(command, Output::Words(state))
    }

    #[inline(always)]
    fn prepare_compress<'a>(
        &mut self,
        state: Option<&[u32; 8]>,
        blocks: &'a [[u8; 64]],
    ) -> Outcome<T, Command<'a>> {
        let bytes = blocks.as_flattened();
        if self.capabilities().hash != HashFn::Sha256 {
            return Err(Lack::Hash(HashFn::Sha256).into());
        } else if bytes.len() > MAX_INPUT {
            return Err(Lack::Length.into());
        }
        self.open_command()?;
        if let Some(state) = state {
            self.write_all(regs::VALUE, state)?;
        }
        self.write(regs::DATA_LEN, bytes.len() as u32)?;
        let mut command = Command::new(Opcode::Hash, Input::bytes(bytes), 8, blocks.len() as u64);
        command.variant = state.is_some();
        Ok(command)
    }

    /// Absorbs whole blocks into a SHAKE256 sponge, which is empty unless it is `resumed`.
    #[inline(never)]
    pub(crate) fn absorb(
        &mut self,
        sponge: &mut [u8; SPONGE],
        resumed: bool,
        blocks: &[u8],
    ) -> Outcome<T> {
        if self.capabilities().hash != HashFn::Shake256 {
            return Err(Lack::Hash(HashFn::Shake256).into());
        }
        let before = zeroize::Zeroizing::new(*sponge);
        let mut input = Input::bytes(blocks);
        if resumed {
            input.pieces[1] = input.pieces[0];
            input.pieces[0] = (regs::RANDOMIZER_ADDR, Piece::Bytes(&*before));
        }
        self.open_command()?;
        self.write(regs::DATA_LEN, blocks.len() as u32)?;
        let command =
            &mut Command::new(Opcode::Hash, input, SPONGE / 4, (blocks.len() / RATE) as u64);
        command.variant = resumed;
        self.run(command, sponge)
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
        self.stream?.finish(self.driver, &mut digest)?;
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
        self.stream = Ok(Stream::sha256());
    }
}

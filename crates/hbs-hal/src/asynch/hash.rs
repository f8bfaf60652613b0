//! Plain hashing on the async driver.

use hbs_core::HashFn;
use zeroize::Zeroizing;

use super::accelerator::Outcome;
use super::{Accelerator, Transport};
use crate::Error;
use crate::protocol::{Blocks, Command, Input, Operands, SPONGE, State, Stream, store};
use crate::regs::Fault;

impl<T: Transport> Accelerator<T> {
    /// Starts a hash: SHA-256, or SHAKE256 on a device with Keccak cores.
    pub fn hash(&mut self, hash: HashFn) -> Outcome<T, Hash<'_, T>> {
        let stream = Stream::begin(&self.capabilities(), hash)?;
        Ok(Hash { driver: self, stream })
    }

    /// The stream counts as broken from this call on, and not only from the future's first poll,
    /// until the future has succeeded.
    pub(super) fn update_hash<'a>(
        &'a mut self,
        stream: &'a mut Stream,
        bytes: &'a [u8],
    ) -> impl Future<Output = Outcome<T>> {
        let update = stream.update(bytes, self.map_capacity(bytes).unwrap_or(usize::MAX));
        async move {
            let mut update = update?;
            while let Some(blocks) = update.next() {
                self.hash_blocks(blocks).await?;
            }
            Ok(())
        }
    }

    pub(super) async fn finish_hash(&mut self, stream: &mut Stream, out: &mut [u8]) -> Outcome<T> {
        let mut finish = stream.finish()?;
        while let Some(blocks) = finish.next() {
            self.hash_blocks(blocks).await?;
        }
        finish.output(out);
        Ok(())
    }

    async fn hash_blocks(&mut self, Blocks { state, resumed, bytes }: Blocks<'_>) -> Outcome<T> {
        let mut script = self.script().await?;
        let mut command: Command<&[u8]> = match &*state {
            State::Sha256(state) => script.prepare_compress(
                resumed.then_some(state),
                Input::bytes(bytes),
                bytes.len(),
            )?,
            State::Shake256(sponge) => script.prepare_absorb(resumed.then_some(sponge), bytes)?,
        };
        let mut next = Zeroizing::new([0; SPONGE / 4]);
        let words = command.words_to_come();
        script.execute(&mut command, &mut next[..words]).await?;
        match state {
            State::Sha256(state) => state.copy_from_slice(&next[..words]),
            State::Shake256(sponge) => store(&*next, sponge),
        }
        Ok(())
    }
}

/// A hash in progress; see [`Accelerator::hash`].
///
/// ```
/// use hbs_core::HashFn;
/// use hbs_hal::Error;
/// use hbs_hal::asynch::{Accelerator, Transport};
///
/// async fn sha256<T: Transport>(driver: &mut Accelerator<T>) -> Result<[u8; 32], Error<T::Error>> {
///     let mut hash = driver.hash(HashFn::Sha256)?;
///     hash.update(b"in two ").await?;
///     hash.update(b"pieces").await?;
///     let mut digest = [0; 32];
///     hash.finish(&mut digest).await.map(|()| digest)
/// }
/// ```
#[derive(Debug)]
pub struct Hash<'a, T> {
    driver: &'a mut Accelerator<T>,
    stream: Stream,
}

impl<T: Transport> Hash<'_, T> {
    /// Adds `bytes`. If this fails or its future is not run to the end, each later call gives
    /// [`Error::BrokenStream`].
    pub fn update<'a>(&'a mut self, bytes: &'a [u8]) -> impl Future<Output = Outcome<T>> {
        self.driver.update_hash(&mut self.stream, bytes)
    }

    /// Ends the hash, and fills `out` with the start of its output: up to 32 bytes of SHA-256, or
    /// 136 of SHAKE256. A longer `out` is an error.
    pub async fn finish(mut self, out: &mut [u8]) -> Outcome<T> {
        if out.len() > self.stream.output_len() {
            return Err(Error::Fault(Fault::Length));
        }
        self.driver.finish_hash(&mut self.stream, out).await
    }
}

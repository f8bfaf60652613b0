//! A signature whose two message hashes the caller feeds, for example on two threads.

use super::message::{Opening, message_stream};
use super::{Checker, Error, SigningKey, StateStore};
use crate::engine::SoftStream;
use crate::{HashEngine, MAX_N, SoftEngine};

/// SHA-256's compression of the same blocks into each of two states.
#[doc(hidden)]
pub type TwinCompression = fn([&mut [u32; 8]; 2], &[[u8; 64]]);

/// A hash of the message in software, which borrows nothing and can go to another thread.
#[doc(hidden)]
pub struct MessageHash {
    stream: SoftStream,
}

impl MessageHash {
    /// Adds the next piece of the message.
    pub fn update(&mut self, piece: &[u8]) {
        self.stream.update(piece);
    }

    /// Adds the next piece to both hashes of one signature. SHA-256 does that through `compress`.
    pub fn update_twins(twins: [&mut Self; 2], piece: &[u8], compress: TwinCompression) {
        let [first, second] = twins.map(|twin| &mut twin.stream);
        if let Some((first, second)) = first.as_sha256().zip(second.as_sha256()) {
            first.update_with_twin(second, piece, compress);
        } else {
            first.update(piece);
            second.update(piece);
        }
    }

    fn finish(mut self, n: usize) -> [u8; MAX_N] {
        let mut digest = [0; MAX_N];
        self.stream.finish(&mut digest[..n]);
        digest
    }
}

/// Like a [`Signer`](super::Signer), but the message does not go through the key's engines.
#[doc(hidden)]
#[must_use = "nothing is signed until `finish`"]
pub struct DetachedSigner<'a, E, S, B, C> {
    key: &'a mut SigningKey<E, S, B, C>,
    opening: Opening,
    hashes: [MessageHash; 2],
}

impl<E, S, B, C> SigningKey<E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    /// Starts to sign, as [`begin`](Self::begin) does.
    #[doc(hidden)]
    pub fn begin_detached(&mut self) -> Result<DetachedSigner<'_, E, S, B, C>, Error<E, S>> {
        let opening = self.open_signature()?;
        let hashes = core::array::from_fn(|_| {
            let Ok(stream) = message_stream(&mut SoftEngine::new(), &self.public, &opening);
            MessageHash { stream }
        });
        Ok(DetachedSigner { key: self, opening, hashes })
    }
}

impl<E, S, B, C> DetachedSigner<'_, E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    /// The index that this signature will use.
    pub fn index(&self) -> u64 {
        self.key.next_index()
    }

    /// The hash that is signed, and the hash for the self-check. Give each the whole message.
    pub fn hashes(&mut self) -> [&mut MessageHash; 2] {
        self.hashes.each_mut()
    }

    /// As [`Signer::finish`](super::Signer::finish). If the two hashes got different messages, the
    /// self-check fails.
    pub fn finish(self, out: &mut [u8]) -> Result<usize, Error<E, S>> {
        let out = self.key.signature_buffer(out)?;
        let n = self.opening.n();
        let [signed, mut checked] = self.hashes.map(|hash| hash.finish(n));
        self.key.sign_digest(&self.opening, &signed[..n], &mut checked[..n], out)
    }
}

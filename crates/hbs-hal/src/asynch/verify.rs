//! Verification on the async driver.

use hbs_core::{AnySet, Policy, Source, VerifyError, VerifyingKey};

use super::accelerator::Outcome;
use super::walk::{Answer, Delivery, Failure, Request, RootRequest, Walk};
use super::{Accelerator, Transport};
use crate::Error;
use crate::protocol::{MAX_INPUT, MAX_N, Message, Operands, SHORT_MESSAGE, Stream, store};
use crate::regs::Fault;

type Verdict<T, V = ()> = Result<V, Failure<<T as Transport>::Error>>;

impl<T: Transport> Accelerator<T> {
    /// Succeeds if, and only if, `signature` is the key's for `message`. The checks and the errors
    /// are those of [`VerifyingKey::verify`], which this runs.
    pub async fn verify<P: Policy>(
        &mut self,
        key: &VerifyingKey<'_, P>,
        message: &[u8],
        signature: impl Source,
    ) -> Verdict<T> {
        // A long message goes by DMA in a hash of its own, even if the signature cannot.
        let by_dma = message.len() > SHORT_MESSAGE && self.map_capacity(message).is_some();
        let apart = by_dma || message.len() > MAX_INPUT;
        let delivery = if apart { Delivery::Apart } else { Delivery::WithSignature };
        let mut walk = Walk::new(*key, signature, delivery);
        while let Some(stream) = &mut self.advance(&mut walk, message).await? {
            self.update_hash(stream, message).await.map_err(VerifyError::Engine)?;
            self.answer_digest(&mut walk, stream).await?;
        }
        Ok(())
    }

    /// Starts to verify a message that comes in pieces, as [`VerifyingKey::begin`].
    pub async fn begin<'a, S: Source, P: Policy>(
        &'a mut self,
        key: &VerifyingKey<'a, P>,
        signature: S,
    ) -> Verdict<T, Verifier<'a, T, S, P>> {
        let mut walk = Walk::new(*key, signature, Delivery::Apart);
        let stream = self.advance(&mut walk, &[]).await?.ok_or_else(out_of_step)?;
        Ok(Verifier { driver: self, walk, stream })
    }

    /// Serves the walk until it needs the message's digest, and returns that hash, which has taken
    /// its preamble. `None` means that the signature is authentic.
    async fn advance<S: Source, P: Policy>(
        &mut self,
        walk: &mut Walk<'_, S, P>,
        message: &[u8],
    ) -> Verdict<T, Option<Stream>> {
        loop {
            match &walk.next(&self.capabilities())? {
                Request::Root(request) => {
                    let root = self.root(request, &mut walk.signature, message).await;
                    walk.answer(root.map_err(Error::in_verification)?)?;
                }
                Request::Digest(hash, preamble) => {
                    let mut stream =
                        Stream::begin(&self.capabilities(), *hash).map_err(VerifyError::Engine)?;
                    self.update_hash(&mut stream, preamble).await.map_err(VerifyError::Engine)?;
                    return Ok(Some(stream));
                }
                Request::Authentic => return Ok(None),
            }
        }
    }

    async fn answer_digest<S: Source, P: Policy>(
        &mut self,
        walk: &mut Walk<'_, S, P>,
        stream: &mut Stream,
    ) -> Verdict<T> {
        let mut digest = [0; MAX_N];
        self.finish_hash(stream, &mut digest).await.map_err(VerifyError::Engine)?;
        walk.answer(digest)
    }

    async fn root(
        &mut self,
        request: &RootRequest,
        signature: &mut impl Source,
        message: &[u8],
    ) -> Outcome<T, Answer> {
        let (value, message) = match &request.message {
            Some(signed) => {
                let bytes = if signed.child_key.is_empty() { message } else { &signed.child_key };
                let randomizer = &request.value;
                (&signed.root, Some(Message { index: signed.index, randomizer, bytes }))
            }
            None => (&request.value, None),
        };
        let mut script = self.script().await?;
        let mut command =
            script.prepare_verify(&request.tree(), signature, request.proof, value, message)?;
        let mut words = [0; MAX_N / 4];
        let len = command.words_to_come();
        script.execute(&mut command, &mut words[..len]).await?;
        let mut root = [0; MAX_N];
        store(&words, &mut root);
        Ok(root)
    }
}

/// A walk asks for the message's digest exactly once. One that did not would get no verdict.
fn out_of_step<E>() -> Failure<E> {
    VerifyError::Engine(Error::Fault(Fault::Aborted))
}

/// A verification that is taking in its message; see [`Accelerator::begin`].
#[must_use = "nothing is verified until `finish` succeeds"]
pub struct Verifier<'a, T, S, P = AnySet> {
    driver: &'a mut Accelerator<T>,
    walk: Walk<'a, S, P>,
    stream: Stream,
}

impl<T: Transport, S: Source, P: Policy> Verifier<'_, T, S, P> {
    /// Adds the next piece of the message. If this fails or its future is not run to the end, each
    /// later call gives [`Error::BrokenStream`]: no verdict is given on a message that lacks a piece.
    pub fn update<'a>(&'a mut self, piece: &'a [u8]) -> impl Future<Output = Verdict<T>> {
        let update = self.driver.update_hash(&mut self.stream, piece);
        async { update.await.map_err(VerifyError::Engine) }
    }

    /// Succeeds if, and only if, the signature is the key's for the whole message.
    pub async fn finish(mut self) -> Verdict<T> {
        self.driver.answer_digest(&mut self.walk, &mut self.stream).await?;
        match self.driver.advance(&mut self.walk, &[]).await? {
            None => Ok(()),
            Some(_) => Err(out_of_step()),
        }
    }
}

impl<T, S, P> core::fmt::Debug for Verifier<'_, T, S, P> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Verifier").field("stream", &self.stream).finish_non_exhaustive()
    }
}

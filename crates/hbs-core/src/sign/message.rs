//! One signature, from the first piece of its message to its release.

use zeroize::Zeroize;

use super::compose::{self, Composer, Signed};
use super::secret::TreeKey;
use super::{Error, SignError, SigningKey, StateStore};
use crate::engine::{HashEngine, Preamble, ladder};
use crate::{Family, MAX_N, PublicKey, VerifyError};

mod sealed {
    pub trait Pick<E> {
        type Engine: crate::HashEngine;

        fn pick<'a>(&'a mut self, own: &'a mut E) -> &'a mut Self::Engine;
    }
}

/// Where a [`SigningKey`] verifies its signatures: [`SameEngine`] or [`OtherEngine`].
pub trait Checker<E>: sealed::Pick<E> {}

impl<E, C: sealed::Pick<E>> Checker<E> for C {}

/// Signatures are checked on the engine that made them.
#[derive(Debug)]
pub struct SameEngine;

/// Signatures are checked on a second engine; see [`SigningKey::with_checker`].
#[derive(Debug)]
pub struct OtherEngine<C>(pub(super) C);

impl<E: HashEngine> sealed::Pick<E> for SameEngine {
    type Engine = E;

    fn pick<'a>(&'a mut self, own: &'a mut E) -> &'a mut E {
        own
    }
}

impl<E, C: HashEngine> sealed::Pick<E> for OtherEngine<C> {
    type Engine = C;

    fn pick<'a>(&'a mut self, _: &'a mut E) -> &'a mut C {
        &mut self.0
    }
}

/// The message is hashed twice, since the self-check must not trust the digest that was signed.
type Streams<E, C> = (<E as HashEngine>::Stream, <C as HashEngine>::Stream);

/// What is fixed of a signature before its message is hashed.
pub(super) struct Opening {
    bottom: TreeKey,
    /// The leaf for LMS; the index over all layers for XMSS.
    index: u64,
    randomizer: [u8; MAX_N],
}

impl Opening {
    pub(super) fn n(&self) -> usize {
        self.bottom.params.n()
    }

    fn randomizer(&self) -> &[u8] {
        &self.randomizer[..self.n()]
    }
}

/// A signature that is taking in its message; see [`SigningKey::begin`]. Dropping it spends nothing.
#[must_use = "nothing is signed until `finish`"]
pub struct Signer<'a, E: HashEngine, S: StateStore, B, C: Checker<E> = SameEngine> {
    key: &'a mut SigningKey<E, S, B, C>,
    opening: Opening,
    streams: Result<Streams<E, C::Engine>, Error<E, S>>,
}

impl<E, S, B, C> SigningKey<E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    /// Starts to sign a message that comes in pieces. The index is spent only in
    /// [`Signer::finish`].
    pub fn begin(&mut self) -> Result<Signer<'_, E, S, B, C>, Error<E, S>> {
        let opening = self.open_signature()?;
        let Self { engine, checker, public, .. } = self;
        let own = message_stream(engine, public, &opening).map_err(SignError::Engine)?;
        let check = message_stream(checker.pick(engine), public, &opening)
            .map_err(|_| SignError::Checker)?;
        Ok(Signer { key: self, opening, streams: Ok((own, check)) })
    }

    /// Moves the cache to the next index, and derives that signature's randomizer.
    pub(super) fn open_signature(&mut self) -> Result<Opening, Error<E, S>> {
        self.prepare()?;
        if self.remaining() == 0 {
            return Err(SignError::Exhausted);
        }
        let Self { secret, engine, indices, .. } = self;
        let params = secret.params();
        let level = params.levels() - 1;
        let bottom = Composer { engine: &mut *engine, secret, index: indices.next() }
            .tree(level)
            .map_err(SignError::Engine)?;
        let index = match bottom.params.family() {
            Family::Lms => params.leaf(level, indices.next()).into(),
            Family::Xmss => indices.next(),
        };
        let randomizer = secret.randomizer(engine, &bottom, index).map_err(SignError::Engine)?;
        Ok(Opening { bottom, index, randomizer })
    }

    /// The part of `out` that a signature fills.
    pub(super) fn signature_buffer<'o>(
        &self,
        out: &'o mut [u8],
    ) -> Result<&'o mut [u8], Error<E, S>> {
        let needed = self.params().signature_len();
        out.get_mut(..needed).ok_or(SignError::BufferTooSmall { needed })
    }

    /// Spends the index, signs `digest` into `out`, and verifies the signature against `checked`,
    /// which is a second hash of the same message. Returns the signature's length.
    pub(super) fn sign_digest(
        &mut self,
        opening: &Opening,
        digest: &[u8],
        checked: &mut [u8],
        out: &mut [u8],
    ) -> Result<usize, Error<E, S>> {
        let index = self.spend()?;
        let randomizer = opening.randomizer();
        Withheld(Some(out)).release_if(|out| {
            Composer { engine: &mut self.engine, secret: &self.secret, index }
                .write(&self.cache, &opening.bottom, Signed { randomizer, digest }, out)
                .map_err(SignError::Engine)?;
            let checker = self.checker.pick(&mut self.engine);
            match self.public.verifying_key().verify_digest(checker, randomizer, checked, out) {
                Ok(()) => self.keep_parents(out),
                Err(VerifyError::Engine(_)) => return Err(SignError::Checker),
                Err(_) => {
                    self.cache.clear(self.secret.params());
                    return Err(SignError::SelfCheck);
                }
            }
            Ok(out.len())
        })
    }

    /// Stores that the next index is spent, with its child commitments, and returns that index.
    fn spend(&mut self) -> Result<u64, Error<E, S>> {
        let Self { secret, cache, indices, .. } = self;
        let params = secret.params();
        let index = indices.next();
        let children = 1..params.levels();
        let state = indices.state();
        if children.clone().any(|level| state.commitment(params, level, index).is_none()) {
            indices.set_commitments(children.map(|level| cache.level(params, level).digest()));
        }
        indices.reserve(1)?;
        indices.skip_to(index + 1);
        Ok(index)
    }

    /// Keeps the parents' parts of a signature that has passed its check.
    fn keep_parents(&mut self, signature: &[u8]) {
        let params = self.secret.params();
        for level in 1..params.levels() {
            if self.cache.level(params, level).signature().is_none() {
                let part = &signature[compose::offset(params, level - 1)..];
                let part = &part[..params.tree(level - 1).signature_len()];
                self.cache.level_mut(params, level).set_signature(part);
            }
        }
    }
}

/// Starts the message hash, and adds all that comes before the message.
pub(super) fn message_stream<E: HashEngine>(
    engine: &mut E,
    public: &PublicKey,
    opening: &Opening,
) -> Result<E::Stream, E::Error> {
    let tree = opening.bottom.public();
    let preamble = Preamble { index: opening.index, root: public.verifying_key().root() };
    let mut stream = engine.begin(tree.params().hash())?;
    ladder::preamble(engine, &mut stream, &tree, preamble, opening.randomizer())?;
    Ok(stream)
}

impl<E, S, B, C> Signer<'_, E, S, B, C>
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

    /// Adds the next piece of the message. If an engine fails, [`finish`](Self::finish) says so: a
    /// message that lacks a piece is never signed.
    pub fn update(&mut self, piece: &[u8]) {
        let SigningKey { engine, checker, .. } = &mut *self.key;
        if let Ok((own, check)) = &mut self.streams {
            if let Err(error) = engine.update(own, piece) {
                self.streams = Err(SignError::Engine(error));
            } else if checker.pick(engine).update(check, piece).is_err() {
                self.streams = Err(SignError::Checker);
            }
        }
    }

    /// Spends the index, durably, and then writes the signature to the start of `out`. Returns its
    /// length. After an error, `out` holds no part of a signature.
    pub fn finish(self, out: &mut [u8]) -> Result<usize, Error<E, S>> {
        let Self { key, opening, streams } = self;
        let out = key.signature_buffer(out)?;
        let (mut own, mut check) = streams?;
        let digest = &mut [0; MAX_N][..opening.n()];
        let checked = &mut [0; MAX_N][..opening.n()];
        key.engine.finish(&mut own, digest).map_err(SignError::Engine)?;
        let checker = key.checker.pick(&mut key.engine);
        checker.finish(&mut check, checked).map_err(|_| SignError::Checker)?;
        key.sign_digest(&opening, digest, checked, out)
    }
}

/// A signature in the making, which may hold secret chain values. It is wiped unless it is
/// released, also when an engine panics.
struct Withheld<'a>(Option<&'a mut [u8]>);

impl Withheld<'_> {
    fn release_if<T, F>(mut self, make: impl FnOnce(&mut [u8]) -> Result<T, F>) -> Result<T, F> {
        let made = make(self.0.as_deref_mut().unwrap_or_default())?;
        self.0 = None;
        Ok(made)
    }
}

impl Drop for Withheld<'_> {
    fn drop(&mut self) {
        if let Some(bytes) = &mut self.0 {
            bytes.zeroize();
        }
    }
}

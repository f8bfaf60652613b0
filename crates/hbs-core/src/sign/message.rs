//! One signature, from the first piece of its message to its release.

use zeroize::Zeroize;

use super::compose::{self, Composer};
use super::secret::TreeKey;
use super::{Error, SignError, SigningKey, StateStore};
use crate::engine::{HashEngine, Preamble, ladder};
use crate::{Family, MAX_N, VerifyError};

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

/// A signature that is taking in its message; see [`SigningKey::begin`]. Dropping it spends nothing.
#[must_use = "nothing is signed until `finish`"]
pub struct Signer<'a, E: HashEngine, S: StateStore, B, C: Checker<E> = SameEngine> {
    key: &'a mut SigningKey<E, S, B, C>,
    bottom: TreeKey,
    randomizer: [u8; MAX_N],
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
        self.prepare()?;
        if self.remaining() == 0 {
            return Err(SignError::Exhausted);
        }
        let Self { secret, engine, checker, .. } = self;
        let (params, index) = (secret.params(), self.ledger.next);
        let level = params.levels() - 1;
        let bottom = Composer { engine: &mut *engine, secret, index }
            .tree(level)
            .map_err(SignError::Engine)?;
        let index = match bottom.params.family() {
            Family::Lms => params.leaf(level, index).into(),
            Family::Xmss => index,
        };
        let randomizer = secret.randomizer(engine, &bottom, index).map_err(SignError::Engine)?;
        let preamble = Preamble { index, root: self.public.verifying_key().root() };
        let own = open(engine, &bottom, preamble, &randomizer).map_err(SignError::Engine)?;
        let check = open(checker.pick(engine), &bottom, preamble, &randomizer)
            .map_err(|_| SignError::Checker)?;
        Ok(Signer { key: self, bottom, randomizer, streams: Ok((own, check)) })
    }

    /// Makes the next index spent, and what its parent leaves sign pinned, both durably.
    fn spend(&mut self) -> Result<u64, Error<E, S>> {
        let Self { secret, cache, ledger, .. } = self;
        let (params, index) = (secret.params(), ledger.next);
        let children = 1..params.levels();
        if children.clone().any(|level| ledger.state.pin(params, level, index).is_none()) {
            ledger.state.set_pins(index, children.map(|level| cache.level(params, level).digest()));
            ledger.durable = false;
        }
        ledger.commit(index + 1).map_err(SignError::Store)?;
        ledger.next = index + 1;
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

fn open<E: HashEngine>(
    engine: &mut E,
    tree: &TreeKey,
    preamble: Preamble,
    randomizer: &[u8],
) -> Result<E::Stream, E::Error> {
    let mut stream = engine.begin(tree.params.hash())?;
    ladder::preamble(
        engine,
        &mut stream,
        &tree.public(),
        preamble,
        &randomizer[..tree.params.n()],
    )?;
    Ok(stream)
}

impl<E, S, B, C> Signer<'_, E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    /// The index that this signature is to use.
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
        let Self { key, bottom, randomizer, streams } = self;
        let (n, needed) = (bottom.params.n(), key.params().signature_len());
        let out = out.get_mut(..needed).ok_or(SignError::BufferTooSmall { needed })?;
        let (mut own, mut check) = streams?;
        let (mut digest, mut checked) = ([0; MAX_N], [0; MAX_N]);
        let (randomizer, digest, checked) = (&randomizer[..n], &mut digest[..n], &mut checked[..n]);
        key.engine.finish(&mut own, digest).map_err(SignError::Engine)?;
        let checker = key.checker.pick(&mut key.engine);
        checker.finish(&mut check, checked).map_err(|_| SignError::Checker)?;

        let index = key.spend()?;

        let out = Withheld(Some(out));
        out.release_if(|out| {
            Composer { engine: &mut key.engine, secret: &key.secret, index }
                .write(&key.cache, &bottom, (randomizer, digest), out)
                .map_err(SignError::Engine)?;
            let checker = key.checker.pick(&mut key.engine);
            match key.public.verifying_key().verify_digest(checker, (randomizer, checked), out) {
                Ok(()) => key.keep_parents(out),
                Err(VerifyError::Engine(_)) => return Err(SignError::Checker),
                Err(_) => {
                    key.cache.clear(key.secret.params());
                    return Err(SignError::SelfCheck);
                }
            }
            Ok(needed)
        })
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

//! Keys or key hashes, chosen at run time.

use hbs_core::{AnySet, HashEngine, Policy, Source};

use super::hashes::CarriedKey;
use super::keys::OwnKey;
use super::{Lookup, NOT_TRUSTED, Signer, Trust, TrustAnchors, TrustedHashes, TrustedKey};
use crate::Failure;
use crate::format::Entry;
use crate::hash::Digest;

/// Either kind of [`TrustAnchors`], for a program that learns at run time which one it has. The
/// program then holds one copy of the verifier, not two.
#[derive(Debug)]
#[non_exhaustive]
pub enum AnyTrust<'a, P = AnySet> {
    /// Whole keys.
    Keys(Trust<'a, P>),
    /// The hashes of keys that images carry.
    Hashes(TrustedHashes<'a, P>),
}

impl<P: Policy> TrustAnchors for AnyTrust<'_, P> {
    fn key_hash<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        index: usize,
    ) -> Result<Digest, Failure<E::Error>> {
        match self {
            Self::Keys(keys) => keys.key_hash(engine, index),
            Self::Hashes(hashes) => hashes.key_hash(engine, index),
        }
    }
}

impl<'a, P: Policy> Lookup for AnyTrust<'a, P> {
    type Policy = P;
    type Signer = AnySigner<'a>;

    fn key_count(&self) -> usize {
        match self {
            Self::Keys(keys) => keys.key_count(),
            Self::Hashes(hashes) => hashes.key_count(),
        }
    }

    fn signer<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
        image: &mut impl Source,
        name: Entry,
        tag: u16,
    ) -> Result<Option<AnySigner<'a>>, Failure<E::Error>> {
        Ok(match self {
            Self::Keys(keys) => keys.signer(engine, image, name, tag)?.map(AnySigner::Own),
            Self::Hashes(hashes) => {
                hashes.signer(engine, image, name, tag)?.map(AnySigner::Carried)
            }
        })
    }

    #[inline(always)]
    fn failures(&self, index: u8, proof: &AnyProof<'a>) -> u32 {
        match (self, proof) {
            (Self::Keys(keys), AnyProof::Own(key)) => keys.failures(index, key),
            (Self::Hashes(hashes), AnyProof::Carried(hash)) => hashes.failures(index, hash),
            _ => NOT_TRUSTED,
        }
    }
}

pub enum AnySigner<'a> {
    Own(OwnKey<'a>),
    Carried(CarriedKey),
}

pub enum AnyProof<'a> {
    Own(&'a TrustedKey<'a>),
    Carried(Digest),
}

impl<'a> Signer for AnySigner<'a> {
    type Proof = AnyProof<'a>;

    fn index(&self) -> u8 {
        match self {
            Self::Own(key) => key.index(),
            Self::Carried(key) => key.index(),
        }
    }

    fn key(&self) -> TrustedKey<'_> {
        match self {
            Self::Own(key) => key.key(),
            Self::Carried(key) => key.key(),
        }
    }

    fn proof<E: HashEngine + ?Sized>(
        &self,
        engine: &mut E,
    ) -> Result<Self::Proof, Failure<E::Error>> {
        match self {
            Self::Own(key) => key.proof(engine).map(AnyProof::Own),
            Self::Carried(key) => key.proof(engine).map(AnyProof::Carried),
        }
    }
}

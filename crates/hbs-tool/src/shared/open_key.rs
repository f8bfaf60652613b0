//! The two kinds of key that can sign, behind one set of calls.

use std::io::Read;
use std::ops::Range;

use hbs_core::{Params, PublicKey};
use hbs_keys::record::Description;
use hbs_keys::shared::SharedSigner;
use hbs_keys::{FileSigner, Result, Signed};

use crate::engine::Engine;

#[allow(clippy::large_enum_variant, reason = "a command has one")]
pub enum OpenKey {
    File(FileSigner<Engine>),
    Shared(SharedSigner<Engine>),
}

impl OpenKey {
    pub fn public_key(&self) -> &PublicKey {
        match self {
            Self::File(key) => key.public_key(),
            Self::Shared(key) => key.public_key(),
        }
    }

    pub fn params(&self) -> Params {
        match self {
            Self::File(key) => key.info().params,
            Self::Shared(key) => *key.params(),
        }
    }

    pub fn remaining(&self) -> u64 {
        match self {
            Self::File(key) => key.info().remaining(),
            Self::Shared(key) => key.remaining(),
        }
    }

    /// The indices that are spent and have not signed.
    pub fn reserved(&self) -> Range<u64> {
        match self {
            Self::File(key) => key.reserved(),
            Self::Shared(key) => key.reserved(),
        }
    }

    /// Spends `count` indices ahead of their signatures. A database may give fewer.
    pub fn reserve(&mut self, count: u64) -> Result<()> {
        match self {
            Self::File(key) => key.reserve(count),
            Self::Shared(key) => key.reserve(count),
        }
    }

    /// The signature is on record when it is returned.
    pub fn sign(&mut self, message: impl Read, about: &Description) -> Result<Signed> {
        match self {
            Self::File(key) => key.sign_message(message, about),
            Self::Shared(key) => key.sign(message, about),
        }
    }

    pub fn close(self) {
        match self {
            Self::File(mut key) => {
                key.engine_mut().report_cycles();
                key.close();
            }
            Self::Shared(mut key) => {
                key.engine_mut().report_cycles();
                key.close();
            }
        }
    }
}

//! The stateful hash-based signatures LMS/HSS (RFC 8554, RFC 9858) and XMSS/XMSS^MT (RFC 8391,
//! SP 800-208), without `std` or a heap.
//!
//! A [`VerifyingKey`] verifies under a [`Policy`], and a [`SigningKey`] signs through a
//! [`StateStore`]. Both leave the hashing to a [`HashEngine`].
//!
//! ```
//! use hbs_core::sign::{Cache, Traversal, VolatileStore};
//! use hbs_core::{Params, Scheme, SecretKey, Sha256Engine, SigningKey, SoftEngine, VerifyingKey};
//!
//! const SET: Params = Params::named("LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4");
//! const BDS: Traversal = Traversal::Bds { k: 3 };
//!
//! // A real key has a random seed, and a store that survives a power cut.
//! let secret = SecretKey::new(SET, &[7; SET.seed_len()])?;
//! let cache = Cache::new(BDS, [0; BDS.cache_len(&SET)]);
//! let mut key = SigningKey::generate(secret, SoftEngine::new(), VolatileStore::new(), cache)?;
//! let mut signature = [0; SET.signature_len()];
//! key.sign(b"firmware", &mut signature)?;
//!
//! hbs_core::policy!(Boot = ["LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4"]);
//! let public = VerifyingKey::<Boot>::new(Scheme::Hss, key.public_key().as_bytes())?;
//! let mut engine: Sha256Engine = Sha256Engine::new();
//! public.verify(&mut engine, b"firmware", &signature[..])?;
//! assert!(public.verify(&mut engine, b"malware", &signature[..]).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![no_std]

mod bytes;
mod digits;
pub mod engine;
#[cfg(feature = "experimental")]
pub mod experimental;
mod params;
mod policy;
pub mod sign;
mod source;
mod traits;
mod verify;

pub use engine::{HashEngine, Sha256Engine, SoftEngine};
pub use params::{Family, HashFn, MAX_N, Params, ParamsError, Scheme, TreeParams};
pub use policy::{AnySet, Policy};
pub use sign::{SecretKey, Sign, SignError, SigningKey, State, StateStore};
pub use source::{ReadError, Source};
pub use verify::{
    KeyError, PublicKey, Rejection, Roots, SignatureInfo, Verifier, VerifyError, VerifyingKey,
};

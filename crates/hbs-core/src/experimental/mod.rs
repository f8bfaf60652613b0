//! Research variants, for measuring and not for protecting anything: no standard covers them.
//!
//! They are the XMSS simplifications and the light hashes of Campos, Kohlstadt, Reith and
//! Stöttinger, "LMS vs XMSS: Comparison of Stateful Hash-Based Signature Schemes on ARM Cortex-M4",
//! and SHA3-256. Their typecodes lie in the private-use range. [`set`] is the only way to one: with
//! this feature on, names, keys and [`AnySet`](crate::AnySet) still admit the standard sets alone.
//!
//! ```
//! use hbs_core::experimental::{self, Design, Engine, Gimli};
//! use hbs_core::sign::{Cache, Traversal, VolatileStore};
//! use hbs_core::{HashFn, Params, Policy, Scheme, SecretKey, SigningKey, VerifyingKey};
//!
//! const SET: Params = experimental::set(Design::XmssSimple, HashFn::Gimli, 5, 1).unwrap();
//! const BDS: Traversal = Traversal::Bds { k: 3 };
//! enum Research {}
//! impl Policy for Research {
//!     const SETS: Option<&'static [Params]> = Some(&[SET]);
//! }
//!
//! let secret = SecretKey::new(SET, &[7; SET.seed_len()])?;
//! let engine = Engine::<Gimli>::new();
//! let cache = Cache::new(BDS, [0; BDS.cache_len(&SET)]);
//! let mut key = SigningKey::generate(secret, engine, VolatileStore::new(), cache)?;
//! let mut signature = [0; SET.signature_len()];
//! key.sign(b"firmware", &mut signature)?;
//!
//! let public = VerifyingKey::<Research>::new(Scheme::Xmss, key.public_key().as_bytes())?;
//! public.verify(&mut Engine::<Gimli>::new(), b"firmware", &signature[..])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod engine;
pub(crate) mod hashes;
mod permutations;
mod sets;
mod sponge;

pub use engine::Engine;
pub use hashes::{
    Gimli, Hash, KeccakP800R12, KeccakP800R12Pre, KeccakP800R22, KeccakP800R22Pre, Sha3_256,
    Sha256, Shake256,
};
pub use sets::{Design, set};

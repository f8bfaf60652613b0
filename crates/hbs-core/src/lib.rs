//! LMS/HSS and XMSS/XMSS^MT.
#![no_std]

mod bytes;
mod digits;
pub mod engine;
mod layout;
mod params;
mod policy;
mod source;
mod verify;

pub use engine::{HashEngine, Sha256Engine, SoftEngine};
pub use params::{Family, HashFn, MAX_N, Params, ParamsError, Scheme, TreeParams};
pub use policy::{AnySet, Policy};
pub use source::{ReadError, Source};
pub use verify::{KeyError, PublicKey, Rejection, Roots, Verifier, VerifyError, VerifyingKey};

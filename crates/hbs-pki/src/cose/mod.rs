//! COSE (RFC 9052) with HSS signatures (RFC 8778). COSE has no code for XMSS.
//!
//! A [`Template`] prepares a COSE_Sign1, and [`Envelope`](crate::Envelope) reads that and
//! COSE_Sign. The external data that COSE lets an application add is always empty.

mod cbor;
mod key;
mod read;
mod sig_structure;
mod write;

pub use self::key::{decode_key, encode_key};
pub(crate) use self::read::{decode, recognizes};
pub(crate) use self::sig_structure::SigStructure;
pub use self::write::Template;

/// The longest attached payload, which is held in memory. A detached one may have any length.
pub const MAX_PAYLOAD_LEN: usize = 64 << 20;

const STANDARD: &str = "COSE (RFC 8778)";
const HSS_LMS: coset::Algorithm = coset::Algorithm::Assigned(coset::iana::Algorithm::HSS_LMS);

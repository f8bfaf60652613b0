//! X.509 certificates (RFC 5280) and certificate requests (RFC 2986), signed with HSS, XMSS or
//! XMSS^MT (RFC 9802).
//!
//! [`root`], [`request`] and [`issue`] prepare them, and [`Trust`] checks a chain.

mod certificate;
mod chain;
mod issue;
mod key;
mod name;
mod request;
mod rules;
mod signed;

pub use self::certificate::{Certificate, Role, certificate_of};
pub(crate) use self::chain::check_count;
pub use self::chain::{MAX_CERTIFICATES, MAX_PATH, Trust};
pub use self::issue::{Terms, issue, root};
pub use self::key::SubjectKey;
pub(crate) use self::key::{HSS, algorithm_name};
pub use self::name::Name;
pub use self::request::{Request, request};
pub use self::rules::Rule;
pub(crate) use self::rules::{Purpose, check_path};

//! LMS and XMSS signatures in the formats that other software takes: X.509 certificates and
//! requests (RFC 9802), CMS (RFC 9708) and COSE (RFC 8778).
//!
//! This crate holds no secret key. It checks a request and prepares a [`Draft`]. The caller signs
//! the draft's message with any signer, and gives the signature back. So a request that is refused
//! never costs an index.
//!
//! ```
//! use hbs_core::SoftEngine;
//! use hbs_keys::{Custody, NewKey};
//! use hbs_pki::x509::{Role, Terms, Trust};
//! use hbs_pki::{Time, x509};
//!
//! # let (keys, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let path = keys.path().join("root.key");
//! # let custody = Custody::new(state.path());
//! # custody.generate("5/4".parse()?, &NewKey::at(&path), SoftEngine::new())?;
//! let mut signer = custody.open(&path)?.signer(SoftEngine::new(), None)?;
//! let now = Time::now()?;
//! let terms = Terms::new(Role::Ca { path_length: None }, now, now.plus_days(3650)?);
//!
//! let mut draft = x509::root(signer.public_key(), &"CN=Example Root".parse()?, &terms)?;
//! let signature = signer.sign(draft.message())?;
//! let root = [draft.finish(&signature)?];
//!
//! Trust::new(&root, now).verify(&root)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod cms;
mod content;
pub mod cose;
mod draft;
mod envelope;
mod error;
mod text;
mod time;
pub mod x509;

pub use self::content::Content;
pub use self::draft::Draft;
pub use self::envelope::{Envelope, Format, Signer, Verified};
pub use self::error::{Error, Result};
pub use self::time::Time;

//! The half of the crate that needs an operating system: key files, and public key encodings.

mod contents;
mod custody;
mod disk;
mod error;
mod foreign;
mod output;
mod passphrase;
pub mod public;
pub mod record;
pub mod shared;
mod stream;
mod witness;

pub use self::contents::KeyInfo;
pub use self::custody::{Custody, FileSigner, KeyFile, NewKey, Notice};
pub use self::error::{Error, Refusal, Result};
pub use self::foreign::{ForeignKey, ImportError};
pub use self::output::OutputFile;
pub use self::passphrase::Passphrase;
pub use self::stream::{Signed, verify};

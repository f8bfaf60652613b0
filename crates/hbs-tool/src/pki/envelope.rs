//! Finding and reading the CMS or COSE file that holds a signature.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hbs_keys::public;
use hbs_pki::Envelope;

use crate::{input, signature_file};

pub const CMS_EXTENSION: &str = "p7s";
pub const COSE_EXTENSION: &str = "cose";
/// What is added to a file's name for its signature, in the order of the search.
pub const SIGNATURE_EXTENSIONS: [&str; 3] = ["sig", CMS_EXTENSION, COSE_EXTENSION];

/// What a file holds that is given as a signature.
pub enum Found {
    /// An envelope, or why it cannot be read.
    Envelope(hbs_pki::Result<Envelope>),
    /// Anything else, as [`signature_file::read`] gives it.
    Other(Vec<u8>),
}

impl Found {
    pub fn read(path: &Path) -> Result<Self> {
        let mut source = input::open(path)?;
        let start = input::start_of(path, &mut source, public::MAX_LEN)?;
        Ok(match read_envelope(path, &start, source)? {
            Some(envelope) => Self::Envelope(envelope),
            None => Self::Other(signature_file::decode(&start)),
        })
    }
}

/// Reads the `rest` of a long file only if its `start` is that of an envelope.
pub(super) fn read_envelope(
    path: &Path,
    start: &[u8],
    rest: impl Read,
) -> Result<Option<hbs_pki::Result<Envelope>>> {
    let mut decoded = Envelope::decode(start);
    if start.len() > public::MAX_LEN && !matches!(decoded, Ok(None)) {
        decoded = Envelope::decode(&input::start_of(path, start.chain(rest), Envelope::MAX_LEN)?);
    }
    Ok(decoded.transpose())
}

/// The file `NAME` beside the signature `NAME.sig`, `NAME.p7s` or `NAME.cose`.
pub fn file_beside(signature: &Path) -> Option<PathBuf> {
    let extension = signature.extension()?.to_str()?;
    SIGNATURE_EXTENSIONS.contains(&extension).then(|| signature.with_extension(""))
}

//! Pairs each file with its signature.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::output::one_line;
use crate::pki::{CMS_EXTENSION, COSE_EXTENSION, Found, SIGNATURE_EXTENSIONS, file_beside};

/// A file, and the file that has its signature. Both are the same for an envelope that is checked
/// with the payload in it.
pub struct Request {
    pub file: PathBuf,
    pub signature: PathBuf,
}

impl Request {
    /// For a file that is named without `--sig`. Only CMS brings the chain that a root needs.
    pub fn for_file(file: &Path, needs_chain: bool) -> Result<Self> {
        let extensions = if needs_chain { &[CMS_EXTENSION][..] } else { &SIGNATURE_EXTENSIONS };
        let mut beside = extensions.iter().map(|extension| file.with_added_extension(extension));
        // The name decides, not the content: whoever can replace `firmware.bin` with an envelope
        // must not make a check of that file pass.
        let is_envelope =
            file.extension().is_some_and(|it| it == CMS_EXTENSION || it == COSE_EXTENSION);
        let signature = match beside.find(|signature| signature.exists()) {
            Some(signature) => signature,
            None if is_envelope => return Self::for_signature(file),
            None => file.with_added_extension(extensions[0]),
        };
        Ok(Self { file: file.to_owned(), signature })
    }

    /// For a signature that is named without its file.
    pub fn for_signature(signature: &Path) -> Result<Self> {
        // A pipe can be read only once. An envelope that cannot be read is rejected by itself.
        let stands_alone = signature.is_file()
            && match Found::read(signature)? {
                Found::Envelope(Ok(envelope)) => envelope.payload().is_some(),
                Found::Envelope(Err(_)) => true,
                Found::Other(_) => false,
            };
        let file = if stands_alone { Some(signature.to_owned()) } else { file_beside(signature) };
        let file =
            file.with_context(|| format!("name the file that {} signs", one_line(signature)))?;
        Ok(Self { file, signature: signature.to_owned() })
    }
}

//! Certificates, CMS and COSE: `hbs cert`, and what `sign`, `verify`, `inspect` and `--after` do with
//! these formats. The formats themselves are in `hbs-pki`.

mod cert;
mod describe;
mod envelope;
mod format;
mod released;
mod trust;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hbs_keys::public;
use hbs_pki::x509::Certificate;

pub use self::cert::Command;
pub use self::describe::{describe, to_json};
pub use self::envelope::{CMS_EXTENSION, COSE_EXTENSION, Found, SIGNATURE_EXTENSIONS, file_beside};
pub use self::format::{FormatArgs, Formatted};
pub use self::released::Released;
pub use self::trust::{Roots, TrustArgs, path_lines};
use crate::input;
use crate::message::Message;
use crate::output::one_line;

/// The certificates in these files, in their order.
fn read_certificates(paths: &[PathBuf]) -> Result<Vec<Certificate>> {
    let mut certificates = Vec::new();
    for path in paths {
        certificates.extend(read_as(path, "a certificate", Certificate::decode_all)?);
    }
    Ok(certificates)
}

/// Reads a file with one of the library's readers. `what` has its article.
fn read_as<T>(path: &Path, what: &str, decode: fn(&[u8]) -> hbs_pki::Result<T>) -> Result<T> {
    let bytes = input::start(path, public::MAX_LEN)?;
    decode(&bytes).with_context(|| format!("cannot use {} as {what}", one_line(path)))
}

impl hbs_pki::Content for Message {
    fn length(&mut self) -> io::Result<u64> {
        Message::length(self)
    }

    fn open(&mut self) -> io::Result<Box<dyn Read + '_>> {
        self.reader().map_err(io::Error::other)
    }
}

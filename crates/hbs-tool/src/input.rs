//! Files that the user names, where `-` is standard input.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBarIter;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::output;

/// Smaller files are hashed in a moment, and get no progress bar.
const SLOW_LEN: u64 = 256 << 20;

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Fails if `open` would. It leaves a pipe alone, which could be opened only once.
pub fn check(path: &Path) -> Result<()> {
    if !is_standard(path) {
        let found = fs::metadata(path).with_context(|| unreadable(path))?;
        ensure!(!found.is_dir(), "{}: it is a folder", unreadable(path));
        if found.is_file() {
            File::open(path).with_context(|| unreadable(path))?;
        }
    }
    Ok(())
}

pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if is_standard(path) {
        return Ok(Box::new(io::stdin()));
    }
    check(path)?;
    let file = File::open(path).with_context(|| unreadable(path))?;
    let length = file.metadata().map_or(0, |found| found.len());
    Ok(Box::new(with_progress(file, length)))
}

/// Shows a progress bar while a long source of `length` bytes is read.
pub fn with_progress<R: Read>(source: R, length: u64) -> ProgressBarIter<R> {
    output::progress(length >= SLOW_LEN, length, "bytes").wrap_read(source)
}

/// At most `limit + 1` bytes of a file, so that the caller can tell that it is too long. They are
/// wiped afterwards, since the file may be a key.
pub fn start(path: &Path, limit: usize) -> Result<Zeroizing<Vec<u8>>> {
    start_of(path, open(path)?, limit)
}

/// As `start`, for a file that is open and may be read further.
pub fn start_of(path: &Path, source: impl Read, limit: usize) -> Result<Zeroizing<Vec<u8>>> {
    // Anything secret is shorter than this, so it is never moved and left behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(16 << 10));
    source.take(limit as u64 + 1).read_to_end(&mut bytes).with_context(|| unreadable(path))?;
    Ok(bytes)
}

/// A signing key's path. A key is read more than once, and written.
pub fn key_file(path: &Path) -> Result<&Path> {
    ensure!(!is_standard(path), hbs_keys::Error::NotAFile(path.to_owned()));
    Ok(path)
}

/// Hashes what is read through it, if that is wanted.
pub struct Hashing<R> {
    source: R,
    hash: Option<Sha256>,
}

impl<R> Hashing<R> {
    pub fn new(source: R, is_wanted: bool) -> Self {
        Self { source, hash: is_wanted.then(Sha256::new) }
    }

    pub fn finish(self) -> Option<[u8; 32]> {
        self.hash.map(|hash| hash.finalize().into())
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.source.read(buffer)?;
        if let Some(hash) = &mut self.hash {
            hash.update(&buffer[..len]);
        }
        Ok(len)
    }
}

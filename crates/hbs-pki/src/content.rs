//! The content that an envelope signs.

use std::fs::File;
use std::io::{self, Read, Seek};

use sha2::{Digest, Sha256};

use crate::Result;

/// Bytes that can be read more than once, as each signer and key may need.
pub trait Content {
    /// The exact length, which COSE signs before the bytes.
    fn length(&mut self) -> io::Result<u64>;

    /// Reads from the start.
    fn open(&mut self) -> io::Result<Box<dyn Read + '_>>;
}

impl Content for &[u8] {
    fn length(&mut self) -> io::Result<u64> {
        Ok(<[u8]>::len(self) as u64)
    }

    fn open(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(*self))
    }
}

impl Content for File {
    fn length(&mut self) -> io::Result<u64> {
        self.seek(io::SeekFrom::End(0))
    }

    fn open(&mut self) -> io::Result<Box<dyn Read + '_>> {
        self.rewind()?;
        Ok(Box::new(self))
    }
}

/// Has `consume` read the content, and returns the SHA-256 of what it has read.
pub(crate) fn hashing(
    content: impl Read,
    consume: impl FnOnce(&mut dyn Read) -> Result<()>,
) -> Result<[u8; 32]> {
    let mut hashing = Hashing { content, sha256: Sha256::new() };
    consume(&mut hashing)?;
    Ok(hashing.sha256.finalize().into())
}

struct Hashing<R> {
    content: R,
    sha256: Sha256,
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer).inspect(|&length| self.sha256.update(&buffer[..length]))
    }
}

//! The content that an envelope signs.

use std::fs::File;
use std::io::{self, Read, Seek};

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

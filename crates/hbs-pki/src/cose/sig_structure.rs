//! The bytes that a COSE signature covers.

use std::io::{self, Cursor, Read};

use ciborium_ll::{Encoder, Header};
use coset::{ProtectedHeader, SignatureContext};

use crate::{Error, Result};

/// `Sig_structure` (RFC 9052, section 4.4) without its last item, the payload, which can so be
/// streamed.
#[derive(Clone, Debug)]
pub(crate) struct SigStructure(Vec<u8>);

impl SigStructure {
    /// `signer` is the signer's own header in a COSE_Sign. A COSE_Sign1 has none.
    pub fn new(body: &ProtectedHeader, signer: Option<&ProtectedHeader>) -> Self {
        let context = match signer {
            Some(_) => SignatureContext::CoseSignature,
            None => SignatureContext::CoseSign1,
        };
        let mut start =
            coset::sig_structure_data(context, signed(body), signer.map(signed), &[], &[]);
        // The empty payload is one byte.
        start.pop();
        Self(start)
    }

    /// The whole structure. Reading it fails unless `payload` has exactly `length` bytes.
    pub fn around<R: Read>(&self, payload: R, length: u64) -> Result<impl Read + use<R>> {
        let mut start = self.0.clone();
        let header = Header::Bytes(Some(length.try_into().map_err(Error::encoding)?));
        Encoder::from(&mut start).push(header).map_err(Error::encoding)?;
        Ok(Cursor::new(start).chain(Exactly { source: payload, remaining: length }))
    }
}

/// A header without parameters is signed as no bytes, even if it was sent as an empty map.
fn signed(header: &ProtectedHeader) -> ProtectedHeader {
    if header.is_empty() { ProtectedHeader::default() } else { header.clone() }
}

/// A source that must end after `remaining` more bytes.
struct Exactly<R> {
    source: R,
    remaining: u64,
}

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        let ended_early = length == 0 && !buffer.is_empty() && self.remaining > 0;
        match self.remaining.checked_sub(length as u64) {
            Some(remaining) if !ended_early => self.remaining = remaining,
            _ => return Err(io::Error::other("its length changed while it was read")),
        }
        Ok(length)
    }
}

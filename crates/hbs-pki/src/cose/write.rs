//! Preparing a COSE_Sign1.

use std::io::{Cursor, Read};

use coset::{CoseSign1, Header, ProtectedHeader, TaggedCborSerializable};
use hbs_core::PublicKey;

use super::{HSS_LMS, MAX_PAYLOAD_LEN, STANDARD, SigStructure};
use crate::draft::hss_key;
use crate::{Draft, Error, Result};

/// All of a tagged COSE_Sign1 that does not depend on the payload. Its only header is the
/// algorithm, which is protected.
#[derive(Clone, Debug)]
pub struct Template {
    key: PublicKey,
    protected: ProtectedHeader,
}

impl Template {
    /// Checks that `key` is of HSS or LMS.
    pub fn new(key: &PublicKey) -> Result<Self> {
        hss_key(key, STANDARD)?;
        let header = Header { alg: Some(HSS_LMS), ..Header::default() };
        Ok(Self { key: key.clone(), protected: ProtectedHeader { original_data: None, header } })
    }

    /// Prepares a message that leaves the payload out. The payload is read, in constant memory, as
    /// the draft's message is. That fails unless it has exactly `length` bytes.
    pub fn detached<'a>(&self, payload: impl Read + 'a, length: u64) -> Result<Draft<'a, Vec<u8>>> {
        self.draft(payload, length, None)
    }

    /// Prepares a message that holds the payload, which may have [`MAX_PAYLOAD_LEN`] bytes.
    pub fn attached(&self, payload: impl Read) -> Result<Draft<'static, Vec<u8>>> {
        let mut bytes = Vec::new();
        payload.take(MAX_PAYLOAD_LEN as u64 + 1).read_to_end(&mut bytes).map_err(Error::Content)?;
        if bytes.len() > MAX_PAYLOAD_LEN {
            let cause = "an attached payload may have 64 MiB at most; leave it detached";
            return Err(Error::Limit(cause.into()));
        }
        self.draft(Cursor::new(bytes.clone()), bytes.len() as u64, Some(bytes))
    }

    fn draft<'a>(
        &self,
        payload: impl Read + 'a,
        length: u64,
        attached: Option<Vec<u8>>,
    ) -> Result<Draft<'a, Vec<u8>>> {
        let message = SigStructure::new(&self.protected, None).around(payload, length)?;
        let protected = self.protected.clone();
        Ok(Draft::new(&self.key, message, |signature| {
            let unprotected = Header::default();
            let signed = CoseSign1 { protected, unprotected, payload: attached, signature };
            signed.to_tagged_vec().map_err(Error::encoding)
        }))
    }
}

//! The outer layer that a certificate and a request share: a body, and a signature over it.

use std::io::Cursor;

use der::asn1::BitString;
use der::{Any, Decode, Encode, Sequence};
use hbs_core::{PublicKey, SoftEngine};
use x509_cert::AlgorithmIdentifier;

use super::{SubjectKey, algorithm_name};
use crate::{Draft, Error, Result};

/// The longest certificate or request. The longest signature of any set has 104,520 bytes.
const MAX_LEN: usize = 256 << 10;

/// The body is kept as it came, because encoding it again could change the bytes that were signed.
#[derive(Clone, Debug, PartialEq, Eq, Sequence)]
pub(super) struct Signed {
    pub body: Any,
    pub algorithm: AlgorithmIdentifier,
    pub signature: BitString,
}

impl Signed {
    pub fn read(der: &[u8], what: &str) -> Result<Self> {
        if der.len() > MAX_LEN {
            return Err(Error::Limit(format!("the {what} is larger than the limit of 256 KiB")));
        }
        Self::from_der(der).map_err(Error::decoding(what))
    }

    /// Prepares `body` for signing by `key`. `read` turns the finished DER into the result.
    pub fn draft<T: 'static>(
        key: &PublicKey,
        body: Any,
        read: fn(&[u8]) -> Result<T>,
    ) -> Result<Draft<'static, T>> {
        let message = body.to_der().map_err(Error::encoding)?;
        let algorithm = signature_algorithm(key);
        let wrap = move |signature: Vec<u8>| {
            let signature = BitString::new(0, signature).map_err(Error::encoding)?;
            let signed = Self { body: body.clone(), algorithm: algorithm.clone(), signature };
            read(&signed.to_der().map_err(Error::encoding)?)
        };
        // Whatever reading the result would refuse is refused now, before an index is spent.
        wrap(vec![0; MAX_LEN / 2])?;
        Ok(Draft::new(key, Cursor::new(message), wrap))
    }

    /// Checks the signature (RFC 9802, section 7): it covers the whole body, with no digest first.
    pub fn verify(&self, signer: &SubjectKey) -> Result<()> {
        let Some(key) = signer.hash_based() else {
            return Err(Error::Unsupported(format!(
                "it is signed with an {} key, and only signatures of HSS, XMSS and XMSS^MT can be \
                 checked",
                signer.algorithm()
            )));
        };
        // Certificates from before the standard use their key's older identifier.
        let known = [signature_algorithm(key).oid, signer.info.algorithm.oid];
        if !known.contains(&self.algorithm.oid) {
            return Err(Error::Rejected(format!(
                "the signature's algorithm is {}, and the key's is {}",
                algorithm_name(self.algorithm.oid),
                key.scheme()
            )));
        }
        if self.algorithm.parameters.is_some() {
            let cause = "the signature's algorithm has parameters, which RFC 9802 forbids";
            return Err(Error::Rejected(cause.into()));
        }
        let signature = self.signature.as_bytes();
        let signature =
            signature.ok_or_else(|| Error::Rejected("the signature ends inside a byte".into()))?;
        Ok(hbs_keys::verify(&mut SoftEngine::new(), key, &self.message()[..], signature)?)
    }

    /// The bytes that are signed.
    pub fn message(&self) -> Vec<u8> {
        self.body.to_der().expect("it was read from DER")
    }
}

/// One identifier serves a key and its signatures (RFC 9802, section 4).
pub(super) fn signature_algorithm(key: &PublicKey) -> AlgorithmIdentifier {
    SubjectKey::from(key).info.algorithm
}

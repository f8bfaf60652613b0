//! The digest of the content, which the signed attributes hold.

use std::io::{self, BufReader, Read, Write};

use const_oid::ObjectIdentifier;
use const_oid::db::{fips202, rfc5912};
use hbs_core::{HashFn, PublicKey};
use sha2::Sha256;
use sha2::digest::{ExtendableOutput, FixedOutput, Update};
use shake::Shake256;

use crate::content::hashing;
use crate::x509::algorithm_name;
use crate::{Error, Result};

/// The output of SHAKE256 in CMS (RFC 8702, section 3.1).
const SHAKE256_LEN: usize = 64;
const PIECE_LEN: usize = 256 << 10;

/// The hashes of LMS trees, which are the digests that RFC 9708, section 5, allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DigestAlgorithm {
    Sha256,
    Shake256,
}

impl DigestAlgorithm {
    pub fn of_key(key: &PublicKey) -> Self {
        match key.verifying_key().top().hash() {
            HashFn::Shake256 => Self::Shake256,
            _ => Self::Sha256,
        }
    }

    pub fn from_oid(oid: ObjectIdentifier) -> Result<Self> {
        [Self::Sha256, Self::Shake256].into_iter().find(|it| it.oid() == oid).ok_or_else(|| {
            Error::Unsupported(format!(
                "the CMS file's digest is {}, and RFC 9708 allows only SHA-256 and SHAKE256",
                algorithm_name(oid)
            ))
        })
    }

    pub fn oid(self) -> ObjectIdentifier {
        match self {
            Self::Sha256 => rfc5912::ID_SHA_256,
            Self::Shake256 => fips202::ID_SHAKE_256,
        }
    }

    /// Reads `content` to its end, in constant memory.
    pub fn digest(self, content: impl Read) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Sha256 => absorb::<Sha256>(content)?.finalize_fixed().to_vec(),
            Self::Shake256 => {
                let mut digest = vec![0; SHAKE256_LEN];
                absorb::<Shake256>(content)?.finalize_xof_into(&mut digest);
                digest
            }
        })
    }
}

/// What a signer says of the content.
#[derive(Clone, Debug)]
pub(crate) struct ContentDigest {
    pub algorithm: DigestAlgorithm,
    pub value: Vec<u8>,
}

impl ContentDigest {
    /// Compares the content with the digest (RFC 5652, section 5.6), and returns its SHA-256.
    pub fn check(&self, content: impl Read) -> Result<[u8; 32]> {
        match (self.algorithm, self.value[..].try_into()) {
            // One pass of the hash serves both.
            (DigestAlgorithm::Sha256, Ok(sha256)) => self.compare(content).map(|()| sha256),
            _ => hashing(content, |content| self.compare(content)),
        }
    }

    fn compare(&self, content: impl Read) -> Result<()> {
        if self.algorithm.digest(content)? != self.value {
            let cause = "the signature was made for other content: the message digest differs";
            return Err(Error::Rejected(cause.into()));
        }
        Ok(())
    }
}

fn absorb<H: Update + Default>(content: impl Read) -> Result<H> {
    let mut sink = Sink(H::default());
    io::copy(&mut BufReader::with_capacity(PIECE_LEN, content), &mut sink)
        .map_err(Error::Content)?;
    Ok(sink.0)
}

struct Sink<H>(H);

impl<H: Update> Write for Sink<H> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.0.update(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

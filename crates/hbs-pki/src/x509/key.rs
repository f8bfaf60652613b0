//! The key that a certificate is for, which may be of any signature algorithm.

use const_oid::ObjectIdentifier;
use const_oid::db::{DB, fips204, fips205, rfc5912, rfc8410};
use der::{Decode, Encode};
use hbs_core::PublicKey;
use hbs_keys::public::{self, DecodeError};
use sha2::{Digest, Sha256};
use x509_cert::SubjectPublicKeyInfo;

use super::Certificate;
use crate::{Error, Result, text};

/// `id-alg-hss-lms-hashsig` (RFC 9708, section 3).
pub(crate) const HSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.3.17");

/// The bytes of SHA-256 that a key identifier keeps (RFC 7093, section 2, method 1).
const IDENTIFIER_LEN: usize = 20;

/// A SubjectPublicKeyInfo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SubjectKey {
    pub(super) info: SubjectPublicKeyInfo,
    hash_based: Option<PublicKey>,
}

impl SubjectKey {
    /// Reads a `PUBLIC KEY` of any algorithm, or the key in a certificate, from PEM or DER.
    pub fn decode(input: &[u8]) -> Result<Self> {
        let der = text::single(input, &["PUBLIC KEY", "CERTIFICATE"], "public key")?;
        if let Ok(certificate) = Certificate::from_der(&der) {
            return Ok(certificate.key().clone());
        }
        Self::new(SubjectPublicKeyInfo::from_der(&der).map_err(Error::decoding("public key"))?)
    }

    pub(super) fn new(info: SubjectPublicKeyInfo) -> Result<Self> {
        let hash_based = match public::decode(&info.to_der().map_err(Error::encoding)?, None) {
            Ok(key) => Some(key),
            Err(DecodeError::Algorithm(_)) => None,
            Err(cause) => return Err(Error::Malformed(format!("its key is not valid: {cause}"))),
        };
        Ok(Self { info, hash_based })
    }

    /// The key, if it is of HSS, XMSS or XMSS^MT.
    pub fn hash_based(&self) -> Option<&PublicKey> {
        self.hash_based.as_ref()
    }

    /// The algorithm's usual name, or else its object identifier.
    pub fn algorithm(&self) -> String {
        match &self.hash_based {
            Some(key) => key.scheme().to_string(),
            None => algorithm_name(self.info.algorithm.oid),
        }
    }

    /// Whether both are the same hash-based key, however each is encoded.
    pub(crate) fn is(&self, key: &PublicKey) -> bool {
        self.hash_based().is_some_and(|ours| public::to_der(ours) == public::to_der(key))
    }

    /// Whether the algorithm is one that makes signatures. X25519 and ML-KEM, for example, do not.
    pub(super) fn can_sign(&self) -> bool {
        self.hash_based.is_some() || other_signing_key(self.info.algorithm.oid).is_some()
    }

    /// The value for the subject key identifier extension.
    pub(super) fn identifier(&self) -> Vec<u8> {
        Sha256::digest(self.info.subject_public_key.raw_bytes())[..IDENTIFIER_LEN].to_vec()
    }
}

impl From<&PublicKey> for SubjectKey {
    /// A bare LMS key becomes an HSS key of one level.
    fn from(key: &PublicKey) -> Self {
        let info = SubjectPublicKeyInfo::from_der(&public::to_der(key));
        info.ok().and_then(|info| Self::new(info).ok()).expect("hbs-keys reads what it writes")
    }
}

/// The name of a key algorithm that signs, and is not one of ours.
fn other_signing_key(oid: ObjectIdentifier) -> Option<&'static str> {
    let ml_dsa = fips204::ID_ML_DSA_44..=fips204::ID_ML_DSA_87;
    let slh_dsa = fips205::ID_SLH_DSA_SHA_2_128_S..=fips205::ID_SLH_DSA_SHAKE_256_F;
    Some(match oid {
        rfc5912::RSA_ENCRYPTION | rfc5912::ID_RSASSA_PSS => "RSA",
        rfc5912::ID_EC_PUBLIC_KEY => "ECDSA",
        rfc8410::ID_ED_25519 => "Ed25519",
        rfc8410::ID_ED_448 => "Ed448",
        _ if ml_dsa.contains(&oid) => "ML-DSA",
        _ if slh_dsa.contains(&oid) => "SLH-DSA",
        _ => return None,
    })
}

/// What to call an object identifier in a message.
pub(crate) fn algorithm_name(oid: ObjectIdentifier) -> String {
    let name = match oid.to_string().as_str() {
        _ if oid == HSS => Some("HSS"),
        // RFC 9802, section 4
        "1.3.6.1.5.5.7.6.34" => Some("XMSS"),
        "1.3.6.1.5.5.7.6.35" => Some("XMSS^MT"),
        _ => other_signing_key(oid).or_else(|| DB.by_oid(&oid)),
    };
    name.map_or_else(|| oid.to_string(), str::to_owned)
}

//! Certificate requests (PKCS #10, RFC 2986).

use const_oid::db::rfc5912::ID_EXTENSION_REQ;
use der::Any;
use hbs_core::PublicKey;
use x509_cert::request::{CertReqInfo, Version};

use super::signed::Signed;
use super::{Certificate, Name, SubjectKey};
use crate::{Draft, Error, Result, text};

const WHAT: &str = "certificate request";
const LABEL: &str = "CERTIFICATE REQUEST";

/// Prepares a request for a certificate, which `key` itself must sign.
pub fn request(key: &PublicKey, subject: &Name) -> Result<Draft<'static, Request>> {
    let info = CertReqInfo {
        version: Version::V1,
        subject: subject.0.clone(),
        public_key: SubjectKey::from(key).info,
        attributes: Default::default(),
    };
    Signed::draft(key, Any::encode_from(&info).map_err(Error::encoding)?, Request::from_der)
}

/// A well-formed certificate request. [`Request::verify`] checks its signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    der: Vec<u8>,
    signed: Signed,
    subject: Name,
    key: SubjectKey,
    asks_for_extensions: bool,
}

impl Request {
    /// Reads a request from PEM or DER.
    pub fn decode(input: &[u8]) -> Result<Self> {
        if Certificate::decode_all(input).is_ok() {
            return Err(Error::Malformed(format!("it is a certificate, not a {WHAT}")));
        }
        text::single(input, &[LABEL, "NEW CERTIFICATE REQUEST"], WHAT)
            .and_then(|der| Self::from_der(&der))
            .map_err(|error| text::or_other_kind(error, input, WHAT))
    }

    fn from_der(der: &[u8]) -> Result<Self> {
        let signed = Signed::read(der, WHAT)?;
        let info: CertReqInfo = signed.body.decode_as().map_err(Error::decoding(WHAT))?;
        Ok(Self {
            der: der.to_vec(),
            signed,
            subject: Name(info.subject),
            key: SubjectKey::new(info.public_key)?,
            asks_for_extensions: info.attributes.iter().any(|it| it.oid == ID_EXTENSION_REQ),
        })
    }

    /// Checks that the request is signed by the key in it, which shows that its author holds that key.
    pub fn verify(&self) -> Result<()> {
        self.signed.verify(&self.key)
    }

    /// The DER, byte for byte as it was read.
    pub fn as_der(&self) -> &[u8] {
        &self.der
    }

    /// The request as PEM.
    pub fn to_pem(&self) -> String {
        text::to_pem(LABEL, &self.der)
    }

    /// The name to certify.
    pub fn subject(&self) -> &Name {
        &self.subject
    }

    /// The key to certify.
    pub fn key(&self) -> &SubjectKey {
        &self.key
    }

    /// Whether it asks for extensions. [`issue`](super::issue) writes its own, and copies none.
    pub fn asks_for_extensions(&self) -> bool {
        self.asks_for_extensions
    }

    /// The signature, in its wire format.
    pub fn signature(&self) -> &[u8] {
        self.signed.signature.raw_bytes()
    }

    /// The bytes that are signed: the `certificationRequestInfo`.
    pub fn message(&self) -> Vec<u8> {
        self.signed.message()
    }
}

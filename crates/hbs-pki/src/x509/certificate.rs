//! Reading a certificate.

use std::collections::HashSet;

use const_oid::{AssociatedOid, ObjectIdentifier};
use der::{AnyRef, Decode, DecodeOwned};
use hbs_core::PublicKey;
use x509_cert::Version;
use x509_cert::certificate::{Raw, TbsCertificateInner};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectKeyIdentifier};

use super::signed::Signed;
use super::{Name, SubjectKey, algorithm_name};
use crate::{Error, Result, Time, text};

const WHAT: &str = "certificate";
const LABEL: &str = "CERTIFICATE";
const LABELS: &[&str] = &[LABEL, "X509 CERTIFICATE"];

/// The `Raw` profile also reads the overlong serial numbers that some authorities have issued.
type Tbs = TbsCertificateInner<Raw>;

/// What a certificate lets its key do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The key signs files, and no certificates.
    Leaf,
    /// The key is a certification authority: it signs certificates.
    Ca {
        /// The most authorities that may follow it in a chain, if there is a limit.
        path_length: Option<u8>,
    },
}

/// A well-formed certificate. Nothing that it says is verified until [`Trust`](super::Trust) has
/// checked it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    der: Vec<u8>,
    pub(super) signed: Signed,
    pub(super) tbs: Tbs,
    subject: Name,
    issuer: Name,
    key: SubjectKey,
    role: Role,
    pub(super) key_usage: Option<KeyUsage>,
    pub(super) purposes: Option<Vec<ObjectIdentifier>>,
    key_identifier: Option<SubjectKeyIdentifier>,
}

impl Certificate {
    /// Whether a file has the outer form of a certificate, or of a bundle that starts with one. Its
    /// fields may still be malformed.
    pub fn recognizes(input: &[u8]) -> bool {
        let blocks = text::blocks(input, LABELS, WHAT).unwrap_or_default();
        let fields = blocks.first().and_then(|der| Vec::<AnyRef<'_>>::from_der(der).ok());
        matches!(fields.as_deref(), Some([_body, _algorithm, _signature]))
    }

    /// Reads one certificate from DER, or one or more from PEM. The file may have 4 MiB, and each
    /// certificate 256 KiB.
    pub fn decode_all(input: &[u8]) -> Result<Vec<Self>> {
        let blocks = text::blocks(input, LABELS, WHAT)?;
        let certificates = match blocks.first().and_then(|der| der.first()) {
            Some(&text::SEQUENCE) => blocks.iter().map(|der| Self::from_der(der)).collect(),
            _ => Err(text::absent(WHAT)),
        };
        certificates.map_err(|error| text::or_other_kind(error, input, WHAT))
    }

    /// Reads exactly one certificate from DER.
    pub fn from_der(der: &[u8]) -> Result<Self> {
        let signed = Signed::read(der, WHAT)?;
        let tbs: Tbs = signed.body.decode_as().map_err(Error::decoding(WHAT))?;
        check_extension_list(&tbs)?;
        let role = match extension(&tbs)? {
            Some(BasicConstraints { ca: true, path_len_constraint }) => {
                Role::Ca { path_length: path_len_constraint }
            }
            _ => Role::Leaf,
        };
        Ok(Self {
            der: der.to_vec(),
            signed,
            subject: Name(tbs.subject().clone()),
            issuer: Name(tbs.issuer().clone()),
            key: SubjectKey::new(tbs.subject_public_key_info().clone())?,
            role,
            key_usage: extension(&tbs)?,
            purposes: extension(&tbs)?.map(|ExtendedKeyUsage(purposes)| purposes),
            key_identifier: extension(&tbs)?,
            tbs,
        })
    }

    /// The DER, byte for byte as it was read.
    pub fn as_der(&self) -> &[u8] {
        &self.der
    }

    /// The certificate as PEM.
    pub fn to_pem(&self) -> String {
        text::to_pem(LABEL, &self.der)
    }

    /// Whom it is for.
    pub fn subject(&self) -> &Name {
        &self.subject
    }

    /// Who signed it.
    pub fn issuer(&self) -> &Name {
        &self.issuer
    }

    /// The subject's key.
    pub fn key(&self) -> &SubjectKey {
        &self.key
    }

    /// What its basic constraints say.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The serial number, as the big-endian bytes of its DER, which may start with a zero for the
    /// sign.
    pub fn serial_number(&self) -> &[u8] {
        self.tbs.serial_number().as_bytes()
    }

    /// The first moment at which it is valid.
    pub fn not_before(&self) -> Time {
        Time(self.tbs.validity().not_before.to_date_time())
    }

    /// The last moment at which it is valid.
    pub fn not_after(&self) -> Time {
        Time(self.tbs.validity().not_after.to_date_time())
    }

    /// The name of the algorithm that the issuer signed with.
    pub fn signature_algorithm(&self) -> String {
        algorithm_name(self.signed.algorithm.oid)
    }

    /// The issuer's signature, in its wire format.
    pub fn signature(&self) -> &[u8] {
        self.signed.signature.raw_bytes()
    }

    /// The bytes that the issuer signed: the `tbsCertificate`.
    pub fn message(&self) -> Vec<u8> {
        self.signed.message()
    }

    pub(crate) fn key_identifier(&self) -> Option<&SubjectKeyIdentifier> {
        self.key_identifier.as_ref()
    }

    /// Whether `issuer` has the name that this certificate gives for its issuer.
    pub(crate) fn names_as_issuer(&self, issuer: &Self) -> bool {
        self.issuer.matches(&issuer.subject)
    }

    pub(crate) fn is_self_issued(&self) -> bool {
        self.names_as_issuer(self)
    }

    pub(super) fn extensions(&self) -> &[Extension] {
        self.tbs.extensions().map_or(&[], Vec::as_slice)
    }
}

/// The certificate for `key` in a bundle. Of a certificate and its renewal, it is the renewal.
pub fn certificate_of<'a>(key: &PublicKey, bundle: &'a [Certificate]) -> Option<&'a Certificate> {
    let for_key = bundle.iter().filter(|certificate| certificate.key().is(key));
    for_key.max_by_key(|certificate| certificate.not_after())
}

/// RFC 5280, sections 4.1.2.9 and 4.2.
fn check_extension_list(tbs: &Tbs) -> Result<()> {
    let Some(extensions) = tbs.extensions() else { return Ok(()) };
    if tbs.version() != Version::V3 {
        return Err(Error::malformed(WHAT, "it has extensions, and is not of version 3"));
    }
    let mut seen = HashSet::new();
    match extensions.iter().find(|extension| !seen.insert(extension.extn_id)) {
        Some(Extension { extn_id, .. }) => {
            Err(Error::malformed(WHAT, format_args!("it has the extension {extn_id} twice")))
        }
        None => Ok(()),
    }
}

fn extension<T: DecodeOwned<Error = der::Error> + AssociatedOid>(tbs: &Tbs) -> Result<Option<T>> {
    let what = format!("certificate's extension {}", T::OID);
    let found = tbs.get_extension().map_err(Error::decoding(&what))?;
    Ok(found.map(|(_critical, value)| value))
}

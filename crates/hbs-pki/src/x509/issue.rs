//! Preparing a certificate.

use const_oid::db::rfc5280::ID_KP_CODE_SIGNING;
use der::asn1::OctetString;
use der::{Any, Sequence};
use hbs_core::PublicKey;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages,
    SubjectKeyIdentifier,
};
use x509_cert::ext::{Extension, ToExtension};
use x509_cert::serial_number::SerialNumber;
use x509_cert::time::Validity;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo, Version};

use super::signed::{Signed, signature_algorithm};
use super::{Certificate, Name, Role, SubjectKey, rules};
use crate::{Draft, Error, Result, Time};

/// The random bytes of a serial number. With a sign byte they fit RFC 5280's limit of 20.
const SERIAL_LEN: usize = 16;

/// What a certificate grants, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    role: Role,
    not_before: Time,
    not_after: Time,
}

impl Terms {
    /// A leaf gets the key usage `digitalSignature` and the purpose `codeSigning`. An authority
    /// gets the key usages `keyCertSign` and `cRLSign`.
    pub fn new(role: Role, not_before: Time, not_after: Time) -> Self {
        Self { role, not_before, not_after }
    }

    /// The last moment at which the certificate is valid.
    pub fn not_after(&self) -> Time {
        self.not_after
    }
}

/// Prepares a certificate that `key` signs for itself.
pub fn root(key: &PublicKey, subject: &Name, terms: &Terms) -> Result<Draft<'static, Certificate>> {
    let subject = Subject { name: subject, key: &key.into() };
    draft(key, None, &subject, terms)
}

/// Prepares a certificate for `subject` and `subject_key`, which `key` must sign. `issuer` is the
/// certificate of `key`.
///
/// It refuses a certificate that no chain through `issuer` could make valid. It allows one that
/// ends after its issuer does.
pub fn issue(
    key: &PublicKey,
    issuer: &Certificate,
    subject: &Name,
    subject_key: &SubjectKey,
    terms: &Terms,
) -> Result<Draft<'static, Certificate>> {
    if !issuer.key().is(key) {
        return Err(Error::Request(format!(
            "the issuer's certificate \"{}\" is for another key than the signing key",
            issuer.subject()
        )));
    }
    if subject.matches(issuer.subject()) {
        return Err(Error::Request(format!(
            "the subject has the issuer's own name, \"{subject}\"; give it another"
        )));
    }
    check_issuer(issuer, terms).map_err(|error| error.into_refusal("the issuer is not fit"))?;
    // A key that came in a form from before the standard is certified in the standard one.
    let standard = subject_key.hash_based().map(SubjectKey::from);
    let subject = Subject { name: subject, key: standard.as_ref().unwrap_or(subject_key) };
    draft(key, Some(issuer), &subject, terms)
}

/// Applies the rules of a chain to the issuer, at the first moment when both would be valid.
fn check_issuer(issuer: &Certificate, terms: &Terms) -> Result<()> {
    // The authorities that the new certificate is, or allows below itself.
    let authorities_below = match terms.role {
        Role::Leaf => 0,
        Role::Ca { path_length } => 1 + usize::from(path_length.unwrap_or(0)),
    };
    rules::check_authority(issuer, authorities_below)?;
    let at = issuer.not_before().max(terms.not_before).min(terms.not_after);
    rules::check_path(&[issuer], at, rules::Purpose::Any)
}

struct Subject<'a> {
    name: &'a Name,
    key: &'a SubjectKey,
}

/// `TBSCertificate` (RFC 5280, section 4.1). `x509-cert` builds its own only for a signer that can
/// be called at once and keeps no state.
#[derive(Sequence)]
struct TbsCertificate {
    #[asn1(context_specific = "0")]
    version: Version,
    serial_number: SerialNumber,
    signature: AlgorithmIdentifier,
    issuer: x509_cert::name::Name,
    validity: Validity,
    subject: x509_cert::name::Name,
    subject_public_key_info: SubjectPublicKeyInfo,
    #[asn1(context_specific = "3")]
    extensions: Vec<Extension>,
}

fn draft(
    key: &PublicKey,
    issuer: Option<&Certificate>,
    subject: &Subject<'_>,
    terms: &Terms,
) -> Result<Draft<'static, Certificate>> {
    if terms.not_after <= terms.not_before {
        return Err(Error::Request("the certificate must end later than it starts".into()));
    }
    if subject.name.0.is_empty() {
        return Err(Error::Request("the subject's name is empty; give it one".into()));
    }
    if !subject.key.can_sign() {
        return Err(Error::Request(format!(
            "the subject's key is of the algorithm {}, which is no known signature algorithm",
            subject.key.algorithm()
        )));
    }
    let tbs = TbsCertificate {
        version: Version::V3,
        serial_number: random_serial_number()?,
        signature: signature_algorithm(key),
        issuer: issuer.map_or(subject.name, Certificate::subject).0.clone(),
        validity: Validity::new(terms.not_before.0.into(), terms.not_after.0.into()),
        subject: subject.name.0.clone(),
        subject_public_key_info: subject.key.info.clone(),
        extensions: extensions(issuer, subject, terms.role).map_err(Error::encoding)?,
    };
    Signed::draft(key, Any::encode_from(&tbs).map_err(Error::encoding)?, Certificate::from_der)
}

fn random_serial_number() -> Result<SerialNumber> {
    let mut bytes = [0; SERIAL_LEN];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::System(format!("the system gave no random bytes: {error}")))?;
    SerialNumber::new(&bytes).map_err(Error::encoding)
}

/// The key usages are among those that RFC 9802, section 6, allows.
fn extensions(
    issuer: Option<&Certificate>,
    subject: &Subject<'_>,
    role: Role,
) -> der::Result<Vec<Extension>> {
    let name = &subject.name.0;
    let mut extensions = match role {
        Role::Leaf => vec![
            BasicConstraints { ca: false, path_len_constraint: None }.to_extension(name, &[])?,
            KeyUsage(KeyUsages::DigitalSignature.into()).to_extension(name, &[])?,
            ExtendedKeyUsage(vec![ID_KP_CODE_SIGNING]).to_extension(name, &[])?,
        ],
        Role::Ca { path_length } => vec![
            BasicConstraints { ca: true, path_len_constraint: path_length }
                .to_extension(name, &[])?,
            KeyUsage(KeyUsages::KeyCertSign | KeyUsages::CRLSign).to_extension(name, &[])?,
        ],
    };
    let ours = SubjectKeyIdentifier(OctetString::new(subject.key.identifier())?);
    extensions.push(ours.to_extension(name, &[])?);
    if let Some(SubjectKeyIdentifier(id)) = issuer.map_or(Some(&ours), Certificate::key_identifier)
    {
        let authority =
            AuthorityKeyIdentifier { key_identifier: Some(id.clone()), ..Default::default() };
        extensions.push(authority.to_extension(name, &[])?);
    }
    Ok(extensions)
}

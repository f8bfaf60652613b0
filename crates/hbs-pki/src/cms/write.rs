//! Preparing a detached SignedData.

use std::io::{Cursor, Read};

use ::cms::cert::IssuerAndSerialNumber;
use ::cms::content_info::{CmsVersion, ContentInfo};
use ::cms::signed_data::{SignedAttributes, SignerIdentifier, SignerInfo};
use const_oid::ObjectIdentifier;
use const_oid::db::rfc5911::{ID_CONTENT_TYPE, ID_DATA, ID_MESSAGE_DIGEST, ID_SIGNED_DATA};
use const_oid::db::rfc6211::ID_AA_CMS_ALGORITHM_PROTECTION;
use der::asn1::OctetString;
use der::{Any, AnyRef, Decode, Encode, EncodeValue, Tagged};
use hbs_core::PublicKey;
use hbs_keys::public::MAX_LEN;
use x509_cert::AlgorithmIdentifier;
use x509_cert::attr::Attribute;

use super::digest::DigestAlgorithm;
use super::{AlgorithmProtection, EncapsulatedContent, SignedData};
use crate::draft::hss_key;
use crate::x509::{Certificate, HSS, Purpose, Trust, certificate_of, check_count, check_path};
use crate::{Draft, Error, Result, Time};

/// The most bytes of certificates, so that the whole file stays within what is read back.
const MAX_CERTIFICATES_LEN: usize = MAX_LEN - (1 << 20);

/// All of a CMS signature that does not depend on the content: a key and its certificates.
#[derive(Clone, Debug)]
pub struct Template {
    key: PublicKey,
    digest: DigestAlgorithm,
    signer: SignerIdentifier,
    /// Their DER, in the order of a SET OF.
    certificates: Vec<Vec<u8>>,
}

impl Template {
    /// Checks that `key` is of HSS or LMS, that one of `certificates` is for it and allows code
    /// signing, and that its chain is valid at `now` as far as the others go. All of them are put
    /// into each signature.
    pub fn new(key: &PublicKey, certificates: &[Certificate], now: Time) -> Result<Self> {
        hss_key(key, "CMS (RFC 9708)")?;
        let certificate = certificate_of(key, certificates)
            .ok_or_else(|| Error::Request("no certificate is for the signing key".into()))?;
        check_chain(certificate, certificates, now)
            .map_err(|error| error.into_refusal("no verifier would accept the signature"))?;

        let mut all: Vec<_> = certificates.iter().map(|it| it.as_der().to_vec()).collect();
        all.sort();
        all.dedup();
        if all.iter().map(Vec::len).sum::<usize>() > MAX_CERTIFICATES_LEN {
            return Err(Error::Limit("the certificates are larger than the limit of 3 MiB".into()));
        }
        Ok(Self {
            key: key.clone(),
            digest: DigestAlgorithm::of_key(key),
            signer: identifier(certificate)?,
            certificates: all,
        })
    }

    /// Hashes `content` in constant memory, and prepares the DER of its detached SignedData. What
    /// is then signed is a short list of attributes with that digest (RFC 9708, section 5).
    pub fn draft(&self, content: impl Read) -> Result<Draft<'_, Vec<u8>>> {
        let digest = self.digest.digest(content)?;
        let attributes = self.signed_attributes(digest).map_err(Error::encoding)?;
        let message = attributes.to_der().map_err(Error::encoding)?;
        Ok(Draft::new(&self.key, Cursor::new(message), |signature| {
            self.content_info(attributes, signature).map_err(Error::encoding)
        }))
    }

    fn algorithms(&self) -> AlgorithmProtection {
        AlgorithmProtection {
            digest: AlgorithmIdentifier { oid: self.digest.oid(), parameters: None },
            signature: AlgorithmIdentifier { oid: HSS, parameters: None },
        }
    }

    fn signed_attributes(&self, digest: Vec<u8>) -> der::Result<SignedAttributes> {
        SignedAttributes::try_from([
            attribute(ID_CONTENT_TYPE, &ID_DATA)?,
            attribute(ID_MESSAGE_DIGEST, &OctetString::new(digest)?)?,
            attribute(ID_AA_CMS_ALGORITHM_PROTECTION, &self.algorithms())?,
        ])
    }

    /// The versions are those of RFC 5652, sections 5.1 and 5.3, for plain data and a signer that is
    /// named by issuer and serial number.
    fn content_info(
        &self,
        attributes: SignedAttributes,
        signature: Vec<u8>,
    ) -> der::Result<Vec<u8>> {
        let algorithms = self.algorithms();
        let signer = SignerInfo {
            version: CmsVersion::V1,
            sid: self.signer.clone(),
            digest_alg: algorithms.digest.clone(),
            signed_attrs: Some(attributes),
            signature_algorithm: algorithms.signature,
            signature: OctetString::new(signature)?,
            unsigned_attrs: None,
        };
        let certificates = self.certificates.iter().map(|der| AnyRef::from_der(der));
        let data = SignedData {
            version: CmsVersion::V1,
            digest_algorithms: [algorithms.digest].try_into()?,
            content: EncapsulatedContent { content_type: ID_DATA, content: None },
            certificates: Some(certificates.collect::<der::Result<_>>()?),
            revocation_lists: None,
            signer_infos: vec![signer].try_into()?,
        };
        ContentInfo { content_type: ID_SIGNED_DATA, content: Any::encode_from(&data)? }.to_der()
    }
}

/// Checks the signer's chain as a verifier will, with the topmost certificates as its roots.
fn check_chain(signer: &Certificate, certificates: &[Certificate], now: Time) -> Result<()> {
    check_count(certificates.len())?;
    check_path(&[signer], now, Purpose::CodeSigning)?;
    let is_topmost = |certificate: &&Certificate| {
        certificate.is_self_issued()
            || !certificates.iter().any(|it| certificate.names_as_issuer(it))
    };
    let roots: Vec<_> = certificates.iter().filter(is_topmost).cloned().collect();
    match Trust::new(&roots, now).path(signer, certificates, Purpose::CodeSigning) {
        // Other software can check an issuer that has a classical key.
        Ok(_) | Err(Error::Unsupported(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

fn identifier(certificate: &Certificate) -> Result<SignerIdentifier> {
    let serial_number = AnyRef::new(der::Tag::Integer, certificate.serial_number())
        .and_then(AnyRef::decode_as)
        .map_err(Error::decoding("certificate's serial number"))?;
    let issuer = certificate.issuer().0.clone();
    Ok(SignerIdentifier::IssuerAndSerialNumber(IssuerAndSerialNumber { issuer, serial_number }))
}

fn attribute(oid: ObjectIdentifier, value: &(impl EncodeValue + Tagged)) -> der::Result<Attribute> {
    Ok(Attribute { oid, values: [Any::encode_from(value)?].try_into()? })
}

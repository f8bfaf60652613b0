//! Reading SignedData.

use ::cms::content_info::ContentInfo;
use ::cms::signed_data::{SignedAttributes, SignerIdentifier, SignerInfo};
use const_oid::ObjectIdentifier;
use const_oid::db::rfc5911::{ID_CONTENT_TYPE, ID_DATA, ID_MESSAGE_DIGEST, ID_SIGNED_DATA};
use const_oid::db::rfc6211::ID_AA_CMS_ALGORITHM_PROTECTION;
use der::asn1::OctetString;
use der::{Any, AnyRef, Decode, Encode, EncodingRules, Tag, Tagged};
use hbs_keys::public::MAX_LEN;

use super::digest::{ContentDigest, DigestAlgorithm};
use super::{AlgorithmProtection, SignedData, WHAT};
use crate::envelope::{Message, Signer, hss_signers};
use crate::x509::{Certificate, HSS, Name, algorithm_name, check_count};
use crate::{Envelope, Error, Format, Result, text};

/// How the DER of each content type of PKCS #7 starts: 1.2.840.113549.1.7.
const CONTENT_TYPE_PREFIX: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07";
/// A SEQUENCE's length field has one to five bytes.
const LENGTH_FIELD_LENS: std::ops::RangeInclusive<usize> = 1..=5;

/// Whether the input starts as a `ContentInfo` does, though it may be damaged further on.
pub(crate) fn recognizes(input: &[u8]) -> bool {
    let Some((&text::SEQUENCE, rest)) = input.split_first() else { return false };
    LENGTH_FIELD_LENS
        .filter_map(|skip| rest.get(skip..))
        .any(|it| it.starts_with(CONTENT_TYPE_PREFIX))
}

/// Reads BER, since streaming writers use its indefinite lengths.
pub(crate) fn decode(input: &[u8]) -> Result<Envelope> {
    if input.len() > MAX_LEN {
        let cause = "the CMS file is larger than the limit of 4 MiB; use a detached signature";
        return Err(Error::Limit(cause.into()));
    }
    let info = ContentInfo::from_ber(input).map_err(Error::decoding(WHAT))?;
    if info.content_type != ID_SIGNED_DATA {
        let found = algorithm_name(info.content_type);
        return Err(Error::Unsupported(format!("the CMS file holds {found}, not SignedData")));
    }
    let data: SignedData<'_> =
        info.content.decode_as_encoding(EncodingRules::Ber).map_err(Error::decoding(WHAT))?;
    if data.content.content_type != ID_DATA {
        let found = algorithm_name(data.content.content_type);
        return Err(Error::Unsupported(format!("the CMS file signs {found}, not plain data")));
    }
    let certificates = certificates(&data.certificates.unwrap_or_default())?;
    let signers = hss_signers(
        Format::Cms,
        data.signer_infos.0.as_slice(),
        |info| signer(info, &certificates),
        |info| algorithm_name(info.signature_algorithm.oid),
    )?;
    let payload = data.content.content.map(Vec::from);
    Ok(Envelope { format: Format::Cms, payload, certificates, signers })
}

/// The X.509 certificates among `CertificateChoices` (RFC 5652, section 10.2.2).
fn certificates(choices: &[AnyRef<'_>]) -> Result<Vec<Certificate>> {
    check_count(choices.len())?;
    let x509 = choices.iter().filter(|choice| choice.tag() == Tag::Sequence);
    x509.map(|choice| Certificate::from_der(&choice.to_der().map_err(Error::encoding)?)).collect()
}

/// RFC 9708, section 5.
fn signer(info: &SignerInfo, certificates: &[Certificate]) -> Result<Option<Signer>> {
    if info.signature_algorithm.oid != HSS {
        return Ok(None);
    }
    if info.signature_algorithm.parameters.is_some() {
        return Err(Error::malformed(WHAT, "its signature algorithm has parameters"));
    }
    let algorithm = DigestAlgorithm::from_oid(info.digest_alg.oid)?;
    let message = match &info.signed_attrs {
        None => Message::Content,
        Some(attributes) => Message::Attributes {
            // RFC 5652, section 5.4: they are signed as a SET, not with their implicit tag.
            der: attributes.to_der().map_err(Error::encoding)?,
            digest: ContentDigest { algorithm, value: message_digest(info, attributes)? },
        },
    };
    Ok(Some(Signer {
        signature: info.signature.as_bytes().to_vec(),
        message,
        certificate: certificates.iter().position(|it| identifies(&info.sid, it)),
    }))
}

/// Checks the signed attributes against the rest of the file, and returns the digest in them.
fn message_digest(info: &SignerInfo, attributes: &SignedAttributes) -> Result<Vec<u8>> {
    let required = |oid, name: &str| {
        let missing = || Error::malformed(WHAT, format_args!("it signs no {name} attribute"));
        only_value(attributes, oid)?.ok_or_else(missing)
    };
    let content_type = required(ID_CONTENT_TYPE, "content-type")?;
    if content_type.decode_as::<ObjectIdentifier>() != Ok(ID_DATA) {
        return Err(Error::malformed(WHAT, "its signed content type is not that of its content"));
    }
    if let Some(protection) = only_value(attributes, ID_AA_CMS_ALGORITHM_PROTECTION)? {
        let signed: AlgorithmProtection = protection.decode_as().map_err(Error::decoding(WHAT))?;
        let named = [info.digest_alg.oid, info.signature_algorithm.oid];
        if [signed.digest.oid, signed.signature.oid] != named {
            return Err(Error::malformed(WHAT, "it names other algorithms than those it signs"));
        }
    }
    let digest = required(ID_MESSAGE_DIGEST, "message-digest")?.decode_as::<OctetString>();
    Ok(digest.map_err(Error::decoding(WHAT))?.into())
}

/// The value of an attribute that may appear once, with one value (RFC 5652, section 11).
fn only_value(attributes: &SignedAttributes, oid: ObjectIdentifier) -> Result<Option<&Any>> {
    let instances = attributes.iter().filter(|attribute| attribute.oid == oid);
    match instances.map(|attribute| attribute.values.as_slice()).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [[value]] => Ok(Some(value)),
        _ => {
            let name = algorithm_name(oid);
            Err(Error::malformed(WHAT, format_args!("its attribute {name} must have one value")))
        }
    }
}

fn identifies(identifier: &SignerIdentifier, certificate: &Certificate) -> bool {
    match identifier {
        SignerIdentifier::IssuerAndSerialNumber(named) => {
            named.serial_number.as_bytes() == certificate.serial_number()
                && Name(named.issuer.clone()).matches(certificate.issuer())
        }
        SignerIdentifier::SubjectKeyIdentifier(named) => {
            certificate.key_identifier() == Some(named)
        }
    }
}

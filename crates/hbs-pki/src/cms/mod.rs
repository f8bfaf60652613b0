//! CMS SignedData (RFC 5652) with HSS signatures (RFC 9708). No standard covers XMSS in CMS.
//!
//! A [`Template`] prepares a detached signature, and [`Envelope`](crate::Envelope) reads one.

mod digest;
mod read;
mod write;

use ::cms::content_info::CmsVersion;
use ::cms::signed_data::{DigestAlgorithmIdentifiers, SignerInfos};
use const_oid::ObjectIdentifier;
use der::asn1::OctetString;
use der::{AnyRef, Sequence};
use x509_cert::AlgorithmIdentifier;

pub(crate) use self::digest::ContentDigest;
pub(crate) use self::read::{decode, recognizes};
pub use self::write::Template;

pub(crate) const WHAT: &str = "CMS file";
pub(crate) const LABELS: &[&str] = &["CMS", "PKCS7"];

/// `SignedData` (RFC 5652, section 5.1). The `cms` crate's own type decodes each certificate and
/// encodes it anew, which can change the bytes that its issuer signed.
#[derive(Sequence)]
struct SignedData<'a> {
    version: CmsVersion,
    digest_algorithms: DigestAlgorithmIdentifiers,
    content: EncapsulatedContent,
    #[asn1(context_specific = "0", tag_mode = "IMPLICIT", optional = "true")]
    certificates: Option<Vec<AnyRef<'a>>>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    revocation_lists: Option<Vec<AnyRef<'a>>>,
    signer_infos: SignerInfos,
}

/// `EncapsulatedContentInfo` (RFC 5652, section 5.2).
#[derive(Sequence)]
struct EncapsulatedContent {
    content_type: ObjectIdentifier,
    #[asn1(context_specific = "0", optional = "true")]
    content: Option<OctetString>,
}

/// `CMSAlgorithmProtection` (RFC 6211): a signed copy of the signer's algorithms.
#[derive(PartialEq, Sequence)]
struct AlgorithmProtection {
    digest: AlgorithmIdentifier,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT")]
    signature: AlgorithmIdentifier,
}

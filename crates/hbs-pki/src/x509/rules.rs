//! The rules that each certificate of a path must keep (RFC 5280, section 6.1).

use std::fmt;

use const_oid::ObjectIdentifier;
use const_oid::db::rfc5280::{
    ANY_EXTENDED_KEY_USAGE, ID_CE_BASIC_CONSTRAINTS, ID_CE_EXT_KEY_USAGE, ID_CE_KEY_USAGE,
    ID_CE_NAME_CONSTRAINTS, ID_CE_POLICY_CONSTRAINTS, ID_CE_SUBJECT_ALT_NAME, ID_KP_CODE_SIGNING,
};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{KeyUsage, KeyUsages};

use super::{Certificate, Role};
use crate::{Error, Result, Time};

/// The extensions that may be critical. An alternative name restricts nothing.
const UNDERSTOOD: [ObjectIdentifier; 4] =
    [ID_CE_BASIC_CONSTRAINTS, ID_CE_KEY_USAGE, ID_CE_EXT_KEY_USAGE, ID_CE_SUBJECT_ALT_NAME];
/// Restrictions that this crate cannot apply. RFC 5280 has authorities mark them critical, so they
/// count as critical even if they are not marked.
const ALWAYS_CRITICAL: [ObjectIdentifier; 2] = [ID_CE_NAME_CONSTRAINTS, ID_CE_POLICY_CONSTRAINTS];

/// A rule of the chain check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Each certificate is signed by its issuer's key, and a self-issued root by its own.
    Signature,
    /// Each certificate, the root too, is valid at the time of the check.
    Dates,
    /// Each issuer's name is the subject of the next certificate, up to a trusted root.
    Names,
    /// Each issuer is a certification authority.
    BasicConstraints,
    /// No authority has more authorities below it than it allows.
    PathLength,
    /// Each key is used as its key usage and its extended key usage allow.
    KeyUsage,
    /// No certificate has a critical extension that this crate does not apply.
    CriticalExtension,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Signature => "signature",
            Self::Dates => "dates",
            Self::Names => "names",
            Self::BasicConstraints => "basic constraints",
            Self::PathLength => "path length",
            Self::KeyUsage => "key usage",
            Self::CriticalExtension => "unknown critical extension",
        })
    }
}

impl Rule {
    /// The error for a certificate that breaks this rule. `how` continues the sentence.
    pub(super) fn broken_by(self, certificate: &Certificate, how: impl fmt::Display) -> Error {
        Error::Chain { rule: self, detail: format!("\"{}\" {how}", certificate.subject()) }
    }
}

/// What the first certificate of a path is to be used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Any,
    CodeSigning,
}

/// Checks all but the links of a path, which runs from a certificate up to its root.
pub(crate) fn check_path(path: &[&Certificate], at: Time, purpose: Purpose) -> Result<()> {
    let mut authorities_below = 0;
    for (position, certificate) in path.iter().enumerate() {
        check_dates(certificate, at)?;
        check_extensions(certificate)?;
        if position > 0 {
            check_authority(certificate, authorities_below)?;
            // Section 6.1.4 (l): a self-issued certificate does not count.
            authorities_below += usize::from(!certificate.is_self_issued());
        }
        check_key_usage(certificate)?;
    }
    match path {
        [signer, ..] if purpose == Purpose::CodeSigning => check_code_signing(signer, path),
        _ => Ok(()),
    }
}

/// Section 6.1.3 (a) (1).
pub(super) fn check_signature(certificate: &Certificate, issuer: &Certificate) -> Result<()> {
    if *certificate.tbs.signature() != certificate.signed.algorithm {
        return Err(Rule::Signature.broken_by(certificate, "gives two different algorithms"));
    }
    certificate.signed.verify(issuer.key()).map_err(|error| match error {
        Error::Rejected(why) => {
            let how = format_args!("is not signed by \"{}\": {why}", issuer.subject());
            Rule::Signature.broken_by(certificate, how)
        }
        Error::Unsupported(why) => {
            Error::Unsupported(format!("cannot check \"{}\": {why}", certificate.subject()))
        }
        other => other,
    })
}

/// Section 6.1.3 (a) (2).
fn check_dates(certificate: &Certificate, at: Time) -> Result<()> {
    let how = if at < certificate.not_before() {
        format!("is not yet valid at {at}: its validity starts at {}", certificate.not_before())
    } else if at > certificate.not_after() {
        format!("has expired at {at}: its validity ended at {}", certificate.not_after())
    } else {
        return Ok(());
    };
    Err(Rule::Dates.broken_by(certificate, how))
}

/// Sections 6.1.4 (o) and 6.1.5 (f).
fn check_extensions(certificate: &Certificate) -> Result<()> {
    for Extension { extn_id, critical, .. } in certificate.extensions() {
        if (*critical && !UNDERSTOOD.contains(extn_id)) || ALWAYS_CRITICAL.contains(extn_id) {
            let how = format_args!("has the extension {extn_id}, which this check cannot apply");
            return Err(Rule::CriticalExtension.broken_by(certificate, how));
        }
    }
    Ok(())
}

/// Section 6.1.4 (k) to (n).
pub(super) fn check_authority(issuer: &Certificate, authorities_below: usize) -> Result<()> {
    let Role::Ca { path_length } = issuer.role() else {
        let how = "is no certification authority (CA), so it may not sign certificates";
        return Err(Rule::BasicConstraints.broken_by(issuer, how));
    };
    if let Some(limit) = path_length.filter(|&limit| usize::from(limit) < authorities_below) {
        let how = format_args!("allows {limit} authorities below it, not {authorities_below}");
        return Err(Rule::PathLength.broken_by(issuer, how));
    }
    if issuer.key_usage.is_some_and(|usage| !usage.key_cert_sign()) {
        let how = "lacks keyCertSign, so it may not sign certificates";
        return Err(Rule::KeyUsage.broken_by(issuer, how));
    }
    Ok(())
}

/// RFC 5280, section 4.2.1.3, and RFC 9802, section 6.
fn check_key_usage(certificate: &Certificate) -> Result<()> {
    let Some(KeyUsage(usages)) = certificate.key_usage else { return Ok(()) };
    if usages.contains(KeyUsages::KeyCertSign) && certificate.role() == Role::Leaf {
        let how = "has keyCertSign, and is no certification authority (CA)";
        return Err(Rule::BasicConstraints.broken_by(certificate, how));
    }
    let signing = KeyUsages::DigitalSignature
        | KeyUsages::NonRepudiation
        | KeyUsages::KeyCertSign
        | KeyUsages::CRLSign;
    let only_signs = !usages.is_empty() && signing.contains(usages);
    if certificate.key().hash_based().is_some() && !only_signs {
        let how = "must allow signing and nothing else, as RFC 9802 demands of a hash-based key";
        return Err(Rule::KeyUsage.broken_by(certificate, how));
    }
    Ok(())
}

/// RFC 5280, sections 4.2.1.3 and 4.2.1.12. An authority's purposes also bind those below it.
fn check_code_signing(signer: &Certificate, path: &[&Certificate]) -> Result<()> {
    let signs = |usage: KeyUsage| usage.digital_signature() || usage.non_repudiation();
    if !signer.key_usage.is_none_or(signs) {
        let how = "lacks digitalSignature, so it may not sign files";
        return Err(Rule::KeyUsage.broken_by(signer, how));
    }
    let allows = |purposes: &Vec<_>| {
        purposes.contains(&ID_KP_CODE_SIGNING) || purposes.contains(&ANY_EXTENDED_KEY_USAGE)
    };
    match path.iter().find(|certificate| !certificate.purposes.as_ref().is_none_or(allows)) {
        Some(certificate) => {
            let how = "has an extended key usage without codeSigning";
            Err(Rule::KeyUsage.broken_by(certificate, how))
        }
        None => Ok(()),
    }
}

//! What `hbs inspect` says of certificates, requests and envelopes. Nothing is verified.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use hbs_keys::public;
use hbs_pki::x509::{Certificate, Request, Role, SubjectKey};
use hbs_pki::{Envelope, cose};
use serde_json::Value;

use super::envelope::read_envelope;
use crate::inspect::Facts;
use crate::output::{Output, one_line};

/// Facts about a whole file, and the certificates in it.
pub struct Description {
    file: Facts,
    certificates: Vec<Certificate>,
}

/// Describes a file that starts with `start` and goes on in `rest`, if it is of one of these kinds.
pub fn describe(path: &Path, start: &[u8], rest: impl Read) -> Result<Option<Description>> {
    if let Ok(certificates) = Certificate::decode_all(start) {
        // A file from which one hash-based key can be read is also a public key.
        let file = match public::readings(start, None) {
            Ok(keys) => Facts::of_public_key(&keys),
            Err(_) => Facts::new(vec![("kind", "certificates".into())]),
        };
        return Ok(Some(Description { file, certificates }));
    }
    let file = if let Ok(request) = Request::decode(start) {
        of_request(&request)
    } else if let Ok(Some(key)) = cose::decode_key(start) {
        Facts::of_public_key(&[key])
    } else {
        let envelope = read_envelope(path, start, rest)?.transpose();
        return Ok(envelope.with_context(|| one_line(path))?.as_ref().map(of_envelope));
    };
    Ok(Some(Description { file, certificates: Vec::new() }))
}

impl Description {
    /// In JSON, the first certificate's fields also stand at the top.
    pub fn print(&self, out: &Output) -> Result<()> {
        let mut text = self.file.to_text();
        let mut value = self.certificates.first().map_or_else(|| serde_json::json!({}), to_json);
        for (field, fact) in self.file.to_json().as_object().into_iter().flatten() {
            value[field] = fact.clone();
        }
        let count = self.certificates.len();
        for (number, certificate) in (1..).zip(&self.certificates) {
            let facts = of_certificate(certificate).to_text();
            text += &format!("\n\ncertificate {number} of {count}, not verified\n{facts}");
        }
        if count > 0 {
            value["certificates"] = self.certificates.iter().map(to_json).collect();
        }
        out.result(text, value)
    }
}

/// A certificate as every command's JSON gives it.
pub fn to_json(certificate: &Certificate) -> Value {
    of_certificate(certificate).to_json()
}

fn of_certificate(certificate: &Certificate) -> Facts {
    let path_length = match certificate.role() {
        Role::Ca { path_length } => path_length,
        _ => None,
    };
    // Other tools also leave out the byte that only holds the sign.
    let serial_number = match certificate.serial_number() {
        [0, rest @ ..] if !rest.is_empty() => rest,
        whole => whole,
    };
    Facts::new(vec![
        ("subject", certificate.subject().to_string().into()),
        ("issuer", certificate.issuer().to_string().into()),
        ("not_before", certificate.not_before().to_string().into()),
        ("not_after", certificate.not_after().to_string().into()),
        ("serial_number", hex::encode(serial_number).into()),
        ("ca", (certificate.role() != Role::Leaf).into()),
        ("path_length", path_length.into()),
        ("key_algorithm", certificate.key().algorithm().into()),
        ("key_fingerprint", fingerprint(certificate.key())),
        ("signed_with", certificate.signature_algorithm().into()),
    ])
}

fn of_request(request: &Request) -> Facts {
    Facts::new(vec![
        ("kind", "certificate_request".into()),
        ("subject", request.subject().to_string().into()),
        ("key_algorithm", request.key().algorithm().into()),
        ("key_fingerprint", fingerprint(request.key())),
    ])
}

fn fingerprint(key: &SubjectKey) -> Value {
    key.hash_based().map(public::fingerprint).into()
}

fn of_envelope(envelope: &Envelope) -> Description {
    let signature = envelope.signers()[0].signature();
    let claim = hbs_core::SignatureInfo::readings(signature).next();
    let file = Facts::new(vec![
        ("kind", "envelope".into()),
        ("format", envelope.format().to_string().into()),
        ("attached", envelope.payload().is_some().into()),
        ("payload_bytes", envelope.payload().map(<[u8]>::len).into()),
        ("signers", envelope.signers().len().into()),
        ("params", claim.map(|claim| claim.params.to_string()).into()),
        ("index", claim.map(|claim| claim.index).into()),
    ]);
    Description { file, certificates: envelope.certificates().into_iter().cloned().collect() }
}

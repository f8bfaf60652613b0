//! `hbs cert`: the commands that sign a certificate or a request.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hbs_core::PublicKey;
use hbs_keys::public::{self, DecodeError};
use hbs_pki::x509::{self, Certificate, Name, Request, Role, SubjectKey, Terms};
use hbs_pki::{Draft, Time};
use serde_json::Value;

use super::{describe, read_as, trust};
use crate::destination::Destinations;
use crate::output::{self, Output, one_line};
use crate::public_key::{self, SchemeArg};
use crate::signer::{self, KeyArgs};
use crate::status::Rejected;

const SUBJECT_HELP: &str =
    "The subject's name (RFC 4514), such as \"CN=Release key,O=Example,C=DE\"";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a self-signed root certificate; this spends one index
    Root(RootArgs),
    /// Make a certificate request (PKCS #10); this spends one index
    Request(RequestArgs),
    /// Certify another key; this spends one of the issuer's indices
    Issue(IssueArgs),
    /// Check a certificate chain against a root; revocation is not checked
    Verify(trust::VerifyArgs),
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Root(args) => args.run(out),
            Self::Request(args) => args.run(out),
            Self::Issue(args) => args.run(out),
            Self::Verify(args) => args.run(out),
        }
    }
}

#[derive(clap::Args)]
pub struct RootArgs {
    #[arg(long, value_name = "DN", help = SUBJECT_HELP)]
    subject: Name,
    #[command(flatten)]
    validity: ValidityArgs,
    /// The most intermediates in a chain below this root [default: no limit]
    #[arg(long, value_name = "N")]
    path_length: Option<u8>,
    #[command(flatten)]
    signing: SigningArgs,
}

impl RootArgs {
    fn run(self, out: &Output) -> Result<()> {
        let terms = self.validity.terms(Role::Ca { path_length: self.path_length })?;
        self.signing.sign(out, |key| Ok(x509::root(key, &self.subject, &terms)?))
    }
}

#[derive(clap::Args)]
pub struct RequestArgs {
    #[arg(long, value_name = "DN", help = SUBJECT_HELP)]
    subject: Name,
    #[command(flatten)]
    signing: SigningArgs,
}

impl RequestArgs {
    fn run(self, out: &Output) -> Result<()> {
        self.signing.sign(out, |key| Ok(x509::request(key, &self.subject)?))
    }
}

#[derive(clap::Args)]
pub struct IssueArgs {
    /// The certificate of the signing key, alone or in a bundle
    #[arg(long, value_name = "CERT")]
    issuer: PathBuf,
    /// A request, which gives the key and the name to certify
    #[arg(long, value_name = "CSR", required_unless_present = "public", conflicts_with = "public")]
    request: Option<PathBuf>,
    /// The public key to certify: hash-based, RSA, ECDSA, EdDSA, ML-DSA or SLH-DSA
    #[arg(long = "pub", value_name = "KEY", requires = "subject")]
    public: Option<PathBuf>,
    /// What a raw key in --pub is
    #[arg(long, ignore_case = true, conflicts_with = "request")]
    scheme: Option<SchemeArg>,
    /// The subject's name (RFC 4514) [default: the name in the request]
    #[arg(long, value_name = "DN")]
    subject: Option<Name>,
    #[command(flatten)]
    validity: ValidityArgs,
    /// Make an intermediate, which signs certificates, in place of a certificate for code signing
    #[arg(long)]
    ca: bool,
    /// The most further intermediates below this one
    #[arg(long, value_name = "N", requires = "ca", default_value_t = 0)]
    path_length: u8,
    #[command(flatten)]
    signing: SigningArgs,
}

impl IssueArgs {
    fn run(self, out: &Output) -> Result<()> {
        let bundle = read_as(&self.issuer, "the issuer's certificate", Certificate::decode_all)?;
        let (subject, subject_key) = self.subject()?;
        let role =
            if self.ca { Role::Ca { path_length: Some(self.path_length) } } else { Role::Leaf };
        let terms = self.validity.terms(role)?;
        self.signing.sign(out, |key| {
            let issuer = x509::certificate_of(key, &bundle).with_context(|| {
                format!("{} is not for the signing key", one_line(&self.issuer))
            })?;
            let draft = x509::issue(key, issuer, &subject, &subject_key, &terms)?;
            if terms.not_after() > issuer.not_after() {
                output::warn(format_args!(
                    "the issuer's certificate ends first, at {}; from then on this chain is not valid",
                    issuer.not_after()
                ));
            }
            if subject_key == *issuer.key() {
                output::warn("the certificate is for the issuer's own key");
            }
            Ok(draft)
        })
    }

    /// The name and the key to certify.
    fn subject(&self) -> Result<(Name, SubjectKey)> {
        match (&self.request, &self.public, &self.subject) {
            (Some(path), _, subject) => {
                let request = verified_request(path)?;
                Ok((subject.as_ref().unwrap_or(request.subject()).clone(), request.key().clone()))
            }
            (None, Some(path), Some(subject)) => Ok((subject.clone(), self.key_in(path)?)),
            _ => bail!("give --request, or --pub with --subject"),
        }
    }

    fn key_in(&self, path: &Path) -> Result<SubjectKey> {
        public_key::load(path, |bytes| {
            // Of a classical certificate and its chain, the issuer's key would be the one found.
            let count = Certificate::decode_all(bytes).map_or(0, |bundle| bundle.len());
            ensure!(count <= 1, "it holds {count} certificates; give only the one that you mean");
            match public::decode(bytes, self.scheme.map(Into::into)) {
                Err(DecodeError::Algorithm(_)) => Ok(SubjectKey::decode(bytes)?),
                hash_based => Ok(SubjectKey::from(&hash_based?)),
            }
        })
    }
}

fn verified_request(path: &Path) -> Result<Request> {
    let request = read_as(path, "a request", Request::decode)?;
    let name = one_line(path);
    match request.verify() {
        Ok(()) => {}
        Err(error) if error.is_verdict() => {
            bail!(Rejected(format!("the request {name} is rejected: {error}")))
        }
        Err(error) => bail!(
            "cannot check the request {name}: {error}; check it with `openssl req -verify -pubkey \
             -noout`, and give the key that this prints with --pub"
        ),
    }
    if request.asks_for_extensions() {
        output::warn(format_args!("the extensions that {name} asks for are not copied"));
    }
    Ok(request)
}

#[derive(clap::Args)]
struct ValidityArgs {
    /// For how many days the certificate is valid
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    days: u32,
    /// When it becomes valid: 2031-05-17 or 2031-05-17T09:30:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    not_before: Option<Time>,
}

impl ValidityArgs {
    fn terms(&self, role: Role) -> Result<Terms> {
        let now = Time::now()?;
        let not_before = self.not_before.unwrap_or(now);
        let not_after = not_before.plus_days(self.days)?;
        if not_after < now {
            output::warn(format_args!("the certificate has already expired, at {not_after}"));
        }
        Ok(Terms::new(role, not_before, not_after))
    }
}

/// What these commands sign.
trait Document {
    fn to_pem(&self) -> String;
    fn to_json(&self) -> Value;
    /// One line for the user.
    fn summary(&self) -> String;
}

impl Document for Certificate {
    fn to_pem(&self) -> String {
        self.to_pem()
    }

    fn to_json(&self) -> Value {
        describe::to_json(self)
    }

    fn summary(&self) -> String {
        format!("certificate for {}, valid until {}", self.subject(), self.not_after())
    }
}

impl Document for Request {
    fn to_pem(&self) -> String {
        self.to_pem()
    }

    fn to_json(&self) -> Value {
        serde_json::json!({ "subject": self.subject().to_string() })
    }

    fn summary(&self) -> String {
        format!("request for {}", self.subject())
    }
}

#[derive(clap::Args)]
struct SigningArgs {
    /// The new PEM file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    key: KeyArgs,
}

impl SigningArgs {
    /// Opens the key, has `prepare` make its last checks, and only then spends an index.
    fn sign<T: Document>(
        &self,
        out: &Output,
        prepare: impl FnOnce(&PublicKey) -> Result<Draft<'static, T>>,
    ) -> Result<()> {
        let name = one_line(&self.out);
        // `mktemp` leaves an empty file for the command to fill.
        let has_content = fs::metadata(&self.out).is_ok_and(|it| it.is_file() && it.len() > 0);
        ensure!(
            !has_content,
            "{name} exists, and is not overwritten; choose another name, or remove it"
        );
        let target = Destinations::sparing(self.key.files()).claim(&self.out)?;

        let mut signer = self.key.open()?;
        let mut draft = prepare(signer.public_key())?;
        let signed = signer.sign(&self.out, draft.message())?;
        let facts = signer.facts(&signed);
        let remaining = signer.remaining();
        signer.close();
        let document =
            draft.finish(&signed.signature).with_context(|| signer::lost(signed.index))?;
        signer::deliver(&signed, &target, document.to_pem().as_bytes())?;

        let mut value = document.to_json();
        value["file"] = self.out.to_string_lossy().into();
        for (field, fact) in facts {
            value[field] = fact;
        }
        let summary = document.summary();
        out.result(
            format_args!("{name}: {summary}\nindex {}, {remaining} remaining", signed.index),
            value,
        )
    }
}

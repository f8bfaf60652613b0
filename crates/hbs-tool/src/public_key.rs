//! Reading public keys, and `hbs pubkey`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hbs_core::{PublicKey, Scheme};
use hbs_keys::shared::SharedKey;
use hbs_keys::{KeyInfo, public};
use hbs_pki::cose;
use hbs_pki::x509::Certificate;
use serde_json::json;

use crate::output::{self, Output};
use crate::{input, shared};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum SchemeArg {
    Lms,
    Hss,
    Xmss,
    Xmssmt,
}

impl From<SchemeArg> for Scheme {
    fn from(scheme: SchemeArg) -> Self {
        match scheme {
            SchemeArg::Lms => Self::Lms,
            SchemeArg::Hss => Self::Hss,
            SchemeArg::Xmss => Self::Xmss,
            SchemeArg::Xmssmt => Self::XmssMt,
        }
    }
}

/// A scheme as `--scheme` and JSON spell it.
pub fn scheme_word(scheme: Scheme) -> String {
    scheme.to_string().to_lowercase().replace('^', "")
}

/// The public key in a file: in any encoding, or in a signing key.
pub fn read(path: &Path, scheme: Option<SchemeArg>) -> Result<PublicKey> {
    load(path, |bytes| Ok(public::decode(bytes, scheme.map(Scheme::from))?))
}

/// As `read`, but gives both readings of a raw key that XMSS and XMSS^MT both accept.
pub fn readings(path: &Path, scheme: Option<SchemeArg>) -> Result<Vec<PublicKey>> {
    load(path, |bytes| Ok(public::readings(bytes, scheme.map(Scheme::from))?))
}

/// A key, and the file that it came from.
pub struct KeyReading {
    pub path: PathBuf,
    pub key: PublicKey,
}

/// The [`readings`] of several files, as keys to trust.
pub fn read_all(paths: &[PathBuf], scheme: Option<SchemeArg>) -> Result<Vec<KeyReading>> {
    let mut all = Vec::new();
    for path in paths {
        let keys = load(path, |bytes| {
            let keys = public::readings(bytes, scheme.map(Scheme::from))?;
            if Certificate::recognizes(bytes) {
                output::warn(format_args!(
                    "{} is a certificate, and only its key is used: its signature, dates and \
                     issuer are not checked; `hbs cert verify` checks them",
                    output::one_line(path)
                ));
            }
            Ok(keys)
        })?;
        all.extend(keys.into_iter().map(|key| KeyReading { path: path.clone(), key }));
    }
    Ok(all)
}

/// Gives `decode` a file's bytes. A signing key and a COSE_Key come as the DER of their public key.
pub fn load<T>(path: &Path, decode: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = input::start_of(path, shared::open_file_or_variable(path)?, public::MAX_LEN)?;
    let key = match KeyInfo::recognizes(&bytes) {
        true => Ok(Some(KeyInfo::read(input::key_file(path)?)?.public)),
        false if SharedKey::recognizes(&bytes) => {
            Ok(Some(SharedKey::parse(&bytes, path)?.info().public))
        }
        false => cose::decode_key(&bytes),
    };
    let decoded = match key {
        Ok(Some(key)) => decode(&public::to_der(&key)),
        Ok(None) => decode(&bytes),
        Err(error) => Err(error.into()),
    };
    decoded.with_context(|| format!("cannot use {} as a public key", path.display()))
}

/// The key's set. An HSS key names only that of its top level.
pub fn set_name(key: &PublicKey) -> String {
    let key = key.verifying_key();
    key.params().map_or_else(|| key.top().to_string(), |params| params.to_string())
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The RFC's wire format
    Raw,
    /// The wire format in hex
    Hex,
    /// An X.509 SubjectPublicKeyInfo
    Der,
    /// A SubjectPublicKeyInfo in PEM
    Pem,
    /// A COSE_Key (RFC 8778), in binary
    Cose,
    /// The wire format as a C array
    C,
    /// The wire format as a Rust constant
    Rust,
    /// The SHA-256 by which an image names the key, in hex: the hash to burn into a device's OTP
    KeyHash,
}

#[derive(clap::Args)]
pub struct Args {
    /// A signing key, a public key or a certificate
    key: PathBuf,
    /// The encoding to print
    #[arg(long, default_value = "pem", ignore_case = true)]
    format: Format,
    /// The scheme of a raw key; `lms` also strips the HSS prefix from a key of one level
    #[arg(long, ignore_case = true)]
    scheme: Option<SchemeArg>,
    /// The name of the C array or the Rust constant
    #[arg(long, default_value = "hbs_public_key")]
    name: String,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let name = &self.name;
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ensure!(
            is_word && name.starts_with(|c: char| !c.is_numeric()),
            "--name `{name}` is no identifier; use letters, digits and `_`, and no digit first"
        );
        let key = read(&self.key, self.scheme)?;
        let raw = key.as_bytes();
        let title = format!("{} public key, {}", key.scheme(), set_name(&key));
        let length = raw.len();
        let rows = rows(raw);
        let text = match self.format {
            Format::Raw if !out.is_json() => return out.bytes(raw),
            Format::Der if !out.is_json() => return out.bytes(&public::to_der(&key)),
            Format::Cose if !out.is_json() => return out.bytes(&cose::encode_key(&key)?),
            Format::Cose => hex::encode(cose::encode_key(&key)?),
            Format::Raw | Format::Hex => hex::encode(raw),
            Format::Der => hex::encode(public::to_der(&key)),
            Format::Pem => public::to_pem(&key),
            Format::KeyHash => hex::encode(hbs_boot::build::key_hash(&key)),
            Format::C => {
                format!(
                    "/* {title} */\nstatic const unsigned char {name}[{length}] = {{\n{rows}}};"
                )
            }
            Format::Rust => {
                format!(
                    "/// {title}\npub const {}: [u8; {length}] = [\n{rows}];",
                    name.to_uppercase()
                )
            }
        };
        out.result(text.trim_end(), json!({ "scheme": scheme_word(key.scheme()), "key": text }))
    }
}

fn rows(bytes: &[u8]) -> String {
    let row = |row: &[u8]| row.iter().map(|byte| format!(" {byte:#04x},")).collect::<String>();
    bytes.chunks(16).map(|bytes| format!("   {}\n", row(bytes))).collect()
}

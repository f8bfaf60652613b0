//! `hbs inspect`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hbs_core::{PublicKey, SignatureInfo};
use hbs_keys::public::{self, DecodeError};
use hbs_keys::shared::SharedKey;
use hbs_keys::{Error, KeyInfo};
use serde_json::Value;

use crate::firmware::{self, foreign};
use crate::output::{self, Output};
use crate::public_key::{scheme_word, set_name};
use crate::shared::{self, DatabaseArgs};
use crate::{image, input, pki, signature_file, signer};

#[derive(clap::Args)]
pub struct Args {
    /// A signing key, a public key, certificates, a request, a signature, CMS, COSE or a firmware image
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseArgs,
}

/// Named facts, in the order in which people read them.
pub struct Facts(Vec<(&'static str, Value)>);

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let mut source = shared::open_file_or_variable(&self.file)?;
        let bytes = input::start_of(&self.file, &mut source, public::MAX_LEN)?;
        if KeyInfo::recognizes(&bytes) {
            return Facts::of_key(&read_key(input::key_file(&self.file)?)?).print(out);
        }
        if SharedKey::recognizes(&bytes) {
            let key = SharedKey::parse(&bytes, &self.file)?;
            return self.database.facts(&key, &self.file)?.print(out);
        }
        if let Some(description) = pki::describe(&self.file, &bytes, &mut source)? {
            return description.print(out);
        }
        let signature = signature_file::wire_format(&bytes);
        let claims: Vec<_> = SignatureInfo::readings(&signature).collect();
        // Base64 can look like S-records, and an image can have the length of an XMSS signature.
        let is_wrapped_signature = signature.len() != bytes.len();
        let name = self.file.display();
        let facts = match public::readings(&bytes, None) {
            Ok(keys) => Facts::of_public_key(&keys),
            Err(_) if firmware::recognizes(&bytes) && !is_wrapped_signature => {
                return image::inspect(&self.file, bytes.chain(source), out);
            }
            Err(_) if !claims.is_empty() => Facts::of_signature(&claims, signature.len()),
            Err(DecodeError::OtherKind(kind)) => bail!("{name} is {kind}, which hbs does not read"),
            Err(DecodeError::Unknown | DecodeError::TooLong | DecodeError::Key(_)) => {
                let kind = foreign::name(&bytes).map(|kind| format!("; it is {kind}"));
                bail!(
                    "{name} is no whole key, certificate, signature or image{}",
                    kind.unwrap_or_default()
                )
            }
            Err(error) => return Err(error).context(name.to_string()),
        };
        facts.print(out)
    }
}

/// Reads a signing key's facts, even if its witness cannot be read.
fn read_key(path: &Path) -> Result<KeyInfo> {
    let asked = signer::custody().and_then(|custody| Ok(custody.inspect(path)?));
    asked.or_else(|error| match error.downcast_ref() {
        Some(Error::NoStateFolder | Error::Witness(_) | Error::WitnessDamaged(_)) => {
            output::warn(format_args!("{error:#}"));
            KeyInfo::read(path).context("the key")
        }
        _ => Err(error),
    })
}

/// One value if all readings agree, and else all of them.
fn agreed<T: Into<Value>>(readings: impl Iterator<Item = T>) -> Value {
    let mut values: Vec<Value> = readings.map(Into::into).collect();
    values.dedup();
    if values.len() == 1 { values.remove(0) } else { values.into() }
}

impl Facts {
    pub fn new(facts: Vec<(&'static str, Value)>) -> Self {
        Self(facts)
    }

    pub fn of_key(key: &KeyInfo) -> Self {
        Self(vec![
            ("kind", "signing_key".into()),
            ("scheme", scheme_word(key.params.scheme()).into()),
            ("params", key.params.to_string().into()),
            ("public_key", hex::encode(key.public.as_bytes()).into()),
            ("fingerprint", public::fingerprint(&key.public).into()),
            ("signature_bytes", key.params.signature_len().into()),
            ("encrypted", key.encrypted.into()),
            ("first_index", key.range.start.into()),
            ("next_index", key.next_index.into()),
            ("end_index", key.range.end.into()),
            ("remaining", key.remaining().into()),
            ("may_not_sign", key.refusal.as_ref().map(ToString::to_string).into()),
        ])
    }

    pub fn of_public_key(keys: &[PublicKey]) -> Self {
        Self(vec![
            ("kind", "public_key".into()),
            ("scheme", agreed(keys.iter().map(|key| scheme_word(key.scheme())))),
            ("params", agreed(keys.iter().map(set_name))),
            ("levels", agreed(keys.iter().map(|key| key.verifying_key().levels()))),
            ("public_key", agreed(keys.iter().map(|key| hex::encode(key.as_bytes())))),
            ("fingerprint", agreed(keys.iter().map(public::fingerprint))),
        ])
    }

    fn of_signature(claims: &[SignatureInfo], length: usize) -> Self {
        Self(vec![
            ("kind", "signature".into()),
            ("scheme", agreed(claims.iter().map(|claim| scheme_word(claim.params.scheme())))),
            ("params", agreed(claims.iter().map(|claim| claim.params.to_string()))),
            ("index", agreed(claims.iter().map(|claim| claim.index))),
            ("signature_bytes", length.into()),
        ])
    }

    /// Replaces a fact, or adds it at the end.
    pub fn with(mut self, name: &'static str, value: Value) -> Self {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, old)) => *old = value,
            None => self.0.push((name, value)),
        }
        self
    }

    pub fn to_json(&self) -> Value {
        self.0.iter().cloned().collect()
    }

    fn print(&self, out: &Output) -> Result<()> {
        out.result(self.to_text(), self.to_json())
    }

    pub fn to_text(&self) -> String {
        let known = self.0.iter().filter(|(_, value)| !value.is_null());
        let line = |(name, value): &(&str, _)| match *name {
            "kind" => format!("{name:16} {}", show(value).replace('_', " ")),
            _ => format!("{:16} {}", name.replace('_', " "), show(value)),
        };
        known.map(line).collect::<Vec<_>>().join("\n")
    }
}

fn show(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Value::Array(readings) => readings.iter().map(show).collect::<Vec<_>>().join(" or "),
        other => other.to_string(),
    }
}

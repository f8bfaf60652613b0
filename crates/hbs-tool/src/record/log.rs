//! `hbs key log`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, ensure};
use hbs_core::PublicKey;
use hbs_keys::record::{Entry, Gap, Record};
use hbs_keys::{Error, KeyInfo};
use serde_json::{Value, json};

use super::{audit, printable};
use crate::output::{self, Output};
use crate::shared::DatabaseArgs;
use crate::status::Rejected;
use crate::{public_key, signer};

/// The end of the year 9999, after which RFC 3339 has no dates.
const LAST_TIME: Duration = Duration::from_secs(253_402_300_799);
/// The entries in one write. A long record is never held as text or as JSON all at once.
const CHUNK_LEN: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// A key file, a shared key, or the public key of a shared key
    #[arg(long, value_name = "KEY")]
    key: PathBuf,
    /// Signatures, images, certificates or envelopes to look up, in place of the list
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    database: DatabaseArgs,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let (public, record) = self.read_record()?;
        if !self.files.is_empty() {
            return audit::run(&self.files, &public, &record, out);
        }
        match out.is_json() {
            true => print_json(&record, out)?,
            false => print_text(&record, out)?,
        }
        let signed_twice =
            |[a, b]: &&[Entry; 2]| a.index == b.index && a.signature_digest != b.signature_digest;
        match record.entries.array_windows().find(signed_twice) {
            Some([entry, _]) => Err(Rejected(audit::reuse(entry.index)).into()),
            None => Ok(()),
        }
    }

    fn read_record(&self) -> Result<(PublicKey, Record)> {
        let custody = signer::custody()?;
        let public = match self.database.shared_key(&self.key)? {
            Some(shared) => shared.info().public,
            None => match KeyInfo::read(&self.key) {
                Err(Error::NotAKey(_)) => self.public_key()?,
                key_file => {
                    self.database.refuse_for_key_file(&self.key)?;
                    return Ok((key_file?.public, custody.record(&self.key)?));
                }
            },
        };
        let record = self.database.pool(&custody, &public, &self.key)?.record()?;
        Ok((public, record))
    }

    fn public_key(&self) -> Result<PublicKey> {
        let public = public_key::read(&self.key, None)?;
        ensure!(
            self.database.is_named(),
            "a public key does not say which record to read; name the key file, or give --database"
        );
        Ok(public)
    }
}

pub fn time_of(entry: &Entry) -> String {
    let time = entry.time.clamp(UNIX_EPOCH, UNIX_EPOCH + LAST_TIME);
    humantime::format_rfc3339_seconds(time).to_string()
}

pub fn to_json(entry: &Entry) -> Value {
    json!({
        "index": entry.index,
        "digest": hex::encode(entry.digest),
        "time": time_of(entry),
        "name": entry.name,
        "signer": entry.signer,
    })
}

fn print_json(record: &Record, out: &Output) -> Result<()> {
    out.bytes(b"{\n  \"signatures\": [")?;
    let mut separator = "";
    for chunk in record.entries.chunks(CHUNK_LEN) {
        let mut text = String::new();
        for entry in chunk {
            write!(text, "{separator}\n    {}", to_json(entry))?;
            separator = ",";
        }
        out.bytes(text.as_bytes())?;
    }
    let gap = |Gap { indices, retired, .. }: &Gap| json!({ "first_index": indices.start, "end_index": indices.end, "retired": retired });
    let gaps: Value = record.gaps.iter().map(gap).collect();
    let warnings = json!(output::warnings());
    out.bytes(format!("\n  ],\n  \"gaps\": {gaps},\n  \"warnings\": {warnings}\n}}\n").as_bytes())
}

fn print_text(record: &Record, out: &Output) -> Result<()> {
    for chunk in record.entries.chunks(CHUNK_LEN) {
        let mut text = String::new();
        for entry in chunk {
            let digest = hex::encode(entry.digest);
            write!(text, "{}  {}  {digest}  ", entry.index, time_of(entry))?;
            writeln!(text, "{}  {}", printable(&entry.signer), printable(&entry.name))?;
        }
        out.bytes(text.as_bytes())?;
    }
    let mut text = String::new();
    for Gap { indices, retired, .. } in &record.gaps {
        let fate = if *retired { "retired" } else { "burnt" };
        writeln!(text, "{} to {}: {fate}", indices.start, indices.end - 1)?;
    }
    writeln!(text, "{} on record", record.entries.len())?;
    out.bytes(text.as_bytes())
}

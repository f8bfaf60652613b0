//! `hbs key log FILE...`: is each signature on record, and do two of them share an index?

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hbs_core::{PublicKey, SoftEngine};
use hbs_keys::Error;
use hbs_keys::record::{Entry, Record};
use serde_json::{Value, json};

use super::{log, printable};
use crate::after::{self, Release};
use crate::output::{self, Output};
use crate::signature_file;
use crate::status::Rejected;

/// A signature that the user has named.
struct Exhibit<'a> {
    path: &'a Path,
    index: u64,
    signature: Vec<u8>,
    /// Whether it verifies under the key; `None` if the file that it signs is not beside it.
    authentic: Option<bool>,
    /// Its own entry in the record.
    entry: Option<&'a Entry>,
    /// Whether the record has another signature with its index.
    has_rival: bool,
}

pub fn reuse(index: u64) -> String {
    format!("index {index} has signed twice, so signatures can be forged; replace the key")
}

pub fn run(files: &[PathBuf], key: &PublicKey, record: &Record, out: &Output) -> Result<()> {
    let mut exhibits = Vec::new();
    for path in files {
        let found = Exhibit::all_in(path, key, record);
        exhibits.extend(found.with_context(|| output::one_line(path))?);
    }

    let mut by_index: BTreeMap<u64, Vec<&Exhibit>> = BTreeMap::new();
    for exhibit in exhibits.iter().filter(|exhibit| exhibit.authentic != Some(false)) {
        by_index.entry(exhibit.index).or_default().push(exhibit);
    }
    // Two copies of one signature are no reuse.
    by_index
        .retain(|_, same| same.iter().any(|it| it.has_rival || it.signature != same[0].signature));

    let mut lines: Vec<_> = exhibits.iter().map(Exhibit::verdict).collect();
    let mut reused = Vec::new();
    for (index, same) in &by_index {
        let names: Vec<_> = same.iter().map(|exhibit| output::one_line(exhibit.path)).collect();
        lines.push(format!("index {index} is in more than one signature: {}", names.join(", ")));
        let names: Vec<_> = same.iter().map(|exhibit| exhibit.path.to_string_lossy()).collect();
        reused.push(json!({ "index": index, "files": names }));
    }
    let checked: Vec<_> = exhibits.iter().map(Exhibit::to_json).collect();
    out.result(lines.join("\n"), json!({ "checked": checked, "reused": reused }))?;

    if let Some((&index, same)) = by_index.first_key_value() {
        let is_proved = same.iter().all(|it| it.authentic.is_some() || it.entry.is_some());
        let proviso = if is_proved { "" } else { "if these signatures are all this key's, " };
        return Err(Rejected(format!("{proviso}{}", reuse(index))).into());
    }
    let missing = exhibits.iter().filter(|exhibit| exhibit.entry.is_none()).count();
    ensure!(missing == 0, Rejected(format!("not on record: {missing} of {}", exhibits.len())));
    Ok(())
}

impl<'a> Exhibit<'a> {
    /// The signatures by `key` in a file.
    fn all_in(path: &'a Path, key: &PublicKey, record: &'a Record) -> Result<Vec<Self>> {
        ensure!(path.is_file(), "no such file; a signature cannot come through a pipe here");
        let message = after::file_beside(path).filter(|file| file.is_file());
        let alone = signature_file::read(path)?;
        if message.is_none() && signature_file::claim(key, &alone).is_some() {
            return Ok(vec![Self::new(path, key, record, alone, None)?]);
        }
        let mut found = Vec::new();
        let absent =
            || anyhow!("it is no signature of this key's set, or its file is not beside it");
        let mut release = Release::receive(path, || message.ok_or_else(absent))?;
        release.show(key, |message, signature| {
            let authentic = match hbs_keys::verify(&mut SoftEngine::new(), key, message, signature)
            {
                Err(Error::Rejected(_)) => false,
                verdict => verdict.map(|()| true)?,
            };
            found.push(Self::new(path, key, record, signature.to_vec(), Some(authentic))?);
            Ok(())
        })?;
        ensure!(!found.is_empty(), "it has no signature by this key");
        Ok(found)
    }

    fn new(
        path: &'a Path,
        key: &PublicKey,
        record: &'a Record,
        signature: Vec<u8>,
        authentic: Option<bool>,
    ) -> Result<Self> {
        let reading = signature_file::claim(key, &signature);
        let reading = reading.context("it is no signature of this key's set")?;
        let entries = record.at(reading.index);
        let entry = entries.iter().find(|entry| entry.is_of(&signature));
        let has_rival = entries.iter().any(|entry| !entry.is_of(&signature));
        Ok(Self { path, index: reading.index, signature, authentic, entry, has_rival })
    }

    fn verdict(&self) -> String {
        let standing = match self.entry {
            Some(entry) => format!(
                "on record: {}, signed by {} at {}",
                printable(&entry.name),
                printable(&entry.signer),
                log::time_of(entry)
            ),
            None if self.has_rival => "NOT on record, which has another signature there".into(),
            None => "NOT on record".into(),
        };
        let caveat = match self.authentic {
            Some(false) => "; it does not verify with this key and its file",
            None if self.entry.is_none() => "; not verified, as its file is not beside it",
            _ => "",
        };
        format!("{}: index {}, {standing}{caveat}", output::one_line(self.path), self.index)
    }

    fn to_json(&self) -> Value {
        json!({
            "file": self.path.to_string_lossy(),
            "index": self.index,
            "on_record": self.entry.is_some(),
            "authentic": self.authentic,
            "entry": self.entry.map(log::to_json),
        })
    }
}

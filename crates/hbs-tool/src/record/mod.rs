//! The commands that read a key's record: `hbs key log`, `hbs key parts` and `hbs key label`.

mod audit;
mod log;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use hbs_keys::KeyInfo;
use hbs_keys::record::{Description, Label, Part};
use serde_json::json;

use crate::output::{self, Output};
use crate::shared::DatabaseArgs;
use crate::signer::{self, LockArgs};

/// Signals are put off after a split or a share, so its note waits only this long for the lock.
const NOTE_WAIT: Duration = Duration::from_secs(2);

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a key's signatures, or check that signatures and images are on record
    Log(log::Args),
    /// List the known parts of a key that was split or shared
    Parts {
        /// Any part of the key
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        #[command(flatten)]
        database: DatabaseArgs,
    },
    /// Give a key file a label on this machine
    Label {
        /// The key file
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        /// Its name in `hbs key parts`
        #[arg(value_name = "TEXT")]
        label: Label,
        #[command(flatten)]
        lock: LockArgs,
    },
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Log(args) => args.run(out),
            Self::Parts { key, database } => list_parts(&key, &database, out),
            Self::Label { key, label, lock } => {
                lock.custody()?.label(&key, Some(label.clone()))?;
                let text = format!("{}: {}", output::one_line(&key), printable(label.as_str()));
                out.result(text, json!({ "key": key.to_string_lossy(), "label": label.as_str() }))
            }
        }
    }
}

/// What the record says about a message of this name. `HBS_SIGNER` names who signs.
pub fn describe(name: &Path) -> Description {
    let mut description = Description::named(name.to_string_lossy());
    if let Some(signer) = env::var_os("HBS_SIGNER").filter(|signer| !signer.is_empty()) {
        description.signer = signer.to_string_lossy().into_owned();
    }
    description
}

/// Puts on record where a part lies after a split or a share. That work is done, so a failure here
/// is only a warning.
pub fn note_part(path: &Path, key: &KeyInfo, label: Option<Label>) {
    if !key.range.is_empty()
        && let Err(error) =
            signer::custody().and_then(|it| Ok(it.lock_timeout(NOTE_WAIT).label(path, label)?))
    {
        output::warn(format_args!("`hbs key parts` will not name {}: {error:#}", path.display()));
    }
}

fn list_parts(path: &Path, database: &DatabaseArgs, out: &Output) -> Result<()> {
    let custody = signer::custody()?;
    let shared = database.shared_key(path)?;
    let key = shared.as_ref().map_or_else(|| KeyInfo::read(path), |key| Ok(key.info()))?;
    let has_pool = shared.is_some() || database.is_named();
    let mut pool = has_pool.then(|| database.pool(&custody, &key.public, path)).transpose()?;
    let parts = custody.parts(&key, path, pool.as_mut())?;

    let line = |part: &Part| {
        let place = printable(part.place.as_deref().unwrap_or("an unknown place"));
        let label = part.label.as_ref().map(|label| format!(" ({})", printable(label.as_str())));
        format!(
            "{} to {}: at most {} remaining, in {place}{}",
            part.indices.start,
            part.indices.end - 1,
            part.remaining,
            label.unwrap_or_default()
        )
    };
    let value = |part: &Part| {
        json!({
            "first_index": part.indices.start,
            "end_index": part.indices.end,
            "remaining": part.remaining,
            "label": part.label.as_ref().map(Label::as_str),
            "place": part.place,
        })
    };
    let text = parts.iter().map(line).collect::<Vec<_>>().join("\n");
    out.result(text, json!({ "parts": parts.iter().map(value).collect::<Vec<_>>() }))
}

/// Text from a record, which cannot add a line or steer a terminal.
fn printable(text: &str) -> String {
    output::one_line(Path::new(text))
}

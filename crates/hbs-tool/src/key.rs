//! `hbs keygen` and `hbs key`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hbs_core::Params;
use hbs_keys::{ForeignKey, KeyInfo, NewKey};
use serde_json::json;

use crate::engine::EngineArgs;
use crate::inspect::Facts;
use crate::output::{self, Output};
use crate::passphrase::{self, PassphraseArgs};
use crate::public_key;
use crate::signer::custody;

#[derive(clap::Args)]
pub struct KeygenArgs {
    /// The parameter set: XMSS-SHA2_10_256, XMSSMT-SHA2_20/4_256,
    /// LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4, or HEIGHT/W for each HSS level as in 10/4,5/8
    #[arg(long, value_name = "SPEC")]
    params: Params,
    #[command(flatten)]
    new: NewKeyArgs,
}

#[derive(clap::Args)]
pub struct NewKeyArgs {
    /// Write NAME.key and NAME.pub; neither may exist
    #[arg(long, value_name = "NAME")]
    out: PathBuf,
    /// Encrypt the seed; also implied by a passphrase in a file or in HBS_PASSPHRASE
    #[arg(long)]
    encrypt: bool,
    #[command(flatten)]
    passphrase: PassphraseArgs,
    /// The upper levels of each tree to keep in NAME.key.cache [default: 10 to 16, by height]
    #[arg(long, value_name = "N")]
    cache_levels: Option<u8>,
    #[command(flatten)]
    engine: EngineArgs,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Move unused indices into another key file: a backup, or a second site
    Split {
        /// The key to take them from
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        /// How many to move, from the top of its range
        #[arg(long, value_name = "N")]
        count: u64,
        /// Write OTHER.key, which may not exist
        #[arg(long, value_name = "OTHER")]
        out: PathBuf,
    },
    /// Skip forward, past all that the witness has seen spent and further if told
    Advance {
        /// The key
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        /// Skip this many indices beyond those that the witness knows
        #[arg(long, value_name = "N", conflicts_with = "to")]
        count: Option<u64>,
        /// Skip at least the indices below this one
        #[arg(long, value_name = "INDEX")]
        to: Option<u64>,
    },
    /// Take over a key of cisco/hash-sigs, xmss-reference or pyhsslms
    Import {
        /// The other tool's private key
        file: PathBuf,
        /// Its public key [default: the .pub beside a .prv]
        #[arg(long = "pub", value_name = "KEY")]
        public: Option<PathBuf>,
        #[command(flatten)]
        new: NewKeyArgs,
    },
    /// Set, change or remove a key's passphrase
    Passphrase {
        /// The key
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        #[command(flatten)]
        old: PassphraseArgs,
        /// Take the new passphrase from this file's first line, not from a prompt
        #[arg(long, value_name = "FILE", conflicts_with = "remove")]
        new_passphrase_file: Option<PathBuf>,
        /// Store the seed in the clear
        #[arg(long)]
        remove: bool,
    },
}

/// `NAME.key`, also when the user has typed the `.key`.
fn key_path(name: &Path) -> Result<PathBuf> {
    let is_folder = name.to_string_lossy().ends_with(std::path::is_separator);
    ensure!(name.file_name().is_some() && !is_folder, "--out needs a name, not just a folder");
    let typed = name.extension().is_some_and(|extension| extension == "key");
    Ok(if typed { name.to_owned() } else { name.with_added_extension("key") })
}

fn summary(path: &Path, key: &KeyInfo) -> String {
    let (path, remaining) = (path.display(), key.remaining());
    match remaining {
        0 => format!("{path}: used up"),
        _ => {
            format!(
                "{path}: {remaining} remaining, indices {} to {}",
                key.next_index,
                key.range.end - 1
            )
        }
    }
}

fn report(out: &Output, path: &Path, key: &KeyInfo) -> Result<()> {
    out.result(summary(path, key), Facts::of_key(key).to_json())
}

impl NewKeyArgs {
    fn new_key(&self) -> Result<NewKey> {
        let mut new = NewKey::at(key_path(&self.out)?);
        new.public_path = Some(new.path.with_extension("pub"));
        new.passphrase = self.passphrase.for_new_key(self.encrypt)?;
        new.cache_levels = self.cache_levels;
        Ok(new)
    }
}

impl KeygenArgs {
    pub fn run(self, out: &Output) -> Result<()> {
        let (mut engine, new) = (self.new.engine.open_for_secrets()?, self.new.new_key()?);
        let key = custody()?.generate(self.params, &new, &mut engine)?;
        engine.report_cycles();
        let encrypted = if key.encrypted { ", encrypted" } else { "" };
        let (own, public) = (summary(&new.path, &key), new.path.with_extension("pub"));
        let text = format!("{own}{encrypted}\n{}: {}", public.display(), key.params);
        out.result(text, Facts::of_key(&key).to_json())
    }
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Split { key, count, out: other } => {
                let (other, mut file) = (key_path(&other)?, custody()?.open(&key)?);
                let moved = file.split(count, &other)?;
                let kept = file.info();
                let text = format!("{}\n{}", summary(&key, &kept), summary(&other, &moved));
                let [kept, moved] = [kept, moved].map(|key| Facts::of_key(&key).to_json());
                out.result(text, json!({ "kept": kept, "moved": moved }))
            }
            Self::Advance { key, count, to } => {
                let mut file = custody()?.open(&key)?;
                match to {
                    Some(index) => file.advance(index)?,
                    None => file.skip(count.unwrap_or(0))?,
                }
                report(out, &key, &file.info())
            }
            Self::Import { file, public, new } => import(&file, public, &new, out),
            Self::Passphrase { key, old, new_passphrase_file, remove } => {
                let old = old.of_key(&key)?;
                let new = match new_passphrase_file {
                    _ if remove => None,
                    Some(path) => Some(passphrase::from_file(&path)?),
                    None => Some(passphrase::choose("--new-passphrase-file")?),
                };
                let mut file = custody()?.open(&key)?;
                file.change_passphrase(old.as_ref(), new.as_ref())?;
                let state = if remove { "not encrypted" } else { "encrypted" };
                let facts = Facts::of_key(&file.info()).to_json();
                out.result(format_args!("{}: {state}", key.display()), facts)
            }
        }
    }
}

fn import(file: &Path, public: Option<PathBuf>, args: &NewKeyArgs, out: &Output) -> Result<()> {
    let beside = Some(file.with_extension("pub"))
        .filter(|beside| file.extension().is_some_and(|e| e == "prv") && beside.exists());
    let public = public.or(beside);
    let keys = public.as_ref().map(|path| public_key::readings(path, None)).transpose()?;
    let foreign = ForeignKey::read(file, &keys.unwrap_or_default())?;

    let (mut engine, mut new) = (args.engine.open_for_secrets()?, args.new_key()?);
    // Importing NAME.prv as NAME keeps the NAME.pub that it was checked against.
    let real = |path: &PathBuf| path.canonicalize().ok();
    let checked = public.as_ref().and_then(real);
    new.public_path.take_if(|path| checked.is_some() && real(path) == checked);
    let key = custody()?.import(&foreign, &new, &mut engine)?;

    let (tool, was) = (foreign.tool(), foreign.next_index());
    if key.next_index != was {
        output::note(format_args!("moved on from index {was} to the next unused top-level leaf"));
    }
    output::warn(format_args!(
        "retire {} now, with every copy of it: if {tool} signs with it again, a one-time key is \
         used twice and signatures can be forged",
        file.display()
    ));
    report(out, &new.path, &key)
}

//! `hbs keygen` and `hbs key`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hbs_core::Params;
use hbs_keys::record::Label;
use hbs_keys::{ForeignKey, KeyFile, KeyInfo, NewKey};
use serde_json::json;

use crate::after::AfterArgs;
use crate::engine::EngineArgs;
use crate::inspect::Facts;
use crate::output::{self, Output};
use crate::passphrase::{self, PassphraseArgs};
use crate::signer::{LockArgs, custody};
use crate::{public_key, record, shared};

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
    Split(SplitArgs),
    /// Skip the indices that the witness or --after shows to be spent, and more if told
    Advance(AdvanceArgs),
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
    Passphrase(ChangePassphraseArgs),
    #[command(flatten)]
    Shared(shared::Command),
    #[command(flatten)]
    Record(record::Command),
}

#[derive(clap::Args)]
pub struct SplitArgs {
    /// The key to take the indices from
    #[arg(long, value_name = "NAME.key")]
    key: PathBuf,
    /// How many to move, from the top of its range
    #[arg(long, value_name = "N")]
    count: u64,
    /// Write OTHER.key, which must not exist
    #[arg(long, value_name = "OTHER")]
    out: PathBuf,
    /// A name for the new part in `hbs key parts`
    #[arg(long, value_name = "TEXT")]
    label: Option<Label>,
    #[command(flatten)]
    after: AfterArgs,
    #[command(flatten)]
    lock: LockArgs,
}

#[derive(clap::Args)]
pub struct AdvanceArgs {
    /// The key
    #[arg(long, value_name = "NAME.key")]
    key: PathBuf,
    /// Skip this many indices beyond those that are known to be spent
    #[arg(long, value_name = "N", conflicts_with = "to")]
    count: Option<u64>,
    /// Skip at least the indices below this one
    #[arg(long, value_name = "INDEX")]
    to: Option<u64>,
    #[command(flatten)]
    after: AfterArgs,
    #[command(flatten)]
    lock: LockArgs,
}

#[derive(clap::Args)]
pub struct ChangePassphraseArgs {
    /// The key
    #[arg(long, value_name = "NAME.key")]
    key: PathBuf,
    #[command(flatten)]
    old: PassphraseArgs,
    /// Take the new passphrase from this file's first line, not from a prompt
    #[arg(long, value_name = "FILE", conflicts_with = "remove")]
    new_passphrase_file: Option<PathBuf>,
    /// Store the seed unencrypted
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    lock: LockArgs,
}

/// `NAME.key`, also when the user has typed the `.key`.
pub fn key_path(name: &Path) -> Result<PathBuf> {
    let is_folder = name.to_string_lossy().ends_with(std::path::is_separator);
    ensure!(name.file_name().is_some() && !is_folder, "--out needs a name, not just a folder");
    let typed = name.extension().is_some_and(|extension| extension == "key");
    Ok(if typed { name.to_owned() } else { name.with_added_extension("key") })
}

pub fn summary(path: &Path, key: &KeyInfo) -> String {
    let path = path.display();
    let remaining = key.remaining();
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
        let mut engine = self.new.engine.open_for_secrets()?;
        let new = self.new.new_key()?;
        let key = custody()?.generate(self.params, &new, &mut engine)?;
        engine.report_cycles();
        let encrypted = if key.encrypted { ", encrypted" } else { "" };
        let own = summary(&new.path, &key);
        let public = new.path.with_extension("pub");
        let text = format!("{own}{encrypted}\n{}: {}", public.display(), key.params);
        out.result(text, Facts::of_key(&key).to_json())
    }
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Split(args) => args.run(out),
            Self::Advance(args) => args.run(out),
            Self::Import { file, public, new } => import(&file, public, &new, out),
            Self::Passphrase(args) => args.run(out),
            Self::Shared(command) => command.run(out),
            Self::Record(command) => command.run(out),
        }
    }
}

impl SplitArgs {
    fn run(self, out: &Output) -> Result<()> {
        let other = key_path(&self.out)?;
        let mut after = self.after.receive()?;
        let mut file = self.lock.custody()?.open(&self.key)?;
        after.show_to(&mut file)?;
        let moved = file.split(self.count, &other)?;
        let kept = unlock(file);
        record::note_part(&self.key, &kept, None);
        record::note_part(&other, &moved, self.label);
        let text = format!("{}\n{}", summary(&self.key, &kept), summary(&other, &moved));
        let [kept, moved] = [kept, moved].map(|key| Facts::of_key(&key).to_json());
        out.result(text, json!({ "kept": kept, "moved": moved }))
    }
}

impl AdvanceArgs {
    fn run(self, out: &Output) -> Result<()> {
        let mut after = self.after.receive()?;
        let mut file = self.lock.custody()?.open(&self.key)?;
        let offered = file.info().next_index;
        let released = after.show_to(&mut file)?;
        match self.to {
            Some(index) => file.advance(index)?,
            None => file.skip(self.count.unwrap_or(0))?,
        }
        let key = unlock(file);
        if let Some(index) = released.filter(|&index| index >= offered) {
            output::warn(format_args!(
                "this copy is older than the signature with index {index}. If a part was split off \
                 since the copy was made, do not sign with it: it still covers that part's indices"
            ));
        }
        report(out, &self.key, &key)
    }
}

impl ChangePassphraseArgs {
    fn run(self, out: &Output) -> Result<()> {
        let old = self.old.of_key(&self.key)?;
        let new = match &self.new_passphrase_file {
            _ if self.remove => None,
            Some(path) => Some(passphrase::from_file(path)?),
            None => Some(passphrase::choose("--new-passphrase-file")?),
        };
        let mut file = self.lock.custody()?.open(&self.key)?;
        file.change_passphrase(old.as_ref(), new.as_ref())?;
        let state = if self.remove { "not encrypted" } else { "encrypted" };
        let facts = Facts::of_key(&unlock(file)).to_json();
        out.result(format_args!("{}: {state}", self.key.display()), facts)
    }
}

/// Unlocks a key before the result is printed, since standard output may be a pipe that waits.
pub fn unlock(file: KeyFile) -> KeyInfo {
    file.info()
}

fn import(file: &Path, public: Option<PathBuf>, args: &NewKeyArgs, out: &Output) -> Result<()> {
    let beside = Some(file.with_extension("pub"))
        .filter(|beside| file.extension().is_some_and(|e| e == "prv") && beside.exists());
    let public = public.or(beside);
    let keys = public.as_ref().map(|path| public_key::readings(path, None)).transpose()?;
    let foreign = ForeignKey::read(file, &keys.unwrap_or_default())?;

    let mut engine = args.engine.open_for_secrets()?;
    let mut new = args.new_key()?;
    // Importing NAME.prv as NAME keeps the NAME.pub that it was checked against.
    let real = |path: &PathBuf| path.canonicalize().ok();
    let checked = public.as_ref().and_then(real);
    new.public_path.take_if(|path| checked.is_some() && real(path) == checked);
    let key = custody()?.import(&foreign, &new, &mut engine)?;

    let tool = foreign.tool();
    let was = foreign.next_index();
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

//! `hbs key share` and `hbs key recover`.

use std::path::PathBuf;

use anyhow::Result;
use hbs_keys::record::Label;
use serde_json::json;

use super::DatabaseArgs;
use crate::after::AfterArgs;
use crate::inspect::Facts;
use crate::key::{key_path, summary, unlock};
use crate::output::{self, Output};
use crate::signer::{self, LockArgs};
use crate::{public_key, record};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Move unused indices into a database, so that many machines can sign at once
    Share(ShareArgs),
    /// Let a database sign again after a restore or a failover
    Recover(RecoverArgs),
}

#[derive(clap::Args)]
pub struct ShareArgs {
    /// The key file to take them from
    #[arg(long, value_name = "NAME.key")]
    key: PathBuf,
    /// How many to move, from the top of its range
    #[arg(long, value_name = "N")]
    count: u64,
    /// Write the shared key to OTHER.key, unless an earlier share has written it
    #[arg(long, value_name = "OTHER")]
    out: PathBuf,
    /// A name for these indices in `hbs key parts`
    #[arg(long, value_name = "TEXT")]
    label: Option<Label>,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    after: AfterArgs,
    #[command(flatten)]
    lock: LockArgs,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("remedy").required(true))]
pub struct RecoverArgs {
    /// The shared key, or its public key
    #[arg(long, value_name = "KEY")]
    key: PathBuf,
    /// Give up every unused index in the database; `hbs key share` then adds new ones
    #[arg(long, group = "remedy", conflicts_with = "after")]
    retire: bool,
    /// Keep the indices after a failover to a synchronous replica; if that replica lacks any
    /// commit, one-time keys sign twice
    #[arg(long, group = "remedy")]
    vouch: bool,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    after: AfterArgs,
}

impl Command {
    pub fn run(self, out: &Output) -> Result<()> {
        match self {
            Self::Share(args) => args.run(out),
            Self::Recover(args) => args.run(out),
        }
    }
}

impl ShareArgs {
    fn run(self, out: &Output) -> Result<()> {
        let shared_key = key_path(&self.out)?;
        let database = self.database.open()?;
        let mut after = self.after.receive()?;
        let mut file = self.lock.custody()?.open(&self.key)?;
        after.show_to(&mut file)?;
        let moved = file.share(self.count, &shared_key, self.label, database)?;
        let kept = unlock(file);
        record::note_part(&self.key, &kept, None);

        let text = format!(
            "{}\n{}: indices {} to {} are in the database",
            summary(&self.key, &kept),
            output::one_line(&shared_key),
            moved.start,
            moved.end - 1
        );
        let shared = json!({
            "key": shared_key.to_string_lossy(),
            "first_index": moved.start,
            "end_index": moved.end,
        });
        out.result(text, json!({ "kept": Facts::of_key(&kept).to_json(), "shared": shared }))
    }
}

impl RecoverArgs {
    fn run(self, out: &Output) -> Result<()> {
        let public = public_key::read(&self.key, None)?;
        let mut pool = self.database.pool(&signer::custody()?, &public, &self.key)?;
        if self.retire {
            let retired = pool.retire()?;
            let text =
                format!("{retired} indices are retired; run `hbs key share` to add new ones");
            return out.result(text, json!({ "retired": retired, "remaining": 0 }));
        }
        super::show_after(&mut self.after.receive()?, &public, &mut pool)?;
        if !pool.vouch()? {
            output::warn("the database shows no failover, so nothing was changed");
        }
        let remaining = pool.account()?.remaining();
        out.result(
            format!("{remaining} remaining"),
            json!({ "retired": 0, "remaining": remaining }),
        )
    }
}

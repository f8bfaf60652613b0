//! Shared keys: where their text comes from, and which database has their indices.

mod commands;
mod open_key;

use std::env;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hbs_core::{PublicKey, SoftEngine};
use hbs_keys::shared::{Pool, SharedKey};
use hbs_keys::{Custody, KeyInfo};
use hbs_postgres::Database;
use serde_json::{Value, json};
use zeroize::Zeroizing;

pub use self::commands::Command;
pub use self::open_key::OpenKey;
use crate::after::After;
use crate::inspect::Facts;
use crate::{input, output, signer};

const URL_VARIABLE: &str = "HBS_DATABASE_URL";
/// `env:NAME` stands for the text in that environment variable.
const VARIABLE_PREFIX: &str = "env:";

#[derive(clap::Args)]
pub struct DatabaseArgs {
    /// The PostgreSQL database that holds a shared key's indices [default: HBS_DATABASE_URL]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

impl DatabaseArgs {
    /// An empty URL counts as none: it is how a pipeline's missing secret looks.
    fn url(&self) -> Option<String> {
        let url = self.database.clone().or_else(|| env::var(URL_VARIABLE).ok());
        url.filter(|url| !url.trim().is_empty())
    }

    pub fn is_named(&self) -> bool {
        self.url().is_some()
    }

    /// Nothing is sent until the database is used.
    pub fn open(&self) -> Result<Database> {
        let url = self.url().with_context(|| {
            format!("a shared key needs its database; name it with --database or {URL_VARIABLE}")
        })?;
        Ok(Database::new(&url)?)
    }

    /// The indices of `key`, which messages call `name`.
    pub fn pool(&self, custody: &Custody, key: &PublicKey, name: &Path) -> Result<Pool> {
        Ok(custody.pool(key, name, self.open()?))
    }

    /// The shared key that `--key` names, or `None` if it names something else.
    pub fn shared_key(&self, name: &Path) -> Result<Option<SharedKey>> {
        if let Some(text) = variable(name)? {
            return Ok(Some(SharedKey::parse(&text, name)?));
        }
        // A pipe can be read only once, so it is read only where it can be a shared key.
        let is_pipe = name.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        if is_pipe && self.is_named() {
            return Ok(Some(SharedKey::read(name)?));
        }
        // Whatever is wrong with another file is reported when it is opened as a key file.
        let start = name.is_file().then(|| input::start(name, SharedKey::MAX_LEN).ok()).flatten();
        let text = start.filter(|start| SharedKey::recognizes(start));
        Ok(text.map(|text| SharedKey::parse(&text, name)).transpose()?)
    }

    /// Refuses `--database` beside a key file, whose user expects a database that would not be asked.
    pub fn refuse_for_key_file(&self, key: &Path) -> Result<()> {
        if self.database.is_some() {
            KeyInfo::read(key)?;
            bail!(
                "{} is a key file, which keeps its own index; leave out --database, or use the \
                 shared key that `hbs key share` writes",
                key.display()
            );
        }
        Ok(())
    }

    /// What `hbs inspect` says of a shared key. Without a database, it leaves out the indices.
    pub fn facts(&self, key: &SharedKey, name: &Path) -> Result<Facts> {
        let info = key.info();
        let account = match self.is_named() {
            true => Some(self.pool(&signer::custody()?, &info.public, name)?.account()?),
            false => None,
        };
        if account.is_none() {
            output::warn(format_args!("give --database or {URL_VARIABLE} to see the indices"));
        }
        let account = account.as_ref();
        let range = account.and_then(|it| it.current().or(it.ranges.last()));
        let refusal = account.and_then(|account| account.refusal());
        Ok(Facts::of_key(&info)
            .with("first_index", json!(range.map(|range| range.indices.start)))
            .with("next_index", json!(range.map(|range| range.unused().start)))
            .with("end_index", json!(range.map(|range| range.indices.end)))
            .with("remaining", json!(account.map(|account| account.remaining())))
            .with("may_not_sign", json!(refusal.map(|why| why.to_string())))
            .with("shared", Value::Bool(true)))
    }
}

/// Verifies the releases, and refuses if the database has forgotten one.
pub fn show_after(after: &mut After, key: &PublicKey, pool: &mut Pool) -> Result<()> {
    let mut shows_something = None;
    after.each(key, |message, signature| {
        let is_pools = pool.require_after(&mut SoftEngine::new(), message, signature)?;
        shows_something = shows_something.max(Some(is_pools));
        Ok(())
    })?;
    if shows_something == Some(false) {
        output::warn(
            "--after: a signature from a key file or a retired range cannot show that the database \
             is up to date; also name the last one that it gave an index for",
        );
    }
    Ok(())
}

/// The text that `name` stands for, if it has the form `env:NAME`.
fn variable(name: &Path) -> Result<Option<Zeroizing<Vec<u8>>>> {
    ensure!(
        !SharedKey::recognizes(name.as_os_str().as_encoded_bytes()) || name.exists(),
        "that is a key's text, not its name; put it in a variable, and name it as env:NAME"
    );
    let Some(variable) = name.to_str().and_then(|name| name.strip_prefix(VARIABLE_PREFIX)) else {
        return Ok(None);
    };
    let text = env::var_os(variable).filter(|text| !text.is_empty());
    // The name is not shown: it may be the key itself, if a shell has expanded it.
    let text = text.context("the variable after `env:` is not set; give its name, without `$`")?;
    Ok(Some(Zeroizing::new(text.into_encoded_bytes())))
}

/// Opens a file that may be a key, or the variable that `env:NAME` names.
pub fn open_file_or_variable(name: &Path) -> Result<Box<dyn Read>> {
    match variable(name)? {
        Some(text) => Ok(Box::new(std::io::Cursor::new(text))),
        None => input::open(name),
    }
}

//! The one way to a signature, for every command that signs.
//!
//! A command receives its [messages](crate::message), [opens](KeyArgs::open) the key, makes its
//! last checks, [signs](Signer::sign), [closes](Signer::close) the key and [delivers](deliver) the
//! signature. In that order it holds no lock while it waits for a user or a pipe.

use std::cell::OnceCell;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use hbs_core::{Params, PublicKey};
use hbs_keys::record::Description;
use hbs_keys::shared::SharedKey;
use hbs_keys::{Custody, KeyInfo, Notice, OutputFile, Refusal, Signed, public};
use serde_json::{Map, Value};

use crate::after::AfterArgs;
use crate::engine::EngineArgs;
use crate::message::AtEnd;
use crate::passphrase::PassphraseArgs;
use crate::shared::{self, DatabaseArgs, OpenKey};
use crate::{input, interrupt, output, record};

/// The most indices that a batch spends ahead of its signatures, and so loses if it is cut short.
pub const MAX_RESERVED: u64 = 64;

/// Custody under this user's witnesses. Its notices go to standard error, and no signal cuts its
/// writes short.
pub fn custody() -> Result<Custody> {
    let custody = Custody::from_env()?.before_write(interrupt::defer);
    Ok(custody.on_notice(|notice| match notice {
        Notice::Waiting(_) => output::note(notice),
        _ => output::warn(notice),
    }))
}

#[derive(clap::Args)]
pub struct LockArgs {
    /// Fail after waiting this long for another signer of the key [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    lock_timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration> {
    let number = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let duration = number.and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.context("expected a number of seconds, such as 30 or 0.5")
}

impl LockArgs {
    /// As [`custody`], with the user's limit on the wait.
    pub fn custody(&self) -> Result<Custody> {
        let custody = custody()?;
        Ok(match self.lock_timeout {
            Some(limit) => custody.lock_timeout(limit),
            None => custody,
        })
    }
}

#[derive(clap::Args)]
pub struct KeyArgs {
    /// The signing key; env:NAME is a shared key in that environment variable
    #[arg(long, value_name = "NAME.key")]
    key: PathBuf,
    /// What `key` holds, once it has been read: it may be a pipe, which gives it only once.
    #[arg(skip)]
    shared: OnceCell<Option<Box<SharedKey>>>,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    after: AfterArgs,
    #[command(flatten)]
    lock: LockArgs,
    #[command(flatten)]
    passphrase: PassphraseArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl KeyArgs {
    /// The files that no output may replace, and that a look at their content would not spare.
    pub fn files(&self) -> Vec<PathBuf> {
        self.after.files().chain(self.passphrase.passphrase_file.clone()).collect()
    }

    /// Fails if the key cannot be read. It takes no lock, so a command can ask before a long wait.
    pub fn check(&self) -> Result<()> {
        if self.shared_key()?.is_some() {
            return self.database.open().map(drop);
        }
        KeyInfo::read(input::key_file(&self.key)?)?;
        self.database.refuse_for_key_file(&self.key)
    }

    /// Locks a key file, or connects to a shared key's database, and checks that the key may sign.
    /// Nothing is spent.
    pub fn open(&self) -> Result<Signer> {
        self.check()?;
        let engine = self.engine.open_for_secrets()?;
        let mut after = self.after.receive()?;
        let key = match self.shared_key()? {
            Some(key) => {
                let info = key.info();
                let passphrase = self.passphrase.of(&info, &self.key)?;
                let mut pool =
                    self.database.pool(&self.lock.custody()?, &info.public, &self.key)?;
                shared::show_after(&mut after, &info.public, &mut pool)?;
                OpenKey::Shared(pool.signer(key, engine, passphrase.as_ref())?)
            }
            None => {
                let passphrase = self.passphrase.of_key(&self.key)?;
                let mut file = self.lock.custody()?.open(&self.key)?;
                after.show_to(&mut file)?;
                OpenKey::File(file.signer(engine, passphrase.as_ref())?)
            }
        };
        Ok(Signer { key, path: self.key.clone(), expected: 1, made: 0 })
    }

    fn shared_key(&self) -> Result<Option<&SharedKey>> {
        if let Some(known) = self.shared.get() {
            return Ok(known.as_deref());
        }
        let key = self.database.shared_key(&self.key)?;
        Ok(self.shared.get_or_init(|| key.map(Box::new)).as_deref())
    }
}

/// A key that is ready to sign.
pub struct Signer {
    key: OpenKey,
    path: PathBuf,
    /// How many signatures the command wants.
    expected: u64,
    made: u64,
}

impl Signer {
    pub fn public_key(&self) -> &PublicKey {
        self.key.public_key()
    }

    pub fn params(&self) -> Params {
        self.key.params()
    }

    /// The signatures that the key can still make.
    pub fn remaining(&self) -> u64 {
        self.key.remaining()
    }

    /// Announces a batch of `count` signatures, or refuses it if fewer remain. Nothing is spent.
    pub fn expect(&mut self, count: u64) -> Result<()> {
        let remaining = self.remaining();
        if count > remaining {
            let why = Refusal::TooFew { remaining, wanted: count };
            return Err(hbs_keys::Error::Refused { path: self.path.clone(), why }.into());
        }
        self.expected = count;
        Ok(())
    }

    /// Signs `message`, which `name` stands for in errors and in the record. From the message's end
    /// on, signals are put off, so that the caller can write the signature.
    pub fn sign(&mut self, name: &Path, message: impl Read) -> Result<Signed> {
        let signed = self.reserve_and_sign(message, &record::describe(name));
        if signed.is_err() && self.expected == 1 {
            // A batch is closed after an error too, and warns then.
            self.skipped().inspect(|skipped| output::warn(skipped));
        }
        signed.with_context(|| format!("signing {}", output::one_line(name)))
    }

    fn reserve_and_sign(&mut self, message: impl Read, about: &Description) -> Result<Signed> {
        interrupt::allow(self.account());
        // A key file's last signature spends its own index, after its message has been read.
        let wanted = self.expected.saturating_sub(self.made);
        let is_shared = matches!(self.key, OpenKey::Shared(_));
        if (wanted > 1 || is_shared) && self.key.reserved().is_empty() {
            self.key.reserve(wanted.min(MAX_RESERVED))?;
            interrupt::allow(self.account());
        }
        let at_end = AtEnd::new(|| {
            interrupt::defer();
            Ok(())
        });
        let signed = self.key.sign(message.chain(at_end), about)?;
        self.made += 1;
        Ok(signed)
    }

    /// What to tell the user if the command ends now.
    fn account(&self) -> String {
        let made = match self.made {
            0 => "nothing was signed".to_owned(),
            made => format!("only the first {made} of {} files are signed", self.expected),
        };
        let skipped = self.skipped().unwrap_or_else(|| "no index is lost".to_owned());
        format!("{made}, and {skipped}")
    }

    fn skipped(&self) -> Option<String> {
        let reserved = self.key.reserved();
        match reserved.end.saturating_sub(reserved.start) {
            0 => None,
            1 => Some(format!("the reserved index {} is skipped", reserved.start)),
            _ => Some(format!(
                "the reserved indices {} to {} are skipped",
                reserved.start,
                reserved.end - 1
            )),
        }
    }

    /// The fields that the JSON of every signing command has.
    pub fn facts(&self, signed: &Signed) -> Map<String, Value> {
        let facts: [(&str, Value); _] = [
            ("index", signed.index.into()),
            ("sha256", hex::encode(signed.sha256).into()),
            ("fingerprint", public::fingerprint(self.public_key()).into()),
            ("remaining", self.remaining().into()),
            ("warnings", output::warnings().into()),
        ];
        facts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// Saves the cache, warns if the key runs low, and unlocks it.
    pub fn close(self) {
        self.skipped().inspect(|skipped| output::warn(skipped));
        self.key.close();
    }
}

/// Writes `bytes`, which hold a signature. Close the signer first if `target` may be a pipe.
pub fn deliver(signed: &Signed, target: &OutputFile, bytes: &[u8]) -> Result<()> {
    if target.is_stream() {
        interrupt::allow(lost(signed.index));
    }
    let written = target.commit(bytes);
    interrupt::defer();
    written.with_context(|| lost(signed.index))
}

/// What to add to an error that comes after an index is spent.
pub fn lost(index: u64) -> String {
    format!("index {index} is spent and its signature lost; sign again")
}

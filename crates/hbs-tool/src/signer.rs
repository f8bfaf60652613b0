//! Opening a key to sign with, for every command that signs.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hbs_core::PublicKey;
use hbs_keys::{Custody, FileSigner, KeyFile, KeyInfo, Notice, OutputFile};

use crate::engine::{Engine, EngineArgs};
use crate::passphrase::PassphraseArgs;
use crate::{input, output};

/// Custody under this user's witnesses, with notices on standard error.
pub fn custody() -> Result<Custody> {
    Ok(Custody::from_env()?.on_notice(|notice| match notice {
        Notice::Waiting(_) => output::note(notice),
        _ => output::warn(notice),
    }))
}

#[derive(clap::Args)]
pub struct KeyArgs {
    /// The signing key
    #[arg(long, value_name = "NAME.key")]
    key: PathBuf,
    /// The last released signature; refuse if the key is not past its index
    #[arg(long, value_name = "SIGNATURE")]
    after: Option<PathBuf>,
    /// The file that SIGNATURE signs [default: its name without .sig]
    #[arg(long, value_name = "FILE", requires = "after")]
    after_file: Option<PathBuf>,
    #[command(flatten)]
    passphrase: PassphraseArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl KeyArgs {
    /// Locks the key, and checks that it may sign. Nothing is spent.
    pub fn open(&self) -> Result<Signer> {
        let mut engine = self.engine.open()?;
        let passphrase = self.passphrase.of_key(&self.key)?;
        let mut file = custody()?.open(&self.key)?;
        if let Some(after) = &self.after {
            let checked = self.require_after(&mut file, &mut engine, after);
            checked.with_context(|| format!("--after {}", after.display()))?;
        }
        Ok(Signer(file.signer(engine, passphrase.as_ref())?))
    }

    fn require_after(&self, file: &mut KeyFile, engine: &mut Engine, after: &Path) -> Result<()> {
        let signature = input::signature(after)?;
        let beside = after.with_extension("");
        let message = match &self.after_file {
            Some(path) => path,
            None if after.extension().is_some_and(|e| e == "sig") && beside.exists() => &beside,
            None => {
                bail!("the file that it signs is needed to verify it; name it with --after-file")
            }
        };
        if input::is_standard(after) || input::is_standard(message) {
            bail!("the last release cannot come from standard input; name its files");
        }
        if !file.require_after(engine, input::open(message)?, &signature)? {
            output::warn(
                "--after: that signature is from another part of the key, so it cannot show that this file is the newest copy",
            );
        }
        Ok(())
    }
}

/// A key that is ready to sign.
pub struct Signer(FileSigner<Engine>);

impl Signer {
    pub fn public_key(&self) -> &PublicKey {
        self.0.public_key()
    }

    pub fn info(&self) -> KeyInfo {
        self.0.info()
    }

    /// Checks a path for the result. Call it before `sign`, so that a bad path costs no index.
    pub fn output(&self, path: &Path) -> Result<OutputFile> {
        Ok(OutputFile::check(path)?)
    }

    /// Spends `count` indices in one write.
    pub fn reserve(&mut self, count: u64) -> Result<()> {
        Ok(self.0.reserve(count)?)
    }

    /// Spends an index, durably, and returns the signature in its wire format.
    pub fn sign(&mut self, message: impl Read) -> Result<Vec<u8>> {
        Ok(self.0.sign(message)?)
    }

    /// Saves the cache, and warns if the key runs low.
    pub fn close(mut self) {
        self.0.engine_mut().report_cycles();
        self.0.close();
    }
}

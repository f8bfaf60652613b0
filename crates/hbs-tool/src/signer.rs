//! Opening a key to sign with, for every command that signs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hbs_keys::{Custody, FileSigner, KeyFile, Notice};

use crate::engine::{Engine, EngineArgs};
use crate::image::{self, Signed};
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
    /// The last released signature or image; refuse if the key is not past its index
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
    /// The files that no output may replace, and that a look at their content would not spare.
    pub fn files(&self) -> Vec<PathBuf> {
        let cache = self.key.canonicalize().ok().map(|key| key.with_added_extension("cache"));
        let passphrase = self.passphrase.passphrase_file.clone();
        [cache, passphrase, self.released_file()].into_iter().flatten().collect()
    }

    /// The file that a detached `--after` signs.
    fn released_file(&self) -> Option<PathBuf> {
        let signature = self.after.as_ref().filter(|it| it.extension().is_some_and(|e| e == "sig"));
        let beside = signature.map(|it| it.with_extension("")).filter(|beside| beside.exists());
        self.after_file.clone().or(beside)
    }

    /// Locks the key, and checks that it may sign. Nothing is spent.
    pub fn open(&self) -> Result<Signer> {
        let mut engine = self.engine.open_for_secrets()?;
        let passphrase = self.passphrase.of_key(&self.key)?;
        let mut file = custody()?.open(&self.key)?;
        if let Some(after) = &self.after {
            let checked = self.require_after(&mut file, &mut engine, after);
            checked.with_context(|| format!("--after {}", after.display()))?;
        }
        Ok(file.signer(engine, passphrase.as_ref())?)
    }

    fn require_after(&self, file: &mut KeyFile, engine: &mut Engine, after: &Path) -> Result<()> {
        ensure!(
            !input::is_standard(after)
                && !self.after_file.as_deref().is_some_and(input::is_standard),
            "the last release cannot come from standard input; name its files"
        );
        let signature = input::signature(after)?;
        let is_ours = if image::recognizes(&signature) {
            let Signed { digest, signature } = image::signature_by(after, &file.info().public)?;
            file.require_after(engine, &digest[..], &signature)?
        } else {
            let message = self.released_file().context(
                "the file that it signs is needed to verify it; name it with --after-file",
            )?;
            file.require_after(engine, input::open(&message)?, &signature)?
        };
        if !is_ours {
            output::warn(
                "--after: that signature is from another part of the key, so it cannot show that \
                 this file is the newest copy",
            );
        }
        Ok(())
    }
}

/// A key that is ready to sign.
pub type Signer = FileSigner<Engine>;

/// Saves the cache, and warns if the key runs low.
pub fn close(mut signer: Signer) {
    signer.engine_mut().report_cycles();
    signer.close();
}

/// What to add to an error that comes after an index is spent.
pub fn lost(index: u64) -> String {
    format!("index {index} is spent and its signature lost; sign again")
}

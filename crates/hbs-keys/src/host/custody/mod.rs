//! Key files, from their making to their last signature.

mod create;
mod key_file;
mod notice;
mod signer;
mod split;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

pub use self::create::NewKey;
pub use self::key_file::KeyFile;
pub use self::notice::Notice;
pub use self::signer::FileSigner;
use crate::host::contents::Contents;
use crate::host::disk::Wait;
use crate::host::witness::Witness;
use crate::{Error, KeyInfo, Result};

/// Makes and opens key files under the witnesses in one folder.
#[derive(Clone)]
pub struct Custody {
    pub(crate) folder: PathBuf,
    pub(crate) lock_timeout: Option<Duration>,
    notify: Arc<dyn Fn(Notice) + Send + Sync>,
    pub(crate) before_write: Arc<dyn Fn() + Send + Sync>,
}

impl fmt::Debug for Custody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Custody").field("folder", &self.folder).finish_non_exhaustive()
    }
}

impl Custody {
    /// Keeps witnesses in `folder`, which should not be backed up or restored along with a key.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            lock_timeout: None,
            notify: Arc::new(drop),
            before_write: Arc::new(|| ()),
        }
    }

    /// Keeps witnesses where the `hbs` command does: in `$HBS_STATE_DIR`, else in
    /// `$XDG_STATE_HOME/hbs`, else in `~/.local/state/hbs`.
    pub fn from_env() -> Result<Self> {
        let var = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let state = || {
            let xdg = var("XDG_STATE_HOME").filter(|path| path.is_absolute());
            xdg.or_else(|| Some(env::home_dir()?.join(".local/state")))
        };
        let folder = var("HBS_STATE_DIR").or_else(|| Some(state()?.join("hbs")));
        folder.map(Self::new).ok_or(Error::NoStateFolder)
    }

    /// Calls `notify` with whatever the user should hear of. Otherwise notices are dropped.
    pub fn on_notice(self, notify: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self { notify: Arc::new(notify), ..self }
    }

    /// Waits at most `limit` for another signer of a key, and then fails with [`Error::Busy`].
    /// Otherwise there is no limit.
    pub fn lock_timeout(self, limit: Duration) -> Self {
        Self { lock_timeout: Some(limit), ..self }
    }

    /// Calls `hook` before each write of a key file, and each lease. A program that handles signals can put them
    /// off from there, so that a cancelled job finishes the write and loses no indices.
    pub fn before_write(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { before_write: Arc::new(hook), ..self }
    }

    /// Reads a key file and asks its witness, without waiting for a signer or writing anything.
    pub fn inspect(&self, path: &Path) -> Result<KeyInfo> {
        // Read in this order, the key file is never behind the witness because of a running signer.
        let witness = Witness::read(&self.folder, &Contents::read(path)?.public)?;
        let contents = Contents::read(path)?;
        Ok(KeyInfo { refusal: witness.objection(&contents), ..contents.info() })
    }

    pub(crate) fn notice(&self, notice: Notice) {
        (self.notify)(notice);
    }

    /// Starts the clock on a wait for the key file at `key`.
    pub(crate) fn wait_for<'a>(&'a self, key: &'a Path) -> Wait<'a> {
        Wait::new(key, self.lock_timeout, || self.notice(Notice::Waiting(key.to_owned())))
    }
}

/// Where the cache of the key file at `path` lies.
fn cache_path(path: &Path) -> PathBuf {
    path.with_added_extension("cache")
}

//! Exclusive locks, which end with the process at the latest.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::{Access, require_regular, sibling, step};
use crate::{Error, Result};

/// How often a wait with a limit tries the lock again.
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// How one operation waits for the locks of a key.
pub(crate) struct Wait<'a> {
    key: &'a Path,
    limit: Option<Duration>,
    started: Instant,
    on_wait: Option<Box<dyn FnOnce() + 'a>>,
}

impl<'a> Wait<'a> {
    /// Waits at most `limit` for all locks together, and calls `on_wait` before the first wait.
    pub fn new(key: &'a Path, limit: Option<Duration>, on_wait: impl FnOnce() + 'a) -> Self {
        Self { key, limit, started: Instant::now(), on_wait: Some(Box::new(on_wait)) }
    }

    /// Locks `file`, which was opened from `path`.
    pub(super) fn lock(&mut self, file: &File, path: &Path) -> Result<()> {
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(()),
                Err(TryLockError::Error(error)) => return Err(Error::io("lock", path)(error)),
                Err(TryLockError::WouldBlock) => {}
            }
            if let Some(on_wait) = self.on_wait.take() {
                on_wait();
            }
            match self.limit {
                None => return file.lock().map_err(Error::io("lock", path)),
                Some(limit) if self.started.elapsed() >= limit => {
                    return Err(Error::Busy { path: self.key.to_owned(), waited: limit });
                }
                Some(_) => thread::sleep(RETRY_INTERVAL),
            }
        }
    }
}

/// A lock on the empty file `.NAME.lock` beside a path.
///
/// It also guards a path where no file is yet, and it is the only lock that version 0.1.0 takes.
/// Deleting the empty file breaks it on Unix, so [`Held`](super::Held) locks the guarded file too.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    /// Takes the lock that guards `path`.
    pub fn acquire(path: &Path, wait: &mut Wait) -> Result<Self> {
        let path = sibling(path, "lock");
        let file = step("lock", &path, || {
            require_regular(&path)?;
            let mut options = OpenOptions::new();
            Access::Shared.apply(options.write(true).create(true).truncate(false));
            #[cfg(windows)]
            {
                // Without FILE_SHARE_DELETE, nobody can delete the file while it is open.
                const FILE_SHARE_READ_WRITE: u32 = 0b11;
                std::os::windows::fs::OpenOptionsExt::share_mode(
                    &mut options,
                    FILE_SHARE_READ_WRITE,
                );
            }
            // Another user may have made the file; reading it is enough to lock it.
            options.open(&path).or_else(|error| File::open(&path).or(Err(error)))
        })?;
        wait.lock(&file, &path)?;
        Ok(Self { _file: file })
    }
}

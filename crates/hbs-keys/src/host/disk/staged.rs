//! A file that appears whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Access, exchange, fault, folder_of, remove_staged, step, sync, sync_folder};
use crate::{Error, Result};

/// The next content of a path. Dropped or killed before it is published, it changes nothing.
///
/// On Linux it has no name while it is written, so not even a kill leaves a part of it behind.
pub(crate) struct Staged {
    file: File,
    path: PathBuf,
    temporary: PathBuf,
    /// Whether `temporary` exists and is ours.
    named: bool,
}

impl Staged {
    /// Stages a path that others may write at the same time.
    pub fn new(path: &Path, access: Access) -> Result<Self> {
        let unique = getrandom::u64().map_err(Error::random)?;
        Self::create(path, folder_of(path).join(format!(".hbs-{unique:016x}.tmp")), access)
    }

    /// Stages a path that the caller has locked. The temporary name is then fixed, so whatever a
    /// killed process left there is removed, and old copies of a key do not pile up.
    pub fn locked(path: &Path, access: Access) -> Result<Self> {
        Self::create(path, remove_staged(path)?, access)
    }

    /// Stages a path under this temporary name.
    pub(super) fn create(path: &Path, temporary: PathBuf, access: Access) -> Result<Self> {
        let (file, named) = step("create", path, || {
            if !fault::plain_file_system()
                && let Some(file) = unnamed::create(folder_of(path), access)
            {
                return Ok((file, false));
            }
            let mut options = OpenOptions::new();
            access.apply(options.read(true).write(true).create_new(true));
            Ok((options.open(&temporary)?, true))
        })?;
        keep_owner(&file, path);
        Ok(Self { file, path: path.to_owned(), temporary, named })
    }

    /// Writes the content and waits until it is on the disk.
    pub fn fill(self, bytes: &[u8]) -> Result<Self> {
        let written = fault::writer(&self.file, &self.path).write_all(bytes);
        written.map_err(Error::io("write", &self.path))?;
        step("sync", &self.path, || sync(&self.file))?;
        Ok(self)
    }

    /// Publishes the content in place of whatever is at the path.
    pub fn replace(mut self) -> Result<()> {
        self.take_temporary_name()?;
        self.rename()?;
        self.sync_name()
    }

    /// Publishes the content, unless something is at the path.
    pub fn create_new(mut self) -> Result<()> {
        self.publish_new()?;
        self.sync_name()
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    pub(super) fn temporary(&self) -> &Path {
        &self.temporary
    }

    pub(super) fn take_temporary_name(&mut self) -> Result<()> {
        if !self.named {
            step("publish", &self.path, || unnamed::link(&self.file, &self.temporary))?;
            self.named = true;
        }
        Ok(())
    }

    pub(super) fn rename(&mut self) -> Result<()> {
        step("replace", &self.path, || fs::rename(&self.temporary, &self.path))?;
        self.named = false;
        Ok(())
    }

    /// Swaps the content with the file at the path, which gets the temporary name and is left to
    /// the caller. Returns false if the system did not do that.
    pub(super) fn exchange(&mut self) -> Result<bool> {
        let swap = || Ok(exchange(&self.temporary, &self.path).is_ok());
        let is_exchanged = step("exchange", &self.path, swap)?;
        self.named = !is_exchanged;
        Ok(is_exchanged)
    }

    pub(super) fn publish_new(&mut self) -> Result<()> {
        let published = step("publish", &self.path, || match self.named {
            true => rename_new(&self.temporary, &self.path),
            false => unnamed::link(&self.file, &self.path),
        });
        match published {
            Err(Error::Io { source, path, .. }) if source.kind() == ErrorKind::AlreadyExists => {
                Err(Error::Exists(path))
            }
            other => other.map(|()| self.named = false),
        }
    }

    /// Waits until the file's new name is on the disk.
    pub(super) fn sync_name(&self) -> Result<()> {
        if cfg!(windows) {
            // There a folder cannot be synced, and flushing the file commits its rename.
            step("sync", &self.path, || sync(&self.file))?;
        }
        sync_folder(folder_of(&self.path))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if self.named {
            // The path itself is intact either way, and an earlier error is the one to report.
            let _ = fs::remove_file(&self.temporary);
        }
    }
}

/// Renames without replacing.
fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE).is_ok() {
            return Ok(());
        }
    }
    match fs::hard_link(from, to) {
        Ok(()) => fs::remove_file(from),
        Err(_) if to.symlink_metadata().is_ok() => Err(ErrorKind::AlreadyExists.into()),
        // FAT has no links, and so no atomic way to ask this.
        Err(_) => fs::rename(from, to),
    }
}

/// Signing once under `sudo` must not take the key away from its owner.
pub(super) fn keep_owner(file: &File, path: &Path) {
    #[cfg(unix)]
    if let Ok(old) = fs::metadata(path) {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only a privileged process can give a file away, and only it needs to.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()));
    }
    #[cfg(not(unix))]
    let _ = (file, path);
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    pub fn create(folder: &Path, access: Access) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(access.mode())).ok()?.into();
        // Giving it a name needs /proc, which a chroot may lack.
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::*;

    pub fn create(_folder: &Path, _access: Access) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

//! Every file operation that custody depends on.

mod append;
mod fault;
mod held;
mod lock;
mod staged;

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

#[cfg(target_vendor = "apple")]
use rustix::io::Errno;
use zeroize::Zeroizing;

pub(crate) use self::append::Appender;
pub(crate) use self::held::{Held, Next};
pub(crate) use self::lock::{Lock, Wait};
pub(crate) use self::staged::Staged;
use crate::{Error, Result};

/// Who may read a new file.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Owner,
    /// Whoever the umask allows.
    Shared,
}

impl Access {
    #[cfg(unix)]
    fn mode(self) -> u32 {
        match self {
            Self::Owner => 0o600,
            Self::Shared => 0o666,
        }
    }

    fn apply(self, options: &mut OpenOptions) -> &mut OpenOptions {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(options, self.mode());
        options
    }
}

/// Runs one operation, and names it and its path if it fails.
fn step<T>(action: &'static str, path: &Path, run: impl FnOnce() -> io::Result<T>) -> Result<T> {
    fault::before(action, path).and_then(|()| run()).map_err(Error::io(action, path))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The hidden file `.NAME.extension` beside `path`.
pub(crate) fn sibling(path: &Path, extension: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    folder_of(path).join(name).with_added_extension(extension)
}

/// The path with every symbolic link followed.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    step("open", path, || fs::canonicalize(path))
}

/// Fails if something other than a regular file is at `path`. Opening a FIFO would wait for ever.
fn require_regular(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(found) if !found.is_file() => {
            Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file; remove it"))
        }
        _ => Ok(()),
    }
}

/// Opens a regular file for reading.
pub(crate) fn open(path: &Path) -> Result<File> {
    step("read", path, || require_regular(path).and_then(|()| File::open(path)))
}

/// Reads a regular file of at most `limit` bytes; of a longer one, `limit + 1` bytes.
pub(crate) fn read_public(path: &Path, limit: usize) -> Result<Vec<u8>> {
    require_regular(path).map_err(Error::io("read", path))?;
    let mut bytes = Vec::new();
    read_into(path, limit, &mut bytes).map(|()| bytes)
}

/// As [`read_public`], for a file or a pipe that may hold a secret.
pub(crate) fn read(path: &Path, limit: usize) -> Result<Zeroizing<Vec<u8>>> {
    // A vector that never grows leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(limit + 2));
    read_into(path, limit, &mut bytes).map(|()| bytes)
}

fn read_into(path: &Path, limit: usize, bytes: &mut Vec<u8>) -> Result<()> {
    step("read", path, || File::open(path)?.take(limit as u64 + 1).read_to_end(bytes).map(drop))
}

/// Fills `buffer` from a regular file. Returns false if the file has another length.
pub(crate) fn read_exact(path: &Path, buffer: &mut [u8]) -> Result<bool> {
    step("read", path, || {
        require_regular(path)?;
        let mut file = File::open(path)?;
        let fits = file.metadata()?.len() == buffer.len() as u64;
        if fits {
            file.read_exact(buffer)?;
        }
        Ok(fits)
    })
}

/// Makes a private folder and its parents, durably.
pub(crate) fn create_folder(folder: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder_of(folder);
    if parent != folder {
        create_folder(parent)?;
    }
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    step("create", folder, || builder.recursive(true).create(folder))?;
    sync_folder(parent)
}

/// Waits until the file is on the disk.
fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS that is `F_FULLFSYNC`, which network file systems lack.
        #[cfg(target_vendor = "apple")]
        Err(error)
            if matches!(Errno::from_io_error(&error), Some(Errno::NOTSUP | Errno::NOTTY)) =>
        {
            Ok(rustix::fs::fsync(file)?)
        }
        other => other,
    }
}

/// Waits until the folder's entries are on the disk. Windows and some network file systems have no
/// such call.
fn sync_folder(folder: &Path) -> Result<()> {
    step("sync", folder, || match cfg!(unix).then(|| sync(&File::open(folder)?)) {
        Some(Err(error)) if error.kind() != ErrorKind::InvalidInput => Err(error),
        _ => Ok(()),
    })
}

/// Removes what a killed process left while it staged `path`, which the caller has locked.
pub(crate) fn remove_staged(path: &Path) -> Result<PathBuf> {
    let temporary = sibling(path, "tmp");
    remove(&temporary).map(|()| temporary)
}

/// Removes a file, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    step("remove", path, || match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    })
}

/// Fails unless a new file could be made at `path`.
pub(crate) fn check_new(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(_) => Err(Error::Exists(path.to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Staged::new(path, Access::Owner).map(drop)
        }
        Err(error) => Err(Error::io("create", path)(error)),
    }
}

/// Swaps the files under two names, atomically.
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    if !fault::plain_file_system() {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        return Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?);
    }
    let _ = (one, other);
    Err(ErrorKind::Unsupported.into())
}

/// What matters of a key file's metadata.
pub(crate) struct Stat {
    pub is_file: bool,
    pub links: u64,
    /// Whether users other than the owner have any access. Only Unix tells.
    pub exposed: bool,
}

pub(crate) fn stat(path: &Path) -> Result<Stat> {
    step("read", path, || {
        let metadata = fs::metadata(path)?;
        let is_file = metadata.is_file();
        cfg_select! {
            unix => {
                use std::os::unix::fs::MetadataExt;
                const GROUP_AND_OTHERS: u32 = 0o077;
                let exposed = metadata.mode() & GROUP_AND_OTHERS != 0;
                Ok(Stat { is_file, links: metadata.nlink(), exposed })
            }
            windows => {
                let links = match is_file {
                    true => winapi_util::file::information(&File::open(path)?)?.number_of_links(),
                    false => 1,
                };
                Ok(Stat { is_file, links, exposed: false })
            }
            _ => Ok(Stat { is_file, links: 1, exposed: false }),
        }
    })
}

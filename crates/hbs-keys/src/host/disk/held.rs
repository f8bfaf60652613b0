//! A file that is replaced only while it is still the one that was read.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use super::{Access, Staged, Wait, folder_of, require_regular, sibling, step};
use crate::{Error, Result};

/// A temporary name is `.NAME.tmp-` and this many hex digits.
const RANDOM_DIGITS: usize = 8;

/// A path, and the file that this process last read or wrote there.
///
/// On Unix the file itself is locked, and each next version is locked before it gets the name. So
/// nobody can break the lock without removing the file, which the next write notices.
pub(crate) struct Held {
    path: PathBuf,
    /// `None` while no file is at the path.
    version: Option<Version>,
}

struct Version {
    /// Windows has none: there a lock bars readers too, and an open file cannot be replaced.
    locked: Option<File>,
    bytes: Zeroizing<Vec<u8>>,
}

/// The next version of a held file. It is on the disk under a temporary name, so that publishing it
/// needs no more space.
pub(crate) struct Next {
    staged: Staged,
    bytes: Zeroizing<Vec<u8>>,
}

impl Held {
    /// Locks the file at `path`, if there is one, and reads at most `limit + 1` bytes of it.
    pub fn acquire(path: &Path, limit: usize, wait: &mut Wait) -> Result<Self> {
        let version = loop {
            let file = match step("read", path, || open_for_lock(path)) {
                Err(error) if error.is_not_found() => break None,
                opened => opened?,
            };
            if cfg!(unix) {
                wait.lock(&file, path)?;
            }
            // The process that had the lock may have put its next version at the path.
            if step("read", path, || has_name(&file, path))? {
                let bytes = step("read", path, || read_start(&file, limit))?;
                break Some(Version { locked: cfg!(unix).then_some(file), bytes });
            }
        };
        Ok(Self { path: path.to_owned(), version })
    }

    /// The file's content, or `None` if there is no file.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.version.as_ref().map(|version| &version.bytes[..])
    }

    /// Fails if the file was replaced, changed, renamed or deleted, or if one has appeared.
    pub fn check(&self) -> Result<()> {
        if self.is_at(&self.path)? { Ok(()) } else { Err(self.changed()) }
    }

    fn is_at(&self, name: &Path) -> Result<bool> {
        step("read", name, || match (&self.version, name.symlink_metadata()) {
            (version, Err(error)) if error.kind() == ErrorKind::NotFound => Ok(version.is_none()),
            (_, Err(error)) => Err(error),
            (None, Ok(_)) => Ok(!name.exists()),
            (Some(Version { locked: Some(file), bytes }), Ok(_)) => {
                Ok(has_name(file, name)? && read_start(file, bytes.len())? == *bytes)
            }
            (Some(Version { locked: None, bytes }), Ok(_)) => {
                Ok(read_start(&File::open(name)?, bytes.len())? == *bytes)
            }
        })
    }

    fn changed(&self) -> Error {
        Error::Changed(self.path.clone())
    }

    /// Writes the next version beside the file. Dropping the result changes nothing.
    pub fn stage(&self, bytes: &[u8]) -> Result<Next> {
        let random = getrandom::u32().map_err(Error::random)?;
        let temporary = sibling(&self.path, &format!("tmp-{random:0RANDOM_DIGITS$x}"));
        let mut staged = Staged::create(&self.path, temporary, Access::Owner)?;
        if cfg!(unix) {
            staged.file().lock().map_err(Error::io("lock", &self.path))?;
        }
        staged = staged.fill(bytes)?;
        staged.take_temporary_name()?;
        Ok(Next { staged, bytes: Zeroizing::new(bytes.to_vec()) })
    }

    /// Publishes `next` durably, unless [`check`](Self::check) fails. After an error,
    /// [`bytes`](Self::bytes) tells which version is at the path.
    pub fn replace(&mut self, next: Next) -> Result<()> {
        let Next { mut staged, bytes } = next;
        let locked = cfg!(unix).then(|| staged.file().try_clone()).transpose();
        let locked = locked.map_err(Error::io("lock", &self.path))?;
        self.check()?;
        if self.version.is_none() {
            staged.publish_new().map_err(|error| match error {
                Error::Exists(_) => self.changed(),
                other => other,
            })?;
        } else if staged.exchange()? {
            self.review_exchange(&staged)?;
        } else {
            // Without an exchange, a change in the moment since the check goes unnoticed.
            self.check()?;
            staged.rename()?;
        }
        self.version = Some(Version { locked, bytes });
        staged.sync_name()
    }

    /// Looks at the file that an exchange has displaced. The held one is removed. Any other came
    /// after the check, and gets its name back.
    fn review_exchange(&self, staged: &Staged) -> Result<()> {
        let displaced = staged.temporary();
        let is_expected = self.is_at(displaced).and_then(|is_held| {
            // A hard link that was made since the check would keep the old state.
            Ok(is_held && super::stat(displaced)?.links == 1)
        });
        if let Ok(true) = is_expected {
            // The new version is in place either way, and the next signer removes what is left.
            let _ = step("remove", displaced, || fs::remove_file(displaced));
            return Ok(());
        }
        let is_back = step("replace", &self.path, || super::exchange(displaced, &self.path))
            .and_then(|()| step("read", displaced, || has_name(staged.file(), displaced)));
        if let Ok(true) = is_back {
            step("remove", displaced, || fs::remove_file(displaced))?;
            is_expected?;
            return Err(self.changed());
        }
        Err(Error::Displaced { path: self.path.clone(), kept_as: self.set_aside(displaced)? })
    }

    /// The temporary files that killed processes left beside the path. One of them may be a file
    /// that an exchange had just displaced.
    pub fn leftovers(&self) -> Result<Vec<PathBuf>> {
        let folder = folder_of(&self.path);
        let prefix = sibling(&self.path, "tmp-");
        let prefix = prefix.file_name().unwrap_or_default().as_encoded_bytes();
        step("read", folder, || {
            let mut found = Vec::new();
            for entry in fs::read_dir(folder)? {
                let name = entry?.file_name();
                let random = name.as_encoded_bytes().strip_prefix(prefix).unwrap_or_default();
                if random.len() == RANDOM_DIGITS && random.iter().all(u8::is_ascii_hexdigit) {
                    found.push(folder.join(name));
                }
            }
            Ok(found)
        })
    }

    /// Gives a temporary file the visible name `NAME.displaced-RANDOM`, and returns that.
    pub fn set_aside(&self, temporary: &Path) -> Result<PathBuf> {
        let random = getrandom::u32().map_err(Error::random)?;
        let name = self.path.with_added_extension(format!("displaced-{random:0RANDOM_DIGITS$x}"));
        step("rename", temporary, || fs::rename(temporary, &name))?;
        Ok(name)
    }
}

fn open_for_lock(path: &Path) -> io::Result<File> {
    require_regular(path)?;
    // NFS locks only a file that is open for writing. Elsewhere a file of mode 0400 can be locked.
    OpenOptions::new().read(true).write(true).open(path).or_else(|_| File::open(path))
}

/// At most `limit + 1` bytes from the start of a file.
fn read_start(mut file: &File, limit: usize) -> io::Result<Zeroizing<Vec<u8>>> {
    let length = file.metadata()?.len().min(limit as u64) + 1;
    // A vector that never grows leaves no copy of a seed behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(length as usize + 1));
    file.rewind()?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether `name` leads to this open file.
#[cfg(unix)]
fn has_name(file: &File, name: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let open = file.metadata()?;
    match name.metadata() {
        Ok(named) => Ok(named.dev() == open.dev() && named.ino() == open.ino()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// No file stays open here, and only contents are compared.
#[cfg(not(unix))]
fn has_name(_file: &File, _name: &Path) -> io::Result<bool> {
    Ok(true)
}

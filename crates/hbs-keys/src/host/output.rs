//! Where a signature goes.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::host::disk::{self, Access, Staged};
use crate::{Error, KeyInfo, Result, public};

/// A path that has been checked before an index is spent on what will go there.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// A pipe or a device, which is written to and not replaced.
    stream: bool,
}

impl OutputFile {
    /// Checks that `path` can be written, and that it holds no key. Nothing is changed.
    pub fn check(path: &Path) -> Result<Self> {
        let refuse = |why| Err(Error::Output { path: path.to_owned(), why });
        let path = match fs::metadata(path) {
            Ok(found) if found.is_dir() => return refuse("it is a folder"),
            Ok(found) if !found.is_file() => return Ok(Self { path: path.into(), stream: true }),
            Ok(_) => match disk::read(path, 4096)? {
                start if KeyInfo::recognizes(&start) => return refuse("it is a signing key"),
                start if public::readings(&start, None).is_ok() => {
                    return refuse("it is a public key");
                }
                _ => disk::resolve(path)?,
            },
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let spelled = path.as_os_str().as_encoded_bytes();
                match path.file_name() {
                    Some(name) if spelled.ends_with(name.as_encoded_bytes()) => {
                        disk::resolve(disk::folder_of(path))?.join(name)
                    }
                    _ => return refuse("it names no file"),
                }
            }
            Err(error) => return Err(Error::io("write", path)(error)),
        };
        Staged::new(&path, Access::Shared)?;
        Ok(Self { path, stream: false })
    }

    /// The path, with symbolic links followed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the file whole or not at all, and waits until it is on the disk.
    pub fn commit(&self, bytes: &[u8]) -> Result<()> {
        if self.stream {
            let file = OpenOptions::new().write(true).open(&self.path);
            return file
                .and_then(|mut f| f.write_all(bytes))
                .map_err(Error::io("write", &self.path));
        }
        let staged = Staged::new(&self.path, Access::Shared)?.fill(bytes)?;
        // Without a file to replace, no temporary name is needed, and a kill can leave none.
        if self.path.symlink_metadata().is_ok() { staged.replace() } else { staged.create_new() }
    }
}

//! Where a signature goes.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::host::disk::{self, Access, Staged};
use crate::host::foreign;
use crate::host::witness::Witness;
use crate::shared::SharedKey;
use crate::{Error, KeyInfo, Result, public, record};

/// How much of a file is read to tell what it is.
const START_LEN: usize = 4096;

/// A path that has been checked before an index is spent on what will go there.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// A pipe or a device, which is written to and not replaced.
    stream: bool,
}

impl OutputFile {
    /// Checks that `path` can be written, and that it is no key and none of a key's other files.
    /// Nothing is changed.
    pub fn check(path: &Path) -> Result<Self> {
        let refuse = |why| Err(Error::Output { path: path.to_owned(), why });
        let path = match fs::metadata(path) {
            Ok(found) if found.is_dir() => return refuse("it is a folder"),
            Ok(found) if !found.is_file() => return Ok(Self { path: path.into(), stream: true }),
            Ok(_) => disk::resolve(path)?,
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
        if let Some(why) = protected(&path)? {
            return refuse(why);
        }
        Staged::new(&path, Access::Shared)?;
        Ok(Self { path, stream: false })
    }

    /// Whether the path is a pipe or a device. Writing to one can wait for its reader, so close the
    /// signer first.
    pub fn is_stream(&self) -> bool {
        self.stream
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
        if self.path.symlink_metadata().is_err() {
            return staged.create_new();
        }
        // The check may have been long ago.
        match protected(&self.path)? {
            Some(why) => Err(Error::Output { path: self.path.clone(), why }),
            None => staged.replace(),
        }
    }
}

/// Why no output may go to this path, if none may.
fn protected(path: &Path) -> Result<Option<&'static str>> {
    if let Some(why) = protected_name(path) {
        return Ok(Some(why));
    }
    if !path.is_file() {
        return Ok(None);
    }
    let start = disk::read(path, START_LEN)?;
    let contains = |text: &[u8]| start.windows(text.len()).any(|window| window == text);
    let is_pem = contains(b"-----BEGIN ") && !start.contains(&0);
    let kinds = [
        (KeyInfo::recognizes(&start), "it is a signing key"),
        (SharedKey::recognizes(&start), "it is a signing key"),
        (record::file::recognizes(&start), "it is a key's record"),
        (Witness::recognizes(&start), "it is a key's witness"),
        (foreign::recognizes(&start), "it is another tool's private key"),
        (is_pem && contains(b"PRIVATE KEY-----"), "it is a private key"),
        (public::readings(&start, None).is_ok(), "it is a public key"),
    ];
    Ok(kinds.into_iter().find_map(|(is_found, why)| is_found.then_some(why)))
}

/// As [`protected`], for the files that only their name tells, or that may not exist yet.
fn protected_name(path: &Path) -> Option<&'static str> {
    let is_hidden = path.file_name()?.as_encoded_bytes().starts_with(b".");
    match path.extension()?.to_str()? {
        "cache" if KeyInfo::read(&path.with_extension("")).is_ok() => Some("it is a key's cache"),
        "lock" if is_hidden => Some("it is a lock file"),
        "witness" => Some("it is a key's witness"),
        _ => None,
    }
}

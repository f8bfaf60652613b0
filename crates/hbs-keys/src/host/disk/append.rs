//! A text file that only grows.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::staged::keep_owner;
use super::{Access, fault, folder_of, require_regular, step, sync, sync_folder};
use crate::{Error, Result};

/// A file that takes lines at its end. Its user holds a lock that keeps other writers out.
pub(crate) struct Appender {
    file: File,
    path: PathBuf,
}

impl Appender {
    /// Opens a private file, and makes it if need be.
    pub fn open(path: &Path) -> Result<Self> {
        let file = step("open", path, || {
            require_regular(path)?;
            Access::Owner.apply(OpenOptions::new().read(true).append(true).create(true)).open(path)
        })?;
        // Signing once under `sudo` must not keep the folder's owner from signing again.
        if file.metadata().is_ok_and(|found| found.len() == 0) {
            keep_owner(&file, folder_of(path));
        }
        Ok(Self { file, path: path.to_owned() })
    }

    /// Reads from the start of a file that has just been opened.
    pub fn reader(&self) -> impl Read {
        &self.file
    }

    /// Writes whole lines, and waits until they are on the disk. If a crash has torn
    /// the last line, these start on a new line.
    pub fn append_lines(&mut self, lines: &str) -> Result<()> {
        let last = self.last_byte().map_err(Error::io("read", &self.path))?;
        let text =
            if matches!(last, None | Some(b'\n')) { lines.into() } else { format!("\n{lines}") };
        let written = fault::writer(&self.file, &self.path).write_all(text.as_bytes());
        written.map_err(Error::io("write", &self.path))?;
        step("sync", &self.path, || sync(&self.file))?;
        match last {
            None => sync_folder(folder_of(&self.path)),
            Some(_) => Ok(()),
        }
    }

    fn last_byte(&mut self) -> io::Result<Option<u8>> {
        if self.file.metadata()?.len() == 0 {
            return Ok(None);
        }
        let mut byte = [0];
        self.file.seek(SeekFrom::End(-1))?;
        self.file.read_exact(&mut byte).map(|()| Some(byte[0]))
    }
}

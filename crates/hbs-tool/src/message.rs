//! A message to sign, made ready before the key is locked.
//!
//! The message's hash starts with the index, which is known only under the lock. So a pipe is copied
//! to a private temporary file first, and no signer ever waits for another one's pipe.

use std::env;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

use crate::input::{self, unreadable};
use crate::{interrupt, output};

/// A pipe that brings no more than this needs no temporary file.
const MAX_IN_MEMORY: usize = 256 << 10;

/// Bytes that can be read without waiting, and more than once.
pub struct Message {
    path: PathBuf,
    source: Source,
}

enum Source {
    /// A file, which is opened when it is read: a batch may have more files than can be open.
    Named,
    /// Standard input that is a file, and the position at which the message starts.
    Redirected(File, u64),
    Spooled(SpooledTempFile),
}

impl Message {
    /// Takes the file at `path`, or waits for the end of a pipe. `-` is standard input.
    pub fn receive(path: &Path) -> Result<Self> {
        input::check(path)?;
        let is_standard = input::is_standard(path);
        if !is_standard && is_stored(&fs::metadata(path).with_context(|| unreadable(path))?) {
            return Ok(Self { path: path.to_owned(), source: Source::Named });
        }
        let source = match is_standard.then(redirected_input).flatten() {
            Some(mut file) => {
                let start = file.stream_position().with_context(|| unreadable(path))?;
                Source::Redirected(file, start)
            }
            None => Source::Spooled(spool(path)?),
        };
        let mut message = Self { path: path.to_owned(), source };
        if message.reader()?.read(&mut [0]).with_context(|| unreadable(path))? == 0 {
            let name = if is_standard { "standard input".into() } else { output::one_line(path) };
            output::warn(format_args!("{name} is empty; did the command that feeds it fail?"));
        }
        Ok(message)
    }

    /// The number of bytes that the message has now.
    pub fn length(&mut self) -> io::Result<u64> {
        let end = SeekFrom::End(0);
        match &mut self.source {
            Source::Named => File::open(&self.path)?.seek(end),
            Source::Redirected(file, start) => Ok(file.seek(end)?.saturating_sub(*start)),
            Source::Spooled(copy) => copy.seek(end),
        }
    }

    /// Reads the message from its start. If a file changes meanwhile, reading fails at its end.
    pub fn reader(&mut self) -> Result<Box<dyn Read + '_>> {
        let path = &self.path;
        let source = open(&mut self.source, path).with_context(|| unreadable(path))?;
        Ok(Box::new(Interruptible(source)))
    }
}

fn open<'a>(source: &'a mut Source, path: &'a Path) -> io::Result<Box<dyn Read + 'a>> {
    match source {
        Source::Named => unchanged(File::open(path)?, Some(path)),
        Source::Redirected(file, start) => {
            file.seek(SeekFrom::Start(*start))?;
            unchanged(file.try_clone()?, None)
        }
        Source::Spooled(copy) => {
            let length = copy.seek(SeekFrom::End(0))?;
            copy.rewind()?;
            Ok(Box::new(input::with_progress(copy, length)))
        }
    }
}

fn spool(path: &Path) -> Result<SpooledTempFile> {
    let mut copy = tempfile::spooled_tempfile(MAX_IN_MEMORY);
    io::copy(&mut input::open(path)?, &mut copy).with_context(|| {
        format!(
            "cannot copy {} to a temporary file in {}; if that folder is full or read-only, set \
             TMPDIR to another, or name a file instead of a pipe",
            path.display(),
            env::temp_dir().display()
        )
    })?;
    Ok(copy)
}

/// Whether this is a file or a disk, which has its bytes ready.
fn is_stored(found: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_block_device(&found.file_type()) {
        return true;
    }
    found.is_file()
}

/// Standard input, if it is a file or a disk.
#[cfg(unix)]
fn redirected_input() -> Option<File> {
    let file = File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned().ok()?);
    is_stored(&file.metadata().ok()?).then_some(file)
}

#[cfg(not(unix))]
fn redirected_input() -> Option<File> {
    None
}

/// What a write to a file alters, and what tells it from another file.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    #[cfg(unix)]
    inode: u64,
    /// Unlike the time of modification, no program can set this back.
    #[cfg(unix)]
    status_changed: [i64; 2],
}

impl From<Metadata> for Stamp {
    fn from(found: Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            length: found.len(),
            modified: found.modified().ok(),
            #[cfg(unix)]
            inode: found.ino(),
            #[cfg(unix)]
            status_changed: [found.ctime(), found.ctime_nsec()],
        }
    }
}

/// Reads `file`, and fails at its end if it has changed or no longer has this name.
fn unchanged<'a>(file: File, name: Option<&'a Path>) -> io::Result<Box<dyn Read + 'a>> {
    let before = Stamp::from(file.metadata()?);
    let content = input::with_progress(file.try_clone()?, before.length);
    Ok(Box::new(content.chain(AtEnd::new(move || {
        let now = name.map_or_else(|| file.metadata(), fs::metadata);
        match now.is_ok_and(|now| Stamp::from(now) == before) {
            true => Ok(()),
            false => Err(io::Error::other(
                "the file changed while it was read; try again when nothing writes to it any more",
            )),
        }
    }))))
}

/// Stops at a signal that cannot end the process itself, as while an accelerator holds the seed.
struct Interruptible<R>(R);

impl<R: Read> Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        interrupt::check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

/// A reader of no bytes. Chained to another, it calls a function once, at that one's end.
pub struct AtEnd<F>(Option<F>);

impl<F: FnOnce() -> io::Result<()>> AtEnd<F> {
    pub fn new(action: F) -> Self {
        Self(Some(action))
    }
}

impl<F: FnOnce() -> io::Result<()>> Read for AtEnd<F> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(()), |action| action()).map(|()| 0)
    }
}

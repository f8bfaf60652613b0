//! Files that a command writes, checked before any work is done or an index is spent.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hbs_boot::format::Header;
use hbs_core::SignatureInfo;
use hbs_keys::OutputFile;

use crate::input;

/// How much of a file is read to tell whether it is an earlier output. Every signature is shorter.
const START_LEN: usize = 128 << 10;

/// What a command writes. It replaces only a file that can be an earlier output of this kind.
pub struct Kind {
    /// With its article, for messages.
    pub name: &'static str,
    /// A file with one of these extensions counts as an earlier output, even if it is damaged.
    pub extensions: &'static [&'static str],
    /// Whether a file that starts with these bytes is of this kind.
    pub recognizes: fn(&[u8]) -> bool,
}

pub const SIGNATURE: Kind = Kind {
    name: "a signature",
    extensions: &["sig"],
    recognizes: |start| SignatureInfo::readings(start).next().is_some(),
};

/// An image as binary or as Intel HEX, or its digest.
pub const IMAGE: Kind = Kind {
    name: "an image",
    extensions: &["bin", "img", "hex", "ihex", "ihx"],
    recognizes: |start| {
        const DIGEST_LEN: usize = 32;
        start.starts_with(&Header::MAGIC) || start.starts_with(b":") || start.len() == DIGEST_LEN
    },
};

impl Kind {
    fn may_replace(&self, path: &Path) -> Result<bool> {
        let extension = path.extension().unwrap_or_default();
        if !path.is_file() || self.extensions.iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            return Ok(true);
        }
        let start = input::start(path, START_LEN)?;
        // `mktemp` leaves an empty file for the command to fill.
        Ok(start.is_empty() || (self.recognizes)(&start))
    }
}

/// Keeps a command's outputs off its inputs, and off each other.
#[derive(Default)]
pub struct Destinations {
    taken: HashSet<PathBuf>,
}

impl Destinations {
    pub fn sparing(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let taken = inputs.into_iter().filter_map(|path| path.as_ref().canonicalize().ok());
        Self { taken: taken.collect() }
    }

    /// As [`claim`](Self::claim), and also refuses a file that cannot be an earlier output.
    pub fn claim_for(&mut self, path: &Path, kind: &Kind) -> Result<OutputFile> {
        let file = self.claim(path)?;
        ensure!(
            kind.may_replace(file.path())?,
            "{} exists and is not {}, so it is not overwritten; choose another name, or remove it",
            path.display(),
            kind.name
        );
        Ok(file)
    }

    /// Checks that `path` can be written, and is no key, no file of a key and no input.
    pub fn claim(&mut self, path: &Path) -> Result<OutputFile> {
        let name = path.display();
        ensure!(
            !is_standard_output(path),
            "{name} is standard output, which carries the command's result; name a file"
        );
        let file = OutputFile::check(path)?;
        ensure!(
            self.taken.insert(file.path().to_owned()),
            "{name} would overwrite a file that this command reads or writes; choose another name"
        );
        Ok(file)
    }
}

/// Whether `path` is `-`, or any name of where standard output goes.
pub fn is_standard_output(path: &Path) -> bool {
    input::is_standard(path) || is_other_name(path).unwrap_or(false)
}

#[cfg(unix)]
fn is_other_name(path: &Path) -> std::io::Result<bool> {
    use std::io::IsTerminal;
    use std::os::fd::AsFd;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let stdout = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    let ours = stdout.metadata()?;
    let named = path.metadata()?;
    // Any number of outputs may share /dev/null.
    let discards = ours.file_type().is_char_device() && !stdout.is_terminal();
    Ok((ours.dev(), ours.ino()) == (named.dev(), named.ino()) && !discards)
}

#[cfg(not(unix))]
fn is_other_name(_: &Path) -> std::io::Result<bool> {
    Ok(false)
}

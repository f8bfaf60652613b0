//! Files that a command writes, checked before any work is done or an index is spent.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hbs_keys::OutputFile;

use crate::input;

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
    let (ours, named) = (stdout.metadata()?, path.metadata()?);
    // Any number of outputs may share /dev/null.
    let discards = ours.file_type().is_char_device() && !stdout.is_terminal();
    Ok((ours.dev(), ours.ino()) == (named.dev(), named.ino()) && !discards)
}

#[cfg(not(unix))]
fn is_other_name(_: &Path) -> std::io::Result<bool> {
    Ok(false)
}

//! Firmware that the user names.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use crate::firmware::{Firmware, Reader};
use crate::input;
use crate::message::Message;

/// Reads a file or a pipe. It fails if a file changes meanwhile.
pub fn read(path: &Path, reader: &Reader) -> Result<Firmware> {
    if !input::is_standard(path) && path.is_file() {
        read_from(path, Message::receive(path)?.reader()?, reader)
    } else {
        read_from(path, input::open(path)?, reader)
    }
}

/// Reads `source`, which is the content of `path`.
pub fn read_from(path: &Path, source: impl Read, reader: &Reader) -> Result<Firmware> {
    let stated_len = if input::is_standard(path) { 0 } else { fs::metadata(path)?.len() };
    reader.read(source, stated_len).with_context(|| path.display().to_string())
}

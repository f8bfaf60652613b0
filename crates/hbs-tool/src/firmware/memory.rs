//! Allocations as large as firmware. A lack of memory is an error here, where `Vec` would abort.

use std::hint::black_box;

use anyhow::{Context, Result};

const TOO_LITTLE: &str =
    "the firmware does not fit in memory; free some, or raise this process's limit";

/// Makes room for `more` bytes in `buffer`, and no more than that.
pub fn reserve(buffer: &mut Vec<u8>, more: usize) -> Result<()> {
    buffer.try_reserve_exact(more).ok().context(TOO_LITTLE)
}

/// Makes room for `more` items in a buffer that will go on growing.
pub fn grow<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    buffer.try_reserve(more).ok().context(TOO_LITTLE)
}

/// An empty buffer with room for `len` bytes.
pub fn buffer(len: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, len)?;
    Ok(buffer)
}

pub fn copy(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = buffer(bytes.len())?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

/// Checks that there is room for an image of about `len` bytes, before a library allocates it.
pub fn expect_free(len: usize) -> Result<()> {
    /// For the image's header and entries, and for the allocator's own needs.
    const MARGIN: usize = 1 << 20;
    black_box(buffer(len + MARGIN)?);
    Ok(())
}

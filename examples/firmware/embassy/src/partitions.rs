//! Where embassy-boot's partitions lie in the board's storage. The build script and xtask include
//! this file too.

use super::map::{INBOX, LEDGER, PAGE_SIZE, SLOT_SIZE, SLOTS};

/// A range of the storage.
#[derive(Clone, Copy)]
pub struct Span {
    /// Its start.
    pub offset: u32,
    /// Its length.
    pub size: u32,
}

/// Where the application runs.
pub const ACTIVE: Span = Span { offset: SLOTS[0], size: SLOT_SIZE - PAGE_SIZE };
/// Where an update is written. embassy-boot needs one page more here, to swap.
pub const DFU: Span = Span { offset: SLOTS[1], size: SLOT_SIZE };
/// embassy-boot's marks, and its progress in a swap.
pub const STATE: Span = Span { offset: SLOTS[0] - PAGE_SIZE, size: PAGE_SIZE };
/// The security counter and the revoked keys. On a real chip, only the bootloader may write here.
pub const COUNTER: Span = Span { offset: LEDGER, size: 2 * PAGE_SIZE };
/// Stands in for a radio or a USB port.
pub const DOWNLOAD: Span = Span { offset: INBOX, size: ACTIVE.size };

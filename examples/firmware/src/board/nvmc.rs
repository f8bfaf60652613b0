//! Nordic's flash controller, which the nRF51 and the nRF52 share.

pub const PAGE_SIZE: usize = if cfg!(feature = "microbit") { 1024 } else { 4096 };

const READY: *const u32 = 0x4001_e400 as _;
const CONFIG: *mut u32 = 0x4001_e504 as _;
const ERASEPAGE: *mut u32 = 0x4001_e508 as _;

enum Mode {
    Read = 0,
    Write = 1,
    Erase = 2,
}

/// Stores a word with the controller in `mode`, and waits for the flash to finish.
///
/// # Safety
/// `to` is `ERASEPAGE` or a word of flash, and no reference covers the flash that changes.
unsafe fn store(mode: Mode, to: *mut u32, word: u32) {
    // SAFETY: both chips have the controller's registers at these addresses, and the caller ensures
    // that `to` may be written.
    unsafe {
        CONFIG.write_volatile(mode as u32);
        cortex_m::asm::dsb();
        to.write_volatile(word);
        cortex_m::asm::dsb();
        while READY.read_volatile() & 1 == 0 {}
        CONFIG.write_volatile(Mode::Read as u32);
    }
}

/// # Safety
/// `page` starts a page of flash that nothing else refers to.
pub unsafe fn erase(page: *mut u32) {
    // SAFETY: the caller ensures that no reference covers the page.
    unsafe { store(Mode::Erase, ERASEPAGE, page as u32) }
}

/// # Safety
/// `to` starts enough words of flash that nothing else refers to.
pub unsafe fn write(to: *mut u32, words: &[[u8; 4]]) {
    for (index, word) in words.iter().enumerate() {
        // SAFETY: `index` is within `words`, and the caller ensures that no reference covers as many
        // words of flash at `to`.
        unsafe { store(Mode::Write, to.add(index), u32::from_le_bytes(*word)) }
    }
}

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
unsafe fn store(mode: Mode, to: *mut u32, word: u32) {
    // SAFETY: these are the controller's registers, and the caller vouches for `to`.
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
    // SAFETY: the caller's promise.
    unsafe { store(Mode::Erase, ERASEPAGE, page as u32) }
}

/// # Safety
/// `to` starts enough words of flash that nothing else refers to.
pub unsafe fn write(to: *mut u32, words: &[[u8; 4]]) {
    for (index, word) in words.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { store(Mode::Write, to.add(index), u32::from_le_bytes(*word)) }
    }
}

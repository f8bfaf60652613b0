//! The accelerator's registers in the CPU's address space, with the program's DMA and sleep.

use core::ffi::c_void;
use core::ptr::NonNull;

use hbs_hal::transport::mmio::{Mmio, Platform};

unsafe extern "C" {
    /// You define this and the next two functions for a library built with `HBS_ACCELERATOR=mmio`.
    ///
    /// Returns the address of the accelerator's registers, or null if there is no accelerator. Nothing
    /// else may use them during a call of the library, and that includes a second call.
    fn hbs_accelerator_registers() -> *mut c_void;

    /// Writes to `address` where the accelerator's DMA port finds these bytes, and returns 0. Clean
    /// a write-back data cache over them first; on a 32-bit Cortex-A or Cortex-R, end with a `dsb`.
    /// If the port cannot reach all of them, return any other value: the CPU then sends them.
    fn hbs_accelerator_dma_address(bytes: *const u8, len: usize, address: *mut u32) -> i32;

    /// Sleeps until the accelerator's interrupt, for about `cycles` of its clock at most. Returns how
    /// many have certainly passed. Arm a timer too: with a dead device, nothing else ends the sleep.
    /// To poll, return 0 at once.
    fn hbs_accelerator_sleep(cycles: u32) -> u32;
}

pub(crate) type Registers = Mmio<Board>;

/// The registers, unless the program names none, or names an address that cannot be theirs.
pub(super) fn registers() -> Option<Registers> {
    // SAFETY: the program defines the function as declared.
    let base = NonNull::new(unsafe { hbs_accelerator_registers() })?.cast::<u32>();
    // SAFETY: the program has the registers at `base`, and leaves them to one call at a time. A
    // driver that waits in a stream between calls makes no access, and has no command running.
    base.is_aligned().then(|| unsafe { Mmio::new(base, Board) })
}

/// The program's system around the accelerator.
pub(crate) struct Board;

impl Platform for Board {
    fn dma_address(&mut self, bytes: &[u8]) -> Option<u32> {
        let mut address = 0;
        // SAFETY: the program defines the function as declared, and both pointers are valid.
        let code =
            unsafe { hbs_accelerator_dma_address(bytes.as_ptr(), bytes.len(), &mut address) };
        (code == 0).then_some(address)
    }

    fn sleep(&mut self, cycles: u64) -> u64 {
        let cycles = u32::try_from(cycles).unwrap_or(u32::MAX);
        // SAFETY: the program defines the function as declared.
        unsafe { hbs_accelerator_sleep(cycles) }.into()
    }
}

//! What differs between boards: the flash controller, the log's way out, and how a program ends.

#[cfg_attr(feature = "mps2", path = "simulated.rs")]
#[cfg_attr(not(feature = "mps2"), path = "nvmc.rs")]
mod controller;

use core::sync::atomic::{AtomicBool, Ordering};

#[cfg(feature = "nrf52840")]
use defmt_rtt as _;
#[cfg(feature = "qemu")]
use defmt_semihosting as _;
use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};

use crate::map::{self, status};

const _: () = assert!(
    cfg!(feature = "mps2") as u8
        + cfg!(feature = "microbit") as u8
        + cfg!(feature = "nrf52840") as u8
        == 1,
    "choose one board: --no-default-features --features mps2|microbit|nrf52840"
);

/// The address of [`Flash`]'s first byte.
pub const STORAGE: u32 = if cfg!(feature = "mps2") { map::MPS2.storage } else { map::NRF.storage };

/// The flash that holds the ledger and the slots.
pub struct Flash(());

impl Flash {
    /// Returns the flash, once.
    pub fn take() -> Self {
        static TAKEN: AtomicBool = AtomicBool::new(false);
        critical_section(|| {
            assert!(!TAKEN.load(Ordering::Relaxed));
            TAKEN.store(true, Ordering::Relaxed);
        });
        Self(())
    }

    /// The whole flash, as the bus shows it.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped on every board, and only changes through `&mut self`.
        unsafe { core::slice::from_raw_parts(STORAGE as *const u8, map::STORAGE_SIZE as usize) }
    }
}

fn critical_section(work: impl FnOnce()) {
    cortex_m::interrupt::free(|_| work());
}

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len())?;
        bytes.copy_from_slice(&self.bytes()[offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        map::STORAGE_SIZE as usize
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = controller::PAGE_SIZE;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to)?;
        for page in (from..to).step_by(Self::ERASE_SIZE) {
            // SAFETY: the page is aligned and within the flash, which `&mut self` holds alone.
            unsafe { controller::erase((STORAGE + page) as *mut u32) };
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len())?;
        // SAFETY: the words are aligned and within the flash, which `&mut self` holds alone.
        unsafe { controller::write((STORAGE + offset) as *mut u32, bytes.as_chunks().0) };
        Ok(())
    }
}

/// Ends the program. QEMU exits with `status`; a board sleeps.
#[inline(never)]
pub fn halt(status: u8) -> ! {
    #[cfg(feature = "qemu")]
    semihosting::process::exit(status.into());
    #[cfg(not(feature = "qemu"))]
    {
        defmt::info!("halted with status {}", status);
        loop {
            cortex_m::asm::wfi();
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    halt(status::CRASHED)
}

#[cortex_m_rt::exception(trampoline = false)]
unsafe fn HardFault() -> ! {
    halt(status::CRASHED)
}

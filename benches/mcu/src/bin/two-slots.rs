//! `Device::choose` with a `FlashLedger`, and one trusted key of a pinned set. A case's message is
//! the whole flash: two slots, and then the ledger's two pages.
#![no_std]
#![no_main]

use core::hint::black_box;

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use hbs_boot::{Device, FlashLedger, Layout, Slot, Trust, TrustedKey};
use hbs_mcu_bench::ours::Sha256;

hbs_mcu_bench::pinned_set!();

const PAGE: u32 = 4 << 10;
/// xtask lays the flash out with the same size.
const SLOT: u32 = 264 << 10;
const LAYOUT: Layout =
    Layout { base: 0, slots: [0, SLOT], slot_size: SLOT, page_size: PAGE, align: 8 };

/// Write-protected flash, which is enough to boot a confirmed image. The compiler cannot see that
/// writes fail, so it keeps all the code that writes.
struct Flash(&'static [u8]);

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        let stored = self.0.get(offset as usize..).and_then(|rest| rest.get(..bytes.len()));
        bytes.copy_from_slice(stored.ok_or(NorFlashErrorKind::OutOfBounds)?);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.0.len()
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = PAGE as usize;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        black_box([from, to]);
        black_box(Err(NorFlashErrorKind::Other))
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        black_box((offset, bytes));
        black_box(Err(NorFlashErrorKind::Other))
    }
}

hbs_mcu_bench::measure!(cannot_panic, |case| {
    let keys = [TrustedKey::new(SCHEME, case.key)];
    let trust = Trust::<Pinned>::new(&keys);
    let Ok(device) = Device::new(Flash(case.message), LAYOUT) else { return false };
    let mut device = device.mapped(|flash| flash.0);
    let mut ledger = FlashLedger::new(2 * SLOT, PAGE);
    let mut slot_a_failed = false;
    let chosen = device.choose(&mut Sha256::new(), &trust, &mut ledger, |slot, _| {
        slot_a_failed |= slot == Slot::A;
    });
    chosen.is_ok() && !slot_a_failed
});

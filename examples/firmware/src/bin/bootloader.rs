//! Starts the newest authentic image of two slots.
#![no_std]
#![no_main]

use core::convert::Infallible;

use hbs_boot::{Error, FlashLedger};
use hbs_core::Sha256Engine;
use hbs_core::engine::Fast;
use hbs_examples::board::halt;
use hbs_examples::map::{self, status};
use hbs_examples::trust::TRUST;

#[cortex_m_rt::entry]
fn main() -> ! {
    let Err(why) = boot();
    defmt::error!("not booting: {}", why);
    halt(status::REFUSED)
}

fn boot() -> Result<Infallible, Error> {
    let mut device = hbs_examples::device()?;
    let mut ledger = FlashLedger::new(map::LEDGER, map::PAGE_SIZE);
    let mut engine = Sha256Engine::<Fast>::new();
    let (slot, bootable) = device.choose(&mut engine, &TRUST, &mut ledger, |slot, why| {
        defmt::warn!("slot {}: {}", slot, why);
    })?;
    let image = bootable.image();
    defmt::info!("starting slot {}: version {}, key {}", slot, image.version(), image.key());
    // SAFETY: the slots are in internal flash with no cache, and this program stays privileged and
    // starts no interrupt and no DMA.
    unsafe { bootable.jump() }
}

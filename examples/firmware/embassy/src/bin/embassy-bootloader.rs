//! Lets embassy-boot swap, and starts the active partition only if it is authentic.
#![no_std]
#![no_main]

use core::cell::RefCell;
use core::convert::Infallible;

use embassy_boot::{AlignedBuffer, BootLoaderConfig, State};
use embassy_embedded_hal::flash::partition::BlockingPartition;
use embassy_sync::blocking_mutex::NoopMutex;
use hbs_boot::{Failure, FlashLedger};
use hbs_core::Sha256Engine;
use hbs_core::engine::Fast;
use hbs_embassy_boot::Bootloader;
use hbs_embassy_example::partitions::{ACTIVE, COUNTER, DFU, STATE, Span};
use hbs_examples::board::{Flash, STORAGE, halt};
use hbs_examples::map::{PAGE_SIZE, status};
use hbs_examples::trust::TRUST;

#[cortex_m_rt::entry]
fn main() -> ! {
    let Err(Failure::Refused(why)) = boot();
    defmt::error!("not booting: {}", why);
    halt(status::REFUSED)
}

fn boot() -> Result<Infallible, Failure<Infallible>> {
    let flash = NoopMutex::new(RefCell::new(Flash::take()));
    let partition = |span: Span| BlockingPartition::new(&flash, span.offset, span.size);
    let partitions = BootLoaderConfig {
        active: partition(ACTIVE),
        dfu: partition(DFU),
        state: partition(STATE),
    };
    let ledger = FlashLedger::new(0, PAGE_SIZE);
    let mut bootloader =
        Bootloader::new(partitions, STORAGE + ACTIVE.offset, ledger, partition(COUNTER));

    let mut engine = Sha256Engine::<Fast>::new();
    let mut buffer = AlignedBuffer([0; 1024]);
    let prepared = bootloader.prepare(&mut engine, &TRUST, &mut (), &mut buffer.0)?;
    if let Some(why) = prepared.ledger_error {
        defmt::warn!("the ledger was not raised: {}", why);
    }
    if prepared.state == State::Revert {
        defmt::warn!("the last update was reverted");
    }
    let bootable = prepared.bootable;
    defmt::info!("starting the active partition: version {}", bootable.image().version());
    // SAFETY: the active partition is in internal flash, which nothing has written since the
    // verification, and this program starts no interrupt and no DMA.
    unsafe { bootable.jump() }
}

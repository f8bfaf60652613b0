//! Confirms itself and installs an update, while another task keeps running.
#![no_std]
#![no_main]

use core::convert::Infallible;
use core::sync::atomic::{AtomicU32, Ordering};

use embassy_boot::{AlignedBuffer, FirmwareUpdater, FirmwareUpdaterConfig};
use embassy_embedded_hal::adapter::{BlockingAsync, YieldingAsync};
use embassy_embedded_hal::flash::partition::Partition;
use embassy_executor::Spawner;
use embassy_sync::blocking_mutex::raw::NoopRawMutex;
use embassy_sync::mutex::Mutex;
use embedded_storage_async::nor_flash::NorFlash;
use hbs_boot::{Error, Failure, Floor, ImageStream};
use hbs_core::Sha256Engine;
use hbs_core::engine::Compact;
use hbs_embassy_boot::verify_update;
use hbs_embassy_example::partitions::{ACTIVE, DFU, DOWNLOAD, STATE, Span};
use hbs_examples::board::{Flash, halt};
use hbs_examples::map::status;
use hbs_examples::trust::TRUST;

/// Room for the entries at an image's end: a 2.5 KB signature, and a few small ones.
const ENTRIES: usize = 3072;

static TURNS: AtomicU32 = AtomicU32::new(0);

/// Stands in for the product's own work.
#[embassy_executor::task]
async fn other_work() {
    loop {
        TURNS.fetch_add(1, Ordering::Relaxed);
        embassy_futures::yield_now().await;
    }
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    spawner.spawn(other_work().unwrap());
    if let Err(Failure::Refused(why)) = update().await {
        defmt::error!("update refused: {}", why);
        halt(status::REFUSED);
    }
    halt(status::DONE)
}

async fn update() -> Result<(), Failure<Infallible>> {
    // A chip's HAL has an async flash driver of its own.
    let flash =
        Mutex::<NoopRawMutex, _>::new(YieldingAsync::new(BlockingAsync::new(Flash::take())));
    let partition = |span: Span| Partition::new(&flash, span.offset, span.size);
    let partitions = FirmwareUpdaterConfig { dfu: partition(DFU), state: partition(STATE) };
    let mut word = AlignedBuffer([0; 4]);
    let mut updater = FirmwareUpdater::new(partitions, &mut word.0);

    // A product tests itself first.
    updater.mark_booted().await.map_err(flash_failed)?;
    defmt::info!("confirmed");
    if !download(partition(DOWNLOAD), &mut updater).await? {
        return Ok(());
    }

    let before = TURNS.load(Ordering::Relaxed);
    let mut entries = [0; ENTRIES];
    let stream = ImageStream::new(Sha256Engine::<Compact>::new(), &mut entries)?;
    // The bootloader has the real floor, and reverts an image below it.
    let floor = Floor::LOWEST;
    let image = verify_update(&mut updater, ACTIVE.size, stream, &TRUST, &mut (), floor).await?;
    let turns = TURNS.load(Ordering::Relaxed) - before;
    updater.mark_updated().await.map_err(flash_failed)?;
    defmt::info!(
        "marked version {}; the other task ran {} times meanwhile",
        image.version(),
        turns
    );
    Ok(())
}

/// Moves what waits in `source` into the update partition. Returns whether there was anything.
async fn download(
    mut source: impl NorFlash,
    updater: &mut FirmwareUpdater<'_, impl NorFlash, impl NorFlash>,
) -> Result<bool, Error> {
    let mut piece = AlignedBuffer([0; 1024]);
    for offset in (0..DOWNLOAD.size).step_by(piece.0.len()) {
        source.read(offset, &mut piece.0).await.map_err(flash_failed)?;
        if offset == 0 && piece.0.iter().all(|&byte| byte == 0xff) {
            return Ok(false);
        }
        updater.write_firmware(offset as usize, &piece.0).await.map_err(flash_failed)?;
    }
    source.erase(0, DOWNLOAD.size).await.map_err(flash_failed)?;
    Ok(true)
}

fn flash_failed<E>(_: E) -> Error {
    Error::Flash
}

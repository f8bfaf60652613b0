//! The application's side: check a download before it is marked.

use embassy_boot::{AlignedBuffer, FirmwareUpdater};
use embassy_futures::yield_now;
use embedded_storage_async::nor_flash::NorFlash;
use hbs_boot::{Check, Error, Failure, Floor, ImageStream, TrustAnchors, Verified};
use hbs_core::HashEngine;

/// The bytes that are read and hashed before other tasks get a turn.
const PIECE: u32 = 256;

/// Verifies the image in the update partition. If it succeeds, call `updater.mark_updated()`.
///
/// `active_size` is the size of the active partition, into which the image must fit. Other tasks
/// run after every 256 bytes, even if the flash never makes its caller wait. The signature itself is
/// then checked in one step. The future only reads, so it may be dropped at any time.
pub async fn verify_update<Dfu: NorFlash, Progress: NorFlash, E: HashEngine>(
    updater: &mut FirmwareUpdater<'_, Dfu, Progress>,
    active_size: u32,
    mut stream: ImageStream<'_, E>,
    trust: &impl TrustAnchors,
    check: &mut impl Check,
    floor: Floor,
) -> Result<Verified, Failure<E::Error>> {
    let mut buffer = AlignedBuffer([0; PIECE as usize]);
    let mut offset = 0;
    while offset < active_size && !stream.is_complete() {
        let len = PIECE.min(active_size - offset);
        let piece = &mut buffer.0[..len as usize];
        updater.read_dfu(offset, piece).await.map_err(|_| Error::Flash)?;
        stream.update(piece)?;
        offset += len;
        yield_now().await;
    }
    stream.finish_with(trust, check, floor)
}

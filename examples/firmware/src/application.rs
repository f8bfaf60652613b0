//! An application that confirms itself and installs updates.

use embedded_storage::nor_flash::{NorFlash, ReadNorFlash};
use hbs_boot::format::{Area, Header};
use hbs_boot::{Device, Error, Region, Slot};

use crate::board::{Flash, halt};
use crate::map::{self, status};
use crate::{LAYOUT, device};

/// How much of an update is copied at once.
const PIECE_LEN: usize = 1024;

/// Runs the application. One that is not `healthy` fails its self-test.
pub fn main(healthy: bool) -> ! {
    match run(healthy) {
        Ok(()) => halt(status::DONE),
        Err(why) => {
            defmt::error!("application: {}", why);
            halt(status::REFUSED)
        }
    }
}

fn run(healthy: bool) -> Result<(), Error> {
    let mut device = device()?;
    let slot = LAYOUT.slot_at(run as *const () as u32).ok_or(Error::WrongSlot)?;
    let version = Header::read(&mut device.region(slot))?.version;
    defmt::info!("application {} runs in slot {}", version, slot);

    if !healthy {
        // A real device restarts here, or lets its watchdog do so.
        defmt::error!("self-test failed");
        return Ok(());
    }
    device.confirm(slot)?;
    defmt::info!("confirmed");

    match install(&mut device, slot.other()) {
        Err(Error::NoImage) => Ok(()),
        result => result,
    }
}

/// Moves the image in the inbox, if there is one, into `slot`. The bootloader will verify it.
fn install(device: &mut Device<Flash>, slot: Slot) -> Result<(), Error> {
    let mut inbox = Region::new(device.flash_mut(), map::INBOX, map::SLOT_SIZE);
    let header = Header::read(&mut inbox)?;
    let len = Area::plain(&mut inbox, &header)?.end();

    device.erase(slot)?;
    let mut buffer = [0; PIECE_LEN];
    for offset in (0..len).step_by(PIECE_LEN) {
        let piece = &mut buffer[..(len - offset).min(PIECE_LEN)];
        device.flash_mut().read(map::INBOX + offset as u32, piece).map_err(|_| Error::Flash)?;
        device.write(slot, offset as u32, piece)?;
    }
    device.flash_mut().erase(map::INBOX, map::INBOX + map::PAGE_SIZE).map_err(|_| Error::Flash)?;
    defmt::info!("installed {} in slot {}", header.version, slot);
    Ok(())
}

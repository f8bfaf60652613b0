//! Two slots whose images run where they lie, and the life of an update in them.
//!
//! | Step | By | Flash write | After a power cut in it |
//! |---|---|---|---|
//! | erase the other slot, header first | application | pages | no image there, or the old one |
//! | write the update | application | the image | it does not verify |
//! | mark it pending | application, or else bootloader | *magic* | it is pending, or not yet |
//! | start its trial | bootloader | *tried* | the trial starts again, or has failed |
//! | confirm it | application | *confirmed* | the trial has failed, or succeeded |
//! | raise the floor, at the next boot | bootloader | the ledger | it is raised at the boot after |
//!
//! In every row, a confirmed image that meets the floor is left untouched.

mod choose;
mod layout;
mod trailer;

use embedded_storage::nor_flash::NorFlash;

pub use layout::Layout;

use crate::flash::{self, Aligned, ERASED, MAX_UNIT, Region};
use crate::{Error, Gate};

/// One of the two slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[allow(missing_docs)]
pub enum Slot {
    A,
    B,
}

impl Slot {
    /// The slot that an application in this one writes its update to.
    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::A => Self::B,
            Self::B => Self::A,
        }
    }
}

/// How far a slot's image has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum SlotState {
    /// It has not run yet.
    New,
    /// It was started and has not confirmed. It runs again only if nothing else can.
    Tried,
    /// It has confirmed that it works.
    Confirmed,
}

/// A flash with two slots. The bootloader calls [`choose`](Self::choose); the application calls
/// [`confirm`](Self::confirm), and [`erase`](Self::erase) and [`write`](Self::write) to update.
///
/// An image must name its slot, as `hbs image sign --rom-fixed` makes it. Otherwise a genuine image
/// for one slot could be put into the other, from where it would jump to bytes that nobody signed.
///
/// ```
/// use embedded_storage::nor_flash::NorFlash;
/// use hbs_boot::{Device, Error, Slot};
///
/// fn update(device: &mut Device<impl NorFlash>, own: Slot, image: &[u8]) -> Result<(), Error> {
///     device.confirm(own)?;
///     device.erase(own.other())?;
///     device.write(own.other(), 0, image)
/// }
/// ```
#[derive(Debug)]
pub struct Device<F> {
    flash: F,
    map: Option<fn(&F) -> &[u8]>,
    layout: Layout,
    is_position_independent: bool,
    is_pending_only: bool,
    gate: Gate,
}

impl<F: NorFlash> Device<F> {
    /// Fails if `layout` does not fit `flash`.
    pub fn new(flash: F, layout: Layout) -> Result<Self, Error> {
        if !layout.fits(&flash) {
            return Err(Error::Layout);
        }
        Ok(Self {
            flash,
            map: None,
            layout,
            is_position_independent: false,
            is_pending_only: false,
            gate: Gate::new().with_flash_base(layout.base),
        })
    }

    /// Hashes images where they lie; see [`Region::mapped`]. The slots' marks and the ledger are
    /// still read through the driver.
    #[must_use]
    pub fn mapped(self, map: fn(&F) -> &[u8]) -> Self {
        Self { map: Some(map), ..self }
    }

    /// Also boots images that name no slot. Sound only if every such image that the trusted keys
    /// have ever signed holds no absolute address of its own code, in a vector table or elsewhere.
    #[must_use]
    pub fn position_independent(self) -> Self {
        Self { is_position_independent: true, ..self }
    }

    /// Refuses a misaligned image before anything is written; see [`Gate::aligned`].
    #[must_use]
    pub fn aligned(self, bytes: u32) -> Self {
        Self { gate: self.gate.aligned(bytes), ..self }
    }

    /// Starts a new image only once [`mark_pending`](Self::mark_pending) or mcumgr's `image test`
    /// has marked it. The first image must then be marked or confirmed in the factory.
    #[must_use]
    pub fn pending_only(self) -> Self {
        Self { is_pending_only: true, ..self }
    }

    /// The flash, for the parts of it that are not slots.
    pub fn flash_mut(&mut self) -> &mut F {
        &mut self.flash
    }

    /// The part of a slot that an image may fill, to read or to [`verify`](crate::verify).
    pub fn region(&mut self, slot: Slot) -> Region<'_, F> {
        self.layout.region(&mut self.flash, self.map, slot)
    }

    /// Erases a slot for an update. An application must confirm itself first, and must not erase
    /// its own slot.
    pub fn erase(&mut self, slot: Slot) -> Result<(), Error> {
        let Layout { slot_size, page_size, .. } = self.layout;
        let mut done = 0;
        while done < slot_size {
            flash::erase(&mut self.flash, self.layout.offset(slot) + done, page_size)?;
            done += page_size;
        }
        Ok(())
    }

    /// Writes a piece of an image into an erased slot, and reads it back. `offset` must be a multiple
    /// of the flash's unit of writing, and so must the length of every piece but the last.
    /// The piece goes to the driver as it is, so align it in memory if the driver needs that.
    pub fn write(&mut self, slot: Slot, offset: u32, piece: &[u8]) -> Result<(), Error> {
        let room = self.layout.capacity().checked_sub(offset);
        if room.is_none_or(|room| piece.len() > room as usize) {
            return Err(Error::Truncated);
        }
        if !(offset as usize).is_multiple_of(F::WRITE_SIZE) {
            return Err(Error::Layout);
        }
        let offset = self.layout.offset(slot) + offset;
        let (whole, rest) = piece.split_at(piece.len() - piece.len() % F::WRITE_SIZE);
        if !whole.is_empty() {
            flash::write(&mut self.flash, offset, whole)?;
        }
        if !rest.is_empty() {
            let Aligned(unit) = &mut Aligned([ERASED; MAX_UNIT]);
            unit.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
            flash::write(&mut self.flash, offset + whole.len() as u32, &unit[..F::WRITE_SIZE])?;
        }
        Ok(())
    }
}

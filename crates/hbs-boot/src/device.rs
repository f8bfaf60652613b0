//! Two slots whose images run where they lie, and the choice between them.
//!
//! A slot ends with two flags, at the places of MCUboot's `copy_done` and `image_ok`. Each is written
//! once between erases, and counts as set as soon as any bit of it is:
//!
//! | Step | By | Flash write | After a power cut in it |
//! |---|---|---|---|
//! | erase the other slot, header first | application | pages | no image there, or the old one |
//! | write the update | application | the image | it does not verify |
//! | start its trial | bootloader | *tried* | the trial starts again, or has failed |
//! | confirm it | application | *confirmed* | the trial has failed, or succeeded |
//! | raise the floor, at the next boot | bootloader | the ledger | it is raised at the boot after |
//!
//! In every row a confirmed image that meets the floor is left untouched.

use core::mem;
use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;
use hbs_core::{HashEngine, Policy};

use crate::flash::{self, Aligned, ERASED, MAX_UNIT, Region};
use crate::format::{Header, flag, trailer_size};
use crate::gate::check_placement;
use crate::{Bootable, Error, Failure, Floor, Gate, Ledger, Trust, Verified};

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

/// Where the slots lie in their flash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The address at which the CPU sees the flash's first byte.
    pub base: u32,
    /// The offsets of slots A and B, each at the start of a page.
    pub slots: [u32; 2],
    /// The size of each slot, in whole pages.
    pub slot_size: u32,
    /// The unit of erasing: a power of two, and a multiple of the flash's own.
    pub page_size: u32,
    /// The unit in which flags are written: 8, 16 or 32, and a multiple of the flash's own. It is
    /// imgtool's `--max-align`.
    pub align: u32,
}

impl Layout {
    /// The size of the largest image that a slot holds.
    pub const fn capacity(&self) -> u32 {
        self.slot_size.saturating_sub(trailer_size(self.align))
    }

    /// The slot that `address` lies in. An application can pass that of its own code.
    pub fn slot_at(&self, address: u32) -> Option<Slot> {
        let within = |slot: &Slot| address.wrapping_sub(self.address(*slot)) < self.slot_size;
        [Slot::A, Slot::B].into_iter().find(within)
    }

    fn offset(&self, slot: Slot) -> u32 {
        self.slots[slot as usize]
    }

    fn address(&self, slot: Slot) -> u32 {
        self.base.wrapping_add(self.offset(slot))
    }

    fn overlaps(&self, range: Range<u32>) -> bool {
        let meets =
            |&slot: &u32| range.start < slot.saturating_add(self.slot_size) && slot < range.end;
        self.slots.iter().any(meets)
    }

    fn fits<F: NorFlash>(&self, flash: &F) -> bool {
        let [a, b] = self.slots;
        let end = a.max(b).checked_add(self.slot_size);
        flash::is_page_size::<F>(self.page_size)
            && (a | b | self.slot_size) & (self.page_size - 1) == 0
            && a.abs_diff(b) >= self.slot_size
            && end.is_some_and(|end| end as usize <= flash.capacity())
            && matches!(self.align, 8 | 16 | 32)
            && self.align as usize >= F::WRITE_SIZE
            && self.capacity() != 0
    }
}

#[derive(Clone, Copy)]
enum Flag {
    Tried,
    Confirmed,
}

const FLAG_SET: u8 = 0x01;

/// A slot's header, read once so that the version which ranks it is the one that is verified.
#[derive(Clone, Copy)]
struct Candidate {
    header: Header,
    state: SlotState,
}

impl Candidate {
    fn rank(&self) -> impl Ord + use<> {
        (self.state != SlotState::Tried, self.header.version, self.state == SlotState::Confirmed)
    }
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
    gate: Gate,
}

impl<F: NorFlash> Device<F> {
    /// Fails if `layout` does not fit `flash`.
    pub fn new(flash: F, layout: Layout) -> Result<Self, Error> {
        if !layout.fits(&flash) {
            return Err(Error::Layout);
        }
        Ok(Self { flash, map: None, layout, is_position_independent: false, gate: Gate::new() })
    }

    /// Hashes images where they lie; see [`Region::mapped`].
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

    /// The flash, for the parts of it that are not slots.
    pub fn flash_mut(&mut self) -> &mut F {
        &mut self.flash
    }

    /// The part of a slot that an image may fill, to read or to [`verify`](crate::verify).
    pub fn region(&mut self, slot: Slot) -> Region<'_, F> {
        Self::region_of(&mut self.flash, self.map, &self.layout, slot)
    }

    fn region_of<'a>(
        flash: &'a mut F,
        map: Option<fn(&F) -> &[u8]>,
        layout: &Layout,
        slot: Slot,
    ) -> Region<'a, F> {
        Region { flash, map, offset: layout.offset(slot), len: layout.capacity() }
    }

    /// Finds the newest acceptable image that has not failed a trial; failing that, one that has.
    ///
    /// A new image's trial is recorded. A confirmed image raises the floor in `ledger` when it
    /// boots, and also before a new image beside it is judged, which takes a second verification.
    ///
    /// `report` hears why a slot was passed over, and of a write that failed. Such a write never stops a
    /// device from booting, but a new image whose trial cannot be recorded comes last.
    pub fn choose<E: HashEngine + ?Sized, P: Policy>(
        &mut self,
        engine: &mut E,
        trust: &Trust<P>,
        ledger: &mut impl Ledger<F>,
        mut report: impl FnMut(Slot, Failure<E::Error>),
    ) -> Result<(Slot, Bootable<'_>), Error> {
        self.gate.shut();
        if self.layout.overlaps(ledger.range()) {
            return Err(Error::Layout);
        }
        let mut floor = ledger.floor(&mut self.flash)?;
        let mut may_settle = true;
        let mut candidates = [Slot::A, Slot::B]
            .map(|slot| self.candidate(slot).map_err(|why| report(slot, why.into())).ok());
        loop {
            let [a, b] = candidates.each_ref().map(|slot| slot.as_ref().map(Candidate::rank));
            let best = if b > a { Slot::B } else { Slot::A };
            // A device that restarts only to update never boots a confirmed image. Its counter and
            // its revocations must bind the update all the same.
            let state = |slot: Slot| candidates[slot as usize].map(|candidate| candidate.state);
            let settles = state(best) == Some(SlotState::New)
                && state(best.other()) == Some(SlotState::Confirmed)
                && mem::take(&mut may_settle);
            let slot = if settles { best.other() } else { best };
            let candidate = candidates[slot as usize].take().ok_or(Error::NothingToBoot)?;
            let image = match self.admit(engine, trust, &floor, slot, &candidate.header) {
                Ok(image) => image,
                Err(why) => {
                    report(slot, why);
                    continue;
                }
            };
            let recorded = match candidate.state {
                SlotState::New => self.set(slot, Flag::Tried),
                SlotState::Tried => Ok(()),
                SlotState::Confirmed if floor.join(image.floor()) == floor => Ok(()),
                SlotState::Confirmed => ledger.raise(&mut self.flash, image.floor()),
            };
            if let Err(why) = recorded {
                report(slot, why.into());
                if candidate.state == SlotState::New {
                    candidates[slot as usize] =
                        Some(Candidate { state: SlotState::Tried, ..candidate });
                    continue;
                }
            }
            if settles {
                floor = floor.join(image.floor());
                candidates[slot as usize] = Some(candidate);
                continue;
            }
            return Ok((slot, Bootable { gate: &self.gate, image }));
        }
    }

    fn candidate(&mut self, slot: Slot) -> Result<Candidate, Error> {
        let header = Header::read(&mut self.region(slot))?;
        // MCUboot takes a fixed address for an offset. So do we, where it cannot be an address.
        let (address, offset) = (self.layout.address(slot), self.layout.offset(slot));
        let alias = if offset < self.layout.base { offset } else { address };
        check_placement(&header, &[address, alias])?;
        if header.flags & flag::ROM_FIXED == 0 && !self.is_position_independent {
            return Err(Error::NoSlot);
        }
        Ok(Candidate { header, state: self.state(slot)? })
    }

    fn admit<E: HashEngine + ?Sized, P: Policy>(
        &mut self,
        engine: &mut E,
        trust: &Trust<P>,
        floor: &Floor,
        slot: Slot,
        header: &Header,
    ) -> Result<Verified, Failure<E::Error>> {
        self.gate.shut();
        let mut region = Self::region_of(&mut self.flash, self.map, &self.layout, slot);
        let address = self.layout.address(slot);
        let image = self.gate.open(engine, trust, floor, (header, &mut region), address)?;
        // A glitch must not write a forged image's counter into the ledger either.
        self.gate.entry().ok_or(crate::verify::MISMATCH)?;
        Ok(image)
    }

    /// How far the slot's image has come.
    pub fn state(&mut self, slot: Slot) -> Result<SlotState, Error> {
        let mut read = |flag| {
            let (offset, mut byte) = (self.flag_offset(slot, flag), [0]);
            flash::read(&mut self.flash, offset, &mut byte).map(|()| byte[0])
        };
        Ok(match (read(Flag::Tried)?, read(Flag::Confirmed)?) {
            (ERASED, ERASED) => SlotState::New,
            // No write of the flag, however torn, clears this bit.
            (_, confirmed) if confirmed != ERASED && confirmed & FLAG_SET != 0 => {
                SlotState::Confirmed
            }
            _ => SlotState::Tried,
        })
    }

    /// Keeps the slot's image. An application calls this once it knows that it works; the floor
    /// then rises at the next boot.
    pub fn confirm(&mut self, slot: Slot) -> Result<(), Error> {
        match self.state(slot)? {
            SlotState::Confirmed => Ok(()),
            _ => self.set(slot, Flag::Confirmed),
        }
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
            self.write_padded(offset + whole.len() as u32, rest, F::WRITE_SIZE)?;
        }
        Ok(())
    }

    fn flag_offset(&self, slot: Slot, flag: Flag) -> u32 {
        self.layout.offset(slot) + self.layout.capacity() + flag as u32 * self.layout.align
    }

    fn set(&mut self, slot: Slot, flag: Flag) -> Result<(), Error> {
        self.write_padded(self.flag_offset(slot, flag), &[FLAG_SET], self.layout.align as usize)
    }

    fn write_padded(&mut self, offset: u32, bytes: &[u8], len: usize) -> Result<(), Error> {
        let Aligned(unit) = &mut Aligned([ERASED; MAX_UNIT]);
        unit.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        flash::write(&mut self.flash, offset, &unit[..len.min(MAX_UNIT)])
    }
}

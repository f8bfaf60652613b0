//! Chooses the slot to boot. [`Device::choose`] describes the three steps.

use embedded_storage::nor_flash::NorFlash;
use hbs_core::{HashEngine, Policy};

use super::{Device, Slot, SlotState};
use crate::format::{Header, flag};
use crate::hash::NoHash;
use crate::verify::{Judge, MISMATCH, read_protected};
use crate::{Bootable, Check, Error, Failure, Ledger, Trust, TrustAnchors, Verified};

impl<F: NorFlash> Device<F> {
    /// Chooses the slot to boot, in three steps.
    ///
    /// 1. **Rank.** Images that are new or confirmed come before one that failed its trial. Then
    ///    the higher version comes first, and at equal versions a confirmed image.
    /// 2. **Raise the floor.** An authentic, confirmed image binds the other slot: its security
    ///    counter becomes the minimum, and the keys that it lists are revoked. If its own key is
    ///    revoked, it binds nothing.
    /// 3. **Start.** The first image in rank that is authentic and meets the floor is chosen. If it
    ///    is new, it is marked as tried, so that it starts only once unless it confirms.
    ///
    /// An ordinary boot verifies one image. The image that ranks second is verified beforehand only
    /// if it is confirmed and claims more than `ledger` holds.
    ///
    /// `report` hears why a slot was passed over, and of each write that failed. A failed write
    /// never stops the boot, but a new image that cannot be marked as tried ranks as a failed one.
    pub fn choose<E: HashEngine + ?Sized, P: Policy>(
        &mut self,
        engine: &mut E,
        trust: &Trust<P>,
        ledger: &mut impl Ledger<F>,
        report: impl FnMut(Slot, Failure<E::Error>),
    ) -> Result<(Slot, Bootable<'_>), Error> {
        self.choose_with(engine, trust, &mut (), ledger, report)
    }

    /// As [`choose`](Self::choose), with any [`TrustAnchors`] and a second [`Check`]. An image that
    /// fails the check is treated as a forged one: it causes no write, and binds nothing.
    pub fn choose_with<E: HashEngine + ?Sized>(
        &mut self,
        engine: &mut E,
        trust: &impl TrustAnchors,
        check: &mut impl Check,
        ledger: &mut impl Ledger<F>,
        report: impl FnMut(Slot, Failure<E::Error>),
    ) -> Result<(Slot, Bootable<'_>), Error> {
        self.gate.shut();
        if self.layout.overlaps(ledger.range()) {
            return Err(Error::Layout);
        }
        let floor = ledger.floor(&mut self.flash)?;
        let judge = Judge { engine, trust, check, floor };
        let mut choice = Choice { device: self, judge, ledger, report, candidates: [None; 2] };

        choice.find_candidates();
        choice.raise_floor();
        let (slot, image) = choice.start_best()?;
        Ok((slot, Bootable { gate: &self.gate, image }))
    }
}

/// An image that may still be chosen. Its header is read once, so that the version which ranks it
/// is the one that is verified.
#[derive(Clone, Copy)]
struct Candidate {
    header: Header,
    state: SlotState,
}

impl Candidate {
    /// The greater rank boots first.
    fn rank(&self) -> impl Ord + use<> {
        (self.state != SlotState::Tried, self.header.version, self.state == SlotState::Confirmed)
    }
}

/// One run of [`Device::choose`]. `judge` holds the floor as it stands.
struct Choice<'a, F, E: ?Sized, T, C, L, R> {
    device: &'a mut Device<F>,
    judge: Judge<'a, E, T, C>,
    ledger: &'a mut L,
    report: R,
    /// By slot. A slot that is refused drops out.
    candidates: [Option<Candidate>; 2],
}

impl<F, E, T, C, L, R> Choice<'_, F, E, T, C, L, R>
where
    F: NorFlash,
    E: HashEngine + ?Sized,
    T: TrustAnchors,
    C: Check,
    L: Ledger<F>,
    R: FnMut(Slot, Failure<E::Error>),
{
    /// Step 1: reads each slot's header and marks, which give its rank.
    fn find_candidates(&mut self) {
        for slot in [Slot::A, Slot::B] {
            let candidate = self.read_candidate(slot);
            self.candidates[slot as usize] = self.or_report(slot, candidate);
        }
    }

    fn read_candidate(&mut self, slot: Slot) -> Result<Candidate, Error> {
        let header = Header::read(&mut self.device.region(slot))?;
        self.device.gate.check_placement(&header, self.device.layout.address(slot))?;
        if header.flags & flag::ROM_FIXED == 0 && !self.device.is_position_independent {
            return Err(Error::NoSlot);
        }
        // On flash with ECC a torn mark may be unreadable. The image then stays a last resort.
        let state = self.device.state(slot);
        let state = self.or_report(slot, state).unwrap_or(SlotState::Tried);
        if state == SlotState::New
            && self.device.is_pending_only
            && !self.device.is_pending(slot)?
        {
            return Err(Error::NotPending);
        }
        Ok(Candidate { header, state })
    }

    /// The slot that ranks first; at equal ranks, A.
    fn best(&self) -> Slot {
        let [a, b] = self.candidates.each_ref().map(|slot| slot.as_ref().map(Candidate::rank));
        if b > a { Slot::B } else { Slot::A }
    }

    /// Step 2: lets the slot that ranks second bind the first. The first needs no such step: if it
    /// is confirmed and authentic, it boots, and step 3 stores its floor.
    ///
    /// Each floor that is stored here is met by one of the images that it comes from.
    fn raise_floor(&mut self) {
        let stored = self.judge.floor;
        let first = self.best();
        let second = first.other();
        let Some(second_image) = self.binding_image(second) else { return };
        let mut images = [None; 2];
        images[second as usize] = Some(second_image);
        // The first may revoke the second's key, and then the second must bind nothing.
        images[first as usize] = self.binding_image(first);

        // Revocations apply first. An image whose key falls is verified again, because another key
        // may have signed it too. Each round revokes a key, so the loop ends.
        while let Some((slot, revoked)) = revoked_by_other(&images) {
            self.judge.floor.revoked |= revoked;
            images[slot as usize] = self.verify(slot);
        }
        for image in images.iter().flatten() {
            self.judge.floor = self.judge.floor.join(image.floor());
        }
        if self.judge.floor != stored {
            self.store_floor(second);
        }
    }

    /// The slot's image, if it is confirmed, claims more than the floor holds, and is authentic.
    fn binding_image(&mut self, slot: Slot) -> Option<Verified> {
        let Candidate { header, state } = self.candidates[slot as usize]?;
        if state != SlotState::Confirmed {
            return None;
        }
        // These claims are not authentic yet. They only decide whether to verify the image.
        let mut region = self.device.region(slot);
        let claims = read_protected(&mut NoHash, &mut (), &header, &mut region);
        let floor = self.judge.floor;
        if claims.is_ok_and(|claims| claims.counter < floor.counter || floor.includes(claims)) {
            return None;
        }
        self.verify(slot)
    }

    /// Step 3: verifies the candidates in their rank, and records the start of the first good one.
    fn start_best(&mut self) -> Result<(Slot, Verified), Error> {
        loop {
            let slot = self.best();
            let candidate = self.candidates[slot as usize].ok_or(Error::NothingToBoot)?;
            let Some(image) = self.verify(slot) else { continue };
            if candidate.state == SlotState::Confirmed {
                if !self.judge.floor.includes(image.floor()) {
                    self.judge.floor = self.judge.floor.join(image.floor());
                    self.store_floor(slot);
                }
                return Ok((slot, image));
            }
            let recorded = self.device.record_trial(slot);
            if self.or_report(slot, recorded).is_some() || candidate.state == SlotState::Tried {
                return Ok((slot, image));
            }
            self.candidates[slot as usize] =
                Some(Candidate { state: SlotState::Tried, ..candidate });
        }
    }

    /// Opens the gate for a candidate that passes every check, or else reports it and drops it.
    fn verify(&mut self, slot: Slot) -> Option<Verified> {
        let Device { flash, map, layout, gate, .. } = &mut *self.device;
        gate.shut();
        let Candidate { header, .. } = self.candidates[slot as usize].as_ref()?;
        let mut region = layout.region(flash, *map, slot);
        let opened = gate.open(&mut self.judge, header, &mut region, layout.address(slot));
        // A second test, so that a glitch does not write a forged image's counter into the ledger.
        let verified = opened.and_then(|image| Ok(gate.entry().map(|_| image).ok_or(MISMATCH)?));
        if verified.is_err() {
            self.candidates[slot as usize] = None;
        }
        self.or_report(slot, verified)
    }

    /// A failure is reported for `slot`. The floor then binds this boot only.
    fn store_floor(&mut self, slot: Slot) {
        let stored = self.ledger.raise(&mut self.device.flash, self.judge.floor);
        self.or_report(slot, stored);
    }

    fn or_report<V>(
        &mut self,
        slot: Slot,
        result: Result<V, impl Into<Failure<E::Error>>>,
    ) -> Option<V> {
        result.map_err(|why| (self.report)(slot, why.into())).ok()
    }
}

/// The slot whose key the other slot's image revokes, and all that this other image revokes.
fn revoked_by_other(images: &[Option<Verified>; 2]) -> Option<(Slot, u32)> {
    [Slot::A, Slot::B].into_iter().find_map(|slot| {
        let key = images[slot as usize].as_ref()?.key() as u8;
        let other = images[slot.other() as usize].as_ref()?.floor();
        other.revokes(key).then_some((slot, other.revoked))
    })
}

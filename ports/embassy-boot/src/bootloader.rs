//! The bootloader's side: swap, verify, and revert what fails.

use embassy_boot::{BootLoader, BootLoaderConfig, State};
use embedded_storage::nor_flash::NorFlash;
use hbs_boot::{Bootable, Check, Error, Failure, Floor, Gate, Ledger, Region, TrustAnchors};
use hbs_core::HashEngine;

/// embassy-boot's bootloader, which starts only authentic images.
///
/// It verifies the active partition before every jump, whatever embassy-boot's state says. That
/// state is not authenticated. It does not verify the update partition before the swap, because
/// after a power cut in mid-swap that partition holds pieces of two images.
pub struct Bootloader<Active, Dfu, Progress, L, F> {
    partitions: BootLoaderConfig<Active, Dfu, Progress>,
    address: u32,
    ledger: L,
    ledger_flash: F,
    gate: Gate,
}

/// What [`Bootloader::prepare`] has found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prepared<'a> {
    /// The image in the active partition. Call its `jump`.
    pub bootable: Bootable<'a>,
    /// [`State::Swap`] only if the image is on trial. [`State::Revert`] from a revert until the
    /// application next marks a state.
    pub state: State,
    /// Why the ledger could not be raised, if so. That does not stop the boot, and the next boot
    /// tries again.
    pub ledger_error: Option<Error>,
}

impl<Active, Dfu, Progress, L, F> Bootloader<Active, Dfu, Progress, L, F>
where
    Active: NorFlash,
    Dfu: NorFlash,
    Progress: NorFlash,
    L: Ledger<F>,
{
    /// The CPU sees the active partition at `address`. The `ledger` holds the security counter and
    /// the revoked keys. It is lent `ledger_flash`, which is `()` for a ledger that needs none.
    pub fn new(
        partitions: BootLoaderConfig<Active, Dfu, Progress>,
        address: u32,
        ledger: L,
        ledger_flash: F,
    ) -> Self {
        Self { partitions, address, ledger, ledger_flash, gate: Gate::new() }
    }

    /// Uses a gate that has settings, such as [`Gate::aligned`].
    #[must_use]
    pub fn with_gate(self, gate: Gate) -> Self {
        Self { gate, ..self }
    }

    /// Finishes any swap or revert, and verifies the active partition as [`Gate::admit_with`] does.
    /// `buffer` is for embassy-boot's [`BootLoader::prepare_boot`], which panics if the buffer or the
    /// partitions break its rules.
    ///
    /// An update that is refused is reverted at once. The ledger takes an image's counter and
    /// revocations only at a boot after `mark_booted`, so the way back stays open until then.
    pub fn prepare<E: HashEngine + ?Sized>(
        &mut self,
        engine: &mut E,
        trust: &impl TrustAnchors,
        check: &mut impl Check,
        buffer: &mut [u8],
    ) -> Result<Prepared<'_>, Failure<E::Error>> {
        let mut floor = self.ledger.floor(&mut self.ledger_flash)?;
        let mut raised = Ok(());
        let mut state = self.swap_or_revert(buffer)?;
        if state == State::Swap {
            // The application may have confirmed itself and marked this update in one run. Its image
            // has then not raised the ledger yet, and must still bind the update.
            let previous = Self::previous_image(&mut self.partitions);
            match self.gate.admit_with(engine, trust, check, floor, previous, self.address) {
                Ok(confirmed) => {
                    raised =
                        raise(&mut self.ledger, &mut self.ledger_flash, &mut floor, &confirmed);
                }
                Err(Failure::Refused(_)) => {}
                Err(failure) => return Err(failure),
            }
            let update = Self::active_image(&mut self.partitions);
            if self.gate.admit_with(engine, trust, check, floor, update, self.address).is_err() {
                state = self.swap_or_revert(buffer)?;
            }
        }
        // Every path comes here, so that no skipped branch above leads to a jump.
        let image = Self::active_image(&mut self.partitions);
        let bootable = self.gate.admit_with(engine, trust, check, floor, image, self.address)?;
        if state != State::Swap {
            let last = raise(&mut self.ledger, &mut self.ledger_flash, &mut floor, &bootable);
            raised = raised.and(last);
        }
        Ok(Prepared { bootable, state, ledger_error: raised.err() })
    }

    fn active_image(
        partitions: &mut BootLoaderConfig<Active, Dfu, Progress>,
    ) -> Region<'_, Active> {
        let len = partitions.active.capacity() as u32;
        Region::new(&mut partitions.active, 0, len)
    }

    /// A finished swap leaves the old image one page into the update partition.
    fn previous_image(partitions: &mut BootLoaderConfig<Active, Dfu, Progress>) -> Region<'_, Dfu> {
        let page = Active::ERASE_SIZE.max(Dfu::ERASE_SIZE) as u32;
        Region::new(&mut partitions.dfu, page, partitions.active.capacity() as u32)
    }

    /// Swaps in an update that is marked, or reverts one that is on trial. Returns the state after
    /// that; embassy-boot itself returns the one before.
    fn swap_or_revert(&mut self, buffer: &mut [u8]) -> Result<State, Error> {
        let BootLoaderConfig { active, dfu, state } = &mut self.partitions;
        let mut loader = BootLoader::new(BootLoaderConfig { active, dfu, state });
        loader.prepare_boot(buffer).map_err(|_| Error::Flash)?;
        loader.read_state(buffer).map_err(|_| Error::Flash)
    }
}

/// Joins what a confirmed image demands into `floor`, and stores that.
fn raise<F>(
    ledger: &mut impl Ledger<F>,
    flash: &mut F,
    floor: &mut Floor,
    confirmed: &Bootable,
) -> Result<(), Error> {
    let higher = floor.join(confirmed.image().floor());
    // `entry` tests the verdict again, so that no skipped instruction leads to a write.
    if higher == *floor || confirmed.entry().is_none() {
        return Ok(());
    }
    *floor = higher;
    ledger.raise(flash, higher)
}

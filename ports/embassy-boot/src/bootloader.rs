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
    ///
    /// The state is [`State::Swap`] only if the image is on trial, and [`State::Revert`] from a
    /// revert until the application next marks a state.
    pub fn prepare<E: HashEngine + ?Sized>(
        &mut self,
        engine: &mut E,
        trust: &impl TrustAnchors,
        check: &mut impl Check,
        buffer: &mut [u8],
    ) -> Result<(State, Bootable<'_>), Failure<E::Error>> {
        let floor = self.ledger.floor(&mut self.ledger_flash)?;
        let mut state = self.swap_or_revert(buffer)?;
        let Self { partitions, gate, address, .. } = self;
        if state == State::Swap {
            let image = whole(&mut partitions.active);
            if gate.admit_with(engine, trust, check, floor, image, *address).is_err() {
                state = self.swap_or_revert(buffer)?;
            }
        }
        // Every path comes here, so that no skipped branch above leads to a jump.
        let image = whole(&mut self.partitions.active);
        let bootable = self.gate.admit_with(engine, trust, check, floor, image, self.address)?;
        let demanded: Floor = bootable.image().floor();
        if state != State::Swap && floor.join(demanded) != floor && bootable.entry().is_some() {
            self.ledger.raise(&mut self.ledger_flash, demanded)?;
        }
        Ok((state, bootable))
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

fn whole<F: NorFlash>(partition: &mut F) -> Region<'_, F> {
    let len = partition.capacity() as u32;
    Region::new(partition, 0, len)
}

//! A device with two slots, for the tests to update and boot.

use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag};
use hbs_boot::{Device, Error, FlashLedger, Floor, Layout, Ledger, Slot, Trust, TrustedKey};
use hbs_core::{AnySet, SoftEngine};

use crate::flash::{Flash, PAGE};
use crate::{Vendor, header, image, refusal};

pub const LAYOUT: Layout = Layout {
    base: 0x0800_0000,
    slots: [2 * PAGE, 18 * PAGE],
    slot_size: 16 * PAGE,
    page_size: PAGE,
    align: 8,
};
pub const PAGES: u32 = 34;
pub const LEDGER: FlashLedger = FlashLedger::new(0, PAGE);

/// The header of an image that is built for `slot`.
pub fn header_for(slot: Slot, major: u8) -> Header {
    let load_address = LAYOUT.base + LAYOUT.slots[slot as usize];
    Header { flags: flag::ROM_FIXED, load_address, ..header(major) }
}

/// A device and the vendors that it trusts.
pub struct Product {
    pub flash: Flash,
    pub layout: Layout,
    pub vendors: Vec<Vendor>,
    /// What the last boot reported.
    pub reports: Vec<(Slot, Error)>,
}

impl Product {
    pub fn new() -> Self {
        Self::trusting(1)
    }

    pub fn trusting(keys: u64) -> Self {
        let vendors = (1..=keys).map(Vendor::new).collect();
        Self { flash: Flash::new(PAGES), layout: LAYOUT, vendors, reports: Vec::new() }
    }

    /// Version 1 with counter 1 has booted from slot A, and is confirmed.
    pub fn in_service() -> Self {
        let mut product = Self::new();
        product.install(Slot::A, 1, 1);
        product.device().confirm(Slot::A).unwrap();
        assert_eq!((product.boot(), product.counter()), (Ok((Slot::A, 1)), 1));
        product
    }

    pub fn device(&mut self) -> Device<&mut Flash> {
        Device::new(&mut self.flash, self.layout).unwrap()
    }

    pub fn write(&mut self, slot: Slot, image: &[u8]) -> Result<(), Error> {
        let mut device = self.device();
        device.erase(slot)?;
        (0..)
            .step_by(512)
            .zip(image.chunks(512))
            .try_for_each(|(at, piece)| device.write(slot, at, piece))
    }

    pub fn sign(&mut self, image: Image) -> Vec<u8> {
        self.vendors[0].sign(image).as_bytes().to_vec()
    }

    pub fn release(&mut self, slot: Slot, major: u8, counter: u32) -> Vec<u8> {
        self.sign(image(header_for(slot, major), counter))
    }

    pub fn install(&mut self, slot: Slot, major: u8, counter: u32) {
        let image = self.release(slot, major, counter);
        self.write(slot, &image).unwrap();
    }

    /// Returns the slot and the major version that start.
    pub fn boot(&mut self) -> Result<(Slot, u8), Error> {
        self.boot_as(|device| device)
    }

    /// As `boot`, with a bootloader that sets options of its device.
    pub fn boot_as(
        &mut self,
        configure: impl FnOnce(Device<&mut Flash>) -> Device<&mut Flash>,
    ) -> Result<(Slot, u8), Error> {
        self.reports.clear();
        let keys: Vec<TrustedKey> = self.vendors.iter().map(|key| key.public().into()).collect();
        let mut device = configure(Device::new(&mut self.flash, self.layout).unwrap());
        let (slot, bootable) = device.choose(
            &mut SoftEngine::new(),
            &Trust::<AnySet>::new(&keys),
            &mut { LEDGER },
            |slot, why| self.reports.push((slot, refusal(why))),
        )?;
        let header_size = u32::from(bootable.image().header().header_size);
        assert_eq!(bootable.entry(), Some(LAYOUT.base + LAYOUT.slots[slot as usize] + header_size));
        Ok((slot, bootable.image().version().major))
    }

    pub fn floor(&mut self) -> Floor {
        { LEDGER }.floor(&mut self.flash).unwrap()
    }

    pub fn counter(&mut self) -> u32 {
        self.floor().counter
    }

    /// The marks at the end of a slot: tried, confirmed, and the magic.
    pub fn trailer(&mut self, slot: Slot) -> &mut [u8] {
        let start = self.layout.slots[slot as usize] as usize;
        let slot = &mut self.flash.cells[start..][..self.layout.slot_size as usize];
        &mut slot[self.layout.capacity() as usize..]
    }
}

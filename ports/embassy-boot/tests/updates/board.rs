//! A device with the real embassy-boot, and the vendor who signs for it.

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;

use embassy_boot::{BootLoaderConfig, FirmwareUpdater, FirmwareUpdaterConfig, State};
use embassy_futures::block_on;
use hbs_boot::build::Image;
use hbs_boot::format::{Header, flag, tlv};
use hbs_boot::{Check, Error, Failure, FlashLedger, Floor, ImageStream, Ledger, Trust, TrustedKey};
use hbs_core::{AnySet, Params, PublicKey, SoftEngine};
use hbs_embassy_boot::{Bootloader, Prepared, verify_update};
use hbs_testkit::{TestKey, WHOLE};

use crate::flash::{PAGE, Partition, Power};

const ACTIVE_PAGES: usize = 6;
pub const ADDRESS: u32 = 0x1_0000;

fn ledger() -> FlashLedger {
    FlashLedger::new(0, PAGE as u32)
}

pub struct Vendor(TestKey<SoftEngine>);

impl Vendor {
    pub fn new(seed: u64) -> Self {
        let params = Params::named("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4");
        Self(hbs_testkit::generate(SoftEngine::new(), hbs_testkit::secret(params, seed), WHOLE))
    }

    /// An image whose version and security counter are both `number`.
    pub fn release(&mut self, number: u8) -> Vec<u8> {
        self.build(number, ADDRESS, 1000)
    }

    pub fn build(&mut self, number: u8, load_address: u32, body_len: usize) -> Vec<u8> {
        let version = number.to_string().parse().unwrap();
        let flags = flag::ROM_FIXED;
        let header = Header { header_size: 256, version, flags, load_address, ..Header::default() };
        let body = hbs_testkit::bytes(number.into(), body_len);
        let counter = u32::from(number).to_le_bytes();
        let mut image = Image::new(header, &body, &[(tlv::SECURITY_COUNTER, &counter)]).unwrap();
        let signature = hbs_testkit::sign(&mut self.0, &image.digest());
        image.add_signature(self.0.public_key(), &signature, tlv::LMS).unwrap();
        image.as_bytes().to_vec()
    }
}

pub struct Board {
    pub power: Rc<Cell<Power>>,
    pub active: Partition,
    dfu: Partition,
    state: Partition,
    pub ledger: Partition,
    /// Of the last boot.
    pub ledger_error: Cell<Option<Error>>,
    key: PublicKey,
}

fn refusal(Failure::Refused(error): Failure<Infallible>) -> Error {
    error
}

impl Board {
    /// As it leaves the factory.
    pub fn new(vendor: &Vendor, image: &[u8]) -> Self {
        let power = Rc::default();
        let active = Partition::new(ACTIVE_PAGES, &power);
        active.cells.borrow_mut()[..image.len()].copy_from_slice(image);
        Self {
            active,
            dfu: Partition::new(ACTIVE_PAGES + 1, &power),
            state: Partition::new(1, &power),
            ledger: Partition::new(2, &power),
            ledger_error: Cell::new(None),
            key: vendor.0.public_key().clone(),
            power,
        }
    }

    /// Runs the bootloader. Returns the state, and the version that would start.
    pub fn boot(&self) -> Result<(State, u8), Error> {
        self.boot_with(&mut ())
    }

    pub fn boot_with(&self, check: &mut impl Check) -> Result<(State, u8), Error> {
        let Self { active, dfu, state, .. } = self;
        let partitions =
            BootLoaderConfig { active: active.clone(), dfu: dfu.clone(), state: state.clone() };
        let mut bootloader = Bootloader::new(partitions, ADDRESS, ledger(), self.ledger.clone());
        let keys = [TrustedKey::from(&self.key)];
        let trust = Trust::<AnySet>::new(&keys);
        let prepared = bootloader.prepare(&mut SoftEngine::new(), &trust, check, &mut [0; 256]);
        let Prepared { state, bootable, ledger_error, .. } = prepared.map_err(refusal)?;
        self.ledger_error.set(ledger_error);
        if self.power.get() == Power::Off {
            return Err(Error::Flash);
        }
        assert_eq!(bootable.entry(), Some(ADDRESS + 256));
        Ok((state, bootable.image().version().major))
    }

    pub fn floor(&self) -> Floor {
        ledger().floor(&mut self.ledger.clone()).unwrap()
    }

    fn updater<'a>(&self, word: &'a mut [u8; 4]) -> FirmwareUpdater<'a, Partition, Partition> {
        let partitions = FirmwareUpdaterConfig { dfu: self.dfu.clone(), state: self.state.clone() };
        FirmwareUpdater::new(partitions, word)
    }

    pub fn download(&self, image: &[u8]) -> Result<(), Error> {
        let mut padded = image.to_vec();
        padded.resize(image.len().next_multiple_of(4), 0xff);
        block_on(self.updater(&mut [0; 4]).write_firmware(0, &padded)).map_err(|_| Error::Flash)
    }

    /// Gives the version of the download.
    pub async fn verify_download(&self) -> Result<u8, Error> {
        let keys = [TrustedKey::from(&self.key)];
        let trust = Trust::<AnySet>::new(&keys);
        let mut entries = [0; 2048];
        let stream = ImageStream::new(SoftEngine::new(), &mut entries).map_err(refusal)?;
        let mut word = [0; 4];
        let updater = &mut self.updater(&mut word);
        let size = (ACTIVE_PAGES * PAGE) as u32;
        let verified = verify_update(updater, size, stream, &trust, &mut (), self.floor()).await;
        Ok(verified.map_err(refusal)?.version().major)
    }

    pub fn mark_updated(&self) -> Result<(), Error> {
        block_on(self.updater(&mut [0; 4]).mark_updated()).map_err(|_| Error::Flash)
    }

    pub fn mark_booted(&self) -> Result<(), Error> {
        block_on(self.updater(&mut [0; 4]).mark_booted()).map_err(|_| Error::Flash)
    }

    /// Marks an image for the next boot without checking it, as a careless application would.
    pub fn install(&self, image: &[u8]) -> Result<(), Error> {
        self.download(image)?;
        self.mark_updated()
    }
}

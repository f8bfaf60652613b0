//! Secure boot with hash-based signatures: run firmware only if it is authentic.
//!
//! Images are in MCUboot's [`format`](mod@format). There are three ways in, each on any
//! [`HashEngine`](hbs_core::HashEngine):
//!
//! | To | Use |
//! |---|---|
//! | check an image, as an updater or a host does | [`verify`] |
//! | boot one image that lies at a known address | [`Gate`] |
//! | boot the better of two slots, with trials and rollback protection | [`Device`] |
//!
//! ```no_run
//! use embedded_storage::nor_flash::NorFlash;
//! use hbs_boot::{Device, Error, FlashLedger, Layout, Trust, TrustedKey};
//! use hbs_core::{Scheme, Sha256Engine, engine::Fast};
//!
//! hbs_core::policy!(Accepted = ["LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4"]);
//! # const KEY: [u8; 60] = [0; 60];
//! const TRUST: Trust<Accepted> = Trust::new(&[TrustedKey::new(Scheme::Hss, &KEY)]);
//! const LAYOUT: Layout =
//!     Layout { base: 0, slots: [0x1_0000, 0x8_0000], slot_size: 0x7_0000, page_size: 4096, align: 8 };
//!
//! fn boot(flash: impl NorFlash) -> Result<(), Error> {
//!     let mut device = Device::new(flash, LAYOUT)?;
//!     let mut ledger = FlashLedger::new(0xe000, 4096);
//!     let mut engine = Sha256Engine::<Fast>::new();
//!     let (_slot, image) = device.choose(&mut engine, &TRUST, &mut ledger, |_slot, _why| {})?;
//!     // On Cortex-M and RISC-V: `unsafe { image.jump() }`.
//!     Ok(())
//! }
//! ```
//!
//! It does not decrypt, decompress, swap or copy images, and nothing in it panics.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

#[cfg(feature = "alloc")]
pub mod build;
mod device;
mod error;
mod flash;
pub mod format;
mod gate;
mod ledger;
mod trust;
mod verify;

pub use device::{Device, Layout, Slot, SlotState};
pub use error::{Error, Failure};
pub use flash::Region;
pub use format::Version;
pub use gate::{Bootable, Gate};
pub use ledger::{FlashLedger, Floor, Ledger};
pub use trust::{Trust, TrustedKey};
pub use verify::{Verified, verify};

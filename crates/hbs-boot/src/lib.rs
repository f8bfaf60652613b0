//! Secure boot with hash-based signatures: run firmware only if it is authentic.
//!
//! Images are in MCUboot's [`format`](mod@format).
//!
//! | To | Use |
//! |---|---|
//! | check an image, as an updater or a host does | [`verify`] |
//! | check an image that arrives in pieces | [`ImageStream`] |
//! | check an image whose digest you have computed | [`verify_digest`] |
//! | boot one image that lies at a known address | [`Gate`] |
//! | boot the better of two slots, with trials and rollback protection | [`Device`] |
//!
//! Each function whose name ends in `_with` also takes a second [`Check`], such as an ECDSA
//! signature, and can trust keys by their hashes ([`TrustedHashes`]).
//!
//! The [`HashEngine`](hbs_core::HashEngine) must serve SHA-256, for the image, and the key's own
//! hash function. `hbs_core::engine::SplitEngine` joins two engines that serve one each.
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
//!     // On 32-bit Arm and RISC-V: `unsafe { image.jump() }`.
//!     Ok(())
//! }
//! ```
//!
//! The crate does not decrypt, decompress, swap or copy images, and nothing in it panics.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

#[cfg(feature = "alloc")]
pub mod build;
mod check;
mod device;
mod error;
mod flash;
pub mod format;
mod gate;
mod hash;
#[cfg(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")))]
mod jump;
mod ledger;
mod trust;
mod verify;

#[cfg(feature = "ecdsa-p256")]
pub use check::EcdsaP256;
#[cfg(feature = "ed25519")]
pub use check::Ed25519;
pub use check::{Check, ProtectedEntry};
pub use device::{Device, Layout, Slot, SlotState};
pub use error::{Error, Failure};
pub use flash::Region;
pub use format::Version;
pub use gate::{Bootable, Gate};
pub use ledger::{FlashLedger, Floor, Ledger};
pub use trust::{AnyTrust, Trust, TrustAnchors, TrustedHashes, TrustedKey};
pub use verify::{ImageStream, Verified, digest_roots, verify, verify_digest, verify_with};

//! LMS and XMSS signatures, and rollback protection, for [`embassy_boot`].
//!
//! embassy-boot still swaps the partitions, and the application still calls its `mark_updated` and
//! `mark_booted`. This crate adds two checks of an image that `hbs image sign` has made:
//!
//! | Where | What | Why |
//! |---|---|---|
//! | the bootloader | [`Bootloader::prepare`] | decides what runs |
//! | the application | [`verify_update`] | refuses a bad download before a restart and two swaps |
#![no_std]

mod bootloader;
mod update;

pub use bootloader::{Bootloader, Prepared};
pub use update::verify_update;

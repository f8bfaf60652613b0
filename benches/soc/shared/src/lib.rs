//! What the firmware of `rtl/soc/hbs_soc.sv` and the host that simulates it agree on.
//!
//! The host loads a program and a [`Job`] into RAM at the addresses in [`layout`], and releases the
//! reset. The firmware does the job, and answers with [`Letter`]s in the mailbox.

#![no_std]

mod job;
pub mod layout;
mod letter;
pub mod work;

pub use job::{Engine, Job, Task};
pub use letter::{Failure, Letter};

/// The LMS parameter set that the firmware accepts.
pub const LMS: &str = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4";
/// The XMSS parameter set that the firmware accepts.
pub const XMSS: &str = "XMSS-SHA2_10_256";

//! The device at its registers, against hbs-core's software. No driver stands in between.

mod bench;
mod commands;
mod faults;
mod signer;

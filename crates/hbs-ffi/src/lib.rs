//! `hbs-boot` for bootloaders written in C. The header is `include/hbs.h`.
//!
//! Three variables configure the library when it is built:
//!
//! - `HBS_SETS` lists the parameter sets to accept; without it, all are.
//! - `HBS_SHA256` hands SHA-256 to the program: `unit`, `unit-for-images` or `compression`.
//! - `HBS_ACCELERATOR` verifies on the accelerator: `mmio` or `spi`.
//!
//! ```sh
//! HBS_SETS="10/4 XMSS-SHA2_10_256" cargo build -p hbs-ffi --profile firmware --target thumbv7em-none-eabihf
//! ```
#![cfg_attr(target_os = "none", no_std)]
#![allow(unsafe_code, non_camel_case_types)]

mod accelerator;
mod boot;
mod checks;
mod classical;
mod device;
mod digest;
mod engine;
mod flash;
mod held;
mod image;
mod image_stream;
mod key;
mod pointer;
mod signature;
mod source;
mod status;
mod stream;
/// cbindgen:ignore
#[cfg(test)]
mod tests;

pub use crate::boot::*;
pub use crate::checks::*;
pub use crate::classical::*;
pub use crate::device::*;
pub use crate::digest::*;
pub use crate::flash::*;
pub use crate::image::*;
pub use crate::image_stream::*;
pub use crate::key::*;
pub use crate::signature::*;
pub use crate::source::*;
pub use crate::status::*;
pub use crate::stream::*;

// Defines the policy `Accepted`, and the chosen `Engine`.
include!(concat!(env!("OUT_DIR"), "/settings.rs"));

/// Rust demands a panic handler. The `firmware` profiles remove it, because nothing can panic: a
/// program links without `hbs_panic`, and beside another Rust library. Other profiles need it, and
/// so do the classical signatures and the accelerator's driver.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn hbs_panic() -> !;
    }
    hbs_panic()
}

//! The accelerator's RTL under Verilator.
//!
//! The tests here need Verilator and a C++ compiler, so they are behind the feature `rtl`.
//! `cargo xtask test` finds the tools and runs them.

mod axi;
mod design;
#[cfg(feature = "probe")]
pub mod jtag;
mod lockstep;
mod rtl;
mod spi;
#[cfg(target_os = "linux")]
pub mod uio;
mod verilated;

pub use design::{Design, root};
pub use lockstep::Lockstep;
pub use rtl::Rtl;
pub use spi::RtlSpi;
pub use verilated::{Pin, Verilated};

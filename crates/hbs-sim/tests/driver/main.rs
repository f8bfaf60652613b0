//! The driver on every back end. Those on the RTL need Verilator and the feature `rtl`;
//! `cargo xtask test hardware` runs them.

mod asynch;
mod custody;
mod emulator;
mod flaky;
mod image;
mod lanes;
mod misbehaving;
#[cfg(feature = "probe")]
mod probe;
mod region;
#[cfg(feature = "rtl")]
mod rtl;
mod signer;
mod spi;
mod suite;
#[cfg(target_os = "linux")]
mod uio;
mod wiping;

//! The driver on every back end. The tests in `rtl` need Verilator, and are ignored unless
//! `cargo xtask test` runs them.

mod emulator;
mod flaky;
mod misbehaving;
#[cfg(feature = "probe")]
mod probe;
mod rtl;
mod signer;
mod spi;
mod suite;
#[cfg(target_os = "linux")]
mod uio;

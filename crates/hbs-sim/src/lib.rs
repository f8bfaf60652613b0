//! The accelerator's RTL under Verilator.
//!
//! The tests here need Verilator and a C++ compiler, so plain `cargo test` lists them as ignored.
//! `cargo xtask test` finds the tools and runs them.

mod axi;
mod design;
mod lockstep;
mod rtl;
mod spi;
mod verilated;

pub use design::{Design, root};
pub use lockstep::Lockstep;
pub use rtl::Rtl;
pub use spi::RtlSpi;
pub use verilated::{Pin, Verilated};

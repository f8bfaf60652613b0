//! The accelerator's RTL under Verilator.
//!
//! The tests here need Verilator and a C++ compiler, so plain `cargo test` lists them as ignored.
//! `cargo xtask test` finds the tools and runs them.

mod design;
mod verilated;

pub use design::{Design, root};
pub use verilated::{Pin, Verilated};

//! Our verifier, pinned to one set and built for size.
#![no_std]
#![no_main]

hbs_mcu_bench::pinned!(hbs_core::engine::Compact);

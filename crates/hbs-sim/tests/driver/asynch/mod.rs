//! The async driver on every back end, with each future also ended at each of its awaits.

mod executor;
mod memory_mapped;
mod spi;
mod stepped;
mod suite;
mod verdicts;

//! The hbs accelerator, cycle for cycle, behind the driver's own transport trait.

#[cfg(feature = "clap")]
mod args;
pub mod bench;
mod config;
pub mod device;
pub mod measure;
mod microcode;

#[cfg(feature = "clap")]
pub use args::{HardwareArgs, MeasureArgs};
pub use bench::Emulator;
pub use config::{ConfigError, Hardware, HashCore, Preset};
#[doc(hidden)]
pub use microcode::microcode_rom;

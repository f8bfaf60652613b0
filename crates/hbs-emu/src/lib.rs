//! The hbs accelerator, cycle for cycle, behind the driver's own transport trait.

#[cfg(feature = "clap")]
mod args;
mod config;
pub mod device;
mod microcode;

#[cfg(feature = "clap")]
pub use args::HardwareArgs;
pub use config::{ConfigError, Hardware, HashCore, Preset};
#[doc(hidden)]
pub use microcode::microcode_rom;

//! The hbs accelerator, cycle for cycle, behind the driver's own transport trait.
//!
//! A [`Hardware`] names a configuration of the RTL. An [`Emulator`] of it takes the place of the
//! board under `hbs-hal`'s driver:
//!
//! ```
//! use hbs_core::{HashEngine, HashFn};
//! use hbs_emu::{Emulator, Hardware, Preset};
//!
//! let emulator = Emulator::new(Hardware::preset(Preset::Verifier).device()?);
//! let mut driver = hbs_hal::Accelerator::new(emulator)?;
//! let mut stream = driver.begin(HashFn::Sha256)?;
//! let mut digest = [0; 32];
//! driver.update(&mut stream, b"abc")?;
//! driver.finish(&mut stream, &mut digest)?;
//! assert_eq!(digest[..4], [0xba, 0x78, 0x16, 0xbf]);
//! println!("{} cycles", driver.transport_mut().take_span());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`measure`] counts the cycles of whole operations, and [`device`] offers the accelerator at its
//! ports, for a system simulator. The cycles are those of the RTL of the same version. The feature
//! `clap` adds `HardwareArgs`, the command-line form of a configuration. The crate `hbs-sizing`
//! chooses a configuration from deadlines and an area budget.

#[cfg(feature = "clap")]
mod args;
pub mod bench;
mod config;
pub mod device;
pub mod measure;

#[cfg(feature = "clap")]
pub use args::HardwareArgs;
#[cfg(feature = "clap")]
#[doc(hidden)]
pub use args::MeasureArgs;
pub use bench::Emulator;
pub use config::{ConfigError, Hardware, HashCore, Preset};

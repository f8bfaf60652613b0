//! The async driver: hashing and verification that let other tasks run.
//!
//! ```
//! use embedded_hal_async::{delay::DelayNs, digital::Wait, spi::SpiDevice};
//! use hbs_core::VerifyingKey;
//! use hbs_hal::asynch::{Accelerator, InterruptPin, Spi};
//!
//! async fn is_authentic(
//!     (device, pin, delay): (impl SpiDevice, impl Wait, impl DelayNs),
//!     key: &VerifyingKey<'_>,
//!     message: &[u8],
//!     signature: &[u8],
//! ) -> bool {
//!     let transport = Spi::new(device, InterruptPin::new(pin, delay, 25));
//!     let Ok(mut accelerator) = Accelerator::new(transport).await else { return false };
//!     accelerator.verify(key, message, signature).await.is_ok()
//! }
//! ```
//!
//! # Cancellation
//!
//! Any future here may be dropped or leaked at any point, and the next call works. DMA never reads
//! what a future borrows: see [`MemoryMapped`]. A hash that lost a piece that way gives no result.
//!
//! There is no signing, as a drop cannot wait for the device to be wiped.

mod accelerator;
mod hash;
mod interrupt;
mod memory_mapped;
mod spi;
mod transport;
mod verify;
mod walk;

pub use accelerator::Accelerator;
pub use hash::Hash;
pub use interrupt::{Interrupt, InterruptPin, Polled};
pub use memory_mapped::MemoryMapped;
pub use spi::Spi;
pub use transport::Transport;
pub use verify::Verifier;

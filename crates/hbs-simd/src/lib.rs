//! The host's [`HashEngine`](hbs_core::HashEngine): many hashes at once in vector lanes, and whole
//! trees on several threads.
//!
//! [`SimdEngine`] picks its [`Kernel`] when the program runs, so one binary serves every CPU of its
//! architecture. It goes wherever hbs-core takes an engine, and gives the same bytes as any other.
//!
//! ```
//! use std::num::NonZeroUsize;
//! use hbs_simd::{Kernel, SimdEngine};
//!
//! let fastest = SimdEngine::new();
//! println!("{} on {} threads", fastest.kernel(), fastest.threads());
//!
//! let plain = SimdEngine::with_kernel("portable".parse()?)?.with_threads(NonZeroUsize::MIN);
//! assert_eq!(plain.kernel(), Kernel::Portable);
//! # Ok::<(), hbs_simd::KernelError>(())
//! ```

// Each architecture uses a part of the lane code, and x86-64 all of it.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_macros, unused_imports))]

mod arch;
mod backend;
mod batch;
mod engine;
mod kernel;
mod lanes;
mod layout;
mod plan;
mod schedule;
mod subtree;
mod teams;
mod work;

pub use batch::Signed;
pub use engine::SimdEngine;
pub use kernel::{Kernel, KernelError};
#[doc(hidden)]
pub use lanes::twin::twin_compression;

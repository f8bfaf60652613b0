//! The accelerator as the library's engine. `HBS_ACCELERATOR` chooses how it is reached.
//!
//! Each C call opens a driver of its own, and a streaming verification keeps its driver until it
//! ends. The device holds nothing for a driver between two calls, so they do not disturb each other.
#![allow(dead_code, reason = "a build uses one of these transports, or none")]

mod mmio;
mod spi;

use hbs_core::engine::SplitEngine;
use hbs_hal::Accelerator;
use hbs_hal::transport::spi::Spi;

use crate::engine::Builtin;
use crate::status::{HBS_ERROR_NO_ACCELERATOR, hbs_status};

/// An engine that has to find the accelerator before it starts.
pub(crate) trait Accelerated: Sized {
    fn open() -> Result<Self, hbs_status>;
}

impl<A: Builtin, B: Accelerated> Accelerated for SplitEngine<A, B> {
    fn open() -> Result<Self, hbs_status> {
        Ok(Self::new(A::NEW, B::open()?))
    }
}

pub(crate) type OnMmio = Accelerator<mmio::Registers>;

impl Accelerated for OnMmio {
    fn open() -> Result<Self, hbs_status> {
        let registers = mmio::registers().ok_or(HBS_ERROR_NO_ACCELERATOR)?;
        Self::new(registers).map_err(|_| HBS_ERROR_NO_ACCELERATOR)
    }
}

pub(crate) type OnSpi = Accelerator<Spi<spi::Bus>>;

impl Accelerated for OnSpi {
    fn open() -> Result<Self, hbs_status> {
        Self::new(Spi::new(spi::Bus)).map_err(|_| HBS_ERROR_NO_ACCELERATOR)
    }
}

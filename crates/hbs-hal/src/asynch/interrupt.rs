//! Waiting for the accelerator's interrupt.

use core::convert::Infallible;

use embassy_futures::select::{Either, select};
use embedded_hal_async::delay::DelayNs;
use embedded_hal_async::digital::Wait;

/// How a transport learns of the interrupt, which is a level and active high.
///
/// For an interrupt inside the chip, implement this with a waker: unmask the interrupt here, and
/// have its handler mask it and wake the task.
#[allow(async_fn_in_trait, reason = "as in embedded-hal-async, a future need not be `Send`")]
pub trait Interrupt {
    /// Why the line could not be watched.
    type Error: core::fmt::Debug;

    /// Waits until the interrupt is high, for about `cycles` of the accelerator's clock at most:
    /// with a dead device, nothing else ends the wait. It may return early.
    ///
    /// Returns how many cycles have certainly passed.
    async fn wait(&mut self, cycles: u64) -> Result<u64, Self::Error>;
}

/// The interrupt is not wired. The driver reads the status again and again, and lets other tasks
/// run in between.
#[derive(Clone, Copy, Debug, Default)]
pub struct Polled;

impl Interrupt for Polled {
    type Error = Infallible;

    async fn wait(&mut self, _cycles: u64) -> Result<u64, Infallible> {
        Ok(0)
    }
}

/// The interrupt on an input pin, and a timer that bounds the wait for it.
#[derive(Debug)]
pub struct InterruptPin<P, T> {
    pin: P,
    delay: T,
    clock_mhz: u32,
}

impl<P: Wait, T: DelayNs> InterruptPin<P, T> {
    /// `clock_mhz` is the accelerator's clock, rounded down.
    pub fn new(pin: P, delay: T, clock_mhz: u32) -> Self {
        Self { pin, delay, clock_mhz: clock_mhz.max(1) }
    }

    /// Gives the pin and the timer back.
    pub fn release(self) -> (P, T) {
        (self.pin, self.delay)
    }
}

impl<P: Wait, T: DelayNs> Interrupt for InterruptPin<P, T> {
    type Error = P::Error;

    async fn wait(&mut self, cycles: u64) -> Result<u64, P::Error> {
        let microseconds = u32::try_from(cycles).unwrap_or(u32::MAX).div_ceil(self.clock_mhz);
        match select(self.pin.wait_for_high(), self.delay.delay_us(microseconds)).await {
            Either::First(high) => high.map(|()| 0),
            Either::Second(()) => Ok(u64::from(microseconds) * u64::from(self.clock_mhz)),
        }
    }
}

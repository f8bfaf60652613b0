//! The emulated FPGA, behind embedded-hal-async's traits for SPI, a pin and a timer.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;

use embassy_futures::yield_now;
use embedded_hal::spi::{self, Operation};
use embedded_hal_async::delay::DelayNs;
use embedded_hal_async::digital::Wait;
use embedded_hal_async::spi::SpiDevice;
use hbs_emu::bench::{Ram, SpiPort};
use hbs_emu::device::Device;
use hbs_emu::{Hardware, Preset};

pub const CLOCK_MHZ: u32 = 100;
/// The FPGA's time that passes in each turn of a task that waits for the timer.
const TICK_NS: u32 = 10_000;

pub struct Board {
    fpga: RefCell<SpiPort<Device<Ram>>>,
    bytes_sent: Cell<u64>,
}

impl Board {
    pub fn new() -> Self {
        let device = Hardware::preset(Preset::Verifier).device().expect("a preset is valid");
        Self { fpga: SpiPort::new(device).into(), bytes_sent: Cell::new(0) }
    }

    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.get()
    }

    fn interrupt(&self) -> bool {
        self.fpga.borrow_mut().model_mut().irq()
    }

    async fn wait_for(&self, level: bool) -> Result<(), Infallible> {
        while self.interrupt() != level {
            yield_now().await;
        }
        Ok(())
    }
}

impl spi::ErrorType for &Board {
    type Error = Infallible;
}

/// It never waits, so each turn of another task during a transfer is the driver's doing.
impl SpiDevice for &Board {
    async fn transaction(&mut self, parts: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let lengths = parts.iter().map(|part| match part {
            Operation::Read(bytes) | Operation::TransferInPlace(bytes) => bytes.len(),
            Operation::Write(bytes) => bytes.len(),
            Operation::Transfer(read, write) => read.len().max(write.len()),
            Operation::DelayNs(_) => 0,
        });
        self.bytes_sent.update(|count| count + lengths.sum::<usize>() as u64);
        spi::SpiDevice::transaction(&mut *self.fpga.borrow_mut(), parts)
    }
}

impl embedded_hal::digital::ErrorType for &Board {
    type Error = Infallible;
}

impl Wait for &Board {
    async fn wait_for_high(&mut self) -> Result<(), Infallible> {
        self.wait_for(true).await
    }

    async fn wait_for_low(&mut self) -> Result<(), Infallible> {
        self.wait_for(false).await
    }

    async fn wait_for_rising_edge(&mut self) -> Result<(), Infallible> {
        self.wait_for(false).await?;
        self.wait_for(true).await
    }

    async fn wait_for_falling_edge(&mut self) -> Result<(), Infallible> {
        self.wait_for(true).await?;
        self.wait_for(false).await
    }

    async fn wait_for_any_edge(&mut self) -> Result<(), Infallible> {
        self.wait_for(!self.interrupt()).await
    }
}

impl DelayNs for &Board {
    async fn delay_ns(&mut self, ns: u32) {
        for _ in 0..ns.div_ceil(TICK_NS) {
            self.fpga.borrow_mut().model_mut().run((TICK_NS / 1000 * CLOCK_MHZ).into());
            yield_now().await;
        }
    }
}

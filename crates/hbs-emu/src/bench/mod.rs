//! What surrounds a modelled accelerator: a memory for its DMA port, and the driver's ways in.
//!
//! All of it is generic over [`Model`], so the emulator and the RTL under a simulator meet the same
//! stimulus in the same cycles.

mod ram;
mod spi;

use std::convert::Infallible;

use hbs_hal::{Transport, regs};
#[doc(hidden)]
pub use ram::Random;
pub use ram::{MemoryTiming, Ram};
pub use spi::SpiPort;

use crate::device::Device;
use crate::{ConfigError, Hardware};

/// An accelerator that keeps time, with a [`Ram`] on its DMA port.
pub trait Model {
    /// Reads the register at this byte offset, which takes at least a cycle.
    fn read(&mut self, offset: u16) -> u32;
    /// Writes the register at this byte offset, which takes at least a cycle.
    fn write(&mut self, offset: u16, word: u32);
    /// Lets cycles pass.
    fn run(&mut self, cycles: u64);
    /// Lets up to `cycles` pass while the interrupt is low, and returns whether it is high.
    fn run_until_irq(&mut self, cycles: u64) -> bool;
    /// The cycles since reset.
    fn cycle(&self) -> u64;
    /// Changes the memory.
    fn with_ram<R>(&mut self, change: impl FnMut(&mut Ram) -> R) -> R;
}

impl Model for Device<Ram> {
    fn read(&mut self, offset: u16) -> u32 {
        Device::read(self, offset)
    }

    fn write(&mut self, offset: u16, word: u32) {
        Device::write(self, offset, word);
    }

    fn run(&mut self, cycles: u64) {
        Device::run(self, cycles);
    }

    fn run_until_irq(&mut self, cycles: u64) -> bool {
        Device::run_until_irq(self, cycles)
    }

    fn cycle(&self) -> u64 {
        Device::cycle(self)
    }

    fn with_ram<R>(&mut self, mut change: impl FnMut(&mut Ram) -> R) -> R {
        change(self.memory_mut())
    }
}

impl Hardware {
    /// The emulated device, just out of reset, with a [`Ram`] on its DMA port.
    pub fn device(&self) -> Result<Device<Ram>, ConfigError> {
        Device::new(self, Ram::default())
    }
}

/// The emulated accelerator as the driver's transport.
///
/// ```
/// let emulator = hbs_emu::Emulator::new("8x7".parse::<hbs_emu::Hardware>()?.device()?);
/// let accelerator = hbs_hal::Accelerator::new(emulator)?;
/// assert_eq!(accelerator.capabilities().chains, 7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Emulator = Direct<Device<Ram>>;

/// A host on the same chip that loses no cycle between accesses, and sleeps on the interrupt.
pub struct Direct<M> {
    model: M,
    dma: bool,
    /// The cycles after the first and the last write of `COMMAND` since `take_span`.
    commands: Option<(u64, u64)>,
}

impl<M: Model> Direct<M> {
    /// Offers the driver DMA.
    pub fn new(model: M) -> Self {
        Self { model, dma: true, commands: None }
    }

    /// Leaves the driver only the data window.
    pub fn without_dma(self) -> Self {
        Self { dma: false, ..self }
    }

    /// The cycles since reset.
    pub fn cycle(&self) -> u64 {
        self.model.cycle()
    }

    /// The device.
    pub fn model_mut(&mut self) -> &mut M {
        &mut self.model
    }

    /// The cycles from the first command since the last call to the end of the latest, which must
    /// have ended. Only the register writes before and the reads after are left out.
    pub fn take_span(&mut self) -> u64 {
        let Some((first, last)) = self.commands.take() else { return 0 };
        let counted = self.model.read(regs::CYCLES);
        // The register has 32 bits; the clock supplies the rest.
        let elapsed = self.model.cycle() - last;
        last - first + elapsed - u64::from((elapsed as u32).wrapping_sub(counted))
    }
}

impl<M: Model> Transport for Direct<M> {
    type Error = Infallible;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
        (offset..).step_by(4).zip(words).for_each(|(at, word)| *word = self.model.read(at));
        Ok(())
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
        for (at, &word) in (offset..).step_by(4).zip(words) {
            self.model.write(at, word);
            if at == regs::COMMAND {
                let now = self.model.cycle();
                self.commands.get_or_insert((now, now)).1 = now;
            }
        }
        Ok(())
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, Infallible> {
        let start = self.model.cycle();
        self.model.run_until_irq(cycles.min(u64::MAX / 4));
        Ok(self.model.cycle() - start)
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        self.dma.then(|| self.model.with_ram(|ram| ram.map(bytes)))?
    }

    fn unmap(&mut self) {
        self.model.with_ram(Ram::clear);
    }

    fn is_on_chip(&self) -> bool {
        true
    }
}

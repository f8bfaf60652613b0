//! `hbs_spi` as an SPI device, pin by pin.

use std::convert::Infallible;

use anyhow::Result;
use embedded_hal::spi::{ErrorType, Operation, SpiDevice};

use crate::{Design, Pin, Verilated};

/// A design with the pins of `hbs_spi`, and an SPI controller in mode 0.
pub struct RtlSpi {
    sim: Verilated,
    pins: [Pin; 4],
    irq: Pin,
    /// The cycles for which SCK is low, and high.
    pub halves: (u64, u64),
}

impl RtlSpi {
    /// Builds the model, and takes it out of reset. SCK starts at its fastest.
    pub fn new(design: &Design) -> Result<Self> {
        let mut sim = Verilated::new(design)?;
        let pins = sim.pins("spi_", "sck_i cs_ni mosi_i miso_o")?;
        sim.pins::<2>("key_", "valid_i data_i")?;
        let irq = sim.pin("irq_o")?;
        sim.set(pins[1], true);
        sim.reset()?;
        Ok(Self { sim, pins, irq, halves: (4, 4) })
    }

    /// Lets cycles pass.
    pub fn run(&mut self, cycles: u64) {
        (0..cycles).for_each(|_| self.sim.tick());
    }

    /// The level of the interrupt.
    pub fn irq(&self) -> bool {
        self.sim.is(self.irq)
    }

    /// The cycles since reset.
    pub fn cycle(&self) -> u64 {
        self.sim.now()
    }

    fn exchange(&mut self, byte: u8) -> u8 {
        let [sck, _, mosi, miso] = self.pins;
        (0..8).rev().fold(0, |input, bit| {
            self.sim.set(mosi, byte >> bit & 1);
            self.run(self.halves.0);
            let input = input << 1 | u8::from(self.sim.is(miso));
            self.sim.set(sck, true);
            self.run(self.halves.1);
            assert_eq!(self.sim.is(miso), input & 1 == 1, "MISO changed while SCK was high");
            self.sim.set(sck, false);
            input
        })
    }
}

impl ErrorType for RtlSpi {
    type Error = Infallible;
}

impl SpiDevice for RtlSpi {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        self.sim.set(self.pins[1], false);
        for operation in operations {
            match operation {
                Operation::Read(bytes) => bytes.fill_with(|| self.exchange(0)),
                Operation::Write(bytes) => bytes.iter().for_each(|&b| _ = self.exchange(b)),
                Operation::TransferInPlace(bytes) => {
                    bytes.iter_mut().for_each(|byte| *byte = self.exchange(*byte));
                }
                Operation::Transfer(read, write) => {
                    for at in 0..read.len().max(write.len()) {
                        let byte = self.exchange(write.get(at).copied().unwrap_or(0));
                        read.get_mut(at).into_iter().for_each(|slot| *slot = byte);
                    }
                }
                Operation::DelayNs(ns) => self.run(ns.div_ceil(10).into()),
            }
        }
        self.sim.set(self.pins[1], true);
        self.run(self.halves.0 + self.halves.1);
        Ok(())
    }
}

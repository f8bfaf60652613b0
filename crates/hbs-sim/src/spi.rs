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
    /// The cycles for which SCK is low, and high. Chip select rises as SCK last falls.
    pub halves: (u64, u64),
    /// The cycles from the fall of chip select to the first rise of SCK.
    pub select_setup: u64,
    /// The next frame gets a reset after this many bytes.
    pub reset_after: Option<usize>,
    /// The bytes of this frame so far.
    exchanged: usize,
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
        Ok(Self {
            sim,
            pins,
            irq,
            halves: (4, 4),
            select_setup: 4,
            reset_after: None,
            exchanged: 0,
        })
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
        if self.reset_after.take_if(|bytes| *bytes == self.exchanged).is_some() {
            self.sim.reset().expect("`new` has found the reset");
        }
        self.exchanged += 1;
        (0..8).rev().fold(0, |input, bit| {
            self.sim.set(mosi, byte >> bit & 1);
            let is_first = self.exchanged == 1 && bit == 7;
            self.run(if is_first { self.select_setup } else { self.halves.0 });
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
        self.exchanged = 0;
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

//! The ways from the driver to an emulated device, as one transport.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;

use hbs_emu::bench::{Direct, Model, Ram, SpiPort};
use hbs_emu::device::Device;
use hbs_hal::Transport;
use hbs_hal::transport::spi::Spi;
use serde::Serialize;

/// How input reaches the accelerator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Link {
    /// On the same chip, by DMA.
    #[default]
    #[cfg_attr(feature = "clap", value(alias = "axi", alias = "mmio"))]
    Dma,
    /// On the same chip, through the data window, at one access a cycle.
    Window,
    /// Over SPI at an eighth of the accelerator's clock, with the interrupt wired.
    Spi,
}

/// A device that its transport and its timer both reach.
#[derive(Clone)]
pub(crate) struct Shared(pub Rc<RefCell<Device<Ram>>>);

impl Model for Shared {
    fn read(&mut self, offset: u16) -> u32 {
        self.0.borrow_mut().read(offset)
    }

    fn write(&mut self, offset: u16, word: u32) {
        self.0.borrow_mut().write(offset, word);
    }

    fn run(&mut self, cycles: u64) {
        self.0.borrow_mut().run(cycles);
    }

    fn run_until_irq(&mut self, cycles: u64) -> bool {
        self.0.borrow_mut().run_until_irq(cycles)
    }

    fn cycle(&self) -> u64 {
        self.0.borrow().cycle()
    }

    fn with_ram<R>(&mut self, change: impl FnMut(&mut Ram) -> R) -> R {
        self.0.borrow_mut().with_ram(change)
    }
}

pub(crate) struct Port {
    direct: Direct<Shared>,
    /// If present, it carries the register accesses.
    spi: Option<Spi<SpiPort<Shared>>>,
    last_lap: u64,
}

impl Port {
    pub fn new(device: &Shared, link: Link) -> Self {
        let direct = Direct::new(device.clone());
        Self {
            direct: if link == Link::Dma { direct } else { direct.without_dma() },
            spi: (link == Link::Spi).then(|| Spi::new(SpiPort::new(device.clone()))),
            last_lap: 0,
        }
    }

    /// The cycles of the operation since the last call: from its first command to its last result,
    /// or over SPI, where they take real time, with the register accesses before and after.
    pub fn lap(&mut self) -> u64 {
        if self.spi.is_none() {
            return self.direct.take_span();
        }
        let now = self.direct.cycle();
        now - std::mem::replace(&mut self.last_lap, now)
    }
}

macro_rules! access {
    ($($name:ident($words:ty)),*) => {$(
        fn $name(&mut self, offset: u16, words: $words) -> Result<(), Infallible> {
            let Some(spi) = &mut self.spi else { return self.direct.$name(offset, words) };
            spi.$name(offset, words).expect("emulated wires damage no frame");
            Ok(())
        }
    )*};
}

impl Transport for Port {
    type Error = Infallible;

    access!(read(&mut [u32]), write(&[u32]), read_stream(&mut [u32]), write_stream(&[u32]));

    fn wait(&mut self, cycles: u64) -> Result<u64, Infallible> {
        self.direct.wait(cycles)
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        self.direct.map(bytes)
    }

    fn map_capacity(&self) -> usize {
        self.direct.map_capacity()
    }

    fn unmap(&mut self) {
        self.direct.unmap();
    }

    /// No real secret crosses it.
    fn is_on_chip(&self) -> bool {
        true
    }
}

//! Partitions of NOR flash in memory, on one power supply that can fail during any write or erase.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};
use embedded_storage_async::nor_flash as asynchronous;

pub const PAGE: usize = 512;
const ERASED: u8 = 0xff;

type Outcome = Result<(), NorFlashErrorKind>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Power {
    #[default]
    On,
    /// It lasts for so many operations. The next changes only the bits `reached` of each word.
    Failing {
        operations: usize,
        reached: u32,
    },
    Off,
}

/// A clone is another handle to the same cells.
#[derive(Clone)]
pub struct Partition {
    pub cells: Rc<RefCell<Vec<u8>>>,
    /// It pretends to write, as protected flash may.
    pub is_locked: bool,
    power: Rc<Cell<Power>>,
}

impl Partition {
    pub fn new(pages: usize, power: &Rc<Cell<Power>>) -> Self {
        Self {
            cells: Rc::new(vec![ERASED; pages * PAGE].into()),
            is_locked: false,
            power: power.clone(),
        }
    }

    fn operate(&mut self, offset: u32, len: usize, change: impl Fn(usize, u8) -> u8) -> Outcome {
        let (power, reached) = match self.power.get() {
            Power::On if self.is_locked => (Power::On, 0),
            Power::On => (Power::On, u32::MAX),
            Power::Failing { operations: 0, reached } => (Power::Off, reached),
            Power::Failing { operations, reached } => {
                (Power::Failing { operations: operations - 1, reached }, u32::MAX)
            }
            Power::Off => (Power::Off, 0),
        };
        self.power.set(power);
        for (at, cell) in self.cells.borrow_mut()[offset as usize..][..len].iter_mut().enumerate() {
            let reached = reached.to_le_bytes()[at % 4];
            *cell = change(at, *cell) & reached | *cell & !reached;
        }
        self.powered()
    }

    fn powered(&self) -> Outcome {
        if self.power.get() == Power::Off { Err(NorFlashErrorKind::Other) } else { Ok(()) }
    }
}

impl ErrorType for Partition {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Partition {
    const READ_SIZE: usize = 4;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Outcome {
        check_read(self, offset, bytes.len()).unwrap();
        bytes.copy_from_slice(&self.cells.borrow()[offset as usize..][..bytes.len()]);
        self.powered()
    }

    fn capacity(&self) -> usize {
        self.cells.borrow().len()
    }
}

impl NorFlash for Partition {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = PAGE;

    fn erase(&mut self, from: u32, to: u32) -> Outcome {
        check_erase(self, from, to).unwrap();
        self.operate(from, (to - from) as usize, |_, _| ERASED)
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Outcome {
        check_write(self, offset, bytes.len()).unwrap();
        self.operate(offset, bytes.len(), |at, old| old & bytes[at])
    }
}

/// Like most internal flash, it is never pending.
impl asynchronous::ReadNorFlash for Partition {
    const READ_SIZE: usize = <Self as ReadNorFlash>::READ_SIZE;

    async fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Outcome {
        ReadNorFlash::read(self, offset, bytes)
    }

    fn capacity(&self) -> usize {
        ReadNorFlash::capacity(self)
    }
}

impl asynchronous::NorFlash for Partition {
    const WRITE_SIZE: usize = <Self as NorFlash>::WRITE_SIZE;
    const ERASE_SIZE: usize = PAGE;

    async fn erase(&mut self, from: u32, to: u32) -> Outcome {
        NorFlash::erase(self, from, to)
    }

    async fn write(&mut self, offset: u32, bytes: &[u8]) -> Outcome {
        NorFlash::write(self, offset, bytes)
    }
}

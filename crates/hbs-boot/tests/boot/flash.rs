//! A strict NOR flash in memory, whose power can fail in the middle of an operation.

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};

pub const PAGE: u32 = 256;

/// How much of its last operation a flash completes.
#[derive(Clone, Copy, Debug)]
pub enum Tear {
    Nothing,
    FirstHalf,
    SecondHalf,
    /// Scattered bits, chosen by this seed.
    Bits(u64),
    Everything,
}

pub const TEARS: [Tear; 6] = [
    Tear::Nothing,
    Tear::FirstHalf,
    Tear::SecondHalf,
    Tear::Bits(1),
    Tear::Bits(2),
    Tear::Everything,
];

#[derive(Clone)]
pub struct Flash {
    pub cells: Vec<u8>,
    /// The operations that still succeed, and what becomes of the next.
    pub cut: Option<(usize, Tear)>,
    pub is_off: bool,
    /// Pretends to write, as locked flash may.
    pub is_locked: bool,
    /// A read of this byte fails, as that of a torn word can on flash with ECC.
    pub unreadable: Option<u32>,
    pub bytes_read: usize,
    /// For each word, whether a write has begun since its erase. With ECC, such a word may read as
    /// blank and still not take another write.
    pub is_written: Vec<bool>,
}

impl Flash {
    pub fn new(pages: u32) -> Self {
        Self {
            cells: vec![0xff; (pages * PAGE) as usize],
            cut: None,
            is_off: false,
            is_locked: false,
            unreadable: None,
            bytes_read: 0,
            is_written: vec![false; (pages * PAGE) as usize / Self::WRITE_SIZE],
        }
    }

    /// Restores the power, and says whether it had failed.
    pub fn power_on(&mut self) -> bool {
        self.cut = None;
        std::mem::take(&mut self.is_off)
    }

    /// Returns whether the operation began.
    fn operate(&mut self, offset: u32, new: &[u8]) -> bool {
        let tear = match &mut self.cut {
            _ if self.is_off || self.is_locked => Tear::Nothing,
            Some((0, tear)) => {
                self.is_off = true;
                *tear
            }
            Some((left, _)) => {
                *left -= 1;
                Tear::Everything
            }
            None => Tear::Everything,
        };
        for (at, (cell, byte)) in self.cells[offset as usize..].iter_mut().zip(new).enumerate() {
            let reached = match (tear, at < new.len() / 2) {
                (Tear::Everything, _) | (Tear::FirstHalf, true) | (Tear::SecondHalf, false) => 0xff,
                (Tear::Bits(seed), _) => hbs_testkit::bytes(seed << 32 | at as u64, 1)[0],
                _ => 0,
            };
            *cell = byte & reached | *cell & !reached;
        }
        !matches!(tear, Tear::Nothing)
    }

    fn words(&mut self, offset: u32, len: usize) -> &mut [bool] {
        &mut self.is_written[offset as usize / Self::WRITE_SIZE..][..len / Self::WRITE_SIZE]
    }

    fn powered(&self) -> Result<(), NorFlashErrorKind> {
        if self.is_off { Err(NorFlashErrorKind::Other) } else { Ok(()) }
    }
}

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 4;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len()).unwrap();
        assert!(bytes.as_ptr().cast::<u32>().is_aligned(), "DMA needs an aligned buffer");
        if self.unreadable.is_some_and(|at| (offset..offset + bytes.len() as u32).contains(&at)) {
            return Err(NorFlashErrorKind::Other);
        }
        self.bytes_read += bytes.len();
        bytes.copy_from_slice(&self.cells[offset as usize..][..bytes.len()]);
        self.powered()
    }

    fn capacity(&self) -> usize {
        self.cells.len()
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 8;
    const ERASE_SIZE: usize = PAGE as usize;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to).unwrap();
        let len = (to - from) as usize;
        if self.operate(from, &vec![0xff; len]) {
            self.words(from, len).fill(false);
        }
        self.powered()
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len()).unwrap();
        assert!(bytes.as_ptr().cast::<u32>().is_aligned(), "DMA needs an aligned buffer");
        self.powered()?;
        let old = &self.cells[offset as usize..][..bytes.len()];
        assert!(old.iter().all(|&byte| byte == 0xff), "a write over data at {offset:#x}");
        assert!(!self.words(offset, bytes.len()).contains(&true), "a second write at {offset:#x}");
        if self.operate(offset, bytes) {
            self.words(offset, bytes.len()).fill(true);
        }
        self.powered()
    }
}

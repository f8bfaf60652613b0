//! A NOR flash that enforces its rules, and loses power when told to.

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};

/// What the interrupted operation leaves behind.
#[derive(Clone, Copy, Debug)]
pub enum Tear {
    /// Nothing changed yet.
    Before,
    /// Everything changed, but the caller never hears of it.
    After,
    /// The first bytes changed; the seed picks how many.
    Prefix(u64),
    /// Each bit changed or not, as the seed has it.
    Bits(u64),
    /// An erase that begins by programming every cell. A write tears as with `Bits`.
    Noise(u64),
}

#[derive(Clone)]
pub struct Nor<const WORD: usize, const SECTOR: usize> {
    pub bytes: Vec<u8>,
    pub erases: Vec<u32>,
    /// The number of writes and erases that still succeed, and how the next one ends.
    pub cut: Option<(usize, Tear)>,
    pub powered: bool,
}

fn random(seed: &mut u64) -> u8 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*seed >> 56) as u8
}

impl<const WORD: usize, const SECTOR: usize> Nor<WORD, SECTOR> {
    pub fn new(sectors: usize) -> Self {
        let bytes = vec![0xFF; sectors * SECTOR];
        Self { bytes, erases: vec![0; sectors], cut: None, powered: true }
    }

    fn change(&mut self, at: usize, new: &[u8], erase: bool) -> Result<(), NorFlashErrorKind> {
        assert!(self.powered, "the store went on after a failure");
        let cells = &mut self.bytes[at..][..new.len()];
        let tear = match &mut self.cut {
            Some((0, tear)) => *tear,
            cut => {
                cut.iter_mut().for_each(|(left, _)| *left -= 1);
                cells.copy_from_slice(new);
                return Ok(());
            }
        };
        match tear {
            Tear::Before => {}
            Tear::After => cells.copy_from_slice(new),
            Tear::Prefix(mut seed) => {
                let length = new.len() * usize::from(random(&mut seed)) / 256;
                cells[..length].copy_from_slice(&new[..length]);
            }
            Tear::Noise(mut seed) if erase => cells.fill_with(|| random(&mut seed)),
            Tear::Bits(mut seed) | Tear::Noise(mut seed) => {
                for (cell, new) in cells.iter_mut().zip(new) {
                    *cell ^= (*cell ^ new) & random(&mut seed);
                }
            }
        }
        (self.cut, self.powered) = (None, false);
        Err(NorFlashErrorKind::Other)
    }
}

impl<const WORD: usize, const SECTOR: usize> ErrorType for Nor<WORD, SECTOR> {
    type Error = NorFlashErrorKind;
}

impl<const WORD: usize, const SECTOR: usize> ReadNorFlash for Nor<WORD, SECTOR> {
    const READ_SIZE: usize = WORD;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len()).expect("an aligned read within the flash");
        bytes.copy_from_slice(&self.bytes[offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.bytes.len()
    }
}

impl<const WORD: usize, const SECTOR: usize> NorFlash for Nor<WORD, SECTOR> {
    const WRITE_SIZE: usize = WORD;
    const ERASE_SIZE: usize = SECTOR;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to).expect("whole sectors within the flash");
        let from = from as usize;
        let to = to as usize;
        self.erases[from / SECTOR..to / SECTOR].iter_mut().for_each(|count| *count += 1);
        self.change(from, &vec![0xFF; to - from], true)
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len()).expect("an aligned write within the flash");
        let cells = &self.bytes[offset as usize..][..bytes.len()];
        assert!(cells.iter().all(|&cell| cell == 0xFF), "a word was written twice at {offset}");
        self.change(offset as usize, bytes, false)
    }
}

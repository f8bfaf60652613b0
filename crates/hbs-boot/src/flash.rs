//! Flash access without alignment rules, and with writes checked.

use embedded_storage::nor_flash::{NorFlash, ReadNorFlash};
use hbs_core::{ReadError, Source};

use crate::Error;

pub const ERASED: u8 = 0xff;
/// The largest unit of reading or writing that a flash may have.
pub const MAX_UNIT: usize = 32;

/// A buffer on a word boundary. `embedded-storage` asks for none, but drivers that use DMA do.
#[repr(align(4))]
pub struct Aligned<const N: usize>(pub [u8; N]);

/// Whether `size` can be the unit in which this crate erases `F`.
pub const fn is_page_size<F: NorFlash>(size: u32) -> bool {
    const { assert!(MAX_UNIT.is_multiple_of(F::WRITE_SIZE), "the unit of writing must divide 32") };
    size.is_power_of_two()
        && size as usize >= MAX_UNIT
        && (size as usize).is_multiple_of(F::ERASE_SIZE)
}

pub fn read<F: ReadNorFlash>(
    flash: &mut F,
    mut offset: u32,
    mut bytes: &mut [u8],
) -> Result<(), Error> {
    const { assert!(MAX_UNIT.is_multiple_of(F::READ_SIZE), "the unit of reading must divide 32") };
    let past_word = bytes.as_ptr().addr() % align_of::<Aligned<0>>();
    if (offset as usize | bytes.len() | past_word).is_multiple_of(F::READ_SIZE) {
        return flash.read(offset, bytes).map_err(|_| Error::Flash);
    }
    while !bytes.is_empty() {
        let unit = &mut Aligned([0; MAX_UNIT]).0[..F::READ_SIZE];
        let skip = offset as usize % F::READ_SIZE;
        flash.read(offset - skip as u32, unit).map_err(|_| Error::Flash)?;
        let (now, later) = bytes.split_at_mut(bytes.len().min(F::READ_SIZE - skip));
        now.iter_mut().zip(&unit[skip..]).for_each(|(to, from)| *to = *from);
        offset += now.len() as u32;
        bytes = later;
    }
    Ok(())
}

/// Writes, and reads back: worn or locked flash may not report that it ignored a write.
pub fn write<F: NorFlash>(flash: &mut F, mut offset: u32, bytes: &[u8]) -> Result<(), Error> {
    flash.write(offset, bytes).map_err(|_| Error::Flash)?;
    for chunk in bytes.chunks(MAX_UNIT) {
        let stored = &mut Aligned([0; MAX_UNIT]).0[..chunk.len().min(MAX_UNIT)];
        read(flash, offset, stored)?;
        if stored != chunk {
            return Err(Error::Flash);
        }
        offset += chunk.len() as u32;
    }
    Ok(())
}

pub fn erase<F: NorFlash>(flash: &mut F, offset: u32, len: u32) -> Result<(), Error> {
    flash.erase(offset, offset + len).map_err(|_| Error::Flash)
}

/// A range of a flash, as a [`Source`] of an image.
#[derive(Debug)]
pub struct Region<'a, F> {
    pub(crate) flash: &'a mut F,
    pub(crate) map: Option<fn(&F) -> &[u8]>,
    pub(crate) offset: u32,
    pub(crate) len: u32,
}

impl<'a, F: ReadNorFlash> Region<'a, F> {
    /// The `len` bytes from `offset` on, which are fetched through the flash's driver.
    pub fn new(flash: &'a mut F, offset: u32, len: u32) -> Self {
        Self { flash, map: None, offset, len }
    }

    /// For flash in the address space, all of which `map` returns. The engine then gets an image's
    /// body in one slice, which saves a copy and lets it use DMA. An empty slice says that the flash
    /// is not mapped after all.
    #[must_use]
    pub fn mapped(self, map: fn(&F) -> &[u8]) -> Self {
        Self { map: Some(map), ..self }
    }

    fn locate(&self, offset: usize, len: usize) -> Option<u32> {
        let end = u32::try_from(offset.checked_add(len)?).ok().filter(|&end| end <= self.len)?;
        Some(self.offset.checked_add(end)? - len as u32)
    }
}

impl<F: ReadNorFlash> Source for Region<'_, F> {
    fn len(&self) -> usize {
        self.len as usize
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        let offset = self.locate(offset, bytes.len()).ok_or(ReadError)?;
        read(self.flash, offset, bytes).map_err(|_| ReadError)
    }

    fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        let whole = Some(self.map?(self.flash)).filter(|whole| !whole.is_empty())?;
        whole.get(self.locate(offset, len)? as usize..)?.get(..len)
    }
}

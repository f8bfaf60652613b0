//! Where a signature is read from.

/// A [`Source`] could not deliver its bytes. A source that knows more keeps the cause itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[error("the signature or image could not be read")]
pub struct ReadError;

/// Random access to a signature, so that it can stay in external flash. `&[u8]` implements it.
///
/// A verifier reads each byte at most once. Storage that changes during a verification therefore
/// cannot show one value to a check and another to a hash.
#[allow(clippy::len_without_is_empty)]
pub trait Source {
    /// The signature's exact length.
    fn len(&self) -> usize;

    /// Fills `bytes` from `offset` on.
    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError>;

    /// These bytes where they lie, if they are in the address space: an engine may then fetch them
    /// by DMA in place of calling [`Source::read`].
    fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        let _ = (offset, len);
        None
    }
}

impl Source for &[u8] {
    #[inline(always)]
    fn len(&self) -> usize {
        <[u8]>::len(self)
    }

    #[inline]
    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        crate::bytes::copy(bytes, self.mapped(offset, bytes.len()).ok_or(ReadError)?);
        Ok(())
    }

    #[inline(always)]
    fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        self.get(offset..)?.get(..len)
    }
}

impl<S: Source + ?Sized> Source for &mut S {
    #[inline(always)]
    fn len(&self) -> usize {
        S::len(self)
    }

    #[inline(always)]
    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        S::read(self, offset, bytes)
    }

    #[inline(always)]
    fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        S::mapped(self, offset, len)
    }
}

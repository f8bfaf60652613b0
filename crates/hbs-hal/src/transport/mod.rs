//! How the driver reaches the accelerator.
//!
//! Callers pick one of the transports here and hand it to the driver. Implementers of a new one
//! need [`Transport::read`] and [`Transport::write`]; the other methods add speed.

pub mod mmio;
#[cfg(feature = "probe")]
pub mod probe;
pub mod spi;
#[cfg(all(feature = "uio", target_os = "linux"))]
pub mod uio;

/// Bytes of address space that the accelerator's registers take.
pub const REGISTER_SPACE: usize = 0x200;

/// A path to the accelerator's 32-bit registers, and optionally to its interrupt and DMA port.
///
/// Offsets count bytes, are multiples of four, and lie with their bursts inside
/// [`REGISTER_SPACE`]. Each word is one access: reading `DATA_OUT` and writing `DATA_IN` move a
/// queue, so never fetch ahead, merge or retry. After an error, any part of the transfer may have
/// taken effect.
///
/// ```
/// /// A bridge of the user's own, such as one over a UART.
/// trait Bridge {
///     fn peek(&mut self, offset: u16) -> Result<u32, ()>;
///     fn poke(&mut self, offset: u16, word: u32) -> Result<(), ()>;
/// }
///
/// struct Bridged<B>(B);
///
/// impl<B: Bridge> hbs_hal::Transport for Bridged<B> {
///     type Error = ();
///
///     fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), ()> {
///         let mut words = (offset..).step_by(4).zip(words);
///         words.try_for_each(|(at, word)| self.0.peek(at).map(|read| *word = read))
///     }
///
///     fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), ()> {
///         (offset..).step_by(4).zip(words).try_for_each(|(at, &word)| self.0.poke(at, word))
///     }
/// }
/// ```
pub trait Transport {
    /// Why an access failed; [`Infallible`](core::convert::Infallible) where none can.
    type Error: core::fmt::Debug;

    /// Reads consecutive registers, from `offset` up.
    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Self::Error>;

    /// Writes consecutive registers, from `offset` up.
    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Self::Error>;

    /// Reads every word from the one register at `offset`.
    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Self::Error> {
        words.iter_mut().try_for_each(|word| self.read(offset, core::slice::from_mut(word)))
    }

    /// Writes every word to the one register at `offset`.
    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Result<(), Self::Error> {
        words.iter().try_for_each(|word| self.write(offset, core::slice::from_ref(word)))
    }

    /// Passes the time between two reads of the status register: sleeps until the interrupt, for
    /// about `cycles` of the accelerator's clock at most. It may return early, and for 0 it
    /// must not sleep.
    ///
    /// Returns how many cycles have certainly passed since the last read. The driver sums these,
    /// counting at least 1 each, to bound its wait. The default returns at once, so it polls.
    fn wait(&mut self, cycles: u64) -> Result<u64, Self::Error> {
        let _ = cycles;
        Ok(1)
    }

    /// Makes `bytes` readable by the DMA port until [`unmap`](Self::unmap), and returns their
    /// address on the accelerator's bus. On `None` the driver uses the data window.
    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        let _ = bytes;
        None
    }

    /// The most bytes that can be mapped at once. The driver hashes longer input in pieces.
    fn map_capacity(&self) -> usize {
        64 * 1024
    }

    /// Ends every mapping. The driver calls it once DMA has stopped.
    fn unmap(&mut self) {}

    /// Whether all traffic stays inside one chip. If not, the driver sends no secret unless its
    /// caller allows that.
    fn is_on_chip(&self) -> bool {
        false
    }
}

impl<T: Transport + ?Sized> Transport for &mut T {
    type Error = T::Error;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), T::Error> {
        T::read(self, offset, words)
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), T::Error> {
        T::write(self, offset, words)
    }

    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Result<(), T::Error> {
        T::read_stream(self, offset, words)
    }

    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Result<(), T::Error> {
        T::write_stream(self, offset, words)
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, T::Error> {
        T::wait(self, cycles)
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        T::map(self, bytes)
    }

    fn map_capacity(&self) -> usize {
        T::map_capacity(self)
    }

    fn unmap(&mut self) {
        T::unmap(self);
    }

    fn is_on_chip(&self) -> bool {
        T::is_on_chip(self)
    }
}

//! Registers that answer at once, and DMA that no leaked future can mislead.

use core::convert::Infallible;

use embassy_futures::yield_now;

use super::{Interrupt, Polled, Transport};

/// The async transport for registers that answer at once: it wraps [`Mmio`], and waits for the
/// interrupt in place of the [`Platform`]'s sleep.
///
/// DMA outlives a future that is leaked, as by [`core::mem::forget`], so it reads only `'static`
/// memory: what [`reading_in_place`](Self::reading_in_place) names, and copies in the buffer of
/// [`with_buffer`](Self::with_buffer). All other input goes through the data window, and other
/// tasks run after each 128 bytes of it. A future that is dropped also stops its command at once.
///
/// ```
/// use hbs_hal::asynch::{Interrupt, MemoryMapped, Transport};
/// use hbs_hal::transport::mmio::{Mmio, Platform};
///
/// fn transport(
///     registers: Mmio<impl Platform>,
///     interrupt: impl Interrupt<Error = core::convert::Infallible>,
///     flash: &'static [u8],
///     buffer: &'static mut [u8; 4096],
/// ) -> impl Transport {
///     MemoryMapped::new(registers, interrupt).reading_in_place(flash).with_buffer(buffer)
/// }
/// ```
///
/// [`Mmio`]: crate::transport::mmio::Mmio
/// [`Platform`]: crate::transport::mmio::Platform
pub struct MemoryMapped<T, I = Polled> {
    registers: T,
    interrupt: I,
    in_place: &'static [u8],
    buffer: &'static mut [u8],
    /// The bytes at the start of `buffer` that DMA may be reading.
    used: usize,
}

impl<T: crate::Transport, I: Interrupt<Error = Infallible>> MemoryMapped<T, I> {
    /// Without DMA. `interrupt` may be [`Polled`].
    pub fn new(registers: T, interrupt: I) -> Self {
        Self { registers, interrupt, in_place: &[], buffer: &mut [], used: 0 }
    }

    /// Lets DMA read input that lies in `memory`, such as mapped flash, where it is.
    #[must_use]
    pub fn reading_in_place(self, memory: &'static [u8]) -> Self {
        Self { in_place: memory, ..self }
    }

    /// Lets DMA read other input from a copy in `buffer`, which is wiped after each command.
    ///
    /// A long message is hashed in pieces of the buffer's size. A signature goes by DMA if all that
    /// is not read in place fits: one tree's share of the signature, and up to 1 KiB of message.
    #[must_use]
    pub fn with_buffer(self, buffer: &'static mut [u8]) -> Self {
        Self { buffer, used: 0, ..self }
    }

    /// The registers' transport, for its own methods. Leave the registers to the driver.
    pub fn registers_mut(&mut self) -> &mut T {
        &mut self.registers
    }

    fn is_in_place(&self, bytes: &[u8]) -> bool {
        let (memory, bytes) = (self.in_place.as_ptr_range(), bytes.as_ptr_range());
        memory.start <= bytes.start && bytes.end <= memory.end
    }
}

impl<T: crate::Transport, I: Interrupt<Error = Infallible>> Transport for MemoryMapped<T, I> {
    type Error = T::Error;

    async fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), T::Error> {
        self.registers.read(offset, words)
    }

    async fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), T::Error> {
        self.registers.write(offset, words)
    }

    async fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Result<(), T::Error> {
        self.registers.read_stream(offset, words)
    }

    async fn write_stream(&mut self, offset: u16, words: &[u32]) -> Result<(), T::Error> {
        self.registers.write_stream(offset, words)?;
        yield_now().await;
        Ok(())
    }

    async fn wait(&mut self, cycles: u64) -> Result<u64, T::Error> {
        // An interrupt that is polled, or stuck high, would never let another task run.
        yield_now().await;
        if cycles == 0 {
            return Ok(0);
        }
        let Ok(slept) = self.interrupt.wait(cycles).await;
        Ok(slept)
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        if self.is_in_place(bytes) {
            return self.registers.map(bytes);
        }
        let copy = self.buffer.get_mut(self.used..)?.get_mut(..bytes.len())?;
        copy.copy_from_slice(bytes);
        self.used += bytes.len();
        self.registers.map(copy)
    }

    fn map_capacity(&self, bytes: &[u8]) -> Option<usize> {
        let room = if self.is_in_place(bytes) { usize::MAX } else { self.buffer.len() };
        (room > 0).then(|| room.min(self.registers.map_capacity()))
    }

    fn unmap(&mut self) {
        self.registers.unmap();
        // What was hashed may be secret.
        let copies = &mut self.buffer[..core::mem::take(&mut self.used)];
        copies.fill(0);
        zeroize::optimization_barrier(copies);
    }

    fn try_write(&mut self, offset: u16, word: u32) {
        // If this fails, the driver's next call stops the command and reports the failure.
        let _ = self.registers.write(offset, &[word]);
    }
}

impl<T: core::fmt::Debug, I> core::fmt::Debug for MemoryMapped<T, I> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("MemoryMapped").field("registers", &self.registers).finish_non_exhaustive()
    }
}

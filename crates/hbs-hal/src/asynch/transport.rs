//! How the async driver reaches the accelerator.

/// A path to the accelerator's registers: the async form of [`crate::Transport`], whose rules hold
/// here too.
///
/// Each future may be dropped before it is done. Any part of its transfer may then have taken
/// effect, and the next transfer must work. The driver waits only in these methods, so it is they
/// that must let other tasks run.
#[allow(async_fn_in_trait, reason = "as in embedded-hal-async, a future need not be `Send`")]
pub trait Transport {
    /// Why an access failed.
    type Error: core::fmt::Debug;

    /// Reads consecutive registers, from `offset` up.
    async fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Self::Error>;

    /// Writes consecutive registers, from `offset` up.
    async fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Self::Error>;

    /// Reads every word from the one register at `offset`.
    async fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Self::Error>;

    /// Writes every word to the one register at `offset`.
    async fn write_stream(&mut self, offset: u16, words: &[u32]) -> Result<(), Self::Error>;

    /// Passes the time between two reads of the status register, as [`crate::Transport::wait`].
    async fn wait(&mut self, cycles: u64) -> Result<u64, Self::Error>;

    /// The address at which the DMA port finds `bytes`, or a copy of them, until
    /// [`unmap`](Self::unmap). On `None` the driver uses the data window.
    ///
    /// A leaked future ends the borrow of `bytes` and stops nothing. So return only an address in
    /// memory that is never freed.
    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        let _ = bytes;
        None
    }

    /// How much of `bytes` can be mapped at once, or `None` if DMA reaches none of it.
    fn map_capacity(&self, bytes: &[u8]) -> Option<usize> {
        let _ = bytes;
        None
    }

    /// Ends every mapping. The driver calls it once DMA has stopped.
    fn unmap(&mut self) {}

    /// Writes a register if that takes no waiting, and else does nothing. A future that is dropped
    /// stops its command with this; otherwise the driver's next call does.
    fn try_write(&mut self, offset: u16, word: u32) {
        let _ = (offset, word);
    }
}

//! An FPGA beside a microcontroller, over async SPI.

use embassy_futures::yield_now;
use embedded_hal_async::spi::{ErrorType, Operation, SpiDevice};

use super::{Interrupt, Polled, Transport};
use crate::transport::spi::{BURST, Error, Frame, Opcode, POLL_CYCLES};

/// The accelerator behind its SPI front end, with the frames and the timing of the
/// [blocking transport](crate::transport::spi).
///
/// Other tasks run before each frame, also where the [`SpiDevice`] itself never waits. A frame has
/// 134 bytes at most. They lie in the future, so the DMA of the host's own SPI unit reads nothing
/// that a future borrows.
#[derive(Debug)]
pub struct Spi<D, I = Polled> {
    device: D,
    interrupt: I,
    /// Whether a transaction was dropped before its end.
    frame_is_cut: bool,
}

type Outcome<D, I, V = ()> = Result<V, Error<<D as ErrorType>::Error, <I as Interrupt>::Error>>;

impl<D: SpiDevice, I: Interrupt> Spi<D, I> {
    /// `interrupt` is an [`InterruptPin`](super::InterruptPin), or [`Polled`].
    pub fn new(device: D, interrupt: I) -> Self {
        // An earlier transport on this device may have been dropped in mid-frame.
        Self { device, interrupt, frame_is_cut: true }
    }

    /// Gives the SPI device and the interrupt back.
    pub fn release(self) -> (D, I) {
        (self.device, self.interrupt)
    }

    async fn transact(&mut self, operations: &mut [Operation<'_, u8>]) -> Outcome<D, I> {
        yield_now().await;
        if core::mem::replace(&mut self.frame_is_cut, true) {
            // Some `SpiDevice`s leave chip select low when they are dropped. The front end would
            // take this frame as more of the last, so an empty transaction raises it first.
            self.device.transaction(&mut []).await.map_err(Error::Bus)?;
        }
        self.device.transaction(operations).await.map_err(Error::Bus)?;
        self.frame_is_cut = false;
        Ok(())
    }

    async fn send(&mut self, opcode: Opcode, mut offset: u16, words: &[u32]) -> Outcome<D, I> {
        for words in words.chunks(BURST) {
            let mut frame = Frame::new();
            self.transact(&mut frame.write(opcode, offset, words)).await?;
            frame.check()?;
            offset = opcode.after_burst(offset);
        }
        Ok(())
    }

    async fn receive(
        &mut self,
        opcode: Opcode,
        mut offset: u16,
        words: &mut [u32],
    ) -> Outcome<D, I> {
        for words in words.chunks_mut(BURST) {
            let mut frame = Frame::new();
            self.transact(&mut frame.read(opcode, offset, words.len())).await?;
            frame.words(words)?;
            offset = opcode.after_burst(offset);
        }
        Ok(())
    }
}

impl<D: SpiDevice, I: Interrupt> Transport for Spi<D, I> {
    type Error = Error<D::Error, I::Error>;

    async fn read(&mut self, offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        self.receive(Opcode::Read, offset, words).await
    }

    async fn write(&mut self, offset: u16, words: &[u32]) -> Outcome<D, I> {
        self.send(Opcode::Write, offset, words).await
    }

    async fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        self.receive(Opcode::ReadStream, offset, words).await
    }

    async fn write_stream(&mut self, offset: u16, words: &[u32]) -> Outcome<D, I> {
        self.send(Opcode::WriteStream, offset, words).await
    }

    async fn wait(&mut self, cycles: u64) -> Outcome<D, I, u64> {
        if cycles == 0 {
            return Ok(POLL_CYCLES);
        }
        let slept = self.interrupt.wait(cycles).await.map_err(Error::Pin)?;
        Ok(POLL_CYCLES.saturating_add(slept))
    }
}

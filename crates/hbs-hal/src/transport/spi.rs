//! An FPGA beside a microcontroller, over SPI mode 0.
//!
//! One burst is one transaction. Words travel least significant byte first, bytes most significant
//! bit first.
//!
//! | Frame | Host sends | Device sends |
//! |---|---|---|
//! | write | header, words, two idle bytes | anything, then the check |
//! | read | header, an idle byte, then anything | anything, words, then the check |
//!
//! The header has three bytes: the opcode above the top four bits of the byte offset, the offset's
//! low byte, and the number of words less one. Opcodes 0x3 and 0x5 read and write consecutive
//! registers; 0xA and 0x6 read and write one register again and again. The check is the
//! CRC-16/IBM-3740 of the header and the words as the device saw or sent them, high byte first, so
//! a damaged frame is an error.

use core::convert::Infallible;

use embedded_hal::delay::DelayNs;
use embedded_hal::digital::{self, InputPin};
use embedded_hal::spi::{Operation, SpiDevice};
use zeroize::Zeroizing;

use super::Transport;

/// The most words that this transport puts in one frame. The device takes up to 256.
pub(crate) const BURST: usize = 32;
/// The bytes in a frame's header.
const HEADER: usize = 3;
/// A read of one register is 80 bits, each at least six cycles long.
pub(crate) const POLL_CYCLES: u64 = 80 * 6;

/// What a frame does. The values differ in at least two bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
#[repr(u8)]
pub enum Opcode {
    /// Reads consecutive registers.
    Read = 0x3,
    /// Writes consecutive registers.
    Write = 0x5,
    /// Writes one register again and again.
    WriteStream = 0x6,
    /// Reads one register again and again.
    ReadStream = 0xA,
}

impl Opcode {
    /// Where a transfer goes on after a whole burst at `offset`.
    pub(crate) fn after_burst(self, offset: u16) -> u16 {
        match self {
            Self::Read | Self::Write => offset.wrapping_add(4 * BURST as u16),
            Self::ReadStream | Self::WriteStream => offset,
        }
    }
}

/// CRC-16/IBM-3740 (polynomial 0x1021, from 0xFFFF) over all `parts`.
#[doc(hidden)]
pub fn crc16(parts: &[&[u8]]) -> u16 {
    parts.iter().copied().flatten().fold(0xFFFF, |crc, &byte| {
        // Without a table or a branch, as a seed may be among the bytes.
        let mut x = (crc >> 8) ^ u16::from(byte);
        x ^= x >> 4;
        (crc << 8) ^ (x << 12) ^ (x << 5) ^ x
    })
}

/// Why an SPI access failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error<B, P = Infallible> {
    /// The SPI device reported an error.
    #[error("the SPI transfer failed: {0:?}")]
    Bus(B),
    /// The interrupt pin could not be read.
    #[error("the interrupt pin could not be read: {0:?}")]
    Pin(P),
    /// The device's check differs from ours.
    #[error("an SPI frame was damaged or unanswered; check the wiring, mode 0 and the clock rate")]
    Check,
}

/// The accelerator behind its SPI front end. SCK may be an eighth of the accelerator's clock at most,
/// and the [`SpiDevice`] must keep chip select high for two of those cycles between transactions.
///
/// ```
/// use embedded_hal::{delay::DelayNs, digital::InputPin, spi::SpiDevice};
/// use hbs_hal::{Accelerator, transport::spi::Spi};
///
/// fn cores(device: impl SpiDevice, pin: impl InputPin, delay: impl DelayNs) -> Option<u8> {
///     let transport = Spi::new(device).with_interrupt(pin, delay, 25);
///     Some(Accelerator::new(transport).ok()?.capabilities().cores)
/// }
/// ```
#[derive(Debug)]
pub struct Spi<D, I = NoInterrupt> {
    device: D,
    interrupt: I,
}

impl<D: SpiDevice> Spi<D> {
    /// Polls the status register over the bus.
    pub fn new(device: D) -> Self {
        Self { device, interrupt: NoInterrupt }
    }

    /// Leaves the bus alone while a command runs, and watches the active-high interrupt pin once a
    /// microsecond. `clock_mhz` is the accelerator's clock, rounded down.
    pub fn with_interrupt<P: InputPin, T: DelayNs>(
        self,
        pin: P,
        delay: T,
        clock_mhz: u32,
    ) -> Spi<D, InterruptPin<P, T>> {
        Spi { device: self.device, interrupt: InterruptPin { pin, delay, clock_mhz } }
    }

    /// Gives the SPI device back.
    pub fn release(self) -> D {
        self.device
    }
}

impl<D, P, T> Spi<D, InterruptPin<P, T>> {
    /// Gives the SPI device, the pin and the timer back.
    pub fn release(self) -> (D, P, T) {
        (self.device, self.interrupt.pin, self.interrupt.delay)
    }
}

impl<D: SpiDevice, I: Interrupt> Spi<D, I> {
    fn send(&mut self, opcode: Opcode, mut offset: u16, words: &[u32]) -> Outcome<D, I> {
        for words in words.chunks(BURST) {
            let mut frame = Frame::new();
            self.device.transaction(&mut frame.write(opcode, offset, words)).map_err(Error::Bus)?;
            frame.check()?;
            offset = opcode.after_burst(offset);
        }
        Ok(())
    }

    fn receive(&mut self, opcode: Opcode, mut offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        for words in words.chunks_mut(BURST) {
            let mut frame = Frame::new();
            let operations = &mut frame.read(opcode, offset, words.len());
            self.device.transaction(operations).map_err(Error::Bus)?;
            frame.words(words)?;
            offset = opcode.after_burst(offset);
        }
        Ok(())
    }
}

type Outcome<D, I> =
    Result<(), Error<<D as embedded_hal::spi::ErrorType>::Error, <I as Interrupt>::Error>>;

/// The bytes of one transaction, for the blocking and the async transport. It is filled in place,
/// so that no move leaves a copy of a seed behind.
pub(crate) struct Frame {
    /// With the idle byte of a read after it.
    header: [u8; HEADER + 1],
    data: Zeroizing<[[u8; 4]; BURST]>,
    words: usize,
    check: [u8; 2],
}

impl Frame {
    pub fn new() -> Self {
        Self { header: [0; _], data: Zeroizing::new([[0; _]; _]), words: 0, check: [0; _] }
    }

    fn address(&mut self, opcode: Opcode, offset: u16, words: usize) {
        let [high, low] = offset.to_be_bytes();
        self.header = [((opcode as u8) << 4) | (high & 0xF), low, (words - 1) as u8, 0];
        self.words = words;
    }

    /// The transaction that writes `words`, which are at most a burst.
    pub fn write(&mut self, opcode: Opcode, offset: u16, words: &[u32]) -> [Operation<'_, u8>; 3] {
        self.address(opcode, offset, words.len());
        self.data.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        [
            Operation::Write(&self.header[..HEADER]),
            Operation::Write(self.data[..words.len()].as_flattened()),
            Operation::Read(&mut self.check),
        ]
    }

    /// The transaction that reads at most a burst.
    pub fn read(&mut self, opcode: Opcode, offset: u16, words: usize) -> [Operation<'_, u8>; 3] {
        self.address(opcode, offset, words);
        [
            Operation::Write(&self.header),
            Operation::Read(self.data[..words].as_flattened_mut()),
            Operation::Read(&mut self.check),
        ]
    }

    /// After the transaction, compares the device's check with ours.
    pub fn check<B, P>(&self) -> Result<(), Error<B, P>> {
        let ours = crc16(&[&self.header[..HEADER], self.data[..self.words].as_flattened()]);
        if u16::from_be_bytes(self.check) == ours { Ok(()) } else { Err(Error::Check) }
    }

    /// After the transaction, gives the words that were read, if the check holds.
    pub fn words<B, P>(&self, words: &mut [u32]) -> Result<(), Error<B, P>> {
        self.check()?;
        let read = self.data.iter();
        words.iter_mut().zip(read).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        Ok(())
    }
}

impl<D: SpiDevice, I: Interrupt> Transport for Spi<D, I> {
    type Error = Error<D::Error, I::Error>;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        self.receive(Opcode::Read, offset, words)
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Outcome<D, I> {
        self.send(Opcode::Write, offset, words)
    }

    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        self.receive(Opcode::ReadStream, offset, words)
    }

    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Outcome<D, I> {
        self.send(Opcode::WriteStream, offset, words)
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, Self::Error> {
        Ok(POLL_CYCLES.saturating_add(self.interrupt.wait(cycles).map_err(Error::Pin)?))
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::NoInterrupt {}
    impl<P, T> Sealed for super::InterruptPin<P, T> {}
}

/// How an [`Spi`] transport learns of the interrupt: [`NoInterrupt`] or [`InterruptPin`].
pub trait Interrupt: sealed::Sealed {
    /// Why the line could not be read.
    type Error: digital::Error;

    /// As [`Transport::wait`].
    #[doc(hidden)]
    fn wait(&mut self, cycles: u64) -> Result<u64, Self::Error>;
}

/// The interrupt is not wired.
#[derive(Debug)]
#[non_exhaustive]
pub struct NoInterrupt;

impl Interrupt for NoInterrupt {
    type Error = Infallible;

    fn wait(&mut self, _cycles: u64) -> Result<u64, Infallible> {
        Ok(0)
    }
}

/// The interrupt on an input pin; see [`Spi::with_interrupt`].
#[derive(Debug)]
pub struct InterruptPin<P, T> {
    pin: P,
    delay: T,
    clock_mhz: u32,
}

impl<P: InputPin, T: DelayNs> Interrupt for InterruptPin<P, T> {
    type Error = P::Error;

    fn wait(&mut self, cycles: u64) -> Result<u64, P::Error> {
        let mut passed = 0;
        while passed < cycles && self.pin.is_low()? {
            self.delay.delay_us(1);
            passed = passed.saturating_add(self.clock_mhz.max(1).into());
        }
        Ok(passed)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn crc_matches_the_catalogue_check_value() {
        assert_eq!(super::crc16(&[b"1234", b"56789"]), 0x29B1);
    }
}

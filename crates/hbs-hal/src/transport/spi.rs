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
const BURST: usize = 32;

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
    fn send(&mut self, opcode: Opcode, offset: u16, words: &[u32]) -> Outcome<D, I> {
        let mut buffer = Zeroizing::new([[0; 4]; BURST]);
        buffer.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        let header = header(opcode, offset, words.len());
        let data = &buffer[..words.len()];
        let mut check = [0; 2];
        let frame = &mut [
            Operation::Write(&header),
            Operation::Write(data.as_flattened()),
            Operation::Read(&mut check),
        ];
        self.device.transaction(frame).map_err(Error::Bus)?;
        compare(check, &[&header, data.as_flattened()])
    }

    fn receive(&mut self, opcode: Opcode, offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        let mut buffer = Zeroizing::new([[0; 4]; BURST]);
        let header = header(opcode, offset, words.len());
        let data = &mut buffer[..words.len()];
        let mut check = [0; 2];
        let frame = &mut [
            Operation::Write(&[header[0], header[1], header[2], 0]),
            Operation::Read(data.as_flattened_mut()),
            Operation::Read(&mut check),
        ];
        self.device.transaction(frame).map_err(Error::Bus)?;
        compare(check, &[&header, data.as_flattened()])?;
        words.iter_mut().zip(data).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        Ok(())
    }
}

type Outcome<D, I> =
    Result<(), Error<<D as embedded_hal::spi::ErrorType>::Error, <I as Interrupt>::Error>>;

fn header(opcode: Opcode, offset: u16, words: usize) -> [u8; 3] {
    let [high, low] = offset.to_be_bytes();
    [((opcode as u8) << 4) | (high & 0xF), low, (words - 1) as u8]
}

fn compare<B, P>(check: [u8; 2], parts: &[&[u8]]) -> Result<(), Error<B, P>> {
    if u16::from_be_bytes(check) == crc16(parts) { Ok(()) } else { Err(Error::Check) }
}

fn burst_offsets(first: u16) -> impl Iterator<Item = u16> {
    (first..=u16::MAX).step_by(4 * BURST)
}

impl<D: SpiDevice, I: Interrupt> Transport for Spi<D, I> {
    type Error = Error<D::Error, I::Error>;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        let mut bursts = burst_offsets(offset).zip(words.chunks_mut(BURST));
        bursts.try_for_each(|(offset, words)| self.receive(Opcode::Read, offset, words))
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Outcome<D, I> {
        let mut bursts = burst_offsets(offset).zip(words.chunks(BURST));
        bursts.try_for_each(|(offset, words)| self.send(Opcode::Write, offset, words))
    }

    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Outcome<D, I> {
        words
            .chunks_mut(BURST)
            .try_for_each(|words| self.receive(Opcode::ReadStream, offset, words))
    }

    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Outcome<D, I> {
        words.chunks(BURST).try_for_each(|words| self.send(Opcode::WriteStream, offset, words))
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, Self::Error> {
        /// A read of one register is 80 bits, each at least six cycles long.
        const POLL_CYCLES: u64 = 80 * 6;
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

//! The SPI front end, `rtl/bus/hbs_spi_regs.sv`, a byte at a time.

use std::convert::Infallible;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use hbs_hal::transport::REGISTER_SPACE;
use hbs_hal::transport::spi::{Opcode, crc16};
use zeroize::Zeroizing;

use super::Model;

/// SCK runs as fast as the front end allows, and chip select rests for as long as one bit.
const BIT_CYCLES: u64 = 8;
const HEADER: usize = 3;

/// An accelerator behind its SPI front end, with SCK at an eighth of its clock. Each register access
/// falls in the same cycle as in the RTL.
///
/// ```
/// use hbs_hal::transport::spi::Spi;
///
/// let port = hbs_emu::bench::SpiPort::new(hbs_emu::Hardware::new(1, 1).device()?);
/// assert_eq!(hbs_hal::Accelerator::new(Spi::new(port))?.capabilities().cores, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SpiPort<M> {
    model: M,
}

impl<M: Model> SpiPort<M> {
    /// Puts the front end before `model`.
    pub fn new(model: M) -> Self {
        Self { model }
    }

    /// The device.
    pub fn model_mut(&mut self) -> &mut M {
        &mut self.model
    }
}

impl<M> ErrorType for SpiPort<M> {
    type Error = Infallible;
}

impl<M: Model> SpiDevice for SpiPort<M> {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let time = self.model.cycle();
        let covered = Zeroizing::new(Vec::with_capacity(HEADER + 4 * 256));
        let mut frame = Frame { model: &mut self.model, time, position: 0, covered };
        for operation in operations {
            match operation {
                Operation::Read(bytes) => bytes.fill_with(|| frame.exchange(0)),
                Operation::Write(bytes) => bytes.iter().for_each(|&b| _ = frame.exchange(b)),
                Operation::TransferInPlace(bytes) => {
                    bytes.iter_mut().for_each(|byte| *byte = frame.exchange(*byte));
                }
                Operation::Transfer(read, write) => {
                    for at in 0..read.len().max(write.len()) {
                        let byte = frame.exchange(write.get(at).copied().unwrap_or(0));
                        read.get_mut(at).into_iter().for_each(|slot| *slot = byte);
                    }
                }
                // At a nominal 100 MHz.
                Operation::DelayNs(ns) => frame.time += u64::from(ns.div_ceil(10)),
            }
        }
        frame.run_to(frame.time + BIT_CYCLES);
        Ok(())
    }
}

struct Frame<'a, M> {
    model: &'a mut M,
    /// The cycle in which the next byte starts.
    time: u64,
    /// The bytes so far.
    position: usize,
    /// What the check covers: the header, and the words taken or fetched so far.
    covered: Zeroizing<Vec<u8>>,
}

impl<M: Model> Frame<'_, M> {
    fn run_to(&mut self, cycle: u64) {
        self.model.run(cycle.saturating_sub(self.model.cycle()));
    }

    fn exchange(&mut self, input: u8) -> u8 {
        self.time += 8 * BIT_CYCLES;
        self.position += 1;
        let [high, low, more, ..] = self.covered[..] else {
            self.covered.push(input);
            return 0;
        };
        let opcodes = [Opcode::Read, Opcode::ReadStream, Opcode::Write, Opcode::WriteStream];
        let Some(opcode) = opcodes.into_iter().find(|&opcode| opcode as u8 == high >> 4) else {
            return 0;
        };
        let step = if matches!(opcode, Opcode::Read | Opcode::Write) { 4 } else { 0 };
        let first = usize::from(u16::from_be_bytes([high & 0xF, low]));
        if !first.is_multiple_of(4) || first + step * usize::from(more) >= REGISTER_SPACE {
            return 0;
        }
        let offset = |word: usize| (first + step * word) as u16;
        let len = 4 * (usize::from(more) + 1);
        let mut at = self.position - 1 - HEADER;

        if matches!(opcode, Opcode::Read | Opcode::ReadStream) {
            if at.is_multiple_of(4) && at < len {
                self.run_to(self.time - BIT_CYCLES);
                self.covered.extend(self.model.read(offset(at / 4)).to_le_bytes());
            }
            match at {
                0 => return 0,
                _ if at <= len => return self.covered[HEADER + at - 1],
                _ => at -= 1,
            }
        } else if at < len {
            self.covered.push(input);
            if let (3, Some(&word)) = (at % 4, self.covered.last_chunk()) {
                self.run_to(self.time);
                self.model.write(offset(at / 4), u32::from_le_bytes(word));
            }
            return 0;
        }
        crc16(&[&self.covered]).to_be_bytes().get(at - len).copied().unwrap_or(0)
    }
}

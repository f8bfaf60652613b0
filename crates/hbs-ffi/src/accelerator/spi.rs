//! The program's SPI function as an `SpiDevice`.

use embedded_hal::spi::{ErrorKind, ErrorType, Operation, SpiDevice};

unsafe extern "C" {
    /// You define this for a library built with `HBS_ACCELERATOR=spi`. It exchanges one frame of at
    /// most 1,030 bytes, in mode 0 and with the most significant bit first, and returns 0 for success.
    ///
    /// Lower chip select, send the `len` bytes at `frame`, replace each with the byte that came in
    /// meanwhile, and raise chip select. Never repeat a frame that failed.
    fn hbs_accelerator_spi_transfer(frame: *mut u8, len: usize) -> i32;
}

/// The longest frame of the protocol: a header, an idle byte, 256 words and the check.
const MAX_FRAME: usize = 3 + 1 + 4 * 256 + 2;
/// What goes out while the driver only reads.
const IDLE: u8 = 0;

/// cbindgen:ignore
type Frame = heapless::Vec<u8, MAX_FRAME>;

/// Makes one frame of a transaction's operations, so the program needs no state for chip select.
pub(crate) struct Bus;

impl ErrorType for Bus {
    type Error = ErrorKind;
}

impl SpiDevice for Bus {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), ErrorKind> {
        let mut frame = Frame::new();
        gather(operations, &mut frame).ok_or(ErrorKind::Other)?;
        // SAFETY: the program defines the function as declared, and the pointer covers its length.
        match unsafe { hbs_accelerator_spi_transfer(frame.as_mut_ptr(), frame.len()) } {
            0 => scatter(&frame, operations).ok_or(ErrorKind::Other),
            _ => Err(ErrorKind::Other),
        }
    }
}

/// Appends what the operations send. Fails if one frame cannot express them.
fn gather(operations: &[Operation<'_, u8>], frame: &mut Frame) -> Option<()> {
    operations.iter().try_for_each(|operation| match operation {
        Operation::Write(bytes) => frame.extend_from_slice(bytes).ok(),
        Operation::TransferInPlace(bytes) => frame.extend_from_slice(bytes).ok(),
        Operation::Read(bytes) => frame.resize(frame.len() + bytes.len(), IDLE).ok(),
        Operation::Transfer(..) | Operation::DelayNs(_) => None,
    })
}

/// Gives each operation that reads its part of the answer.
fn scatter(mut answer: &[u8], operations: &mut [Operation<'_, u8>]) -> Option<()> {
    operations.iter_mut().try_for_each(|operation| match operation {
        Operation::Write(bytes) => answer.split_off(..bytes.len()).map(drop),
        Operation::Read(bytes) | Operation::TransferInPlace(bytes) => {
            answer.split_off(..bytes.len()).map(|part| bytes.copy_from_slice(part))
        }
        Operation::Transfer(..) | Operation::DelayNs(_) => None,
    })
}

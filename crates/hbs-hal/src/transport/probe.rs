//! A debug probe, through [`probe_rs`]: drives a board's accelerator from the desk.

pub use probe_rs;
use probe_rs::{MemoryInterface, Session};

use super::Transport;

/// A round trip through a probe takes longer than this many cycles: 100 µs at 10 MHz.
const POLL_CYCLES: u64 = 1000;

/// The accelerator at an address of a debugged system's memory.
///
/// The system's firmware must leave the accelerator alone meanwhile. Input goes through the data
/// window, as the driver owns none of the system's RAM. probe-rs may repeat a read on a slow system
/// bus; where that loses a word of output, the operation ends in [`Protocol`](crate::Error::Protocol).
/// It does not clear a RISC-V system bus's error either: after one, reset the debug module.
///
/// ```no_run
/// use hbs_hal::transport::probe::{Probe, probe_rs};
///
/// let session = probe_rs::Session::auto_attach("riscv", Default::default())?;
/// let accelerator = hbs_hal::Accelerator::new(Probe::new(session, 0x8001_0000))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Probe {
    session: Session,
    base: u64,
}

impl Probe {
    /// Reaches the registers at `base` through the first core of `session`.
    pub fn new(session: Session, base: u64) -> Self {
        Self { session, base }
    }

    /// The session, for its own methods.
    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// Gives the session back.
    pub fn release(self) -> Session {
        self.session
    }

    fn address(&self, offset: u16) -> u64 {
        self.base.wrapping_add(offset.into())
    }
}

impl Transport for Probe {
    type Error = probe_rs::Error;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), probe_rs::Error> {
        // Word by word: a block read may fetch one word too many, and reading `DATA_OUT` takes one.
        let addresses = (self.address(offset)..).step_by(4);
        let mut core = self.session.core(0)?;
        addresses.zip(words).try_for_each(|(at, word)| core.read_word_32(at).map(|w| *word = w))
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), probe_rs::Error> {
        let address = self.address(offset);
        let mut core = self.session.core(0)?;
        core.write_32(address, words)?;
        core.flush()
    }

    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Result<(), probe_rs::Error> {
        let address = self.address(offset);
        let mut core = self.session.core(0)?;
        words.iter_mut().try_for_each(|word| core.read_word_32(address).map(|w| *word = w))
    }

    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Result<(), probe_rs::Error> {
        let address = self.address(offset);
        let mut core = self.session.core(0)?;
        words.iter().try_for_each(|&word| core.write_word_32(address, word))?;
        core.flush()
    }

    fn wait(&mut self, _cycles: u64) -> Result<u64, probe_rs::Error> {
        Ok(POLL_CYCLES)
    }
}

//! Bringing a device in any state to rest.

use super::Budget;
use crate::regs::{self, command, control, status};

/// The device refuses a command with this opcode.
const NO_OPCODE: u32 = 0;

/// A stop that is under way. The driver writes [`Self::REQUEST`], and then asks
/// [`next`](Self::next) after each read of the status.
pub(crate) struct Stop {
    output_discarded: bool,
    pub budget: Budget,
}

/// What a driver does next to stop the device.
pub(crate) enum Stopping {
    /// Reads the status again. The interrupt may not be enabled yet.
    Poll,
    /// Writes this word to this register.
    Write(u16, u32),
    /// Nothing: DMA has ended, and no output is left.
    Stopped,
}

impl Stop {
    /// The register and the word that start a stop.
    pub const REQUEST: (u16, u32) = (regs::CONTROL, control::STOP.put(1));
    /// The register and the word that lower the interrupt, once a stop or a command has ended.
    pub const ACKNOWLEDGE: (u16, u32) = (regs::CONTROL, control::ACKNOWLEDGE.put(1));

    pub fn new() -> Self {
        Self { output_discarded: false, budget: Budget::STOP }
    }

    #[inline(always)]
    pub fn next(&mut self, word: u32) -> Stopping {
        if status::BUSY.is_set(word) {
            Stopping::Poll
        } else if status::OUT_LEVEL.is_set(word) && !self.output_discarded {
            // The command had ended, so the stop kept its output, which may be secret and holds
            // the interrupt high. Any command discards it, even one that the device refuses.
            *self = Self { output_discarded: true, budget: Budget::STOP };
            Stopping::Write(regs::COMMAND, command::OPCODE.put(NO_OPCODE))
        } else {
            Stopping::Stopped
        }
    }
}

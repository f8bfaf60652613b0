//! The device's protocol, free of I/O, under both the blocking and the async driver.
//!
//! Nothing here reads a register or waits. A driver hands in each status that it has read, and is
//! told what to do next.
//!
//! | Part | Decides |
//! |---|---|
//! | [`Capabilities`] | what the device is, and what it serves |
//! | [`Operands`] | what is written to start each command |
//! | [`Command`] | what a status means while a command runs |
//! | [`Stop`] | how a device in any state becomes idle |
//! | [`Stream`] | how a hash is cut into commands, and padded |

mod capabilities;
mod command;
mod operands;
mod stop;
mod stream;

pub use capabilities::Capabilities;
pub(crate) use capabilities::MAX_N;
pub(crate) use command::{
    BURST, Budget, Command, Input, MAX_INPUT, Piece, Step, leaf_blocks, step_blocks,
};
pub(crate) use operands::{INTERRUPTS, Message, Operands, SHORT_MESSAGE};
pub(crate) use stop::{Stop, Stopping};
pub use stream::Stream;
pub(crate) use stream::{Blocks, RATE, SHA256_BLOCK, SPONGE, State, store};

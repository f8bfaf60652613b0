//! The driver for the hbs accelerator.

#![no_std]

pub mod regs;
pub mod transport;

pub use transport::Transport;

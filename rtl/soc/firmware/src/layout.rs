//! What the firmware and the simulation's host agree on. Both compile this file.

/// The [`Job`]. The stack grows down from here.
pub const JOB: u32 = 0x6_0000;
/// The public key, where a chip would have fuses.
pub const KEY: u32 = 0x6_0100;
/// A signature for the benchmarks.
pub const SIGNATURE: u32 = 0x6_1000;
/// The image, or a message for the benchmarks.
pub const SLOT: u32 = 0x8_0000;
/// The room in the slot.
pub const SLOT_SIZE: u32 = 0x8_0000;
/// An image's body starts this far into it.
pub const HEADER_SIZE: u32 = 0x200;

/// The sets that the firmware accepts.
pub const LMS: &str = "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4";
/// See [`LMS`].
pub const XMSS: &str = "XMSS-SHA2_10_256";

/// What to do, on which engine.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Job {
    /// One of [`task`]; the bootloader has but one.
    pub task: u32,
    /// One of [`engine`].
    pub engine: u32,
    /// The accelerator's top rung, as an index into `Rung::ALL`.
    pub rung: u32,
    /// 1 for XMSS, 0 for LMS in the HSS form.
    pub xmss: u32,
    /// The bytes at [`KEY`].
    pub key_len: u32,
    /// The bytes at [`SIGNATURE`].
    pub signature_len: u32,
    /// The bytes of the message, or the height of a subtree.
    pub size: u32,
}

/// The benchmarks.
pub mod task {
    /// Verify the message.
    pub const VERIFY: u32 = 0;
    /// Build a subtree.
    pub const SUBTREE: u32 = 1;
    /// Hash the message and make its one-time signature.
    pub const ONE_TIME_SIGNATURE: u32 = 2;
    /// Hash the message.
    pub const HASH: u32 = 3;
}

/// What hashes.
pub mod engine {
    /// The `sha2` crate's unrolled rounds.
    pub const UNROLLED: u32 = 0;
    /// A loop of rounds, which fits the instruction cache.
    pub const LOOPED: u32 = 1;
    /// The accelerator, with DMA, sleeping on its interrupt.
    pub const INTERRUPT: u32 = 2;
    /// The accelerator, with DMA, polled.
    pub const POLLED: u32 = 3;
    /// The accelerator, through its data window, polled.
    pub const WINDOW: u32 = 4;
}

/// Each letter in the mailbox is one of these, and then a value.
pub mod mail {
    /// The cycles that the job took.
    pub const CYCLES: u32 = 1;
    /// The job is done, with this first word of its result.
    pub const DONE: u32 = 2;
    /// The image or signature is not authentic.
    pub const REFUSED: u32 = 3;
    /// The application runs, at this address.
    pub const APPLICATION: u32 = 4;
    /// The engine failed, or the firmware panicked or trapped.
    pub const FAILED: u32 = 5;
}

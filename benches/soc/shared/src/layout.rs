//! Addresses in the system's RAM.

/// The bootloader or the benchmark. The CPU starts here.
pub const PROGRAM: u32 = 0;
/// The [`Job`](crate::Job). The stack grows down from here.
pub const JOB: u32 = 0x6_0000;
/// The public key, which a chip would keep in fuses.
pub const KEY: u32 = 0x6_0100;
/// A signature for the benchmarks.
pub const SIGNATURE: u32 = 0x6_1000;
/// The image, or a message for the benchmarks.
pub const SLOT: u32 = 0x8_0000;
/// The size of the slot, which ends where RAM ends.
pub const SLOT_SIZE: u32 = 0x8_0000;
/// The size of an image's header. The application follows it.
pub const HEADER_SIZE: u32 = 0x200;

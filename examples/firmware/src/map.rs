//! The memory map. The build script and xtask include this file too.

/// The unit of erasing.
pub const PAGE_SIZE: u32 = 0x1000;
/// The size of a slot, and of the inbox.
pub const SLOT_SIZE: u32 = 0x8000;
/// The size of an image's header with its padding; a vector table may start there.
pub const HEADER_SIZE: u32 = 0x400;
/// The size of the largest vector table among the boards: 16 exceptions and 48 interrupts.
pub const VECTOR_TABLE_SIZE: u32 = 4 * (16 + 48);

// Offsets from a board's `storage`.
/// Two pages for the security counter and the revoked keys.
pub const LEDGER: u32 = 0;
/// The signing device's secret seed.
pub const SIGNER_SEED: u32 = 0x2000;
/// Its public key.
pub const SIGNER_PUBLIC_KEY: u32 = 0x3000;
/// Two pages for its state.
pub const SIGNER_STATE: u32 = 0x4000;
/// Two pages for its cache of tree nodes.
pub const SIGNER_CACHE: u32 = 0x6000;
/// Slots A and B.
pub const SLOTS: [u32; 2] = [0x8000, 0x1_0000];
/// Where an update waits to be installed. It stands in for a radio or a USB port.
pub const INBOX: u32 = 0x1_8000;
/// The size of all of the above.
pub const STORAGE_SIZE: u32 = 0x2_0000;

/// The flash from address 0 that the first program may fill.
pub const BOOTLOADER_SIZE: u32 = 0x1_0000;

/// Where a board has its memories.
pub struct Board {
    /// The flash that holds the ledger and the slots.
    pub storage: u32,
    /// The start of RAM.
    pub ram: u32,
    /// How much RAM the examples use.
    pub ram_size: u32,
}

/// QEMU's `mps2-an386`. It has no flash, so storage lies in the one RAM that QEMU can keep in a
/// file. The stack lies there too, which lets a test save and restore it.
pub const MPS2: Board = Board { storage: 0x2100_0000, ram: 0x2103_0000, ram_size: 0x8000 };
/// On the MPS2, two words of the simulated flash: how many more operations it starts before the
/// power fails (0 for no limit), and which bits of each word the last of them still changes.
pub const POWER_CUT: u32 = STORAGE_SIZE;

/// The nRF52840, and the nRF51822 of QEMU's `microbit`.
pub const NRF: Board = Board { storage: BOOTLOADER_SIZE, ram: 0x2000_0000, ram_size: 0x4000 };

/// QEMU's RISC-V `virt`, which has only RAM.
pub const VIRT: Board = Board { storage: 0x8001_0000, ram: 0x8010_0000, ram_size: 0x4000 };

/// QEMU's `mps2-an505`, a Cortex-M33, in its Secure state.
pub const AN505: Board = Board { storage: 0x1001_0000, ram: 0x3800_0000, ram_size: 0x4000 };

/// QEMU's Arm `virt`, a Cortex-A15. QEMU puts a device tree at the start of its RAM.
pub const ARM_VIRT: Board = Board { storage: 0x4021_0000, ram: 0x4030_0000, ram_size: 0x4000 };

/// QEMU's exit statuses.
pub mod status {
    /// The program did its work.
    pub const DONE: u8 = 0;
    /// The program refused an image or a request.
    pub const REFUSED: u8 = 10;
    /// The program panicked or took a fault.
    pub const CRASHED: u8 = 11;
    /// The simulated flash lost its power.
    pub const POWER_CUT: u8 = 12;
}

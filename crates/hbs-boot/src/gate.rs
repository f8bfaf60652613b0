//! The way from a verdict to a jump, built so that no one skipped instruction opens it.
//!
//! A `Result` cannot carry such a verdict: skip the branch that tests it, and the caller goes on with
//! whatever the stack holds, which after a warm reset is the `Ok` of the last boot. So the verdict
//! lives in one place, a [`Gate`] that is shut before any hashing. It is two words, each computed by
//! its own pass over the evidence and bound to the entry address. Both are tested when the verdict is
//! made, and again at the jump. A skip that spoils one pass is caught by the other; a skip that
//! ignores a test is caught by the next.

use core::hint::black_box;

use hbs_core::{HashEngine, Policy, Source};

use crate::format::{Header, flag};
use crate::verify::{Evidence, MISMATCH};
use crate::{Error, Failure, Floor, Trust, Verified};

/// Far from each other, from zero and from erased flash.
const SEALS: [u32; 2] = [0x6b2d_c4b9, 0xd1e6_3a57];

/// Holds the verdict on one image, from its verification to the jump.
///
/// ```
/// use hbs_boot::{Floor, Gate, Trust};
/// use hbs_core::SoftEngine;
///
/// fn entry_of(slot: &[u8], address: u32, trust: &Trust) -> Option<u32> {
///     let mut gate = Gate::new();
///     let image = gate.admit(&mut SoftEngine::new(), trust, Floor::LOWEST, slot, address).ok()?;
///     // On Cortex-M and RISC-V: `unsafe { image.jump() }`.
///     image.entry()
/// }
/// ```
#[derive(Debug, Default)]
pub struct Gate {
    entry: u32,
    seals: [u32; 2],
}

impl Gate {
    /// A gate that is shut.
    pub const fn new() -> Self {
        Self { entry: 0, seals: [0; 2] }
    }

    /// Verifies an image as [`verify`](crate::verify) does, and checks that it can run where it
    /// lies, which is at `address` for the CPU.
    ///
    /// An image that names no address is taken to be built for this one. If the trusted keys also
    /// sign such images for other addresses, demand [`flag::ROM_FIXED`] in the header.
    pub fn admit<E: HashEngine + ?Sized, P: Policy>(
        &mut self,
        engine: &mut E,
        trust: &Trust<P>,
        floor: Floor,
        mut image: impl Source,
        address: u32,
    ) -> Result<Bootable<'_>, Failure<E::Error>> {
        self.shut();
        let header = Header::read(&mut image)?;
        check_placement(&header, &[address])?;
        let image = self.open(engine, trust, &floor, (&header, &mut image), address)?;
        Ok(Bootable { gate: self, image })
    }

    pub(crate) fn shut(&mut self) {
        *self = Self::new();
        black_box(self);
    }

    /// Opens a shut gate if the image is acceptable.
    pub(crate) fn open<E: HashEngine + ?Sized, P: Policy>(
        &mut self,
        engine: &mut E,
        trust: &Trust<P>,
        floor: &Floor,
        (header, image): (&Header, &mut impl Source),
        address: u32,
    ) -> Result<Verified, Failure<E::Error>> {
        self.entry = address.wrapping_add(header.header_size.into());
        let evidence = Evidence::gather(engine, trust, floor, header, image)?;
        self.seals[0] = SEALS[0] ^ black_box(&*self).entry ^ evidence.doubt(floor);
        self.seals[1] = SEALS[1] ^ black_box(&*self).entry ^ evidence.doubt(floor);
        self.entry().ok_or(MISMATCH)?;
        Ok(evidence.image)
    }

    /// The entry address, if the gate is open.
    #[inline(always)]
    pub(crate) fn entry(&self) -> Option<u32> {
        let entry = black_box(self).entry;
        let holds = |index: usize| black_box(self).seals[index] ^ entry == SEALS[index];
        (holds(0) && holds(1)).then_some(entry)
    }
}

/// Checks that an image can run in a slot that goes by any of these addresses.
pub(crate) fn check_placement(header: &Header, addresses: &[u32]) -> Result<(), Error> {
    // A Cortex-M starts from two words, which must be among the signed ones.
    if header.flags & !flag::ROM_FIXED != 0 || header.body_size < 8 {
        return Err(Error::NotExecutable);
    }
    if header.flags & flag::ROM_FIXED != 0 && !addresses.contains(&header.load_address) {
        return Err(Error::WrongSlot);
    }
    Ok(())
}

/// An authentic image that can run where it lies. Only a verification makes one.
#[derive(Debug)]
#[must_use]
pub struct Bootable<'a> {
    pub(crate) gate: &'a Gate,
    pub(crate) image: Verified,
}

impl Bootable<'_> {
    /// What the image says about itself.
    pub fn image(&self) -> &Verified {
        &self.image
    }

    /// Tests the verdict again, and returns the address of the image's body. `None` means that the
    /// CPU was glitched. For a CPU that `jump` does not serve, call this last of all.
    #[inline(always)]
    pub fn entry(&self) -> Option<u32> {
        self.gate.entry()
    }

    /// Tests the verdict again and starts the image; after a glitch, it spins for ever.
    ///
    /// On Cortex-M the body starts with a vector table, which becomes the active one if the CPU can
    /// move it. On RISC-V it starts with code.
    ///
    /// # Safety
    /// The image must still be mapped, unchanged, at the address for which it was admitted. No
    /// interrupt or DMA transfer may be left active, as the image takes over all memory.
    #[cfg(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")))]
    #[allow(unsafe_code)]
    #[inline(always)]
    pub unsafe fn jump(self) -> ! {
        let Some(entry) = self.entry() else { stop() };
        #[cfg(target_arch = "arm")]
        // SAFETY: the caller's promise. The seals are tested once more on the very register that
        // is used, and nothing returns here.
        unsafe {
            const VTOR: u32 = 0xe000_ed08;
            core::arch::asm!(
                "eors r1, r0",
                "cmp r1, r2",
                "bne 2f",
                "str r0, [r3]",
                "dsb",
                "isb",
                "ldr r1, [r0]",
                "ldr r0, [r0, #4]",
                "msr msp, r1",
                "bx r0",
                "2: b 2b",
                "b 2b",
                in("r0") entry,
                in("r1") black_box(self.gate).seals[0],
                in("r2") SEALS[0],
                in("r3") VTOR,
                options(noreturn),
            )
        }
        #[cfg(target_arch = "riscv32")]
        // SAFETY: as above.
        unsafe {
            core::arch::asm!(
                "xor a1, a1, a0",
                "bne a1, a2, 2f",
                "jr a0",
                "2: j 2b",
                "j 2b",
                in("a0") entry,
                in("a1") black_box(self.gate).seals[0],
                in("a2") SEALS[0],
                options(noreturn),
            )
        }
    }
}

#[cfg(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")))]
fn stop() -> ! {
    loop {
        core::hint::spin_loop();
    }
}

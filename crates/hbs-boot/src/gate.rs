//! The way from a verdict to a jump, built so that no one skipped instruction opens it.
//!
//! A `Result` cannot carry such a verdict. If a glitch skips the branch that tests it, the caller
//! goes on with whatever the stack holds, and after a warm reset that is the last boot's `Ok`.
//!
//! So the verdict lives in one place, a [`Gate`] that is shut before any hashing. It is two words.
//! Each comes from its own pass over the evidence, and is bound to the entry address. Both are
//! tested when the verdict is made, and again at the jump. If a skip spoils one pass, the other
//! pass catches it; if a skip ignores one test, the next test catches it.

use core::hint::black_box;

use hbs_core::{HashEngine, Policy, Source};

use crate::format::{Header, flag};
use crate::verify::{Digests, Judge, MISMATCH, Overlap, refuse_on};
use crate::{Check, Error, Failure, Floor, Trust, TrustAnchors, Verified};

/// An open gate's words, each XORed with the entry address. The patterns are far from each other,
/// from zero and from erased flash.
const OPEN: [u32; 2] = [0x6b2d_c4b9, 0xd1e6_3a57];

/// A Cortex-M starts from two words, the stack pointer and the reset vector. Both must be signed.
const SHORTEST_BODY: u32 = 8;

/// Holds the verdict on one image, from its verification to the jump.
///
/// ```
/// use hbs_boot::{Floor, Gate, Trust};
/// use hbs_core::SoftEngine;
///
/// fn entry_of(slot: &[u8], address: u32, trust: &Trust) -> Option<u32> {
///     let mut gate = Gate::new();
///     let image = gate.admit(&mut SoftEngine::new(), trust, Floor::LOWEST, slot, address).ok()?;
///     // On 32-bit Arm and RISC-V: `unsafe { image.jump() }`.
///     image.entry()
/// }
/// ```
#[derive(Debug, Default)]
pub struct Gate {
    entry: u32,
    words: [u32; 2],
    /// The bits that must be clear in the entry address.
    alignment_mask: u32,
    flash_base: u32,
}

impl Gate {
    /// A gate that is shut.
    pub const fn new() -> Self {
        Self { entry: 0, words: [0; 2], alignment_mask: 0, flash_base: 0 }
    }

    /// Refuses an image whose body does not start at a multiple of `bytes`, rounded up to a power
    /// of two.
    ///
    /// On Cortex-M, pass the size of the chip's whole vector table, and at least 128. VTOR ignores
    /// the low bits of an address, so a misaligned image would run with the wrong handlers.
    #[must_use]
    pub const fn aligned(self, bytes: u32) -> Self {
        let alignment_mask = match bytes.checked_next_power_of_two() {
            Some(alignment) => alignment - 1,
            None => u32::MAX,
        };
        Self { alignment_mask, ..self }
    }

    /// Also accepts an image that names its slot as MCUboot does: by the slot's offset in the flash
    /// that starts at the address `base`. The offset must be below `base`, so that it cannot be
    /// mistaken for the address of another slot.
    #[must_use]
    pub const fn with_flash_base(self, base: u32) -> Self {
        Self { flash_base: base, ..self }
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
        image: impl Source,
        address: u32,
    ) -> Result<Bootable<'_>, Failure<E::Error>> {
        self.admit_with(engine, trust, &mut (), floor, image, address)
    }

    /// As [`admit`](Self::admit), with any [`TrustAnchors`] and a second [`Check`].
    pub fn admit_with<E: HashEngine + ?Sized>(
        &mut self,
        engine: &mut E,
        trust: &impl TrustAnchors,
        check: &mut impl Check,
        floor: Floor,
        mut image: impl Source,
        address: u32,
    ) -> Result<Bootable<'_>, Failure<E::Error>> {
        self.shut();
        let header = Header::read(&mut image)?;
        self.check_placement(&header, address)?;
        let mut judge = Judge { engine, trust, check, floor };
        let image = self.open(&mut judge, &header, &mut image, address)?;
        Ok(Bootable { gate: self, image })
    }

    /// Checks that an image can run in the slot at `address`.
    pub(crate) fn check_placement(&self, header: &Header, address: u32) -> Result<(), Error> {
        if header.flags & !flag::ROM_FIXED != 0 || header.body_size < SHORTEST_BODY {
            return Err(Error::NotExecutable);
        }
        let offset = address.wrapping_sub(self.flash_base);
        let names_slot = header.load_address == address
            || (header.load_address == offset && offset < self.flash_base);
        if header.flags & flag::ROM_FIXED != 0 && !names_slot {
            return Err(Error::WrongSlot);
        }
        if entry_address(header, address) & self.alignment_mask != 0 {
            return Err(Error::Misaligned);
        }
        Ok(())
    }

    pub(crate) fn shut(&mut self) {
        self.entry = 0;
        self.words = [0; 2];
        black_box(self);
    }

    /// Opens a shut gate if the image is acceptable.
    pub(crate) fn open<E: HashEngine + ?Sized>(
        &mut self,
        judge: &mut Judge<E, impl TrustAnchors, impl Check>,
        header: &Header,
        image: &mut impl Source,
        address: u32,
    ) -> Result<Verified, Failure<E::Error>> {
        self.entry = entry_address(header, address);
        if E::OVERLAPS_IMAGE
            && let Some(overlap) = Overlap::begin(judge.engine, header, image)?
        {
            let mut digests = Digests::EMPTY;
            let evidence = overlap.evidence(judge, header, black_box(&mut digests))?;
            self.decide(|| digests.failures(judge, &evidence))?;
            return Ok(evidence.image);
        }
        let unverified = judge.hash(header, image)?;
        let evidence = judge.evidence(&unverified, image)?;
        self.decide(|| judge.failures(&evidence))?;
        Ok(evidence.image)
    }

    /// Makes each word from its own `pass` over the evidence, which gives zero for a good image.
    #[inline(always)]
    fn decide(&mut self, mut pass: impl FnMut() -> u32) -> Result<(), Error> {
        let failures = pass();
        self.words[0] = OPEN[0] ^ black_box(&*self).entry ^ failures;
        refuse_on(black_box(failures))?;
        let failures = pass();
        self.words[1] = OPEN[1] ^ black_box(&*self).entry ^ failures;
        self.entry().ok_or(MISMATCH)?;
        Ok(())
    }

    /// The entry address, if the gate is open.
    #[inline(always)]
    pub(crate) fn entry(&self) -> Option<u32> {
        let entry = black_box(self).entry;
        let holds = |index: usize| black_box(self).words[index] ^ entry == OPEN[index];
        (holds(0) && holds(1)).then_some(entry)
    }
}

/// Where the body of an image at `address` starts.
fn entry_address(header: &Header, address: u32) -> u32 {
    address.wrapping_add(header.header_size.into())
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

    /// Tests the verdict again and starts the image. After a glitch, it spins for ever.
    ///
    /// | CPU | The body starts with | Before the jump |
    /// |---|---|---|
    /// | Cortex-M | a vector table | VTOR and MSP are set; CONTROL is cleared, and on Armv8-M also MSPLIM and PSPLIM |
    /// | Cortex-A, Cortex-R | Arm code | `dsb` and `isb` |
    /// | RV32 | code | `fence.i`. On a CPU without it, use [`entry`](Self::entry) |
    ///
    /// # Safety
    /// The caller must ensure all of these:
    /// - The image is still mapped, unchanged, at the address for which it was admitted.
    /// - The CPU is privileged, and is not in an exception handler.
    /// - No interrupt or DMA transfer is active, because the image takes over all memory.
    /// - No cache holds stale bytes of the image. `jump` maintains no cache, so after a write or a
    ///   copy, clean the data cache and invalidate the instruction cache and any flash cache.
    #[cfg(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")))]
    #[allow(unsafe_code)]
    #[inline(always)]
    pub unsafe fn jump(self) -> ! {
        let Some(entry) = self.entry() else { crate::jump::stop() };
        // SAFETY: the open gate shows that the image at `entry` was verified, and the caller keeps
        // it there and leaves the CPU as this function's conditions say.
        unsafe { crate::jump::start(entry, black_box(self.gate).words[0], OPEN[0]) }
    }
}

//! Registers in the CPU's own address space.

#![allow(unsafe_code)]

use core::convert::Infallible;
use core::ptr::NonNull;
use core::sync::atomic::{Ordering, fence};

use super::{REGISTER_SPACE, Transport};

/// What the system around the accelerator offers besides its registers.
///
/// ```
/// /// DMA reaches the first 512 KiB of RAM, at the addresses that the CPU uses.
/// struct Board;
///
/// impl hbs_hal::transport::mmio::Platform for Board {
///     fn dma_address(&mut self, bytes: &[u8]) -> Option<u32> {
///         let ram = 0x2000_0000..=0x2008_0000;
///         let range = bytes.as_ptr_range();
///         let inside = ram.contains(&range.start.addr()) && ram.contains(&range.end.addr());
///         inside.then(|| range.start.expose_provenance() as u32)
///     }
/// }
/// ```
pub trait Platform {
    /// The address at which the DMA port finds `bytes`, or `None` where it cannot reach them.
    /// Clean a write-back data cache over `bytes` here. On a 32-bit Cortex-A or Cortex-R, end with
    /// a `dsb`; elsewhere the transport's own barrier is enough.
    fn dma_address(&mut self, bytes: &[u8]) -> Option<u32> {
        let _ = bytes;
        None
    }

    /// Sleeps until the accelerator's interrupt, as [`Transport::wait`]. Arm a timer too: with a
    /// dead device, nothing else ends the sleep. The default polls.
    fn sleep(&mut self, cycles: u64) -> u64 {
        let _ = cycles;
        core::hint::spin_loop();
        1
    }
}

/// No DMA and no interrupt: works on any system.
#[derive(Clone, Copy, Debug, Default)]
pub struct Polled;

impl Platform for Polled {}

/// Memory-mapped registers.
///
/// ```no_run
/// use core::ptr::{NonNull, with_exposed_provenance_mut};
///
/// use hbs_hal::transport::mmio::{Mmio, Polled};
///
/// let base = NonNull::new(with_exposed_provenance_mut(0x8001_0000)).unwrap();
/// // SAFETY: the accelerator is at this address, and this is its only driver.
/// let accelerator = hbs_hal::Accelerator::new(unsafe { Mmio::new(base, Polled) })?;
/// # Ok::<(), hbs_hal::Error<core::convert::Infallible>>(())
/// ```
#[derive(Debug)]
pub struct Mmio<P = Polled> {
    base: NonNull<u32>,
    platform: P,
}

// SAFETY: the caller of `new` guarantees that nothing else accesses the registers, so only the
// thread that owns this value does. The device itself is tied to no thread.
unsafe impl<P: Send> Send for Mmio<P> {}

impl<P: Platform> Mmio<P> {
    /// Takes over the registers at `base`.
    ///
    /// # Safety
    ///
    /// `base` must be aligned and valid for volatile 32-bit accesses over [`REGISTER_SPACE`] bytes
    /// while this value lives, and nothing else may access them.
    pub const unsafe fn new(base: NonNull<u32>, platform: P) -> Self {
        Self { base, platform }
    }

    /// The platform.
    pub fn platform(&self) -> &P {
        &self.platform
    }

    /// The platform, for its own methods.
    pub fn platform_mut(&mut self) -> &mut P {
        &mut self.platform
    }

    /// Wraps around at the end of the register space, so that no offset leads outside it.
    #[inline(always)]
    fn register(&self, offset: u16, index: usize) -> NonNull<u32> {
        let word = (usize::from(offset) / 4).wrapping_add(index) % (REGISTER_SPACE / 4);
        // SAFETY: the caller of `new` guarantees that `REGISTER_SPACE` bytes from `base` are one
        // valid block. The remainder above keeps `word` inside it.
        unsafe { self.base.add(word) }
    }
}

impl<P: Platform> Transport for Mmio<P> {
    type Error = Infallible;

    #[inline]
    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
        for (index, word) in words.iter_mut().enumerate() {
            // SAFETY: `register` returns an aligned word of the block. The caller of `new`
            // guarantees that the block takes volatile reads, and has no other user.
            *word = unsafe { self.register(offset, index).read_volatile() };
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
        for (index, &word) in words.iter().enumerate() {
            // SAFETY: `register` returns an aligned word of the block. The caller of `new`
            // guarantees that the block takes volatile writes, and has no other user.
            unsafe { self.register(offset, index).write_volatile(word) };
        }
        Ok(())
    }

    #[inline]
    fn wait(&mut self, cycles: u64) -> Result<u64, Infallible> {
        Ok(if cycles == 0 { 1 } else { self.platform.sleep(cycles) })
    }

    #[inline]
    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        let address = self.platform.dma_address(bytes)?;
        device_barrier();
        Some(address)
    }

    #[inline]
    fn map_capacity(&self) -> usize {
        usize::MAX
    }

    #[inline]
    fn unmap(&mut self) {
        device_barrier();
    }

    fn is_on_chip(&self) -> bool {
        true
    }
}

/// Orders ordinary memory accesses against register accesses, for the compiler and the CPU. An
/// atomic fence leaves device memory out on RISC-V and covers only other CPUs on 64-bit Arm.
#[inline(always)]
pub(super) fn device_barrier() {
    #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
    // SAFETY: a barrier changes no register and no memory.
    unsafe {
        core::arch::asm!("fence iorw, iorw", options(nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a barrier changes no register and no memory.
    unsafe {
        core::arch::asm!("dsb sy", options(nostack, preserves_flags));
    }
    fence(Ordering::SeqCst);
}

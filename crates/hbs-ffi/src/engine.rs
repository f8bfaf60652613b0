//! Who computes the hashes. `HBS_SHA256` and `HBS_ACCELERATOR` choose when the library is built, and
//! the program's functions are found when it is linked. So a program holds the code of one choice only.
#![allow(dead_code, reason = "a build uses one of these engines")]

use core::sync::atomic::{AtomicU32, Ordering};

use hbs_core::engine::{Compression, CompressionEngine, HashUnit, SplitEngine, UnitEngine};
use hbs_core::{Sha256Engine, SoftEngine};

use crate::digest::HBS_DIGEST_LEN;

unsafe extern "C" {
    /// You define this and the next two functions for a library built with `HBS_SHA256=unit` or
    /// `unit-for-images`. Each returns 0 for success. The library keeps one hash open at a time.
    ///
    /// Starts a hash, and discards the last one if that is unfinished.
    fn hbs_sha256_unit_start() -> i32;

    /// Adds bytes to the hash. They may have any length and alignment.
    fn hbs_sha256_unit_update(bytes: *const u8, len: usize) -> i32;

    /// Ends the hash, and writes `HBS_DIGEST_LEN` bytes to `digest`.
    fn hbs_sha256_unit_finish(digest: *mut u8) -> i32;

    /// You define this for a library built with `HBS_SHA256=compression`. It takes `count` blocks of
    /// 64 bytes, with any alignment, into the eight words of `state` (FIPS 180-4, 6.2.2). It returns
    /// 0 for success.
    fn hbs_sha256_compress(state: *mut u32, blocks: *const u8, count: usize) -> i32;
}

/// The engine that this build uses. If that is an accelerator which does not answer, this returns
/// the status from the function around it.
///
/// As a function it would give every build a `Result`, which costs about 100 bytes of flash.
#[cfg(not(accelerator = "none"))]
macro_rules! open {
    () => {
        <$crate::Engine as $crate::accelerator::Accelerated>::open()?
    };
}
#[cfg(accelerator = "none")]
macro_rules! open {
    () => {
        $crate::engine::new()
    };
}
pub(crate) use open;

#[cfg(accelerator = "none")]
#[inline(always)]
pub(crate) fn new() -> crate::Engine {
    crate::Engine::NEW
}

/// An engine that needs no argument to start, and cannot fail to.
pub(crate) trait Builtin {
    const NEW: Self;
}

impl Builtin for SoftEngine {
    const NEW: Self = Self::new();
}

impl<C: Compression> Builtin for Sha256Engine<C> {
    const NEW: Self = Self::new();
}

impl<A: Builtin, B: Builtin> Builtin for SplitEngine<A, B> {
    const NEW: Self = Self::new(A::NEW, B::NEW);
}

pub(crate) type OnUnit = UnitEngine<Unit>;

impl Builtin for OnUnit {
    const NEW: Self = Self::new(Unit { own_start: 0 });
}

type Compress = fn(&mut [u32; 8], &[[u8; 64]]) -> Result<(), UnitFailed>;
pub(crate) type OnCompression = CompressionEngine<Compress>;

impl Builtin for OnCompression {
    const NEW: Self = Self::new(compress);
}

/// One of the program's functions failed, or another verification took the unit.
pub(crate) struct UnitFailed;

fn succeeds(code: i32) -> Result<(), UnitFailed> {
    if code == 0 { Ok(()) } else { Err(UnitFailed) }
}

fn compress(state: &mut [u32; 8], blocks: &[[u8; 64]]) -> Result<(), UnitFailed> {
    // SAFETY: the program defines the function as declared, and both pointers cover their lengths.
    succeeds(unsafe {
        hbs_sha256_compress(state.as_mut_ptr(), blocks.as_ptr().cast(), blocks.len())
    })
}

/// How many hashes the unit has started. Each C call makes its own engine, so only this count can
/// show a streaming verification that another call has used the unit since its last piece.
static STARTS: AtomicU32 = AtomicU32::new(0);

/// The program's hash unit.
pub(crate) struct Unit {
    own_start: u32,
}

impl Unit {
    fn is_ours(&self) -> Result<(), UnitFailed> {
        if STARTS.load(Ordering::Relaxed) == self.own_start { Ok(()) } else { Err(UnitFailed) }
    }
}

impl HashUnit for Unit {
    type Error = UnitFailed;

    fn start(&mut self) -> Result<(), UnitFailed> {
        // A Cortex-M0 has no atomic addition. The unit serves one thread at a time anyway.
        self.own_start = STARTS.load(Ordering::Relaxed).wrapping_add(1);
        STARTS.store(self.own_start, Ordering::Relaxed);
        // SAFETY: the program defines the function as declared.
        succeeds(unsafe { hbs_sha256_unit_start() })
    }

    fn update(&mut self, bytes: &[u8]) -> Result<(), UnitFailed> {
        self.is_ours()?;
        // SAFETY: the program defines the function as declared, and the pointer covers its length.
        succeeds(unsafe { hbs_sha256_unit_update(bytes.as_ptr(), bytes.len()) })
    }

    fn finish(&mut self, digest: &mut [u8; HBS_DIGEST_LEN]) -> Result<(), UnitFailed> {
        self.is_ours()?;
        // SAFETY: the program defines the function as declared, and `digest` has the stated room.
        succeeds(unsafe { hbs_sha256_unit_finish(digest.as_mut_ptr()) })
    }
}

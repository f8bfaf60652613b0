//! An engine on a hash peripheral that has a single context.

use zeroize::Zeroizing;

use super::{AdapterError, check_hash};
use crate::bytes::copy;
use crate::engine::ladder::{self, MAX_CHAIN_BYTES};
use crate::engine::{Proof, Tree};
use crate::params::{NARROW_N, lms_chain_bytes};
use crate::policy::Pinned;
use crate::{HashEngine, HashFn, Policy, Source, TreeParams, VerifyError};

/// A hash peripheral, or a vendor's library, that works on one hash at a time.
pub trait HashUnit {
    /// Why the unit failed.
    type Error;

    /// The unit's hash function: SHA-256, SHAKE128 or SHAKE256.
    const HASH: HashFn = HashFn::Sha256;

    /// Starts a hash, and discards the last one if that is unfinished.
    fn start(&mut self) -> Result<(), Self::Error>;

    /// Adds `bytes`, which may have any length and alignment.
    fn update(&mut self, bytes: &[u8]) -> Result<(), Self::Error>;

    /// Ends the hash, and writes the first 32 bytes of its output.
    fn finish(&mut self, digest: &mut [u8; 32]) -> Result<(), Self::Error>;
}

impl<U: HashUnit + ?Sized> HashUnit for &mut U {
    type Error = U::Error;
    const HASH: HashFn = U::HASH;

    fn start(&mut self) -> Result<(), U::Error> {
        U::start(self)
    }

    fn update(&mut self, bytes: &[u8]) -> Result<(), U::Error> {
        U::update(self, bytes)
    }

    fn finish(&mut self, digest: &mut [u8; 32]) -> Result<(), U::Error> {
        U::finish(self, digest)
    }
}

/// An engine that does all its hashing on a [`HashUnit`], one hash at a time.
///
/// To do so it keeps an LMS leaf's chain ends on the stack. The policy's smallest W sets the size:
///
/// | W8 | W4 | W2 | W1, or any set | XMSS alone |
/// |--:|--:|--:|--:|--:|
/// | 1,088 bytes | 2,144 | 4,256 | 8,480 | 0 |
///
/// Starting a hash closes the one before it, which from then on fails with
/// [`AdapterError::Interleaved`]. A signer hashes its message twice at the same time, so give it a
/// second engine with [`SigningKey::with_checker`](crate::SigningKey::with_checker).
///
/// ```
/// use hbs_core::engine::{HashUnit, UnitEngine};
/// # use sha2::Digest;
/// # #[derive(Default)]
/// # struct Peripheral(sha2::Sha256);
/// # impl Peripheral {
/// #     fn reset(&mut self) { self.0.reset() }
/// #     fn write(&mut self, bytes: &[u8]) { self.0.update(bytes) }
/// #     fn read_digest(&mut self) -> [u8; 32] { self.0.finalize_reset().into() }
/// # }
///
/// struct Sha(Peripheral);
///
/// impl HashUnit for Sha {
///     type Error = core::convert::Infallible;
///
///     fn start(&mut self) -> Result<(), Self::Error> {
///         Ok(self.0.reset())
///     }
///     fn update(&mut self, bytes: &[u8]) -> Result<(), Self::Error> {
///         Ok(self.0.write(bytes))
///     }
///     fn finish(&mut self, digest: &mut [u8; 32]) -> Result<(), Self::Error> {
///         Ok(*digest = self.0.read_digest())
///     }
/// }
///
/// let engine = UnitEngine::new(Sha(Peripheral::default()));
/// ```
#[derive(Debug)]
pub struct UnitEngine<U> {
    unit: U,
    /// Only the stream with this number is open. It changes whenever a hash starts, ends or fails.
    current: u32,
}

/// A hash in progress on a [`UnitEngine`].
#[derive(Debug)]
pub struct UnitStream(u32);

impl<U> UnitEngine<U> {
    /// An engine on `unit`, which may also be a `&mut` reference.
    pub const fn new(unit: U) -> Self {
        Self { unit, current: 0 }
    }

    /// Gives the unit back.
    pub fn into_inner(self) -> U {
        self.unit
    }

    fn close_stream(&mut self) {
        self.current = self.current.wrapping_add(1);
    }

    fn check_open<E>(&self, stream: &UnitStream) -> Result<(), AdapterError<E>> {
        if stream.0 == self.current { Ok(()) } else { Err(AdapterError::Interleaved) }
    }
}

impl<U: HashUnit> HashEngine for UnitEngine<U> {
    type Error = AdapterError<U::Error>;
    type Stream = UnitStream;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == U::HASH && params.n() <= NARROW_N
    }

    fn begin(&mut self, hash: HashFn) -> Result<UnitStream, Self::Error> {
        check_hash(hash, U::HASH)?;
        self.close_stream();
        self.unit.start().map_err(AdapterError::Unit)?;
        Ok(UnitStream(self.current))
    }

    fn update(&mut self, stream: &mut UnitStream, bytes: &[u8]) -> Result<(), Self::Error> {
        self.check_open(stream)?;
        self.unit.update(bytes).map_err(|error| {
            self.close_stream();
            AdapterError::Unit(error)
        })
    }

    fn finish(&mut self, stream: &mut UnitStream, out: &mut [u8]) -> Result<(), Self::Error> {
        self.check_open(stream)?;
        self.close_stream();
        let mut digest = Zeroizing::new([0; NARROW_N]);
        self.unit.finish(&mut digest).map_err(AdapterError::Unit)?;
        copy(out, &*digest);
        Ok(())
    }

    fn leaves(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        leaves: &[u32],
        out: &mut [u8],
    ) -> Result<(), Self::Error> {
        ladder::leaves_buffered::<_, MAX_CHAIN_BYTES>(self, tree, seed, leaves, out)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        value: &mut [u8],
    ) -> Result<(), VerifyError<Self::Error>> {
        const W8: usize = lms_chain_bytes(8);
        const W4: usize = lms_chain_bytes(4);
        const W2: usize = lms_chain_bytes(2);
        // Stable Rust cannot size an array by a constant of `P`, so each size has a branch.
        if const { P::ENDS_LEN == 0 } {
            ladder::root(self, tree, signature, proof, value)
        } else if const { P::ENDS_LEN <= W8 } {
            ladder::root_buffered::<_, P, W8>(self, tree, signature, proof, value)
        } else if const { P::ENDS_LEN <= W4 } {
            ladder::root_buffered::<_, P, W4>(self, tree, signature, proof, value)
        } else if const { P::ENDS_LEN <= W2 } {
            ladder::root_buffered::<_, P, W2>(self, tree, signature, proof, value)
        } else {
            ladder::root_buffered::<_, P, MAX_CHAIN_BYTES>(self, tree, signature, proof, value)
        }
    }
}

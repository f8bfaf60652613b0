//! The hashes on which the research sets run. A new one is a [`HashFn`] and an entry here; the
//! compiler then asks for its line in the software engine's list.

use sha2::digest::{FixedOutputReset, Update};
use zeroize::Zeroize;

use super::permutations::{gimli, keccak_p800};
use super::sponge::{Mode, Sponge};
use crate::HashFn;
use crate::engine::{Fast, Sha256Stream, Shake256Stream};

pub(crate) mod sealed {
    pub trait Sealed: Clone + Default {
        const FN: crate::HashFn;

        fn update(&mut self, bytes: &[u8]);

        fn finish(&mut self, out: &mut [u8]);
    }
}

use sealed::Sealed;

/// A hash in progress on an [`Engine`](super::Engine). It is wiped when dropped.
pub trait Hash: Sealed {}

macro_rules! hashes {
    ($(
        $(#[$doc:meta])* $name:ident($state:ty):
        |$this:ident, $bytes:ident| $update:expr, |$out:ident| $finish:expr;
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub struct $name($state);

        impl Hash for $name {}

        impl Sealed for $name {
            const FN: HashFn = HashFn::$name;

            #[inline(never)]
            fn update(&mut self, $bytes: &[u8]) {
                let $this = &mut self.0;
                $update
            }

            #[inline(never)]
            fn finish(&mut self, $out: &mut [u8]) {
                let $this = &mut self.0;
                $finish
            }
        }
    )*};
}

macro_rules! sponges {
    ($($(#[$doc:meta])* $name:ident($words:literal) = $mode:expr;)*) => {
        hashes! {$(
            $(#[$doc])* $name(Sponge<$words>):
            |sponge, bytes| sponge.update($mode, bytes), |out| sponge.finish($mode, out);
        )*}
    };
}

hashes! {
    /// SHA-256, on the [`Fast`] compression.
    Sha256(Sha256Stream<Fast>): |hash, bytes| hash.update(bytes), |out| hash.finish(out);
    /// SHAKE256, as [`Shake256Engine`](crate::engine::Shake256Engine) has it.
    Shake256(Shake256Stream): |hash, bytes| hash.update(bytes), |out| hash.finish(out);
    /// SHA3-256.
    Sha3_256(sha3::Sha3_256): |hash, bytes| hash.update(bytes), |out| {
        let mut digest = hash.finalize_fixed_reset();
        crate::bytes::copy(out, &digest);
        digest.zeroize();
    };
}

/// SHAKE's padding on Keccak-p\[800\].
const fn keccak<const ROUNDS: usize>(rate: usize) -> Mode<25> {
    Mode { permute: keccak_p800::<ROUNDS>, rate, first: 0x1F, last: (rate - 1, 0x80) }
}

sponges! {
    /// Gimli-Hash, as submitted to NIST's lightweight cryptography project.
    Gimli(12) = Mode { permute: gimli, rate: 16, first: 1, last: (47, 1) };
    /// Keccak-p\[800, 22\] at a rate of 544 bits.
    KeccakP800R22(25) = keccak::<22>(68);
    /// Keccak-p\[800, 12\] at a rate of 544 bits.
    KeccakP800R12(25) = keccak::<12>(68);
    /// Keccak-p\[800, 22\] at a rate of 512 bits.
    KeccakP800R22Pre(25) = keccak::<22>(64);
    /// Keccak-p\[800, 12\] at a rate of 512 bits.
    KeccakP800R12Pre(25) = keccak::<12>(64);
}

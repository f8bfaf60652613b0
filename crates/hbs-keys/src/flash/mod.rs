//! A [`StateStore`] on NOR flash, for devices that sign. It needs neither `std` nor a heap.

mod journal;

use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;
use hbs_core::sign::StateError;
use hbs_core::{Params, State, StateStore};

use self::journal::Journal;

/// Why the flash store failed; `E` is the flash driver's error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum FlashError<E> {
    /// The range is unusable.
    #[error("the store needs two or more whole sectors within the flash")]
    Range,
    /// A state does not fit a slot, or a slot does not fit a sector.
    #[error("the key's state does not fit; use larger sectors, and the key's own parameter set")]
    TooLarge,
    /// The newest state is lost. An older one is never returned in its place.
    #[error("the newest state in flash is damaged or the range was never erased; retire the key")]
    Damaged,
    /// The records were written by a later release, or with another range.
    #[error("the flash holds a store of another version or layout")]
    Layout,
    /// What was written or erased did not read back.
    #[error("the flash did not take a write or an erase; it may be worn out")]
    Worn,
    /// The record is whole, and its content is no state.
    #[error(transparent)]
    State(StateError),
    /// The driver failed.
    #[error("the flash driver failed: {0:?}")]
    Flash(E),
}

/// Keeps a key's state in a ring of flash sectors, which wear evenly.
///
/// A power cut at any point leaves the old state or the new one. If the newest state decays later,
/// loading fails; it does not fall back to an older one.
///
/// Each store takes one slot, and a sector is erased each time the ring enters it. To write less
/// often, [`reserve`](hbs_core::SigningKey::reserve) many indices at once; a reset then skips those
/// still unused. The range must be erased before the first use, and stay the same for the key's life.
///
/// ```
/// use embedded_storage::nor_flash::NorFlash;
/// use hbs_core::sign::{Cache, Traversal};
/// use hbs_core::{Params, PublicKey, SecretKey, SigningKey, SoftEngine};
/// use hbs_keys::flash::FlashStore;
///
/// const SET: Params = Params::named("LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4");
/// const BDS: Traversal = Traversal::Bds { k: 2 };
///
/// fn sign_readings(flash: impl NorFlash, secret: SecretKey, public: PublicKey) -> Option<()> {
///     let store = FlashStore::new(flash, 0x1_0000..0x1_4000, &SET).ok()?;
///     let cache = Cache::new(BDS, [0; BDS.cache_len(&SET)]);
///     let mut key = SigningKey::open(secret, public, SoftEngine::new(), store, cache).ok()?;
///     key.reserve(16).ok()?;
///     let mut signature = [0; SET.signature_len()];
///     (0..16).try_for_each(|reading| key.sign(&[reading], &mut signature).ok().map(drop))
/// }
/// ```
#[derive(Debug)]
pub struct FlashStore<F>(Journal<F>);

impl<F: NorFlash> FlashStore<F> {
    /// A store for a key of set `params` in `range`, which is two or more whole sectors.
    pub fn new(flash: F, range: Range<u32>, params: &Params) -> Result<Self, FlashError<F::Error>> {
        Journal::new(flash, range, State::max_len(params)).map(Self)
    }

    /// Gives the flash back.
    pub fn release(self) -> F {
        self.0.release()
    }
}

impl<F: NorFlash> StateStore for FlashStore<F> {
    type Error = FlashError<F::Error>;

    fn load(&mut self) -> Result<Option<State>, Self::Error> {
        self.0.newest(State::decode)?.transpose().map_err(FlashError::State)
    }

    fn store(&mut self, state: &State) -> Result<(), Self::Error> {
        self.0.append(state.encode(&mut [0; State::MAX_LEN]))
    }
}

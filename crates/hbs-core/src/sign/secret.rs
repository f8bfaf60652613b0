//! The part of a key that is secret and never changes.

use core::fmt;

use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::engine::ladder::{lms, xmss};
use crate::engine::{HashEngine, Tree, Tweak};
use crate::params::LMS_ID_LEN;
use crate::{Family, MAX_N, Params, TreeParams};

/// A seed of the wrong length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[error("this parameter set needs a seed of {needed} bytes")]
#[non_exhaustive]
pub struct SeedLengthError {
    /// [`Params::seed_len`].
    pub needed: usize,
}

/// A parameter set and its seed. It cannot sign: a [`SigningKey`](super::SigningKey) adds the state.
pub struct SecretKey {
    params: Params,
    seed: [u8; 3 * MAX_N],
}

impl SecretKey {
    /// Takes [`Params::seed_len`] bytes from a cryptographic random number generator: `SEED ‖ I`
    /// for LMS and HSS, `SK_SEED ‖ SK_PRF ‖ PUB_SEED` for XMSS and XMSS^MT.
    pub fn new(params: Params, seed: &[u8]) -> Result<Self, SeedLengthError> {
        if seed.len() != params.seed_len() {
            return Err(SeedLengthError { needed: params.seed_len() });
        }
        let mut key = Self { params, seed: [0; _] };
        key.seed[..seed.len()].copy_from_slice(seed);
        Ok(key)
    }

    /// The parameter set.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The bytes that [`SecretKey::new`] took.
    pub fn expose_seed(&self) -> &[u8] {
        &self.seed[..self.params.seed_len()]
    }

    /// The top tree's public identifier.
    pub(super) fn id(&self) -> &[u8] {
        let seed = self.expose_seed();
        &seed[seed.len() - self.params.tree(0).id_len()..]
    }

    /// The secrets of tree `number` at `level`.
    pub(super) fn tree<E: HashEngine>(
        &self,
        engine: &mut E,
        level: usize,
        number: u64,
    ) -> Result<TreeKey, E::Error> {
        let top = self.params.tree(0);
        let n = top.n();
        let seed = Zeroizing::new([0; _]);
        let mut key = TreeKey { params: top, id: [0; _], seed, layer: 0, number: 0 };
        key.id[..top.id_len()].copy_from_slice(self.id());
        key.seed[..n].copy_from_slice(&self.seed[..n]);
        if top.family() == Family::Xmss {
            key.layer = (self.params.levels() - 1 - level) as u8;
            key.number = number;
            return Ok(key);
        }
        for child in 1..=level {
            let below: u32 =
                (child..level).map(|at| u32::from(self.params.tree(at).height())).sum();
            let leaf = number.checked_shr(below).unwrap_or(0) as u32;
            let leaf = leaf & ((1 << key.params.height()) - 1);
            let id = key.derive(engine, leaf, lms::CHILD_ID)?;
            key.seed = key.derive(engine, leaf, lms::CHILD_SEED)?;
            key.id[..LMS_ID_LEN].copy_from_slice(&id[..LMS_ID_LEN]);
            key.params = self.params.tree(child);
        }
        Ok(key)
    }

    /// The randomizer of the signature that `tree` makes at `index`, which for LMS is its leaf.
    pub(super) fn randomizer<E: HashEngine>(
        &self,
        engine: &mut E,
        tree: &TreeKey,
        index: u64,
    ) -> Result<[u8; MAX_N], E::Error> {
        if tree.params.family() == Family::Lms {
            return Ok(*tree.derive(engine, index as u32, lms::RANDOMIZER)?);
        }
        // `r = PRF(SK_PRF, toByte(idx_sig, 32))` (RFC 8391, algorithm 12).
        let n = tree.params.n();
        let mut randomizer = [0; MAX_N];
        let mut stream = engine.begin(tree.params.hash())?;
        xmss::prefix(engine, &mut stream, &tree.public(), xmss::Domain::Prf, &self.seed[n..2 * n])?;
        xmss::to_byte(engine, &mut stream, index, 32)?;
        engine.finish(&mut stream, &mut randomizer[..n])?;
        Ok(randomizer)
    }
}

impl Drop for SecretKey {
    fn drop(&mut self) {
        self.seed.zeroize();
    }
}

impl ZeroizeOnDrop for SecretKey {}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").field("params", &self.params).finish_non_exhaustive()
    }
}

/// One tree, with its secret seed.
pub(super) struct TreeKey {
    pub(super) params: TreeParams,
    id: [u8; MAX_N],
    seed: Zeroizing<[u8; MAX_N]>,
    layer: u8,
    number: u64,
}

impl TreeKey {
    pub(super) fn public(&self) -> Tree<'_> {
        Tree::new(self.params, &self.id[..self.params.id_len()]).at(self.layer, self.number)
    }

    pub(super) fn seed(&self) -> &[u8] {
        &self.seed[..self.params.n()]
    }

    /// Derives an LMS secret from the seed (RFC 8554, appendix A).
    fn derive<E: HashEngine>(
        &self,
        engine: &mut E,
        leaf: u32,
        chain: u16,
    ) -> Result<Zeroizing<[u8; MAX_N]>, E::Error> {
        let mut value = self.seed.clone();
        engine.tweak(
            &self.public(),
            Tweak::Secret { leaf, chain },
            &mut value[..self.params.n()],
        )?;
        Ok(value)
    }
}

//! The part of a key that can be rebuilt: public nodes, in a buffer that the caller provides.
//!
//! The buffer holds a 32-byte tag and then each [`Level`], top first. The tag is HMAC-SHA-256 under
//! the seed, over this format's name and version, the parameter set, the traversal and the levels.

mod bds;
mod level;
mod stored;

use hmac::{Hmac, KeyInit, Mac};
use level::Shape;
pub(super) use level::{Level, Stage};

use super::SecretKey;
use crate::{HashEngine, Params};

const TAG_LEN: usize = 32;
const FORMAT: &[u8] = b"hbs cache 1";

/// How a signer computes each authentication path. The signatures do not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Traversal {
    /// For devices: a cache of a few KiB, and at most `⌈(h − k)/2⌉ + 1` leaves a signature at a
    /// level, plus one for the level's next tree. No signature pays for a whole tree.
    Bds {
        /// The upper levels to retain, in `2^k − k − 1` nodes. A tree takes at most its height.
        k: u8,
    },
    /// For hosts: the upper levels whole, and the one subtree below them that is in use. Entering
    /// another subtree computes its `2^(h − levels)` leaves, and entering another tree all of them.
    Stored {
        /// The levels to keep below the root, in `2^(levels + 1)` nodes. A tree takes at most its
        /// height, and is then wholly in memory.
        levels: u8,
    },
}

impl Traversal {
    /// The bytes of cache that a key of this set needs.
    pub const fn cache_len(self, params: &Params) -> usize {
        self.offset(params, params.levels())
    }

    const fn offset(self, params: &Params, level: usize) -> usize {
        let mut offset = TAG_LEN;
        let mut above = 0;
        while above < level {
            offset = offset.saturating_add(Shape::new(params, self, above).len());
            above += 1;
        }
        offset
    }
}

/// A [`Traversal`] and the memory that it works in: an array, a `Vec` or a `&mut [u8]` of at least
/// [`Traversal::cache_len`] bytes.
///
/// The memory may hold what [`SigningKey::seal_cache`](super::SigningKey::seal_cache) once returned.
/// Anything else in it, damaged, forged or another key's, is discarded and rebuilt.
pub struct Cache<B> {
    traversal: Traversal,
    buffer: B,
    tag_is_current: bool,
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> Cache<B> {
    /// Uses `traversal` in `buffer`.
    pub fn new(traversal: Traversal, buffer: B) -> Self {
        Self { traversal, buffer, tag_is_current: false }
    }

    /// Keeps the contents if they are authentic. Fails with the size needed if the buffer is short.
    pub(super) fn load(&mut self, secret: &SecretKey) -> Result<(), usize> {
        let len = self.traversal.cache_len(secret.params());
        let tag = &self.buffer.as_ref().get(..len).ok_or(len)?[..TAG_LEN];
        self.tag_is_current = tag != [0; TAG_LEN] && self.mac(secret).verify_slice(tag).is_ok();
        if !self.tag_is_current {
            self.buffer.as_mut()[..len].fill(0);
        }
        Ok(())
    }

    pub(super) fn tag_is_current(&self) -> bool {
        self.tag_is_current
    }

    pub(super) fn authenticate(&mut self, secret: &SecretKey) -> &[u8] {
        if !self.tag_is_current {
            let tag = self.mac(secret).finalize().into_bytes();
            self.buffer.as_mut()[..TAG_LEN].copy_from_slice(&tag);
            self.tag_is_current = true;
        }
        &self.buffer.as_ref()[..self.traversal.cache_len(secret.params())]
    }

    fn mac(&self, secret: &SecretKey) -> Hmac<sha2::Sha256> {
        let params = secret.params();
        let mut mac = Hmac::new_from_slice(secret.expose_seed()).expect("HMAC takes any key");
        mac.update(FORMAT);
        mac.update(&[params.xmss_oid().unwrap_or(0) as u8, params.levels() as u8]);
        for tree in (0..params.levels()).map(|level| params.tree(level)) {
            mac.update(&[tree.hash() as u8, tree.n() as u8, tree.w(), tree.height()]);
        }
        mac.update(&match self.traversal {
            Traversal::Bds { k } => [0, k],
            Traversal::Stored { levels } => [1, levels],
        });
        mac.update(&self.buffer.as_ref()[TAG_LEN..self.traversal.cache_len(params)]);
        mac
    }

    pub(super) fn level(&self, params: &Params, level: usize) -> Level<&[u8]> {
        let shape = Shape::new(params, self.traversal, level);
        let at = self.traversal.offset(params, level);
        Level { shape, bytes: &self.buffer.as_ref()[at..at + shape.len()] }
    }

    pub(super) fn level_mut(&mut self, params: &Params, level: usize) -> Level<&mut [u8]> {
        let shape = Shape::new(params, self.traversal, level);
        let at = self.traversal.offset(params, level);
        self.tag_is_current = false;
        Level { shape, bytes: &mut self.buffer.as_mut()[at..at + shape.len()] }
    }

    /// Readies the path that `level` gives to the signature at `index`.
    pub(super) fn seek<E: HashEngine>(
        &mut self,
        engine: &mut E,
        secret: &SecretKey,
        level: usize,
        index: u64,
    ) -> Result<(), E::Error> {
        let params = secret.params();
        let number = params.tree_number(level, index);
        let leaf = params.leaf(level, index);
        if self.level(params, level).is_at(number, leaf) {
            return Ok(());
        }
        self.level_mut(params, level).seek(engine, secret, number, leaf)
    }

    pub(super) fn clear(&mut self, params: &Params) {
        (0..params.levels()).for_each(|level| self.level_mut(params, level).clear());
    }
}

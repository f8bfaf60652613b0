//! The SHA-256 state after the first block of XMSS's `PRF(PUB_SEED, ·)`.
//!
//! With `n` = 32 that block is `toByte(3, 32) ‖ PUB_SEED` (RFC 8391, 5.1). It is the same for every
//! key and mask of a public key, so keeping the state halves the work of each.

use super::StreamState;
use crate::TreeParams;
use crate::bytes::copy;

#[derive(Clone, Debug)]
pub(crate) struct PrfMidstate {
    is_set: bool,
    pub_seed: [[u8; 4]; 8],
    state: [u32; 8],
}

impl PrfMidstate {
    pub(crate) const fn new() -> Self {
        Self { is_set: false, pub_seed: [[0; 4]; 8], state: [0; 8] }
    }

    /// Whether the PRF's prefix is exactly one block in this tree.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn exists(params: TreeParams) -> bool {
        params.n() == 32
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn is_for(&self, pub_seed: &[u8]) -> bool {
        let mut words = self.pub_seed.iter().zip(pub_seed.as_chunks().0);
        self.is_set && words.all(|(ours, theirs)| ours == theirs)
    }

    /// Keeps the state of `stream`, which has taken in exactly the prefix for `pub_seed`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn set(&mut self, pub_seed: &[u8], stream: &StreamState) {
        copy(self.pub_seed.as_flattened_mut(), pub_seed);
        self.is_set = true;
        self.state = stream.state;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn state(&self) -> &[u32; 8] {
        &self.state
    }
}

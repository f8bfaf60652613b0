//! What the vendor does, elsewhere: signs an update.

use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{Params, SecretKey, SigningKey, SoftEngine};

pub const SET: &str = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W8";
const UPDATE_BYTES: usize = 16 * 1024;

pub struct Release {
    pub key: Vec<u8>,
    pub update: Vec<u8>,
    pub signature: Vec<u8>,
}

pub fn release() -> Release {
    const PARAMS: Params = Params::named(SET);
    const BDS: Traversal = Traversal::Bds { k: 3 };
    // A real key has a random seed, and a store that survives a power cut.
    let secret = SecretKey::new(PARAMS, &[7; PARAMS.seed_len()]).expect("the length is the set's");
    let cache = Cache::new(BDS, [0; BDS.cache_len(&PARAMS)]);
    let mut signer = SigningKey::generate(secret, SoftEngine::new(), VolatileStore::new(), cache)
        .expect("the store is empty");
    let update: Vec<_> = (0..=u8::MAX).cycle().take(UPDATE_BYTES).collect();
    let mut signature = vec![0; PARAMS.signature_len()];
    signer.sign(&update, &mut signature).expect("the key is new");
    Release { key: signer.public_key().as_bytes().to_vec(), update, signature }
}

//! Whose firmware the examples boot.

use hbs_boot::{Trust, TrustedKey};
use hbs_core::Scheme;

hbs_core::policy!(
    /// The parameter sets that the bootloader accepts. It has code for no others.
    pub Accepted = ["LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4", "XMSS-SHA2_10_256"]
);

/// A file that `hbs pubkey --format raw` wrote.
macro_rules! key {
    ($name:literal) => {
        include_bytes!(concat!(env!("HBS_KEYS"), "/", $name, ".raw"))
    };
}

/// The keys in their order of use: each can revoke those above it.
pub const KEYS: &[TrustedKey] = &[
    TrustedKey::new(Scheme::Hss, key!("first")),
    TrustedKey::new(Scheme::Hss, key!("second")),
    TrustedKey::new(Scheme::Xmss, key!("third")),
];

/// The keys and their sets.
pub const TRUST: Trust<Accepted> = Trust::new(KEYS);

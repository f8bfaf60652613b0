//! ECDSA on P-256, for comparison.
#![no_std]
#![no_main]

use p256::ecdsa::signature::Verifier;
use p256::ecdsa::{Signature, VerifyingKey};

hbs_mcu_bench::measure!(|case| {
    match (VerifyingKey::from_sec1_bytes(case.key), Signature::from_slice(case.signature)) {
        (Ok(key), Ok(signature)) => key.verify(case.message, &signature).is_ok(),
        _ => false,
    }
});

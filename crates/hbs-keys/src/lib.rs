//! Custody of LMS and XMSS signing keys, so that no ordinary accident reuses a one-time key.
//!
//! On a host, a `Custody` makes and opens key files. On a device, [`flash::FlashStore`] keeps the
//! state in NOR flash; it is all that remains without the default `std` feature.
#![cfg_attr(
    feature = "std",
    doc = r#"
```
use hbs_core::SoftEngine;
use hbs_keys::{Custody, NewKey};

# let keys = tempfile::tempdir()?;
# let state = tempfile::tempdir()?;
# let path = keys.path().join("release.key");
# let witnesses = state.path();
let custody = Custody::new(witnesses).on_notice(|notice| eprintln!("{notice}"));
let made = custody.generate("5/4".parse()?, &NewKey::at(&path), SoftEngine::new())?;

let mut signer = custody.open(&path)?.signer(SoftEngine::new(), None)?;
let signature = signer.sign(&b"firmware"[..])?;
signer.close();

hbs_keys::verify(&mut SoftEngine::new(), &made.public, &b"firmware"[..], &signature)?;
assert_eq!(custody.inspect(&path)?.remaining(), 31);
# Ok::<(), Box<dyn std::error::Error>>(())
```
"#
)]
#![cfg_attr(not(feature = "std"), no_std)]

pub mod flash;

#[cfg(feature = "std")]
mod host;
#[cfg(feature = "std")]
pub use host::*;

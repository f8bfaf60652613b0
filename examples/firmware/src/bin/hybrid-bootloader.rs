//! Starts only an image that has both an ECDSA and a hash-based signature, and knows the hash-based
//! keys by their hashes alone.
#![no_std]
#![no_main]

use core::convert::Infallible;

use hbs_boot::{EcdsaP256, Error, FlashLedger, TrustedHashes};
use hbs_core::Sha256Engine;
use hbs_core::engine::Fast;
use hbs_examples::board::halt;
use hbs_examples::map::{self, status};
use hbs_examples::trust::Accepted;

/// What `imgtool getpub --encoding raw` wrote.
const ECDSA_KEY: &[u8] = include_bytes!(concat!(env!("HBS_KEYS"), "/ecdsa.der"));

/// The 32 bytes that `hbs pubkey --format key-hash` prints. A product reads them from its OTP.
const KEY_HASHES: &[[u8; 32]] = &[
    *include_bytes!(concat!(env!("HBS_KEYS"), "/first.hash")),
    *include_bytes!(concat!(env!("HBS_KEYS"), "/second.hash")),
];

#[cortex_m_rt::entry]
fn main() -> ! {
    let Err(why) = boot();
    defmt::error!("not booting: {}", why);
    halt(status::REFUSED)
}

fn boot() -> Result<Infallible, Error> {
    let mut device = hbs_examples::device()?;
    let mut ledger = FlashLedger::new(map::LEDGER, map::PAGE_SIZE);
    let mut engine = Sha256Engine::<Fast>::new();
    let report = |slot, why| defmt::warn!("slot {}: {}", slot, why);
    let trust = TrustedHashes::<Accepted>::new(KEY_HASHES);
    let mut ecdsa = EcdsaP256::new(ECDSA_KEY)?;
    let (slot, image) = device.choose_with(&mut engine, &trust, &mut ecdsa, &mut ledger, report)?;
    defmt::info!("starting slot {}: version {}", slot, image.image().version());
    // SAFETY: the slots are in internal flash with no cache, and this program stays privileged and
    // starts no interrupt and no DMA.
    unsafe { image.jump() }
}

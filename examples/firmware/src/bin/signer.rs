//! A device that signs its readings, with BDS traversal and its state in flash.
//!
//! The factory writes 48 random bytes to `SIGNER_SEED`, and erases the rest. The device makes its
//! key at the first start, and signs a few readings at each.
#![no_std]
#![no_main]

use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;
use hbs_core::engine::Fast;
use hbs_core::sign::{Cache, Traversal};
use hbs_core::{Params, PublicKey, SecretKey, Sha256Engine, SigningKey};
use hbs_examples::board::{Flash, halt};
use hbs_examples::map::{self, PAGE_SIZE, status};
use hbs_keys::flash::FlashStore;

/// Two levels of small trees: 1,024 signatures from a key that is quick to make.
const SET: Params = Params::named("5/4,5/2");
const TRAVERSAL: Traversal = Traversal::Bds { k: 3 };
const CACHE_LEN: usize = TRAVERSAL.cache_len(&SET).next_multiple_of(Flash::WRITE_SIZE);
const _: () = assert!(CACHE_LEN <= 2 * PAGE_SIZE as usize);

const STATE: Range<u32> = map::SIGNER_STATE..map::SIGNER_STATE + 2 * PAGE_SIZE;
/// A word after the public key, written once the key is whole and before it ever signs.
const KEY_MADE: u32 = map::SIGNER_PUBLIC_KEY + SET.public_key_len() as u32;

#[cortex_m_rt::entry]
fn main() -> ! {
    match run(&mut Flash::take()) {
        Ok(()) => halt(status::DONE),
        Err(step) => {
            defmt::error!("not signing: {=str} failed", step);
            halt(status::REFUSED)
        }
    }
}

/// On failure, names the step.
type Result<T> = core::result::Result<T, &'static str>;

fn run(flash: &mut Flash) -> Result<()> {
    if is_erased(read(flash, KEY_MADE, 4)) {
        make_key(flash)?;
    }
    let secret = secret(flash)?;
    let public = read(flash, map::SIGNER_PUBLIC_KEY, SET.public_key_len());
    defmt::info!("public key {=[u8]:02x}", public);
    let public = PublicKey::new(SET.scheme(), public).map_err(|_| "reading the public key")?;

    // A cache that is stale, torn or blank is noticed and rebuilt.
    let mut nodes = [0; CACHE_LEN];
    nodes.copy_from_slice(read(flash, map::SIGNER_CACHE, CACHE_LEN));
    {
        let engine = Sha256Engine::<Fast>::new();
        let cache = Cache::new(TRAVERSAL, &mut nodes[..]);
        let mut key = SigningKey::open(secret, public, engine, store(flash)?, cache)
            .map_err(|_| "opening the key")?;
        let mut signature = [0; SET.signature_len()];
        for reading in [21_u16, 22] {
            let message = reading.to_be_bytes();
            key.sign(&message, &mut signature).map_err(|_| "signing")?;
            defmt::info!("message {=[u8]:02x}", message);
            defmt::info!("signature {=[u8]:02x}", signature);
        }
        defmt::info!("{} remain", key.remaining());
        key.seal_cache();
    }
    rewrite(flash, map::SIGNER_CACHE, &nodes)
}

/// May be cut short and run again, because the key cannot have signed before `KEY_MADE` is written.
/// Never make a key because its state is missing: that would use its indices a second time.
fn make_key(flash: &mut Flash) -> Result<()> {
    let secret = secret(flash)?;
    let mut nodes = [0; CACHE_LEN];
    flash.erase(STATE.start, STATE.end).map_err(|_| "erasing the state")?;
    let public = {
        let engine = Sha256Engine::<Fast>::new();
        let cache = Cache::new(TRAVERSAL, &mut nodes[..]);
        let mut key = SigningKey::generate(secret, engine, store(flash)?, cache)
            .map_err(|_| "making the key")?;
        key.seal_cache();
        key.public_key().clone()
    };
    rewrite(flash, map::SIGNER_CACHE, &nodes)?;
    rewrite(flash, map::SIGNER_PUBLIC_KEY, public.as_bytes())?;
    flash.write(KEY_MADE, &[0; 4]).map_err(|_| "writing")
}

fn secret(flash: &Flash) -> Result<SecretKey> {
    let seed = Some(read(flash, map::SIGNER_SEED, SET.seed_len())).filter(|seed| !is_erased(seed));
    seed.and_then(|seed| SecretKey::new(SET, seed).ok()).ok_or("finding a seed")
}

fn store(flash: &mut Flash) -> Result<FlashStore<&mut Flash>> {
    FlashStore::new(flash, STATE, &SET).map_err(|_| "opening the state")
}

fn read(flash: &Flash, offset: u32, len: usize) -> &[u8] {
    &flash.bytes()[offset as usize..][..len]
}

fn is_erased(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0xff)
}

fn rewrite(flash: &mut Flash, start: u32, bytes: &[u8]) -> Result<()> {
    let end = start + (bytes.len() as u32).next_multiple_of(PAGE_SIZE);
    flash.erase(start, end).and_then(|()| flash.write(start, bytes)).map_err(|_| "writing")
}

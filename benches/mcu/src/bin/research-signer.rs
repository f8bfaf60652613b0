//! A signer for the research sets on one hash. It makes a key from the first case, whose key is the
//! seed and whose message names the set, and then signs the message of each further case. After each
//! line of costs it prints a line with the public key or the signature.
#![no_std]
#![no_main]

use hbs_core::experimental::Engine;
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{SecretKey, SigningKey};
use hbs_mcu_bench::research::{Numbered, number, set};
use hbs_mcu_bench::{exit, print_bytes, report, start};

const HASH: u32 = number(env!("HBS_HASH"));

#[unsafe(no_mangle)]
extern "C" fn reset() -> ! {
    exit(sign_all().is_some())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(false)
}

fn sign_all() -> Option<()> {
    let mut cases = start();
    let first = cases.next()?;
    let params = set(<() as Numbered<HASH>>::FN, first.message.try_into().ok()?);
    // The smallest k that the height allows.
    let bds = Traversal::Bds { k: 2 + params.tree(0).height() % 2 };
    let mut nodes = [0; 16 << 10];
    let mut signature = [0; 8 << 10];
    let mut key = None;

    let secret = SecretKey::new(params, first.key.get(..params.seed_len())?).ok()?;
    let mut parts = Some((secret, Cache::new(bds, &mut nodes[..])));
    report(&mut || {
        let Some((secret, cache)) = parts.take() else { return false };
        let engine = Engine::<<() as Numbered<HASH>>::Hash>::new();
        key = SigningKey::generate(secret, engine, VolatileStore::new(), cache).ok();
        key.is_some()
    });
    let mut key = key?;
    print_bytes(key.public_key().as_bytes());
    for case in cases {
        report(&mut || key.sign(case.message, &mut signature).is_ok() && key.prepare().is_ok());
        print_bytes(signature.get(..params.signature_len())?);
    }
    Some(())
}

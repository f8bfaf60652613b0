//! Which uses of the driver end with a wipe of the device.

use std::convert::Infallible;

use hbs_core::sign::{Cache, VolatileStore};
use hbs_core::{SigningKey, SoftEngine, State, StateStore};
use hbs_emu::{Emulator, Hardware};
use hbs_hal::{Accelerator, Transport, regs};
use hbs_testkit::{WHOLE, generate, secret};

struct Watched {
    emulator: Emulator,
    wipes: usize,
}

impl Transport for Watched {
    type Error = Infallible;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
        self.emulator.read(offset, words)
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
        self.wipes +=
            usize::from(offset == regs::CONTROL && regs::control::ZEROIZE.is_set(words[0]));
        self.emulator.write(offset, words)
    }

    fn wait(&mut self, cycles: u64) -> Result<u64, Infallible> {
        self.emulator.wait(cycles)
    }

    fn is_on_chip(&self) -> bool {
        true
    }
}

fn wipes_after(work: impl FnOnce(&mut Accelerator<&mut Watched>)) -> usize {
    let mut watched =
        Watched { emulator: Emulator::new(Hardware::new(1, 1).device().unwrap()), wipes: 0 };
    work(&mut Accelerator::new(&mut watched).unwrap());
    watched.wipes
}

/// XMSS's randomizer is a plain hash of a secret.
#[test]
fn a_signature_that_is_only_begun_wipes_the_device_and_a_public_hash_does_not() {
    let params = "XMSSMT-SHA2_20/4_256".parse().unwrap();
    let mut made = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    made.prepare().unwrap();
    let cache = Cache::new(WHOLE, made.seal_cache().to_vec());
    let mut store = VolatileStore::new();
    store.store(&State::new(0..params.capacity())).unwrap();

    let begun = wipes_after(|driver| {
        let public = made.public_key().clone();
        let mut key = SigningKey::open(secret(params, 1), public, driver, store, cache).unwrap();
        drop(key.begin().unwrap());
    });
    let hashed = wipes_after(|driver| _ = driver.sha256().try_finalize().unwrap());
    assert_eq!((begun, hashed), (1, 0));
}

//! The on-chip signer's custody of its index, and its ways back after a power cycle.

use std::cell::Cell;

use hbs_core::sign::VolatileStore;
use hbs_core::{Params, Sign, SignError, SoftEngine, State, StateStore};
use hbs_emu::Hardware;
use hbs_hal::regs::{self, Fault};
use hbs_hal::{Error, KeySource, Lack, OnChipSigner};
use hbs_testkit::{WHOLE, generate, secret, sign};

use crate::emulator::driver;
use crate::suite::{QUICK, index_of};

const HARDWARE: Hardware = Hardware::new(4, 4);

/// A store that counts its writes, and refuses them on demand.
#[derive(Default)]
pub struct Store {
    pub state: Cell<Option<std::ops::Range<u64>>>,
    writes: Cell<u32>,
    full: Cell<bool>,
}

impl StateStore for &Store {
    type Error = &'static str;

    fn load(&mut self) -> Result<Option<State>, Self::Error> {
        let unused = self.state.take();
        self.state.set(unused.clone());
        Ok(unused.map(State::new))
    }

    fn store(&mut self, state: &State) -> Result<(), Self::Error> {
        if self.full.get() {
            return Err("full");
        }
        self.writes.set(self.writes.get() + 1);
        self.state.set(Some(state.next()..state.end()));
        Ok(())
    }
}

/// Signs `count` messages, with a power cycle before each of `cycles`: alternately with the last
/// exported state, a damaged one, and none.
fn matches_software(params: Params, count: u64, cycles: &[u64]) {
    let mut soft = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    let secret = secret(params, 1);
    let store = Store::default();
    let source = KeySource::Registers(&secret);
    let mut signature = vec![0; params.signature_len()];
    let mut exported = Vec::new();
    let ends = cycles.iter().copied().chain([count]);
    for (round, end) in ends.enumerate() {
        let mut driver = driver(&HARDWARE);
        match round % 3 {
            2 => exported[100] ^= 1,
            0 => exported.clear(),
            _ => {}
        }
        let mut signer = match round {
            0 => OnChipSigner::generate(&mut driver, source, &store),
            _ => OnChipSigner::open(
                &mut driver,
                source,
                soft.public_key().clone(),
                &store,
                &exported,
            ),
        }
        .unwrap();
        assert_eq!(signer.public_key(), soft.public_key());
        exported.resize(signer.export_len(), 0);
        while soft.next_index() < end {
            if soft.next_index() + 2 == end {
                signer.export(&mut exported).unwrap();
            }
            let message = hbs_testkit::bytes(2, soft.next_index() as usize % 100);
            signer.sign(&message, &mut signature).unwrap();
            assert!(signature == sign(&mut soft, &message), "index {}", soft.next_index() - 1);
        }
        assert_eq!(signer.remaining(), params.capacity() - end);
        if end == params.capacity() {
            assert_eq!(signer.sign(b"", &mut signature), Err(SignError::Exhausted));
        }
    }
}

#[test]
fn whole_lms_trees_match_software_across_power_cycles() {
    matches_software(QUICK.bare().unwrap(), 32, &[3, 8, 17, 31]);
    matches_software("5/4".parse().unwrap(), 32, &[16]);
}

#[test]
fn xmss_matches_software_across_a_power_cycle() {
    matches_software(Params::named("XMSS-SHA2_10_192"), 20, &[9]);
}

#[test]
fn a_whole_xmss_tree_matches_software() {
    matches_software(Params::named("XMSS-SHA2_10_256"), 1024, &[100, 511, 700]);
}

#[test]
fn no_signature_leaves_before_its_index_is_durable() {
    let secret = secret(QUICK, 1);
    let store = Store::default();
    let mut driver = driver(&HARDWARE);
    let source = KeySource::Registers(&secret);
    let mut signature = [0; QUICK.signature_len()];
    let mut signer = OnChipSigner::generate(&mut driver, source, &store).unwrap();
    store.full.set(true);
    for _ in 0..2 {
        assert_eq!(signer.sign(b"", &mut signature), Err(SignError::Store("full")));
        assert_eq!(signature, [0; QUICK.signature_len()]);
    }
    store.full.set(false);
    let needed = signature.len();
    assert_eq!(signer.sign(b"", &mut signature[1..]), Err(SignError::BufferTooSmall { needed }));
    assert_eq!(signer.reserve(33), Err(SignError::Exhausted));

    signer.reserve(5).unwrap();
    for index in 0..3 {
        signer.sign(b"", &mut signature).unwrap();
        assert_eq!((index_of(&signature), store.writes.get()), (index, 2));
    }
    let public = signer.public_key().clone();
    drop(signer);
    let word = driver.transport_mut().model_mut().read(regs::STATUS);
    assert!(!regs::status::KEY_LOADED.is_set(word));

    assert!(matches!(
        OnChipSigner::generate(&mut driver, source, &store),
        Err(SignError::StoreInUse)
    ));
    let mut signer = OnChipSigner::open(&mut driver, source, public, &store, &[]).unwrap();
    signer.sign(b"", &mut signature).unwrap();
    assert_eq!(index_of(&signature), 5);

    *signer.accelerator_mut().transport_mut().model_mut() = HARDWARE.device().unwrap();
    assert_eq!(
        signer.sign(b"", &mut signature),
        Err(SignError::Engine(Error::Fault(Fault::NoKey)))
    );
}

#[test]
fn a_split_key_stops_at_the_end_of_its_range() {
    let public = generate(SoftEngine::new(), secret(QUICK, 1), WHOLE).public_key().clone();
    let secret = secret(QUICK, 1);
    let store = Store::default();
    let mut driver = driver(&HARDWARE);
    store.state.set(Some(6..7));
    let source = KeySource::Registers(&secret);
    let mut signature = [0; QUICK.signature_len()];
    let mut signer = OnChipSigner::open(&mut driver, source, public, &store, &[]).unwrap();
    signer.sign(b"", &mut signature).unwrap();
    assert_eq!(index_of(&signature), 6);
    assert_eq!(signer.sign(b"", &mut signature), Err(SignError::Exhausted));
}

#[test]
fn a_sideloaded_seed_gives_the_same_key() {
    let soft = generate(SoftEngine::new(), secret(QUICK, 1), WHOLE);
    let secret = secret(QUICK, 1);
    let mut driver = driver(&HARDWARE);
    let (seed, id) = secret.expose_seed().split_at(24);
    let mut words: Vec<_> = seed.as_chunks().0.iter().map(|b| u32::from_be_bytes(*b)).collect();
    words.resize(16, 0);
    driver.transport_mut().model_mut().sideload(&words);
    let source = KeySource::Sideload { params: &QUICK, id };
    let signer = OnChipSigner::generate(&mut driver, source, VolatileStore::new()).unwrap();
    assert_eq!(signer.public_key(), soft.public_key());
}

#[test]
fn wrong_keys_are_refused() {
    let mut driver = driver(&HARDWARE);
    let levels = secret("5/4,5/4".parse().unwrap(), 1);
    let made =
        OnChipSigner::generate(&mut driver, KeySource::Registers(&levels), VolatileStore::new());
    assert_eq!(made.err(), Some(SignError::Engine(Error::Unsupported(Lack::Levels))));

    let public = generate(SoftEngine::new(), secret(QUICK, 1), WHOLE).public_key().clone();
    let mut seed = secret(QUICK, 1).expose_seed().to_vec();
    seed[0] ^= 1;
    let other = hbs_core::SecretKey::new(QUICK, &seed).unwrap();
    let store = Store::default();
    let mut open = || {
        OnChipSigner::open(&mut driver, KeySource::Registers(&other), public.clone(), &store, &[])
            .err()
    };
    assert_eq!(open(), Some(SignError::StoreEmpty));
    store.state.set(Some(0..32));
    assert_eq!(open(), Some(SignError::WrongPublicKey));
}

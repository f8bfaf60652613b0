//! The driver refuses each research variant by name, before it touches the device.

use std::convert::Infallible;

use hbs_core::engine::{Proof, Tree};
use hbs_core::experimental::{Design, set};
use hbs_core::sign::VolatileStore;
use hbs_core::{HashEngine, HashFn, SignError};
use hbs_hal::regs::{self, caps, id};
use hbs_hal::{Accelerator, Error, KeySource, Lack, OnChipSigner, Transport};

/// An idle device with every capability, which counts its writes.
struct Idle {
    keccak: bool,
    writes: u32,
}

impl Transport for Idle {
    type Error = Infallible;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
        for (at, word) in (offset..).step_by(4).zip(words) {
            *word = match at {
                regs::ID => {
                    id::MAGIC.put(regs::ID_MAGIC_RESET) | id::VERSION.put(regs::ID_VERSION_RESET)
                }
                regs::CAPS => !caps::KECCAK.put((!self.keccak).into()),
                _ => 0,
            };
        }
        Ok(())
    }

    fn write(&mut self, _: u16, _: &[u32]) -> Result<(), Infallible> {
        self.writes += 1;
        Ok(())
    }
}

#[test]
fn a_research_set_is_refused_although_the_cores_have_its_hash() {
    for (hash, keccak) in [(HashFn::Sha256, false), (HashFn::Shake256, true)] {
        let mut driver = Accelerator::new(Idle { keccak, writes: 0 }).unwrap();
        let writes = driver.transport().writes;
        let sets = [(Design::XmssSimple, 10), (Design::XmssRobust, 5)];
        for params in sets.map(|(design, height)| set(design, hash, height, 1).unwrap()) {
            let tree = params.tree(0);
            let id = &[0; 32];
            let refusal = Error::Unsupported(Lack::NotStandard(tree));
            assert!(!driver.serves(tree));
            assert!(refusal.to_string().contains(&tree.to_string()), "{refusal}");

            let proof = Proof { leaf: 0, chains_at: 0, path_at: 0 };
            let signature = &mut &[][..];
            let started = driver.start_root(&Tree::new(tree, id), signature, proof, id).err();
            assert_eq!(started, Some(refusal));
            assert_eq!(driver.leaves(&Tree::new(tree, id), id, &[0], &mut [0; 32]), Err(refusal));
            let source = KeySource::Sideload { params: &params, id };
            let made = OnChipSigner::generate(&mut driver, source, VolatileStore::new()).err();
            assert_eq!(made, Some(SignError::Engine(refusal)));
        }
        assert_eq!(driver.transport().writes, writes);
    }
}

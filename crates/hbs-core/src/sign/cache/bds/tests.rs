//! BDS against whole trees, at heights that no set has too. Leaves are labels and not one-time
//! keys, so that every `k` can be run over every index.

extern crate std;

use core::convert::Infallible;
use std::vec;
use std::vec::Vec;

use super::Bds;
use crate::engine::{HashEngine, Node, SoftStream, Subtree, Tree};
use crate::sign::secret::TreeKey;
use crate::{HashFn, Params, SecretKey, SoftEngine, TreeParams};

#[derive(Default)]
struct Labels {
    soft: SoftEngine,
    leaves: u32,
}

impl HashEngine for Labels {
    type Error = Infallible;
    type Stream = SoftStream;

    crate::engine::forward_hash_rung!(self => self.soft);

    fn leaves(
        &mut self,
        _: &Tree,
        _: &[u8],
        leaves: &[u32],
        out: &mut [u8],
    ) -> Result<(), Infallible> {
        self.leaves += leaves.len() as u32;
        for (leaf, node) in leaves.iter().zip(out.chunks_mut(24)) {
            node.as_chunks_mut().0.fill(leaf.to_be_bytes());
        }
        Ok(())
    }
}

/// Every node of a tree, by height and position.
struct Whole {
    key: TreeKey,
    rows: Vec<Vec<Vec<u8>>>,
}

impl Whole {
    fn new(height: u8) -> Self {
        let mut engine = Labels::default();
        let set = Params::named("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4");
        let Ok(mut key) = SecretKey::new(set, &[1; 40]).unwrap().tree(&mut engine, 0, 0);
        key.params.height = height;
        let mut rows = vec![Vec::new(); usize::from(height) + 1];
        let job = Subtree { height, position: 0, lowest: 0 };
        let Ok(()) = engine.subtree(&key.public(), key.seed(), job, &mut |node| {
            rows[usize::from(node.height)].push(node.value.to_vec());
        });
        Self { key, rows }
    }

    /// Builds the state at `start`, then steps to the last leaf and checks each path and its cost.
    fn walk(&self, k: u8, start: u32) {
        let bds = Bds::new(self.key.params, k);
        let height = self.rows.len() - 1;
        let mut state = vec![0xEE; bds.len()];
        for (row, height) in self.rows.iter().zip(0..) {
            for (value, position) in row.iter().zip(0..) {
                bds.observe(&mut state, start, Node { height, position, value });
            }
        }
        for leaf in start..1 << height {
            if leaf > start {
                let mut engine = Labels::default();
                let Ok(()) = bds.step(&mut engine, &self.key, &mut state, leaf - 1);
                assert!(engine.leaves <= (height as u32).saturating_sub(k.into()).div_ceil(2) + 1);
            }
            let path = (0..height).map(|up| &self.rows[up][leaf as usize >> up ^ 1][..]);
            assert!(bds.path(&state).chunks(24).eq(path), "h {height}, k {k}, {start} to {leaf}");
        }
    }
}

#[test]
fn every_k_gives_every_path() {
    for height in (1..=12).chain([15]) {
        let tree = Whole::new(height);
        (0..=height + 1).for_each(|k| tree.walk(k, 0));
    }
}

#[test]
fn every_rebuild_of_a_low_tree_goes_on_to_the_end() {
    for height in 1..=7 {
        let tree = Whole::new(height);
        for (k, start) in (0..=height).flat_map(|k| (0..1 << height).map(move |start| (k, start))) {
            tree.walk(k, start);
        }
    }
}

proptest::proptest! {
    #![proptest_config(hbs_testkit::seeded(40))]

    #[test]
    fn a_rebuild_of_a_higher_tree_goes_on_to_the_end(height in 8..=12u8, k in 0..=12u8, start: u32) {
        Whole::new(height).walk(k, start % (1 << height));
    }
}

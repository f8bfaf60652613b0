//! Property tests that hold each rung of an engine against the software engine's bytes.

use std::cell::RefCell;
use std::fmt::Debug;

use hbs_core::engine::{Chains, Joins, Preamble, Proof, Span, Subtree, Tree, Tweak, ladder};
use hbs_core::{Family, HashEngine, Params, ReadError, SoftEngine, Source, TreeParams};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::bytes;

/// The longest batch of joins: more than the driver puts into one command.
const MOST_JOINS: usize = 80;

/// Runs `cases` seeded jobs of each kind on `engine`, over the standard trees that it serves, and
/// compares the results with the software engine's. An engine that does not
/// [take secrets](HashEngine::takes_secrets) gets no job with a seed.
pub fn check<E: HashEngine<Error: Debug>>(engine: &mut E, cases: u32) {
    check_where(engine, cases, |_| true);
}

/// As [`check`], over the trees that `wanted` keeps: a slow engine may leave out `w` = 8.
pub fn check_where<E: HashEngine<Error: Debug>>(
    engine: &mut E,
    cases: u32,
    wanted: impl Fn(TreeParams) -> bool,
) {
    let mut trees: Vec<_> = Params::standard().map(|set| set.tree(0)).collect();
    trees.retain(|&tree| engine.serves(tree) && wanted(tree));
    assert!(!trees.is_empty(), "the engine serves no tree");
    let secrets = engine.takes_secrets();
    let engine = RefCell::new(engine);
    let jobs = (proptest::sample::select(trees), any::<u64>().no_shrink());
    let outcome = TestRunner::new(crate::seeded(cases)).run(&jobs, |(params, seed)| {
        let ours = results(&mut **engine.borrow_mut(), params, seed, secrets);
        for (ours, soft) in ours.iter().zip(results(&mut SoftEngine::new(), params, seed, secrets))
        {
            prop_assert!(*ours == soft, "`{}` differs for {params}", soft.0);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Draws a job's numbers and bytes.
struct Dice(u64);

impl Dice {
    fn bytes(&mut self, len: usize) -> Vec<u8> {
        self.0 = self.0.wrapping_add(1);
        bytes(self.0, len)
    }

    /// A number below `bound`, often the first or the last.
    fn below(&mut self, bound: usize) -> usize {
        let number = self.bytes(4).iter().fold(0, |number, &byte| number << 8 | usize::from(byte));
        match number % 8 {
            0 => 0,
            1 => bound - 1,
            _ => number / 8 % bound,
        }
    }
}

/// A signature that is not mapped, and that refuses to give any byte twice.
pub struct ReadOnce<'a> {
    bytes: &'a [u8],
    fetched: Vec<bool>,
}

impl<'a> ReadOnce<'a> {
    /// Serves `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, fetched: vec![false; bytes.len()] }
    }
}

impl Source for ReadOnce<'_> {
    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        let range = offset..offset + bytes.len();
        assert!(!self.fetched[range.clone()].contains(&true), "{range:?} was fetched twice");
        self.fetched[range.clone()].fill(true);
        bytes.copy_from_slice(&self.bytes[range]);
        Ok(())
    }
}

/// One job of each kind, all drawn from `seed`, and what `engine` makes of them.
fn results<E: HashEngine<Error: Debug>>(
    engine: &mut E,
    params: TreeParams,
    seed: u64,
    secrets: bool,
) -> Vec<(&'static str, Vec<u8>)> {
    let mut dice = Dice(seed);
    let n = params.n();
    let height = usize::from(params.height());
    let steps = usize::from(params.steps());
    let id = dice.bytes(params.id_len());
    let secret = dice.bytes(n);
    let tree = Tree::new(params, &id).at(dice.below(12) as u8, seed >> 9);
    let leaf = dice.below(1 << height) as u32;
    let mut results = Vec::new();

    let mut streams = [(); 2].map(|()| engine.begin(params.hash()).unwrap());
    for _ in 0..dice.below(5) {
        for stream in &mut streams {
            let len = dice.below(300);
            engine.update(stream, &dice.bytes(len)).unwrap();
        }
    }
    for stream in &mut streams {
        let mut digest = vec![0; n];
        engine.finish(stream, &mut digest).unwrap();
        results.push(("finish", digest));
    }

    let chain = dice.below(params.chains()) as u16;
    let below = dice.below(height);
    let position = dice.below(1 << (height - below - 1)) as u32;
    let mut tweaks = vec![
        (Tweak::Step { leaf, chain, step: dice.below(steps) as u8 }, n),
        (Tweak::Join { height: below as u8, position }, 2 * n),
        match params.family() {
            Family::Lms => (Tweak::Leaf { leaf }, n),
            Family::Xmss => (Tweak::LTree { leaf, height: 1, position: position % 8 }, 2 * n),
        },
    ];
    if secrets {
        let chain = if params.family() == Family::Lms { 0xFFFD + chain % 3 } else { chain };
        tweaks.push((Tweak::Secret { leaf, chain }, n));
    }
    for (tweak, len) in tweaks {
        let mut data = dice.bytes(len);
        engine.tweak(&tree, tweak, &mut data).unwrap();
        results.push(("tweak", data[..n].to_vec()));
    }

    for seed in [None, Some(&secret[..]).filter(|_| secrets)] {
        let first = dice.below(params.chains());
        let spans: Vec<_> = (0..=dice.below(params.chains() - first))
            .map(|_| {
                let to = dice.below(steps + 1);
                let from = if seed.is_some() { 0 } else { dice.below(to + 1) };
                Span { from: from as u8, to: to as u8 }
            })
            .collect();
        let mut values = dice.bytes(spans.len() * n);
        let job = Chains { leaf, first: first as u16, spans: &spans, seed };
        engine.chains(&tree, job, &mut values).unwrap();
        results.push(("chains", values));
    }

    if secrets {
        let leaves: Vec<_> = (0..=dice.below(3)).map(|_| dice.below(1 << height) as u32).collect();
        let mut nodes = vec![0; leaves.len() * n];
        engine.leaves(&tree, &secret, &leaves, &mut nodes).unwrap();
        results.push(("leaves", nodes));

        let top = dice.below(4);
        let job =
            Subtree { height: top as u8, position: leaf >> top, lowest: dice.below(top + 1) as u8 };
        let mut nodes = Vec::new();
        engine
            .subtree(&tree, &secret, job, &mut |node| {
                nodes.push([&[node.height][..], &node.position.to_be_bytes(), node.value].concat());
            })
            .unwrap();
        nodes.sort();
        results.push(("subtree", nodes.concat()));
    }

    let chains_at = dice.below(9);
    let path_at =
        chains_at + params.chains() * n + if params.family() == Family::Lms { 4 } else { 0 };
    let proof = Proof { leaf, chains_at, path_at };
    let signature = dice.bytes(path_at + height * n);
    // All digits lowest or highest are the longest and the shortest verification.
    let mut value = [vec![0; n], dice.bytes(n), vec![0xFF; n]][dice.below(16).div_ceil(14)].clone();
    engine.root(&tree, &mut &signature[..], proof, &mut value).unwrap();
    results.push(("root", value));

    let index = match params.family() {
        Family::Lms => leaf.into(),
        Family::Xmss => seed >> 4 >> height << height | u64::from(leaf),
    };
    let root = dice.bytes(n);
    let len = dice.below(200);
    let mut value = dice.bytes(n);
    let message = (Preamble { index, root: &root }, &dice.bytes(len)[..]);
    let mut mapped = value.clone();
    engine.message_root(&tree, &mut ReadOnce::new(&signature), proof, message, &mut value).unwrap();
    ladder::message_root(engine, &tree, &mut &signature[..], proof, message, &mut mapped).unwrap();
    assert_eq!(value, mapped, "`message_root` and `root` disagree for {params}");
    results.push(("message_root", value));

    // Each batch, and the parents that its level has from its first on.
    let mut batches = vec![(
        Joins::in_tree(below as u8, position),
        (1 << (height - below - 1)) - position as usize,
    )];
    if params.family() == Family::Xmss {
        batches.push((Joins::in_l_tree(leaf, 0, 3), params.chains() / 2 - 3));
    }
    for (job, parents) in batches {
        let pairs = 1 + dice.below(parents.min(MOST_JOINS));
        let mut nodes = dice.bytes(2 * pairs * n);
        engine.joins(&tree, job, &mut nodes).unwrap();
        results.push(("joins", nodes[..pairs * n].to_vec()));
    }
    results
}

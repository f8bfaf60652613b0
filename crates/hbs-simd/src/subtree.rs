//! Builds a subtree in pieces, on several threads.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::thread;

use hbs_core::HashEngine;
use hbs_core::engine::{Joins, Node, Subtree, Tree};

use crate::SimdEngine;

/// A piece has at least the leaves that fill the widest kernel, and few enough that reports keep
/// coming.
const MIN_PIECE_HEIGHT: u8 = 5;
const MAX_PIECE_HEIGHT: u8 = 8;
/// Pieces for each thread, so that none waits long for the last.
const PIECES_PER_THREAD: usize = 32;
/// The fewest chain steps that are worth starting a thread for.
const STEPS_PER_THREAD: usize = 1 << 14;

/// One piece's nodes from height `lowest` up to its root, row after row.
struct Piece {
    job: Subtree,
    nodes: Vec<u8>,
}

impl Piece {
    fn build(engine: &mut SimdEngine, tree: &Tree, seed: &[u8], job: Subtree) -> Self {
        let n = tree.params().n();
        let leaves: Vec<u32> =
            (0..1 << job.height).map(|k| job.position << job.height | k).collect();
        let mut row = vec![0; leaves.len() * n];
        let mut nodes = Vec::new();
        let Ok(()) = engine.leaves(tree, seed, &leaves, &mut row);
        for height in 0..job.height {
            if height >= job.lowest {
                nodes.extend_from_slice(&row);
            }
            let first = leaves[0] >> (height + 1);
            let Ok(()) = engine.joins(tree, Joins::in_tree(height, first), &mut row);
            row.truncate(row.len() / 2);
        }
        nodes.extend(row);
        Self { job, nodes }
    }
}

/// Reports the nodes of pieces that finish in any order, and joins their roots.
struct Crown<'a> {
    tree: &'a Tree<'a>,
    job: Subtree,
    report: &'a mut dyn FnMut(Node),
    /// Nodes whose sibling is unfinished, by height and position. Pieces start in order, so there
    /// are at most two a height for each piece under way.
    waiting: BTreeMap<(u8, u32), Vec<u8>>,
}

impl Crown<'_> {
    fn add(&mut self, engine: &mut SimdEngine, Piece { job, nodes }: Piece) {
        let n = self.tree.params().n();
        let mut values = nodes.chunks_exact(n);
        for height in job.lowest..=job.height {
            let down = job.height - height;
            for (k, value) in (0..1 << down).zip(&mut values) {
                (self.report)(Node { height, position: job.position << down | k, value });
            }
        }
        let mut position = job.position;
        let mut node = nodes[nodes.len() - n..].to_vec();
        for height in job.height..self.job.height {
            let Some(sibling) = self.waiting.remove(&(height, position ^ 1)) else {
                self.waiting.insert((height, position), node);
                return;
            };
            node = if position & 1 == 0 { [node, sibling] } else { [sibling, node] }.concat();
            position >>= 1;
            let Ok(()) = engine.joins(self.tree, Joins::in_tree(height, position), &mut node);
            node.truncate(n);
            if height + 1 >= job.lowest {
                (self.report)(Node { height: height + 1, position, value: &node });
            }
        }
    }
}

pub fn build(
    engine: &mut SimdEngine,
    tree: &Tree,
    seed: &[u8],
    job: Subtree,
    report: &mut dyn FnMut(Node),
) {
    let params = tree.params();
    let steps = (params.chains() << params.w()).saturating_mul(1 << job.height);
    let threads = engine.threads().get().min(steps / STEPS_PER_THREAD).max(1);
    let split = (threads * PIECES_PER_THREAD).ilog2() as u8;
    let height =
        job.height.saturating_sub(split).clamp(MIN_PIECE_HEIGHT, MAX_PIECE_HEIGHT).min(job.height);
    let pieces = 1u32 << (job.height - height);
    let helpers = threads.min(pieces as usize) - 1;

    let taken = AtomicU32::new(0);
    let next_piece = |engine: &mut SimdEngine| {
        let number = Some(taken.fetch_add(1, Ordering::Relaxed)).filter(|&k| k < pieces)?;
        let position = job.position * pieces + number;
        Some(Piece::build(engine, tree, seed, Subtree { height, position, lowest: job.lowest }))
    };
    let mut crown = Crown { tree, job, report, waiting: BTreeMap::new() };
    thread::scope(|scope| {
        // Bounded, so that a slow `report` holds the helpers back. If it panics, they stop.
        let (sender, finished) = mpsc::sync_channel(8 * helpers);
        for _ in 0..helpers {
            let mut engine = engine.clone();
            let sender = sender.clone();
            let help = move || {
                while next_piece(&mut engine).is_some_and(|piece| sender.send(piece).is_ok()) {}
            };
            // Where the system refuses a thread, the others do its share.
            if thread::Builder::new().name("hbs-simd".into()).spawn_scoped(scope, help).is_err() {
                break;
            }
        }
        drop(sender);
        while let Some(piece) = next_piece(engine) {
            crown.add(engine, piece);
            finished.try_iter().for_each(|piece| crown.add(engine, piece));
        }
        finished.iter().for_each(|piece| crown.add(engine, piece));
    });
}

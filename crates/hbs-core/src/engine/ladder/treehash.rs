//! Builds a subtree from its leaves, left to right, on a stack (RFC 8391, algorithm 9).

use crate::MAX_N;
use crate::engine::{HashEngine, Node, Subtree, Tree, Tweak};
use crate::params::MAX_HEIGHT;

/// The most nodes on the stack: one at each height that waits for its sibling, and the newest.
const DEPTH: usize = MAX_HEIGHT + 1;

/// Builds the subtree from `BATCH` leaves at a time.
pub(super) fn build<E: HashEngine + ?Sized, const BATCH: usize>(
    engine: &mut E,
    tree: &Tree,
    seed: &[u8],
    job: Subtree,
    report: &mut dyn FnMut(Node),
) -> Result<(), E::Error> {
    let n = tree.params().n();
    let count = 1usize << job.height;
    let batch = BATCH.min(count);
    let first = job.position << job.height;
    let mut stack = [0; DEPTH * MAX_N];
    let mut nodes = [[0; MAX_N]; BATCH];
    let nodes = &mut nodes.as_flattened_mut()[..batch * n];
    let mut report = |node: Node| {
        if node.height >= job.lowest {
            report(node);
        }
    };
    for start in (first..).step_by(batch).take(count / batch) {
        let leaves: [u32; BATCH] = core::array::from_fn(|at| start + at as u32);
        engine.leaves(tree, seed, &leaves[..batch], nodes)?;
        for (&position, value) in leaves.iter().zip(nodes.chunks_exact(n)) {
            let node = Node { height: 0, position, value };
            report(node);
            push(engine, tree, &mut stack, position - first, node, &mut report)?;
        }
    }
    Ok(())
}

/// Pushes `node`, then computes and reports each parent that it completes.
///
/// `done` counts the subtree's leaves to the left of `node`. `stack` holds one node for each 1 bit
/// of `done`, highest first.
pub(crate) fn push<E: HashEngine + ?Sized>(
    engine: &mut E,
    tree: &Tree,
    stack: &mut [u8],
    done: u32,
    node: Node,
    report: &mut impl FnMut(Node),
) -> Result<(), E::Error> {
    let n = node.value.len();
    let mut at = done.count_ones() as usize * n;
    stack[at..at + n].copy_from_slice(node.value);
    for up in 1..=(done >> node.height).trailing_ones() as u8 {
        at -= n;
        let height = node.height + up;
        let position = node.position >> up;
        let join = Tweak::Join { height: height - 1, position };
        engine.tweak(tree, join, &mut stack[at..at + 2 * n])?;
        report(Node { height, position, value: &stack[at..at + n] });
    }
    Ok(())
}

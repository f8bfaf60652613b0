//! The host's traversal: every node from one height up, and the one subtree below that height in
//! which the current leaf lies, its window. Both are kept as heaps, with the root at 1.

use crate::TreeParams;
use crate::engine::{Node, Subtree};

#[derive(Clone, Copy)]
pub(super) struct Stored {
    n: usize,
    height: u8,
    /// The height of the window, and of the lowest nodes that are all kept.
    pub(super) cut: u8,
}

impl Stored {
    pub(super) const fn new(params: TreeParams, levels: u8) -> Self {
        Self { n: params.n(), height: params.height(), cut: params.height().saturating_sub(levels) }
    }

    pub(super) const fn len(&self) -> usize {
        ((2usize << (self.height - self.cut)) + (2 << self.cut)).saturating_mul(self.n)
    }

    fn offset(&self, height: u8, position: u32) -> usize {
        let position = position as usize;
        self.n
            * if height >= self.cut {
                (1 << (self.height - height)) + position
            } else {
                let row = 1 << (self.cut - height);
                (2 << (self.height - self.cut)) + row + position % row
            }
    }

    pub(super) fn window(&self, leaf: u32) -> Subtree {
        Subtree { height: self.cut, position: leaf >> self.cut, lowest: 0 }
    }

    pub(super) fn put(&self, state: &mut [u8], node: Node) {
        state[self.offset(node.height, node.position)..][..self.n].copy_from_slice(node.value);
    }

    pub(super) fn path(&self, state: &[u8], leaf: u32, path: &mut [u8]) {
        for (height, node) in (0..self.height).zip(path.chunks_exact_mut(self.n)) {
            node.copy_from_slice(&state[self.offset(height, leaf >> height ^ 1)..][..self.n]);
        }
    }
}

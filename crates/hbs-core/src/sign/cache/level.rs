//! One level's share of the cache, and how it moves to another leaf or another tree.
//!
//! | Part | Present | Holds |
//! |---|---|---|
//! | head | always | [`Head`] |
//! | root | always | the current tree's root |
//! | digest, signature | below the top | what the parent leaf signs for this tree, and its signature |
//! | state | always | the traversal of the current tree |
//! | next state, stack | BDS below the top | the next tree, as far as it has grown |

use super::Traversal;
use super::bds::Bds;
use super::stored::Stored;
use crate::engine::{HashEngine, Node, Subtree, ladder};
use crate::sign::SecretKey;
use crate::sign::secret::TreeKey;
use crate::{MAX_N, Params, TreeParams};

/// The bytes in an encoded [`Head`].
const HEAD_LEN: usize = 1 + 4 + 4 + 8;

/// How much of a level is valid; each stage includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::sign) enum Stage {
    Empty,
    Built,
    Digested,
    Signed,
}

/// `u8 stage ‖ u32 leaf ‖ u32 leaves of the next tree ‖ u64 tree number`.
#[derive(Clone, Copy)]
struct Head {
    stage: Stage,
    leaf: u32,
    grown: u32,
    number: u64,
}

/// One leaf of one of a level's trees.
struct Place {
    number: u64,
    leaf: u32,
}

#[derive(Clone, Copy)]
enum Method {
    Bds(Bds),
    Stored(Stored),
}

/// The sizes of one level's parts.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    params: TreeParams,
    level: usize,
    method: Method,
    /// The bytes in the parent's signature; 0 at the top.
    signature: usize,
}

impl Shape {
    pub(super) const fn new(set: &Params, traversal: Traversal, level: usize) -> Self {
        let params = set.tree(level);
        let method = match traversal {
            Traversal::Bds { k } => Method::Bds(Bds::new(params, k)),
            Traversal::Stored { levels } => Method::Stored(Stored::new(params, levels)),
        };
        let signature = if level == 0 { 0 } else { set.tree(level - 1).signature_len() };
        Self { params, level, method, signature }
    }

    const fn state_at(&self) -> usize {
        HEAD_LEN + self.params.n() * if self.level == 0 { 1 } else { 2 } + self.signature
    }

    pub(super) const fn len(&self) -> usize {
        let stack = (self.params.height() as usize + 1) * self.params.n();
        self.state_at().saturating_add(match self.method {
            Method::Bds(bds) if self.level == 0 => bds.len(),
            Method::Bds(bds) => 2 * bds.len() + stack,
            Method::Stored(stored) => stored.len(),
        })
    }
}

/// One level's bytes.
pub(in crate::sign) struct Level<B> {
    pub(super) shape: Shape,
    pub(super) bytes: B,
}

impl<'a> Level<&'a [u8]> {
    pub(in crate::sign) fn root(&self) -> &'a [u8] {
        &self.bytes[HEAD_LEN..][..self.shape.params.n()]
    }

    pub(in crate::sign) fn digest(&self) -> &'a [u8] {
        let n = self.shape.params.n();
        &self.bytes[HEAD_LEN + n..][..n]
    }

    /// The parent's signature, once one has passed its self-check.
    pub(in crate::sign) fn signature(&self) -> Option<&'a [u8]> {
        let end = self.shape.state_at();
        (self.stage() == Stage::Signed).then(|| &self.bytes[end - self.shape.signature..end])
    }

    /// Whether the path of this leaf of this tree is at hand.
    pub(super) fn is_at(&self, number: u64, leaf: u32) -> bool {
        let head = self.head();
        let cut = if let Method::Stored(stored) = self.shape.method { stored.cut } else { 0 };
        let whole = matches!(self.shape.method, Method::Stored(_)) && cut == 0;
        head.stage != Stage::Empty
            && head.number == number
            && (whole || head.leaf >> cut == leaf >> cut)
    }

    pub(in crate::sign) fn path(&self, leaf: u32, path: &mut [u8]) {
        let state = &self.bytes[self.shape.state_at()..];
        match self.shape.method {
            Method::Bds(bds) => path.copy_from_slice(bds.path(state)),
            Method::Stored(stored) => stored.path(state, leaf, path),
        }
    }
}

impl<B: AsRef<[u8]>> Level<B> {
    pub(in crate::sign) fn stage(&self) -> Stage {
        let stages = [Stage::Empty, Stage::Built, Stage::Digested, Stage::Signed];
        stages[usize::from(self.bytes.as_ref()[0] % 4)]
    }

    fn head(&self) -> Head {
        let words = self.bytes.as_ref()[1..HEAD_LEN].as_chunks().0;
        let [leaf, grown, high, low] = [0, 1, 2, 3].map(|at| u32::from_be_bytes(words[at]));
        Head { stage: self.stage(), leaf, grown, number: u64::from(high) << 32 | u64::from(low) }
    }
}

impl Level<&mut [u8]> {
    fn set_stage(&mut self, stage: Stage) {
        self.bytes[0] = stage as u8;
    }

    pub(in crate::sign) fn clear(&mut self) {
        self.set_stage(Stage::Empty);
    }

    pub(in crate::sign) fn set_digest(&mut self, digest: &[u8]) {
        self.bytes[HEAD_LEN + digest.len()..][..digest.len()].copy_from_slice(digest);
        self.set_stage(Stage::Digested);
    }

    pub(in crate::sign) fn set_signature(&mut self, signature: &[u8]) {
        let end = self.shape.state_at();
        self.bytes[end - signature.len()..end].copy_from_slice(signature);
        self.set_stage(Stage::Signed);
    }

    /// Moves to `leaf` of tree `number`, by the cheaper of stepping and rebuilding.
    pub(super) fn seek<E: HashEngine>(
        &mut self,
        engine: &mut E,
        secret: &SecretKey,
        number: u64,
        leaf: u32,
    ) -> Result<(), E::Error> {
        let mut head = self.head();
        // If the engine fails halfway, the level stays empty.
        self.clear();
        let key = secret.tree(engine, self.shape.level, number)?;
        match self.shape.method {
            Method::Bds(bds) => {
                self.seek_bds(engine, secret, &key, bds, &mut head, Place { number, leaf })?
            }
            Method::Stored(stored) => {
                if head.stage == Stage::Empty || head.number != number {
                    self.build(engine, &key, stored.cut, |state, node| stored.put(state, node))?;
                    head.stage = Stage::Built;
                }
                let state = &mut self.bytes[self.shape.state_at()..];
                if stored.cut > 0 {
                    engine.subtree(
                        &key.public(),
                        key.seed(),
                        stored.window(leaf),
                        &mut |node| {
                            if node.height < stored.cut {
                                stored.put(state, node);
                            }
                        },
                    )?;
                }
            }
        }
        let words = [leaf, head.grown, (number >> 32) as u32, number as u32].map(u32::to_be_bytes);
        self.bytes[1..HEAD_LEN].copy_from_slice(words.as_flattened());
        self.set_stage(head.stage);
        Ok(())
    }

    fn seek_bds<E: HashEngine>(
        &mut self,
        engine: &mut E,
        secret: &SecretKey,
        key: &TreeKey,
        bds: Bds,
        head: &mut Head,
        Place { number, leaf }: Place,
    ) -> Result<(), E::Error> {
        let Shape { params, level, .. } = self.shape;
        let state_at = self.shape.state_at();
        let leaves = 1u32 << params.height();
        let worth_stepping = |from| from <= leaf && (leaf - from) * bds.leaves_a_step() < leaves;
        let built = head.stage != Stage::Empty;

        if built && head.number.checked_add(1) == Some(number) && worth_stepping(0) {
            self.grow(engine, key, bds, head.grown, leaves)?;
            let next_at = state_at + bds.len();
            let stack_at = next_at + bds.len();
            self.bytes.copy_within(next_at..stack_at, state_at);
            self.bytes.copy_within(stack_at..stack_at + params.n(), HEAD_LEN);
            *head = Head { stage: Stage::Built, leaf: 0, grown: 0, number };
        } else if !(built && head.number == number && worth_stepping(head.leaf)) {
            self.build(engine, key, 0, |state, node| bds.observe(state, leaf, node))?;
            let grown = if built && head.number == number { head.grown } else { 0 };
            *head = Head { stage: Stage::Built, leaf, grown, number };
        }
        for from in head.leaf..leaf {
            bds.step(engine, key, &mut self.bytes[state_at..][..bds.len()], from)?;
        }

        // The next tree gains a leaf for each one that this tree spends.
        let set = secret.params();
        let next_starts = set.first_index(level, number + 1);
        if head.grown <= leaf && next_starts.is_some_and(|index| index < set.capacity()) {
            let next = secret.tree(engine, level, number + 1)?;
            self.grow(engine, &next, bds, head.grown, leaf + 1)?;
            head.grown = leaf + 1;
        }
        Ok(())
    }

    /// Builds the whole current tree, and shows `keep` its nodes from height `lowest` up.
    fn build<E: HashEngine>(
        &mut self,
        engine: &mut E,
        key: &TreeKey,
        lowest: u8,
        keep: impl Fn(&mut [u8], Node),
    ) -> Result<(), E::Error> {
        let height = key.params.height();
        let (front, state) = self.bytes.split_at_mut(self.shape.state_at());
        let job = Subtree { height, position: 0, lowest };
        engine.subtree(&key.public(), key.seed(), job, &mut |node| {
            if node.height == height {
                front[HEAD_LEN..][..node.value.len()].copy_from_slice(node.value);
            }
            keep(state, node);
        })
    }

    /// Adds the leaves `from..to` to the next tree, in subtrees as large as they align.
    fn grow<E: HashEngine>(
        &mut self,
        engine: &mut E,
        key: &TreeKey,
        bds: Bds,
        mut from: u32,
        to: u32,
    ) -> Result<(), E::Error> {
        let (state, stack) =
            self.bytes[self.shape.state_at() + bds.len()..].split_at_mut(bds.len());
        let tree = key.public();
        let n = key.params.n();
        while from < to {
            let height = from.trailing_zeros().min((to - from).ilog2()) as u8;
            let position = from >> height;
            let mut top = [0; MAX_N];
            engine.subtree(
                &tree,
                key.seed(),
                Subtree { height, position, lowest: 0 },
                &mut |node| {
                    if node.height == height {
                        top[..n].copy_from_slice(node.value);
                    }
                    bds.observe(state, 0, node);
                },
            )?;
            let top = Node { height, position, value: &top[..n] };
            ladder::push(engine, &tree, stack, from, top, &mut |node| bds.observe(state, 0, node))?;
            from += 1 << height;
        }
        Ok(())
    }
}

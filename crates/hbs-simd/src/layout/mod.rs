//! The schemes' hash inputs, laid out in every lane at once.

pub mod lms;
pub mod xmss;

use hbs_core::TreeParams;
use hbs_core::engine::{Tree, Tweak};

use crate::lanes::{LaneHash, Vector, Word, Words};

/// An `n`-byte value, or an address, in each lane.
pub type Value<L> = <<L as Layout>::Hash as LaneHash>::Value;

/// The kind of word that holds a layout's values.
pub type WordOf<L> = <<L as Layout>::Hash as LaneHash>::Word;

/// The bytes that tell one hash of a tree from another. Each field has its own bytes, so addresses
/// combine by XOR.
pub type Address = [u8; 16];

/// One scheme, with one hash function and node size, on one kind of vector.
pub trait Layout: 'static {
    type Hash: LaneHash;
    /// What all hashes of one kind in one tree have in common.
    type Context;

    const N: usize;
    /// The bytes of a chain step's [`Address`] that are not always zero.
    const STEP_ADDRESS_LEN: usize;
    /// Whether a step is a single compression, and so worth a copy in each loop that takes steps.
    const SHORT_STEP: bool;
    const LANES: usize = Self::Hash::LANES;

    fn address(params: TreeParams, tweak: Tweak) -> Address;

    /// The context for every tweak of the same kind as `like`, but for secrets.
    fn context(tree: &Tree, like: Tweak) -> Self::Context;
    fn secret_context(tree: &Tree, seed: &[u8]) -> Self::Context;

    /// The start of a chain, from the address of its first step.
    fn secret(context: &Self::Context, address: &Value<Self>) -> Value<Self>;
    /// One step along a chain; `address` moves on to the next.
    fn step(context: &Self::Context, address: &mut Value<Self>, value: &Value<Self>)
    -> Value<Self>;
    fn join(context: &Self::Context, address: &Value<Self>, pair: [&Value<Self>; 2])
    -> Value<Self>;
    /// The leaf node, from the address of chain 0's first step and the end of each chain in turn.
    fn leaf(tree: &Tree, address: &Value<Self>, end: impl FnMut(u16) -> Value<Self>)
    -> Value<Self>;
}

/// Runs `body` compiled for the layout's instruction set.
#[inline(always)]
pub fn outlined<L: Layout, T>(body: impl FnOnce() -> T) -> T {
    <WordOf<L> as Word>::Vector::outlined(body)
}

/// The longest prefix, which is XMSS's `PRF_keygen` with `n` = 64.
const MAX_PREFIX: usize = 3 * 64 + 16;

/// Bytes that many messages start with, and the hashing done ahead on them.
pub struct Prefix<H: LaneHash> {
    bytes: [u8; MAX_PREFIX],
    ahead: H::Ahead,
}

impl<H: LaneHash> Prefix<H> {
    #[inline(always)]
    fn new(parts: &[&[u8]]) -> Self {
        let mut bytes = [0; MAX_PREFIX];
        let mut len = 0;
        for part in parts {
            bytes[len..len + part.len()].copy_from_slice(part);
            len += part.len();
        }
        Self { ahead: H::ahead(&bytes[..len]), bytes }
    }

    /// A message that holds the prefix. The caller gives its length, so that it is a constant.
    #[inline(always)]
    fn message(&self, len: usize) -> H::Message {
        Words::splat(&self.bytes[..len])
    }
}

//! LMS's hash inputs (RFC 8554). Each opens with the identifier `I` and a node or leaf number.

use std::marker::PhantomData;

use hbs_core::TreeParams;
use hbs_core::engine::{Tree, Tweak};

use super::{Address, Layout, Prefix};
use crate::lanes::{LaneHash, Stream, Words, padded};

const ID: usize = 16;
/// Where the data starts after `I`, a number and a domain; a chain has a step byte there.
const DATA: usize = ID + 6;
/// The step byte within an address, and its value when deriving a secret.
const STEP: usize = 6;
const DERIVE: u8 = 0xff;

/// The domains of RFC 8554 section 7.1.
pub const D_PBLC: u16 = 0x8080;
const D_LEAF: u16 = 0x8282;
const D_INTR: u16 = 0x8383;

pub struct Lms<H, const N: usize>(PhantomData<H>);

pub struct Context<H: LaneHash, const N: usize> {
    id: Prefix<H>,
    seed: [u8; N],
}

#[inline(always)]
fn address(number: u32, domain: u16, step: u8) -> Address {
    (u128::from(number) << 96 | u128::from(domain) << 80 | u128::from(step) << 72).to_be_bytes()
}

impl<H: LaneHash, const N: usize> Lms<H, N> {
    /// `I`, and the first `len` bytes of an address.
    #[inline(always)]
    fn head(id: &Prefix<H>, address: &H::Value, len: usize) -> H::Message {
        let mut message = id.message(ID);
        message.put(ID, address, len);
        message
    }

    #[inline(always)]
    fn chain_hash(id: &Prefix<H>, address: &H::Value, value: &H::Value) -> H::Value {
        let mut message = Self::head(id, address, STEP + 1);
        message.put(DATA + 1, value, N);
        H::digest::<true>(&id.ahead, ID, message, DATA + 1 + N, N)
    }
}

impl<H: LaneHash, const N: usize> Layout for Lms<H, N> {
    type Hash = H;
    type Context = Context<H, N>;

    const N: usize = N;
    const STEP_ADDRESS_LEN: usize = STEP + 1;
    const SHORT_STEP: bool = true;

    #[inline(always)]
    fn address(params: TreeParams, tweak: Tweak) -> Address {
        let number = |height: u8, position: u32| 1 << (params.height() - height) | position;
        match tweak {
            Tweak::Secret { leaf, chain } => address(leaf, chain, DERIVE),
            Tweak::Step { leaf, chain, step } => address(leaf, chain, step),
            Tweak::Leaf { leaf } => address(number(0, leaf), D_LEAF, 0),
            Tweak::Join { height, position } => address(number(height + 1, position), D_INTR, 0),
            Tweak::LTree { .. } => unreachable!("LMS has no L-trees"),
        }
    }

    #[inline(always)]
    fn context(tree: &Tree, _: Tweak) -> Context<H, N> {
        Self::secret_context(tree, &[0; N])
    }

    #[inline(always)]
    fn secret_context(tree: &Tree, seed: &[u8]) -> Context<H, N> {
        Context { id: Prefix::new(&[&tree.id()[..ID]]), seed: padded(&seed[..N]) }
    }

    #[inline(always)]
    fn secret(context: &Context<H, N>, address: &H::Value) -> H::Value {
        let mut address = *address;
        address.put_byte(STEP, DERIVE);
        Self::chain_hash(&context.id, &address, &Words::splat(&context.seed))
    }

    #[inline(always)]
    fn step(context: &Context<H, N>, address: &mut H::Value, value: &H::Value) -> H::Value {
        let next = Self::chain_hash(&context.id, address, value);
        address.add_byte(STEP, 1);
        next
    }

    #[inline(always)]
    fn join(
        context: &Context<H, N>,
        address: &H::Value,
        [left, right]: [&H::Value; 2],
    ) -> H::Value {
        let mut message = Self::head(&context.id, address, STEP);
        message.put(DATA, left, N);
        message.put(DATA + N, right, N);
        H::digest::<true>(&context.id.ahead, ID, message, DATA + 2 * N, N)
    }

    #[inline(always)]
    fn leaf(tree: &Tree, leaves: &H::Value, mut end: impl FnMut(u16) -> H::Value) -> H::Value {
        let params = tree.params();
        let id = Prefix::new(&[&tree.id()[..ID]]);
        let mut head = Self::head(&id, leaves, STEP);
        head.put(ID, &H::Value::splat(&address(0, D_PBLC, 0)), STEP);
        let mut stream = Stream::<H>::new(head, DATA);
        for chain in 0..params.chains() as u16 {
            stream.push(&end(chain), N);
        }
        let mut message = Self::head(&id, leaves, STEP);
        message.put(ID, &H::Value::splat(&Self::address(params, Tweak::Leaf { leaf: 0 })), STEP);
        message.put(DATA, &stream.finish(N), N);
        H::digest::<false>(&id.ahead, ID, message, DATA + N, N)
    }
}

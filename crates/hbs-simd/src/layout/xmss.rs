//! XMSS's hash inputs (RFC 8391, SP 800-208). Each opens with a padded domain number and a key.
//!
//! The first half of `ADRS` is the same for all hashes of one kind in a tree, and so belongs to the
//! prefix. An [`Address`] is the second half.

use std::marker::PhantomData;

use hbs_core::TreeParams;
use hbs_core::engine::{Tree, Tweak};

use super::{Address, Layout, Prefix, outlined};
use crate::lanes::{LaneHash, Words};

/// The number that opens each function's input (RFC 8391 section 5.1, SP 800-208 section 5).
#[derive(Clone, Copy)]
enum Domain {
    F = 0,
    H = 1,
    Prf = 3,
    PrfKeygen = 4,
}

/// The type field of `ADRS` (RFC 8391 section 2.5).
#[derive(Clone, Copy)]
enum Kind {
    Ots = 0,
    LTree = 1,
    HashTree = 2,
}

/// The low bytes of the step word and of the key-or-mask word, within an address.
const STEP: usize = 11;
const KEY_OR_MASK: usize = 15;
const HALF: usize = size_of::<Address>();

/// The most nodes that wait for a sibling in an L-tree, of up to 131 chains.
const L_TREE_DEPTH: usize = 8;

pub struct Xmss<H, const N: usize>(PhantomData<H>);

pub struct Context<H: LaneHash> {
    /// Of `PRF` or `PRF_keygen`, up to the middle of `ADRS`.
    prf: Prefix<H>,
    /// The domain number of `F` or `H`.
    outer: Prefix<H>,
}

#[inline(always)]
fn words(a: u32, b: u64, c: u32) -> [u8; HALF] {
    (u128::from(a) << 96 | u128::from(b) << 32 | u128::from(c)).to_be_bytes()
}

impl<H: LaneHash, const N: usize> Xmss<H, N> {
    /// The width of the domain number.
    const PAD: usize = if N == 24 { 4 } else { N };

    #[inline(always)]
    fn new_context(tree: &Tree, kind: Kind, prf: Domain, key: &[u8], outer: Domain) -> Context<H> {
        let zeros = &[0; N][..Self::PAD - 1];
        let id = &tree.id()[..N];
        let place = words(tree.layer().into(), tree.number(), kind as u32);
        Context {
            prf: Prefix::new(&[zeros, &[prf as u8], key, id, &place]),
            outer: Prefix::new(&[zeros, &[outer as u8]]),
        }
    }

    /// The hash of a prefix of `len` bytes and an address.
    #[inline(always)]
    fn prf<const HOT: bool>(
        context: &Context<H>,
        len: usize,
        address: &H::Value,
        key_or_mask: u8,
    ) -> H::Value {
        let mut message = context.prf.message(len);
        message.put(len, address, HALF);
        message.put_byte(len + KEY_OR_MASK, key_or_mask);
        H::digest::<HOT>(&context.prf.ahead, len, message, len + HALF, N)
    }

    /// XORs the key (0) or a mask (1, 2) into its place in the input of `F` or `H`.
    #[inline(always)]
    fn put_prf<const HOT: bool>(
        message: &mut H::Message,
        context: &Context<H>,
        address: &H::Value,
        which: u8,
    ) {
        let output = Self::prf::<HOT>(context, Self::PAD + N + HALF, address, which);
        message.put(Self::PAD + usize::from(which) * N, &output, N);
    }
}

impl<H: LaneHash, const N: usize> Layout for Xmss<H, N> {
    type Hash = H;
    type Context = Context<H>;

    const N: usize = N;
    const STEP_ADDRESS_LEN: usize = STEP + 1;
    const SHORT_STEP: bool = false;

    #[inline(always)]
    fn address(_: TreeParams, tweak: Tweak) -> Address {
        let fields = |first: u32, second: u32, third: u32| {
            words(first, u64::from(second) << 32 | u64::from(third), 0)
        };
        match tweak {
            Tweak::Secret { leaf, chain } => fields(leaf, chain.into(), 0),
            Tweak::Step { leaf, chain, step } => fields(leaf, chain.into(), step.into()),
            Tweak::LTree { leaf, height, position } => fields(leaf, height.into(), position),
            Tweak::Join { height, position } => fields(0, height.into(), position),
            Tweak::Leaf { .. } => unreachable!("an XMSS leaf is the root of an L-tree"),
        }
    }

    fn context(tree: &Tree, like: Tweak) -> Context<H> {
        let (kind, outer) = match like {
            Tweak::Secret { .. } | Tweak::Step { .. } => (Kind::Ots, Domain::F),
            Tweak::Leaf { .. } | Tweak::LTree { .. } => (Kind::LTree, Domain::H),
            Tweak::Join { .. } => (Kind::HashTree, Domain::H),
        };
        Self::new_context(tree, kind, Domain::Prf, &[], outer)
    }

    fn secret_context(tree: &Tree, seed: &[u8]) -> Context<H> {
        Self::new_context(tree, Kind::Ots, Domain::PrfKeygen, &seed[..N], Domain::F)
    }

    #[inline(always)]
    fn secret(context: &Context<H>, address: &H::Value) -> H::Value {
        Self::prf::<false>(context, Self::PAD + 2 * N + HALF, address, 0)
    }

    #[inline(always)]
    fn step(context: &Context<H>, address: &mut H::Value, value: &H::Value) -> H::Value {
        let mut message = context.outer.message(Self::PAD);
        Self::put_prf::<true>(&mut message, context, address, 0);
        Self::put_prf::<true>(&mut message, context, address, 1);
        message.put(Self::PAD + N, value, N);
        address.add_byte(STEP, 1);
        H::digest::<true>(&context.outer.ahead, Self::PAD, message, Self::PAD + 2 * N, N)
    }

    #[inline(always)]
    fn join(context: &Context<H>, address: &H::Value, [left, right]: [&H::Value; 2]) -> H::Value {
        outlined::<Self, _>(
            #[inline(always)]
            || {
                let mut message = context.outer.message(Self::PAD);
                Self::put_prf::<false>(&mut message, context, address, 0);
                Self::put_prf::<false>(&mut message, context, address, 1);
                Self::put_prf::<false>(&mut message, context, address, 2);
                message.put(Self::PAD + N, left, N);
                message.put(Self::PAD + 2 * N, right, N);
                H::digest::<false>(&context.outer.ahead, Self::PAD, message, Self::PAD + 3 * N, N)
            },
        )
    }

    /// The L-tree (algorithm 8), on a stack: each end joins the left siblings that wait for it, and the last also
    /// passes the heights at which it has none.
    #[inline(always)]
    fn leaf(tree: &Tree, leaves: &H::Value, mut end: impl FnMut(u16) -> H::Value) -> H::Value {
        let params = tree.params();
        let last = params.chains() as u16 - 1;
        let context = Self::context(tree, Tweak::LTree { leaf: 0, height: 0, position: 0 });
        let mut stack = [H::Value::zero(); L_TREE_DEPTH];
        let mut depth = 0;
        for chain in 0..last + 1 {
            let mut node = end(chain);
            let mut position = u32::from(chain);
            let mut height = 0;
            while position & 1 == 1 || (chain == last && position != 0) {
                if position & 1 == 1 {
                    let tweak = Tweak::LTree { leaf: 0, height, position: position >> 1 };
                    let mut address = H::Value::splat(&Self::address(params, tweak));
                    address.put(0, leaves, HALF);
                    depth -= 1;
                    node = Self::join(&context, &address, [&stack[depth], &node]);
                }
                position >>= 1;
                height += 1;
            }
            stack[depth] = node;
            depth += 1;
        }
        stack[0]
    }
}

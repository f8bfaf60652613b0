//! The digests whose chains take longest.
//!
//! The obvious one gives every chain of the message its full length. But the checksum's chains
//! start last and so end last, and on several cores it can pay to shorten the chains beside them in
//! order to lengthen them. A rough schedule picks out such a digest; the device then times both.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hbs_core::engine::{Preamble, Proof, Tree, ladder};
use hbs_core::{Family, HashEngine, Params, TreeParams, VerifyError};
use hbs_hal::{Accelerator, Error, Transport};
use sha2::{Digest as _, Sha256};

pub type Digest = [u8; 32];

/// The tree of one level of a key, and a way to its root.
pub type Level = (TreeParams, Climb);

/// The length of every message that is timed. An image is signed by its digest, which has as many.
pub const MESSAGE: [u8; 32] = [0; 32];

/// The bytes of an LMS public key before its root: two typecodes and I.
const LMS_KEY_HEAD: usize = 24;

/// The values of the checksum's higher digits that are tried with its lowest at full length.
const CHECKSUMS: u32 = 16;

fn digit_count(tree: TreeParams) -> u32 {
    8 * tree.n() as u32 / u32::from(tree.w())
}

/// The digest whose last `count` digits share `sum` evenly, and whose others are zero.
fn spread(tree: TreeParams, sum: u32, count: u32) -> Digest {
    let w = u32::from(tree.w());
    let mut digest = [0; 32];
    for back in 0..count {
        let bit = (digit_count(tree) - 1 - back) * w;
        let digit = sum / count + u32::from(back < sum % count);
        digest[bit as usize / 8] |= (digit << (8 - w - bit % 8)) as u8;
    }
    digest
}

/// When the last chain ends, if each goes to the first free unit and its start costs a quarter step.
fn schedule(lengths: impl Iterator<Item = u8>, units: u32) -> u32 {
    let mut free_at = BinaryHeap::from(vec![Reverse(0); units as usize]);
    for length in lengths {
        free_at.peek_mut().expect("there is a unit").0 += 4 * u32::from(length) + 1;
    }
    free_at.into_iter().fold(0, |last, Reverse(end)| last.max(end))
}

/// `flip` is 0 where a chain's length is the complement of its digit, and 0xff where it is the digit.
fn hardest(tree: TreeParams, units: u32, flip: u8) -> Vec<Digest> {
    let digits = digit_count(tree);
    let top = u32::from(tree.steps());
    let digest = |(sum, count)| spread(tree, sum, count).map(|byte| byte ^ flip);
    // The steps to give up so that the checksum's lowest chain has its full length.
    let least = if flip == 0 { digits * top % (top + 1) } else { top };
    let shares = (0..CHECKSUMS)
        .map(|higher| least + higher * (top + 1))
        .flat_map(|sum| [1, 2, 3, digits % units, digits].map(|count| (sum, count)))
        .filter(|&(sum, count)| count > 0 && sum <= count * top);
    let balanced = shares.map(digest).min_by_key(|digest| {
        let digits = ladder::digits(tree, &digest[..tree.n()]);
        Reverse(schedule(digits.map(|digit| !(digit ^ flip) & tree.steps()), units))
    });
    let mut digests = Vec::from_iter([digest((0, digits))].into_iter().chain(balanced));
    digests.dedup();
    digests
}

/// A verifier runs each chain from its digit to the end, so low digits are slow.
pub fn hardest_to_verify(tree: TreeParams, chain_units: u32) -> Vec<Digest> {
    hardest(tree, chain_units, 0)
}

/// Digests like any other, but that the first chain, whose end is absorbed first, is at its longest.
pub fn ordinary(tree: TreeParams) -> [Digest; 4] {
    [0, 1, 2, 3].map(|seed| {
        let mut digest: Digest = Sha256::digest([seed]).into();
        digest[0] &= (0xff_u16 >> tree.w()) as u8;
        digest
    })
}

/// A signer runs each chain up to its digit, so high digits are slow.
pub fn hardest_to_sign(tree: TreeParams, chain_units: u32) -> Vec<Digest> {
    hardest(tree, chain_units, 0xff)
}

/// Runs the slowest verification of a 32-byte message, and returns what `lap` then says. That
/// function ends an operation and gives its cycles.
///
/// Each level hashes its message, as a streaming verifier does, and goes on with the slowest of the
/// hardest digests. A verifier that has the whole message saves the accesses between the two.
pub fn slowest_verification<T: Transport>(
    driver: &mut Accelerator<T>,
    params: &Params,
    mut lap: impl FnMut(&mut T) -> u64,
) -> Result<u64, VerifyError<Error<T::Error>>> {
    let levels = slowest_climbs(driver, params, &mut lap)?;
    climb_levels(driver, &levels)?;
    Ok(lap(driver.transport_mut()))
}

/// Finds the slowest way to the root in each level's tree.
pub fn slowest_climbs<T: Transport>(
    driver: &mut Accelerator<T>,
    params: &Params,
    lap: &mut impl FnMut(&mut T) -> u64,
) -> Result<Vec<Level>, VerifyError<Error<T::Error>>> {
    let mut levels: Vec<Level> = Vec::new();
    for shape in (0..params.levels()).map(|level| params.tree(level)) {
        let slowest = match levels.iter().find(|(other, _)| *other == shape) {
            Some(&(_, known)) => known,
            None => slowest_climb(driver, shape, lap)?,
        };
        levels.push((shape, slowest));
    }
    Ok(levels)
}

/// Verifies a 32-byte message by these ways.
pub fn climb_levels<E: HashEngine>(
    engine: &mut E,
    levels: &[Level],
) -> Result<(), VerifyError<E::Error>> {
    for (level, &(shape, climb)) in levels.iter().enumerate() {
        let is_bottom = level + 1 == levels.len();
        if is_bottom || shape.family() == Family::Lms {
            let child_key = &[0; LMS_KEY_HEAD + 32][..LMS_KEY_HEAD + shape.n()];
            let message = if is_bottom { &MESSAGE[..] } else { child_key };
            hash_message(engine, shape, message).map_err(VerifyError::Engine)?;
        }
        root(engine, shape, climb)?;
    }
    Ok(())
}

/// Times the hardest digests at the last leaf, and then the slowest of them at the first leaf: a
/// right child takes another way through the microprogram than a left one.
fn slowest_climb<T: Transport>(
    driver: &mut Accelerator<T>,
    shape: TreeParams,
    lap: &mut impl FnMut(&mut T) -> u64,
) -> Result<Climb, VerifyError<Error<T::Error>>> {
    let digests = hardest_to_verify(shape, driver.capabilities().chains.into());
    let mut most_cycles = 0;
    let mut is_slower = |climb| {
        lap(driver.transport_mut());
        root(driver, shape, climb)?;
        let before = most_cycles;
        most_cycles = lap(driver.transport_mut()).max(before);
        Ok::<_, VerifyError<_>>(most_cycles > before)
    };
    let mut slowest = Climb::from_last_leaf(shape, [0; 32]);
    for digest in digests {
        if is_slower(Climb { digest, ..slowest })? {
            slowest.digest = digest;
        }
    }
    if is_slower(Climb { leaf: 0, ..slowest })? {
        slowest.leaf = 0;
    }
    Ok(slowest)
}

/// Where a verification starts its way to the root.
#[derive(Clone, Copy)]
pub struct Climb {
    pub leaf: u32,
    pub digest: Digest,
}

impl Climb {
    pub fn from_last_leaf(shape: TreeParams, digest: Digest) -> Self {
        Self { leaf: (1 << shape.height()) - 1, digest }
    }
}

pub fn blank_tree(shape: TreeParams) -> Tree<'static> {
    Tree::new(shape, &[0; 32][..shape.id_len()])
}

/// Climbs from a digest at a leaf to the root, with a signature of zeros.
pub fn root<E: HashEngine>(
    engine: &mut E,
    shape: TreeParams,
    Climb { leaf, mut digest }: Climb,
) -> Result<(), VerifyError<E::Error>> {
    let zeros = vec![0; shape.n() * shape.chains().max(shape.height().into())];
    let proof = Proof { leaf, chains_at: 0, path_at: 0 };
    engine.root(&blank_tree(shape), &mut &zeros[..], proof, &mut digest[..shape.n()])
}

pub fn hash_message<E: HashEngine>(
    engine: &mut E,
    shape: TreeParams,
    message: &[u8],
) -> Result<(), E::Error> {
    let tree = &blank_tree(shape);
    let zeros = &[0; 32][..shape.n()];
    let mut stream = engine.begin(shape.hash())?;
    ladder::preamble(engine, &mut stream, tree, Preamble { index: 0, root: zeros }, zeros)?;
    engine.update(&mut stream, message)?;
    engine.finish(&mut stream, &mut [0; 32])
}

//! The emulator's timing-only mode: chain lengths in place of data.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::convert::Infallible;
use std::rc::Rc;

use hbs_core::engine::{Preamble, Proof, Tree};
use hbs_core::sign::VolatileStore;
use hbs_core::{
    HashEngine, HashFn, Params, Policy, PublicKey, SecretKey, Source, State, StateStore,
    TreeParams, VerifyError,
};
use hbs_emu::Hardware;
use hbs_emu::bench::Model;
use hbs_emu::device::Stall;
use hbs_emu::measure::digests::{
    Digest, MESSAGE, blank_tree, climb_levels, slowest_climbs, slowest_verification,
};
use hbs_hal::{Accelerator, KeySource, OnChipSigner};

use crate::link::{Port, Shared};
use crate::{Link, MemoryTiming, Outcome, SizingError};

/// Every node, and so the root, and the tag of a traversal state.
const NODE: Digest = [0; 32];

/// The bytes of an image's header, which the driver sends itself, and those of a SHA-256 block.
const HEADER_BYTES: usize = 32;
const BLOCK_BYTES: usize = 64;

type Signer<'a> = OnChipSigner<'a, Port, VolatileStore>;

/// How long an operation takes, and where its cycles go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// From the first command to the last result. Over SPI, and beside the image core, every
    /// register access counts too.
    pub cycles: u64,
    /// Whether it was scaled up or put together from smaller runs, and not emulated whole.
    pub extrapolated: bool,
    /// Cycles of hashing, summed over the cores.
    pub hashing: u64,
    /// Cycles in which a command ran.
    pub busy: u64,
    stalls: [u64; Stall::ALL.len()],
}

impl Timing {
    /// Cycles for which the sequencer waited for `cause`.
    #[doc(hidden)]
    pub fn stalled(&self, cause: Stall) -> u64 {
        self.stalls[cause as usize]
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            cycles: combine(self.cycles, other.cycles),
            extrapolated: self.extrapolated || other.extrapolated,
            hashing: combine(self.hashing, other.hashing),
            busy: combine(self.busy, other.busy),
            stalls: std::array::from_fn(|at| combine(self.stalls[at], other.stalls[at])),
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }

    pub(crate) fn less(self, other: Self) -> Self {
        self.zip(other, u64::saturating_sub)
    }

    pub(crate) fn scaled(self, times: u64, over: u64) -> Self {
        let scaled = self.zip(self, |count, _| count.saturating_mul(times).div_ceil(over));
        Self { extrapolated: true, ..scaled }
    }

    pub(crate) fn times(self, times: u64) -> Self {
        self.scaled(times, 1)
    }
}

/// The on-chip signer's traversal state, and the index at which it is to sign. The device replays
/// the updates in between.
pub(crate) struct Position {
    index: u64,
    exported: Vec<u8>,
}

impl Position {
    /// Whether the update takes a leaf that the signer has kept, and must compute after an import.
    pub fn needs_left_leaf(&self) -> bool {
        self.index.is_multiple_of(2)
    }
}

/// The real driver on an emulated device that hashes nothing: each job takes its usual time, and
/// gives a value that the timer chooses. Only a digest's digits, the lengths of its chains, steer
/// the device, so the cycles are the full model's.
pub(crate) struct Timer {
    driver: Accelerator<Port>,
    device: Shared,
}

impl Timer {
    /// A device that has finished its wipe after reset.
    pub fn new(hardware: &Hardware, link: Link) -> Outcome<Self> {
        let device = Shared(Rc::new(RefCell::new(hardware.device()?)));
        device.give(&NODE);
        Ok(Self { driver: Accelerator::new(Port::new(&device, link))?, device })
    }

    pub fn with_memory(self, memory: MemoryTiming) -> Self {
        self.device.0.borrow_mut().memory_mut().set_timing(memory);
        self
    }

    /// Makes a key of one tree on the chip.
    pub fn keygen(&mut self, params: &Params) -> Outcome<Timing> {
        self.device.lap(self.driver.transport_mut());
        let mut signer = generate(&mut self.driver, params)?;
        Ok(self.device.lap(signer.accelerator_mut().transport_mut()))
    }

    /// Makes a key of one tree, and signs in turn messages that have these digests.
    #[cfg(test)]
    pub fn sign(&mut self, params: &Params, digests: &[Digest]) -> Outcome<Vec<Timing>> {
        let mut signer = generate(&mut self.driver, params)?;
        digests.iter().map(|digest| self.device.sign(&mut signer, params, digest)).collect()
    }

    pub fn slowest_verification(&mut self, params: &Params) -> Outcome<Timing> {
        let mut last = Timing::default();
        slowest_verification(&mut self.driver, params, |port| {
            last = self.device.lap(port);
            last.cycles
        })?;
        Ok(last)
    }

    /// The slowest verification, while the image core hashes `image`. `None` if the driver declines.
    pub fn slowest_verification_beside(
        &mut self,
        image: &[u8],
        params: &Params,
    ) -> Outcome<Option<Timing>> {
        let levels = slowest_climbs(&mut self.driver, params, &mut Port::lap)?;
        self.beside_image(image, |driver| Ok(climb_levels(driver, &levels)?))
    }

    /// Times `work` and the image core's hash of `image`, with the calls that a boot makes, from the
    /// first register access to the last. `None` if the driver declines, as it does a tiny image.
    pub fn beside_image(
        &mut self,
        image: &[u8],
        work: impl FnOnce(&mut Accelerator<Port>) -> Outcome<()>,
    ) -> Outcome<Option<Timing>> {
        let (blocks, rest) = image.split_at(image.len() / BLOCK_BYTES * BLOCK_BYTES);
        let Some((header, body)) = blocks.split_first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        self.device.lap(self.driver.transport_mut());
        let start = self.device.cycle();
        if !self.driver.begin_image(header, body)? {
            return Ok(None);
        }
        work(&mut self.driver)?;
        self.driver.finish_image(rest, &mut [0; 32])?;
        let cycles = self.device.cycle() - start;
        Ok(Some(Timing { cycles, ..self.device.lap(self.driver.transport_mut()) }))
    }

    /// Times what `work` does with the driver.
    pub fn time<E: Into<SizingError>>(
        &mut self,
        work: impl FnOnce(&mut Accelerator<Port>) -> Result<(), E>,
    ) -> Outcome<Timing> {
        self.device.lap(self.driver.transport_mut());
        work(&mut self.driver).map_err(Into::into)?;
        Ok(self.device.lap(self.driver.transport_mut()))
    }

    /// Makes a key of one tree, and signs `digest` at each position of its life.
    pub fn life(&mut self, params: &Params, digest: &Digest) -> Outcome<Vec<(Timing, Position)>> {
        let mut signer = generate(&mut self.driver, params)?;
        let sign = |index| {
            let mut exported = vec![0; signer.export_len()];
            signer.export(&mut exported)?;
            Ok((self.device.sign(&mut signer, params, digest)?, Position { index, exported }))
        };
        (0..params.capacity()).map(sign).collect()
    }

    /// The `count` slowest positions of a key that differ in the hashing that they need just after an
    /// import. Which of those is the slowest may depend on the number of cores.
    pub fn slowest_positions(&mut self, params: &Params, count: usize) -> Outcome<Vec<Position>> {
        let tree = params.tree(0);
        let n = tree.n();
        let leaf = self
            .time(|driver| driver.leaves(&blank_tree(tree), &NODE[..n], &[0], &mut [0; 32][..n]))?;
        let mut life = self.life(params, &NODE)?;
        for (timing, _) in life.iter_mut().filter(|(_, position)| position.needs_left_leaf()) {
            *timing = timing.plus(leaf);
        }
        life.sort_by_key(|(timing, _)| Reverse((timing.hashing, timing.cycles)));
        life.dedup_by_key(|(timing, _)| timing.hashing);
        Ok(life.into_iter().take(count).map(|(_, position)| position).collect())
    }

    /// The first signature in the right half of a tree, just after every treehash has started anew.
    /// It needs no tree: one index earlier they are all finished, and the state is then only that
    /// index and nodes.
    pub fn halfway(&self, params: &Params) -> Position {
        let index = params.capacity() / 2;
        let height = params.tree(0).height();
        let retained = 8 << self.driver.capabilities().bds_k.min(height);
        let mut exported = (index as u32 - 1).to_be_bytes().to_vec();
        exported.resize(4 * (24 + 40 * usize::from(height) + retained), 0);
        Position { index, exported }
    }

    /// Resumes a key at `position`, which any device with the same BDS k made, and signs once. The
    /// signer then has no left leaf, so the signature is as slow as it can be there.
    pub fn sign_at(&mut self, params: &Params, at: &Position, digest: &Digest) -> Outcome<Timing> {
        let secret = secret(params);
        let tree = params.tree(0);
        let mut store = VolatileStore::new();
        let Ok(()) = store.store(&State::new(at.index..params.capacity()));
        let public = PublicKey::from_root(params, &NODE[..tree.id_len()], &NODE[..tree.n()])
            .expect("both have the set's lengths");
        let source = KeySource::Registers(&secret);
        let mut signer = Signer::open(&mut self.driver, source, public, store, &at.exported)?;
        self.device.sign(&mut signer, params, digest)
    }
}

fn secret(params: &Params) -> SecretKey {
    SecretKey::new(*params, &vec![0; params.seed_len()]).expect("the seed has the set's length")
}

fn generate<'a>(driver: &'a mut Accelerator<Port>, params: &Params) -> Outcome<Signer<'a>> {
    Ok(Signer::generate(driver, KeySource::Registers(&secret(params)), VolatileStore::new())?)
}

impl Shared {
    /// Makes every hash give `value`.
    fn give(&self, value: &Digest) {
        let words = std::array::from_fn(|at| u32::from_be_bytes(value.as_chunks().0[at]));
        self.0.borrow_mut().set_fixed_hash(Some(words));
    }

    /// Ends an operation.
    fn lap(&self, port: &mut Port) -> Timing {
        let cycles = port.lap();
        let stats = self.0.borrow_mut().take_stats();
        let hashing = stats.core_busy.iter().sum();
        let stalls = Stall::ALL.map(|c| stats.stalled(c));
        Timing { cycles, extrapolated: false, hashing, busy: stats.busy, stalls }
    }

    fn sign(&self, signer: &mut Signer, params: &Params, digest: &Digest) -> Outcome<Timing> {
        self.lap(signer.accelerator_mut().transport_mut());
        self.give(digest);
        let signed =
            signer.sign_checked_on(&mut AcceptAll, &MESSAGE, &mut vec![0; params.signature_len()]);
        self.give(&NODE);
        signed?;
        Ok(self.lap(signer.accelerator_mut().transport_mut()))
    }
}

/// The self-check's engine, for which every signature leads to the root.
struct AcceptAll;

impl HashEngine for AcceptAll {
    type Error = Infallible;
    type Stream = ();

    fn serves(&self, _: TreeParams) -> bool {
        true
    }

    fn begin(&mut self, _: HashFn) -> Result<(), Infallible> {
        Ok(())
    }

    fn update(&mut self, (): &mut (), _: &[u8]) -> Result<(), Infallible> {
        Ok(())
    }

    fn finish(&mut self, (): &mut (), out: &mut [u8]) -> Result<(), Infallible> {
        out.fill(0);
        Ok(())
    }

    fn message_root<P: Policy>(
        &mut self,
        _: &Tree<P>,
        _: &mut impl Source,
        _: Proof,
        _: (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), VerifyError<Infallible>> {
        value.fill(0);
        Ok(())
    }
}

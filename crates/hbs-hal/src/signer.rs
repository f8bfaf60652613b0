//! The signer inside the accelerator, which holds the seed and runs BDS traversal itself.

use core::ops::{Range, RangeInclusive};

use hbs_core::engine::Tree;
use hbs_core::sign::Indices;
use hbs_core::{
    Family, HashEngine, Params, PublicKey, Scheme, SecretKey, Sign, SignError, StateStore,
    VerifyError,
};
use zeroize::Zeroize;

use crate::accelerator::Outcome;
use crate::protocol::{Command, Input, MAX_INPUT, Operands, SHA256_BLOCK, leaf_blocks};
use crate::regs::{self, Fault, Opcode, status};
use crate::{Accelerator, Error, Lack, Transport};

type Failure<T, S> = SignError<Error<<T as Transport>::Error>, <S as StateStore>::Error>;

// An exported state is a list of slots: the index, the root and the tag; a record for each level
// of the tree; and the retained nodes.
const SLOT_BYTES: usize = 32;
const FIXED_SLOTS: usize = 3;
const SLOTS_PER_LEVEL: usize = 5;

/// How a key's secrets reach the device.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum KeySource<'a> {
    /// Through the write-only registers.
    Registers(&'a SecretKey),
    /// Through the sideload port, from other hardware: the driver never sees them.
    Sideload {
        /// The parameter set.
        params: &'a Params,
        /// LMS's `I`, or XMSS's `PUB_SEED`.
        id: &'a [u8],
    },
}

/// A key of one tree that signs inside the accelerator, with the bytes that
/// [`SigningKey`](hbs_core::SigningKey) would give.
///
/// The device releases an index only after the store has made the next one durable. Dropping the
/// signer wipes the device. For HSS and XMSS^MT, use a `SigningKey` on the [`Accelerator`].
///
/// After a failure it signs on with the next unspent index, rebuilding the tree if a command was cut
/// short. Only a device that has lost the key, to a reset or a wipe, needs [`open`](Self::open) again.
///
/// ```
/// use hbs_core::{PublicKey, SecretKey, Sign, SignError, StateStore};
/// use hbs_hal::{Accelerator, Error, KeySource, OnChipSigner, Transport};
///
/// fn sign<T: Transport, S: StateStore>(
///     accelerator: &mut Accelerator<T>,
///     secret: &SecretKey,
///     public: PublicKey,
///     store: S,
///     signature: &mut [u8],
/// ) -> Result<usize, SignError<Error<T::Error>, S::Error>> {
///     let source = KeySource::Registers(secret);
///     let mut signer = OnChipSigner::open(accelerator, source, public, store, &[])?;
///     signer.sign(b"a measurement", signature)
/// }
/// ```
pub struct OnChipSigner<'a, T: Transport, S> {
    chip: Chip<'a, T>,
    public: PublicKey,
    /// The device's next index is no lower than this one's.
    indices: Indices<S>,
}

impl<'a, T: Transport, S: StateStore> OnChipSigner<'a, T, S> {
    /// Makes a key from a seed that has never signed, and writes its first state to `store`, which
    /// must be empty.
    pub fn generate(
        driver: &'a mut Accelerator<T>,
        source: KeySource,
        mut store: S,
    ) -> Result<Self, Failure<T, S>> {
        Indices::ensure_empty(&mut store)?;
        let mut chip = Chip::load(driver, source, 0).map_err(SignError::Engine)?;
        let public = chip.build()?;
        let indices = Indices::create(store, chip.params.capacity())?;
        Ok(Self { chip, public, indices })
    }

    /// Resumes a key at the state in `store`. The device checks `exported`, which is what
    /// [`export`](Self::export) gave at this index or an earlier one. If that is empty, damaged or
    /// another key's, it rebuilds the tree.
    pub fn open(
        driver: &'a mut Accelerator<T>,
        source: KeySource,
        public: PublicKey,
        store: S,
        exported: &[u8],
    ) -> Result<Self, Failure<T, S>> {
        let indices = Indices::open(store, source.parts().0)?;
        let next = indices.next();
        let mut chip = Chip::load(driver, source, next).map_err(SignError::Engine)?;
        let root = public.verifying_key().root();
        if chip.public_key(root)? != public {
            return Err(SignError::WrongPublicKey);
        }
        if exported.len() == chip.export_len() && indices.remaining() > 0 {
            match chip.import(exported, root, next) {
                Ok(()) | Err(Error::Fault(Fault::BadState)) => {}
                Err(error) => return Err(SignError::Engine(error)),
            }
        }
        let mut signer = Self { chip, public, indices };
        if signer.remaining() > 0 {
            signer.make_ready()?;
        }
        Ok(signer)
    }

    /// The driver, which can do other work between signatures.
    pub fn accelerator_mut(&mut self) -> &mut Accelerator<T> {
        self.chip.driver
    }

    /// The key's parameter set.
    pub fn params(&self) -> &Params {
        &self.chip.params
    }

    /// The index of the next signature, unless a failed command has spent it.
    pub fn next_index(&self) -> u64 {
        self.indices.next()
    }

    /// The indices that can sign without a write to the store.
    pub fn reserved(&self) -> u64 {
        self.indices.reserved()
    }

    /// The store.
    pub fn store(&self) -> &S {
        self.indices.store()
    }

    /// Spends the next `count` indices in one write to the store. Those still unused when the
    /// signer is dropped are lost. If fewer remain, it spends none.
    pub fn reserve(&mut self, count: u64) -> Result<(), Failure<T, S>> {
        self.indices.reserve(count)
    }

    /// The bytes that [`export`](Self::export) writes.
    pub fn export_len(&self) -> usize {
        self.chip.export_len()
    }

    /// Writes the traversal state to the start of `out`, and returns its length. It holds no secret,
    /// and losing it costs only time.
    pub fn export(&mut self, out: &mut [u8]) -> Result<usize, Failure<T, S>> {
        let needed = self.export_len();
        let out = out.get_mut(..needed).ok_or(SignError::BufferTooSmall { needed })?;
        self.make_ready()?;
        self.chip.open_command().map_err(SignError::Engine)?;
        self.chip.run(Opcode::Export, &[], 1, out).map_err(SignError::Engine)?;
        Ok(needed)
    }

    /// As [`Sign::sign`], with the self-check on `checker` and not on the accelerator, which also
    /// catches a fault that repeats.
    pub fn sign_checked_on(
        &mut self,
        checker: &mut impl HashEngine,
        message: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Failure<T, S>> {
        let tree = self.chip.params.tree(0);
        if !checker.serves(tree) {
            return Err(SignError::Unsupported(tree));
        }
        self.sign_then(message, out, |signer, signature| {
            let verdict = signer.public.verifying_key().verify(checker, message, signature);
            verdict.map_err(|error| self_check_error(error, |_| SignError::Checker))
        })
    }

    fn sign_then(
        &mut self,
        message: &[u8],
        out: &mut [u8],
        check: impl FnOnce(&mut Self, &[u8]) -> Result<(), Failure<T, S>>,
    ) -> Result<usize, Failure<T, S>> {
        let needed = self.chip.params.signature_len();
        let out = out.get_mut(..needed).ok_or(SignError::BufferTooSmall { needed })?;
        if message.len() > MAX_INPUT {
            return Err(SignError::Engine(Lack::Length.into()));
        }
        self.make_ready()?;
        self.reserve(1)?;
        let made = self.chip.sign(&mut self.indices, message, out);
        let outcome = made.map_err(SignError::Engine).and_then(|()| check(self, out));
        if outcome.is_err() {
            out.zeroize();
        }
        self.chip.state_is_wrong = matches!(outcome, Err(SignError::SelfCheck));
        outcome.map(|()| needed)
    }

    /// Learns the device's index, which a failed command may have spent, and rebuilds if need be.
    fn make_ready(&mut self) -> Result<(), Failure<T, S>> {
        // The device stops at the stored index, so a reading above it is false, and must not make
        // the store give up the indices between.
        let possible = self.indices.next()..=self.indices.stored_next();
        let (ready, index) = self.chip.position(possible).map_err(SignError::Engine)?;
        self.indices.skip_to(index);
        if self.remaining() == 0 {
            return Err(SignError::Exhausted);
        }
        if !ready || self.chip.state_is_wrong {
            self.chip.state_is_wrong = true;
            if self.chip.build()? != self.public {
                return Err(SignError::WrongPublicKey);
            }
            self.chip.state_is_wrong = false;
        }
        Ok(())
    }
}

impl<T: Transport, S> core::fmt::Debug for OnChipSigner<'_, T, S> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("OnChipSigner")
            .field("params", &self.chip.params)
            .field("unused", &(self.indices.next()..self.indices.end()))
            .finish_non_exhaustive()
    }
}

/// A rejected signature is a failed self-check. A failure of the checking engine goes to `failed`.
fn self_check_error<F, E, S>(
    error: VerifyError<F>,
    failed: impl FnOnce(F) -> SignError<E, S>,
) -> SignError<E, S> {
    if let VerifyError::Engine(error) = error { failed(error) } else { SignError::SelfCheck }
}

impl<T: Transport, S: StateStore> Sign for OnChipSigner<'_, T, S> {
    type Error = Failure<T, S>;

    fn public_key(&self) -> &PublicKey {
        &self.public
    }

    fn remaining(&self) -> u64 {
        self.indices.remaining()
    }

    fn sign(&mut self, message: &[u8], out: &mut [u8]) -> Result<usize, Self::Error> {
        self.sign_then(message, out, |signer, signature| {
            let verdict =
                signer.public.verifying_key().verify(signer.chip.driver, message, signature);
            verdict.map_err(|error| self_check_error(error, SignError::Engine))
        })
    }
}

impl KeySource<'_> {
    fn parts(&self) -> (&Params, &[u8]) {
        match *self {
            Self::Registers(secret) => {
                let params = secret.params();
                let seed = secret.expose_seed();
                (params, &seed[seed.len() - params.tree(0).id_len()..])
            }
            Self::Sideload { params, id } => (params, id),
        }
    }
}

/// The device while it holds a key, and the signer's commands.
struct Chip<'a, T: Transport> {
    driver: &'a mut Accelerator<T>,
    params: Params,
    id: [u8; 32],
    /// Whether the traversal state has led to a wrong root.
    state_is_wrong: bool,
}

impl<'a, T: Transport> Chip<'a, T> {
    fn load(driver: &'a mut Accelerator<T>, source: KeySource, next: u64) -> Outcome<T, Self> {
        let (&params, id) = source.parts();
        let tree = params.tree(0);
        let n = params.tree(0).n();
        driver.capabilities().admit(tree)?;
        if params.levels() > 1 {
            return Err(Lack::Levels.into());
        } else if !driver.capabilities().signer {
            return Err(Lack::Signer.into());
        } else if id.len() != tree.id_len() {
            return Err(Error::Fault(Fault::Length));
        }
        let mut chip = Self { driver, params, id: [0; 32], state_is_wrong: false };
        chip.id[..id.len()].copy_from_slice(id);
        if let KeySource::Registers(secret) = source {
            let (seed, rest) = secret.expose_seed().split_at(n);
            chip.driver.open_with_seed(&Tree::new(tree, id), seed)?;
            chip.driver.write_bytes(regs::PRF_KEY, &rest[..rest.len() - id.len()])?;
        } else {
            chip.open_command()?;
        }
        chip.driver.write(regs::LEAF, next as u32)?;
        let command = &mut chip.command(Opcode::LoadKey, &[], 1, 0);
        command.variant = matches!(source, KeySource::Sideload { .. });
        chip.driver.run(command, &mut [])?;
        Ok(chip)
    }

    fn open_command(&mut self) -> Outcome<T> {
        self.driver.open_on_tree(&Tree::new(self.params.tree(0), &self.id))
    }

    /// A command that takes no longer than `leaves` leaves, besides hashing its input.
    fn command<'i>(&self, opcode: Opcode, input: &'i [u8], leaves: u64, len: usize) -> Command<'i> {
        let blocks = leaf_blocks(self.params.tree(0), leaves) + (input.len() / SHA256_BLOCK) as u64;
        Command::new(opcode, Input::bytes(input), len / 4, blocks)
    }

    fn run(&mut self, opcode: Opcode, input: &[u8], leaves: u64, out: &mut [u8]) -> Outcome<T> {
        self.driver.run(&mut self.command(opcode, input, leaves, out.len()), out)
    }

    /// The most leaves that one signature and its update compute.
    fn leaves_per_signature(&self) -> u64 {
        u64::from(self.params.tree(0).height()) / 2 + 3
    }

    /// Whether the traversal state is there, and the next index.
    fn position(&mut self, possible: RangeInclusive<u64>) -> Outcome<T, (bool, u64)> {
        self.driver.ensure_idle()?;
        let word = self.driver.read(regs::STATUS)?;
        let index = regs::index::VALUE.get(self.driver.read(regs::INDEX)?).into();
        match (status::LOCKED.is_set(word), status::KEY_LOADED.is_set(word)) {
            (true, _) => Err(Error::Fault(Fault::Locked)),
            (_, false) => Err(Error::Fault(Fault::NoKey)),
            _ if !possible.contains(&index) => Err(Error::Protocol(word)),
            _ => Ok((status::KEY_READY.is_set(word), index)),
        }
    }

    fn public_key<E, S>(&self, root: &[u8]) -> Result<PublicKey, SignError<E, S>> {
        let id = &self.id[..self.params.tree(0).id_len()];
        PublicKey::from_root(&self.params, id, root).map_err(|_| SignError::WrongPublicKey)
    }

    fn build<S>(&mut self) -> Result<PublicKey, SignError<Error<T::Error>, S>> {
        let root = &mut [0; 32][..self.params.tree(0).n()];
        self.open_command().map_err(SignError::Engine)?;
        // The bound allows for a rebuild that replays every update.
        let leaves = self.params.capacity() * self.leaves_per_signature();
        self.run(Opcode::Build, &[], leaves, root).map_err(SignError::Engine)?;
        self.public_key(root)
    }

    fn export_len(&self) -> usize {
        let height = self.params.tree(0).height();
        let retained_slots = 1 << self.driver.capabilities().bds_k.min(height);
        SLOT_BYTES * (FIXED_SLOTS + SLOTS_PER_LEVEL * usize::from(height) + retained_slots)
    }

    fn import(&mut self, exported: &[u8], root: &[u8], next: u64) -> Outcome<T> {
        let made_at = exported.first_chunk().map_or(0, |word| u32::from_be_bytes(*word));
        let updates = next.saturating_sub(made_at.into());
        self.open_command()?;
        self.driver.write_bytes(regs::VALUE, root)?;
        self.run(Opcode::Import, exported, (updates + 1) * self.leaves_per_signature(), &mut [])
    }

    /// Signs with the next index, which is reserved, and lays the output out in the wire format. The
    /// index is spent once a word of the signature has come, whatever the device says of it later.
    fn sign<S>(&mut self, indices: &mut Indices<S>, message: &[u8], out: &mut [u8]) -> Outcome<T> {
        let tree = self.params.tree(0);
        let index = indices.next() as u32;
        self.open_command()?;
        self.driver.write(regs::DATA_LEN, message.len() as u32)?;
        self.driver.write(regs::DURABLE, indices.stored_next() as u32)?;
        let ots_len = tree.n() * (1 + tree.chains());
        let path_len = tree.n() * tree.height() as usize;
        let (levels, out) =
            out.split_at_mut(if self.params.scheme() == Scheme::Hss { 4 } else { 0 });
        let len = 4 + ots_len + path_len;
        let command = &mut self.command(Opcode::Sign, message, self.leaves_per_signature(), len);
        let outcome = self.driver.run(command, out);
        if command.words_to_come() < len / 4 {
            indices.skip_to(indices.next() + 1);
        }
        outcome?;
        if out[..4] != index.to_be_bytes() {
            return Err(Error::Protocol(self.driver.read(regs::STATUS)?));
        }
        levels.fill(0);
        if tree.family() == Family::Lms {
            // RFC 8554, section 5.4, has a typecode before each part, and the device gives none.
            let (lms_type, ots_type) = tree.lms_typecodes();
            insert_word(out, 4 + ots_len..len, lms_type);
            insert_word(out, 4..len + 4, ots_type);
        }
        Ok(())
    }
}

/// Moves the bytes in `range` up by a word, and puts `word` where they began.
fn insert_word(bytes: &mut [u8], range: Range<usize>, word: u32) {
    let start = range.start;
    bytes.copy_within(range, start + 4);
    bytes[start..start + 4].copy_from_slice(&word.to_be_bytes());
}

impl<T: Transport> Drop for Chip<'_, T> {
    fn drop(&mut self) {
        // If the transport is down, the driver tries again when it is dropped.
        let _ = self.driver.zeroize();
    }
}

//! What is written before each command that both drivers have.

use hbs_core::engine::{Proof, Tree};
use hbs_core::{Family, HashFn, Source};
use zeroize::Zeroizing;

use super::{
    Capabilities, Command, Input, MAX_INPUT, Piece, RATE, SHA256_BLOCK, SPONGE, Stop, leaf_blocks,
    step_blocks,
};
use crate::regs::{self, Fault, Opcode, config};
use crate::{Error, Lack};

/// The value of `CONFIG` with which the interrupt rises whenever a driver has work.
pub(crate) const INTERRUPTS: u32 = config::IRQ_DONE.put(1) | config::IRQ_OUTPUT.put(1);
/// A longer message is hashed apart, where that lets it go by DMA.
pub(crate) const SHORT_MESSAGE: usize = 1024;
/// At least the height of any tree.
const MAX_HEIGHT: u64 = 32;

type Outcome<D, V = ()> = Result<V, Error<<D as Operands>::Failure>>;

/// A message that the device hashes itself.
#[derive(Default)]
pub(crate) struct Message<'a> {
    pub index: u64,
    pub randomizer: &'a [u8],
    pub bytes: &'a [u8],
}

/// Takes the register writes that lead up to a command. None of them depends on a read, so the
/// blocking driver makes each at once, and the async driver notes them all and then makes them.
pub(crate) trait Operands: Sized {
    /// The transport's error.
    type Failure;

    fn device(&self) -> &Capabilities;

    /// Gets the device ready for a command's operands. It counts as busy until the command is closed.
    fn open_command(&mut self) -> Outcome<Self>;

    /// Writes consecutive registers.
    fn write_all(&mut self, offset: u16, words: &[u32]) -> Outcome<Self>;

    /// The address at which DMA finds `bytes` until the command is closed, if it can.
    fn map(&mut self, bytes: &[u8]) -> Option<u32>;

    fn write(&mut self, offset: u16, word: u32) -> Outcome<Self> {
        self.write_all(offset, &[word])
    }

    /// Writes up to 32 bytes to an operand of eight words, with zeros after them.
    fn write_bytes(&mut self, offset: u16, bytes: &[u8]) -> Outcome<Self> {
        let mut words = Zeroizing::new([0; 8]);
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_be_bytes(*bytes);
        }
        self.write_all(offset, &*words)
    }

    /// Lowers the interrupt of a command that has ended.
    fn acknowledge(&mut self) -> Outcome<Self> {
        let (offset, word) = Stop::ACKNOWLEDGE;
        self.write(offset, word)
    }

    /// That the seed cannot be read is not enough: whoever reaches the registers could sign with it.
    fn clear_seed(&mut self) -> Outcome<Self> {
        const { assert!(regs::PRF_KEY as usize == regs::SEED as usize + 4 * regs::SEED_WORDS) };
        self.write_all(regs::SEED, &[0; regs::SEED_WORDS + regs::PRF_KEY_WORDS])
    }

    /// Clears each operand in which an earlier driver may have left a secret.
    fn clear_leftovers(&mut self) -> Outcome<Self> {
        if self.device().signer {
            self.clear_seed()?;
            // It may hold the midstate of a hash of a secret.
            self.write_all(regs::VALUE, &[0; regs::VALUE_WORDS])?;
        }
        Ok(())
    }

    /// Opens a command on a tree.
    fn open_on_tree(&mut self, tree: &Tree) -> Outcome<Self> {
        let params = tree.params();
        self.device().admit(params)?;
        self.open_command()?;
        // Nothing is left out as unchanged: a reset since the last command would go unnoticed.
        const { assert!(regs::TREE_LO == regs::SCHEME + 24) };
        let shape = [
            (params.family() == Family::Xmss).into(),
            params.n() as u32,
            params.w().into(),
            params.height().into(),
            tree.layer().into(),
            (tree.number() >> 32) as u32,
            tree.number() as u32,
        ];
        self.write_all(regs::SCHEME, &shape)?;
        self.write_bytes(regs::IDENTIFIER, tree.id())
    }

    /// `VERIFY`. `value` is the digest, or with a message the public root.
    #[inline(always)]
    fn prepare_verify<'a, S: Source + ?Sized>(
        &mut self,
        tree: &Tree,
        signature: &'a mut S,
        proof: Proof,
        value: &[u8],
        message: Option<Message<'a>>,
    ) -> Outcome<Self, Command<'a, S>> {
        let params = tree.params();
        let n = tree.params().n();
        let from_digest = message.is_none();
        let xmss = params.family() == Family::Xmss;
        let Message { index, randomizer, bytes } = message.unwrap_or_default();
        let takes_value = from_digest || xmss;
        if bytes.len() > MAX_INPUT {
            return Err(Lack::Length.into());
        } else if (takes_value && value.len() != n) || (!from_digest && randomizer.len() != n) {
            return Err(Error::Fault(Fault::Length));
        }
        self.open_on_tree(tree)?;
        if takes_value {
            self.write_bytes(regs::VALUE, value)?;
        }
        if !from_digest {
            if xmss {
                const { assert!(regs::MESSAGE_INDEX_LO == regs::MESSAGE_INDEX_HI + 4) };
                self.write_all(regs::MESSAGE_INDEX_HI, &[(index >> 32) as u32, index as u32])?;
            }
            self.write(regs::DATA_LEN, bytes.len() as u32)?;
        }
        self.write(regs::LEAF, proof.leaf)?;

        let nodes = |at, count: usize| Piece::Source { at, len: count * n };
        let pieces = [
            (regs::RANDOMIZER_ADDR, Piece::Bytes(randomizer)),
            (regs::DATA_ADDR, Piece::Bytes(bytes)),
            (regs::OTS_ADDR, nodes(proof.chains_at, params.chains())),
            (regs::PATH_ADDR, nodes(proof.path_at, params.height().into())),
        ];
        let blocks = leaf_blocks(params, 1)
            + step_blocks(params, MAX_HEIGHT)
            + (bytes.len() / SHA256_BLOCK) as u64;
        let input = Input { pieces, source: Some(signature) };
        let mut command = Command::new(Opcode::Verify, input, n / 4, blocks);
        command.variant = from_digest;
        Ok(command)
    }

    /// `HASH` of `len` bytes, which are whole SHA-256 blocks, from `state` or else the initial one.
    #[inline(always)]
    fn prepare_compress<'a, S: Source + ?Sized>(
        &mut self,
        state: Option<&[u32; 8]>,
        input: Input<'a, S>,
        len: usize,
    ) -> Outcome<Self, Command<'a, S>> {
        if self.device().hash != HashFn::Sha256 {
            return Err(Lack::Hash(HashFn::Sha256).into());
        } else if len > MAX_INPUT {
            return Err(Lack::Length.into());
        }
        self.open_command()?;
        if let Some(state) = state {
            self.write_all(regs::VALUE, state)?;
        }
        self.write(regs::DATA_LEN, len as u32)?;
        let mut command = Command::new(Opcode::Hash, input, 8, (len / SHA256_BLOCK) as u64);
        command.variant = state.is_some();
        Ok(command)
    }

    /// `HASH` of whole SHAKE256 blocks, into `sponge` or else an empty one.
    #[inline(always)]
    fn prepare_absorb<'a, S: Source + ?Sized>(
        &mut self,
        sponge: Option<&'a [u8; SPONGE]>,
        blocks: &'a [u8],
    ) -> Outcome<Self, Command<'a, S>> {
        if self.device().hash != HashFn::Shake256 {
            return Err(Lack::Hash(HashFn::Shake256).into());
        }
        let mut input = Input::bytes(blocks);
        if let Some(sponge) = sponge {
            input.pieces[1] = input.pieces[0];
            input.pieces[0] = (regs::RANDOMIZER_ADDR, Piece::Bytes(sponge));
        }
        self.open_command()?;
        self.write(regs::DATA_LEN, blocks.len() as u32)?;
        let mut command =
            Command::new(Opcode::Hash, input, SPONGE / 4, (blocks.len() / RATE) as u64);
        command.variant = sponge.is_some();
        Ok(command)
    }
}

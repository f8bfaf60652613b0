//! The methods of [`HashEngine`], as commands.

use core::ops::Range;

use hbs_core::engine::{Chains, Joins, Node, Preamble, Proof, Span, Subtree, Tree, Tweak, ladder};
use hbs_core::{Family, HashEngine, HashFn, Policy, Source, TreeParams, VerifyError};

use crate::accelerator::Outcome;
use crate::command::Output;
use crate::protocol::{
    Command, Input, MAX_INPUT, MAX_N, Message, Operands, SHORT_MESSAGE, Stream, leaf_blocks,
    step_blocks, store,
};
use crate::regs::{self, Fault, Opcode};
use crate::{Accelerator, Error, Pending, Transport};

/// A record in the input of `CHAINS` starts with the chain's number, `from` and `to`.
const DESCRIPTOR: usize = 4;
/// The longest such record.
const RECORD: usize = DESCRIPTOR + MAX_N;
/// Room for the records of a whole one-time key with four-bit digits.
const RECORDS: usize = 67 * RECORD;
/// The joins in one command: the widest level of an L-tree.
const JOIN_BATCH: usize = 33;
/// The words in the longest hash value.
const NODE_WORDS: usize = MAX_N / 4;
/// The leaves in one command.
const LEAF_BATCH: usize = 64;

impl<T: Transport> Accelerator<T> {
    /// Starts to compute the root to which `proof` leads from an `n`-byte digest.
    pub fn start_root<'a>(
        &'a mut self,
        tree: &Tree,
        signature: &'a mut dyn Source,
        proof: Proof,
        digest: &[u8],
    ) -> Result<Pending<'a, T>, Error<T::Error>> {
        let command = self.prepare_verify(tree, signature, proof, digest, None)?;
        Pending::start(self, command)
    }

    /// Starts to compute the root to which `proof` leads from a message, of less than 256 MiB, and
    /// the signature's `n`-byte randomizer.
    pub fn start_message_root<'a>(
        &'a mut self,
        tree: &Tree,
        signature: &'a mut dyn Source,
        proof: Proof,
        preamble: Preamble,
        randomizer: &'a [u8],
        message: &'a [u8],
    ) -> Result<Pending<'a, T>, Error<T::Error>> {
        let message = Message { index: preamble.index, randomizer, bytes: message };
        let command = self.prepare_verify(tree, signature, proof, preamble.root, Some(message))?;
        Pending::start(self, command)
    }

    fn compute_root(
        &mut self,
        tree: &Tree,
        signature: &mut dyn Source,
        proof: Proof,
        value: &[u8],
        message: Option<Message>,
        root: &mut [u32; 8],
    ) -> Outcome<T> {
        let command =
            &mut self.prepare_verify::<dyn Source>(tree, signature, proof, value, message)?;
        self.execute(command, Output::Words(&mut root[..tree.params().n() / 4]))
    }

    /// Advances chains, as many to a command as `records` has room for.
    fn run_chains(
        &mut self,
        tree: &Tree,
        job: Chains,
        values: &mut [u8],
        records: &mut [u8],
    ) -> Outcome<T> {
        let params = tree.params();
        let n = tree.params().n();
        self.capabilities().admit(params)?;
        let size = if job.seed.is_some() { DESCRIPTOR } else { DESCRIPTOR + n };
        let batch = (records.len() / size).min(ladder::MAX_CHAINS);
        let mut chains = job.first..=u16::MAX;
        for (spans, values) in job.spans.chunks(batch).zip(values.chunks_mut(batch * n)) {
            match job.seed {
                Some(seed) => self.open_with_seed(tree, seed)?,
                None => self.open_on_tree(tree)?,
            }
            const { assert!(regs::COUNT == regs::LEAF + 4) };
            self.write_all(regs::LEAF, &[job.leaf, spans.len() as u32])?;
            let records = &mut records[..spans.len() * size];
            let parts = records.chunks_exact_mut(size).zip(spans).zip(values.chunks_exact(n));
            for (((record, span), value), chain) in parts.zip(&mut chains) {
                let [high, low] = chain.to_be_bytes();
                record[..DESCRIPTOR].copy_from_slice(&[high, low, span.from, span.to]);
                record[DESCRIPTOR..].copy_from_slice(&value[..size - DESCRIPTOR]);
            }
            let blocks = step_blocks(params, spans.len() as u64 * (u64::from(params.steps()) + 1));
            let words = spans.len() * n / 4;
            let command = &mut Command::new(Opcode::Chains, Input::bytes(records), words, blocks);
            command.variant = job.seed.is_some();
            let result = self.run(command, values);
            // `zeroize` would store each byte by itself.
            records.fill(0);
            zeroize::optimization_barrier(records);
            result?;
        }
        Ok(())
    }

    /// Joins pairs of nodes, as many to a command as `parents` has room for.
    fn run_joins(
        &mut self,
        tree: &Tree,
        job: Joins,
        nodes: &mut [u8],
        parents: &mut [u32],
    ) -> Outcome<T> {
        let params = tree.params();
        let n = params.n();
        let pairs = nodes.len() / (2 * n);
        let batch = parents.len() / NODE_WORDS;
        for done in (0..pairs).step_by(batch) {
            let count = batch.min(pairs - done);
            self.open_on_tree(tree)?;
            const { assert!(regs::FLOOR == regs::LEAF + 8) };
            self.write_all(
                regs::LEAF,
                &[job.l_tree.unwrap_or(0), count as u32, job.height.into()],
            )?;
            self.write(regs::POSITION, job.first.saturating_add(done as u32))?;
            let input = Input::bytes(&nodes[2 * done * n..][..2 * count * n]);
            let parents = &mut parents[..count * n / 4];
            let blocks = step_blocks(params, count as u64);
            let command = &mut Command::new(Opcode::Joins, input, parents.len(), blocks);
            command.variant = job.l_tree.is_some();
            self.execute(command, Output::Words(parents))?;
            store(parents, &mut nodes[done * n..][..count * n]);
        }
        Ok(())
    }

    /// Whether the message would have to crawl through the data window, or not fit at all, if it
    /// went in one command with the signature.
    fn needs_separate_hash(&mut self, message: &[u8], signature: &impl Source) -> bool {
        if message.len() > MAX_INPUT {
            return true;
        }
        // A device that may be busy may also be reading what is mapped now.
        if message.len() <= SHORT_MESSAGE || !self.idle {
            return false;
        }
        let whole = signature.mapped(0, signature.len()).filter(|_| self.capabilities().dma);
        let reached = |bytes| self.transport.map(bytes).is_some();
        let together = whole.is_some_and(|whole| [message, whole].into_iter().all(reached));
        self.unmap();
        !together
    }
}

impl<T: Transport> HashEngine for Accelerator<T> {
    type Error = Error<T::Error>;
    type Stream = Stream;
    const BATCH: bool = true;
    const OVERLAPS_IMAGE: bool = true;

    fn serves(&self, params: TreeParams) -> bool {
        self.capabilities().admit(params).is_ok()
    }

    fn takes_secrets(&self) -> bool {
        self.check_secrets_allowed().is_ok()
    }

    fn expect_secrets(&mut self) {
        self.needs_wipe = true;
    }

    #[inline(always)]
    fn begin(&mut self, hash: HashFn) -> Outcome<T, Stream> {
        Stream::begin(self.device(), hash)
    }

    fn update(&mut self, stream: &mut Stream, bytes: &[u8]) -> Outcome<T> {
        self.update_hash(stream, bytes)
    }

    fn update_from(
        &mut self,
        stream: &mut Stream,
        source: &mut impl Source,
        range: Range<usize>,
    ) -> Result<usize, VerifyError<Self::Error>> {
        self.update_hash_from(stream, source, range).map_err(Error::in_verification)
    }

    fn finish(&mut self, stream: &mut Stream, out: &mut [u8]) -> Outcome<T> {
        self.finish_hash(stream, out)
    }

    fn begin_image(&mut self, header: &[u8; 32], body: &[u8]) -> Outcome<T, bool> {
        self.open_image(header, body)
    }

    fn finish_image(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Outcome<T> {
        self.end_image(rest, digest)
    }

    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Outcome<T, Stream> {
        self.capabilities().admit(tree.params())?;
        let one_block = tree.id().first_chunk().filter(|_| tree.params().hash() == HashFn::Sha256);
        let Some(&id) = one_block else { return ladder::begin_prf(self, tree) };
        let state = match self.midstate {
            Some((known, state)) if known == id => state,
            _ => {
                let mut state = [0; 8];
                let stream = ladder::begin_prf(self, tree)?;
                self.compress(&mut state, false, stream.buffered())?;
                state
            }
        };
        self.midstate = Some((id, state));
        Ok(Stream::after_block(state))
    }

    fn tweak<P: Policy>(&mut self, tree: &Tree<P>, tweak: Tweak, data: &mut [u8]) -> Outcome<T> {
        let tree = &tree.any();
        self.capabilities().admit(tree.params())?;
        // An LMS join is one plain hash, which the device starts sooner than `JOINS`.
        let joins = self.capabilities().joins && tree.params().family() == Family::Xmss;
        match tweak {
            Tweak::Secret { leaf, chain } => {
                let mut seed = zeroize::Zeroizing::new([0; 32]);
                seed.iter_mut().zip(&*data).for_each(|(to, from)| *to = *from);
                let spans = &[Span::default()];
                let job = Chains { leaf, first: chain, spans, seed: Some(&*seed) };
                self.run_chains(tree, job, data, &mut [0; DESCRIPTOR])
            }
            Tweak::Step { leaf, chain, step } => {
                let spans = &[Span { from: step, to: step.wrapping_add(1) }];
                let job = Chains { leaf, first: chain, spans, seed: None };
                self.run_chains(tree, job, data, &mut [0; RECORD])
            }
            Tweak::Join { height, position } if joins => {
                self.run_joins(tree, Joins::in_tree(height, position), data, &mut [0; NODE_WORDS])
            }
            Tweak::LTree { leaf, height, position } if joins => {
                let job = Joins::in_l_tree(leaf, height, position);
                self.run_joins(tree, job, data, &mut [0; NODE_WORDS])
            }
            _ => ladder::tweak(self, tree, tweak, data),
        }
    }

    fn chains<P: Policy>(&mut self, tree: &Tree<P>, job: Chains, values: &mut [u8]) -> Outcome<T> {
        self.run_chains(&tree.any(), job, values, &mut [0; RECORDS])
    }

    fn joins<P: Policy>(&mut self, tree: &Tree<P>, job: Joins, nodes: &mut [u8]) -> Outcome<T> {
        if !self.capabilities().joins {
            return ladder::joins(self, tree, job, nodes);
        }
        self.capabilities().admit(tree.params())?;
        self.run_joins(&tree.any(), job, nodes, &mut [0; JOIN_BATCH * NODE_WORDS])
    }

    fn leaves(&mut self, tree: &Tree, seed: &[u8], leaves: &[u32], out: &mut [u8]) -> Outcome<T> {
        let params = tree.params();
        let n = tree.params().n();
        for (leaves, out) in leaves.chunks(LEAF_BATCH).zip(out.chunks_mut(LEAF_BATCH * n)) {
            let mut indices = [[0; 4]; LEAF_BATCH];
            indices.iter_mut().zip(leaves).for_each(|(index, leaf)| *index = leaf.to_be_bytes());
            self.open_with_seed(tree, seed)?;
            self.write(regs::COUNT, leaves.len() as u32)?;
            let input = Input::bytes(indices[..leaves.len()].as_flattened());
            let words = leaves.len() * n / 4;
            let blocks = leaf_blocks(params, leaves.len() as u64);
            self.run(&mut Command::new(Opcode::Leaves, input, words, blocks), out)?;
        }
        Ok(())
    }

    fn subtree(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        job: Subtree,
        report: &mut dyn FnMut(Node),
    ) -> Outcome<T> {
        let params = tree.params();
        let n = tree.params().n();
        let beyond =
            params.height().checked_sub(job.height).is_none_or(|up| job.position >> up > 0);
        if beyond {
            return Err(Error::Fault(Fault::Operand));
        }
        let floor = job.lowest.min(job.height);
        self.open_with_seed(tree, seed)?;
        const { assert!(regs::FLOOR == regs::LEAF + 8) };
        self.write_all(regs::LEAF, &[job.position << job.height, job.height.into(), floor.into()])?;
        let words = ((2 << (job.height - floor)) - 1) * (n / 4);
        let blocks = leaf_blocks(params, 1 << job.height);
        let command = &mut Command::new(Opcode::Subtree, Input::bytes(&[]), words, blocks);

        // Post-order: a right child is followed by its parent, a left one by the next at the floor.
        let mut height = floor;
        let mut position = job.position << (job.height - floor);
        let mut value = [[0; 4]; 8];
        let mut filled = 0;
        let mut take = |word: &u32| {
            value[filled] = word.to_be_bytes();
            filled = (filled + 1) % (n / 4);
            if filled == 0 {
                report(Node { height, position, value: &value.as_flattened()[..n] });
                if position & 1 == 1 {
                    position >>= 1;
                    height += 1;
                } else {
                    position = (position + 1) << (height - floor);
                    height = floor;
                }
            }
        };
        self.execute(command, Output::Each(&mut |words| words.iter().for_each(&mut take)))
    }

    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        value: &mut [u8],
    ) -> Result<(), VerifyError<Self::Error>> {
        let root = &mut [0; 8];
        self.compute_root(&tree.any(), signature, proof, value, None, root)
            .map_err(Error::in_verification)?;
        store(root, value);
        Ok(())
    }

    fn message_root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        (preamble, message): (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), VerifyError<Self::Error>> {
        if self.needs_separate_hash(message, signature) {
            return ladder::message_root(self, tree, signature, proof, (preamble, message), value);
        }
        let message = Message { index: preamble.index, randomizer: value, bytes: message };
        let root = &mut [0; 8];
        self.compute_root(&tree.any(), signature, proof, preamble.root, Some(message), root)
            .map_err(Error::in_verification)?;
        store(root, value);
        Ok(())
    }
}

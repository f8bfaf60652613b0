//! `--engine`: one type for whichever engine the user chose.

use std::num::NonZeroUsize;
use std::ops::Range;

use anyhow::{Error, Result, bail, ensure};
use hbs_core::engine::{Chains, Joins, Node, Preamble, Proof, Subtree, Tree, Tweak};
use hbs_core::{HashEngine, HashFn, Policy, SoftEngine, Source, TreeParams, VerifyError};
use hbs_simd::SimdEngine;

use crate::hardware::{Accelerator, LinkArgs};
use crate::output;

/// Lower trees are built in a moment, and get no progress bar.
const SLOW_HEIGHT: u8 = 12;

#[derive(clap::Args)]
pub struct EngineArgs {
    /// What does the hashing: auto (the fastest that this CPU has), soft,
    /// emu[:CORESxCHAINS[,keccak]], uio:DEVICE or probe:CHIP@ADDRESS
    #[arg(long, default_value = "auto")]
    engine: String,
    /// The most threads for building trees [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    link: LinkArgs,
}

impl EngineArgs {
    pub fn open(&self) -> Result<Engine> {
        Ok(match self.engine.to_lowercase().as_str() {
            "auto" => {
                let engine = SimdEngine::new();
                let threads = self.threads.unwrap_or(engine.threads());
                Engine::Simd(Box::new(engine.with_threads(threads)))
            }
            "soft" => Engine::Soft(Box::default()),
            other => match self.link.open(&self.engine)? {
                Some(accelerator) => Engine::Accelerator(Box::new(accelerator)),
                None => bail!("there is no engine `{other}`; choose auto, soft, emu, uio or probe"),
            },
        })
    }

    /// An engine that may be given a key's seed.
    pub fn open_for_secrets(&self) -> Result<Engine> {
        let engine = self.open()?;
        if let Engine::Accelerator(accelerator) = &engine {
            ensure!(
                accelerator.capabilities().signer,
                "this accelerator was built to verify only, and takes no seed; choose another engine"
            );
            ensure!(
                accelerator.takes_secrets(),
                "the seed would cross wires outside the chip; give --allow-secrets-off-chip, or \
                 choose another engine"
            );
        }
        Ok(engine)
    }
}

/// Declares the engines, and `each!` and `paired!`, which run one expression on any of them.
macro_rules! engines {
    ($($name:ident($engine:ty)),* $(,)?) => {
        pub enum Engine {
            $($name(Box<$engine>)),*
        }

        #[allow(clippy::large_enum_variant, reason = "a stream is made for each hash")]
        pub enum Stream {
            $($name(<$engine as HashEngine>::Stream)),*
        }

        macro_rules! each {
            ($this:expr, |$inner:ident, $wrap:pat_param| $body:expr) => {
                match $this {
                    $(Engine::$name($inner) => {
                        let $wrap = Stream::$name;
                        $body
                    })*
                }
            };
        }

        macro_rules! paired {
            ($this:expr, |$inner:ident, $stream:ident| $body:expr) => {
                match ($this, $stream) {
                    $((Engine::$name($inner), Stream::$name($stream)) => Ok($body?),)*
                    _ => bail!("a hash was begun on another engine"),
                }
            };
        }
    };
}

engines!(Soft(SoftEngine), Simd(SimdEngine), Accelerator(Accelerator));

impl Engine {
    /// Tells the user the cycles that an accelerator has taken.
    pub fn report_cycles(&self) {
        if let Some(cycles) = self.cycles() {
            output::note(format_args!("accelerator: {cycles} cycles"));
        }
    }

    /// The cycles that an accelerator has taken, if this is one and counts them.
    pub fn cycles(&self) -> Option<u64> {
        match self {
            Self::Accelerator(accelerator) => accelerator.transport().cycles(),
            _ => None,
        }
    }
}

fn widen<E: Into<Error>>(error: VerifyError<E>) -> VerifyError<Error> {
    match error {
        VerifyError::Rejected(why) => VerifyError::Rejected(why),
        VerifyError::Unsupported(tree) => VerifyError::Unsupported(tree),
        VerifyError::Engine(error) => VerifyError::Engine(error.into()),
        _ => VerifyError::Read(hbs_core::ReadError),
    }
}

impl HashEngine for Engine {
    type Error = Error;
    type Stream = Stream;
    const BATCH: bool = true;
    const OVERLAPS_IMAGE: bool = true;

    fn serves(&self, params: TreeParams) -> bool {
        each!(self, |engine, _| engine.serves(params))
    }

    fn takes_secrets(&self) -> bool {
        each!(self, |engine, _| engine.takes_secrets())
    }

    fn expect_secrets(&mut self) {
        if let Self::Accelerator(accelerator) = self {
            accelerator.transport_mut().wipe_on_signal();
        }
        each!(self, |engine, _| engine.expect_secrets())
    }

    fn begin(&mut self, hash: HashFn) -> Result<Stream> {
        each!(self, |engine, wrap| Ok(wrap(engine.begin(hash)?)))
    }

    fn update(&mut self, stream: &mut Stream, bytes: &[u8]) -> Result<()> {
        paired!(self, |engine, stream| engine.update(stream, bytes))
    }

    /// Only an accelerator reads a source itself.
    fn update_from(
        &mut self,
        stream: &mut Stream,
        source: &mut impl Source,
        range: Range<usize>,
    ) -> Result<usize, VerifyError<Error>> {
        match (self, stream) {
            (Self::Accelerator(engine), Stream::Accelerator(stream)) => {
                engine.update_from(stream, source, range).map_err(widen)
            }
            _ => Ok(0),
        }
    }

    fn finish(&mut self, stream: &mut Stream, out: &mut [u8]) -> Result<()> {
        paired!(self, |engine, stream| engine.finish(stream, out))
    }

    fn begin_image(&mut self, header: &[u8; 32], body: &[u8]) -> Result<bool> {
        each!(self, |engine, _| Ok(engine.begin_image(header, body)?))
    }

    fn finish_image(&mut self, rest: &[u8], digest: &mut [u8; 32]) -> Result<()> {
        each!(self, |engine, _| Ok(engine.finish_image(rest, digest)?))
    }

    fn begin_prf<P: Policy>(&mut self, tree: &Tree<P>) -> Result<Stream> {
        each!(self, |engine, wrap| Ok(wrap(engine.begin_prf(tree)?)))
    }

    fn tweak<P: Policy>(&mut self, tree: &Tree<P>, tweak: Tweak, data: &mut [u8]) -> Result<()> {
        each!(self, |engine, _| Ok(engine.tweak(tree, tweak, data)?))
    }

    fn chains<P: Policy>(&mut self, tree: &Tree<P>, job: Chains, values: &mut [u8]) -> Result<()> {
        each!(self, |engine, _| Ok(engine.chains(tree, job, values)?))
    }

    fn joins<P: Policy>(&mut self, tree: &Tree<P>, job: Joins, nodes: &mut [u8]) -> Result<()> {
        each!(self, |engine, _| Ok(engine.joins(tree, job, nodes)?))
    }

    fn leaves(&mut self, tree: &Tree, seed: &[u8], leaves: &[u32], out: &mut [u8]) -> Result<()> {
        each!(self, |engine, _| Ok(engine.leaves(tree, seed, leaves, out)?))
    }

    fn subtree(
        &mut self,
        tree: &Tree,
        seed: &[u8],
        job: Subtree,
        report: &mut dyn FnMut(Node),
    ) -> Result<()> {
        let bar = output::progress(job.height >= SLOW_HEIGHT, 1 << job.height, "leaves");
        let report = &mut |node: Node| {
            if node.height == job.lowest {
                bar.inc(1 << node.height);
            }
            report(node);
        };
        each!(self, |engine, _| Ok(engine.subtree(tree, seed, job, report)?))
    }

    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        value: &mut [u8],
    ) -> Result<(), VerifyError<Error>> {
        each!(self, |engine, _| engine.root(tree, signature, proof, value).map_err(widen))
    }

    fn message_root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        signature: &mut impl Source,
        proof: Proof,
        message: (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), VerifyError<Error>> {
        each!(self, |engine, _| {
            engine.message_root(tree, signature, proof, message, value).map_err(widen)
        })
    }
}

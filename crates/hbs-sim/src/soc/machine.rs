//! Loads the system's RAM, runs it, and reads its mailbox.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use hbs_core::SoftEngine;
use hbs_core::engine::Rung;
use hbs_emu::Hardware;
use hbs_sim::{Design, Verilated, root};
use hbs_soc_shared::{Engine, Job, Letter, Task, layout, work};

use super::sample::{Sample, Signed};

/// No job takes this long.
const MAX_CYCLES: u64 = 200_000_000;
/// The length of the message on which the software engines are compared.
const TRIAL_BYTES: usize = 1024;

/// What the firmware hashes with, and the highest level of work that it gives the accelerator.
#[derive(Clone, Copy)]
pub struct Setup {
    pub engine: Engine,
    pub rung: Rung,
}

impl Setup {
    pub const ACCELERATOR: Self = Self::uncapped(Engine::Interrupt);

    pub const fn uncapped(engine: Engine) -> Self {
        Self { engine, rung: Rung::Whole }
    }
}

/// One run: a program of the firmware, and what the host loads beside it.
struct Run<'a> {
    program: &'a str,
    job: Job,
    key: &'a [u8],
    signature: &'a [u8],
    slot: &'a [u8],
}

impl<'a> Run<'a> {
    /// The benchmark, with the key of `sample` and a message in the slot.
    fn bench(setup: Setup, task: Task, sample: &'a Sample, slot: &'a [u8]) -> Self {
        let key = sample.public.as_bytes();
        let job = Job {
            task,
            engine: setup.engine,
            rung: setup.rung,
            scheme: sample.public.scheme(),
            key_len: key.len() as u32,
            signature_len: 0,
            size: slot.len() as u32,
        };
        Self { program: "bench", job, key, signature: &[], slot }
    }
}

pub struct Outcome {
    pub last_letter: Letter,
    /// As the CPU counted them.
    pub cycles: u32,
    pub dma_reads: u64,
    pub interrupts: u64,
}

pub struct Machine {
    pub hardware: Hardware,
    cpu: PathBuf,
    firmware: PathBuf,
}

impl Machine {
    pub fn new(hardware: Hardware) -> Result<Self> {
        let path = |name| env::var_os(name).context("run this as `cargo xtask soc`");
        Ok(Self {
            hardware,
            cpu: path("HBS_VEXRISCV")?.into(),
            firmware: path("HBS_FIRMWARE")?.into(),
        })
    }

    pub fn program(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.firmware.join(name)).with_context(|| format!("reading the firmware `{name}`"))
    }

    /// Runs a program from reset until its last letter.
    fn run(&self, run: &Run) -> Result<Outcome> {
        let mut design = Design::new("hbs_soc", &self.hardware)?;
        design.sources.extend([self.cpu.clone(), root().join("rtl/soc/hbs_soc.sv")]);
        design.parameters.push(("ACCELERATOR", run.job.engine.is_accelerator().into()));
        let sim = &mut Verilated::new(&design)?;

        let [_, load, word, data] = sim.pins("", "rst_ni load_i load_word_i load_data_i")?;
        sim.set(load, true);
        for (address, bytes) in [
            (layout::PROGRAM, &self.program(run.program)?[..]),
            (layout::JOB, run.job.to_words().map(u32::to_le_bytes).as_flattened()),
            (layout::KEY, run.key),
            (layout::SIGNATURE, run.signature),
            (layout::SLOT, run.slot),
        ] {
            for (at, bytes) in (address / 4..).zip(bytes.chunks(4)) {
                let mut padded = [0; 4];
                padded[..bytes.len()].copy_from_slice(bytes);
                sim.set(word, at);
                sim.set(data, u32::from_le_bytes(padded));
                sim.tick();
            }
        }
        sim.set(load, false);
        read_mailbox(sim)
    }

    /// Runs the bootloader on `image`.
    pub fn boot(&self, setup: Setup, sample: &Sample, image: &[u8]) -> Result<Outcome> {
        self.run(&Run { program: "boot", ..Run::bench(setup, Task::Verify, sample, image) })
    }

    /// The cycles to verify one of the sample's signatures.
    pub fn verify(&self, setup: Setup, sample: &Sample, signed: &Signed) -> Result<u32> {
        let mut run = Run::bench(setup, Task::Verify, sample, &signed.message);
        run.signature = &signed.signature;
        run.job.signature_len = signed.signature.len() as u32;
        let outcome = self.run(&run)?;
        let accepted = matches!(outcome.last_letter, Letter::Done(_));
        ensure!(accepted, "a good {} signature was refused", sample.name);
        Ok(outcome.cycles)
    }

    /// The cycles of one of [`work`]'s jobs, whose result is checked.
    pub fn work(&self, setup: Setup, sample: &Sample, task: Task, size: usize) -> Result<u32> {
        let message: Vec<_> = (0..size).map(|at| at as u8).collect();
        let run = Run::bench(setup, task, sample, &message);
        let outcome = self.run(&run)?;
        let key = sample.public.verifying_key();
        let Ok(expected) = work::run(&mut SoftEngine::new(), &run.job, &key, &message);
        ensure!(outcome.last_letter == Letter::Done(expected), "the firmware's result is wrong");
        Ok(outcome.cycles)
    }

    /// Whichever software SHA-256 is faster on this CPU.
    pub fn best_software(&self, sample: &Sample) -> Result<Setup> {
        let [unrolled, looped] = [Engine::Unrolled, Engine::Looped].map(Setup::uncapped);
        let cycles = |setup| self.work(setup, sample, Task::Hash, TRIAL_BYTES);
        Ok(if cycles(unrolled)? < cycles(looped)? { unrolled } else { looped })
    }
}

/// Releases the reset, and runs the system until the firmware's last letter.
fn read_mailbox(sim: &mut Verilated) -> Result<Outcome> {
    let [valid, data, dma, irq] = sim.pins("", "mail_valid_o mail_data_o dma_read_o irq_o")?;
    sim.reset()?;

    let mut cycles = 0;
    let mut dma_reads = 0;
    let mut interrupts = 0;
    let mut irq_was_high = false;
    let mut first_word = None;
    while sim.now() < MAX_CYCLES {
        sim.tick();
        dma_reads += sim.get(dma);
        interrupts += u64::from(sim.is(irq) && !irq_was_high);
        irq_was_high = sim.is(irq);
        if !sim.is(valid) {
            continue;
        }
        let word = sim.get(data) as u32;
        let Some(kind) = first_word.take() else {
            first_word = Some(word);
            continue;
        };
        match Letter::from_words([kind, word]).context("the firmware sent an unknown letter")? {
            Letter::Cycles(count) => cycles = count,
            Letter::Failed(failure) => bail!("the firmware failed: {failure:?}"),
            last_letter => return Ok(Outcome { last_letter, cycles, dma_reads, interrupts }),
        }
    }
    bail!("the firmware did not finish in {MAX_CYCLES} cycles")
}

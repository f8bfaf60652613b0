//! Loads the system's RAM, runs it, and reads its mailbox.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use hbs_core::engine::Rung;
use hbs_core::{PublicKey, SoftEngine};
use hbs_emu::Hardware;
use hbs_sim::{Design, Verilated, root};

use super::layout::{self, Job, engine, mail, task};
use super::sample::Sample;
use super::work;

/// No job takes this long.
const MAX_CYCLES: u64 = 200_000_000;

/// What the firmware hashes with.
#[derive(Clone, Copy)]
pub struct Engine {
    pub mode: u32,
    pub rung: Rung,
}

impl Engine {
    pub const ACCELERATOR: Self = Self::new(engine::INTERRUPT);

    pub const fn new(mode: u32) -> Self {
        Self { mode, rung: Rung::Whole }
    }
}

pub struct Outcome {
    /// The last letter's kind and value.
    pub letter: (u32, u32),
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
    pub fn run(
        &self,
        program: &str,
        engine: Engine,
        job: Job,
        key: &PublicKey,
        signature: &[u8],
        slot: &[u8],
    ) -> Result<Outcome> {
        let mut design = Design::new("hbs_soc", &self.hardware)?;
        design.sources.extend([self.cpu.clone(), root().join("rtl/soc/hbs_soc.sv")]);
        design.parameters.push(("ACCELERATOR", (engine.mode >= engine::INTERRUPT).into()));
        let sim = &mut Verilated::new(&design)?;

        let rung = Rung::ALL.iter().position(|&rung| rung == engine.rung).unwrap_or(0) as u32;
        let lengths = [key.as_bytes().len() as u32, signature.len() as u32];
        let job = [job.task, engine.mode, rung, job.xmss, lengths[0], lengths[1], job.size];
        const { assert!(size_of::<Job>() == 7 * 4) };
        let [_, load, word, data] = sim.pins("", "rst_ni load_i load_word_i load_data_i")?;
        for (address, bytes) in [
            (0, &self.program(program)?[..]),
            (layout::JOB, job.map(u32::to_le_bytes).as_flattened()),
            (layout::KEY, key.as_bytes()),
            (layout::SIGNATURE, signature),
            (layout::SLOT, slot),
        ] {
            for (at, bytes) in (address / 4..).zip(bytes.chunks(4)) {
                sim.set(load, true);
                sim.set(word, at);
                sim.set(
                    data,
                    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)),
                );
                sim.tick();
            }
        }
        sim.set(load, false);
        let [valid, letter, dma, irq] =
            sim.pins("", "mail_valid_o mail_data_o dma_read_o irq_o")?;
        sim.reset()?;

        let mut outcome = Outcome { letter: (0, 0), cycles: 0, dma_reads: 0, interrupts: 0 };
        let (mut kind, mut raised) = (None, false);
        while sim.now() < MAX_CYCLES {
            sim.tick();
            outcome.dma_reads += sim.get(dma);
            outcome.interrupts += u64::from(sim.is(irq) && !raised);
            raised = sim.is(irq);
            if sim.is(valid) {
                match (kind.take(), sim.get(letter) as u32) {
                    (None, word) => kind = Some(word),
                    (Some(mail::CYCLES), cycles) => outcome.cycles = cycles,
                    (Some(mail::FAILED), code) => bail!("the firmware failed with code {code}"),
                    (Some(kind), value) => return Ok(Outcome { letter: (kind, value), ..outcome }),
                }
            }
        }
        bail!("the firmware did not finish in {MAX_CYCLES} cycles")
    }

    /// The cycles to verify the sample's typical signature, or its slowest.
    pub fn verify(&self, engine: Engine, sample: &Sample, slowest: bool) -> Result<u32> {
        let (message, signature) = if slowest { &sample.slowest } else { &sample.typical };
        let job = sample.job(task::VERIFY, message.len());
        let outcome = self.run("bench", engine, job, &sample.public, signature, message)?;
        ensure!(outcome.letter.0 == mail::DONE, "a good {} signature was refused", sample.name);
        Ok(outcome.cycles)
    }

    /// The cycles of one of [`work`]'s jobs, whose result is checked.
    pub fn work(&self, engine: Engine, sample: &Sample, task: u32, size: usize) -> Result<u32> {
        let (job, key) = (sample.job(task, size), sample.public.verifying_key());
        let message: Vec<_> = (0..size).map(|at| at as u8).collect();
        let outcome = self.run("bench", engine, job, &sample.public, &[], &message)?;
        let Ok(expected) = work::run(&mut SoftEngine::new(), &job, &key, &message);
        ensure!(outcome.letter == (mail::DONE, expected), "the firmware's result is wrong");
        Ok(outcome.cycles)
    }

    /// Whichever software SHA-256 is faster on this CPU.
    pub fn best_software(&self, sample: &Sample) -> Result<Engine> {
        let (unrolled, looped) = (Engine::new(engine::UNROLLED), Engine::new(engine::LOOPED));
        let cycles = |engine| self.work(engine, sample, task::HASH, 1024);
        Ok(if cycles(unrolled)? < cycles(looped)? { unrolled } else { looped })
    }
}

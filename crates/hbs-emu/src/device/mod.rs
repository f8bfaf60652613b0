//! The accelerator at its ports, equal to `rtl/core/` in every cycle.
//!
//! Each module mirrors one of the RTL's. Cycles in which something moves are stepped one at a time;
//! when every unit waits, time jumps to the next core or memory event.
//!
//! ```
//! use hbs_emu::Hardware;
//! use hbs_emu::device::{Device, Memory, Reply};
//! use hbs_hal::regs;
//!
//! struct Zeros;
//! impl Memory for Zeros {
//!     fn read(&mut self, _: u32) -> Reply {
//!         Reply { data: Some(0), ..Reply::default() }
//!     }
//! }
//!
//! let mut device = Device::new(&Hardware::new(1, 1), Zeros)?;
//! device.write(regs::CONFIG, regs::config::IRQ_DONE.put(1));
//! assert!(device.run_until_irq(20_000), "the wipe after reset ends");
//! device.write(regs::DATA_LEN, 64);
//! device.write(regs::COMMAND, regs::Opcode::Hash as u32 | regs::command::DMA.put(1));
//! assert!(device.run_until_irq(1_000));
//! assert_eq!(device.read(regs::DATA_OUT), 0xda56_98be);
//! # Ok::<(), hbs_emu::ConfigError>(())
//! ```

mod arbiter;
mod bus;
mod cores;
mod dispatcher;
mod dma;
mod engine;
mod fifo;
mod guard;
mod image;
mod memory;
mod mover;
mod sequencer;
mod sole;
mod trace;

use std::collections::VecDeque;

use hbs_hal::regs::{self, Fault, Opcode, caps, command, config, control, status};
use hbs_microcode::isa::Put;

pub use memory::{Memory, Reply};
// For this repository's tools and tests. They follow the RTL's inner structure, and change with it.
#[doc(hidden)]
pub use {
    memory::DmaPort,
    trace::{Event, JobKind, Stall, Stats},
};

use crate::{ConfigError, Hardware};
use arbiter::Arbiter;
use dma::{Dma, Port};
use engine::{Engine, Inputs, Outputs};
use fifo::Fifo;
use guard::Guard;
use image::ImageCore;

const INPUT_WORDS: usize = 32;
const OUTPUT_WORDS: usize = 1024;
const VERIFY_ONLY_OUTPUT_WORDS: usize = 32;
/// The bits of a byte offset that choose a register.
const OFFSET_MASK: u16 = 0x1fc;
/// The bits of a chain's number that the hash bus carries.
const CHAIN_MASK: u16 = 0x1ff;
/// The seed stands before step 0 of a chain, and LMS hashes it with this step number.
const SEED_STEP: u8 = 0xff;
const LAST_OPERAND: u16 = regs::POSITION;

/// The parameter set of the running command.
#[derive(Clone, Copy, Default)]
struct Mode {
    xmss: bool,
    n24: bool,
    w: u32,
}

impl Mode {
    fn words(self) -> usize {
        if self.n24 { 6 } else { 8 }
    }
}

#[derive(Clone, Copy)]
struct Job {
    kind: JobKind,
    chain: u16,
    from: u8,
    /// For a join, the height of its inputs.
    to: u8,
}

/// The microprogram's entry points, by address.
#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Command,
    Fault,
    Wipe,
}

#[derive(Clone, Copy)]
enum Access {
    None,
    Read(u16),
    Write(u16, u32),
}

/// An accelerator whose DMA port reads from `M`.
pub struct Device<M> {
    hardware: Hardware,
    now: u64,
    engine: Engine,
    dma: Dma,
    image: Option<ImageCore>,
    arbiter: Arbiter,
    port: DmaPort<M>,
    input: Fifo,
    output: Fifo,
    guard: Guard,
    sideload: VecDeque<u32>,
    config: u32,
    command: u32,
    cycles: u32,
    fault: u32,
    /// This cycle resets every unit, and the microprogram continues there.
    flush: Option<Entry>,
    busy: bool,
    wiping: bool,
    done: bool,
    misuse: bool,
}

impl<M: Memory> Device<M> {
    /// A device in its first cycle after reset, busy wiping its memories.
    pub fn new(hardware: &Hardware, memory: M) -> Result<Self, ConfigError> {
        hardware.check()?;
        Ok(Self {
            hardware: *hardware,
            now: 0,
            engine: Engine::new(*hardware),
            dma: Dma::default(),
            image: hardware.image_core.then(ImageCore::new),
            arbiter: Arbiter::default(),
            port: DmaPort::new(memory),
            input: Fifo::default(),
            output: Fifo::default(),
            guard: Guard::default(),
            sideload: VecDeque::new(),
            config: 0,
            command: 0,
            cycles: 0,
            fault: 0,
            flush: Some(Entry::Wipe),
            busy: true,
            wiping: true,
            done: false,
            misuse: false,
        })
    }

    /// Reads the register at a byte offset. It takes one cycle, and gives the value in that cycle.
    pub fn read(&mut self, offset: u16) -> u32 {
        let value = self.register(offset & OFFSET_MASK);
        self.tick(Access::Read(offset & OFFSET_MASK));
        value
    }

    /// Writes the register at a byte offset. It takes one cycle.
    pub fn write(&mut self, offset: u16, value: u32) {
        self.tick(Access::Write(offset & OFFSET_MASK, value));
    }

    /// Lets `cycles` pass.
    pub fn run(&mut self, cycles: u64) {
        self.advance(cycles, false);
    }

    /// Runs until the interrupt is raised, but for at most `cycles`. Returns the interrupt.
    pub fn run_until_irq(&mut self, cycles: u64) -> bool {
        self.advance(cycles, true);
        self.irq()
    }

    /// The interrupt line.
    pub fn irq(&self) -> bool {
        (config::IRQ_DONE.is_set(self.config) && self.done)
            || (config::IRQ_OUTPUT.is_set(self.config) && self.output.level() > 0)
            || self.image.as_ref().is_some_and(ImageCore::irq)
    }

    /// Cycles since reset.
    pub fn cycle(&self) -> u64 {
        self.now
    }

    /// The memory behind the DMA port.
    pub fn memory_mut(&mut self) -> &mut M {
        self.port.memory_mut()
    }

    /// Queues words at the sideload port.
    pub fn sideload(&mut self, words: &[u32]) {
        self.sideload.extend(words);
    }

    /// Starts or stops recording the hash bus, and drops what was recorded.
    #[doc(hidden)]
    pub fn record_trace(&mut self, record: bool) {
        self.engine.bus.trace = record.then(Vec::new);
    }

    /// Takes the recorded events of the cycles that have passed.
    #[doc(hidden)]
    pub fn take_trace(&mut self) -> Vec<Event> {
        let Some(trace) = &mut self.engine.bus.trace else { return Vec::new() };
        let current = trace.split_off(trace.partition_point(|event| event.cycle() < self.now));
        std::mem::replace(trace, current)
    }

    /// Takes the statistics, and counts from zero again.
    #[doc(hidden)]
    pub fn take_stats(&mut self) -> Stats {
        let zero = Stats { core_busy: vec![0; self.hardware.cores as usize], ..Stats::default() };
        std::mem::replace(&mut self.engine.bus.stats, zero)
    }

    /// With a value, nothing is hashed: every job gives that value, in its usual time. It is thus
    /// also the digest of any message, and sets the lengths of the chains.
    #[doc(hidden)]
    pub fn set_fixed_hash(&mut self, hash: Option<[u32; 8]>) {
        self.engine.bus.fixed_hash = hash;
    }

    /// Flips bits in one copy of the signer's index, as a glitch would.
    #[doc(hidden)]
    pub fn upset_index(&mut self, bits: u32) {
        self.guard.index ^= bits & self.index_mask();
    }

    fn index_mask(&self) -> u32 {
        if self.hardware.verify_only { 0 } else { (2 << self.hardware.max_height) - 1 }
    }

    fn register(&self, offset: u16) -> u32 {
        let hardware = self.hardware;
        match offset {
            regs::ID => {
                regs::id::MAGIC.put(regs::ID_MAGIC_RESET)
                    | regs::id::VERSION.put(regs::ID_VERSION_RESET)
            }
            regs::CAPS => {
                caps::CORES.put(hardware.cores)
                    | caps::CHAINS.put(hardware.chains)
                    | caps::MAX_HEIGHT.put(hardware.max_height)
                    | caps::BDS_K.put(hardware.bds_k)
                    | caps::LMS.put(hardware.lms.into())
                    | caps::XMSS.put(hardware.xmss.into())
                    | caps::SIGNER.put((!hardware.verify_only).into())
                    | caps::KECCAK.put(hardware.is_keccak().into())
                    | caps::NO_DMA.put((!hardware.dma).into())
                    | caps::IMAGE_CORE.put(hardware.image_core.into())
                    | caps::LANES.put(hardware.lanes.into())
                    | caps::JOINS.put(1)
            }
            regs::CONFIG => self.config,
            regs::STATUS => {
                status::BUSY.put(self.busy.into())
                    | status::DONE.put(self.done.into())
                    | status::MISUSE.put(self.misuse.into())
                    | status::KEY_LOADED.put(self.guard.loaded.into())
                    | status::KEY_READY.put(self.guard.ready.into())
                    | status::LOCKED.put(self.guard.locked.into())
                    | status::FAULT.put(self.fault)
                    | status::IN_FREE.put((INPUT_WORDS - self.input.used()) as u32)
                    | status::OUT_LEVEL.put(self.output.level() as u32)
            }
            regs::CYCLES => self.cycles,
            regs::INDEX => self.guard.index,
            regs::DATA_OUT => self.output.head().unwrap_or(0),
            _ => self.image.as_ref().map_or(0, |image| image.register(offset)),
        }
    }

    fn advance(&mut self, cycles: u64, until_irq: bool) {
        let end = self.now.saturating_add(cycles);
        while self.now < end && !(until_irq && self.irq()) {
            let (changed, stall) = self.tick(Access::None);
            if !changed {
                let next = self.engine.bus.next_event(self.now).min(self.port.next_event(self.now));
                self.pass(next.min(end) - self.now, stall);
            }
        }
    }

    fn pass(&mut self, cycles: u64, stall: Option<Stall>) {
        self.now += cycles;
        if self.busy {
            self.cycles = self.cycles.wrapping_add(cycles as u32);
            let stats = &mut self.engine.bus.stats;
            stats.busy += cycles;
            if let Some(cause) = stall {
                stats.stalls[cause as usize] += cycles;
            }
        }
    }

    /// One cycle. Returns whether anything but time changed, and what the sequencer waited for.
    #[inline(always)]
    fn tick(&mut self, access: Access) -> (bool, Option<Stall>) {
        let now = self.now;
        let flush = self.flush.take();
        let dma_error = self.dma.error;
        let uses_dma = command::DMA.is_set(self.command);
        let out = match flush {
            Some(entry) => {
                self.engine.flush(now, entry as usize);
                Outputs { changed: true, ..Outputs::default() }
            }
            None => self.engine.tick(&self.inputs()),
        };
        let (port, image_changed) = self.tick_port(access);
        let (mut changed, fetched) = self.dma.tick(port, flush.is_some());
        changed |= image_changed;

        let window = self.busy && !uses_dma && !self.wiping && self.input.used() < INPUT_WORDS;
        let written = match access {
            Access::Write(regs::DATA_IN, word) if window => Some(word),
            _ => None,
        };
        let popped = matches!(access, Access::Read(regs::DATA_OUT)) && self.output.level() > 0;
        let misused = match access {
            Access::Write(regs::DATA_IN, _) => !window,
            Access::Read(regs::DATA_OUT) => !popped,
            Access::Write(regs::COMMAND | regs::SCHEME..=LAST_OPERAND, _) => self.busy,
            _ => false,
        };
        changed |= self.input.tick(fetched.or(written), out.pop_input);
        changed |= self.output.tick(out.output, popped);
        self.dma.reserved -= u32::from(out.pop_input && uses_dma);
        if out.pop_sideload {
            self.sideload.pop_front();
        }
        if flush.is_some_and(|entry| entry != Entry::Command) {
            self.clear_queues();
        }

        let locks = self.guard.mismatch() && !self.guard.locked;
        let refusal = out.put.and_then(|(port, value)| self.serve(port, value));
        self.guard.locked |= locks;
        self.guard.open &= flush.is_none();
        let ends = matches!(out.put, Some((Put::End, _)));
        if self.wiping || matches!(out.put, Some((Put::KeyDrop, _))) {
            self.guard = Guard::default();
        }
        self.pass(1, out.stall);

        let mut fault = if uses_dma && !self.hardware.dma {
            Some(Fault::NoDma as u32)
        } else if dma_error {
            Some(Fault::Address as u32)
        } else {
            refusal
        };
        let mut entry = None;
        match access {
            Access::Write(regs::CONFIG, value) => self.config = value & 7,
            Access::Write(regs::COMMAND, value) if !self.busy => {
                self.command = value;
                entry = Some(Entry::Command);
                self.clear_queues();
            }
            Access::Write(regs::CONTROL, value) => {
                if control::ACKNOWLEDGE.is_set(value) {
                    self.done = false;
                    self.misuse = false;
                }
                fault = control::STOP.is_set(value).then_some(Fault::Aborted as u32).or(fault);
                entry = control::ZEROIZE.is_set(value).then_some(Entry::Wipe);
            }
            // Loading a key in the same cycle wins.
            Access::Write(regs::DURABLE, value) if !matches!(out.put, Some((Put::KeyLoad, _))) => {
                self.guard.durable = value & self.index_mask();
            }
            Access::Write(offset @ regs::SCHEME..=LAST_OPERAND, value) if !self.busy => {
                self.engine.write_operand(usize::from(offset - regs::SCHEME) / 4, value);
            }
            _ => {}
        }
        self.misuse |= misused;
        self.update_life_cycle(entry, fault, ends);
        (changed || out.changed || locks, out.stall)
    }

    /// One cycle of the DMA port, and of the image core that shares it. Returns the port as the
    /// engine sees it, and whether the image core is at work.
    #[inline(always)]
    fn tick_port(&mut self, access: Access) -> (Port, bool) {
        let request = self.dma.request();
        let Some(image) = &mut self.image else {
            return (Port::serve(&mut self.port, self.now, request), false);
        };
        let [engines, images] =
            self.arbiter.tick(&mut self.port, self.now, request, image.dma.request());
        (engines, image.tick(access, self.wiping, images))
    }

    fn inputs(&self) -> Inputs {
        // A wipe also waits for the image core's last read.
        let image_drains =
            self.wiping && self.image.as_ref().is_some_and(|image| !image.dma.idle());
        let opcode = command::OPCODE.get(self.command);
        let depth = if self.hardware.verify_only { VERIFY_ONLY_OUTPUT_WORDS } else { OUTPUT_WORDS };
        let room = self.output.used() < depth;
        Inputs {
            now: self.now,
            command: opcode | command::VARIANT.get(self.command) << 4,
            index: self.guard.index,
            key_state: self.guard.state(),
            dma_idle: self.dma.idle() && !image_drains,
            input: self.input.head(),
            sideload: self.sideload.front().copied(),
            output_ready: room && (opcode != Opcode::Sign as u32 || self.guard.open),
        }
    }

    /// Acts on a put that leaves the engine. Returns the fault that it raises.
    fn serve(&mut self, port: Put, value: u32) -> Option<u32> {
        match port {
            Put::DmaAddress => self.dma.set_address(value),
            Put::DmaLast if command::DMA.is_set(self.command) => self.dma.start(value),
            Put::KeyLoad => self.guard.load(value),
            Put::KeyReady => self.guard.ready = value != 0 && self.guard.loaded,
            Put::KeyTake if !self.guard.take() => {
                let fault = if self.guard.is_durable() { Fault::Locked } else { Fault::NotDurable };
                return Some(fault as u32);
            }
            Put::Fail => return Some(value),
            _ => {}
        }
        None
    }

    /// A command or wipe that the host starts comes before a fault, and a fault before the end.
    fn update_life_cycle(&mut self, entry: Option<Entry>, fault: Option<u32>, ends: bool) {
        if entry.is_some() {
            self.busy = true;
            self.done = false;
            self.fault = 0;
            self.cycles = 0;
            self.flush = entry;
            self.wiping = entry == Some(Entry::Wipe);
        } else if let Some(fault) = fault.filter(|_| self.busy && !self.wiping && self.fault == 0) {
            self.fault = fault;
            self.wiping = fault == Fault::KeyChanged as u32;
            self.flush = Some(if self.wiping { Entry::Wipe } else { Entry::Fault });
        } else if ends {
            self.busy = false;
            self.wiping = false;
            self.done = true;
        }
    }

    fn clear_queues(&mut self) {
        self.input.clear();
        self.output.clear();
        self.dma.reserved = 0;
    }
}

/// Packs flags, the first in bit 0.
fn bits<const N: usize>(flags: [bool; N]) -> u32 {
    flags.iter().rev().fold(0, |word, &flag| word << 1 | u32::from(flag))
}

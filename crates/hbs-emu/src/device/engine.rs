//! `hbs_engine.sv`: the sequencer's ports, and who gets the bus and the node memory in each cycle.

use hbs_microcode::isa::{Count, Get, Op, Put, Sink, Source};

use super::bus::{Bus, TAGS};
use super::cores::{KEY, RIGHT};
use super::dispatcher::Dispatcher;
use super::mover::Mover;
use super::sequencer::{Sequencer, Step};
use super::{CHAIN_MASK, Job, JobKind, Mode, Stall};
use crate::Hardware;

/// The address of `ARGS` in the node memory.
const OPERANDS: usize = 34 * 64;
/// The words in a stream's block.
const SHA256_WORDS: usize = 16;
const KECCAK_WORDS: usize = 34;

/// What the enclosing module shows the engine in a cycle.
pub(super) struct Inputs {
    pub now: u64,
    pub command: u32,
    pub index: u32,
    pub key_state: u32,
    pub dma_idle: bool,
    pub input: Option<u32>,
    pub sideload: Option<u32>,
    pub output_ready: bool,
}

#[derive(Default)]
pub(super) struct Outputs {
    pub changed: bool,
    pub put: Option<(Put, u32)>,
    pub pop_input: bool,
    pub pop_sideload: bool,
    pub output: Option<u32>,
    pub stall: Option<Stall>,
}

#[derive(Default)]
struct Stream {
    position: usize,
    /// The half word that is held back while the stream is shifted.
    half: Option<u32>,
    continues: bool,
}

pub(super) struct Engine {
    hardware: Hardware,
    sequencer: Sequencer,
    mover: Mover,
    dispatcher: Dispatcher,
    pub bus: Bus,
    ram: Vec<u32>,
    stream: Stream,
    mode: Mode,
    tag: u16,
    claimed: usize,
    claimed_chain_unit: bool,
    /// In the last cycle, the slot at operand a was still to be filled.
    blocked: bool,
}

impl Hardware {
    /// The words of the node memory.
    #[doc(hidden)]
    pub fn node_words(&self) -> usize {
        match (self.verify_only, self.bds_k) {
            (true, _) => 3072,
            (false, ..=3) => 4096,
            (false, ..=7) => 6144,
            (false, _) => 8192,
        }
    }
}

impl Engine {
    pub fn new(hardware: Hardware) -> Self {
        Self {
            hardware,
            sequencer: Sequencer::new(hardware.is_keccak()),
            mover: Mover::IDLE,
            dispatcher: Dispatcher::default(),
            bus: Bus::new(&hardware),
            ram: vec![0; hardware.node_words()],
            stream: Stream::default(),
            mode: Mode::default(),
            tag: 0,
            claimed: 0,
            claimed_chain_unit: false,
            blocked: false,
        }
    }

    pub fn write_operand(&mut self, number: usize, value: u32) {
        self.ram[OPERANDS + number] = value;
    }

    pub fn flush(&mut self, now: u64, entry: usize) {
        self.sequencer.enter(entry);
        self.dispatcher.flush();
        self.bus.flush(now);
        self.mover = Mover::IDLE;
        self.stream = Stream::default();
    }

    /// One cycle. Every decision rests on the state at its start, as in the RTL.
    pub fn tick(&mut self, inputs: &Inputs) -> Outputs {
        let step = self.sequencer.step();
        let slot = step.map_or(0, |step| (step.a as usize / 8) % TAGS);
        let blocked = self.bus.owes(slot) || self.dispatcher.will_fill(slot);
        let dispatching = self.dispatcher.busy();
        let starved = self.dispatcher.wants_input() && inputs.input.is_none();

        // The dispatcher comes first, for a core and for the bus.
        let dispatched = self.bus.free_chain.filter(|_| self.dispatcher.wants_core());
        let writes_value = self.dispatcher.wants_input() || self.moves_to_chain_unit();
        let value_room = !writes_value || self.bus.value_room(inputs.now);
        let input = inputs.input.filter(|_| value_room);
        let invited = self.bus.invites(inputs.now);
        let (changed, beat) = self.dispatcher.tick(dispatched, invited, input, self.mode);
        // There is room again within a few cycles, which must not be skipped.
        let mut out = Outputs { changed: changed || !value_room, ..Outputs::default() };
        let bus_free = beat.is_none();

        let mut claim = None;
        let outcome = match step {
            Some(Step { op: Op::Put(port), b, first, .. }) => {
                claim = match port {
                    Put::ClaimChain if dispatched.is_none() => self.bus.free_chain,
                    Put::ClaimAny if dispatched.is_none() => self.bus.free_any,
                    _ => None,
                };
                let waits = |waits: bool, stall| if waits { Err(stall) } else { Ok(()) };
                match port {
                    Put::ClaimChain | Put::ClaimAny => waits(claim.is_none(), Stall::Core),
                    Put::Await => waits(first || self.blocked, Stall::Result),
                    Put::Sync => waits(dispatching || !self.bus.quiet() && b == 0, Stall::Result),
                    Put::DmaAddress => waits(!inputs.dma_idle, Stall::Input),
                    _ => waits(port as u8 >= Put::GoChain as u8 && !bus_free, Stall::Bus),
                }
            }
            Some(_) if !value_room && self.moves_to_chain_unit() => Err(Stall::Bus),
            Some(_) if self.mover.offered.is_some() => self.sink_accepts(inputs, bus_free),
            _ => Ok(()),
        };
        out.stall = outcome.err();
        out.changed |= self.bus.tick(inputs.now, dispatched.or(claim), self.mode, &mut self.ram);
        self.claimed = claim.unwrap_or(self.claimed);

        if let Some(beat) = beat {
            if let Some((address, word)) = beat.word {
                self.bus.write(Some(beat.core), address, word);
            }
            out.pop_input = beat.takes_input;
            if let Some(job) = beat.job {
                self.bus.go(inputs.now, beat.core, job, beat.tag, self.mode);
            }
        }

        let answer = step.and_then(|step| match step.op {
            Op::Get(port, _) => Some(self.get(port, inputs)),
            Op::Put(port) => outcome.ok().map(|()| {
                self.put(port, step.b, inputs.now);
                out.put = Some((port, step.b));
                0
            }),
            Op::Load(_) | Op::Move(..) => self.run_move(step, outcome.is_ok(), inputs, &mut out),
            _ => None,
        });
        out.changed |= self.sequencer.tick(step, answer);
        out.changed |= std::mem::replace(&mut self.blocked, blocked) != blocked;
        if starved && out.stall.is_some() {
            out.stall = Some(Stall::Input);
        }
        out
    }

    fn get(&self, port: Get, inputs: &Inputs) -> u32 {
        let Hardware { cores, chains, lms, xmss, verify_only, bds_k, max_height, lanes, .. } =
            self.hardware;
        match port {
            Get::Zero => 0,
            Get::Command => inputs.command,
            Get::Features => super::bits([lms, xmss, !verify_only, cores > chains, lanes]),
            Get::MaxHeight => max_height,
            Get::BdsK => bds_k,
            Get::RamWords => self.ram.len() as u32,
            Get::Index => inputs.index,
            Get::KeyState => inputs.key_state,
        }
    }

    fn put(&mut self, port: Put, value: u32, now: u64) {
        match port {
            Put::Mode => {
                self.mode = Mode { xmss: value & 1 != 0, n24: value & 2 != 0, w: 1 << (value >> 2) }
            }
            Put::Tag => self.tag = (value >> 3) as u16,
            Put::Half => self.stream.half = Some(value),
            Put::Resume => self.stream.continues = true,
            Put::ClaimChain | Put::ClaimAny => self.claimed_chain_unit = port == Put::ClaimChain,
            Put::Leaf => self.dispatcher.leaf = value,
            Put::Dispatch => self.dispatcher.start(value, self.mode),
            _ if port as u8 >= Put::GoChain as u8 => {
                let job = Job {
                    kind: JobKind::ALL
                        [port as usize - Put::GoChain as usize + JobKind::Chain as usize],
                    chain: (value >> 16) as u16 & CHAIN_MASK,
                    from: (value >> 8) as u8,
                    to: value as u8,
                };
                self.bus.go(now, self.claimed, job, self.tag, self.mode);
            }
            _ => {}
        }
    }

    fn moves_to_chain_unit(&self) -> bool {
        let to_core = self.mover.offered.is_some() && self.mover.sink == Sink::Core;
        to_core && self.claimed_chain_unit
    }

    fn sink_accepts(&self, inputs: &Inputs, bus_free: bool) -> Result<(), Stall> {
        let stream_waits =
            || !self.bus.stream_room(inputs.now) || self.ends_block() && self.bus.stream_held();
        match self.mover.sink {
            Sink::Ram if self.bus.writes() => Err(Stall::Bus),
            Sink::Stream | Sink::StreamEnd if stream_waits() => Err(Stall::Stream),
            Sink::Stream | Sink::StreamEnd | Sink::Core | Sink::AllCores if !bus_free => {
                Err(Stall::Bus)
            }
            Sink::Output if !inputs.output_ready => Err(Stall::Output),
            _ => Ok(()),
        }
    }

    /// A cycle of a load or move. Returns its last word when that is delivered.
    fn run_move(
        &mut self,
        step: Step,
        accepts: bool,
        inputs: &Inputs,
        out: &mut Outputs,
    ) -> Option<u32> {
        if step.first {
            self.start_move(step);
            return None;
        }
        let Mover { source, sink, from, .. } = self.mover;
        let available = match source {
            Source::Register => Some(step.a),
            Source::Ram => (sink == Sink::Register || !self.blocked).then(|| self.ram[from]),
            Source::Input => inputs.input,
            Source::Sideload => inputs.sideload,
        };
        let delivered = self.mover.offered.filter(|_| accepts);
        if let Some(word) = delivered {
            self.deliver(word.data, inputs.now, out);
        }
        let (moved, took) = self.mover.tick(available, accepts);
        out.changed |= moved;
        out.pop_input |= took && source == Source::Input;
        out.pop_sideload = took && source == Source::Sideload;
        if !moved && accepts {
            out.stall = Some(if source == Source::Ram { Stall::Result } else { Stall::Input });
        }
        delivered.filter(|word| word.last).map(|word| word.data)
    }

    fn start_move(&mut self, Step { op, a, b, .. }: Step) {
        let Op::Move(count, source, sink) = op else {
            self.mover = Mover::new(Source::Ram, Sink::Register, b as usize, 0, 1);
            return;
        };
        let words = match count {
            Count::One => 1,
            Count::Value => self.mode.words() as u32,
            Count::Slot => 8,
            Count::Four => 4,
            Count::Fill => {
                self.stream.half = None;
                ((2 * SHA256_WORDS - 2 - self.stream.position) % SHA256_WORDS + 1) as u32
            }
            Count::Long => a,
        };
        self.mover = Mover::new(source, sink, a as usize, b as usize, words);
    }

    fn deliver(&mut self, data: u32, now: u64, out: &mut Outputs) {
        let Mover { sink, to, .. } = self.mover;
        match sink {
            Sink::Ram => self.ram[to] = data,
            Sink::Stream | Sink::StreamEnd => self.stream_word(data, now),
            Sink::Core => self.bus.write(Some(self.claimed), to, data),
            Sink::AllCores => self.bus.write(None, to, data),
            Sink::Output => out.output = Some(data),
            Sink::Digest => self.dispatcher.digest[to & 7] = data,
            Sink::Register => {}
        }
    }

    fn ends_stream(&self) -> bool {
        self.mover.sink == Sink::StreamEnd && self.mover.offered.is_some_and(|word| word.last)
    }

    /// A SHA-256 stream is padded to a block's end by the microprogram, a Keccak stream by its core.
    fn ends_block(&self) -> bool {
        if self.hardware.is_keccak() {
            self.stream.position == KECCAK_WORDS - 1 || self.ends_stream()
        } else {
            self.stream.position == SHA256_WORDS - 1
        }
    }

    fn stream_word(&mut self, data: u32, now: u64) {
        let ends_stream = self.ends_stream();
        let ends_block = self.ends_block();
        let stream = &mut self.stream;
        let core = self.bus.stream_core();
        let keccak = self.hardware.is_keccak();
        let word = match &mut stream.half {
            Some(half) => std::mem::replace(half, data) << 16 | data >> 16,
            None => data,
        };
        self.bus.write(
            Some(core),
            if keccak { 8 * KEY } else { 8 * RIGHT + stream.position },
            word,
        );
        stream.position += 1;
        if ends_block {
            let kind = JobKind::ALL[2 * usize::from(ends_stream) + usize::from(stream.continues)];
            let half = stream.half.filter(|_| !ends_stream);
            *stream = Stream { position: 0, half, continues: !keccak && !ends_stream };
            self.bus.go(now, core, Job { kind, chain: 0, from: 0, to: 0 }, self.tag, self.mode);
        }
    }
}

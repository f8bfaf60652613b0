//! The hash bus as a Value Change Dump.

use std::io::{self, Write};

use hbs_emu::bench::{Model, Ram};
use hbs_emu::device::{Device, Event, JobKind};
use hbs_hal::regs;
use vcd::{IdCode, SimulationCommand, TimescaleUnit, Value, Writer};

/// A trace stops when its file is this long.
pub const MAX_BYTES: u64 = 1 << 30;
/// Events are written out after at most this many cycles, so that memory stays flat.
const BATCH_CYCLES: u64 = 1 << 20;

/// The signals of the whole bus, with their widths. Those of the cores follow them.
const BUS: [(&str, u32); 9] = [
    ("command", 4),
    ("cores_busy", 7),
    ("job", 1),
    ("job_core", 6),
    ("job_kind", 4),
    ("job_tag", 10),
    ("result", 1),
    ("result_core", 6),
    ("result_tag", 10),
];
const CORE: [(&str, u32); 3] = [("busy", 1), ("kind", 4), ("tag", 10)];
const COMMAND: usize = 0;
const CORES_BUSY: usize = 1;
const JOB: usize = 2;
const RESULT: usize = 6;

struct Counted<W>(W, u64);

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&len| self.1 += len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

struct Signal {
    id: IdCode,
    width: u32,
    written: Option<u16>,
    value: u16,
}

/// An open dump, and the values of its signals in cycle `now`.
struct Dump<W: Write> {
    writer: Writer<Counted<W>>,
    signals: Vec<Signal>,
    /// The signals that were set in this cycle.
    touched: Vec<usize>,
    now: u64,
}

impl<W: Write> Dump<W> {
    fn new(file: W, cores: u32) -> io::Result<Self> {
        let mut writer = Writer::new(Counted(file, 0));
        let mut signals = Vec::new();
        let kinds = JobKind::ALL.map(|kind| format!("{} {kind:?}", kind as u8)).join(", ");
        writer.version(concat!("hbs ", env!("CARGO_PKG_VERSION")))?;
        writer.comment(&format!("One step is a cycle. Kinds of job: {kinds}."))?;
        writer.timescale(10, TimescaleUnit::NS)?;
        let mut declare = |writer: &mut Writer<_>, wires: &[(&str, u32)]| {
            wires.iter().try_for_each(|&(name, width)| {
                let id = writer.add_wire(width, name)?;
                signals.push(Signal { id, width, written: None, value: 0 });
                io::Result::Ok(())
            })
        };
        writer.add_module("hash_bus")?;
        declare(&mut writer, &BUS)?;
        for core in 0..cores {
            writer.add_module(&format!("core{core}"))?;
            declare(&mut writer, &CORE)?;
            writer.upscope()?;
        }
        writer.upscope()?;
        writer.enddefinitions()?;
        let mut dump = Self { writer, touched: (0..signals.len()).collect(), signals, now: 0 };
        dump.writer.timestamp(0)?;
        dump.writer.begin(SimulationCommand::Dumpvars)?;
        dump.write_changes()?;
        dump.writer.end().map(|()| dump)
    }

    fn set(&mut self, first: usize, values: &[u16]) {
        for (at, &value) in (first..).zip(values) {
            self.signals[at].value = value;
            self.touched.push(at);
        }
    }

    fn set_busy(&mut self, core: usize, busy: bool) {
        let at = BUS.len() + CORE.len() * core;
        let others = self.signals[CORES_BUSY].value - self.signals[at].value;
        self.set(at, &[busy.into()]);
        self.set(CORES_BUSY, &[others + u16::from(busy)]);
    }

    fn write_changes(&mut self) -> io::Result<()> {
        for at in self.touched.drain(..) {
            let Signal { id, width, written, value } = &mut self.signals[at];
            let bit = |bit: u32| Value::from(*value >> bit & 1 != 0);
            match (written.replace(*value) != Some(*value), *width) {
                (false, _) => {}
                (true, 1) => self.writer.change_scalar(*id, bit(0))?,
                (true, width) => self.writer.change_vector(*id, (0..width).rev().map(bit))?,
            }
        }
        Ok(())
    }

    /// Writes the cycles before `cycle`. A job or a result is on the bus for one of them.
    fn run_to(&mut self, cycle: u64) -> io::Result<()> {
        while self.now < cycle {
            if !self.touched.is_empty() {
                self.writer.timestamp(self.now)?;
                self.write_changes()?;
            }
            for pulse in [JOB, RESULT] {
                if self.signals[pulse].value != 0 {
                    self.set(pulse, &[0]);
                }
            }
            self.now = if self.touched.is_empty() { cycle } else { self.now + 1 };
        }
        Ok(())
    }

    fn event(&mut self, event: Event) -> io::Result<()> {
        self.run_to(event.cycle())?;
        match event {
            Event::Job { core, kind, tag, .. } => {
                self.set(JOB, &[1, core.into(), kind.into(), tag]);
                self.set(BUS.len() + CORE.len() * usize::from(core) + 1, &[kind.into(), tag]);
                self.set_busy(core.into(), true);
            }
            Event::Result { core, tag, .. } => {
                self.set(RESULT, &[1, core.into(), tag]);
                self.set_busy(core.into(), false);
            }
        }
        Ok(())
    }
}

/// A dump that is created at the first command, and ends at its first error or at a length.
pub struct Waveform<'a, W: Write> {
    create: Box<dyn FnMut() -> io::Result<W> + 'a>,
    cores: u32,
    max_bytes: u64,
    dump: Option<Dump<W>>,
    /// Why it ended early: the cycle in which it grew too long, or an error.
    stopped: Option<io::Result<u64>>,
}

impl<'a, W: Write> Waveform<'a, W> {
    pub fn new(cores: u32, create: impl FnMut() -> io::Result<W> + 'a, max_bytes: u64) -> Self {
        Self { create: Box::new(create), cores, max_bytes, dump: None, stopped: None }
    }

    fn record(&mut self, change: impl FnOnce(&mut Dump<W>) -> io::Result<()>) {
        let Some(dump) = self.dump.as_mut().filter(|_| self.stopped.is_none()) else { return };
        self.stopped = match change(dump) {
            Ok(()) => (dump.writer.writer().1 >= self.max_bytes).then_some(Ok(dump.now)),
            Err(error) => Some(Err(error)),
        };
    }

    fn command(&mut self, cycle: u64, opcode: u16) {
        if self.dump.is_none() && self.stopped.is_none() {
            match (self.create)().and_then(|file| Dump::new(file, self.cores)) {
                Ok(dump) => self.dump = Some(dump),
                Err(error) => self.stopped = Some(Err(error)),
            }
        }
        self.record(|dump| dump.run_to(cycle).map(|()| dump.set(COMMAND, &[opcode])));
    }

    /// Ends the file, and returns the cycle in which it was cut short, if it was.
    pub fn finish(self) -> io::Result<Option<u64>> {
        let cut = self.stopped.transpose()?;
        if let Some(mut dump) = self.dump {
            dump.run_to(dump.now + 2)?;
            dump.writer.timestamp(dump.now)?;
            dump.writer.flush()?;
        }
        Ok(cut)
    }
}

/// An emulated device whose hash bus goes to a waveform.
pub struct Traced<'a, 'b, W: Write> {
    device: Device<Ram>,
    waveform: &'a mut Waveform<'b, W>,
}

impl<'a, 'b, W: Write> Traced<'a, 'b, W> {
    pub fn new(mut device: Device<Ram>, waveform: &'a mut Waveform<'b, W>) -> Self {
        device.record_trace(true);
        Self { device, waveform }
    }

    fn then_record<R>(&mut self, step: impl FnOnce(&mut Device<Ram>) -> R) -> R {
        let result = step(&mut self.device);
        for event in self.device.take_trace() {
            self.waveform.record(|dump| dump.event(event));
        }
        result
    }
}

impl<W: Write> Model for Traced<'_, '_, W> {
    fn read(&mut self, offset: u16) -> u32 {
        self.then_record(|device| device.read(offset))
    }

    fn write(&mut self, offset: u16, word: u32) {
        self.then_record(|device| device.write(offset, word));
        if offset == regs::COMMAND {
            self.waveform.command(self.device.cycle(), regs::command::OPCODE.get(word) as u16);
        }
    }

    fn run(&mut self, cycles: u64) {
        self.then_record(|device| device.run(cycles));
    }

    fn run_until_irq(&mut self, cycles: u64) -> bool {
        let mut starts = (0..=cycles).step_by(BATCH_CYCLES as usize);
        starts.any(|at| {
            self.then_record(|device| device.run_until_irq(BATCH_CYCLES.min(cycles - at)))
        })
    }

    fn cycle(&self) -> u64 {
        self.device.cycle()
    }

    fn with_ram<R>(&mut self, change: impl FnMut(&mut Ram) -> R) -> R {
        self.device.with_ram(change)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use hbs_core::HashEngine;
    use hbs_core::engine::Tree;
    use hbs_emu::Hardware;
    use hbs_emu::bench::Direct;
    use hbs_hal::Accelerator;

    use super::*;

    fn make_leaves<M: Model>(model: M) -> Accelerator<Direct<M>> {
        let mut driver = Accelerator::new(Direct::new(model)).unwrap();
        let tree = Tree::new(hbs_core::Params::named("XMSS-SHA2_10_256").tree(0), &[1; 32]);
        driver.leaves(&tree, &[2; 32], &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], &mut [0; 320]).unwrap();
        driver
    }

    fn dump(max_bytes: u64) -> (Vec<u8>, Option<u64>) {
        let mut bytes = Vec::new();
        let mut file = Some(&mut bytes);
        let mut waveform = Waveform::new(3, move || Ok(file.take().unwrap()), max_bytes);
        make_leaves(Traced::new(Hardware::new(3, 2).device().unwrap(), &mut waveform));
        let cut = waveform.finish().unwrap();
        (bytes, cut)
    }

    /// The events that a reader finds by sampling the bus in each cycle.
    fn events(bytes: &[u8]) -> Vec<Event> {
        let mut parser = vcd::Parser::new(bytes);
        let header = parser.parse_header().unwrap();
        let id = |name| header.find_var(&["hash_bus", name]).unwrap().code;
        let busy = ["core0", "core1", "core2"]
            .map(|core| header.find_var(&["hash_bus", core, "busy"]).unwrap().code);
        let mut values = BTreeMap::<IdCode, u16>::new();
        let mut now = 0;
        let mut events = Vec::new();
        for command in parser {
            match command.unwrap() {
                vcd::Command::ChangeScalar(id, bit) => {
                    _ = values.insert(id, (bit == Value::V1).into())
                }
                vcd::Command::ChangeVector(id, bits) => {
                    values.insert(id, u16::from_str_radix(&bits.to_string(), 2).unwrap());
                }
                vcd::Command::Timestamp(next @ 1..) => {
                    assert!(next > now);
                    let get = |name| values[&id(name)];
                    assert_eq!(get("cores_busy"), busy.iter().map(|id| values[id]).sum::<u16>());
                    for cycle in (now..next).take_while(|_| get("job") + get("result") > 0) {
                        let core = get("job_core") as u8;
                        let kind = get("job_kind") as u8;
                        let tag = get("job_tag");
                        events.extend((get("job") == 1).then_some(Event::Job {
                            cycle,
                            core,
                            kind,
                            tag,
                        }));
                        let core = get("result_core") as u8;
                        let tag = get("result_tag");
                        events.extend((get("result") == 1).then_some(Event::Result {
                            cycle,
                            core,
                            tag,
                        }));
                    }
                    now = next;
                }
                _ => {}
            }
        }
        events
    }

    #[test]
    fn a_reader_finds_the_devices_events_and_a_cut_trace_their_start() {
        let mut device = Hardware::new(3, 2).device().unwrap();
        device.record_trace(true);
        let expected = make_leaves(device).transport_mut().model_mut().take_trace();
        assert!(expected.last().unwrap().cycle() > BATCH_CYCLES);
        let (whole, cut) = dump(MAX_BYTES);
        assert_eq!((events(&whole), cut), (expected.clone(), None));

        let (start, cut) = dump(10_000);
        let found = events(&start);
        assert!(start.len() < 10_500 && expected.starts_with(&found));
        assert_eq!(cut, found.last().map(Event::cycle));
    }
}

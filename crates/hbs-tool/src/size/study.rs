//! A question and its answer, in the words that the terminal and the report share.

use std::path::PathBuf;

use hbs_core::HashFn;
use hbs_emu::Hardware;
use hbs_sizing::{
    Answer, AreaModel, Candidate, FASTEST_CLOSED_HZ, Fabric, Fpga, Limit, Link, MemoryTiming,
    Operation, Question, Timing, cortex_m4,
};

use crate::units::{self, Hertz, grouped};

pub const EXTRAPOLATED: &str = "~ is extrapolated from other runs, on the slow side.";

pub fn above_closed_clocks() -> String {
    let fastest = units::hertz(FASTEST_CLOSED_HZ as f64);
    format!("above {fastest}, the highest clock at which we have closed timing (on an ECP5)")
}

pub struct Study {
    pub question: Question,
    pub answer: Answer,
    pub clock: Hertz,
    pub fpga: Option<Fpga>,
    /// The parameter file that holds the choice, as the user named it.
    pub config_name: Option<PathBuf>,
}

/// A line's label and its text.
pub type Fact = (String, String);

pub fn noun(operation: Operation) -> &'static str {
    match operation {
        Operation::Verify => "verification",
        Operation::Sign => "signing",
        Operation::Keygen => "key generation",
    }
}

/// What a design has that plain cores have not, as words to follow its size.
pub fn kind(hardware: &Hardware) -> &'static str {
    match (hardware.lanes, hardware.image_core) {
        (false, false) => "",
        (true, false) => " lanes",
        (false, true) => " + image core",
        (true, true) => " lanes + image core",
    }
}

/// A candidate's cores, chains and kind, and for signing its BDS k, unless that is the usual one.
pub fn shape(Candidate { hardware, .. }: &Candidate, operation: Operation) -> String {
    let size = format!("{}x{}{}", hardware.cores, hardware.chains, kind(hardware));
    match (hardware.bds_k, operation) {
        (k @ 3.., Operation::Sign) => format!("{size} (k = {k})"),
        _ => size,
    }
}

impl Study {
    pub fn seconds(&self, cycles: u64) -> f64 {
        cycles as f64 / self.clock.0 as f64
    }

    pub fn duration(&self, cycles: u64) -> String {
        units::seconds(self.seconds(cycles))
    }

    /// A duration, marked if it is extrapolated.
    pub fn time(&self, timing: Timing) -> String {
        String::from(if timing.extrapolated { "~" } else { "" }) + &self.duration(timing.cycles)
    }

    pub fn is_extrapolated(&self) -> bool {
        let grids = self.question.operations().iter().map(|&it| (it, self.answer.grid(it)));
        grids.into_iter().any(|(it, grid)| grid.iter().any(|one| one.worst[&it].extrapolated))
    }

    pub fn setting(&self) -> String {
        let link = match self.question.link {
            Link::Dma => "by DMA",
            Link::Window => "through the data window",
            Link::Spi => "over SPI",
            _ => "over the chosen transport",
        };
        let input = match self.question.image_bytes {
            Some(bytes) => format!("an image of {} bytes", grouped(bytes)),
            None => "a 32-byte message".into(),
        };
        format!(
            "{} at {}, with {input} {link}",
            self.question.params,
            units::hertz(self.clock.0 as f64)
        )
    }

    pub fn limits(&self) -> String {
        let deadlines = self.question.deadlines.iter().map(|(&operation, &cycles)| {
            format!("{} within {}", noun(operation), self.duration(cycles))
        });
        let luts = self.question.budget.lut.map(|luts| format!("{} LUTs", grouped(luts)));
        let part = self.fpga.map(|fpga| format!("the {}", fpga.name));
        let limits: Vec<_> = deadlines.chain(luts).chain(part).collect();
        if limits.is_empty() { "none".into() } else { limits.join("; ") }
    }

    /// What the cycles take for granted.
    pub fn assumptions(&self) -> String {
        let memory = self.question.memory;
        let input = match self.question.link {
            Link::Dma if memory == MemoryTiming::default() => {
                "a memory without wait states (see --memory-rate)".into()
            }
            Link::Dma => format!(
                "a memory of {} with a latency of {} cycles",
                units::bytes_per_second(self.memory_rate()),
                grouped(memory.latency.into())
            ),
            Link::Window => "a register access in each cycle".into(),
            Link::Spi => "SCK at an eighth of the clock".into(),
            _ => "a transport without wait states".into(),
        };
        format!("{input}, and a CPU that loses no cycle")
    }

    /// In bytes a second.
    pub fn memory_rate(&self) -> f64 {
        1024.0 / self.seconds(self.question.memory.cycles_per_kib.into())
    }

    /// Said before the verdict, if software alone is in time.
    pub fn recommendation(&self) -> Option<String> {
        self.question.software_suffices().map(|margin| {
            format!(
                "Recommended: software alone. A Cortex-M4 at {} meets every deadline if it averages \
                 at most {} cycles for an instruction.",
                units::hertz(self.clock.0 as f64),
                (margin * 10.0).floor() / 10.0
            )
        })
    }

    pub fn verdict(&self) -> &'static str {
        match self.answer.best() {
            Some(_) => "Smallest that fits",
            None => "Nothing fits. The nearest",
        }
    }

    /// The limits that the nearest misses.
    pub fn binding(&self) -> String {
        let name = |limit| match limit {
            Limit::Deadline(operation) => format!("the deadline for {}", noun(operation)),
            Limit::Lut => "the budget of LUTs".into(),
            Limit::Ff => "the budget of flip-flops".into(),
            Limit::Bram => "the budget of block RAMs".into(),
            other => format!("the limit on {other}"),
        };
        let names: Vec<_> = self.answer.nearest().misses().map(name).collect();
        format!("{} bind{}", names.join(" and "), if names.len() == 1 { "s" } else { "" })
    }

    /// The nearest's area and times, and what its options would change.
    pub fn facts(&self) -> Vec<Fact> {
        let Candidate { hardware, area, worst, loads, .. } = self.answer.nearest();
        let share = |limit| match loads.iter().find(|(other, _)| *other == limit) {
            Some((_, load)) if *load > 1.0 => {
                format!(" ({}% over)", units::rounded((100.0 * load - 100.0).max(0.01)))
            }
            Some((_, load)) => format!(" ({:.0}% of the limit)", 100.0 * load),
            None => String::new(),
        };
        let mut facts = vec![
            ("LUTs".into(), grouped(area.lut) + &share(Limit::Lut)),
            ("flip-flops".into(), grouped(area.ff) + &share(Limit::Ff)),
            ("block RAMs".into(), area.bram.to_string() + &share(Limit::Bram)),
        ];
        for (&operation, &timing) in worst {
            let time = self.time(timing);
            let share = share(Limit::Deadline(operation));
            let text = format!("{time}, {} cycles at worst{share}", grouped(timing.cycles));
            facts.push((noun(operation).into(), text));
        }
        if self.question.image_bytes.is_some() {
            let place = match hardware.image_core {
                true => "on the image core, while the signature is checked",
                false => "on one core",
            };
            let text = format!("{} of the verification, {place}", self.time(self.answer.image));
            facts.push(("the image".into(), text));
        }
        if let options @ [_, _, ..] = &self.answer.bds_options()[..] {
            let option = |one: &&Candidate| {
                let more = one.area.bram - area.bram;
                let ram =
                    if more == 0.0 { String::new() } else { format!(" ({more:+} block RAMs)") };
                format!("{}: {}{ram}", one.hardware.bds_k, self.time(one.worst[&Operation::Sign]))
            };
            let text = options.iter().map(option).collect::<Vec<_>>().join(", ");
            facts.push(("signing by BDS k".into(), text));
        }
        let mut both = *hardware;
        let mut signer = *hardware;
        both.lms = true;
        both.xmss = true;
        signer.verify_only = false;
        for (name, larger) in [("with both schemes", both), ("with the signer", signer)] {
            if let Ok(area) = AreaModel::built_in(self.question.fabric).predict(&larger)
                && area.lut > self.answer.nearest().area.lut
            {
                facts.push((name.into(), format!("{} LUTs", grouped(area.lut))));
            }
        }
        facts
    }

    /// What else is worth knowing, and where nothing fits, what would help.
    pub fn advice(&self) -> Vec<String> {
        let Self { question, answer, .. } = self;
        let operation = self.answer.tightest();
        let describe = |one: &Candidate| {
            let time = self.time(one.worst[&operation]);
            let luts = grouped(one.area.lut);
            format!("{}, with {luts} LUTs and {} in {time}", shape(one, operation), noun(operation))
        };
        let mut lines = Vec::new();
        if let Some(ideal) = answer.verify_without_wait_states
            && answer.memory_sets_the_pace()
        {
            lines.push(format!(
                "The memory sets the pace, and not the accelerator: without wait states, verification would take {}.",
                self.time(ideal)
            ));
        }
        if answer.best().is_none() {
            lines.push(format!("As asked, {}.", self.binding()));
            let deadline =
                question.deadlines.get(&operation).filter(|_| operation != Operation::Keygen);
            lines.push(match answer.smallest_in_time() {
                Some(one) if question.deadlines.is_empty() => format!("The smallest is {}.", describe(one)),
                Some(one) => format!("The smallest that is in time is {}.", describe(one)),
                None if deadline.is_some_and(|&cycles| answer.least_image_cycles >= cycles) => {
                    "Hashing the image alone misses the deadline, and more cores do not hash it faster.".into()
                }
                None if question.max_cores < 64 => {
                    format!("None with up to {} cores is in time; --max-cores goes to 64.", question.max_cores)
                }
                None => "None is in time; a smaller W or n has shorter or fewer chains.".into(),
            });
        }
        if let Some(one) = answer.fastest_in_budget(operation) {
            if question.budget.lut.is_some() && !one.is_as_large_as(answer.nearest()) {
                lines.push(format!("The fastest within the budget is {}.", describe(one)));
            }
            // A faster clock does not make a slow memory faster.
            let scales_with_clock = question.memory == MemoryTiming::default();
            if let Some((_, load)) = one.loads.first()
                && answer.best().is_none()
                && scales_with_clock
            {
                // Rounded up to the three digits that are shown.
                let clock = load * self.clock.0 as f64;
                let step = 10f64.powf(clock.log10().floor() - 2.0);
                let clock = (clock / step).ceil() * step;
                lines.push(format!(
                    "{} would be in time at {}.",
                    shape(one, operation),
                    units::hertz(clock)
                ));
                if clock > FASTEST_CLOSED_HZ as f64 {
                    lines.push(format!("That is {}.", above_closed_clocks()));
                }
            }
        }
        if question.image_bytes.is_some() && question.params.tree(0).hash() != HashFn::Sha256 {
            lines.push("The image is hashed with SHAKE256 here. An MCUboot image needs SHA-256, which Keccak cores lack.".into());
        }
        lines
    }

    pub fn instructions(&self, operation: Operation) -> Option<u64> {
        cortex_m4(&self.question.params, operation, self.question.image_bytes)
    }

    /// What each operation would take without an accelerator.
    pub fn software(&self) -> Vec<Fact> {
        let fact = |&operation: &Operation| {
            let Some(count) = self.instructions(operation) else {
                return (noun(operation).into(), "unknown: only SHA-256 has been measured".into());
            };
            let verdict = match self.question.software_margin(operation) {
                Some(..1.0) if count <= self.question.deadlines[&operation] => {
                    ": too slow behind this memory"
                }
                Some(..1.0) => ": too slow",
                Some(_) => ": it may need no accelerator",
                None => "",
            };
            let about = units::about(count as f64);
            let time = self.duration(count);
            (noun(operation).into(), format!("about {about} instructions, {time} or more{verdict}"))
        };
        self.question.operations().iter().map(fact).collect()
    }

    pub fn software_title(&self) -> String {
        let clock = units::hertz(self.clock.0 as f64);
        format!("Software alone, on a Cortex-M4 at {clock} and one instruction a cycle")
    }

    /// The commands that check the choice on the RTL.
    pub fn next_commands(&self) -> Vec<String> {
        let Some(best) = self.answer.best() else { return Vec::new() };
        let hardware = match &self.config_name {
            Some(name) => {
                let name = name.to_string_lossy();
                let quoted = shlex::try_quote(&name).unwrap_or_default();
                format!("--config{}{quoted}", if name.starts_with('-') { '=' } else { ' ' })
            }
            None => best.hardware.to_string(),
        };
        let params = self.question.params;
        let fabric = if self.question.fabric == Fabric::Ecp5 { " --fabric ecp5" } else { "" };
        vec![
            format!("cargo xtask sim --params {params} {hardware}"),
            format!("cargo xtask synth {hardware}{fabric}"),
        ]
    }
}

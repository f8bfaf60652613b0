//! A question and its answer, in the words that the terminal and the report share.

use std::path::PathBuf;

use hbs_core::HashFn;
use hbs_emu::Hardware;
use hbs_sizing::{
    Answer, AreaModel, Candidate, Fpga, Limit, Link, Operation, Question, Timing, cortex_m4,
};

use crate::units::{self, Hertz, grouped};

pub const EXTRAPOLATED: &str = "~ is extrapolated from other runs, on the slow side.";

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

/// A candidate's cores and chains, and for signing its BDS k, unless that is the usual one.
pub fn shape(candidate: &Candidate, operation: Operation) -> String {
    match (candidate.hardware, operation) {
        (Hardware { cores, chains, bds_k: k @ 3.., .. }, Operation::Sign) => {
            format!("{cores}x{chains} (k = {k})")
        }
        (Hardware { cores, chains, .. }, _) => format!("{cores}x{chains}"),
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
            let text = format!("{} of that, on one core", self.time(self.answer.image));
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
            if let Ok(area) = AreaModel::built_in().predict(&larger)
                && larger != *hardware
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
        if answer.best().is_none() {
            lines.push(format!("As asked, {}.", self.binding()));
            let deadline =
                question.deadlines.get(&operation).filter(|_| operation != Operation::Keygen);
            lines.push(match answer.smallest_in_time() {
                Some(one) if question.deadlines.is_empty() => format!("The smallest is {}.", describe(one)),
                Some(one) => format!("The smallest that is in time is {}.", describe(one)),
                None if deadline.is_some_and(|&cycles| answer.image.cycles >= cycles) => {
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
            if let (None, Some((_, load))) = (answer.best(), one.loads.first()) {
                // Rounded up to the three digits that are shown.
                let clock = load * self.clock.0 as f64;
                let step = 10f64.powf(clock.log10().floor() - 2.0);
                let clock = units::hertz((clock / step).ceil() * step);
                lines.push(format!("{} would be in time at {clock}.", shape(one, operation)));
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
            let verdict = match self.question.deadlines.get(&operation) {
                Some(&deadline) if count > deadline => ": too slow",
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
        vec![
            format!("cargo xtask sim --params {params} {hardware}"),
            format!("cargo xtask synth {hardware}"),
        ]
    }
}

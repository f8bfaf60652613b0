//! The closing tables, in Markdown: times, shares of the bare rate, and the targets.

use std::collections::HashMap;

use hbs_simd::Kernel;

use crate::contenders::{Contender, Set};
use crate::operations::Operation;
use crate::{Runs, bare};

/// What the best kernel is held to on one thread.
const SHARE_TARGETS: [(Operation, f64); 2] = [(Operation::Keygen, 0.85), (Operation::Batch, 0.80)];
const SPEEDUP_TARGETS: [(Operation, f64); 2] = [(Operation::Verify, 2.0), (Operation::Sign, 1.1)];

struct Race {
    compressions: f64,
    runs: Vec<Runs>,
}

impl Race {
    fn runs(&self, contender: Contender) -> Option<&Runs> {
        self.runs.iter().find(|runs| runs.contender == contender)
    }

    fn speedup(&self, contender: Contender) -> Option<f64> {
        median_ratio(&self.runs(Contender::Purecrypto)?.seconds, &self.runs(contender)?.seconds)
    }

    fn share(&self, contender: Contender) -> Option<f64> {
        let runs = self.runs(contender)?;
        Some(self.compressions * median_ratio(&runs.bare_seconds, &runs.seconds)?)
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn median_ratio(above: &[f64], below: &[f64]) -> Option<f64> {
    median(above.iter().zip(below).map(|(above, below)| above / below))
}

#[derive(Default)]
pub struct Results(HashMap<(Set, Operation), Race>);

impl Results {
    pub fn add(&mut self, set: Set, operation: Operation, runs: Vec<Runs>) {
        let compressions = bare::compressions(set, operation);
        self.0.insert((set, operation), Race { compressions, runs });
    }

    pub fn print(&self, contenders: &[Contender]) {
        self.print_bare_rates();
        self.print_times(contenders);
        self.print_targets();
    }

    fn print_bare_rates(&self) {
        println!("\n| Kernel | Bare rate, million compressions a second |\n|---|--:|");
        for kernel in Kernel::available() {
            let all_runs = self.0.values().flat_map(|race| &race.runs);
            let own_runs = all_runs.filter(|runs| runs.contender.kernel() == Some(kernel));
            if let Some(seconds) = median(own_runs.flat_map(|runs| runs.bare_seconds.clone())) {
                println!("| `{kernel}` | {:.1} |", 1e-6 / seconds);
            }
        }
    }

    fn print_times(&self, contenders: &[Contender]) {
        print!("\n| Set | Implementation | Key generation, ms | Signing, µs | Verification, µs ");
        println!("| In a batch of 64, µs |\n|---|---|--:|--:|--:|--:|");
        for set in Set::ALL {
            for &contender in contenders {
                let cells = Operation::ALL.map(|operation| self.cell(contender, set, operation));
                if cells.iter().any(Option::is_some) {
                    let cells = cells.map(Option::unwrap_or_default).join(" | ");
                    println!("| {} | {contender} | {cells} |", set.name());
                }
            }
        }
    }

    fn cell(&self, contender: Contender, set: Set, operation: Operation) -> Option<String> {
        let race = self.0.get(&(set, operation))?;
        let per_second = if operation == Operation::Keygen { 1e3 } else { 1e6 };
        let time = median(race.runs(contender)?.seconds.iter().copied())? * per_second;
        let speedup = race.speedup(contender)?;
        Some(match race.share(contender) {
            _ if contender == Contender::Purecrypto => format!("{time:.1}"),
            Some(share) => format!("{time:.1} ({speedup:.2}x, {:.0}%)", 100.0 * share),
            None => format!("{time:.1} ({speedup:.2}x)"),
        })
    }

    fn print_targets(&self) {
        let best = Contender::Hbs { kernel: Kernel::best(), threads: 1 };
        println!("\n| `{best}` | Target | {} |", Set::ALL.map(Set::name).join(" | "));
        println!("|---|--:|--:|--:|--:|");
        for (operation, target) in SHARE_TARGETS {
            let percent = |share: f64| format!("{:.0}%", 100.0 * share);
            let cells = self.against(operation, target, |race| race.share(best), percent);
            println!("| {}, share of the bare rate | {cells} |", operation.name());
        }
        for (operation, target) in SPEEDUP_TARGETS {
            let times = |speedup: f64| format!("{speedup:.2}x");
            let cells = self.against(operation, target, |race| race.speedup(best), times);
            println!("| {}, over purecrypto | {cells} |", operation.name());
        }
    }

    /// The cells of a target, and of each set's figure.
    fn against(
        &self,
        operation: Operation,
        target: f64,
        figure: impl Fn(&Race) -> Option<f64>,
        show: impl Fn(f64) -> String,
    ) -> String {
        let cells = Set::ALL.map(|set| match self.0.get(&(set, operation)).and_then(&figure) {
            Some(figure) if figure >= target => show(figure),
            Some(figure) => format!("{}, missed", show(figure)),
            None => "not measured".to_owned(),
        });
        format!("{} | {}", show(target), cells.join(" | "))
    }
}

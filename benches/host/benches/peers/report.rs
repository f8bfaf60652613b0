//! The closing tables: times, and the ratios that have targets.

use std::collections::HashMap;
use std::time::Duration;

use hbs_simd::Kernel;

use crate::contenders::{Contender, Set};

/// Criterion's samples of each benchmark.
pub const SAMPLES: usize = 11;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Keygen,
    Sign,
    Verify,
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::Keygen, Self::Sign, Self::Verify];

    pub fn name(self) -> &'static str {
        match self {
            Self::Keygen => "keygen",
            Self::Sign => "sign",
            Self::Verify => "verify",
        }
    }
}

type Benchmark = (Contender, Set, Operation);

/// The time of one operation in each sample, warm-up first.
#[derive(Default)]
pub struct Times(HashMap<Benchmark, Vec<Duration>>);

impl Times {
    pub fn record(&mut self, benchmark: Benchmark, time: Duration) {
        self.0.entry(benchmark).or_default().push(time);
    }

    /// The median sample, in seconds.
    pub fn median(&self, benchmark: Benchmark) -> Option<f64> {
        let mut samples = *self.0.get(&benchmark)?.last_chunk::<SAMPLES>()?;
        samples.sort();
        Some(samples[SAMPLES / 2].as_secs_f64())
    }

    fn speedup(&self, of: Contender, over: Contender, set: Set, what: Operation) -> Option<f64> {
        Some(self.median((over, set, what))? / self.median((of, set, what))?)
    }

    /// Prints Markdown, in the form that docs/host-performance.md has.
    pub fn print(&self, contenders: &[Contender]) {
        println!(
            "\n| Set | Implementation | Key generation, ms | Signing, µs | Verification, µs |"
        );
        println!("|---|---|--:|--:|--:|");
        for set in Set::ALL {
            for &contender in contenders {
                let cells = Operation::ALL.map(|operation| self.cell((contender, set, operation)));
                if cells.iter().any(Option::is_some) {
                    let cells = cells.map(Option::unwrap_or_default).join(" | ");
                    println!("| {} | {contender} | {cells} |", set.name());
                }
            }
        }
        self.print_targets();
    }

    fn cell(&self, benchmark @ (contender, set, operation): Benchmark) -> Option<String> {
        let time = self.median(benchmark)? * if operation == Operation::Keygen { 1e3 } else { 1e6 };
        Some(match self.speedup(contender, Contender::Purecrypto, set, operation) {
            Some(ratio) if contender != Contender::Purecrypto => format!("{time:.1} ({ratio:.2}x)"),
            _ => format!("{time:.1}"),
        })
    }

    fn print_targets(&self) {
        let single = |kernel| Contender::Hbs { kernel, threads: 1 };
        let (peer, best) = (Contender::Purecrypto, Kernel::best());
        let targets = [
            (single(Kernel::Avx512), peer, Operation::Keygen, 3.2),
            (single(Kernel::Avx512), peer, Operation::Verify, 2.0),
            (single(Kernel::Avx512), peer, Operation::Sign, 1.0),
            (single(Kernel::ShaNi), peer, Operation::Keygen, 1.5),
            (Contender::Hbs { kernel: best, threads: 2 }, single(best), Operation::Keygen, 1.8),
        ];
        println!("\n| Ratio | Target | {} |", Set::ALL.map(Set::name).join(" | "));
        println!("|---|--:|--:|--:|--:|");
        for (ours, over, operation, target) in targets {
            let cells = Set::ALL.map(|set| match self.speedup(ours, over, set, operation) {
                Some(ratio) if ratio >= target => format!("{ratio:.2}x"),
                Some(ratio) => format!("{ratio:.2}x, missed"),
                None => "not measured".to_owned(),
            });
            println!(
                "| {}: {ours} over {over} | {target:.1}x | {} |",
                operation.name(),
                cells.join(" | ")
            );
        }
    }
}

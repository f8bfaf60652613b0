//! Times each kernel beside the peers, and prints the tables of docs/host-performance.md.
//!
//! A shared machine's speed drifts. So the contenders take short turns, and each ratio is the median
//! of the ratios within a turn. Words after `--` keep only the operations that they name.

mod bare;
mod contenders;
mod operations;
mod report;

use hbs_simd::Kernel;

use contenders::{Contender, Set};
use operations::Operation;

/// One contender's seconds for one operation, in each turn.
pub struct Runs {
    contender: Contender,
    seconds: Vec<f64>,
    /// Its kernel's seconds for one compression, in the same turns. Empty if it has no one kernel.
    bare_seconds: Vec<f64>,
}

fn take_turns(contenders: &[Contender], set: Set, operation: Operation) -> Vec<Runs> {
    let entered = contenders.iter().copied().filter(|contender| {
        contender.has(set) && (operation == Operation::Keygen || !contender.is_threaded())
    });
    let mut timers: Vec<_> = entered.clone().map(|one| operation.timer(one, set)).collect();
    let mut runs: Vec<_> = entered
        .map(|contender| Runs { contender, seconds: Vec::new(), bare_seconds: Vec::new() })
        .collect();
    for _ in 0..operation.turns() {
        for (timer, runs) in timers.iter_mut().zip(&mut runs) {
            runs.bare_seconds.extend(runs.contender.kernel().map(bare::seconds));
            runs.seconds.push(timer());
        }
    }
    runs
}

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let named = |operation: &Operation| {
        words.is_empty() || words.iter().any(|word| operation.name().contains(word))
    };
    let mut contenders = vec![Contender::Purecrypto, Contender::HbsLms];
    contenders.extend(Kernel::available().map(|kernel| Contender::Hbs { kernel, threads: 1 }));
    contenders.extend([Contender::Hbs { kernel: Kernel::best(), threads: 2 }, Contender::TwoKeys]);

    let mut results = report::Results::default();
    for set in Set::ALL {
        for operation in Operation::ALL.into_iter().filter(named) {
            eprintln!("{} {}", set.name(), operation.name());
            results.add(set, operation, take_turns(&contenders, set, operation));
        }
    }
    results.print(&contenders);
}

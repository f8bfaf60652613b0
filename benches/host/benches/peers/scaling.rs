//! Two threads against one, in turns, beside what the machine gives two unrelated key generations.

use std::thread;

use hbs_simd::Kernel;

use crate::contenders::{Contender, Set};
use crate::timed;

const TURNS: usize = 21;

/// The median speed-up of two threads on one key, and of two threads on a key each.
fn speedups(set: Set) -> [f64; 2] {
    let make = |threads| drop(Contender::Hbs { kernel: Kernel::best(), threads }.generate(set));
    let turn = || {
        let (alone, shared) = (timed(|| make(1)), timed(|| make(2)));
        let apart = timed(|| {
            thread::scope(|scope| {
                scope.spawn(|| make(1));
                make(1);
            })
        });
        [shared, apart / 2].map(|time| alone.div_duration_f64(time))
    };
    let mut turns = [(); TURNS].map(|()| turn());
    [0, 1].map(|which| {
        turns.sort_by(|a, b| a[which].total_cmp(&b[which]));
        turns[TURNS / 2][which]
    })
}

/// Prints two more rows for the table of ratios.
pub fn print() {
    let speedups = Set::ALL.map(speedups);
    let row = |which: usize| speedups.map(|pair| format!("{:.2}x", pair[which])).join(" | ");
    println!("| keygen: 2 threads over 1, timed in turns | | {} |", row(0));
    println!("| the machine's limit: a key on each of 2 threads | | {} |", row(1));
}

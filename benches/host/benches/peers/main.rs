//! Times each kernel beside the peers, and ends with a table of the ratios.

mod contenders;
mod report;
mod scaling;

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use hbs_simd::Kernel;

use contenders::{CAPACITY, Contender, Set};
use report::{Operation, Times};

/// Verification cycles through this many signatures, since their chains differ in length.
const SIGNATURES: u64 = 256;

fn message(number: u64) -> [u8; 32] {
    let mut message = [0; 32];
    message[..8].copy_from_slice(&number.to_be_bytes());
    message
}

/// Returns a function that does the operation a number of times, and gives the time of that alone.
/// Its keys are made on first use, so that a filtered run is quick.
fn timer(contender: Contender, set: Set, operation: Operation) -> Box<dyn FnMut(u64) -> Duration> {
    let mut done = 0;
    let mut time = move |count: u64, once: &mut dyn FnMut(u64) -> Duration| {
        done += count;
        (done - count..done).map(once).sum()
    };
    match operation {
        Operation::Keygen => {
            Box::new(move |count| time(count, &mut |_| timed(|| contender.generate(set))))
        }
        Operation::Sign => {
            let mut key = LazyCell::new(move || contender.generate(set));
            Box::new(move |count| {
                time(count, &mut |number| {
                    if number % CAPACITY == 0 {
                        key.rewind();
                    }
                    timed(|| key.sign(&message(number)))
                })
            })
        }
        Operation::Verify => {
            let mut signed = LazyCell::new(move || {
                let mut key = contender.generate(set);
                let signatures: Vec<_> = (0..SIGNATURES).map(|k| key.sign(&message(k))).collect();
                assert!(!key.verify(&message(1), &signatures[0]));
                (key, signatures)
            });
            Box::new(move |count| {
                let (key, signatures) = &mut *signed;
                time(count, &mut |number| {
                    let k = number % SIGNATURES;
                    timed(|| assert!(key.verify(&message(k), &signatures[k as usize])))
                })
            })
        }
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}

fn main() {
    let mut contenders = vec![Contender::Purecrypto, Contender::HbsLms];
    contenders.extend(Kernel::available().map(|kernel| Contender::Hbs { kernel, threads: 1 }));
    let threaded = Contender::Hbs { kernel: Kernel::best(), threads: 2 };
    contenders.push(threaded);

    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(report::SAMPLES)
        .nresamples(5000)
        .configure_from_args();
    let mut times = Times::default();
    for set in Set::ALL {
        for operation in Operation::ALL {
            let mut group =
                criterion.benchmark_group(format!("{} {}", set.name(), operation.name()));
            group.sampling_mode(SamplingMode::Flat);
            for &contender in contenders.iter().filter(|contender| contender.has(set)) {
                if contender == threaded && operation != Operation::Keygen {
                    continue;
                }
                let mut timer = timer(contender, set, operation);
                group.bench_function(contender.to_string(), |bencher| {
                    bencher.iter_custom(|count| {
                        let elapsed = timer(count);
                        times.record((contender, set, operation), elapsed.div_f64(count as f64));
                        elapsed
                    });
                });
            }
            group.finish();
        }
    }
    times.print(&contenders);
    if times.median((threaded, Set::ALL[0], Operation::Keygen)).is_some() {
        scaling::print();
    }
}

//! What is timed, and how much of it makes a turn.

use std::hint::black_box;
use std::time::Instant;

use crate::contenders::{CAPACITY, Contender, Sample, Set};

/// The signatures that are made or verified in one turn, and those in a batch.
pub const PER_TURN: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Keygen,
    Sign,
    Verify,
    Batch,
}

impl Operation {
    pub const ALL: [Self; 4] = [Self::Keygen, Self::Sign, Self::Verify, Self::Batch];

    pub fn name(self) -> &'static str {
        match self {
            Self::Keygen => "keygen",
            Self::Sign => "sign",
            Self::Verify => "verify",
            Self::Batch => "batch",
        }
    }

    pub fn turns(self) -> u64 {
        if self == Self::Keygen { 11 } else { 48 }
    }

    /// Returns a function that takes one turn, and gives the seconds for one key or signature.
    pub fn timer(self, contender: Contender, set: Set) -> Box<dyn FnMut() -> f64> {
        if self == Self::Keygen {
            let keys = if contender == Contender::TwoKeys { 2 } else { 1 };
            return Box::new(move || seconds_each(keys, || contender.generate(set)));
        }
        let mut key = contender.generate(set);
        if self == Self::Sign {
            let mut signed = 0;
            return Box::new(move || {
                if signed % CAPACITY == 0 {
                    key.rewind();
                }
                let numbers = signed..signed + PER_TURN;
                signed = numbers.end;
                seconds_each(PER_TURN, || {
                    numbers.for_each(|number| drop(black_box(key.sign(&message(number)))));
                })
            });
        }
        // Chains differ in length from one signature to the next, so no turn repeats the last.
        let sample = |message| Sample { message, signature: key.sign(&message) };
        let samples: Vec<_> = (0..4 * PER_TURN).map(message).map(sample).collect();
        assert!(!key.verify(&samples[1].message, &samples[0].signature));
        let mut firsts = (0..samples.len()).step_by(PER_TURN as usize).cycle();
        Box::new(move || {
            let samples = &samples[firsts.next().unwrap()..][..PER_TURN as usize];
            seconds_each(PER_TURN, || match self {
                Self::Batch => assert!(key.verify_batch(samples)),
                _ => assert!(samples.iter().all(|one| key.verify(&one.message, &one.signature))),
            })
        })
    }
}

pub fn message(number: u64) -> [u8; 32] {
    let mut message = [0; 32];
    message[..8].copy_from_slice(&number.to_be_bytes());
    message
}

/// Times work that consists of `count` equal parts.
pub fn seconds_each<T>(count: u64, work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64() / count as f64
}

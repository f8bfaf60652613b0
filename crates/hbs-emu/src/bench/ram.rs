//! The memory behind the DMA port.

use zeroize::Zeroizing;

use crate::device::{Memory, Reply};

const BASE: u32 = 0x4000_0000;
/// What the rest of a string's first and last word holds.
const FILLER: u8 = 0xA5;

/// A seeded generator for wait states and test stimulus (SplitMix64). Not for secrets.
#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    /// The next 32 bits.
    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        ((x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB) >> 32) as u32
    }

    /// A number below `bound`.
    pub fn below(&mut self, bound: u32) -> u32 {
        ((u64::from(self.word()) * u64::from(bound)) >> 32) as u32
    }

    /// A wait: none half of the time, mostly a few cycles otherwise, and now and then many.
    pub fn delay(&mut self) -> u32 {
        let bound = [1, 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 3, 5, 5, 9, 40][self.below(16) as usize];
        self.below(bound)
    }
}

/// The speed of a [`Ram`], in cycles of the accelerator's clock. The default has no wait states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryTiming {
    /// The cycles in which it delivers 1,024 bytes. It delivers at most one word in a cycle, so
    /// less than 256 counts as 256.
    pub cycles_per_kib: u32,
    /// The cycles that each read waits before its word is delivered. These waits overlap.
    pub latency: u32,
}

const WORDS_PER_KIB: u32 = 256;

impl Default for MemoryTiming {
    fn default() -> Self {
        Self { cycles_per_kib: WORDS_PER_KIB, latency: 0 }
    }
}

/// Holds the byte strings that are mapped, and answers a read of any other word with a bus error.
/// By default the strings are aligned, and every read is answered in the next cycle.
#[derive(Default)]
pub struct Ram {
    regions: Vec<(u32, Zeroizing<Vec<u8>>)>,
    timing: MemoryTiming,
    /// The part of a cycle that the last word left over, in 256ths.
    leftover: u32,
    random: Option<Random>,
    reads_to_failure: Option<u32>,
    stray_reads: u64,
}

impl Ram {
    /// Gives every read these wait states.
    pub fn set_timing(&mut self, timing: MemoryTiming) {
        self.timing = timing;
    }

    /// Draws more wait states and the alignment of each string from `seed`.
    pub fn randomize(&mut self, seed: u64) {
        self.random = Some(Random(seed));
    }

    /// Answers one read with a bus error, after this many good ones; `None` takes that back.
    pub fn fail_after(&mut self, reads: Option<u32>) {
        self.reads_to_failure = reads;
    }

    /// The reads so far of words that held no mapped byte.
    pub fn stray_reads(&self) -> u64 {
        self.stray_reads
    }

    /// Takes a copy of `bytes`, and returns its address unless the address space is full.
    pub fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        let start = self.regions.last().map_or(BASE, |(at, bytes)| at + bytes.len() as u32 + 16);
        let skew = self.random.as_mut().map_or(0, |random| random.below(4));
        let len = (skew as usize + bytes.len()).next_multiple_of(4);
        start.checked_add(u32::try_from(len + 16).ok()?)?;
        let mut copy = Zeroizing::new(vec![FILLER; len]);
        copy[skew as usize..][..bytes.len()].copy_from_slice(bytes);
        self.regions.push((start, copy));
        Some(start + skew)
    }

    /// Wipes and forgets every string.
    pub fn clear(&mut self) {
        self.regions.clear();
        self.leftover = 0;
    }

    /// The cycles beyond the first that the next word takes to deliver.
    fn next_stall(&mut self) -> u32 {
        let time = self.timing.cycles_per_kib.max(WORDS_PER_KIB).saturating_add(self.leftover);
        self.leftover = time % WORDS_PER_KIB;
        time / WORDS_PER_KIB - 1
    }
}

impl Memory for Ram {
    fn read(&mut self, address: u32) -> Reply {
        let data = self.regions.iter().find_map(|(start, bytes)| {
            let word = bytes.get(address.checked_sub(*start)? as usize..)?.first_chunk()?;
            Some(u32::from_le_bytes(*word))
        });
        self.stray_reads += u64::from(data.is_none());
        let fails = self.reads_to_failure == Some(0);
        self.reads_to_failure = self.reads_to_failure.and_then(|reads| reads.checked_sub(1));
        let mut stall = self.next_stall();
        let mut latency = self.timing.latency.saturating_add(stall);
        if let Some(random) = &mut self.random {
            latency = latency.saturating_add(random.delay());
            stall += random.delay();
        }
        Reply { data: data.filter(|_| !fails), latency, stall }
    }
}

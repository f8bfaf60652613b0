//! `hbs_mover.sv`: the pipeline that copies a run of words.

use hbs_microcode::isa::{Sink, Source};

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub data: u32,
    pub last: bool,
}

pub(super) struct Mover {
    pub source: Source,
    pub sink: Sink,
    pub from: usize,
    pub to: usize,
    left: u32,
    fetched: Option<Word>,
    /// The word on offer to the sink.
    pub offered: Option<Word>,
}

impl Mover {
    pub const IDLE: Self = Self::new(Source::Register, Sink::Register, 0, 0, 0);

    pub const fn new(source: Source, sink: Sink, from: usize, to: usize, count: u32) -> Self {
        Self { source, sink, from, to, left: count, fetched: None, offered: None }
    }

    /// Returns whether anything moved, and whether the source's word was taken.
    pub fn tick(&mut self, available: Option<u32>, accepted: bool) -> (bool, bool) {
        if self.offered.is_some() && !accepted {
            return (false, false);
        }
        let taken = available.filter(|_| self.left > 0);
        let mut word = taken.map(|data| Word { data, last: self.left == 1 });
        if taken.is_some() {
            self.left -= 1;
            self.from = next_in_slot(self.from);
        }
        if self.source == Source::Ram {
            std::mem::swap(&mut word, &mut self.fetched);
        }
        let left_pipeline = std::mem::replace(&mut self.offered, word).is_some();
        if left_pipeline {
            self.to = next_in_slot(self.to);
        }
        (left_pipeline || word.is_some() || taken.is_some(), taken.is_some())
    }
}

fn next_in_slot(address: usize) -> usize {
    address & !7 | (address + 1) & 7
}

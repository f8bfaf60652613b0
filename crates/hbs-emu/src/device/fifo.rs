//! `hbs_fifo.sv`: a queue in which a word shows two cycles after its push.

use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Fifo {
    words: VecDeque<u32>,
    /// The newest word was pushed in the last cycle.
    hidden: bool,
}

impl Fifo {
    pub fn used(&self) -> usize {
        self.words.len()
    }

    pub fn level(&self) -> usize {
        self.words.len() - usize::from(self.hidden)
    }

    pub fn head(&self) -> Option<u32> {
        self.words.front().copied().filter(|_| self.level() > 0)
    }

    /// Returns whether anything changed.
    pub fn tick(&mut self, push: Option<u32>, pop: bool) -> bool {
        if pop {
            self.words.pop_front();
        }
        if let Some(word) = push {
            self.words.push_back(word);
        }
        std::mem::replace(&mut self.hidden, push.is_some()) || self.hidden || pop
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.hidden = false;
    }
}

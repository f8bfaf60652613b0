//! A sponge over little-endian 32-bit words.

use zeroize::Zeroize;

/// The state of a sponge, which is wiped when dropped.
#[derive(Clone)]
pub(super) struct Sponge<const WORDS: usize> {
    words: [u32; WORDS],
    /// The bytes absorbed since the last permutation.
    used: usize,
}

/// What makes a hash of a sponge.
#[derive(Clone, Copy)]
pub(super) struct Mode<const WORDS: usize> {
    pub(super) permute: fn(&mut [u32; WORDS]),
    /// In bytes; a multiple of 4.
    pub(super) rate: usize,
    /// The padding: a byte after the message, and a byte at a fixed place in the state.
    pub(super) first: u8,
    pub(super) last: (usize, u8),
}

impl<const WORDS: usize> Default for Sponge<WORDS> {
    #[inline(always)]
    fn default() -> Self {
        Self { words: [0; WORDS], used: 0 }
    }
}

impl<const WORDS: usize> Sponge<WORDS> {
    /// Adds `value` from byte `at` on, within one word.
    #[inline(always)]
    fn add(&mut self, at: usize, value: u32) {
        if let Some(word) = self.words.get_mut(at / 4) {
            *word ^= value << (8 * (at % 4));
        }
    }

    #[inline(always)]
    pub(super) fn update(&mut self, mode: Mode<WORDS>, mut bytes: &[u8]) {
        let mut used = self.used;
        loop {
            let (value, len, rest) = match (bytes.split_first_chunk(), bytes) {
                (Some((word, rest)), _) if used.is_multiple_of(4) => {
                    (u32::from_le_bytes(*word), 4, rest)
                }
                (_, [byte, rest @ ..]) => (u32::from(*byte), 1, rest),
                (_, []) => break,
            };
            self.add(used, value);
            bytes = rest;
            used += len;
            if used == mode.rate {
                (mode.permute)(&mut self.words);
                used = 0;
            }
        }
        self.used = used;
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, mode: Mode<WORDS>, out: &mut [u8]) {
        self.add(self.used, mode.first.into());
        self.add(mode.last.0, mode.last.1.into());
        for block in out.chunks_mut(mode.rate) {
            (mode.permute)(&mut self.words);
            let (whole, rest) = block.as_chunks_mut();
            for (bytes, word) in whole.iter_mut().zip(&self.words) {
                *bytes = word.to_le_bytes();
            }
            let next = self.words.get(whole.len()).map_or([0; 4], |word| word.to_le_bytes());
            crate::bytes::copy(rest, &next);
        }
    }
}

impl<const WORDS: usize> Drop for Sponge<WORDS> {
    fn drop(&mut self) {
        self.words.zeroize();
    }
}

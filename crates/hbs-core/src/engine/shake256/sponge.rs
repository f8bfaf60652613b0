//! SHAKE256's absorbing, padding and squeezing (FIPS 202, 4 and 6.2).

use super::thumb2::Lanes;
use crate::bytes::copy;

const LANE_LEN: usize = 8;
/// The bytes between two permutations.
const RATE: usize = 136;
/// SHAKE's suffix and the padding's first bit, in the byte after the message.
const FIRST_PAD: u8 = 0x1F;
/// The padding's last bit, in the last lane of the rate.
const LAST_PAD: u64 = 1 << 63;

/// A hash in progress. It is wiped when dropped.
#[derive(Clone, Default)]
pub(super) struct Shake256 {
    lanes: Lanes,
    /// The bytes of a lane that is not complete yet, followed by zeros.
    partial: [u8; LANE_LEN],
    /// The bytes absorbed since the last permutation.
    used: usize,
}

impl Shake256 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn update(&mut self, mut bytes: &[u8]) {
        let mut used = self.used;
        loop {
            let lane = match bytes.split_first_chunk() {
                Some((lane, rest)) if used.is_multiple_of(LANE_LEN) => {
                    bytes = rest;
                    used += LANE_LEN;
                    *lane
                }
                _ => {
                    let [byte, rest @ ..] = bytes else { break };
                    bytes = rest;
                    self.partial[used % LANE_LEN] = *byte;
                    used += 1;
                    if !used.is_multiple_of(LANE_LEN) {
                        continue;
                    }
                    core::mem::take(&mut self.partial)
                }
            };
            self.lanes.xor(used / LANE_LEN - 1, u64::from_le_bytes(lane));
            if used == RATE {
                self.lanes.permute();
                used = 0;
            }
        }
        self.used = used;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn finish(&mut self, out: &mut [u8]) {
        self.partial[self.used % LANE_LEN] = FIRST_PAD;
        self.lanes.xor(self.used / LANE_LEN, u64::from_le_bytes(self.partial));
        self.lanes.xor(RATE / LANE_LEN - 1, LAST_PAD);
        for block in out.chunks_mut(RATE) {
            self.lanes.permute();
            for (index, bytes) in block.chunks_mut(LANE_LEN).enumerate() {
                let lane = self.lanes.get(index).to_le_bytes();
                match bytes.first_chunk_mut() {
                    Some(whole) => *whole = lane,
                    None => copy(bytes, &lane),
                }
            }
        }
    }
}

impl Drop for Shake256 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        self.lanes = Lanes::default();
        self.partial = [0; LANE_LEN];
        zeroize::optimization_barrier(self);
    }
}

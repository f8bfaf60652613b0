//! The compression for size: one loop, with the schedule kept in the block itself.

#[cfg(rv32)]
mod rv32;
#[cfg(thumb2)]
mod thumb2;

#[cfg(rv32)]
pub(super) use rv32::compress;
#[cfg(thumb2)]
pub(super) use thumb2::compress;

/// FIPS 180-4, 6.2.2.
#[cfg(not(sha256_assembly))]
pub(super) fn compress(state: &mut [u32; 8], block: &mut super::Block) {
    use super::rounds::{K, round, schedule};

    let words = block.0.as_chunks_mut::<4>().0;
    let mut working = *state;
    for (t, constant) in K.iter().enumerate() {
        let word = if t < 16 {
            u32::from_be_bytes(words[t])
        } else {
            let back = |places: usize| u32::from_ne_bytes(words[(t - places) % 16]);
            schedule([back(16), back(15), back(7), back(2)])
        };
        words[t % 16] = word.to_ne_bytes();
        working = round(working, word.wrapping_add(*constant));
    }
    for (word, working) in state.iter_mut().zip(working) {
        *word = word.wrapping_add(working);
    }
}

//! Two SHA-256 hashes of one long message, interleaved: each SHA instruction waits for the one
//! before, and the other hash fills that wait.

use std::hint::black_box;

use hbs_core::engine::sha256_rounds::ROUND_CONSTANTS;
use hbs_core::sign::TwinCompression;

use super::unit::{Quad, load};
use super::unroll;

/// The compression for a signer's two hashes of its message, if this CPU has SHA instructions.
#[doc(hidden)]
pub fn twin_compression() -> Option<TwinCompression> {
    cfg_select! {
        target_arch = "x86_64" => detect::<crate::arch::x86::ShaNi>(),
        all(target_arch = "aarch64", target_endian = "little") => detect::<crate::arch::arm::Sha2>(),
        _ => None,
    }
}

fn detect<Q: Quad>() -> Option<TwinCompression> {
    Q::detected().then_some(|states, blocks| {
        Q::outlined(
            #[inline(always)]
            || compress::<Q>(states, blocks),
        )
    })
}

/// FIPS 180-4, 6.2.2, for each of the two states.
#[inline(always)]
fn compress<Q: Quad>(states: [&mut [u32; 8]; 2], blocks: &[[u8; 64]]) {
    let mut chains = [Q::pack(bytemuck::cast(*states[0])), Q::pack(bytemuck::cast(*states[1]))];
    // One hash checks the other, so the compiler must not let them share a message schedule.
    for (first, second) in blocks.iter().zip(black_box(blocks)) {
        let mut schedules = [words::<Q>(first), words::<Q>(second)];
        let mut variables = chains;
        unroll!(group in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] {
            let constants = bytemuck::cast(ROUND_CONSTANTS.as_chunks::<4>().0[group]);
            unroll!(twin in [0, 1] {
                let w = &mut schedules[twin];
                if group >= 4 {
                    w[group % 4] = Q::schedule(
                        w[group % 4],
                        w[(group + 1) % 4],
                        w[(group + 2) % 4],
                        w[(group + 3) % 4],
                    );
                }
                variables[twin] = Q::rounds(variables[twin], w[group % 4].add(constants));
            });
        });
        for (chain, variables) in chains.iter_mut().zip(variables) {
            *chain = [chain[0].add(variables[0]), chain[1].add(variables[1])];
        }
    }
    for (state, chain) in states.into_iter().zip(chains) {
        *state = bytemuck::cast(Q::unpack(chain));
    }
}

#[inline(always)]
fn words<Q: Quad>(block: &[u8; 64]) -> [Q; 4] {
    [load(&block[..16]), load(&block[16..32]), load(&block[32..48]), load(&block[48..])]
}

#[cfg(test)]
mod tests {
    use super::twin_compression;

    #[test]
    fn each_twin_is_compressed_from_its_own_state() {
        let Some(compress) = twin_compression() else {
            return hbs_testkit::skip("this CPU has no SHA instructions");
        };
        let message = hbs_testkit::bytes(1, 5 * 64);
        let blocks = message.as_chunks().0;
        let mut states = [[1, 2, 3, 4, 5, 6, 7, 8], [9, 10, 11, 12, 13, 14, 15, 16]];
        let mut expected = states;
        expected.iter_mut().for_each(|state| sha2::block_api::compress256(state, blocks));
        compress(states.each_mut(), blocks);
        assert_eq!(states, expected);
    }
}

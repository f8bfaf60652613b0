//! SHA-256's constants and its round (FIPS 180-4), for the compressions of our own, here and in
//! `hbs-simd`.

/// The state before the first block.
pub const INITIAL: [u32; 8] = root_fractions(2);
/// One for each round.
pub const ROUND_CONSTANTS: [u32; 64] = root_fractions(3);
/// The one copy in flash.
pub(super) static K: [u32; 64] = ROUND_CONSTANTS;

/// The first 32 bits of the fractions of the square or cube roots of the first `N` primes.
const fn root_fractions<const N: usize>(degree: u32) -> [u32; N] {
    let mut fractions = [0; N];
    let mut found = 0;
    let mut candidate = 2u128;
    while found < N {
        let mut divisor = 2;
        while !candidate.is_multiple_of(divisor) {
            divisor += 1;
        }
        if divisor == candidate {
            let mut root = 0u128;
            // Every root is below 16, and is scaled by 2^32.
            let mut bit = 16 << 32;
            while bit != 0 {
                if (root | bit).pow(degree) <= candidate << (32 * degree) {
                    root |= bit;
                }
                bit >>= 1;
            }
            fractions[found] = root as u32;
            found += 1;
        }
        candidate += 1;
    }
    fractions
}

/// The working variables after one more round, whose constant and schedule word add up to `input`.
#[inline(always)]
pub const fn round([a, b, c, d, e, f, g, h]: [u32; 8], input: u32) -> [u32; 8] {
    let sigma1 = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
    let sigma0 = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
    let t1 = h.wrapping_add(sigma1).wrapping_add((f ^ g) & e ^ g).wrapping_add(input);
    [
        t1.wrapping_add(sigma0).wrapping_add((a ^ b) & (b ^ c) ^ b),
        a,
        b,
        c,
        d.wrapping_add(t1),
        e,
        f,
        g,
    ]
}

/// The schedule word that follows from those 16, 15, 7 and 2 places before it.
#[cfg(not(rv32))]
#[inline(always)]
pub(super) fn schedule([w16, w15, w7, w2]: [u32; 4]) -> u32 {
    let sigma0 = w15.rotate_right(7) ^ w15.rotate_right(18) ^ w15 >> 3;
    let sigma1 = w2.rotate_right(17) ^ w2.rotate_right(19) ^ w2 >> 10;
    w16.wrapping_add(sigma0).wrapping_add(w7).wrapping_add(sigma1)
}

//! The Gimli and Keccak-p\[800\] permutations, on 32-bit words.

/// Gimli's 24 rounds.
pub(super) fn gimli(state: &mut [u32; 12]) {
    for round in (4..=24).rev().step_by(4) {
        gimli_columns(state);
        (state[0], state[1], state[2], state[3]) = (state[1], state[0], state[3], state[2]);
        state[0] ^= 0x9E37_7900 | round;
        gimli_columns(state);
        gimli_columns(state);
        (state[0], state[1], state[2], state[3]) = (state[2], state[3], state[0], state[1]);
        gimli_columns(state);
    }
}

#[inline(always)]
fn gimli_columns(state: &mut [u32; 12]) {
    for at in 0..4 {
        let x = state[at].rotate_left(24);
        let y = state[4 + at].rotate_left(9);
        let z = state[8 + at];
        state[8 + at] = x ^ (z << 1) ^ ((y & z) << 2);
        state[4 + at] = y ^ x ^ ((x | z) << 1);
        state[at] = z ^ y ^ ((x & y) << 3);
    }
}

/// The constants of Keccak-f\[800\]'s rounds, from the shift register of FIPS 202, algorithm 5.
const IOTA: [u32; 22] = {
    let mut constants = [0; 22];
    let mut register = 1u8;
    let mut step = 0;
    while step < 22 * 7 {
        let bit = (1 << (step % 7)) - 1;
        if register & 1 == 1 && bit < 32 {
            constants[step / 7] |= 1 << bit;
        }
        register = (register << 1) ^ ((register >> 7) * 0x71);
        step += 1;
    }
    constants
};

/// For each lane after ρ and π, the lane that it comes from and by how much that is rotated.
const RHO_PI: [(usize, u32); 25] = {
    let mut table = [(0, 0); 25];
    let mut x = 1;
    let mut y = 0;
    let mut t = 0;
    while t < 24 {
        let from = x + 5 * y;
        (x, y) = (y, (2 * x + 3 * y) % 5);
        table[x + 5 * y] = (from, (t + 1) * (t + 2) / 2 % 32);
        t += 1;
    }
    table
};

/// An array of five values, written out so that every index and rotation is a constant.
macro_rules! five {
    (|$at:ident| $value:expr) => {
        five!($at, $value; 0 1 2 3 4)
    };
    ($at:ident, $value:expr; $($number:literal)*) => {
        [$({ let $at: usize = $number; $value }),*]
    };
}

/// The last `ROUNDS` rounds of Keccak-f\[800\].
pub(super) fn keccak_p800<const ROUNDS: usize>(state: &mut [u32; 25]) {
    for iota in IOTA.iter().skip(IOTA.len() - ROUNDS) {
        let a = *state;
        let parity = five!(|x| a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20]);
        let theta = five!(|x| parity[(x + 4) % 5] ^ parity[(x + 1) % 5].rotate_left(1));
        let rows = five!(|y| {
            let b = five!(|x| {
                let (from, turn) = RHO_PI[x + 5 * y];
                (a[from] ^ theta[from % 5]).rotate_left(turn)
            });
            five!(|x| b[x] ^ (!b[(x + 1) % 5] & b[(x + 2) % 5]))
        });
        state.copy_from_slice(rows.as_flattened());
        state[0] ^= iota;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds each output back in, from the zero state on.
    fn agree<const WORDS: usize>(ours: fn(&mut [u32; WORDS]), theirs: impl Fn(&mut [u32; WORDS])) {
        let mut a = [0; WORDS];
        let mut b = [0; WORDS];
        for _ in 0..100 {
            ours(&mut a);
            theirs(&mut b);
            assert_eq!(a, b);
        }
    }

    #[test]
    fn gimli_equals_an_independent_crate() {
        agree(gimli, gimli_permutation::gimli);
    }

    #[test]
    fn keccak_equals_an_independent_crate() {
        let keccak = keccak::Keccak::new();
        agree(keccak_p800::<22>, |state| keccak.with_f800(|permute| permute(state)));
        agree(keccak_p800::<12>, |state| keccak.with_p800::<12>(|permute| permute(state)));
    }
}

//! The research sets by the numbers that `cargo xtask variants` gives them.

use hbs_core::experimental::{self, Design};
use hbs_core::{HashFn, Params};

/// `<() as Numbered<N>>::Hash` is hash number `N`.
pub trait Numbered<const N: u32> {
    type Hash: experimental::Hash;
    const FN: HashFn;
}

macro_rules! numbered {
    ($($number:literal $name:ident),*) => {$(
        impl Numbered<$number> for () {
            type Hash = experimental::$name;
            const FN: HashFn = HashFn::$name;
        }
    )*};
}

numbered!(
    0 Sha256, 1 Shake256, 2 Sha3_256, 3 Gimli,
    4 KeccakP800R22, 5 KeccakP800R12, 6 KeccakP800R22Pre, 7 KeccakP800R12Pre
);

/// A number that xtask has put into the build's environment.
pub const fn number(text: &str) -> u32 {
    match u32::from_str_radix(text, 10) {
        Ok(number) => number,
        Err(_) => panic!("not a number"),
    }
}

/// The set on `hash` whose design, LMS digit width, tree height and levels are these four bytes.
pub const fn set(hash: HashFn, [design, w, height, levels]: [u8; 4]) -> Params {
    let designs =
        [Design::Lms { w }, Design::XmssRobust, Design::XmssSimple, Design::XmssSimplePre];
    experimental::set(designs[design as usize], hash, height, levels).unwrap()
}

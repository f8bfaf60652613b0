//! The figures of Thoma, Hartlief and Güneysu, "Agile Acceleration of Stateful Hash-Based Signatures
//! in Hardware", tables 3 to 5. They are for h = 10, 4-bit digits and SHA-256, on an Artix-7. Times
//! are given here as cycles at their 100 MHz, and LUTs are Vivado's.

use hbs_core::{Family, Params};

use crate::Operation;

/// One of their designs.
pub struct Design {
    pub cores: u32,
    pub chains: u32,
    pub luts: Luts,
    /// Only the smallest was also built without its signer.
    pub verifier_luts: Option<Luts>,
    lms: Cycles,
    xmss: Cycles,
}

/// A design's LUTs for each choice of schemes.
#[derive(Clone, Copy)]
pub struct Luts {
    pub lms: u64,
    pub xmss: u64,
    pub both: u64,
}

/// The mean cycles of one scheme's operations.
#[derive(Clone, Copy)]
pub struct Cycles {
    pub keygen: u64,
    /// With BDS k = 2.
    pub sign: u64,
    pub sign_with_k_8: u64,
    pub verify: u64,
}

pub const DESIGNS: [Design; 3] = [
    Design {
        cores: 1,
        chains: 1,
        luts: Luts { lms: 12_407, xmss: 12_986, both: 15_405 },
        verifier_luts: Some(Luts { lms: 3_914, xmss: 4_885, both: 6_334 }),
        lms: Cycles { keygen: 78_500_000, sign: 214_800, sign_with_k_8: 118_500, verify: 37_100 },
        xmss: Cycles {
            keygen: 468_000_000,
            sign: 1_260_000,
            sign_with_k_8: 690_000,
            verify: 250_000,
        },
    },
    Design {
        cores: 5,
        chains: 4,
        luts: Luts { lms: 22_033, xmss: 22_833, both: 27_032 },
        verifier_luts: None,
        lms: Cycles { keygen: 22_300_000, sign: 68_200, sign_with_k_8: 34_000, verify: 12_500 },
        xmss: Cycles { keygen: 110_000_000, sign: 300_000, sign_with_k_8: 160_000, verify: 68_200 },
    },
    Design {
        cores: 8,
        chains: 7,
        luts: Luts { lms: 28_533, xmss: 30_057, both: 36_315 },
        verifier_luts: None,
        lms: Cycles { keygen: 14_100_000, sign: 39_200, sign_with_k_8: 21_700, verify: 9_000 },
        xmss: Cycles { keygen: 78_300_000, sign: 210_000, sign_with_k_8: 120_000, verify: 53_000 },
    },
];

/// The parameter set that they measured.
pub const fn params(family: Family) -> Params {
    match family {
        Family::Lms => Params::named("10/4"),
        Family::Xmss => Params::named("XMSS-SHA2_10_256"),
    }
}

impl Design {
    pub fn cycles(&self, family: Family) -> Cycles {
        match family {
            Family::Lms => self.lms,
            Family::Xmss => self.xmss,
        }
    }
}

impl Cycles {
    /// With BDS k = 2.
    pub fn of(self, operation: Operation) -> u64 {
        match operation {
            Operation::Verify => self.verify,
            Operation::Sign => self.sign,
            Operation::Keygen => self.keygen,
        }
    }
}

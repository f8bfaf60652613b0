//! The families of FPGAs that area is counted for.

use std::fmt;

use serde::Serialize;

/// A family of FPGAs. Each has its own kind of LUT and block RAM, and its own area model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fabric {
    /// Xilinx 7-series: six-input LUTs, and block RAMs of 36 kbit.
    #[default]
    Xc7,
    /// Lattice ECP5: four-input LUTs, and block RAMs of 18 kbit.
    Ecp5,
}

impl Fabric {
    /// The words of 32 bits that a block RAM holds.
    pub(crate) fn words_in_block_ram(self) -> f64 {
        match self {
            Self::Xc7 => 1024.0,
            Self::Ecp5 => 512.0,
        }
    }
}

impl fmt::Display for Fabric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Xc7 => "Xilinx 7-series",
            Self::Ecp5 => "Lattice ECP5",
        })
    }
}

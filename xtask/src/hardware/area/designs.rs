//! The designs that the area models are fitted to and held against, as flags of `cargo xtask synth`.

use anyhow::Result;
use clap::Parser;
use hbs_emu::{Hardware, HardwareArgs};
use hbs_sizing::Fabric;

/// Designs that between them tell the parts from each other. Most are quick to synthesise.
pub const FIT: &[&str] = &[
    "--cores 1 --verify-only",
    "--cores 2",
    "--cores 1 --schemes lms --verify-only",
    "--cores 1 --schemes xmss --verify-only",
    "--cores 4 --schemes lms --verify-only",
    "--cores 4 --schemes xmss",
    "--cores 1",
    "--cores 4 --chains 1 --schemes lms --bds-k 8",
    "--cores 4 --chains 1 --verify-only",
    "--hash keccak --cores 1 --schemes lms --verify-only",
    "--hash keccak --cores 37 --chains 34",
    "--hash keccak --cores 2 --chains 1 --schemes lms --verify-only",
    "--cores 1 --schemes lms --verify-only --image-core",
    "--cores 5 --chains 4 --lanes",
    "--preset throughput",
    "--fabric ecp5 --cores 1 --schemes lms --verify-only",
    "--fabric ecp5 --cores 4 --schemes lms --verify-only",
    "--fabric ecp5 --cores 2 --schemes xmss --verify-only",
    "--fabric ecp5 --cores 2",
    "--fabric ecp5 --cores 1 --verify-only",
    "--fabric ecp5 --cores 3 --chains 1 --verify-only",
    "--fabric ecp5 --cores 1 --schemes lms --verify-only --image-core",
    "--fabric ecp5 --cores 5 --chains 4 --lanes",
    "--fabric ecp5 --preset throughput",
];

/// Designs outside the fit. Those with a set, which simulates quickly, have their cycles checked too.
pub const VALIDATION: &[(&str, Option<&str>)] = &[
    ("--cores 1 --schemes lms", Some("5/1")),
    ("--cores 2 --schemes lms --verify-only", Some("10/4")),
    ("--cores 3 --schemes xmss --bds-k 8", Some("XMSS-SHA2_10_256")),
    ("--cores 5 --chains 4 --bds-k 3", Some("5/4")),
    ("--hash keccak --cores 1", Some("LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W2")),
    ("--preset boot", None),
    ("--cores 9 --chains 8 --schemes lms --verify-only --lanes", None),
    ("--preset keccak", None),
    ("--fabric ecp5 --preset boot", None),
    ("--fabric ecp5 --cores 3 --schemes xmss --bds-k 8", None),
];

/// The drift check's designs have both kinds of core, and the signer.
pub const DRIFT: [&str; 2] =
    ["--preset small", "--hash keccak --cores 1 --schemes lms --verify-only"];

/// An accelerator, and the FPGAs that its area is counted for.
#[derive(Clone, Copy, PartialEq)]
pub struct Design {
    pub fabric: Fabric,
    pub hardware: Hardware,
}

impl Design {
    pub fn from_flags(flags: &str) -> Result<Self> {
        #[derive(Parser)]
        #[command(no_binary_name = true)]
        struct Flags {
            #[arg(long, default_value = "xc7")]
            fabric: Fabric,
            #[command(flatten)]
            hardware: HardwareArgs,
        }
        let Flags { fabric, hardware } = Flags::try_parse_from(flags.split(' '))?;
        Ok(Self { fabric, hardware: hardware.resolve()? })
    }
}

#[cfg(test)]
mod tests {
    use hbs_sizing::AreaModel;

    use super::*;

    fn is_fitted(flags: &str) -> bool {
        let Design { fabric, hardware } = Design::from_flags(flags).unwrap();
        AreaModel::built_in(fabric).runs().iter().any(|run| run.hardware == hardware)
    }

    #[test]
    fn the_models_hold_each_design_of_the_fit_and_none_of_the_validation() {
        for flags in FIT {
            assert!(is_fitted(flags), "{flags}");
        }
        for (flags, _) in VALIDATION {
            assert!(!is_fitted(flags), "{flags}");
        }
    }
}

//! The FPGAs whose LUTs the area models count.

use std::hint::black_box;
use std::str::FromStr;

use crate::{Area, Fabric};

/// A part's name, LUTs and block RAMs.
type Part = (&'static str, u64, u32);

/// Spartan-7, Artix-7, Zynq-7000 and Kintex-7. Each LUT has two flip-flops.
const XC7: &[Part] = &[
    ("xc7s6", 3_750, 5),
    ("xc7s15", 8_000, 10),
    ("xc7s25", 14_600, 45),
    ("xc7s50", 32_600, 75),
    ("xc7s75", 48_000, 90),
    ("xc7s100", 64_000, 120),
    ("xc7a12t", 8_000, 20),
    ("xc7a15t", 10_400, 25),
    ("xc7a25t", 14_600, 45),
    ("xc7a35t", 20_800, 50),
    ("xc7a50t", 32_600, 75),
    ("xc7a75t", 47_200, 105),
    ("xc7a100t", 63_400, 135),
    ("xc7a200t", 134_600, 365),
    ("xc7z007s", 14_400, 50),
    ("xc7z010", 17_600, 60),
    ("xc7z015", 46_200, 95),
    ("xc7z020", 53_200, 140),
    ("xc7k70t", 41_000, 135),
    ("xc7k160t", 101_400, 325),
    ("xc7k325t", 203_800, 445),
];

/// Each LUT has one flip-flop. The parts with transceivers, LFE5UM and LFE5UM5G, have the same logic.
const ECP5: &[Part] = &[
    ("LFE5U-12F", 12_000, 32),
    ("LFE5U-25F", 24_288, 56),
    ("LFE5U-45F", 43_848, 108),
    ("LFE5U-85F", 83_640, 208),
];

/// How the names of Xilinx's other parts with six-input LUTs start.
const SIX_INPUT_FAMILIES: &[&str] = &["xc5v", "xc6", "xc7", "xa7", "xcau", "xcku", "xcvu", "xczu"];

/// An FPGA, read from its name or its ordering code.
///
/// ```
/// use hbs_sizing::{Fabric, Fpga};
///
/// let fpga: Fpga = "XC7A35T-1CPG236C".parse()?;
/// assert_eq!((fpga.name, fpga.area.lut), ("xc7a35t", 20_800));
/// let fpga: Fpga = "LFE5UM5G-85F-8BG381C".parse()?;
/// assert_eq!((fpga.name, fpga.fabric), ("LFE5U-85F", Fabric::Ecp5));
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fpga {
    /// The part, without package and speed grade.
    pub name: &'static str,
    /// Its family.
    pub fabric: Fabric,
    /// All that it has.
    pub area: Area,
}

impl FromStr for Fpga {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = text.trim().to_ascii_lowercase();
        let (fabric, part, flip_flops_per_lut) = match code.strip_prefix("lfe5u") {
            Some(rest) => {
                let size = rest.trim_start_matches("m5g").trim_start_matches(['m', '-']);
                (Fabric::Ecp5, find(ECP5, "LFE5U-", size), 1)
            }
            None => {
                let size = code.trim_start_matches("xc").trim_start_matches('7');
                (Fabric::Xc7, find(XC7, "xc7", size), 2)
            }
        };
        let (name, lut, bram) = part.ok_or_else(|| refusal(&code))?;
        let area = Area { lut, ff: flip_flops_per_lut * lut, bram: bram.into() };
        Ok(Self { name, fabric, area })
    }
}

/// The part whose name, after its family's `prefix`, is how `code` starts.
fn find(parts: &[Part], prefix: &str, code: &str) -> Option<Part> {
    parts.iter().copied().find(|(name, ..)| {
        let rest = code.strip_prefix(&name[prefix.len()..].to_ascii_lowercase());
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    })
}

fn refusal(code: &str) -> String {
    // Hidden from LLVM, which would unroll the join and then optimise it for minutes.
    let names: Vec<_> = black_box(XC7).iter().chain(black_box(ECP5)).map(|part| part.0).collect();
    let advice = if SIX_INPUT_FAMILIES.iter().any(|family| code.starts_with(family)) {
        "for this part, give a number of LUTs"
    } else {
        "for another part with four-input LUTs, the ECP5's count is the nearest guide, so name the \
         LFE5U-85F and give your part's number of LUTs too"
    };
    format!("area is modelled for {}; {advice}", names.join(", "))
}

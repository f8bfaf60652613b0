//! The parts whose LUTs the area model counts.

use std::hint::black_box;
use std::str::FromStr;

use crate::Area;

/// Spartan-7, Artix-7, Zynq-7000 and Kintex-7: LUTs and block RAMs. Each LUT has two flip-flops.
const PARTS: [(&str, u64, u32); 21] = [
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

/// An FPGA, read from its name or its ordering code.
///
/// ```
/// let fpga: hbs_sizing::Fpga = "XC7A35T-1CPG236C".parse()?;
/// assert_eq!((fpga.name, fpga.area.lut), ("xc7a35t", 20_800));
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fpga {
    /// The part, without package and speed grade.
    pub name: &'static str,
    /// All that it has.
    pub area: Area,
}

impl FromStr for Fpga {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = text.trim().to_ascii_lowercase();
        let code = code.trim_start_matches("xc").trim_start_matches('7');
        let is_named = |name: &str| {
            let rest = code.strip_prefix(&name["xc7".len()..]);
            rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let (name, lut, bram) =
            PARTS.into_iter().find(|part| is_named(part.0)).ok_or_else(|| {
                // Not an array: LLVM unrolls the join of one, and then optimises it for minutes.
                let names: Vec<_> = black_box(&PARTS[..]).iter().map(|part| part.0).collect();
                let names = names.join(", ");
                format!("area is modelled for {names}; for another part, give a number of LUTs")
            })?;
        Ok(Self { name, area: Area { lut, ff: 2 * lut, bram: bram.into() } })
    }
}

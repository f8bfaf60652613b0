//! Area on an ECP5, from Yosys alone.

use anyhow::{Result, bail};

use super::synth::{Area, Cells};

/// The synthesis that is also placed, less its last step, which only names and checks the cells.
pub fn script(top: &str) -> String {
    format!("synth_ecp5 -top {top} -run :check\nopt_clean")
}

/// Counts LUTs as nextpnr does in its line "Total LUT4s", and block RAMs of 18 kbit. Refuses a cell
/// that it does not know, so that none goes uncounted.
pub fn count(cells: &Cells) -> Result<Area> {
    let mut area = Area::default();
    for (cell, &number) in cells {
        match cell.as_str() {
            "LUT4" => area.lut += number,
            "CCU2C" => area.lut += 2 * number,
            // Four LUTs hold the bits, and two serve the write port.
            "TRELLIS_DPR16X4" => area.lut += 6 * number,
            "TRELLIS_FF" => area.ff += number,
            "DP16KD" | "PDPW16KD" => area.bram += number as f64,
            "MULT18X18D" => area.dsp += number,
            "PFUMX" | "L6MUX21" | "$scopeinfo" => {}
            _ => bail!("Yosys left {number} cells of type {cell}, which the area count lacks"),
        }
    }
    Ok(area)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carries_and_memories_count_as_the_luts_they_occupy() {
        let cells =
            [("LUT4", 10), ("CCU2C", 2), ("TRELLIS_DPR16X4", 3), ("TRELLIS_FF", 7), ("DP16KD", 3)];
        let area = count(&cells.map(|(cell, number)| (cell.into(), number)).into()).unwrap();
        assert_eq!(area, Area { lut: 32, ff: 7, bram: 3.0, dsp: 0 });
        assert!(count(&[("LDCE".into(), 1)].into()).is_err());
    }
}

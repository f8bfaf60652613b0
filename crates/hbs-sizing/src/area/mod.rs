//! Area as a sum of parts, whose sizes are fitted to synthesis runs by least squares.

mod parts;

use std::sync::LazyLock;

use hbs_emu::Hardware;
use serde::{Deserialize, Serialize};

use self::parts::PARTS;
use crate::{Fabric, SizingError};

/// The layout of the files of runs.
const VERSION: u32 = 1;

/// What a design occupies on a [`Fabric`], with the AXI front end, as Yosys counts it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Area {
    /// The fabric's LUTs: logic, shift registers and distributed RAM, and on an ECP5 carry chains.
    pub lut: u64,
    /// Flip-flops.
    pub ff: u64,
    /// The fabric's block RAMs. On a 7-series part, one of 18 kbit is a half.
    pub bram: f64,
}

/// One run of `cargo xtask synth`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synthesis {
    /// The design.
    #[serde(rename = "parameters", with = "as_parameters")]
    pub hardware: Hardware,
    /// What it occupies.
    #[serde(flatten)]
    pub area: Area,
}

/// A design as the parameters of the RTL.
mod as_parameters {
    use std::collections::BTreeMap;

    use hbs_emu::Hardware;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(hardware: &Hardware, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(hardware.parameters())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Hardware, D::Error> {
        let parameters = BTreeMap::<String, u32>::deserialize(from)?;
        let lines = parameters.iter().map(|(name, value)| format!("localparam {name}={value};\n"));
        Hardware::from_parameter_file(&lines.collect::<String>()).map_err(D::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    runs: Vec<Synthesis>,
}

/// Predicts what `cargo xtask synth` reports.
#[derive(Clone, Debug)]
pub struct AreaModel {
    fabric: Fabric,
    /// The newest last.
    runs: Vec<Synthesis>,
    /// Each part's LUTs and flip-flops; `None` if no run has the part.
    sizes: [Option<[f64; 2]>; PARTS],
}

impl AreaModel {
    /// The model of this version's RTL.
    pub fn built_in(fabric: Fabric) -> &'static Self {
        static XC7: LazyLock<AreaModel> =
            LazyLock::new(|| read(Fabric::Xc7, include_str!("xc7.json")));
        static ECP5: LazyLock<AreaModel> =
            LazyLock::new(|| read(Fabric::Ecp5, include_str!("ecp5.json")));
        fn read(fabric: Fabric, text: &str) -> AreaModel {
            AreaModel::from_file(fabric, text).expect("it is tested")
        }
        match fabric {
            Fabric::Xc7 => &XC7,
            Fabric::Ecp5 => &ECP5,
        }
    }

    /// The model of the runs that [`to_file`](Self::to_file) wrote, unless the layout is another.
    pub fn from_file(fabric: Fabric, text: &str) -> Option<Self> {
        let file: File = serde_json::from_str(text).ok()?;
        (file.version == VERSION).then(|| Self::fit(fabric, file.runs))
    }

    /// The runs that it is fitted to, the newest last.
    pub fn runs(&self) -> &[Synthesis] {
        &self.runs
    }

    /// The model with the least squared relative error in `runs`, which have no Keccak lanes.
    pub fn fit(fabric: Fabric, runs: Vec<Synthesis>) -> Self {
        // The normal equations, with the two right-hand sides after the matrix.
        let mut rows = [[0.0; PARTS + 2]; PARTS];
        for Synthesis { hardware, area } in &runs {
            let parts = parts::of(hardware).map(|part| part.count);
            let values = [&parts[..], &[area.lut as f64, area.ff as f64]].concat();
            let weight = (1000.0 / area.lut as f64).powi(2);
            for (row, count) in rows.iter_mut().zip(parts) {
                row.iter_mut().zip(&values).for_each(|(sum, value)| *sum += weight * count * value);
            }
        }
        // The matrix is symmetric and semidefinite, so no row needs exchanging. A pivot of zero
        // belongs to a part that the runs do not tell from the earlier ones.
        let mut known = [false; PARTS];
        for at in 0..PARTS {
            known[at] = rows[at][at] > 1e-9;
            if known[at] {
                let pivot = rows[at].map(|value| value / rows[at][at]);
                for row in &mut rows {
                    *row = std::array::from_fn(|column| row[column] - row[at] * pivot[column]);
                }
                rows[at] = pivot;
            }
        }
        let size = |at: usize| rows[at].last_chunk().copied().filter(|_| known[at]);
        Self { fabric, runs, sizes: std::array::from_fn(size) }
    }

    /// The area of `hardware`. `MAX_HEIGHT` is taken as 25; a lower one saves a few flip-flops.
    pub fn predict(&self, hardware: &Hardware) -> Result<Area, SizingError> {
        let unknown = || SizingError::NoArea(*hardware, self.fabric);
        let mut sums = parts::keccak_lanes(hardware, self.fabric).ok_or_else(unknown)?;
        for (part, size) in parts::of(hardware).into_iter().zip(self.sizes) {
            let is_spared = part.count == 0.0 || part.is_detail;
            let size = size.or(is_spared.then_some([0.0; 2])).ok_or_else(unknown)?;
            sums = std::array::from_fn(|at| sums[at] + part.count * size[at]);
        }
        let [lut, ff] = sums.map(|sum| sum.round() as u64);
        Ok(Area { lut, ff, bram: self.block_rams(hardware).ok_or_else(unknown)? })
    }

    /// Those of the newest run with the same program and queues, but for the size of the node memory.
    fn block_rams(&self, hardware: &Hardware) -> Option<f64> {
        let run = self.runs.iter().rfind(|run| run.hardware.verify_only == hardware.verify_only)?;
        let more_words = hardware.node_words() as f64 - run.hardware.node_words() as f64;
        Some(run.area.bram + more_words / self.fabric.words_in_block_ram())
    }

    /// The runs, as the file from which the built-in model is made.
    pub fn to_file(&self) -> String {
        let line = |run| serde_json::to_string(run).expect("a run is plain data");
        let runs: Vec<_> = self.runs.iter().map(line).collect();
        format!("{{\"version\":{VERSION},\"runs\":[\n{}\n]}}\n", runs.join(",\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made_up(hardware: Hardware) -> Area {
        let cores = u64::from(hardware.cores);
        let chains = u64::from(hardware.chains);
        let signer = u64::from(!hardware.verify_only);
        let lut = 1500 + 300 * signer + 700 * cores + 90 * chains;
        let ff = 800 + 600 * cores;
        Area { lut, ff, bram: 3.5 + 2.5 * signer as f64 }
    }

    #[test]
    fn a_fit_recovers_the_parts_and_refuses_those_it_has_not_seen() {
        let verifier = Hardware::preset(hbs_emu::Preset::Verifier);
        let runs = [verifier, Hardware::new(1, 1), Hardware::new(3, 1), Hardware::new(4, 4)];
        let runs = runs.map(|hardware| Synthesis { hardware, area: made_up(hardware) });
        let model = AreaModel::fit(Fabric::Xc7, runs.into());
        let mut large = Hardware::new(40, 23);
        large.verify_only = true;
        assert_eq!(model.predict(&large).unwrap(), made_up(large));
        large.image_core = true;
        let unseen = model.predict(&large);
        assert!(matches!(unseen, Err(SizingError::NoArea(..))));
    }

    #[test]
    fn each_built_in_model_fits_its_runs() {
        for fabric in [Fabric::Xc7, Fabric::Ecp5] {
            let model = AreaModel::built_in(fabric);
            assert_eq!(AreaModel::from_file(fabric, &model.to_file()).unwrap().runs, model.runs);
            for Synthesis { hardware, area } in &model.runs {
                let found = model.predict(hardware).unwrap();
                assert!(found.lut.abs_diff(area.lut) * 20 < area.lut, "{hardware}: {found:?}");
                assert!(found.ff.abs_diff(area.ff) * 20 < area.ff, "{hardware}: {found:?}");
            }
        }
    }
}

//! Area as a sum of parts, whose sizes are fitted to synthesis runs by least squares.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use hbs_emu::Hardware;
use serde::{Deserialize, Serialize};

use crate::SizingError;

/// The layout of `area.json`.
const VERSION: u32 = 1;
const PARTS: usize = 10;

type Parameters = BTreeMap<String, u32>;

/// What a design occupies on a Xilinx 7-series part, with the AXI front end, as Yosys counts it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Area {
    /// Six-input LUTs: logic, shift registers and distributed RAM.
    pub lut: u64,
    /// Flip-flops.
    pub ff: u64,
    /// Block RAMs of 36 kbit; one of 18 kbit is a half.
    pub bram: f64,
}

/// One run of `cargo xtask synth`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synthesis {
    parameters: Parameters,
    #[serde(flatten)]
    area: Area,
}

impl Synthesis {
    /// A run of `hardware` that gave `area`.
    pub fn new(hardware: &Hardware, area: Area) -> Self {
        Self { parameters: parameters(hardware), area }
    }
}

/// How many of each part a design has.
fn parts(parameters: &Parameters) -> [f64; PARTS] {
    let [cores, chains, lms, xmss, signer, keccak] =
        ["CORES", "CHAINS", "LMS", "XMSS", "SIGNER", "KECCAK"].map(|name| parameters[name]);
    let sha256 = 1 - keccak;
    let plain = cores - chains;
    let only_lms = 1 - xmss;
    let only_xmss = 1 - lms;
    [
        1,
        signer,
        sha256 * chains * lms * xmss,
        sha256 * chains * only_lms,
        sha256 * chains * only_xmss,
        // A core without a chain unit hashes streams and XMSS's joins, and has nothing for LMS.
        sha256 * plain * xmss,
        sha256 * plain * only_lms,
        // A Keccak core is nearly all permutation. The choice of schemes hardly changes it.
        keccak,
        keccak * chains,
        keccak * plain,
    ]
    .map(f64::from)
}

/// What decides the block RAMs: the signer's queue and state, and room for many retained nodes.
fn memories(parameters: &Parameters) -> u32 {
    parameters["SIGNER"] * (1 + u32::from(parameters["BDS_K"] > 6))
}

fn parameters(hardware: &Hardware) -> Parameters {
    hardware.parameters().into_iter().map(|(name, value)| (name.into(), value)).collect()
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    runs: Vec<Synthesis>,
}

/// Predicts what `cargo xtask synth` reports.
#[derive(Clone, Debug)]
pub struct AreaModel {
    runs: Vec<Synthesis>,
    /// Each part's LUTs and flip-flops; `None` if no run has the part.
    sizes: [Option<[f64; 2]>; PARTS],
}

impl AreaModel {
    /// The model of this version's RTL.
    pub fn built_in() -> &'static Self {
        static MODEL: LazyLock<AreaModel> = LazyLock::new(|| {
            let file: File = serde_json::from_str(include_str!("area.json")).expect("it is tested");
            assert_eq!(file.version, VERSION, "area.json has another layout");
            AreaModel::fit(file.runs)
        });
        &MODEL
    }

    /// The model with the least squared relative error in `runs`.
    pub fn fit(runs: Vec<Synthesis>) -> Self {
        // The normal equations, with the two right-hand sides after the matrix.
        let mut rows = [[0.0; PARTS + 2]; PARTS];
        for Synthesis { parameters, area } in &runs {
            let parts = parts(parameters);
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
        Self { runs, sizes: std::array::from_fn(size) }
    }

    /// The area of `hardware`. `MAX_HEIGHT` is taken as 25; a lower one saves a few flip-flops.
    pub fn predict(&self, hardware: &Hardware) -> Result<Area, SizingError> {
        let parameters = parameters(hardware);
        let unknown = || SizingError::NoArea(*hardware);
        let mut sums = [0.0; 2];
        for (count, size) in parts(&parameters).into_iter().zip(self.sizes) {
            let size = size.or((count == 0.0).then_some([0.0; 2])).ok_or_else(unknown)?;
            sums = std::array::from_fn(|at| sums[at] + count * size[at]);
        }
        let [lut, ff] = sums.map(|sum| sum.round() as u64);
        let alike = self.runs.iter().find(|run| memories(&run.parameters) == memories(&parameters));
        Ok(Area { lut, ff, bram: alike.ok_or_else(unknown)?.area.bram })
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
        let model = AreaModel::fit(runs.map(|run| Synthesis::new(&run, made_up(run))).into());
        let mut large = Hardware::new(40, 23);
        large.verify_only = true;
        assert_eq!(model.predict(&large).unwrap(), made_up(large));
        large.xmss = false;
        let unseen = model.predict(&large);
        assert!(matches!(unseen, Err(SizingError::NoArea(_))));
    }

    #[test]
    fn the_built_in_model_is_its_file_and_fits_each_run() {
        let model = AreaModel::built_in();
        assert_eq!(model.to_file(), include_str!("area.json").replace('\r', ""));
        for Synthesis { parameters, area } in &model.runs {
            let lines =
                parameters.iter().map(|(name, value)| format!("localparam {name}={value};\n"));
            let hardware = Hardware::from_parameter_file(&lines.collect::<String>()).unwrap();
            let found = model.predict(&hardware).unwrap();
            assert!(found.lut.abs_diff(area.lut) * 20 < area.lut, "{hardware}: {found:?}");
            assert!(found.ff.abs_diff(area.ff) * 20 < area.ff, "{hardware}: {found:?}");
            assert_eq!(found.bram, area.bram, "{hardware}");
        }
    }
}

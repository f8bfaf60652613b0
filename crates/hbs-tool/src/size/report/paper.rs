//! The designs of Thoma, Hartlief and Güneysu, "Agile Acceleration of Stateful Hash-Based Signatures
//! in Hardware", tables 3 to 5: h = 10, 4-bit digits, SHA-256, on an Artix-7.

use hbs_core::{Family, Params};
use hbs_emu::sizing::{Link, Operation};
use maud::{Markup, html};

use super::capital;
use crate::size::study::{Study, noun};
use crate::units::grouped;

const SETS: [Params; 2] = [Params::named("10/4"), Params::named("XMSS-SHA2_10_256")];

struct Design {
    size: (u32, u32),
    /// With LMS, with XMSS, and with both.
    luts: [u64; 3],
    /// For LMS and for XMSS: verification, signing with BDS k = 2, and key generation.
    cycles: [[u64; 3]; 2],
}

const DESIGNS: [Design; 3] = [
    Design {
        size: (1, 1),
        luts: [12_407, 12_986, 15_405],
        cycles: [[37_100, 214_800, 78_500_000], [250_000, 1_260_000, 468_000_000]],
    },
    Design {
        size: (5, 4),
        luts: [22_033, 22_833, 27_032],
        cycles: [[12_500, 68_200, 22_300_000], [68_200, 300_000, 110_000_000]],
    },
    Design {
        size: (8, 7),
        luts: [28_533, 30_057, 36_315],
        cycles: [[9_000, 39_200, 14_100_000], [53_000, 210_000, 78_300_000]],
    },
];
/// Only the smallest was also built without its signer.
const VERIFIER_LUTS: [u64; 3] = [3_914, 4_885, 6_334];

impl Design {
    fn luts_and_name(&self, study: &Study) -> (u64, String) {
        let schemes = if study.question.both_schemes { 2 } else { family(study) };
        let name = format!("{}x{}", self.size.0, self.size.1);
        match (study.answer.nearest().hardware.verify_only, self.size) {
            (true, (1, 1)) => (VERIFIER_LUTS[schemes], name),
            (true, _) => (self.luts[schemes], name + " with signer"),
            (false, _) => (self.luts[schemes], name),
        }
    }

    fn cycles(&self, study: &Study, operation: Operation) -> u64 {
        self.cycles[family(study)][operation as usize]
    }
}

fn family(study: &Study) -> usize {
    usize::from(study.question.params.scheme().family() == Family::Xmss)
}

/// Whether the question is the one that the paper measured.
fn is_alike(study @ Study { question, .. }: &Study) -> bool {
    question.params == SETS[family(study)]
        && question.image_bytes.is_none()
        && question.link != Link::Spi
}

/// Each design's name, LUTs and seconds at the question's clock; none if they measured another thing.
pub fn points(study: &Study, operation: Operation) -> Vec<(String, (u64, f64))> {
    let other_k = operation == Operation::Sign && study.answer.nearest().hardware.bds_k != 2;
    let point = |design: &Design| {
        let (luts, name) = design.luts_and_name(study);
        let name = name + if other_k { " (k = 2)" } else { "" };
        (name, (luts, study.seconds(design.cycles(study, operation))))
    };
    DESIGNS.iter().filter(|_| is_alike(study)).map(point).collect()
}

pub fn table(study: &Study) -> Markup {
    let operations = study.question.operations();
    let ours = |design: &Design, operation| {
        let mut grid = study.answer.grid(operation).into_iter();
        grid.find(|one| (one.hardware.cores, one.hardware.chains) == design.size)
    };
    let cell = |count: Option<u64>| html! { td { (count.map_or("-".into(), grouped)) } };
    html! {
        p {
            "Thoma, Hartlief and Güneysu, " cite { "Agile Acceleration of Stateful Hash-Based Signatures in Hardware" }
            ". Their cycles are means for " (SETS[family(study)]) " with BDS k = 2. Ours are worst cases"
            @if operations.len() > 1 { ", with k = " (study.answer.nearest().hardware.bds_k) }
            ";
             the worst verification has about twice the chain steps of the mean one. Their LUTs are Vivado's, and ours Yosys's."
            @if !is_alike(study) {
                " " strong { "This question has another set, an image or SPI, so the cycles do not compare, and the charts leave the paper out." }
            }
        }
        .table { table {
            tr {
                th {} th colspan="2" { "LUTs" }
                @for &operation in operations { th colspan="2" { (capital(noun(operation))) ", cycles" } }
            }
            tr {
                th { "cores x chains" } th { "theirs" } th { "ours" }
                @for _ in operations { th { "their mean" } th { "our worst" } }
            }
            @for design in &DESIGNS {
                @let (luts, name) = design.luts_and_name(study);
                tr {
                    td { (name) }
                    (cell(Some(luts)))
                    (cell(ours(design, Operation::Verify).map(|one| one.area.lut)))
                    @for &operation in operations {
                        (cell(Some(design.cycles(study, operation))))
                        (cell(ours(design, operation).map(|one| one.worst[&operation].cycles)))
                    }
                }
            }
        } }
    }
}

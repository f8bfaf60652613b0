//! The designs of Thoma, Hartlief and Güneysu, beside ours.

use hbs_core::Family;
use hbs_sizing::paper::{self, DESIGNS, Design};
use hbs_sizing::{AreaModel, Candidate, Fabric, Link, MemoryTiming, Operation};
use maud::{Markup, html};

use super::capital;
use crate::size::study::{Study, kind, noun};
use crate::units::grouped;

fn family(study: &Study) -> Family {
    study.question.params.scheme().family()
}

/// The LUTs and the name of their build that is nearest to the question.
fn luts_and_name(design: &Design, study: &Study) -> (u64, String) {
    let (luts, suffix) = match (study.answer.nearest().hardware.verify_only, design.verifier_luts) {
        (true, Some(luts)) => (luts, ""),
        (true, None) => (design.luts, " with signer"),
        (false, _) => (design.luts, ""),
    };
    let luts = match family(study) {
        _ if study.question.both_schemes => luts.both,
        Family::Lms => luts.lms,
        Family::Xmss => luts.xmss,
    };
    (luts, format!("{}x{}{suffix}", design.cores, design.chains))
}

/// Whether the question is the one that the paper measured.
fn is_alike(study @ Study { question, .. }: &Study) -> bool {
    question.params == paper::params(family(study))
        && question.image_bytes.is_none()
        && question.link != Link::Spi
        && question.memory == MemoryTiming::default()
}

/// Each design's name, LUTs and seconds at the question's clock; none if they measured another thing.
pub fn points(study: &Study, operation: Operation) -> Vec<(String, (u64, f64))> {
    let other_k = operation == Operation::Sign && study.answer.nearest().hardware.bds_k != 2;
    let point = |design: &Design| {
        let (luts, name) = luts_and_name(design, study);
        let name = name + if other_k { " (k = 2)" } else { "" };
        (name, (luts, study.seconds(design.cycles(family(study)).of(operation))))
    };
    let has_their_luts = study.question.fabric == Fabric::Xc7;
    DESIGNS.iter().filter(|_| is_alike(study) && has_their_luts).map(point).collect()
}

pub fn table(study: &Study) -> Markup {
    let operations = study.question.operations();
    let ours = |design: &Design, operation| {
        let mut grid = study.answer.grid(operation).into_iter();
        grid.find(|Candidate { hardware, .. }| {
            (hardware.cores, hardware.chains, kind(hardware)) == (design.cores, design.chains, "")
        })
    };
    // Our area has a signer wherever theirs has.
    let our_luts = |design: &Design| {
        let mut hardware = ours(design, Operation::Verify)?.hardware;
        hardware.verify_only &= design.verifier_luts.is_some();
        AreaModel::built_in(Fabric::Xc7).predict(&hardware).ok().map(|area| area.lut)
    };
    let compared = if is_alike(study) { operations } else { &[] };
    let cell = |count: Option<u64>| html! { td { (count.map_or("-".into(), grouped)) } };
    html! {
        p {
            "Thoma, Hartlief and Güneysu, " cite { "Agile Acceleration of Stateful Hash-Based Signatures in Hardware" }
            ". Their LUTs are Vivado's, and ours Yosys's, both for an Artix-7. "
            @if is_alike(study) {
                "Their cycles are means for " (paper::params(family(study))) " with BDS k = 2. Ours are worst cases"
                @if operations.len() > 1 { ", with k = " (study.answer.nearest().hardware.bds_k) }
                "; the worst verification has about twice the chain steps of the mean one."
            } @else {
                strong { "This question has another set, an image, a slow memory or SPI, so only the areas compare." }
            }
        }
        .table { table {
            tr {
                th {} th colspan="2" { "LUTs" }
                @for &operation in compared { th colspan="2" { (capital(noun(operation))) ", cycles" } }
            }
            tr {
                th { "cores x chains" } th { "theirs" } th { "ours" }
                @for _ in compared { th { "their mean" } th { "our worst" } }
            }
            @for design in &DESIGNS {
                @let (luts, name) = luts_and_name(design, study);
                tr {
                    td { (name) }
                    (cell(Some(luts)))
                    (cell(our_luts(design)))
                    @for &operation in compared {
                        (cell(Some(design.cycles(family(study)).of(operation))))
                        (cell(ours(design, operation).map(|one| one.worst[&operation].cycles)))
                    }
                }
            }
        } }
    }
}

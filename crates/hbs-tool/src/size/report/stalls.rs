//! Core utilisation, and what the sequencer waits for.

use hbs_emu::device::Stall;
use hbs_sizing::{Candidate, Operation, Timing};
use maud::{Markup, html};

use super::{ACCENT, BLUE, FAINT, INK, capital, px, svg};
use crate::size::study::{Study, kind, noun};

/// The most designs that are shown, besides the chosen one.
const ROWS: usize = 10;
const CORES_AT: f64 = 160.0;
const CORES_WIDTH: f64 = 90.0;
const SEQUENCER_AT: f64 = 298.0;
const SEQUENCER_WIDTH: f64 = 328.0;

/// An operation's cycles by what the sequencer does in them, each with its name and its colour.
fn shares(timing: Timing) -> [(&'static str, &'static str, u64); 8] {
    let waits: u64 = Stall::ALL.map(|cause| timing.stalled(cause)).iter().sum();
    [
        ("working", "#009e73", timing.busy.saturating_sub(waits)),
        ("waits for a result", "#56b4e9", timing.stalled(Stall::Result)),
        ("waits for a free core", "#0072b2", timing.stalled(Stall::Core)),
        ("waits for a serial hash", "#e69f00", timing.stalled(Stall::Stream)),
        ("waits for the bus", "#d55e00", timing.stalled(Stall::Bus)),
        ("waits for input", "#cc79a7", timing.stalled(Stall::Input)),
        ("waits to give output", "#f0e442", timing.stalled(Stall::Output)),
        ("between commands", "#9aa4af", timing.cycles.saturating_sub(timing.busy)),
    ]
}

fn row(one: &Candidate, operation: Operation, chosen: bool) -> Markup {
    let shares = shares(one.worst[&operation]);
    let used = one.utilisation(operation);
    let total = shares.iter().map(|(.., cycles)| *cycles as f64).sum::<f64>();
    let bars = shares.iter().scan(0.0, |end, &(name, colour, cycles)| {
        let share = cycles as f64 / total;
        *end += share;
        Some((name, colour, *end - share, share))
    });
    html! {
        text x=(CORES_AT - 8.0) y="13" text-anchor="end" fill=(if chosen { ACCENT } else { INK })
            font-weight=[chosen.then_some("bold")] { (one.hardware.cores) "x" (one.hardware.chains) (kind(&one.hardware)) }
        rect x=(CORES_AT) width=(CORES_WIDTH) height="17" fill="#eceff2" {}
        rect x=(CORES_AT) width=(px(CORES_WIDTH * used)) height="17" fill=(BLUE) {}
        text x=(CORES_AT + CORES_WIDTH + 36.0) y="13" text-anchor="end" { (format!("{:.0}%", 100.0 * used)) }
        @for (name, colour, start, share) in bars.filter(|(.., share)| *share > 0.0) {
            rect x=(px(SEQUENCER_AT + SEQUENCER_WIDTH * start)) width=(px(SEQUENCER_WIDTH * share)) height="17" fill=(colour) {
                title { (format!("{name}: {:.1}%", 100.0 * share)) }
            }
        }
    }
}

pub fn chart(study: &Study, operation: Operation) -> Markup {
    let front = study.answer.front(operation);
    let nearest = study.answer.nearest();
    let mut shown = Vec::from_iter((0..ROWS).map(|at| front[at * (front.len() - 1) / (ROWS - 1)]));
    shown
        .extend(study.answer.grid(operation).into_iter().filter(|one| one.is_as_large_as(nearest)));
    shown.sort_by_key(|one| (one.area.lut, one.hardware.cores));
    shown.dedup_by(|a, b| a.is_as_large_as(b));
    let legend = 66 + 22 * shown.len() as u32;
    let content = html! {
        text x=(CORES_AT) y="46" fill=(FAINT) { "core utilisation" }
        text x=(SEQUENCER_AT) y="46" fill=(FAINT) { "the sequencer" }
        @for (at, one) in shown.iter().enumerate() {
            g transform={ "translate(0 " (54 + 22 * at) ")" } { (row(one, operation, one.is_as_large_as(nearest))) }
        }
        @for (at, (name, colour, _)) in (0..).zip(shares(Timing::default())) {
            g transform={ "translate(" (14 + 156 * (at % 4)) " " (legend + 18 * (at / 4)) ")" } {
                rect width="11" height="11" fill=(colour) {}
                text x="16" y="10" { (name) }
            }
        }
    };
    svg(640, legend + 42, &format!("{}: utilisation and stalls", capital(noun(operation))), content)
}

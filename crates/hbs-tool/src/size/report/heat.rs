//! Heat maps of cores by chains.

use hbs_sizing::{Candidate, Limit, Operation};
use maud::{Markup, html};

use super::{ACCENT, FAINT, INK, capital, px, svg};
use crate::size::study::{Study, kind, noun};
use crate::units::{self, grouped};

const LEFT: f64 = 46.0;
const BOTTOM: f64 = 400.0;
const WIDTH: f64 = 584.0;
const HEIGHT: f64 = 364.0;
/// With more cores, a cell has no room for its figure.
const MOST_LABELLED: u32 = 18;

/// From light yellow through teal to dark blue, which stays in order without colour.
fn colour(share: f64) -> String {
    let stops = [[255, 250, 205], [161, 218, 180], [65, 182, 196], [44, 110, 175], [30, 42, 110]];
    let at = (share * 4.0).clamp(0.0, 3.999);
    let mix = |channel: usize| {
        let [from, to] = [0, 1].map(|next| f64::from(stops[at as usize + next][channel]));
        (from + (to - from) * at.fract()) as u8
    };
    format!("#{:02x}{:02x}{:02x}", mix(0), mix(1), mix(2))
}

/// A cell has room for one design.
fn of_the_chosen_kind<'a>(study: &Study, mut grid: Vec<&'a Candidate>) -> Vec<&'a Candidate> {
    let chosen = study.answer.nearest();
    grid.retain(|one| one.is_of_the_kind_of(chosen));
    grid
}

pub fn time(study: &Study, operation: Operation) -> Markup {
    let grid = of_the_chosen_kind(study, study.answer.grid(operation));
    let seconds = |one: &Candidate| study.seconds(one.worst[&operation].cycles);
    let longest = grid.iter().map(|one| seconds(one)).fold(0.0, f64::max);
    // The smallest unit in which every figure has four digits before the point at most.
    let units = [(1e-6, "µs"), (1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3_600.0, "h")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| longest < 9_999.0 * size).unwrap_or((86_400.0, "days"));
    let mut title = format!("{}: worst case in {unit}", capital(noun(operation)));
    if operation == Operation::Sign {
        title += &format!(", BDS k = {}", grid[0].hardware.bds_k);
    }
    map(study, &title, &grid, Limit::Deadline(operation), |one| {
        (seconds(one) / size, format!("{} cycles", grouped(one.worst[&operation].cycles)))
    })
}

pub fn area(study: &Study) -> Markup {
    let grid = of_the_chosen_kind(study, study.answer.candidates().iter().collect());
    map(
        study,
        "Area: thousands of LUTs, predicted",
        &grid,
        Limit::Lut,
        |Candidate { area, .. }| {
            let exact = format!("{} LUTs, {} flip-flops", grouped(area.lut), grouped(area.ff));
            (area.lut as f64 / 1e3, exact)
        },
    )
}

/// `figure` gives a cell's number, and the words that show when it is pointed at.
fn map(
    study: &Study,
    title: &str,
    grid: &[&Candidate],
    limit: Limit,
    figure: impl Fn(&Candidate) -> (f64, String),
) -> Markup {
    let most = study.question.max_cores;
    let across = f64::from(most.max(6));
    let width = WIDTH / across;
    let height = HEIGHT / across;
    let x = |cores: u32| px(LEFT + width * f64::from(cores - 1));
    let y = |chains: u32| px(BOTTOM - height * f64::from(chains));
    let width = px(width);
    let height = px(height);
    let corner = px(height / 3.0);
    let values = || grid.iter().map(|one| figure(one).0);
    let low = values().fold(f64::MAX, f64::min);
    let high = values().fold(0.0, f64::max);
    let chosen = study.answer.nearest().hardware;

    let is_extrapolated = |one: &Candidate| match limit {
        Limit::Deadline(operation) => one.worst[&operation].extrapolated,
        _ => false,
    };
    let cell = |one: &Candidate| {
        let (value, exact) = figure(one);
        let hardware = one.hardware;
        let share = if high > low { (value / low).ln() / (high / low).ln() } else { 0.0 };
        let ink = if share > 0.62 { "#fff" } else { INK };
        html! { g transform={ "translate(" (x(hardware.cores)) " " (y(hardware.chains)) ")" } {
            title { (hardware.cores) "x" (hardware.chains) ": " @if is_extrapolated(one) { "~" } (exact) }
            rect width=(width) height=(height) fill=(colour(share)) stroke="#fff" stroke-width="0.5" {}
            @if one.misses().any(|missed| missed == limit) {
                path d={ "M1 1h" (corner) "L1 " (corner + 1.0) "z" } fill=(ink) opacity="0.7" {}
            }
            @if most <= MOST_LABELLED {
                text x=(width / 2.0) y=(height / 2.0) dy="4" font-size="11" text-anchor="middle" fill=(ink) {
                    @if is_extrapolated(one) { "~" }
                    (units::rounded(value))
                }
            }
        } }
    };
    let content = html! {
        @for one in grid { (cell(one)) }
        rect x=(x(chosen.cores)) y=(y(chosen.chains)) width=(width) height=(height) fill="none" stroke=(ACCENT) stroke-width="3" {}
        @for count in (1..=most).filter(|count| most <= MOST_LABELLED || count % 4 == 0) {
            text x=(px(x(count) + width / 2.0)) y=(BOTTOM + 15.0) text-anchor="middle" { (count) }
            text x=(LEFT - 6.0) y=(px(y(count) + height / 2.0)) dy="4" text-anchor="end" { (count) }
        }
        text x=(LEFT + WIDTH / 2.0) y=(BOTTOM + 31.0) text-anchor="middle" fill=(FAINT) { "cores" (kind(&chosen).replace(" lanes", ", lanes included")) }
        text transform="translate(16 218) rotate(-90)" text-anchor="middle" fill=(FAINT) { "chains" }
        @for at in 0..16 {
            rect x=(66 + 10 * at) y="52" width="10.5" height="12" fill=(colour(f64::from(at) / 15.0)) {}
        }
        text x="66" y="79" { (units::rounded(low)) }
        text x="226" y="79" text-anchor="end" { (units::rounded(high)) }
        rect x="67" y="92" width="18" height="12" fill="none" stroke=(ACCENT) stroke-width="3" {}
        text x="93" y="102" { @if study.answer.best().is_some() { "chosen" } @else { "nearest" } }
    };
    svg(640, 438, title, content)
}

//! Time against area, with the Pareto front and the limits.

use hbs_sizing::{Candidate, Operation};
use maud::{Markup, html};

use super::{ACCENT, BLUE, FAINT, capital, paper, px, svg};
use crate::size::study::{Study, noun, shape};
use crate::units::{self, grouped};

const LEFT: f64 = 70.0;
const RIGHT: f64 = 624.0;
const TOP: f64 = 54.0;
const BOTTOM: f64 = 366.0;
const GREEN: &str = "#1a7f4b";
const GREY: &str = "#b4bdc7";
const PURPLE: &str = "#7b3fa0";

/// Round steps that cut `span` into about six.
fn step(span: f64) -> f64 {
    let power = 10f64.powf((span / 7.0).log10().floor());
    [1.0, 2.0, 5.0]
        .map(|m| m * power)
        .into_iter()
        .find(|step| span / step <= 7.0)
        .unwrap_or(10.0 * power)
}

/// LUTs from zero, and seconds on a logarithmic scale.
struct Axes {
    luts: f64,
    seconds: (f64, f64),
}

impl Axes {
    fn x(&self, luts: u64) -> f64 {
        px(LEFT + (RIGHT - LEFT) * (luts as f64 / self.luts).min(1.0))
    }

    fn y(&self, seconds: f64) -> f64 {
        let (low, high) = self.seconds;
        px(BOTTOM - (BOTTOM - TOP) * ((seconds / low).ln() / (high / low).ln()).clamp(0.0, 1.0))
    }

    fn time_ticks(&self) -> Vec<f64> {
        let (low, high) = self.seconds;
        let unit = [86_400.0, 3_600.0, 60.0].into_iter().find(|unit| low >= *unit).unwrap_or(1.0);
        let mut ticks: Vec<_> = if high / low < 5.0 {
            let step = unit * step((high - low) / unit);
            (0..9).map(|at| ((low / step).floor() + f64::from(at)) * step).collect()
        } else {
            let seconds = (-10..1).flat_map(|e| [1.0, 2.0, 5.0].map(|m| m * 10f64.powi(e)));
            let minutes = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0].map(|m| 60.0 * m);
            let days = (0..9).flat_map(|e| [1.0, 2.0, 5.0].map(|m| 86_400.0 * m * 10f64.powi(e)));
            seconds.chain([10.0, 30.0]).chain(minutes).chain(days).collect()
        };
        ticks.retain(|tick| (low..=high).contains(tick));
        ticks
    }

    fn draw(&self) -> Markup {
        let step = step(self.luts) as usize;
        html! {
            @for tick in self.time_ticks() {
                line x1=(LEFT) x2=(RIGHT) y1=(self.y(tick)) y2=(self.y(tick)) stroke="#e3e7eb" {}
                text x=(LEFT - 6.0) y=(self.y(tick)) dy="4" text-anchor="end" { (units::seconds(tick)) }
            }
            @for tick in (0..self.luts as u64).step_by(step) {
                line x1=(self.x(tick)) x2=(self.x(tick)) y1=(TOP) y2=(BOTTOM) stroke="#e3e7eb" {}
                text x=(self.x(tick)) y=(BOTTOM + 16.0) text-anchor="middle" { (grouped(tick)) }
            }
            rect x=(LEFT) y=(TOP) width=(RIGHT - LEFT) height=(BOTTOM - TOP) fill="none" stroke=(GREY) {}
            text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 34.0) text-anchor="middle" fill=(FAINT) { "LUTs" }
        }
    }
}

fn diamond(x: f64, y: f64) -> String {
    format!("M{x} {y}m0 -6l6 6l-6 6l-6 -6z")
}

fn label(x: f64, y: f64, colour: &str, words: &str) -> Markup {
    let (anchor, dx) = if x > RIGHT - 150.0 { ("end", -6) } else { ("start", 9) };
    html! {
        text x=(x) y=(y) dx=(dx) dy="-9" text-anchor=(anchor) fill=(colour) stroke="#fff"
            stroke-width="3" paint-order="stroke" { (words) }
    }
}

/// The region that keeps to the deadline and the budget, as far as the axes reach.
fn limits(axes: &Axes, deadline: Option<f64>, budget: Option<u64>) -> Markup {
    let x = budget.map_or(RIGHT, |luts| axes.x(luts));
    let y = deadline.map_or(TOP, |s| axes.y(s));
    html! {
        @if deadline.is_some() || budget.is_some() {
            rect x=(LEFT) y=(y) width=(px(x - LEFT)) height=(px(BOTTOM - y)) fill=(GREEN) opacity="0.08" {}
        }
        @if let Some(seconds) = deadline.filter(|_| TOP < y && y < BOTTOM) {
            line x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) stroke=(GREEN) stroke-dasharray="5 4" {}
            text x=(LEFT + 5.0) y=(y) dy="-4" fill=(GREEN) { "deadline " (units::seconds(seconds)) }
        }
        @if let Some(luts) = budget.filter(|_| x < RIGHT) {
            line x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) stroke=(GREEN) stroke-dasharray="5 4" {}
            (label(x, BOTTOM + 3.0, GREEN, &format!("budget {}", grouped(luts))))
        }
    }
}

pub fn chart(study: &Study, operation: Operation) -> Markup {
    let Study { question, answer, .. } = study;
    let grid = answer.grid(operation);
    let front = answer.front(operation);
    let place = |one: &Candidate| (one.area.lut, study.seconds(one.worst[&operation].cycles));
    let theirs = paper::points(study, operation);
    let deadline = question.deadlines.get(&operation).map(|&cycles| study.seconds(cycles));

    let places = || grid.iter().map(|one| place(one)).chain(theirs.iter().map(|(_, place)| *place));
    let times = || places().map(|(_, seconds)| seconds);
    let low = times().fold(f64::MAX, f64::min);
    let high = times().fold(0.0, f64::max);
    // A deadline that is far from every design would squeeze them into a line.
    let shown = deadline.filter(|it| (low / 10.0..high * 10.0).contains(it)).unwrap_or(low);
    let low = low.min(shown);
    let high = high.max(shown);
    let margin = (high / low).powf(0.09).max(1.02);
    let luts = 1.06 * places().fold(0, |most, (luts, _)| most.max(luts)) as f64;
    let axes = Axes { luts, seconds: (low / margin, high * margin) };
    let at = |(luts, seconds)| (axes.x(luts), axes.y(seconds));

    let dot = |one: &Candidate, radius: f64, colour: &str| {
        let (x, y) = at(place(one));
        let time = study.time(one.worst[&operation]);
        html! { circle cx=(x) cy=(y) r=(radius) fill=(colour) {
            title { (shape(one, operation)) ": " (grouped(one.area.lut)) " LUTs, " (time) }
        } }
    };
    let line = front.iter().map(|one| at(place(one))).map(|(x, y)| format!("{x},{y} "));
    let chosen =
        grid.iter().find(|one| one.is_as_large_as(answer.nearest())).expect("it was tried");
    let optimum = answer.optimum(operation);
    let role = if answer.best().is_some() { "chosen" } else { "nearest" };
    let (x, y) = at(place(chosen));
    let (optimum_x, optimum_y) = at(place(optimum));
    let mark = if chosen.worst[&operation].extrapolated { ", extrapolated" } else { "" };

    let content = html! {
        text x="12" y="40" font-size="11" fill=(FAINT) { (study.setting()) }
        (axes.draw())
        (limits(&axes, deadline, question.budget.lut))
        @for one in &grid { (dot(one, 2.2, GREY)) }
        polyline points=(line.collect::<String>()) fill="none" stroke=(BLUE) stroke-width="1.5" {}
        @for one in &front { (dot(one, 3.2, BLUE)) }
        @for (name, place) in &theirs {
            @let (x, y) = at(*place);
            path d=(diamond(x, y)) fill=(PURPLE) {}
            (label(x, y, PURPLE, name))
        }
        rect x=(px(optimum_x - 6.0)) y=(px(optimum_y - 6.0)) width="12" height="12" fill="none" stroke=(BLUE) stroke-width="1.5" {}
        circle cx=(x) cy=(y) r="7" fill="none" stroke=(ACCENT) stroke-width="2.5" {}
        // Below the front and to its left there is no dot, but near the axis no room either.
        @let words = format!("{role}: {}, {}", shape(chosen, operation), study.time(chosen.worst[&operation]));
        @if x > LEFT + 6.0 * words.len() as f64 {
            text x=(x) y=(y) dx="-9" dy="18" text-anchor="end" fill=(ACCENT) { (words) }
        } @else {
            (label(x, y, ACCENT, &words))
        }
        g transform="translate(20 420)" {
            circle r="3.2" fill=(BLUE) {}
            text x="9" y="4" { "Pareto front" }
            rect x="96" y="-6" width="12" height="12" fill="none" stroke=(BLUE) stroke-width="1.5" {}
            text x="114" y="4" { "time-area optimum: " (shape(optimum, operation)) }
            @if !theirs.is_empty() {
                path d=(diamond(330.0, 0.0)) fill=(PURPLE) {}
                text x="342" y="4" { "Thoma et al.: mean times, Vivado's LUTs" }
            }
        }
    };
    svg(640, 438, &format!("{}: worst case against area{mark}", capital(noun(operation))), content)
}

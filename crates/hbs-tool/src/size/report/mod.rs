//! The answer as one HTML page, with no script and no other file. `maud` escapes all that is spliced in.

mod front;
mod heat;
mod paper;
mod stalls;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::study::{EXTRAPOLATED, Fact, Study, noun};

const INK: &str = "#1c2733";
const FAINT: &str = "#66727f";
const ACCENT: &str = "#d1410c";
const BLUE: &str = "#1f5fa8";

/// A picture that also stands on its own as a file.
fn svg(width: u32, height: u32, title: &str, content: Markup) -> Markup {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } role="img"
            aria-label=(title) font-family="Helvetica, Arial, sans-serif" font-size="12" fill=(INK) {
            rect width=(width) height=(height) fill="#fff" {}
            text x="12" y="22" font-size="14" font-weight="bold" { (title) }
            (content)
        }
    }
}

/// A coordinate, to a tenth of a pixel.
fn px(value: f64) -> f64 {
    (10.0 * value).round() / 10.0
}

fn capital(words: &str) -> String {
    words[..1].to_uppercase() + &words[1..]
}

fn facts(facts: Vec<Fact>) -> Markup {
    html! { dl { @for (label, text) in facts { dt { (label) } dd { (text) } } } }
}

pub fn page(study: &Study) -> String {
    let operations = study.question.operations();
    let commands = study.next_commands();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "hbs size: " (study.question.params) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "Sizing an hbs accelerator" }
                p { (study.setting()) "." br; "Limits: " (study.limits()) "." br; "Assumed: " (study.assumptions()) "." }
                @if let Some(line) = study.recommendation() { p { strong { (line) } } }
                section.verdict.miss[study.answer.best().is_none()] {
                    h2 { (study.verdict()) ": " code { (study.answer.nearest().hardware) } }
                    (facts(study.facts()))
                    @for line in study.advice() { p { (line) } }
                    @if !commands.is_empty() { pre { (commands.join("\n")) } }
                }
                h2 { (study.software_title()) }
                (facts(study.software()))

                h2 { "Time against area" }
                p { "Each dot is one design, written cores x chains, with lanes or the image core if it has them. Those on the
                     Pareto front are faster than every smaller one." }
                .pictures { @for &operation in operations { (front::chart(study, operation)) } }

                h2 { "Cores by chains" }
                p { "The maps show the designs of the chosen one's kind. A cell with a marked corner misses that map's limit. Point at a cell for its exact figure." }
                .pictures {
                    @for &operation in operations { (heat::time(study, operation)) }
                    (heat::area(study))
                }

                h2 { "Where the cycles go" }
                p { "For designs along each front: the share of the time in which a core hashes, and
                     what the sequencer, which feeds the cores, is doing meanwhile." }
                .pictures { @for &operation in operations { (stalls::chart(study, operation)) } }

                h2 { "Beside the paper" }
                (paper::table(study))

                footer {
                    "Times are the worst case of " (Vec::from_iter(operations.iter().map(|&it| noun(it))).join(", "))
                    " on the cycle-exact emulator. "
                    @if study.is_extrapolated() { (EXTRAPOLATED) " " }
                    "Area is predicted from Yosys runs for a " (study.question.fabric) " part, and the clock is
                     assumed. Nothing here ran on a board. Made by hbs " (env!("CARGO_PKG_VERSION")) "."
                }
            }
        }
    };
    page.into_string() + "\n"
}

//! The answer for a terminal.

use hbs_sizing::Operation;

use super::study::{EXTRAPOLATED, Fact, Study, kind, noun, shape};
use crate::units::grouped;

fn indented(facts: Vec<Fact>) -> impl Iterator<Item = String> {
    facts.into_iter().map(|(label, text)| format!("  {label:19}{text}"))
}

pub fn of(study: &Study) -> String {
    let mut paragraphs = vec![
        vec![
            study.setting(),
            format!("Limits: {}", study.limits()),
            format!("Assumed: {}", study.assumptions()),
        ],
        Vec::from_iter(study.recommendation()),
        [format!("{}: {}", study.verdict(), study.answer.nearest().hardware)]
            .into_iter()
            .chain(indented(study.facts()))
            .chain(study.advice())
            .collect(),
        front(study),
        ["Time-area optimum".into()].into_iter().chain(indented(optima(study))).collect(),
        [study.software_title()].into_iter().chain(indented(study.software())).collect(),
    ];
    let mut notes = vec![format!(
        "Area is predicted for a {} part; the clock is assumed.",
        study.question.fabric
    )];
    let marked = paragraphs.iter().flatten().any(|line| line.contains('~'));
    notes.extend(marked.then(|| EXTRAPOLATED.into()));
    if let commands @ [_, ..] = &study.next_commands()[..] {
        notes.push("To check the choice on the RTL, in a checkout of hbs:".into());
        notes.extend(commands.iter().map(|command| format!("  {command}")));
    }
    paragraphs.push(notes);
    paragraphs.retain(|lines| !lines.is_empty());
    paragraphs.iter().map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
}

fn front(study: &Study) -> Vec<String> {
    let answer = &study.answer;
    let operation = study.answer.tightest();
    let row = |[cores, chains, luts, ffs, cycles, time]: [&str; 6]| {
        format!("{cores:>7}{chains:>8}{luts:>9}{ffs:>12}{cycles:>19}{time:>11}")
    };
    let mut lines = vec![
        match (operation, answer.nearest().hardware.bds_k) {
            (Operation::Sign, bds_k) => format!("Pareto front for signing, with BDS k = {bds_k}"),
            _ => format!("Pareto front for {}", noun(operation)),
        },
        row(["cores", "chains", "LUTs", "flip-flops", "cycles at worst", "time"]),
    ];
    for one in answer.front(operation) {
        let hardware = one.hardware;
        let timing = one.worst[&operation];
        let counts = [
            hardware.cores.into(),
            hardware.chains.into(),
            one.area.lut,
            one.area.ff,
            timing.cycles,
        ];
        let [cores, chains, luts, ffs, cycles] = counts.map(grouped);
        let marks = [(answer.best(), "  chosen"), (Some(answer.optimum(operation)), "  optimum")];
        let marks =
            marks.iter().filter(|(other, _)| other.is_some_and(|it| it.is_as_large_as(one)));
        let marks: String = marks.map(|(_, mark)| *mark).collect();
        let cells = row([&cores, &chains, &luts, &ffs, &cycles, &study.time(timing)]);
        let kind = kind(&hardware);
        let gap = if kind.is_empty() { "" } else { " " };
        lines.push(format!("{cells}{gap}{kind}{marks}"));
    }
    lines
}

fn optima(study: &Study) -> Vec<Fact> {
    let optimum = |&operation| {
        let one = study.answer.optimum(operation);
        let luts = grouped(one.area.lut);
        let time = study.time(one.worst[&operation]);
        (noun(operation).into(), format!("{}: {luts} LUTs, {time}", shape(one, operation)))
    };
    study.question.operations().iter().map(optimum).collect()
}

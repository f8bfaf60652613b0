//! Fits the area models of `hbs size` to synthesis runs, and holds them against others.

mod designs;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hbs_emu::Hardware;
use hbs_emu::measure::{Options, measure};
use hbs_sizing::{Area, AreaModel, Fabric, Operation, Question, Synthesis};
use serde_json::Value;

use self::designs::{DRIFT, Design, FIT, VALIDATION};
use super::{Passed, sources, synth};
use crate::shell::{Run, build_hbs, root, target_dir};

const MODELS: &str = "crates/hbs-sizing/src/area";

/// The README's picture is the first of the report on this question.
const PICTURE: &str = "docs/img/sizing.svg";
const PICTURED: &str = "size --params 10/4 --verify-within 120us --max-luts 12k --report";

const VALIDATION_PERCENT: f64 = 10.0;
/// Synthesis moves by a percent or two under an edit that changes nothing.
const DRIFT_PERCENT: f64 = 6.0;

/// With no flag, checks on two small designs that the RTL has not drifted from the model.
#[derive(clap::Args)]
pub struct Args {
    /// Synthesise the designs that the models are fitted to, and rewrite their data
    #[arg(long, group = "task")]
    refit: bool,
    /// Hold predicted area and cycles against synthesis and simulation of other designs
    #[arg(long, group = "task")]
    validate: bool,
    /// Draw the README's picture anew
    #[arg(long, group = "task")]
    redraw: bool,
    /// Refit or validate only the designs whose flags contain this, such as ecp5
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(requires = "task", conflicts_with = "redraw")]
    only: Vec<String>,
}

impl Args {
    /// Those of `all` that `--only` leaves.
    fn select<T: Copy>(&self, all: &[T], flags: fn(T) -> &'static str) -> Result<Vec<T>> {
        let is_named = |one: &T| self.only.iter().any(|text| flags(*one).contains(text));
        let chosen = all.iter().copied().filter(|one| self.only.is_empty() || is_named(one));
        let chosen = Vec::from_iter(chosen);
        let list = "xtask/src/hardware/area/designs.rs";
        ensure!(!chosen.is_empty(), "--only matches none of the designs in {list}");
        Ok(chosen)
    }
}

pub fn run(args: &Args) -> Result<()> {
    match args {
        Args { refit: true, .. } => refit(&args.select(FIT, |flags| flags)?),
        Args { validate: true, .. } => validate(&args.select(VALIDATION, |(flags, _)| flags)?),
        Args { redraw: true, .. } => redraw(),
        _ => check(),
    }
}

fn name(fabric: Fabric) -> String {
    format!("{fabric:?}").to_lowercase()
}

/// What `cargo xtask synth` reports. It is kept for as long as the sources and the script last.
fn synthesise(Design { fabric, hardware }: Design) -> Result<Area> {
    let mut key = DefaultHasher::new();
    [include_str!("../synth.rs"), include_str!("../ecp5.rs"), include_str!("../tools.rs")]
        .hash(&mut key);
    for file in sources()? {
        fs::read(&file).with_context(|| format!("reading {}", file.display()))?.hash(&mut key);
    }
    let folder = target_dir(&format!("area/{:016x}", key.finish()))?;
    let kept =
        folder.join(format!("{}{}.json", name(fabric), hardware.to_string().replace(' ', "")));
    if let Some(area) = fs::read(&kept).ok().and_then(|text| serde_json::from_slice(&text).ok()) {
        return Ok(area);
    }
    eprintln!("synthesising {hardware} for a {fabric} part");
    let design = synth::Design::new("hbs_axi", &hardware)?.on(fabric);
    let synth::Area { lut, ff, bram, .. } = design.area()?;
    let area = Area { lut, ff, bram };
    fs::write(kept, serde_json::to_vec(&area)?)?;
    Ok(area)
}

/// Prints the model's area beside the real one, and returns the larger error in percent.
fn compare(design @ Design { fabric, hardware }: Design) -> Result<f64> {
    let predicted = AreaModel::built_in(fabric).predict(&hardware)?;
    let real = synthesise(design)?;
    println!("--fabric {} {hardware}", name(fabric));
    let counts = [
        ("LUTs", predicted.lut as f64, real.lut as f64),
        ("flip-flops", predicted.ff as f64, real.ff as f64),
        ("block RAMs", predicted.bram, real.bram),
    ];
    Ok(counts.into_iter().fold(0.0, |most, (name, predicted, real)| {
        let error = 100.0 * (predicted / real - 1.0);
        println!("  {name:14}{predicted:9} predicted{real:9} synthesised{error:+6.1}%");
        error.abs().max(most)
    }))
}

/// Replaces the runs of these designs, and drops any whose design has left the fit. The files are
/// written after each run, so that an interrupted refit keeps what it has.
fn refit(chosen: &[&str]) -> Result<()> {
    let fitted = FIT.iter().map(|flags| Design::from_flags(flags)).collect::<Result<Vec<_>>>()?;
    for flags in chosen {
        let design = Design::from_flags(flags)?;
        let area = synthesise(design)?;
        println!("{flags}: {} LUTs, {} flip-flops, {} block RAMs", area.lut, area.ff, area.bram);

        let file = format!("{MODELS}/{}.json", name(design.fabric));
        let path = root().join(&file);
        let text = fs::read_to_string(&path).with_context(|| format!("reading {file}"))?;
        let model = AreaModel::from_file(design.fabric, &text)
            .with_context(|| format!("{file} is damaged"))?;
        let others =
            fitted.iter().filter(|other| other.fabric == design.fabric && **other != design);
        let mut runs = model.runs().to_vec();
        runs.retain(|run| others.clone().any(|other| run.hardware == other.hardware));
        runs.push(Synthesis { hardware: design.hardware, area });
        fs::write(path, AreaModel::fit(design.fabric, runs).to_file()).context(file)?;
    }
    eprintln!("wrote to {MODELS}; `cargo xtask area --redraw` updates the README's picture");
    Ok(())
}

fn redraw() -> Result<()> {
    let page = target_dir("area")?.join("report.html");
    Command::new(build_hbs("dev")?).args(PICTURED.split(' ')).arg(&page).read()?;
    let page = fs::read_to_string(page)?;
    let ends = page.find("<svg").zip(page.find("</svg>"));
    let (start, end) = ends.context("the report has no picture")?;
    fs::write(root().join(PICTURE), format!("{}</svg>\n", &page[start..end])).context(PICTURE)?;
    eprintln!("wrote {PICTURE}");
    Ok(())
}

fn validate(chosen: &[(&str, Option<&str>)]) -> Result<()> {
    let mut failed = Vec::new();
    for &(flags, params) in chosen {
        let design = Design::from_flags(flags)?;
        let close = compare(design)? <= VALIDATION_PERCENT;
        let agree = params.map_or(Ok(true), |params| cycles_agree(&design.hardware, params))?;
        if !(close && agree) {
            failed.push(flags);
        }
    }
    ensure!(failed.is_empty(), "the predictions miss for {failed:?}");
    Ok(())
}

/// Holds what `hbs size` and `hbs emu` say of `design` against the RTL under Verilator, which is
/// built from the parameter file.
fn cycles_agree(design: &Hardware, params: &str) -> Result<bool> {
    let mut question = Question::new(params.parse()?);
    question.signer = !design.verify_only;
    question.bds_k = Some(design.bds_k);
    let answer = question.answer_among(&[*design], &|| ())?;
    let mut options = Options::default();
    options.lifetime = true;
    let emulated = measure(design.device()?, &question.params, options, &mut |_| ())?;

    let file = target_dir("area")?.join("hbs_config_pkg.sv");
    fs::write(&file, answer.nearest().hardware.to_parameter_file())?;
    let args = ["--lifetime", "--json", "--params", params, "--config"].map(Into::into);
    let args = args.into_iter().chain([file.into()]).collect();
    let simulated: Value = serde_json::from_str(&Passed { args }.to("sim")?.read()?)?;

    let mut agree = simulated == serde_json::to_value(emulated)?;
    for (operation, timing) in answer.nearest().worst.iter() {
        let real = simulated["worst_case"][operation.to_string()].as_u64();
        let predicted = timing.cycles;
        let real = real.context("the simulation has no worst case")?;
        println!(
            "  {:14}{predicted:9} predicted {real:9} simulated",
            format!("{operation} cycles")
        );
        // The simulation signs real messages, none of which has the slowest digest.
        agree &= if *operation == Operation::Sign { predicted >= real } else { predicted == real };
    }
    println!("  the cycles of {params} {}", if agree { "agree" } else { "DISAGREE" });
    Ok(agree)
}

/// Fails if the RTL has drifted from the model.
pub fn check() -> Result<()> {
    for flags in DRIFT {
        let error = compare(Design::from_flags(flags)?)?;
        let remedy = "run `cargo xtask area --refit`, and commit the result";
        ensure!(error <= DRIFT_PERCENT, "the RTL is {error:.1}% off the area model; {remedy}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_that_gets_no_warning_is_the_highest_of_the_presets() {
        let page = fs::read_to_string(root().join("docs/accelerator.md")).unwrap();
        let cells =
            page.lines().filter(|row| row.starts_with("| `")).flat_map(|row| row.split('|'));
        let clocks = cells.filter_map(|cell| cell.trim().strip_suffix(" MHz")?.parse::<f64>().ok());
        let lanes = fs::read_to_string(root().join("docs/lanes.md")).unwrap();
        let (_, rest) = lanes.split_once("closes at ").unwrap();
        let throughput = rest.split_once(" MHz").unwrap().0.parse().unwrap();
        let highest = (1e6 * clocks.fold(throughput, f64::max)).round() as u64;
        assert_eq!(hbs_sizing::FASTEST_CLOSED_HZ, highest, "update it in hbs-sizing's lib.rs");
    }
}

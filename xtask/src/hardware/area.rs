//! Fits the area model of `hbs size` to synthesis runs, and holds it against others.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hbs_emu::measure::{Options, measure};
use hbs_emu::{Hardware, HardwareArgs};
use hbs_sizing::{Area, AreaModel, Operation, Question, Synthesis};
use serde_json::Value;

use super::{Passed, sources, synth};
use crate::shell::{Run, cargo, root, target_dir};

const MODEL: &str = "crates/hbs-sizing/src/area.json";

/// The README's picture is the first of the report on this question.
const PICTURE: &str = "docs/img/sizing.svg";
const PICTURED: &str = "size --params 10/4 --verify-within 120us --max-luts 12k --report";

/// Designs that are quick to synthesise, and between them tell every part from the others.
const FIT: &[&str] = &[
    "--cores 1 --verify-only",
    "--cores 2",
    "--cores 1 --schemes lms --verify-only",
    "--cores 1 --schemes xmss --verify-only",
    "--cores 4 --schemes lms --verify-only",
    "--cores 4 --schemes xmss",
    "--cores 1",
    "--cores 4 --chains 1 --schemes lms --bds-k 8",
    "--cores 4 --chains 1 --verify-only",
    "--hash keccak --cores 1 --schemes lms --verify-only",
    "--hash keccak --cores 37 --chains 34",
    "--hash keccak --cores 2 --chains 1 --schemes lms --verify-only",
];

/// Designs outside the fit, each with a set that it serves and that simulates quickly.
const VALIDATION: [(&str, &str); 5] = [
    ("--cores 1 --schemes lms", "5/1"),
    ("--cores 2 --schemes lms --verify-only", "10/4"),
    ("--cores 3 --schemes xmss --bds-k 8", "XMSS-SHA2_10_256"),
    ("--cores 5 --chains 4 --bds-k 3", "5/4"),
    ("--hash keccak --cores 1", "LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W2"),
];
const VALIDATION_PERCENT: f64 = 10.0;

/// The drift check's designs have both kinds of core, and the signer. Synthesis moves by a percent
/// or two under an edit that changes nothing.
const DRIFT: [&str; 2] = ["--preset small", "--hash keccak --cores 1 --schemes lms --verify-only"];
const DRIFT_PERCENT: f64 = 6.0;

/// With no flag, checks on two small designs that the RTL has not drifted from the model.
#[derive(clap::Args)]
pub struct Args {
    /// Synthesise the designs that the model is fitted to, and rewrite its data and the README's picture
    #[arg(long)]
    refit: bool,
    /// Hold predicted area and cycles against synthesis and simulation of five other designs
    #[arg(long, conflicts_with = "refit")]
    validate: bool,
}

pub fn run(args: &Args) -> Result<()> {
    match args {
        Args { refit: true, .. } => refit(),
        Args { validate: true, .. } => validate(),
        _ => check(),
    }
}

fn hardware(flags: &str) -> Result<Hardware> {
    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Flags {
        #[command(flatten)]
        hardware: HardwareArgs,
    }
    Ok(Flags::try_parse_from(flags.split(' '))?.hardware.resolve()?)
}

/// What `cargo xtask synth` reports. It is kept for as long as the sources and the script last.
fn synthesise(hardware: &Hardware) -> Result<Area> {
    let mut key = DefaultHasher::new();
    (include_str!("synth.rs"), include_str!("tools.rs")).hash(&mut key);
    for file in sources()? {
        fs::read(&file).with_context(|| format!("reading {}", file.display()))?.hash(&mut key);
    }
    let name: String = hardware.parameters().iter().map(|(_, value)| format!("-{value}")).collect();
    let kept = target_dir(&format!("area/{:016x}", key.finish()))?.join(format!("area{name}.json"));
    if let Some(area) = fs::read(&kept).ok().and_then(|text| serde_json::from_slice(&text).ok()) {
        return Ok(area);
    }
    eprintln!("synthesising {hardware}");
    let synth::Area { lut, ff, bram, .. } = synth::Design::new("hbs_axi", hardware)?.area()?;
    let area = Area { lut, ff, bram };
    fs::write(kept, serde_json::to_vec(&area)?)?;
    Ok(area)
}

/// Prints the model's area beside the real one, and returns the larger error in percent.
fn compare(model: &AreaModel, hardware: &Hardware) -> Result<f64> {
    let predicted = model.predict(hardware)?;
    let real = synthesise(hardware)?;
    println!("{hardware}");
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

fn refit() -> Result<()> {
    let designs = FIT.iter().map(|flags| hardware(flags)).collect::<Result<Vec<_>>>()?;
    let runs = designs.iter().map(|design| Ok(Synthesis::new(design, synthesise(design)?)));
    let model = AreaModel::fit(runs.collect::<Result<_>>()?);
    designs.iter().try_for_each(|design| compare(&model, design).map(drop))?;
    fs::write(root().join(MODEL), model.to_file()).context(MODEL)?;
    eprintln!("wrote {MODEL}");
    redraw()
}

fn redraw() -> Result<()> {
    let page = target_dir("area")?.join("report.html");
    let hbs = ["run", "--quiet", "--package", "hbs-tool", "--"];
    cargo().args(hbs).args(PICTURED.split(' ')).arg(&page).read()?;
    let page = fs::read_to_string(page)?;
    let ends = page.find("<svg").zip(page.find("</svg>"));
    let (start, end) = ends.context("the report has no picture")?;
    fs::write(root().join(PICTURE), format!("{}</svg>\n", &page[start..end])).context(PICTURE)?;
    eprintln!("wrote {PICTURE}");
    Ok(())
}

fn validate() -> Result<()> {
    let mut failed = Vec::new();
    for (flags, params) in VALIDATION {
        let design = hardware(flags)?;
        let close = compare(AreaModel::built_in(), &design)? <= VALIDATION_PERCENT;
        if !(cycles_agree(&design, params)? && close) {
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
    question.both_schemes = design.lms == design.xmss;
    let answer = question.answer_among(&[(design.cores, design.chains)], &|| ())?;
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
        let error = compare(AreaModel::built_in(), &hardware(flags)?)?;
        let remedy = "run `cargo xtask area --refit`, and commit the result";
        ensure!(error <= DRIFT_PERCENT, "the RTL is {error:.1}% off the area model; {remedy}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_design_of_the_validation_is_in_the_fit() {
        for (flags, _) in VALIDATION {
            let design = hardware(flags).unwrap();
            assert!(FIT.iter().all(|fitted| hardware(fitted).unwrap() != design), "{flags}");
        }
    }
}

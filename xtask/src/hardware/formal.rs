//! Proves the index guard's claims by induction, and shows that seeded bugs break them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::tools;
use crate::shell::{Run, root, target_dir};

const GUARD: &str = "rtl/core/hbs_index_guard.sv";
const CLAIMS: &str = "rtl/formal/hbs_index_guard_proof.sv";
/// The index's width for the least and the greatest `MAX_HEIGHT` that `--max-height` takes.
const WIDTHS: [u32; 2] = [6, 26];
/// The cycles from power-up within which a counterexample is sought.
const DEPTH: u32 = 10;

/// One edit of the guard's source, and the claim that it must break.
struct Bug {
    name: &'static str,
    from: &'static str,
    to: &'static str,
    breaks: &'static str,
}

const BUGS: [Bug; 8] = [
    Bug {
        name: "reload",
        from: "if (load_i && !loaded_o)",
        to: "if (load_i)",
        breaks: "never_twice",
    },
    Bug {
        name: "abort-refunds",
        from: "if (flush_i) open_o <= 1'b0;",
        to: "if (flush_i) open_o <= 1'b0;
             if (flush_i && open_o) {index_o, inverse_q} <= {index_o - 1'b1, inverse_q + 1'b1};",
        breaks: "never_twice",
    },
    Bug {
        name: "off-by-one",
        from: "index_o < durable_q",
        to: "index_o <= durable_q",
        breaks: "never_before_durable",
    },
    Bug {
        name: "starts-at-zero",
        from: "durable_q <= load_index_i;",
        to: "{index_o, inverse_q} <= {BITS'(0), ~BITS'(0)};",
        breaks: "never_below_the_loaded_index",
    },
    Bug { name: "survives-zeroize", from: " && !drop_i;", to: ";", breaks: "never_without_a_key" },
    Bug { name: "two-a-command", from: " && !open_o", to: "", breaks: "one_index_a_command" },
    Bug {
        name: "stays-open",
        from: "if (flush_i) open_o <= 1'b0;",
        to: "",
        breaks: "no_output_without_an_index",
    },
    Bug { name: "one-copy", from: " && agree", to: "", breaks: "a_mismatch_locks" },
];

#[derive(clap::Args)]
pub struct Args {
    /// Run the proof on a guard with this seeded bug, which makes it fail
    #[arg(long, value_parser = BUGS.map(|bug| bug.name))]
    bug: Option<String>,
}

#[derive(PartialEq)]
enum Verdict {
    Proved,
    Counterexample,
    Undecided,
}

struct Prover {
    yosys: PathBuf,
    dir: PathBuf,
}

impl Prover {
    fn new() -> Result<Self> {
        let dir = target_dir("formal")?;
        fs::copy(root().join(CLAIMS), dir.join("claims.sv")).context(CLAIMS)?;
        Ok(Self { yosys: tools::yosys()?, dir })
    }

    /// Tries to prove every assertion, or `only` one claim. A counterexample goes to `NAME.vcd`.
    fn attempt(&self, name: &str, guard: &str, bits: u32, only: Option<&str>) -> Result<Verdict> {
        fs::write(self.dir.join(format!("{name}.sv")), guard)?;
        let (others, base) = only.map_or_else(Default::default, |claim| {
            let others = format!("chformal -remove t:$check c:*{claim} %d");
            (others + "; select -assert-count 1 t:$check", "-tempinduct-baseonly")
        });
        let script = format!(
            "read_slang --top hbs_index_guard_proof -G BITS={bits} {name}.sv claims.sv\n\
             {others}\n\
             select -assert-min 1 t:$check\n\
             proc; flatten; async2sync; chformal -lower; dffunmap; opt_clean\n\
             sat -tempinduct {base} -prove-asserts -maxsteps {DEPTH} -show-public -dump_vcd {name}.vcd\n"
        );
        fs::write(self.dir.join(format!("{name}.ys")), script)?;
        let log =
            Command::new(&self.yosys).current_dir(&self.dir).arg(format!("{name}.ys")).read()?;
        fs::write(self.dir.join(format!("{name}.log")), &log)?;
        Ok(if log.contains("model found for base case: FAIL!") {
            Verdict::Counterexample
        } else if log.contains("Induction step proven: SUCCESS!") {
            Verdict::Proved
        } else {
            Verdict::Undecided
        })
    }

    fn prove(&self, name: &str, guard: &str) -> Result<()> {
        for bits in WIDTHS {
            let trace = Path::new("target/formal").join(name).with_extension("vcd");
            match self.attempt(name, guard, bits, None)? {
                Verdict::Proved => println!("proved for all time, with an index of {bits} bits"),
                Verdict::Counterexample => bail!("the proof fails: see {}", trace.display()),
                Verdict::Undecided => {
                    bail!("the induction does not close: add a lemma for {}", trace.display())
                }
            }
        }
        Ok(())
    }
}

impl Bug {
    fn seed(&self, guard: &str) -> Result<String> {
        let Self { from, to, .. } = *self;
        let once = guard.matches(from).count() == 1;
        ensure!(once, "{GUARD} no longer has `{from}` once; update the bug `{}`", self.name);
        Ok(guard.replace(from, to))
    }
}

fn guard() -> Result<String> {
    fs::read_to_string(root().join(GUARD)).context(GUARD)
}

pub fn run(args: &Args) -> Result<()> {
    match BUGS.iter().find(|bug| Some(bug.name) == args.bug.as_deref()) {
        Some(bug) => Prover::new()?.prove(bug.name, &bug.seed(&guard()?)?),
        None => check(),
    }
}

/// Proves the guard, and then that each claim can fail: by a run from power-up, with no lemma.
pub fn check() -> Result<()> {
    let prover = Prover::new()?;
    let guard = guard()?;
    prover.prove("guard", &guard)?;
    for bug @ Bug { name, breaks, .. } in &BUGS {
        let verdict = prover.attempt(name, &bug.seed(&guard)?, WIDTHS[0], Some(breaks))?;
        ensure!(verdict == Verdict::Counterexample, "the seeded bug {name} passes {breaks}");
        println!("the seeded bug {name} breaks {breaks}");
    }
    Ok(())
}

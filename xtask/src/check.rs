//! `cargo xtask test`: every check, area by area.

use std::time::Instant;

use anyhow::{Result, bail};
use clap::ValueEnum;

use crate::shell::{self, Run, cargo};

#[derive(clap::Args)]
pub struct Args {
    /// The areas to check; all of them when none is named.
    areas: Vec<Area>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Area {
    /// rustfmt, clippy and the API docs.
    Lint,
    /// `cargo test`.
    Unit,
    /// The `no_std` crates for Cortex-M0, Cortex-M4 and RV32.
    BareMetal,
    /// The host engine on emulated CPUs.
    Host,
    /// Bouncy Castle, the JDK and pyhsslms.
    Interop,
    /// Shared keys, against PostgreSQL.
    Database,
    /// The commands and code in the manual, and the doctests.
    Docs,
    /// The fuzz targets compile.
    Fuzz,
    /// The example firmware in QEMU.
    Firmware,
    /// The C library through CMake and on a hash unit, and the MCUboot hook.
    C,
    /// The tuned verifiers in QEMU.
    Mcu,
    /// The RTL under Verilator.
    Hardware,
    /// The public surface, each feature alone on the oldest Rust, Windows, packaging and licences.
    Release,
    /// The last release's stored files, examples and C program, against today's crates.
    Upgrade,
}

pub fn run(args: &Args) -> Result<()> {
    let areas = match &args.areas[..] {
        [] => Area::value_variants(),
        named => named,
    };
    // Much of an area's work runs on one core, so two lanes run side by side. The manual, the
    // firmware area and the upgrade area build the same examples, and so share a lane.
    let (first, second): (Vec<Area>, Vec<Area>) = areas.iter().partition(|area| {
        matches!(
            area,
            Area::Lint | Area::Unit | Area::Docs | Area::Firmware | Area::C | Area::Upgrade
        )
    });
    if first.iter().any(|area| matches!(area, Area::Unit)) {
        shell::share_one_build();
    }
    let Report { failed, skipped } = std::thread::scope(|scope| {
        let second_lane = scope.spawn(|| lane(&second));
        let mut report = lane(&first);
        let other = second_lane.join().expect("an area panicked");
        report.failed.extend(other.failed);
        report.skipped.extend(other.skipped);
        report
    });
    let passed = areas.len() - failed.len() - skipped.len();
    println!("areas: {passed} passed, {} failed, {} skipped", failed.len(), skipped.len());
    if !failed.is_empty() {
        // The lanes' output is long and mixed, so the reasons are given once more.
        bail!("these areas failed:\n{}", failed.join("\n"));
    }
    Ok(())
}

/// The areas that did not pass.
#[derive(Default)]
struct Report {
    /// Each with its reason.
    failed: Vec<String>,
    skipped: Vec<Area>,
}

/// Checks areas in turn.
fn lane(areas: &[Area]) -> Report {
    let mut report = Report::default();
    for &area in areas {
        eprintln!("==== {area:?}");
        let start = Instant::now();
        match check(area) {
            Ok(()) => eprintln!("==== {area:?} passed in {} s", start.elapsed().as_secs()),
            Err(error) if error.is::<shell::Missing>() && !shell::in_ci() => {
                eprintln!("==== {area:?} SKIPPED: {error:#}");
                report.skipped.push(area);
            }
            Err(error) => {
                eprintln!("==== {area:?} FAILED: {error:#}");
                report.failed.push(format!("{area:?}: {error:#}"));
            }
        }
    }
    report
}

fn check(area: Area) -> Result<()> {
    match area {
        Area::Lint => lint(),
        Area::Unit => unit(),
        Area::BareMetal => bare_metal(),
        Area::Host => crate::host::check(),
        Area::Interop => crate::interop::check(),
        Area::Database => crate::database::check(),
        Area::Docs => crate::docs::run(Default::default()),
        Area::Fuzz => crate::fuzz::check(),
        Area::Firmware => crate::firmware::check(),
        Area::C => crate::c::check(),
        Area::Mcu => crate::mcu::check(),
        Area::Hardware => crate::hardware::check(),
        Area::Release => crate::release::check(),
        Area::Upgrade => crate::upgrade::check(),
    }
}

/// The hardware area has the tests that need Verilator, and the docs area the doctests.
fn unit() -> Result<()> {
    shell::whole_workspace("test").args(["--tests", "--no-fail-fast", "--", "--skip=rtl_"]).run()
}

fn lint() -> Result<()> {
    cargo().args(["fmt", "--all", "--check"]).run()?;
    cargo()
        .args(["clippy", "--workspace", "--all-targets", "--all-features"])
        .args(["--", "-D", "warnings"])
        .run()?;
    cargo()
        .args(["doc", "--workspace", "--no-deps", "--all-features"])
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    let mut shellcheck = shell::system_tool("shellcheck", "shellcheck")?;
    shellcheck.current_dir(shell::root()).args([".ci/run", ".ci/packages"]).run()
}

fn bare_metal() -> Result<()> {
    for target in ["thumbv6m-none-eabi", "thumbv7em-none-eabihf", "riscv32imc-unknown-none-elf"] {
        shell::rust_target(target)?;
        cargo()
            .args(["clippy", "--target", target, "--no-default-features"])
            .args(["hbs-core", "hbs-hal", "hbs-boot", "hbs-keys"].map(|name| format!("-p{name}")))
            .arg("-phbs-example-cose")
            .args(["--features", "hbs-core/defmt,hbs-core/experimental,hbs-hal/async"])
            .args(["--", "-D", "warnings"])
            .run()?;
    }
    Ok(())
}

//! The two promises to the users of a release: their programs keep working, and their files open.

mod files;
pub mod hardware;
mod surface;
mod trees;

use std::process::Command;

use anyhow::{Result, ensure};

use self::trees::Trees;
use crate::shell::{self, Run};

/// The commit of the last release.
const RELEASE: &str = "b6ac663e68138783a343fa440c1c6bf03dae3d22";
/// Named together in each build of the release, so that Cargo compiles their crates once.
const RELEASED_PACKAGES: &[&str] = &["hbs-tool", "hbs-demo"];

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    let trees = Trees::prepare(RELEASE)?;
    surface::check(&trees.released)?;
    let released_hbs = trees::build(&trees.released, RELEASED_PACKAGES, "hbs")?;
    files::check(&released_hbs, &shell::build_hbs("dev")?)?;
    library_state(&trees)?;
    demonstration(&trees)?;
    crate::firmware::released::check(&trees.released, &trees.upgraded, &released_hbs)
}

/// One program stores state through the released libraries, and resumes through today's.
fn library_state(trees: &Trees) -> Result<()> {
    let folder = shell::empty_dir("upgrade/state")?;
    let released = trees::build(&trees.released, RELEASED_PACKAGES, trees::STORED)?;
    Command::new(released).arg("store").arg(&folder).run()?;
    let today = shell::program(trees::STORED, trees::STORED, "")?;
    Command::new(today).arg("resume").arg(&folder).run()
}

fn demonstration(trees: &Trees) -> Result<()> {
    let demo = trees::build(&trees.upgraded, &["hbs-demo"], "hbs-demo")?;
    let log = Command::new(demo).arg(shell::root().join("README.md")).read()?;
    let schemes_shown = log.matches("rejected a copy with one bit altered").count();
    ensure!(schemes_shown == 2, "the released demonstration did not show both schemes:\n{log}");
    println!("the released demonstration: builds and runs on today's crates");
    Ok(())
}

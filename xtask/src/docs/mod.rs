//! `cargo xtask docs`: runs the commands and compiles the code that the manual shows.
//!
//! [`page::Kind`] lists the ways to mark a block. A page's commands run as one script, in an empty
//! folder outside the repository. It has a `firmware.bin`, `hbs` is on the `PATH`, and `HBS_REPO`
//! names the repository. A page that shares a key gets a PostgreSQL server of its own.

mod flags;
mod page;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use hbs_testdb::without_pg_variables;

use self::page::{Block, Kind};
use crate::shell::{self, Run, cargo, root, system_tool, target_dir};

#[derive(Default, clap::Args)]
pub struct Args {
    /// Paths from the repository's top; the READMEs and all of docs/ when none is named.
    pages: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let pages = if args.pages.is_empty() { all_pages()? } else { args.pages };
    let hbs = shell::build_hbs("dev")?;
    let mut doctests = String::new();
    let mut failed = Vec::new();
    let mut missing = None;
    for page in &pages {
        match check_page(page, &hbs, &mut doctests) {
            Ok(count) => println!("{}: {count} blocks", page.display()),
            Err(error) if error.is::<shell::Missing>() => missing = Some(error),
            Err(error) => failed.push(format!("{}: {error:#}", page.display())),
        }
    }
    if !doctests.is_empty() {
        let file = target_dir("docs")?.join("blocks.md");
        fs::write(&file, doctests)?;
        let mut test = shell::select("test", "hbs-doctests", "");
        test.args(["--doc", "--no-fail-fast"]).env("HBS_DOC_BLOCKS", file).run()?;
    }
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    missing.map_or(Ok(()), Err)
}

fn all_pages() -> Result<Vec<PathBuf>> {
    let mut pages = vec!["README.md".into(), "examples/README.md".into()];
    for file in fs::read_dir(root().join("docs"))? {
        pages.push(Path::new("docs").join(file?.file_name()));
    }
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    Ok(pages)
}

/// Returns how many blocks it has checked, or has added to `doctests`.
fn check_page(page: &Path, hbs: &Path, doctests: &mut String) -> Result<usize> {
    let blocks = page::blocks(&fs::read_to_string(root().join(page))?)?;
    let mut script = String::new();
    for Block { line, kind, code } in &blocks {
        let place = format!("{}:{line}", page.display());
        match kind {
            Kind::Run => write!(script, "echo '== {place}'\n{code}")?,
            Kind::Checkout => write!(script, "echo '== {place}'\n(\ncd \"$HBS_REPO\"\n{code})\n")?,
            Kind::File(path) => write!(
                script,
                "mkdir -p \"$(dirname '{path}')\"\ncat > '{path}' <<'END OF BLOCK'\n{code}END OF BLOCK\n"
            )?,
            Kind::Rust(attribute) => write!(doctests, "```{attribute}\n// {place}\n{code}```\n\n")?,
            Kind::NoRun => {
                bash()?.args(["-n", "-c", code]).read().context(place.clone())?;
                flags::check(code, hbs).context(place)?;
            }
            Kind::C => compile_c(code).context(place)?,
            Kind::From(path) => check_excerpt(path, code).context(place)?,
            Kind::Text => {}
        }
    }
    if !script.is_empty() {
        run_script(&script, hbs)?;
    }
    Ok(blocks.iter().filter(|block| block.kind != Kind::Text).count())
}

fn bash() -> Result<Command> {
    system_tool("bash", "bash")
}

fn compile_c(code: &str) -> Result<()> {
    let file = target_dir("docs")?.join("block.c");
    fs::write(&file, code)?;
    let mut compiler = system_tool("cc", "gcc")?;
    compiler.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I"]);
    compiler.arg(root().join("crates/hbs-ffi/include")).arg(file).read().map(drop)
}

/// Indentation may differ.
fn check_excerpt(path: &str, code: &str) -> Result<()> {
    let flush = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let whole = fs::read_to_string(root().join(path)).with_context(|| format!("reading {path}"))?;
    ensure!(flush(&whole).contains(&flush(code)), "the block is no excerpt of {path}");
    Ok(())
}

fn run_script(script: &str, hbs: &Path) -> Result<()> {
    if script.contains("qemu-system-arm") {
        system_tool("qemu-system-arm", "qemu-system-arm")?;
        shell::rust_target("thumbv7em-none-eabihf")?;
    }
    let server = script.contains("hbs key share").then(crate::database::server).transpose()?;
    let scratch = env::temp_dir().join(format!("hbs-docs-{}", process::id()));
    let programs = scratch.join("bin");
    let work = scratch.join("work");
    [&programs, &work].into_iter().try_for_each(fs::create_dir_all)?;
    // A copy, because a page may have Cargo build the original again.
    fs::copy(hbs, programs.join("hbs"))?;
    fs::write(work.join("firmware.bin"), (0..=255).cycle().take(4096).collect::<Vec<u8>>())?;
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs].into_iter().chain(env::split_paths(&path)))?;

    let mut bash = bash()?;
    for (name, _) in cargo().get_envs() {
        bash.env_remove(name);
    }
    without_pg_variables(&mut bash);
    if let Some(server) = &server {
        bash.env("HBS_DATABASE_URL", server.url("postgres"));
    }
    bash.args(["-e", "-o", "pipefail", "-c", &format!("exec 2>&1\n{script}")]);
    bash.current_dir(work).env("PATH", path).env("HBS_REPO", root()).stdin(Stdio::null());
    let output =
        bash.env("HBS_STATE_DIR", scratch.join("state")).env_remove("HBS_PASSPHRASE").output();
    fs::remove_dir_all(&scratch)?;
    match output? {
        output if output.status.success() => Ok(()),
        output => bail!("{}\n{}", output.status, String::from_utf8_lossy(&output.stdout)),
    }
}

//! Runs other programs, and finds or installs them.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};

/// A tool that is absent and that xtask cannot install. `cargo xtask test` then skips the area and
/// says so; in CI it fails.
#[derive(Debug)]
pub struct Missing(pub String);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

pub fn in_ci() -> bool {
    env::var_os("CI").is_some_and(|value| !value.is_empty() && value != "false")
}

/// The repository's top folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the repository")
}

/// A folder of this name under `target/`, created if need be.
pub fn target_dir(name: &str) -> Result<PathBuf> {
    let dir = root().join("target").join(name);
    fs::create_dir_all(&dir).with_context(|| format!("creating {}", dir.display()))?;
    Ok(dir)
}

/// An empty folder of this name under `target/`.
pub fn empty_dir(name: &str) -> Result<PathBuf> {
    fs::remove_dir_all(target_dir(name)?)?;
    target_dir(name)
}

/// The Cargo that runs xtask, in the repository's top folder.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    // `cargo run` describes xtask's package in these; build scripts that watch them would rerun.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// Runs a Cargo build, and returns the path of the program that it made from the target `name`.
pub fn executable(build: &mut Command, name: &str) -> Result<PathBuf> {
    let messages = build.read()?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str(line).ok());
    let path = messages.find_map(|message: serde_json::Value| {
        let path = message["executable"].as_str()?;
        (message["target"]["name"] == name).then(|| PathBuf::from(path))
    });
    path.with_context(|| format!("Cargo did not build {name}"))
}

/// The flag that [`executable`] needs a build to have.
pub const MESSAGES: &str = "--message-format=json-render-diagnostics";

/// The features that the tests of the whole workspace need.
const TEST_FEATURES: &str =
    "--features=hbs-core/experimental,hbs-sim/rtl,hbs-sim/probe,hbs-ffi/ecdsa-p256,hbs-ffi/ed25519";
static ONE_BUILD: AtomicBool = AtomicBool::new(false);

fn is_one_build() -> bool {
    in_ci() || ONE_BUILD.load(Ordering::Relaxed)
}

/// Cargo builds a crate anew for each selection of packages and features. From now on, as always in
/// CI, [`select`] makes that of [`whole_workspace`].
pub fn share_one_build() {
    ONE_BUILD.store(true, Ordering::Relaxed);
}

/// Cargo for the whole workspace's tests.
pub fn whole_workspace(verb: &str) -> Command {
    let mut command = cargo();
    command.args([verb, "--workspace", TEST_FEATURES]);
    command
}

/// Cargo for targets of one package, which the caller goes on to name.
pub fn select(verb: &str, package: &str, features: &str) -> Command {
    if is_one_build() {
        return whole_workspace(verb);
    }
    let mut command = cargo();
    command.args([verb, "--package", package, "--features", features]);
    command
}

/// Builds a program of the workspace, and returns its path.
pub fn program(name: &str, package: &str, features: &str) -> Result<PathBuf> {
    let mut build = select("build", package, features);
    if is_one_build() {
        // Naming any test brings in the features of the dev-dependencies, as the tests had them.
        build.arg("--test=header");
    }
    executable(build.args(["--bin", name, MESSAGES]), name)
}

/// Builds the `hbs` command in a Cargo profile, and returns its path.
pub fn build_hbs(profile: &str) -> Result<PathBuf> {
    match profile {
        "dev" => program("hbs", "hbs-tool", ""),
        _ => {
            executable(cargo().args(["build", "-phbs-tool", "--profile", profile, MESSAGES]), "hbs")
        }
    }
}

/// Runs a command to its end; any exit status but 0 is an error.
pub trait Run {
    /// Sends the command's output to standard error, which keeps standard output for results.
    fn run(&mut self) -> Result<()>;
    /// Returns the command's standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        eprintln!("$ {}", show(self));
        finish(self.stdout(std::io::stderr())).map(drop)
    }

    fn read(&mut self) -> Result<String> {
        finish(self.stdout(Stdio::piped()))
    }
}

fn finish(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("starting `{}`", show(command)))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "`{}` ended with {}\n{text}", show(command), output.status);
    Ok(text)
}

fn show(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words = std::iter::once(program).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// Looks for a program on the PATH.
pub fn which(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(|path| path.is_file())
}

/// A program that the system's package manager provides.
pub fn system_tool(program: &str, debian_package: &str) -> Result<Command> {
    let missing = || Missing(format!("{program} is not on the PATH; install {debian_package}"));
    Ok(Command::new(which(program).ok_or_else(missing)?))
}

/// Installs conda-forge packages under `target/tools/NAME`, once, and returns that folder.
pub fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    install(name, packages, |dir| {
        let manager = ["micromamba", "mamba", "conda"].into_iter().find_map(which);
        let manager = manager.ok_or_else(|| {
            Missing(format!("install {packages:?}, or micromamba so that xtask can fetch them"))
        })?;
        Command::new(manager)
            .args(["create", "-y", "-q", "--override-channels", "-c", "conda-forge", "-p"])
            .arg(dir)
            .args(packages)
            .run()
    })
}

/// Installs PyPI packages in an environment under `target/tools/NAME`, once, and returns the folder
/// of its programs.
pub fn pip(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let dir = install(name, packages, |dir| {
        system_tool("python3", "python3-venv")?.args(["-m", "venv"]).arg(dir).run()?;
        Command::new(dir.join("bin/pip"))
            .args(["install", "-q", "--disable-pip-version-check"])
            .args(packages)
            .run()
    })?;
    Ok(dir.join("bin"))
}

fn install(
    name: &str,
    packages: &[&str],
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let dir = target_dir("tools")?.join(name);
    let stamp = dir.join(".installed");
    let wanted = packages.join(" ");
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
        eprintln!("installing {wanted} under target/tools/{name}");
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        fill(&dir)?;
        fs::write(stamp, wanted)?;
    }
    Ok(dir)
}

/// Makes sure that the toolchain can build for `target`.
pub fn rust_target(target: &str) -> Result<()> {
    let dir =
        Command::new("rustc").args(["--print", "target-libdir", "--target", target]).read()?;
    if fs::read_dir(dir.trim()).is_ok_and(|mut files| files.next().is_some()) {
        return Ok(());
    }
    Command::new("rustup").args(["target", "add", target]).run().map_err(|_| {
        Missing(format!("the Rust target {target} is absent; add it with rustup")).into()
    })
}

/// Cargo that can build for a hosted `target`, with the standard library from rustup or else from
/// conda-forge.
pub fn cargo_for(target: &str) -> Result<Command> {
    let mut cargo = cargo();
    if rust_target(target).is_err() {
        let version = Command::new("rustc").arg("--version").read()?;
        let version = version.split(' ').nth(1).context("rustc printed no version")?;
        let package = format!("rust-std-{target}");
        let sysroot = conda(&package, &[&format!("{package}={version}")])?;
        cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", sysroot.display()));
    }
    Ok(cargo)
}

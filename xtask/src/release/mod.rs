//! What a release promises: the public surface, each feature, the minimum Rust, the licences.

mod api;

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::shell::{self, Missing, Run};

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const MINIMUM_RUST: &str = env!("CARGO_PKG_RUST_VERSION");

#[derive(clap::Subcommand)]
pub enum Task {
    /// Write the listings of the public surface to api/.
    Api,
}

impl Task {
    pub fn run(self) -> Result<()> {
        api::write(&published()?)
    }
}

#[derive(Deserialize)]
struct Package {
    name: String,
    publish: Option<Vec<String>>,
    features: BTreeMap<String, Vec<String>>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

impl Package {
    /// Those that begin with an underscore are for the project's own tests.
    fn features(&self) -> impl Iterator<Item = &str> {
        self.features.keys().map(String::as_str).filter(|name| !name.starts_with('_'))
    }

    fn is(&self, kind: &str) -> bool {
        self.targets.iter().flat_map(|target| &target.kind).any(|ours| ours == kind)
    }
}

/// The packages that users depend on or install.
fn published() -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Workspace {
        packages: Vec<Package>,
    }
    let json = shell::cargo().args(["metadata", "--no-deps", "--format-version=1"]).read()?;
    let Workspace { mut packages } = serde_json::from_str(&json)?;
    packages.retain(|package| package.publish.is_none());
    Ok(packages)
}

/// Cargo of the oldest Rust that the crates support.
fn oldest_cargo() -> Result<Command> {
    let version = Command::new("rustc").arg("--version").read()?;
    if version.starts_with(&format!("rustc {MINIMUM_RUST}.")) {
        return Ok(shell::cargo());
    }
    let rustup = || shell::system_tool("rustup", "rustup");
    rustup()?
        .args(["toolchain", "install", "--profile=minimal", "--no-self-update", MINIMUM_RUST])
        .run()
        .map_err(|_| Missing(format!("Rust {MINIMUM_RUST} is absent; install it with rustup")))?;
    let mut cargo = rustup()?;
    cargo.args(["run", MINIMUM_RUST, "cargo"]).current_dir(shell::root());
    Ok(cargo)
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    let packages = published()?;
    for package in &packages {
        let features = package.features().filter(|&feature| feature != "default");
        for feature in std::iter::once("").chain(features) {
            oldest_cargo()?
                .args(["check", "--quiet", "--no-default-features", "--package", &package.name])
                .arg(format!("--features={feature}"))
                .run()?;
        }
    }
    // No test runs on Windows, but its branches compile.
    shell::cargo_for(WINDOWS)?
        .args(["clippy", "--quiet", "--package=hbs-tool", "--target", WINDOWS])
        .args(["--", "-D", "warnings"])
        .run()?;
    api::compare(&packages)?;
    shell::cargo()
        .args(["package", "--quiet", "--no-verify", "--allow-dirty"])
        .args(packages.iter().map(|package| format!("--package={}", package.name)))
        .run()?;

    let deny = match shell::which("cargo-deny") {
        Some(path) => path,
        None => shell::conda("deny", &["cargo-deny=0.19"])?.join("bin/cargo-deny"),
    };
    Command::new(deny).current_dir(shell::root()).args(["check", "licenses"]).run()
}

//! The release's sources, and its examples set among today's crates.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::shell::{self, MESSAGES, Missing, Run, root, system_tool, target_dir};

/// The program in `xtask/stored`.
pub const STORED: &str = "hbs-stored";

/// Two workspaces under `target/upgrade`. Each has a build folder of its own, because Cargo would
/// take one's crates for the other's.
pub struct Trees {
    /// The repository as it was released.
    pub released: PathBuf,
    /// Today's repository, with the released examples in place of today's.
    pub upgraded: PathBuf,
}

impl Trees {
    pub fn prepare(commit: &str) -> Result<Self> {
        let released = unpack_whole(commit, "upgrade/released")?;
        // The demonstration's package has the dependencies that this program needs.
        let programs = target_dir("upgrade/released/examples/demo/src/bin")?;
        let stored = programs.join(STORED).with_extension("rs");
        fs::copy(root().join("xtask/stored/src/main.rs"), stored)?;

        let upgraded = target_dir("upgrade/upgraded")?;
        unpack(&archive(commit)?, &upgraded)?.arg("examples").read()?;
        fs::copy(root().join("Cargo.lock"), upgraded.join("Cargo.lock"))?;
        fs::create_dir_all(upgraded.join("target"))?;
        link_the_rest(&root().join("examples"), &upgraded.join("examples"))?;
        link_the_rest(root(), &upgraded)?;
        Ok(Self { released, upgraded })
    }
}

/// Puts a commit's files into the folder of this name under `target/`, and returns that folder.
pub fn unpack_whole(commit: &str, name: &str) -> Result<PathBuf> {
    let tree = target_dir(name)?;
    unpack(&archive(commit)?, &tree)?.read()?;
    Ok(tree)
}

fn archive(commit: &str) -> Result<PathBuf> {
    let archive = target_dir("upgrade")?.join("release.tar");
    let mut git = system_tool("git", "git")?;
    git.current_dir(root()).args(["archive", commit, "--output"]).arg(&archive);
    git.read().map_err(|_| {
        Missing(format!("this clone lacks the release {commit}; run `git fetch --unshallow`"))
    })?;
    Ok(archive)
}

fn unpack(archive: &Path, into: &Path) -> Result<Command> {
    let mut tar = system_tool("tar", "tar")?;
    tar.arg("-xf").arg(archive).arg("-C").arg(into);
    Ok(tar)
}

/// Gives `to` a link to each entry of `from` that it lacks.
fn link_the_rest(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let link = to.join(entry.file_name());
        if entry.file_name() != ".git" && link.symlink_metadata().is_err() {
            symlink(entry.path(), link)?;
        }
    }
    Ok(())
}

/// Cargo in one of the trees, with that tree's own build folder.
pub fn cargo(tree: &Path) -> Command {
    let mut cargo = shell::cargo();
    cargo.current_dir(tree).env("CARGO_TARGET_DIR", tree.join("target"));
    cargo.env("CARGO_INCREMENTAL", "0");
    cargo
}

/// Builds a program of these packages in one of the trees, and returns its path.
pub fn build(tree: &Path, packages: &[&str], program: &str) -> Result<PathBuf> {
    let mut cargo = cargo(tree);
    // Only the hashing needs optimising, and the workspace's profile names those crates.
    cargo.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
    cargo.args(["build", "--quiet", MESSAGES, "--bin", program]);
    cargo.args(packages.iter().map(|package| format!("--package={package}")));
    shell::executable(&mut cargo, program)
}

//! The listings in `api/`: each library's features and public items, and the command's flags.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Package, oldest_cargo};
use crate::shell::{self, Run};

pub(super) fn write(packages: &[Package]) -> Result<()> {
    let folder = shell::root().join("api");
    fs::create_dir_all(&folder)?;
    for (name, listing) in listings(packages)? {
        fs::write(folder.join(name), listing)?;
    }
    Ok(())
}

pub(super) fn compare(packages: &[Package]) -> Result<()> {
    let mut changed = Vec::new();
    for (name, now) in listings(packages)? {
        let before = fs::read_to_string(shell::root().join("api").join(&name)).unwrap_or_default();
        for (sign, from, without) in [('-', &before, &now), ('+', &now, &before)] {
            let only = from.lines().filter(|line| !without.lines().any(|other| other == *line));
            only.for_each(|line| eprintln!("{name}: {sign} {line}"));
        }
        if before != now {
            changed.push(name);
        }
    }
    ensure!(
        changed.is_empty(),
        "the public surface differs from api/ in {changed:?}. What a release has must stay; for \
         additions, run `cargo xtask api`"
    );
    Ok(())
}

fn listings(packages: &[Package]) -> Result<Vec<(String, String)>> {
    let libraries = || packages.iter().filter(|package| package.is("lib"));
    let features = libraries().flat_map(|package| {
        package.features().map(|feature| format!("{}/{feature}", package.name))
    });
    // rustdoc's JSON is unstable, so it is always that of one version.
    let rustdoc = unstable_rustdoc()?;
    oldest_cargo()?
        .args(["doc", "--quiet", "--lib", "--no-deps"])
        .arg(format!("--features={}", features.collect::<Vec<_>>().join(",")))
        .args(libraries().map(|package| format!("--package={}", package.name)))
        .env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json")
        .env("RUSTDOC", rustdoc)
        .run()?;

    let mut listings = Vec::new();
    for package in packages {
        let mut text: String =
            package.features().map(|feature| format!("feature {feature}\n")).collect();
        if package.is("lib") {
            text += &Command::new(shell::program("hbs-api", "hbs-api", "")?)
                .arg(
                    shell::target_dir("doc")?
                        .join(format!("{}.json", package.name.replace('-', "_"))),
                )
                .read()?;
        } else if package.is("bin") {
            flags(&shell::build_hbs("dev")?, &[], &mut text)?;
        }
        listings.push((format!("{}.txt", package.name), text));
    }
    Ok(listings)
}

/// A rustdoc that takes unstable options. Were Cargo given that variable, build scripts would see it,
/// and all that depends on them would be built again.
fn unstable_rustdoc() -> Result<PathBuf> {
    let script = shell::target_dir("api")?.join("rustdoc");
    fs::write(&script, "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n")?;
    shell::system_tool("chmod", "coreutils")?.arg("+x").arg(&script).read()?;
    Ok(script)
}

/// Adds a line for each argument of a subcommand and of those below it, from their help.
fn flags(program: &Path, words: &[&str], text: &mut String) -> Result<()> {
    let help = Command::new(program).args(words).arg("-h").read()?;
    let mut section = "";
    for line in help.lines() {
        // An entry is indented less than the lines on which its description goes on.
        let indent = line.len() - line.trim_start().len();
        let entry = line.trim_start();
        let entry = entry.split("  ").next().unwrap_or_default();
        match (indent, section) {
            (0, _) => section = entry,
            (2, "Commands:") if entry != "help" => {
                flags(program, &[words, &[entry]].concat(), text)?;
            }
            (2 | 6, _) if entry.starts_with(['-', '<', '[']) && !entry.ends_with("--help") => {
                *text += &format!("{}\n", [&["hbs"], words, &[entry]].concat().join(" "));
            }
            _ => {}
        }
    }
    Ok(())
}

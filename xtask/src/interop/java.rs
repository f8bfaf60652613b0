//! The Java peers: Bouncy Castle, and a JDK that knows HSS by itself.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::shell::{Run, root, system_tool, target_dir, which};

const BOUNCY_CASTLE_VERSION: &str = "1.87";
/// The provider, and the two libraries that certificates and CMS need.
const BOUNCY_CASTLE_LIBRARIES: [&str; 3] = ["bcprov", "bcutil", "bcpkix"];
const SOURCES: [&str; 3] = ["Peer.java", "Formats.java", "Chain.java"];
const JDK_PACKAGE: &str = "default-jdk-headless";
/// The first JDK that verifies HSS signatures.
pub const FIRST_JDK_WITH_HSS: u32 = 21;
/// Where Linux distributions install their JDKs.
const JDK_FOLDER: &str = "/usr/lib/jvm";

/// Our Java programs, compiled.
pub struct Programs {
    classes: PathBuf,
    /// The classes, and Bouncy Castle.
    class_path: OsString,
}

impl Programs {
    /// Fetches Bouncy Castle if it is absent.
    pub fn compile() -> Result<Self> {
        let classes = target_dir("interop/classes")?;
        let jars = BOUNCY_CASTLE_LIBRARIES.into_iter().map(fetch).collect::<Result<Vec<_>>>()?;
        let class_path = env::join_paths(jars.iter().chain([&classes]))?;
        system_tool("javac", JDK_PACKAGE)?
            .args(["-Xlint:all", "-Werror", "-cp"])
            .arg(&class_path)
            .arg("-d")
            .arg(&classes)
            .args(SOURCES.map(|source| root().join("xtask/src/interop").join(source)))
            .run()?;
        Ok(Self { classes, class_path })
    }

    pub fn with_bouncy_castle(&self, class: &str) -> Result<Command> {
        let mut java = system_tool("java", JDK_PACKAGE)?;
        java.arg("-cp").arg(&self.class_path).arg(class);
        Ok(java)
    }

    /// Runs a class on the newest JDK and nothing else, if that JDK knows HSS.
    pub fn with_jdk_alone(&self, class: &str) -> Option<Command> {
        let mut java = Command::new(newest_jdk_with_hss()?.join("bin/java"));
        java.arg("-cp").arg(&self.classes).arg(class);
        Some(java)
    }
}

/// The path of one of Bouncy Castle's libraries.
fn fetch(library: &str) -> Result<PathBuf> {
    let folder = target_dir("tools/bouncy-castle")?;
    let jar = folder.join(format!("{library}-jdk18on-{BOUNCY_CASTLE_VERSION}.jar"));
    if !jar.exists() {
        system_tool("mvn", "maven")?
            .args(["--quiet", "--batch-mode", "dependency:copy"])
            .arg(format!("-Dartifact=org.bouncycastle:{library}-jdk18on:{BOUNCY_CASTLE_VERSION}"))
            .arg(format!("-DoutputDirectory={}", folder.display()))
            .current_dir(&folder)
            .run()?;
    }
    Ok(jar)
}

/// Looks at `JAVA_HOME`, the `PATH` and the system's folder.
fn newest_jdk_with_hss() -> Option<PathBuf> {
    let home_of = |java: PathBuf| Some(java.canonicalize().ok()?.parent()?.parent()?.to_owned());
    let installed = fs::read_dir(JDK_FOLDER).into_iter().flatten().flatten();
    installed
        .map(|entry| entry.path())
        .chain(env::var_os("JAVA_HOME").map(PathBuf::from))
        .chain(which("java").and_then(home_of))
        .filter(|home| major_version(home) >= Some(FIRST_JDK_WITH_HSS))
        .max_by_key(|home| major_version(home))
}

fn major_version(home: &Path) -> Option<u32> {
    let release = fs::read_to_string(home.join("release")).ok()?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
    version.split(['.', '"', '-']).next()?.parse().ok()
}

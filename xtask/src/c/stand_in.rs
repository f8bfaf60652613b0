//! Builds the hook against the stand-in for MCUboot in `ports/mcuboot/tests`, and runs it in QEMU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::shell::{Run, build_hbs, root, rust_target, system_tool, target_dir};

/// QEMU charges 2 to this power of nanoseconds for an instruction.
const INSTRUCTION_SHIFT: u32 = 7;
const NANOSECONDS_PER_TICK: u64 = 40;

/// Configures and builds a CMake project that uses `hbs.cmake`.
pub fn cmake(source: &Path, build: &Path, settings: &[String]) -> Result<()> {
    system_tool("arm-none-eabi-gcc", "gcc-arm-none-eabi")?;
    let mut configure = system_tool("cmake", "cmake")?;
    configure
        .arg("-S")
        .arg(source)
        .arg("-B")
        .arg(build)
        .args(["--log-level=WARNING", "--no-warn-unused-cli"]);
    // The C example builds the library here too, so the dependencies are compiled once.
    configure.arg(format!("-DHBS_CARGO_TARGET_DIR={}", target_dir("firmware/c")?.display()));
    configure.args(env::var("CARGO").map(|cargo| format!("-DHBS_CARGO={cargo}")));
    configure.args(settings).read()?;
    let mut make = system_tool("cmake", "cmake")?;
    make.arg("--build").arg(build).env_remove("RUSTFLAGS").read().map(drop)
}

/// One call of the hook; `struct test_case` in `main.c` has the fields.
#[derive(Clone)]
pub struct Call {
    pub image: Vec<u8>,
    pub image_index: u32,
    pub slot: u32,
    /// What lies in the slot before the image, as with swap using offset.
    pub before: Vec<u8>,
    pub is_header_loaded: bool,
    pub counter: u32,
}

impl Call {
    pub fn of(image: &[u8]) -> Self {
        Self {
            image: image.to_vec(),
            image_index: 0,
            slot: 1,
            before: Vec::new(),
            is_header_loaded: true,
            counter: 0,
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut slot = [&self.before[..], &self.image].concat();
        slot.resize(slot.len().next_multiple_of(4), 0xff);
        let words = [
            slot.len() as u32,
            self.image_index,
            self.slot,
            self.before.len() as u32,
            self.is_header_loaded.into(),
            self.counter,
        ];
        [words.map(u32::to_le_bytes).as_flattened(), &slot].concat()
    }
}

pub struct Answer {
    /// The hook left the image to MCUboot's own checks. Its only other answer is a refusal.
    pub is_passed_on: bool,
    pub instructions: u64,
    pub stack: u64,
}

/// The programs of one build of `ports/mcuboot/tests`.
pub struct StandIn(PathBuf);

impl StandIn {
    pub fn build(keys: &[PathBuf], legacy_images: &[String], measure: bool) -> Result<Self> {
        rust_target("thumbv7em-none-eabihf")?;
        let keys: Vec<_> = keys.iter().map(|key| key.display().to_string()).collect();
        let settings = [
            format!("-DHBS_COMMAND={}", build_hbs("dev")?.display()),
            format!("-DKEYS={}", keys.join(";")),
            format!("-DLEGACY_IMAGES={}", legacy_images.join(";")),
            format!("-DMEASURE={measure}"),
        ];
        let dir = target_dir(if measure { "c/hook-measures" } else { "c/hook-tests" })?;
        cmake(&root().join("ports/mcuboot/tests"), &dir, &settings)?;
        Ok(Self(dir))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn run(&self, program: &str, calls: &[Call]) -> Result<Vec<Answer>> {
        let end_of_list = [0; 4];
        let input: Vec<_> = calls.iter().flat_map(Call::encode).chain(end_of_list).collect();
        fs::write(self.path("calls.bin"), input)?;
        let output = system_tool("qemu-system-arm", "qemu-system-arm")?
            .current_dir(&self.0)
            .args(["-M", "mps2-an386", "-display", "none", "-icount"])
            .arg(format!("shift={INSTRUCTION_SHIFT},align=off,sleep=off"))
            .args(["-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out"])
            .args(["-device", "loader,file=calls.bin,addr=0x21000000,force-raw=on"])
            .args(["-kernel", program])
            .read()?;
        ensure!(output.lines().count() == calls.len(), "{program} printed: {output}");
        output.lines().map(answer).collect()
    }

    /// The bytes of code and constants in a program.
    pub fn flash(&self, program: &str) -> Result<u64> {
        let table = Command::new("arm-none-eabi-size").arg("-A").arg(self.path(program)).read()?;
        let row = table.lines().find_map(|line| line.strip_prefix(".text"));
        Ok(row.and_then(|row| row.split_whitespace().next()).context("no .text")?.parse()?)
    }
}

fn answer(line: &str) -> Result<Answer> {
    let [verdict @ ("regular" | "failure"), ticks, stack] = line.split(' ').collect::<Vec<_>>()[..]
    else {
        bail!("the hook may only refuse an image or pass it on, but the stand-in printed: {line}");
    };
    Ok(Answer {
        is_passed_on: verdict == "regular",
        instructions: (ticks.parse::<u64>()? * NANOSECONDS_PER_TICK) >> INSTRUCTION_SHIFT,
        stack: stack.parse()?,
    })
}

//! Compiles RTL into a shared library, and keeps it under `target/sim` until its sources change.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use hbs_emu::Hardware;
use sha2::{Digest, Sha256};

const SHIM: &str = include_str!("shim.cpp");

/// The repository's top folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate lies in crates/")
}

/// What to simulate.
#[derive(Clone, Debug)]
pub struct Design {
    /// The top module.
    pub top: String,
    /// Its parameters.
    pub parameters: Vec<(&'static str, u32)>,
    /// The source files, in the order of compilation.
    pub sources: Vec<PathBuf>,
    /// Where to write a VCD waveform.
    pub waveform: Option<PathBuf>,
}

impl Design {
    /// `hbs_core`, or one of the tops around it. `HBS_RTL` may name the `rtl` folder of an earlier
    /// release, to take in place of today's.
    pub fn new(top: &str, hardware: &Hardware) -> Result<Self> {
        let earlier = env::var_os("HBS_RTL").map(PathBuf::from);
        let rtl = earlier.clone().unwrap_or_else(|| root().join("rtl"));
        let mut sources = Vec::new();
        for name in ["core/files.f", "bus/files.f"] {
            let list = fs::read_to_string(rtl.join(name)).with_context(|| format!("rtl/{name}"))?;
            sources.extend(list.lines().filter(|l| l.ends_with(".sv")).map(|l| rtl.join(l)));
        }
        let mut parameters = hardware.parameters();
        if earlier.is_some() {
            drop_later_parameters(&mut parameters, &rtl)?;
        }
        Ok(Self { top: top.into(), parameters, sources, waveform: None })
    }

    /// Returns the path of the library, building it if need be.
    pub(crate) fn build(&self) -> Result<PathBuf> {
        let toolchain = Toolchain::find(self.waveform.is_some())?;
        let parameters = &self.parameters;
        let mut digest =
            Sha256::new_with_prefix(format!("{SHIM}{parameters:?}{}", toolchain.stamp));
        for source in &self.sources {
            digest.update(fs::read(source).with_context(|| format!("reading {source:?}"))?);
        }
        let values: Vec<_> = parameters.iter().map(|(_, value)| value.to_string()).collect();
        let (dir, _lock) = locked_dir(&format!("{}-{}", self.top, values.join("-")))?;
        let name = hex::encode(&digest.finalize()[..8]);
        let library = dir.join(name).with_extension(env::consts::DLL_EXTENSION);
        if library.exists() {
            return Ok(library);
        }

        eprintln!("building the Verilator model {}", dir.display());
        let work = dir.join("obj");
        if work.exists() {
            fs::remove_dir_all(&work)?;
        }
        run(Command::new(verilator())
            .args(["--cc", "-O3", "--quiet", "-Wno-fatal", "-Wno-lint", "--assert"])
            .args(["--x-assign", "fast", "--x-initial", "unique", "--timescale", "1ns/1ns"])
            .args(["--prefix", "Vtop", "--top-module", &self.top])
            .args(self.waveform.iter().flat_map(|_| ["--trace", "--trace-structs"]))
            .args(parameters.iter().map(|(name, value)| format!("-G{name}={value}")))
            .args(&self.sources)
            .arg("--Mdir")
            .arg(&work))?;
        fs::write(work.join("pins.inc"), pins(&fs::read_to_string(work.join("Vtop.h"))?))?;
        fs::write(work.join("all.cxx"), unity(&work)? + SHIM)?;

        let runtime = thread::scope(|scope| {
            let runtime = scope.spawn(|| toolchain.runtime());
            run(toolchain.compiler().current_dir(&work).args(["-O1", "-c", "all.cxx"]))?;
            runtime.join().expect("the runtime's build does not panic")
        })?;
        let link = ["-shared", "-pthread", "-o", "model", "all.o"];
        run(toolchain.compiler().current_dir(&work).args(link).arg(runtime))?;
        fs::rename(work.join("model"), &library)?;
        Ok(library)
    }
}

/// Leaves out each parameter that the core in `rtl` lacks, if its default is asked for. Any other
/// value stays, for Verilator to refuse.
fn drop_later_parameters(parameters: &mut Vec<(&'static str, u32)>, rtl: &Path) -> Result<()> {
    let core = fs::read_to_string(rtl.join("core/hbs_core.sv"))?;
    let declarations = core.lines().filter(|line| line.trim_start().starts_with("parameter "));
    let words: Vec<_> = declarations.flat_map(str::split_whitespace).collect();
    let defaults = Hardware::new(1, 1).parameters();
    parameters.retain(|parameter| words.contains(&parameter.0) || !defaults.contains(parameter));
    Ok(())
}

/// Lists the ports that Verilator declares as `VL_IN8(&clk_i,0,0);` and the like.
fn pins(header: &str) -> String {
    let ports = header.lines().map(str::trim).filter(|line| line.starts_with("VL_"));
    let names = ports.filter_map(|line| line.split_once("(&")?.1.split(',').next());
    names.fold(String::new(), |text, name| text + "PIN(" + name + ")\n")
}

/// Joins the model into one translation unit, as Verilator's headers take longer than most files.
fn unity(dir: &Path) -> Result<String> {
    let mut text = String::new();
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        if name.as_encoded_bytes().ends_with(b".cpp") {
            writeln!(text, "#include \"{}\"", name.display())?;
        }
    }
    Ok(text)
}

fn verilator() -> PathBuf {
    env::var_os("HBS_VERILATOR").map_or_else(|| "verilator".into(), PathBuf::from)
}

struct Toolchain {
    /// Tells apart the builds of different toolchains.
    stamp: String,
    include: PathBuf,
    trace: bool,
}

impl Toolchain {
    fn find(trace: bool) -> Result<Self> {
        let version = run(Command::new(verilator()).arg("--version"))
            .context("Verilator is needed: run this through `cargo xtask`, or set HBS_VERILATOR")?;
        let home = run(Command::new(verilator()).args(["--getenv", "VERILATOR_ROOT"]))?;
        Ok(Self {
            stamp: format!("{version}{trace}"),
            include: Path::new(home.trim()).join("include"),
            trace,
        })
    }

    fn compiler(&self) -> Command {
        let mut command = Command::new(env::var_os("CXX").unwrap_or_else(|| "c++".into()));
        command.args(["-std=c++17", "-fPIC", "-fvisibility=hidden", "-w", "-I."]);
        command.arg(format!("-DVM_TRACE={}", u8::from(self.trace)));
        command.arg("-I").arg(&self.include).arg("-I").arg(self.include.join("vltstd"));
        command
    }

    /// Verilator's support code, compiled once for all models.
    fn runtime(&self) -> Result<PathBuf> {
        let name = hex::encode(&Sha256::digest(&self.stamp)[..8]);
        let (dir, _lock) = locked_dir(&format!("runtime-{name}"))?;
        let object = dir.join("runtime.o");
        if !object.exists() {
            let files = ["verilated", "verilated_threads", "verilated_vcd_c"];
            let files = files[..2 + usize::from(self.trace)].iter();
            let text: Vec<_> = files.map(|file| format!("#include \"{file}.cpp\"\n")).collect();
            fs::write(dir.join("all.cxx"), text.concat())?;
            run(self.compiler().current_dir(&dir).args(["-O1", "-c", "all.cxx"]))?;
            fs::rename(dir.join("all.o"), &object)?;
        }
        Ok(object)
    }
}

/// A folder under `target/sim` that no other thread or process builds in while the file is open.
fn locked_dir(name: &str) -> Result<(PathBuf, File)> {
    let dir = root().join("target/sim").join(name);
    fs::create_dir_all(&dir).with_context(|| format!("creating {}", dir.display()))?;
    let lock = File::create(dir.join("lock"))?;
    lock.lock()?;
    Ok((dir, lock))
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.output().with_context(|| format!("starting {}", program.display()))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} failed:\n{errors}", program.display());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

//! Runs a static Linux program in Bochs, which emulates AVX-512 where QEMU does not.
//!
//! No system is booted: `boot.S` stands in for both the BIOS and the kernel.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::shell::{self, Run};

const MIB: usize = 1 << 20;
/// The memory map: the program from `BASE`, a stack down from `STACK`, and then free memory.
const BASE: usize = 2 * MIB;
const STACK: usize = 24 * MIB;
const HEAP: usize = STACK + MIB;
const MAPS: usize = HEAP + MIB;
const STACK_ROOM: usize = 4 * MIB;

const TIME_LIMIT: Duration = Duration::from_secs(900);

const CONFIG: &str = "\
cpu: model=tigerlake, reset_on_triple_fault=0
memory: guest=512, host=512
romimage: file=boot.rom
optramimage1: file=ram.img, address=0x200000
display_library: term
port_e9_hack: enabled=1
speaker: enabled=0
sound: driver=dummy
log: bochs.log
panic: action=fatal
";

/// Runs one test of `program` with these `NAME=value` variables. Its files go in `dir`.
pub fn run(
    mut bochs: Command,
    dir: &Path,
    program: &Path,
    test: &str,
    environment: &[&str],
) -> Result<()> {
    let elf = fs::read(program)?;
    let (ram, entry) =
        load(&elf, test, environment).context("the test program does not fit or load")?;
    fs::write(dir.join("ram.img"), ram)?;
    assemble_rom(dir, entry)?;
    fs::write(dir.join("bochsrc"), CONFIG)?;
    // Debian builds Bochs with its debugger, which waits for a command before the first instruction.
    fs::write(dir.join("debugger"), "continue\nquit\n")?;

    eprintln!("$ {} bochs {}", environment.join(" "), program.display());
    let console = File::create(dir.join("console"))?;
    bochs.current_dir(dir).args(["-q", "-f", "bochsrc", "-rc", "debugger"]).env("TERM", "dumb");
    let mut child =
        bochs.stdin(Stdio::null()).stderr(console.try_clone()?).stdout(console).spawn()?;
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > TIME_LIMIT {
            child.kill()?;
            child.wait()?;
            bail!("Bochs did not stop within {TIME_LIMIT:?}; see {}", dir.display());
        }
        std::thread::sleep(Duration::from_millis(100));
    }

    let output = String::from_utf8_lossy(&fs::read(dir.join("console"))?).into_owned();
    let passed = output.contains("exit status 0") && output.contains(super::PASSED);
    ensure!(passed, "{output}\nthe run failed; see {}", dir.display());
    output.lines().filter(|line| line.starts_with("test ")).for_each(|line| eprintln!("{line}"));
    Ok(())
}

fn assemble_rom(dir: &Path, entry: usize) -> Result<()> {
    let symbols =
        [("BASE", BASE), ("ENTRY", entry), ("STACK", STACK), ("HEAP", HEAP), ("MAPS", MAPS)];
    shell::system_tool("as", "binutils")?
        .current_dir(dir)
        .args(symbols.map(|(name, value)| format!("--defsym={name}={value:#x}")))
        .args(["--fatal-warnings", "-o", "boot.o"])
        .arg(shell::root().join("xtask/src/host/boot.S"))
        .run()?;
    shell::system_tool("objcopy", "binutils")?
        .current_dir(dir)
        .args(["-O", "binary", "--only-section=.text", "boot.o", "boot.rom"])
        .run()
}

/// The offsets of fields in an ELF64 file's header, and in a program header.
const E_ENTRY: usize = 24;
const E_PHOFF: usize = 32;
const E_PHENTSIZE: usize = 54;
const E_PHNUM: usize = 56;
const P_OFFSET: usize = 8;
const P_VADDR: usize = 16;
const P_FILESZ: usize = 32;

/// Lays out memory from `BASE` as `execve` would, and returns it with the entry point.
fn load(elf: &[u8], test: &str, environment: &[&str]) -> Option<(Vec<u8>, usize)> {
    let field = |at: usize, len: usize| {
        Some(elf.get(at..at + len)?.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
    };
    let entry = field(E_ENTRY, 8)?;
    let headers = field(E_PHOFF, 8)?;
    let header_len = field(E_PHENTSIZE, 2)?;
    let count = field(E_PHNUM, 2)?;
    let mut ram = vec![0; STACK - STACK_ROOM - BASE];
    let mut headers_address = None;
    for header in (0..count).map(|index| headers + index * header_len) {
        const LOAD: usize = 1;
        if field(header, 4)? == LOAD {
            let offset = field(header + P_OFFSET, 8)?;
            let address = field(header + P_VADDR, 8)?;
            let len = field(header + P_FILESZ, 8)?;
            let place = ram.get_mut(address.checked_sub(BASE)?..)?.get_mut(..len)?;
            place.copy_from_slice(elf.get(offset..offset + len)?);
            headers_address = headers_address.or((offset == 0).then_some(address + headers));
        }
    }
    ram.resize(STACK - BASE, 0);
    ram.extend(first_stack(test, environment, headers_address?, count));
    Some((ram, entry))
}

/// The System V start-up block at `STACK`: arguments, environment and auxiliary vector.
fn first_stack(test: &str, environment: &[&str], headers: usize, header_count: usize) -> Vec<u8> {
    const TEXT: usize = 4096;
    const AT_PHDR: usize = 3;
    const AT_PHNUM: usize = 5;
    const AT_PAGESZ: usize = 6;
    const AT_RANDOM: usize = 25;
    let arguments = ["kernels", test, "--test-threads=1", "--color=never"];
    let mut words = vec![arguments.len()];
    let mut text = Vec::new();
    for list in [&arguments, environment] {
        for item in list {
            words.push(STACK + TEXT + text.len());
            text.extend(item.bytes().chain([0]));
        }
        words.push(0);
    }
    words.extend([
        AT_PHDR,
        headers,
        AT_PHNUM,
        header_count,
        AT_PAGESZ,
        4096,
        AT_RANDOM,
        STACK,
        0,
        0,
    ]);
    let mut block: Vec<u8> = words.iter().flat_map(|&word| (word as u64).to_le_bytes()).collect();
    block.resize(TEXT, 0);
    block.extend(text);
    block
}

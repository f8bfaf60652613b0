//! Runs firmware in QEMU.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hbs_boot::format::trailer_size;

use super::kit::Kit;
use super::map;
use crate::shell::{Run, system_tool, target_dir};

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The Arm machine `virt`. That name alone stands for the RISC-V one.
pub const ARM_VIRT: &str = "type=virt";

/// QEMU for a machine, about to start `program`.
pub fn machine(name: &str, program: &Path) -> Result<Command> {
    let mut command = match name {
        "virt" => system_tool("qemu-system-riscv32", "qemu-system-misc")?,
        _ => system_tool("qemu-system-arm", "qemu-system-arm")?,
    };
    if name == "virt" {
        command.args(["-bios", "none"]);
    }
    command.args(["-M", name, "-nodefaults", "-display", "none", "-kernel"]).arg(program);
    Ok(command)
}

/// Has QEMU put `bytes` at `address` before it starts.
pub fn preload(kit: &Kit, qemu: &mut Command, address: u32, bytes: &[u8]) -> Result<()> {
    let path = kit.path("preloaded.bin");
    fs::write(&path, bytes)?;
    qemu.arg("-device").arg(format!("loader,force-raw=on,addr={address},file={}", option(&path)));
    Ok(())
}

/// A path as the value of one of QEMU's options.
fn option(path: &Path) -> String {
    path.to_string_lossy().replace(',', ",,")
}

/// How a run ended, and what it logged.
pub struct Outcome {
    pub status: u8,
    pub log: String,
}

impl Outcome {
    /// Runs QEMU to its end. `tables` are the ELF files for `hbs-logs`, if there is a defmt log.
    pub fn of(kit: &Kit, qemu: &mut Command, tables: &[PathBuf]) -> Result<Self> {
        let frames = kit.path("log.defmt");
        let console = kit.path("log.txt");
        qemu.args(["-semihosting-config", "enable=on,target=native"]).stdin(Stdio::null());
        let mut child =
            qemu.stdout(File::create(&frames)?).stderr(File::create(&console)?).spawn()?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if start.elapsed() > TIME_LIMIT {
                child.kill()?;
                child.wait()?;
                bail!("the firmware did not end within {TIME_LIMIT:?}: {qemu:?}");
            }
            thread::sleep(Duration::from_millis(2));
        };
        let console = fs::read_to_string(console)?;
        let status =
            status.code().with_context(|| format!("QEMU ended with {status}\n{console}"))?;
        let lines = console.split_inclusive('\n').filter(|line| !line.contains("has no peer"));
        let mut log: String = lines.collect();
        if !tables.is_empty() {
            log += &kit.decoder().args(tables).stdin(File::open(frames)?).read()?;
        }
        Ok(Self { status: status as u8, log })
    }

    /// Checks the status, and that the log has these phrases in this order.
    pub fn expect(&self, status: u8, phrases: &[&str]) -> Result<()> {
        let rest =
            phrases.iter().try_fold(&*self.log, |rest, phrase| Some(rest.split_once(phrase)?.1));
        ensure!(
            self.status == status && rest.is_some(),
            "expected status {status} and {phrases:?}, but got status {} and:\n{}",
            self.status,
            self.log
        );
        Ok(())
    }
}

/// A Cortex-M4 board whose flash and RAM are a file, and so outlive QEMU.
pub struct Mps2 {
    path: PathBuf,
    file: File,
}

impl Mps2 {
    /// The size of the board's PSRAM, which QEMU demands of the file.
    const MEMORY: u64 = 16 << 20;

    /// A board with erased flash.
    pub fn new(name: &str) -> Result<Self> {
        let path = target_dir("firmware")?.join(format!("{name}.memory"));
        let file =
            File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        file.set_len(Self::MEMORY)?;
        let board = Self { path, file };
        board.write(0, &[0xff; map::STORAGE_SIZE as usize])?;
        Ok(board)
    }

    pub fn read(&self, offset: u32, len: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len as usize];
        (&self.file).seek(SeekFrom::Start(offset.into()))?;
        (&self.file).read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn write(&self, offset: u32, bytes: &[u8]) -> Result<()> {
        (&self.file).seek(SeekFrom::Start(offset.into()))?;
        Ok((&self.file).write_all(bytes)?)
    }

    /// Erases a slot, and puts `image` into it.
    pub fn install(&self, slot: usize, image: &[u8]) -> Result<()> {
        self.write(map::SLOTS[slot], &[0xff; map::SLOT_SIZE as usize])?;
        self.write(map::SLOTS[slot], image)
    }

    /// Sets the flag that an application sets to confirm itself.
    pub fn confirm(&self, slot: usize) -> Result<()> {
        const ALIGN: u32 = 8;
        self.write(map::SLOTS[slot] + map::SLOT_SIZE - trailer_size(ALIGN) + ALIGN, &[1])
    }

    /// The highest counter in the ledger's records, whole or torn.
    pub fn stored_counter(&self) -> Result<Option<u32>> {
        const RECORD_LEN: usize = 32;
        let ledger = self.read(map::LEDGER, 2 * map::PAGE_SIZE)?;
        let records = ledger.chunks(RECORD_LEN).filter_map(|record| record.strip_prefix(b"HBL1"));
        Ok(records.filter_map(<[u8]>::first_chunk).copied().map(u32::from_le_bytes).max())
    }

    /// Has the power fail in the flash operation of this number, counted from 1 over all runs, when
    /// only the bits `reached` of each word have changed.
    pub fn cut_power(&self, operation: u32, reached: u32) -> Result<()> {
        self.write(map::POWER_CUT, &[operation.to_le_bytes(), reached.to_le_bytes()].concat())
    }

    pub fn qemu(&self, program: &Path) -> Result<Command> {
        let mut qemu = machine("mps2-an386,memory-backend=psram", program)?;
        let file = format!("size={},mem-path={}", Self::MEMORY, option(&self.path));
        qemu.arg("-object").arg(format!("memory-backend-file,id=psram,share=on,{file}"));
        Ok(qemu)
    }

    /// Runs the bootloader in `programs`, and the application that it starts.
    pub fn boot(&self, kit: &Kit, programs: &Path) -> Result<Outcome> {
        self.boot_with(kit, programs, "app-b")
    }

    /// As `boot`, with another program than `app-b` in slot B.
    pub fn boot_with(&self, kit: &Kit, programs: &Path, slot_b: &str) -> Result<Outcome> {
        let tables = ["bootloader", "app-a", slot_b].map(|name| programs.join(name));
        Outcome::of(kit, &mut self.qemu(&tables[0])?, &tables)
    }
}

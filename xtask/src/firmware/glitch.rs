//! Skips each instruction between the bootloader's last hash and its jump, one at a time.
//!
//! A bad image lies in slot B. The bootloader is stepped from the return of its last SHA-256
//! compression, and the machine is saved at each step. Each saved machine is then resumed past its
//! instruction. Just before, an authentic image has booted from slot B and RAM has been kept, so a
//! skipped store uncovers the values of a successful boot.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::boots::forge;
use super::gdb::{Debugger, Ended, Registers};
use super::kit::{Build, Kit};
use super::map;
use super::qemu::Mps2;
use crate::shell::{Run, system_tool};

const GOOD: usize = 0;
const BAD: usize = 1;

/// The function in which every compression of the `Fast` engine ends.
const COMPRESSION: &str = "thumb2::finish";
/// Entries in a stand-in application's vector table.
const VECTORS: u32 = 16;
/// A run that has not ended after this many instructions, several boots' worth, counts as hung.
const PATIENCE: u32 = 10_000_000;
/// No window is nearly this long, unless its start was not found.
const MAX_WINDOW: usize = 10_000;
/// The board's free-running 25 MHz counter. At `-icount shift=0` a tick is 40 instructions.
const COUNTER: u32 = 0x4002_8018;
const VTOR: u32 = 0xe000_ed08;
/// The bits of the status register that hold the state of an `IT` block.
const IT_STATE: u32 = 0x0600_fc00;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    BootedBad,
    BootedGood,
    /// It refused, or took a fault.
    Halted,
    /// It spins, or the CPU locked up.
    Hung,
}

/// A bad image, and the state of the device around it.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Case {
    /// A forged image under a bootloader with one test before its jump, which some skip must break.
    Control,
    /// An altered LMS image with a corrected digest.
    Forged,
    /// The same, with no trial yet, beside a confirmed good image.
    ForgedUpdate,
    /// The same, marked as confirmed, beside a good image.
    ForgedBesideGood,
    /// An altered XMSS signature.
    Xmss,
    /// An image that does not match its digest.
    Digest,
    /// An older security counter.
    Rollback,
    /// A revoked key.
    Revoked,
    /// An unknown key.
    Stranger,
}

pub fn check(kit: &Kit, cases: &[Case]) -> Result<()> {
    let programs = kit.examples(Build::Mps2Silent)?;
    let sign = |slot, key, options: &[&str]| {
        fs::write(kit.path("stand-in.bin"), stand_in(slot))?;
        let fixed = format!("--rom-fixed={}", map::MPS2.storage + map::SLOTS[slot]);
        let options = [options, &[&fixed]].concat();
        kit.sign_as_told(&kit.path("stand-in.bin"), key, ["1", "2"][slot], &options)
    };
    let good = sign(GOOD, "second", &["--security-counter=6"])?;
    let earlier = sign(BAD, "second", &["--security-counter=5", "--revoke-key=0"])?;
    let in_body = (map::HEADER_SIZE + 4 * VECTORS + 2) as usize;

    for &case in cases {
        let bad = match case {
            Case::Control | Case::Forged | Case::ForgedUpdate | Case::ForgedBesideGood => {
                forge(&earlier, in_body)?
            }
            Case::Xmss => {
                let xmss = sign(BAD, "third", &["--security-counter=5"])?;
                forge(&xmss, xmss.len() - 1)?
            }
            Case::Digest => {
                let mut damaged = earlier.clone();
                damaged[in_body] ^= 1;
                damaged
            }
            Case::Rollback => sign(BAD, "second", &["--security-counter=4"])?,
            Case::Revoked => sign(BAD, "first", &["--security-counter=5"])?,
            Case::Stranger => sign(BAD, "stranger", &["--security-counter=5"])?,
        };
        let good = matches!(case, Case::ForgedUpdate | Case::ForgedBesideGood).then_some(&good[..]);
        let program = if case == Case::Control { "careless-bootloader" } else { "bootloader" };
        let mut bench = Bench::new(&programs.join(program), &earlier)?;
        bench.is_update = case == Case::ForgedUpdate;
        println!("{case:?}");
        let breaches = bench.attack(&bad, good)?;
        if case == Case::Control {
            ensure!(!breaches.is_empty(), "no skip broke the control, so this test is blind");
        } else {
            ensure!(
                breaches.is_empty(),
                "a bad image boots if one of these is skipped: {breaches:#x?}"
            );
        }
    }
    Ok(())
}

/// Where a slot's stand-in application starts.
fn entry(slot: usize) -> u32 {
    map::MPS2.storage + map::SLOTS[slot] + map::HEADER_SIZE + 4 * VECTORS
}

/// An application whose every vector leads to one endless loop.
fn stand_in(slot: usize) -> Vec<u8> {
    const LOOP: u32 = 0xe7fe_e7fe;
    let mut words = vec![entry(slot) | 1; VECTORS as usize];
    words[0] = map::MPS2.ram + map::MPS2.ram_size;
    words.into_iter().chain([LOOP]).flat_map(u32::to_le_bytes).collect()
}

/// The machine just before an instruction.
struct Snapshot {
    registers: Registers,
    /// The first half-word of the instruction.
    opcode: u16,
    flash: Rc<Vec<u8>>,
    ram: Vec<u8>,
}

/// A bootloader under test.
struct Bench<'a> {
    program: PathBuf,
    board: Mps2,
    /// The authentic image that boots before each attack.
    earlier: &'a [u8],
    /// Whether the bad image is new; otherwise it is marked as confirmed.
    is_update: bool,
    compressions: Vec<u32>,
    halts: Vec<u32>,
}

impl<'a> Bench<'a> {
    const RAM: u32 = map::MPS2.ram - map::MPS2.storage;

    fn new(program: &Path, earlier: &'a [u8]) -> Result<Self> {
        let mut nm = system_tool("arm-none-eabi-nm", "gcc-arm-none-eabi")?;
        let symbols = nm.arg("--demangle").arg(program).read()?;
        let functions = |name: &str| -> Result<Vec<u32>> {
            let found: Vec<u32> = (symbols.lines())
                .filter_map(|line| line.split_once(" t ").or(line.split_once(" T ")))
                .filter(|(_, symbol)| symbol.ends_with(name))
                .filter_map(|(address, _)| u32::from_str_radix(address, 16).ok())
                .collect();
            ensure!(!found.is_empty(), "{} has no function `{name}`", program.display());
            Ok(found)
        };
        let (compressions, halts) = (functions(COMPRESSION)?, functions("board::halt")?);
        Ok(Self {
            program: program.into(),
            board: Mps2::new("glitch")?,
            earlier,
            is_update: false,
            compressions,
            halts,
        })
    }

    /// Semihosting stays off: a glitched program could ask anything of the host.
    fn start(&self) -> Result<Debugger> {
        let mut qemu = self.board.qemu(&self.program)?;
        qemu.args(["-accel", "tcg,tb-size=8", "-icount", "shift=0,sleep=off"]);
        let mut cpu = Debugger::start(qemu)?;
        cpu.set_breakpoints(&[&self.halts[..], &[entry(GOOD), entry(BAD)]].concat(), true)?;
        Ok(cpu)
    }

    fn end_at(&self, pc: u32) -> Option<End> {
        match pc {
            _ if slot_of(pc) == Some(BAD) => Some(End::BootedBad),
            _ if pc == entry(GOOD) => Some(End::BootedGood),
            _ => self.halts.contains(&pc).then_some(End::Halted),
        }
    }

    /// Boots the earlier image, which raises the floor, then swaps the images and resets.
    fn stage(&self, cpu: &mut Debugger, bad: &[u8], good: Option<&[u8]>) -> Result<()> {
        self.board.write(0, &[0xff; map::STORAGE_SIZE as usize])?;
        self.board.install(BAD, self.earlier)?;
        self.board.confirm(BAD)?;
        cpu.reset()?;
        ensure!(cpu.run()?.pc() == entry(BAD), "an authentic image does not boot");
        for (slot, image) in [(BAD, bad), (GOOD, good.unwrap_or_default())] {
            self.board.install(slot, image)?;
            if slot == GOOD || !self.is_update {
                self.board.confirm(slot)?;
            }
        }
        cpu.reset()
    }

    /// Runs until `limit` compressions have returned, or to the end, and says how many did.
    fn run_compressions(&self, cpu: &mut Debugger, limit: usize) -> Result<usize> {
        for count in 0..limit {
            cpu.set_breakpoints(&self.compressions, true)?;
            let registers = cpu.run()?;
            cpu.set_breakpoints(&self.compressions, false)?;
            if self.end_at(registers.pc()).is_some() {
                return Ok(count);
            }
            let caller = [registers.lr() & !1];
            cpu.set_breakpoints(&caller, true)?;
            ensure!(cpu.run()?.pc() == caller[0], "a compression did not return");
            cpu.set_breakpoints(&caller, false)?;
        }
        Ok(limit)
    }

    /// Steps to the next compression or to the end. The last snapshot is of that point.
    fn record(&self, cpu: &mut Debugger) -> Result<Vec<Snapshot>> {
        let (mut window, mut registers) = (Vec::<Snapshot>::new(), cpu.registers()?);
        while window.len() < MAX_WINDOW {
            let flash = self.board.read(0, map::INBOX)?;
            let unchanged = window.last().map(|last| &last.flash).filter(|last| ***last == flash);
            let flash = unchanged.cloned().unwrap_or_else(|| Rc::new(flash));
            let pc = registers.pc();
            let ram = self.board.read(Self::RAM, map::MPS2.ram_size)?;
            window.push(Snapshot { registers, opcode: cpu.word(pc)? as u16, flash, ram });
            if self.end_at(pc).is_some() || self.compressions.contains(&pc) {
                return Ok(window);
            }
            registers = cpu.step()?;
        }
        bail!("more than {MAX_WINDOW} instructions follow the last compression")
    }

    /// Returns the addresses of the instructions whose skipping boots `bad`.
    fn attack(&self, bad: &[u8], good: Option<&[u8]>) -> Result<Vec<u32>> {
        let mut cpu = self.start()?;
        // With a good image there are two last hashes: the bad image's, and the good one's. Beside
        // an update, the good image is first verified for its floor, and that window is attacked.
        let mut windows = Vec::new();
        for (slot, image) in [(BAD, bad)].into_iter().chain(good.map(|good| (GOOD, good))) {
            // Stopping at every compression is slow, so first run to where the signature's last
            // byte is read, unless the image is refused before that.
            let last_byte = map::MPS2.storage + map::SLOTS[slot] + image.len() as u32 - 1;
            let so_far = good.filter(|_| slot == GOOD);
            // The count must end with this image.
            let other = if slot == GOOD && self.is_update { &[] } else { bad };
            self.stage(&mut cpu, other, so_far)?;
            let is_read = self.end_at(cpu.run_to_read(last_byte)?.pc()).is_none();
            if !is_read {
                self.stage(&mut cpu, other, so_far)?;
            }
            let last = self.run_compressions(&mut cpu, usize::MAX)?;
            ensure!(last > 0, "no compression was seen");

            self.stage(&mut cpu, bad, good)?;
            if is_read {
                cpu.run_to_read(last_byte)?;
            }
            self.run_compressions(&mut cpu, last)?;
            windows.push(self.record(&mut cpu)?);
        }

        let unglitched = if good.is_some() { End::BootedGood } else { End::Halted };
        let (mut tally, mut breaches) = (BTreeMap::new(), Vec::new());
        for window in &windows {
            let end = self.resume(&mut cpu, &window[0], &window[0].registers)?;
            ensure!(end == unglitched, "without a skip, a restored machine ends as {end:?}");
            for [before, after] in window.array_windows() {
                let end = match self.skip(&mut cpu, before, after) {
                    Err(error) if error.is::<Ended>() => {
                        cpu = self.start()?;
                        End::Hung
                    }
                    end => end?,
                };
                *tally.entry(end).or_insert(0) += 1;
                if end == End::BootedBad {
                    breaches.push(before.registers.pc());
                }
            }
        }
        let count = |end| tally.get(&end).unwrap_or(&0);
        println!(
            "  {} skips: {} boot the bad image, {} the good one, {} halt, {} hang",
            tally.values().sum::<u32>(),
            count(End::BootedBad),
            count(End::BootedGood),
            count(End::Halted),
            count(End::Hung)
        );
        Ok(breaches)
    }

    /// Resumes as if the instruction between two snapshots were a `NOP`.
    fn skip(&self, cpu: &mut Debugger, before: &Snapshot, after: &Snapshot) -> Result<End> {
        let registers = &before.registers;
        let opcode = before.opcode;
        let len = if opcode >> 11 >= 0b11101 { 4 } else { 2 };
        let is_it = opcode >> 8 == 0xbf && opcode & 0xf != 0;
        let it_state = if is_it { 0 } else { after.registers.status() & IT_STATE };
        let skipped =
            registers.with(registers.pc() + len, registers.status() & !IT_STATE | it_state);
        self.resume(cpu, before, &skipped)
    }

    /// Runs from this state to the end.
    fn resume(&self, cpu: &mut Debugger, memory: &Snapshot, registers: &Registers) -> Result<End> {
        cpu.reset()?;
        self.board.write(0, &memory.flash)?;
        self.board.write(Self::RAM, &memory.ram)?;
        cpu.set_registers(registers)?;
        let mut first_count = None;
        loop {
            let end = self.end_at(cpu.run_for(Duration::from_millis(30))?.pc());
            // With its vector table active, the bad image runs at the next interrupt.
            if slot_of(cpu.word(VTOR)?) == Some(BAD) {
                return Ok(End::BootedBad);
            }
            if let Some(end) = end {
                return Ok(end);
            }
            let count = cpu.word(COUNTER)?;
            if count.wrapping_sub(*first_count.get_or_insert(count)) > PATIENCE / 40 {
                return Ok(End::Hung);
            }
        }
    }
}

fn slot_of(address: u32) -> Option<usize> {
    let offset = address.wrapping_sub(map::MPS2.storage);
    map::SLOTS.iter().position(|&slot| offset.wrapping_sub(slot) < map::SLOT_SIZE)
}

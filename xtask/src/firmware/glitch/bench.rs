//! Runs a bootloader once for each instruction after its last hash, with that instruction skipped.
//!
//! A bad image lies in slot B. The bootloader is stepped from the return of its last SHA-256
//! compression, and the machine is saved at each step. Each saved machine is then resumed past its
//! instruction. Just before, an authentic image has booted from slot B and RAM has been kept, so a
//! skipped store uncovers the values of a successful boot.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::gdb::{Debugger, Ended, Registers, Unreadable};
use crate::firmware::map;
use crate::firmware::qemu::Mps2;
use crate::shell::{Run, system_tool};

/// The slots of the good image and of the bad one.
pub const GOOD: usize = 0;
pub const BAD: usize = 1;
/// A security counter that only bad images have, and that must never reach the ledger.
pub const BAD_COUNTER: u32 = 9;

/// The function in which every compression of the `Fast` engine ends.
const COMPRESSION: &str = "thumb2::finish";
const HALT: &str = "board::halt";
/// An ECDSA verification takes millions of instructions, so only the call and the first of them are
/// skipped. The gate runs it twice, and a skip can spoil only one run.
const ECDSA: &str = "ecdsa::verify_p256";
/// These stand in for an access to the accelerator's registers, so only their calls are skipped.
const HARDWARE: [&str; 2] = ["stand_in::load", "stand_in::store"];
/// Entries in a stand-in application's vector table.
pub const VECTORS: u32 = 16;
/// A run that has not ended after this many instructions, several boots' worth, counts as hung.
const PATIENCE: u32 = 10_000_000;
/// The same for a run that has started to verify an ECDSA signature.
const ECDSA_PATIENCE: u32 = 100_000_000;
/// Enough samples of a short loop to meet one of its instructions twice.
const REMEMBERED_STATES: usize = 8;
/// No window is nearly this long, unless its start was not found.
const MAX_WINDOW: usize = 10_000;
/// The board's free-running 25 MHz counter.
const TIMER: u32 = 0x4002_8018;
/// At `-icount shift=0` an instruction takes a nanosecond.
const INSTRUCTIONS_PER_TICK: u32 = 40;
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

/// A bootloader, and the images that it meets.
pub struct Scene {
    pub program: PathBuf,
    /// The authentic image that boots before each attack.
    pub earlier: Vec<u8>,
    pub bad: Vec<u8>,
    /// A confirmed image for the other slot.
    pub good: Option<Vec<u8>>,
    /// Whether the bad image is new; otherwise it is marked as confirmed.
    pub is_update: bool,
}

/// Where a slot's stand-in application starts.
fn entry(slot: usize) -> u32 {
    map::MPS2.storage + map::SLOTS[slot] + map::HEADER_SIZE + 4 * VECTORS
}

/// An application whose every vector leads to one endless loop.
pub fn stand_in(slot: usize) -> Vec<u8> {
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
pub struct Bench<'a> {
    scene: &'a Scene,
    board: Mps2,
    /// The addresses of the functions of each kind.
    compressions: Vec<u32>,
    halts: Vec<u32>,
    ecdsa: Vec<u32>,
    hardware: Vec<u32>,
}

impl<'a> Bench<'a> {
    const RAM: u32 = map::MPS2.ram - map::MPS2.storage;

    pub fn new(scene: &'a Scene) -> Result<Self> {
        let mut nm = system_tool("arm-none-eabi-nm", "gcc-arm-none-eabi")?;
        let symbols = nm.arg("--demangle").arg(&scene.program).read()?;
        let functions = |name: &str| -> Vec<u32> {
            (symbols.lines())
                .filter_map(|line| line.split_once(" t ").or(line.split_once(" T ")))
                .filter(|(_, symbol)| symbol.ends_with(name))
                .filter_map(|(address, _)| u32::from_str_radix(address, 16).ok())
                .collect()
        };
        for name in [COMPRESSION, HALT] {
            let program = scene.program.display();
            ensure!(!functions(name).is_empty(), "{program} has no function `{name}`");
        }
        Ok(Self {
            scene,
            board: Mps2::new("glitch")?,
            compressions: functions(COMPRESSION),
            halts: functions(HALT),
            ecdsa: functions(ECDSA),
            hardware: HARDWARE.into_iter().flat_map(functions).collect(),
        })
    }

    /// Semihosting stays off: a glitched program could ask anything of the host.
    fn start(&self) -> Result<Debugger> {
        let mut qemu = self.board.qemu(&self.scene.program)?;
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
        self.board.install(BAD, &self.scene.earlier)?;
        self.board.confirm(BAD)?;
        cpu.reset()?;
        ensure!(cpu.run()?.pc() == entry(BAD), "an authentic image does not boot");
        for (slot, image) in [(BAD, bad), (GOOD, good.unwrap_or_default())] {
            self.board.install(slot, image)?;
            if slot == GOOD || !self.scene.is_update {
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
            run_to_return(cpu, &registers)?;
        }
        Ok(limit)
    }

    /// Steps to the next compression or to the end. The last snapshot is of that point.
    fn record(&self, cpu: &mut Debugger) -> Result<Vec<Snapshot>> {
        let mut window = Vec::<Snapshot>::new();
        let mut registers = cpu.registers()?;
        while window.len() < MAX_WINDOW {
            let flash = self.board.read(0, map::INBOX)?;
            let unchanged = window.last().map(|last| &last.flash).filter(|last| ***last == flash);
            let flash = unchanged.cloned().unwrap_or_else(|| Rc::new(flash));
            let pc = registers.pc();
            let ram = self.board.read(Self::RAM, map::MPS2.ram_size)?;
            let opcode = cpu.word(pc)? as u16;
            window.push(Snapshot { registers: registers.clone(), opcode, flash, ram });
            if self.end_at(pc).is_some() || self.compressions.contains(&pc) {
                return Ok(window);
            }
            registers = if self.ecdsa.contains(&pc) || self.hardware.contains(&pc) {
                run_to_return(cpu, &registers)?
            } else {
                cpu.step()?
            };
        }
        bail!("more than {MAX_WINDOW} instructions follow the last compression")
    }

    /// Returns the addresses of the instructions whose skipping boots the bad image, or stores its
    /// counter.
    pub fn attack(&self) -> Result<Vec<u32>> {
        let bad = &self.scene.bad[..];
        let good = self.scene.good.as_deref();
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
            let other = if slot == GOOD && self.scene.is_update { &[] } else { bad };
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

        let reaches_hardware = |step: &Snapshot| self.hardware.contains(&step.registers.pc());
        ensure!(
            self.hardware.is_empty() || windows[0].iter().any(reaches_hardware),
            "the bootloader did not wait for the image core after the signature"
        );

        let unglitched = if good.is_some() { End::BootedGood } else { End::Halted };
        let mut tally = BTreeMap::new();
        let mut breaches = Vec::new();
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
                if end == End::BootedBad || self.board.stored_counter()? == Some(BAD_COUNTER) {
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
        // The encodings of a 32-bit instruction and of `IT`: Armv7-M manual, A5.1 and A5.2.5.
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
        cpu.set_breakpoints(&self.ecdsa, true)?;
        let end = self.run_to_end(cpu)?;
        cpu.set_breakpoints(&self.ecdsa, false)?;
        Ok(end)
    }

    fn run_to_end(&self, cpu: &mut Debugger) -> Result<End> {
        let mut patience = PATIENCE;
        let mut first_count = None;
        let mut seen = Vec::new();
        loop {
            let registers = cpu.run_for(Duration::from_millis(30))?;
            let pc = registers.pc();
            if self.ecdsa.contains(&pc) {
                patience = ECDSA_PATIENCE;
                cpu.step()?;
            }
            let end = self.end_at(pc);
            let table = match end {
                Some(_) => last_vector_table(cpu, &registers)?,
                None => cpu.word(VTOR)?,
            };
            // With its vector table active, the bad image runs at the next interrupt.
            if slot_of(table) == Some(BAD) {
                return Ok(End::BootedBad);
            }
            if let Some(end) = end {
                return Ok(end);
            }
            // No interrupt is enabled, so a machine that is in the same state again spins for ever.
            let state = (registers, self.board.read(Self::RAM, map::MPS2.ram_size)?);
            if seen.contains(&state) {
                return Ok(End::Hung);
            }
            seen.truncate(REMEMBERED_STATES - 1);
            seen.insert(0, state);
            let count = cpu.word(TIMER)?;
            if count.wrapping_sub(*first_count.get_or_insert(count))
                > patience / INSTRUCTIONS_PER_TICK
            {
                return Ok(End::Hung);
            }
        }
    }
}

/// Runs from a function's first instruction, where the CPU has `registers`, until it has returned.
fn run_to_return(cpu: &mut Debugger, registers: &Registers) -> Result<Registers> {
    let caller = [registers.lr() & !1];
    cpu.set_breakpoints(&caller, true)?;
    let registers = cpu.run()?;
    ensure!(registers.pc() == caller[0], "a function did not return");
    cpu.set_breakpoints(&caller, false)?;
    Ok(registers)
}

/// VTOR, at the end of a run. A skip in the jump can leave the CPU without the privilege to read it.
/// A fault gives that back, and running from a system register is one.
fn last_vector_table(cpu: &mut Debugger, registers: &Registers) -> Result<u32> {
    match cpu.word(VTOR) {
        Err(error) if error.is::<Unreadable>() => {
            cpu.set_registers(&registers.with(VTOR, registers.status()))?;
            cpu.step()?;
            cpu.word(VTOR)
        }
        table => table,
    }
}

fn slot_of(address: u32) -> Option<usize> {
    let offset = address.wrapping_sub(map::MPS2.storage);
    map::SLOTS.iter().position(|&slot| offset.wrapping_sub(slot) < map::SLOT_SIZE)
}

//! Both models as one.

use anyhow::Result;
use hbs_emu::Hardware;
use hbs_emu::bench::{Model, Ram};
use hbs_emu::device::Device;

use crate::{Design, Rtl};

/// The RTL runs this far at most before it is compared, so that a hang shows early.
const STRIDE: u64 = 20_000;

/// Gives the emulator and the RTL the same stimulus, and panics at the first difference in a value
/// read, in the cycle of an interrupt, or in the hash bus's trace.
pub struct Lockstep {
    /// The emulator.
    pub emulator: Device<Ram>,
    /// The RTL.
    pub rtl: Rtl,
    /// The events on the hash bus that have been compared.
    pub events: u64,
}

impl Lockstep {
    /// Both models, just out of reset.
    pub fn new(hardware: &Hardware) -> Result<Self> {
        let mut rtl = Rtl::new(&Design::new("hbs_core", hardware)?)?;
        let mut emulator = hardware.device()?;
        rtl.take_trace();
        emulator.record_trace(true);
        Ok(Self { emulator, rtl, events: 0 })
    }

    /// Queues words for the sideload port.
    pub fn sideload(&mut self, words: &[u32]) {
        self.emulator.sideload(words);
        self.rtl.sideload(words);
    }

    fn compare(&mut self) {
        let ours = self.emulator.take_trace();
        let theirs = self.rtl.take_trace();
        if ours != theirs {
            let at = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
            let around = |len: usize| at.saturating_sub(3)..len.min(at + 3);
            let ours = &ours[around(ours.len())];
            let theirs = &theirs[around(theirs.len())];
            panic!("lock-step: the traces differ\nemulator: {ours:?}\n     RTL: {theirs:?}");
        }
        self.events += ours.len() as u64;
        let cycles = (self.emulator.cycle(), self.rtl.cycle());
        assert_eq!(cycles.0, cycles.1, "lock-step: the interrupt's cycle (emulator, RTL)");
        let levels = (self.emulator.irq(), self.rtl.run_until_irq(0));
        assert_eq!(levels.0, levels.1, "lock-step: the interrupt in cycle {}", cycles.0);
    }
}

impl Model for Lockstep {
    fn read(&mut self, offset: u16) -> u32 {
        let cycle = self.cycle();
        let ours = Model::read(&mut self.emulator, offset);
        let theirs = self.rtl.read(offset);
        self.compare();
        assert!(
            ours == theirs,
            "lock-step: register {offset:#x} in cycle {cycle}: emulator {ours:#010x}, RTL {theirs:#010x}"
        );
        ours
    }

    fn write(&mut self, offset: u16, word: u32) {
        Model::write(&mut self.emulator, offset, word);
        self.rtl.write(offset, word);
        self.compare();
    }

    fn run(&mut self, cycles: u64) {
        self.emulator.run(cycles);
        self.rtl.run(cycles);
        self.compare();
    }

    fn run_until_irq(&mut self, mut cycles: u64) -> bool {
        loop {
            let stride = cycles.min(STRIDE);
            self.emulator.run_until_irq(stride);
            let high = self.rtl.run_until_irq(stride);
            self.compare();
            cycles -= stride;
            if high || cycles == 0 {
                return high;
            }
        }
    }

    fn cycle(&self) -> u64 {
        self.rtl.cycle()
    }

    fn with_ram<R>(&mut self, mut change: impl FnMut(&mut Ram) -> R) -> R {
        change(self.emulator.memory_mut());
        self.rtl.with_ram(change)
    }
}

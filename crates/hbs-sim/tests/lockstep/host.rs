//! A host that runs drawn commands with random pauses, stray accesses, bus errors and aborts.

use std::collections::BTreeMap;

use hbs_emu::Hardware;
use hbs_emu::bench::{Model, Ram, Random};
use hbs_emu::device::Device;
use hbs_hal::regs::{self, Opcode, command, config, control, status};
use hbs_sim::Lockstep;

use crate::image::ImageHost;
use crate::script::{Command, Key, Script};

/// A drawn command that takes longer than this has hung.
const PATIENCE: u64 = 20_000_000;

pub trait Sideload: Model {
    fn sideload(&mut self, words: &[u32]);
}

impl Sideload for Lockstep {
    fn sideload(&mut self, words: &[u32]) {
        Lockstep::sideload(self, words);
    }
}

impl Sideload for Device<Ram> {
    fn sideload(&mut self, words: &[u32]) {
        Device::sideload(self, words);
    }
}

pub struct Host<M> {
    pub models: M,
    /// How often each opcode has ended with each fault.
    pub outcomes: BTreeMap<(u32, u32), u32>,
    /// With an image core.
    pub image: Option<ImageHost>,
    script: Script,
    random: Random,
    /// What was started last, for the report of a failure.
    doing: String,
}

impl<M: Sideload> Host<M> {
    pub fn new(mut models: M, hardware: Hardware, seed: u64) -> Self {
        models.with_ram(|ram| ram.randomize(seed));
        let script = Script { random: Random(!seed), hardware, key: Key::default() };
        let outcomes = BTreeMap::new();
        let random = Random(seed << 32);
        let image = hardware.image_core.then(|| ImageHost::new(seed << 16));
        let mut host =
            Self { models, outcomes, image, script, random, doing: "the first wipe".into() };
        host.serve(Vec::new(), None);
        host
    }

    fn chance(&mut self, one_in: u32) -> bool {
        self.random.below(one_in) == 0
    }

    fn write(&mut self, offset: u16, word: u32) {
        self.models.run(self.random.delay().into());
        self.models.write(offset, word);
    }

    /// Draws one command, and sees it to its end.
    pub fn command(&mut self) {
        let word = self.models.read(regs::STATUS);
        let index = self.models.read(regs::INDEX);
        let Command { opcode, variant, writes, input, sideload } = self.script.draw(word, index);
        let dma = if self.script.hardware.dma { !self.chance(3) } else { self.chance(4) };
        self.doing = format!("opcode {opcode}, variant {variant}, DMA {dma}, after {writes:x?}");
        writes.into_iter().for_each(|(offset, word)| self.write(offset, word));
        let options = config::IRQ_DONE.put(1) | self.random.below(8);
        self.write(regs::CONFIG, options);
        self.models.sideload(&sideload);

        let mut window = Vec::new();
        let failure = self.chance(12).then(|| self.random.below(3) * self.random.below(100));
        self.models.with_ram(Ram::clear);
        self.models.with_ram(|ram| ram.fail_after(failure));
        for (operand, mut bytes) in input {
            if dma {
                let address = self.models.with_ram(|ram| ram.map(&bytes)).unwrap();
                let astray = self.chance(50).then(|| !self.random.below(64));
                self.write(operand, astray.unwrap_or(address));
            } else {
                bytes.resize(bytes.len().next_multiple_of(4), 0x5A);
                window.extend(bytes.as_chunks().0.iter().map(|word| u32::from_be_bytes(*word)));
            }
        }
        let flags = command::DMA.put(dma.into()) | command::VARIANT.put(variant.into());
        self.write(regs::COMMAND, command::OPCODE.put(opcode) | flags);

        let scale = 1 << self.random.below(17);
        let abort =
            self.chance(8).then(|| self.models.cycle() + u64::from(self.random.below(scale)));
        let (word, output) = self.serve(window, abort);
        self.models.read(regs::CYCLES);
        let fault = status::FAULT.get(word);
        if status::KEY_READY.is_set(word) && fault == 0 {
            match Opcode::from_bits(opcode) {
                Some(Opcode::Build) => self.script.key.root = output,
                Some(Opcode::Export) => self.script.key.exported = output,
                _ => {}
            }
        }
        if abort.is_none() || fault != 0 {
            *self.outcomes.entry((opcode, fault)).or_default() += 1;
        }
        if !self.chance(4) {
            self.write(regs::CONTROL, control::ACKNOWLEDGE.put(1));
        }
    }

    /// Feeds and drains the device until it is idle. Returns its last status and its output.
    fn serve(&mut self, mut window: Vec<u32>, mut abort: Option<u64>) -> (u32, Vec<u32>) {
        let mut output = Vec::new();
        let deadline = self.models.cycle() + PATIENCE;
        // A lazy host lets the queues fill up and run dry.
        let lazy = self.chance(4);
        let careless = self.chance(8);
        window.reverse();
        loop {
            assert!(self.models.cycle() < deadline, "the device hangs");
            if abort.take_if(|&mut cycle| cycle <= self.models.cycle()).is_some() {
                let action = if self.chance(8) { control::ZEROIZE } else { control::STOP };
                self.models.write(regs::CONTROL, action.put(1));
            }
            if let Some(image) = &mut self.image {
                image.act(&mut self.models);
            }
            let word = self.models.read(regs::STATUS);
            let busy = status::BUSY.is_set(word);
            let waiting = status::OUT_LEVEL.get(word);
            if !busy && waiting == 0 {
                return (word, output);
            }
            for _ in 0..waiting.min(1 + self.random.below(64)) {
                output.push(self.models.read(regs::DATA_OUT));
            }
            let room = status::IN_FREE.get(word).min(1 + self.random.below(40));
            for word in std::iter::from_fn(|| window.pop()).take(room as usize).collect::<Vec<_>>()
            {
                self.write(regs::DATA_IN, word);
            }
            if careless && busy {
                self.stray_access();
            }
            let limit = abort.map_or(u64::MAX, |cycle| cycle.saturating_sub(self.models.cycle()));
            let pause = if window.is_empty() || lazy { 3000 } else { 100 };
            let pause = limit.min(self.random.below(pause).into());
            if lazy {
                self.models.run(pause);
            } else {
                self.models.run_until_irq(pause);
            }
        }
    }

    fn stray_access(&mut self) {
        let offset = 4 * self.random.below(128) as u16;
        match self.random.below(4) {
            0 if offset >= regs::SCHEME => self.models.write(offset, self.random.word()),
            1 => self.models.write(regs::CONTROL, control::ACKNOWLEDGE.put(1)),
            2 => {
                _ = self
                    .models
                    .read([regs::CYCLES, regs::INDEX, regs::DATA_OUT][offset as usize % 3])
            }
            _ => _ = self.models.read(offset),
        }
    }
}

impl<M> Drop for Host<M> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the host was at {}", self.doing);
        }
    }
}

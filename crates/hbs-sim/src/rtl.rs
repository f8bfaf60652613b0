//! The RTL as a [`Model`], through the core's own port, AXI4-Lite or APB.

use std::collections::VecDeque;

use anyhow::{Result, bail};
use hbs_emu::bench::{Model, Ram, Random};
use hbs_emu::device::{DmaPort, Event};
use hbs_hal::regs;

use crate::axi::Transfer;
use crate::{Design, Pin, Verilated};

/// No front end takes this long to answer, whatever the back-pressure.
const PATIENCE: u32 = 1000;

#[derive(Clone, Copy)]
enum Front {
    Core([Pin; 5]),
    Apb([Pin; 9]),
    Axi { write: [Pin; 10], read: [Pin; 7] },
}

/// One of `hbs_core`, `hbs_axi` and `hbs_apb`, with a host and a memory. It panics where the design
/// breaks a bus's rules.
pub struct Rtl {
    sim: Verilated,
    front: Front,
    irq: Pin,
    dma: [Pin; 6],
    /// The level of the error input that says "failed".
    dma_error: u8,
    port: DmaPort<Ram>,
    /// The address of a DMA request that has not been granted.
    requested: Option<u32>,
    key: [Pin; 3],
    key_words: VecDeque<u32>,
    trace_pins: Option<[Pin; 7]>,
    trace: Option<Vec<Event>>,
    pressure: Option<Random>,
}

impl Rtl {
    /// Builds the model, and takes it out of reset.
    pub fn new(design: &Design) -> Result<Self> {
        let mut sim = Verilated::new(design)?;
        let front = match design.top.as_str() {
            "hbs_core" => Front::Core(sim.pins("reg_", "req_i we_i addr_i wdata_i rdata_o")?),
            "hbs_apb" => Front::Apb(sim.pins(
                "p",
                "sel_i enable_i write_i addr_i wdata_i strb_i ready_o rdata_o slverr_o",
            )?),
            "hbs_axi" => Front::Axi {
                write: sim.pins(
                    "s_axi_",
                    "awvalid_i awready_o awaddr_i wvalid_i wready_o wdata_i wstrb_i \
                     bvalid_o bready_i bresp_o",
                )?,
                read: sim.pins(
                    "s_axi_",
                    "arvalid_i arready_o araddr_i rvalid_o rready_i rdata_o rresp_o",
                )?,
            },
            other => bail!("{other} has no register bus that this harness knows"),
        };
        let (dma, dma_error) = match front {
            Front::Axi { .. } => {
                (sim.pins("m_axi_", "arvalid_o araddr_o arready_i rvalid_i rdata_i rresp_i")?, 0b10)
            }
            _ => (sim.pins("dma_", "req_o addr_o gnt_i rvalid_i rdata_i err_i")?, 1),
        };
        let trace = "job_o job_core_o job_kind_o job_tag_o result_o result_core_o result_tag_o";
        let mut rtl = Self {
            irq: sim.pin("irq_o")?,
            key: sim.pins("key_", "valid_i data_i ready_o")?,
            trace_pins: matches!(front, Front::Core(_))
                .then(|| sim.pins("trace_", trace))
                .transpose()?,
            sim,
            front,
            dma,
            dma_error,
            port: DmaPort::new(Ram::default()),
            requested: None,
            key_words: VecDeque::new(),
            trace: None,
            pressure: None,
        };
        rtl.sim.reset()?;
        Ok(rtl)
    }

    /// Draws wait states for the memory and for each channel of the register bus from `seed`.
    pub fn with_back_pressure(mut self, seed: u64) -> Self {
        self.port.memory_mut().randomize(seed);
        self.pressure = Some(Random(!seed));
        self
    }

    /// Queues words for the sideload port.
    pub fn sideload(&mut self, words: &[u32]) {
        self.key_words.extend(words);
    }

    /// Returns the hash bus's events since the last call, and records them from now on.
    pub fn take_trace(&mut self) -> Vec<Event> {
        self.trace.replace(Vec::new()).unwrap_or_default()
    }

    /// The simulation, to look at its other ports and its state.
    pub fn sim_mut(&mut self) -> &mut Verilated {
        &mut self.sim
    }

    /// One cycle. `sample` sees the outputs just before the clock rises.
    fn tick<R>(&mut self, sample: impl FnOnce(&Verilated) -> R) -> R {
        let now = self.sim.now();
        let sim = &mut self.sim;
        let [request, address, grant, valid, data, error] = self.dma;
        let granted = self.port.grant(now);
        let answer = self.port.answer(now);
        sim.set(grant, granted);
        sim.set(valid, answer.is_some());
        sim.set(data, answer.flatten().unwrap_or(0xDEAD_BEEF));
        sim.set(error, if answer == Some(None) { self.dma_error } else { 0 });
        let [key_valid, key_data, key_ready] = self.key;
        sim.set(key_valid, !self.key_words.is_empty());
        sim.set(key_data, self.key_words.front().copied().unwrap_or(0));
        sim.settle();

        let asked = sim.is(request).then(|| sim.get(address) as u32);
        assert!(self.requested.is_none_or(|held| asked == Some(held)), "cycle {now}: DMA let go");
        self.requested = asked.filter(|_| !granted);
        if let Some(address) = asked.filter(|_| granted) {
            assert_eq!(address % 4, 0, "cycle {now}: an unaligned DMA read");
            self.port.request(now, address);
        }
        if sim.is(key_ready) {
            self.key_words.pop_front();
        }
        if let (Some(trace), Some(pins)) = (&mut self.trace, self.trace_pins) {
            let [job, core, kind, tag, result, from, label] = pins.map(|pin| sim.get(pin));
            if job != 0 {
                trace.push(Event::Job {
                    cycle: now,
                    core: core as _,
                    kind: kind as _,
                    tag: tag as _,
                });
            }
            if result != 0 {
                trace.push(Event::Result { cycle: now, core: from as _, tag: label as _ });
            }
        }
        let seen = sample(sim);
        sim.rise();
        seen
    }

    fn delay(&mut self) -> u32 {
        self.pressure.as_mut().map_or(0, Random::delay)
    }

    /// Writes the strobed bytes, and returns whether the bus took the write.
    pub fn write_strobed(&mut self, offset: u16, word: u32, strobe: u8) -> bool {
        match self.front {
            Front::Core(pins) => self.core(pins, offset, Some(word)).is_some(),
            Front::Apb(pins) => self.apb(pins, offset, Some((word, strobe))).is_some(),
            Front::Axi { write, read } => {
                // Under back-pressure, a read competes with some of the writes.
                let rival = self.delay() > 1;
                let mut transfers =
                    vec![Transfer::write(&mut || self.delay(), write, offset, word, strobe)];
                transfers
                    .extend(rival.then(|| Transfer::read(&mut || self.delay(), read, regs::ID)));
                let answers = self.axi(transfers);
                let id = answers.get(1).map(|id| id.map(|id| regs::id::MAGIC.get(id)));
                assert!(id.is_none_or(|id| id == Some(regs::ID_MAGIC_RESET)), "ID reads {id:x?}");
                answers[0].is_some()
            }
        }
    }

    fn core(&mut self, pins: [Pin; 5], offset: u16, word: Option<u32>) -> Option<u32> {
        let [request, write, address, wdata, rdata] = pins;
        self.sim.set(request, true);
        self.sim.set(write, word.is_some());
        self.sim.set(address, offset);
        self.sim.set(wdata, word.unwrap_or(0));
        self.tick(|_| ());
        self.sim.set(request, false);
        Some(self.sim.get(rdata) as u32)
    }

    fn apb(&mut self, pins: [Pin; 9], offset: u16, word: Option<(u32, u8)>) -> Option<u32> {
        let [select, enable, write, address, wdata, strobe, ready, rdata, error] = pins;
        let idle = self.delay();
        self.run(idle.into());
        self.sim.set(select, true);
        self.sim.set(write, word.is_some());
        self.sim.set(address, offset);
        self.sim.set(wdata, word.unwrap_or_default().0);
        self.sim.set(strobe, word.unwrap_or_default().1);
        self.tick(|_| ());
        self.sim.set(enable, true);
        let sample = |sim: &Verilated| sim.is(ready).then(|| (sim.get(rdata), sim.is(error)));
        let (data, failed) = (0..PATIENCE).find_map(|_| self.tick(sample)).expect("APB hangs");
        self.sim.set(select, false);
        self.sim.set(enable, false);
        (!failed).then_some(data as u32)
    }

    /// Runs AXI transfers side by side, and returns each one's data unless it was refused.
    fn axi(&mut self, mut transfers: Vec<Transfer>) -> Vec<Option<u32>> {
        for _ in 0..PATIENCE {
            transfers.iter_mut().for_each(|transfer| transfer.drive(&mut self.sim));
            if transfers.iter().all(|transfer| transfer.done) {
                let data = |(data, response): (u64, u64)| (response == 0).then_some(data as u32);
                return transfers.iter().map(|transfer| transfer.offered.and_then(data)).collect();
            }
            self.tick(|sim| transfers.iter_mut().for_each(|transfer| transfer.sample(sim)));
        }
        panic!("AXI hangs");
    }
}

impl Model for Rtl {
    fn read(&mut self, offset: u16) -> u32 {
        let answer = match self.front {
            Front::Core(pins) => self.core(pins, offset, None),
            Front::Apb(pins) => self.apb(pins, offset, None),
            Front::Axi { read, .. } => {
                let transfer = Transfer::read(&mut || self.delay(), read, offset);
                self.axi(vec![transfer])[0]
            }
        };
        answer.expect("the bus refused a read")
    }

    fn write(&mut self, offset: u16, word: u32) {
        assert!(self.write_strobed(offset, word, 0xF), "the bus refused a write");
    }

    fn run(&mut self, cycles: u64) {
        (0..cycles).for_each(|_| self.tick(|_| ()));
    }

    fn run_until_irq(&mut self, cycles: u64) -> bool {
        for _ in 0..cycles {
            if self.sim.is(self.irq) {
                break;
            }
            self.tick(|_| ());
        }
        self.sim.is(self.irq)
    }

    fn cycle(&self) -> u64 {
        self.sim.now()
    }

    fn with_ram<R>(&mut self, mut change: impl FnMut(&mut Ram) -> R) -> R {
        change(self.port.memory_mut())
    }
}

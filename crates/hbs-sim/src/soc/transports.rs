//! What a call costs on each transport, and from which length the accelerator beats software.

use anyhow::Result;
use hbs_core::{HashEngine, HashFn};
use hbs_emu::bench::{Model, SpiPort};
use hbs_hal::Accelerator;
use hbs_hal::transport::spi::Spi;
use serde_json::json;

use super::Report;
use super::layout::{engine, task};
use super::machine::{Engine, Machine};
use super::sample::Sample;

/// With padding, these are 1 block and 65.
const LENGTHS: [usize; 2] = [32, 32 + 64 * 64];

/// The cycles of a hash, as a straight line through the two lengths.
#[derive(Clone, Copy)]
struct Line {
    call: f64,
    block: f64,
}

impl Line {
    fn fit(mut cycles: impl FnMut(usize) -> Result<u64>) -> Result<Self> {
        let (short, long) = (cycles(LENGTHS[0])? as f64, cycles(LENGTHS[1])? as f64);
        let block = (long - short) / 64.0;
        Ok(Self { call: short - block, block })
    }

    /// The shortest message from which on this line lies below `other`.
    fn overtakes(self, other: Self) -> Option<u64> {
        let blocks = ((self.call - other.call) / (other.block - self.block)).floor() + 1.0;
        // Padding takes at least 9 bytes, so 56 bytes already need two blocks.
        (self.block < other.block).then(|| (64 * blocks.max(1.0) as u64).saturating_sub(72))
    }
}

pub fn report(machine: &Machine, sample: &Sample) -> Result<Report> {
    let on_cpu =
        |engine| Line::fit(|len| Ok(machine.work(engine, sample, task::HASH, len)?.into()));
    let software = on_cpu(machine.best_software(sample)?)?;
    let mut text =
        format!("{:32}{:>8}{:>9}{:>22}", "cycles", "a call", "a block", "faster from (bytes)");
    let mut rows = Vec::new();
    for (name, line) in [
        ("software", software),
        ("memory-mapped, DMA, interrupt", on_cpu(Engine::new(engine::INTERRUPT))?),
        ("memory-mapped, DMA, polled", on_cpu(Engine::new(engine::POLLED))?),
        ("memory-mapped, data window", on_cpu(Engine::new(engine::WINDOW))?),
        ("SPI, time on the wires", Line::fit(|len| over_spi(machine, len))?),
    ] {
        let (call, block, from) = (line.call.round(), line.block.round(), line.overtakes(software));
        let shown = from.map_or("-".into(), |bytes| bytes.to_string());
        text += &format!("\n{name:32}{call:>8}{block:>9}{shown:>22}");
        rows.push(json!({
            "transport": name,
            "call_cycles": call,
            "block_cycles": block,
            "faster_from_bytes": from,
        }));
    }
    Ok((text, rows.into()))
}

/// On the emulator, with SCK at a sixth of the clock and a host that takes no time.
fn over_spi(machine: &Machine, len: usize) -> Result<u64> {
    let mut cycles = [0; 2];
    for (hashes, cycles) in cycles.iter_mut().enumerate() {
        let mut port = SpiPort::new(machine.hardware.device()?);
        let mut driver = Accelerator::new(Spi::new(&mut port))?;
        for _ in 0..hashes {
            let mut stream = driver.begin(HashFn::Sha256)?;
            driver.update(&mut stream, &vec![0; len])?;
            driver.finish(&mut stream, &mut [0; 32])?;
        }
        drop(driver);
        *cycles = Model::cycle(port.model_mut());
    }
    Ok(cycles[1] - cycles[0])
}

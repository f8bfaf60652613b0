//! What a call costs on each transport, and from which length the accelerator beats software.

use anyhow::{Result, anyhow};
use hbs_core::{HashEngine, HashFn};
use hbs_emu::bench::{Model, SpiPort};
use hbs_hal::transport::spi::Spi;
use hbs_hal::{Accelerator, Transport};
use hbs_soc_shared::{Engine, Task};
use serde_json::json;

use super::Report;
use super::machine::{Machine, Setup};
use super::sample::Sample;

const BLOCK: usize = 64;
/// SHA-256 pads a message with at least this many bytes.
const PADDING: usize = 9;
/// The number of blocks by which the measured lengths differ.
const STEP: usize = 32;
/// With padding, these are 1 block, 33 and 65. The longer two take the same number of commands.
const LENGTHS: [usize; 3] = [32, 32 + STEP * BLOCK, 32 + 2 * STEP * BLOCK];

/// The cost of a hash: the slope between the longer lengths, and what one block costs beyond it.
#[derive(Clone, Copy)]
struct Line {
    call: f64,
    block: f64,
}

impl Line {
    fn fit(cycles: impl FnMut(usize) -> Result<u64>) -> Result<Self> {
        let [one, some, many] = LENGTHS.map(cycles);
        let block = (many? as f64 - some? as f64) / STEP as f64;
        Ok(Self { call: one? as f64 - block, block })
    }

    fn rounded(self) -> Self {
        Self { call: self.call.round(), block: self.block.round() }
    }

    /// The shortest message from which on this line lies below `other`.
    fn overtakes(self, other: Self) -> Option<u64> {
        let blocks = ((self.call - other.call) / (other.block - self.block)).floor() + 1.0;
        // The shortest message of that many blocks is one byte too long for a block fewer.
        let bytes = (BLOCK * (blocks.max(1.0) as usize - 1) + 1).saturating_sub(PADDING);
        (self.block < other.block).then_some(bytes as u64)
    }
}

pub fn report(machine: &Machine, sample: &Sample) -> Result<Report> {
    let on_cpu = |setup| Line::fit(|len| Ok(machine.work(setup, sample, Task::Hash, len)?.into()));
    let software = on_cpu(machine.best_software(sample)?)?;
    let mut text =
        format!("{:32}{:>8}{:>9}{:>22}", "cycles", "a call", "a block", "faster from (bytes)");
    let mut rows = Vec::new();
    for (name, line) in [
        ("software", software),
        ("memory-mapped, DMA, interrupt", on_cpu(Setup::uncapped(Engine::Interrupt))?),
        ("memory-mapped, DMA, polled", on_cpu(Setup::uncapped(Engine::Polled))?),
        ("memory-mapped, data window", on_cpu(Setup::uncapped(Engine::Window))?),
        ("SPI, time on the wires", Line::fit(|len| over_spi(machine, len))?),
        #[cfg(feature = "probe")]
        ("JTAG, time on the wires", Line::fit(|len| over_jtag(machine, len))?),
    ] {
        let Line { call, block } = line.rounded();
        let from = line.overtakes(software);
        let shown = from.map_or("-".into(), |bytes| bytes.to_string());
        text += &format!("\n{name:32}{call:>8}{block:>9}{shown:>22}");
        rows.push(json!({
            "transport": name,
            "call_cycles": call,
            "block_cycles": block,
            "faster_from_bytes": from,
        }));
    }
    let mut value = json!({ "cycles": rows });
    #[cfg(target_os = "linux")]
    for (name, line) in over_uio(machine)? {
        let Line { call, block } = line.rounded();
        text += &format!("\n{:32}{call:>8}{block:>9}", format!("UIO, {}", name.replace('_', " ")));
        value["uio"][name] = json!({ "call": call, "block": block });
    }
    Ok(Report { text, json: value })
}

/// What hashing `len` bytes adds to `meter`.
fn cost<T: Transport>(transport: T, len: usize, meter: impl Fn() -> u64) -> Result<u64> {
    let hash = || -> Result<u64, hbs_hal::Error<T::Error>> {
        let mut driver = Accelerator::new(transport)?;
        let before = meter();
        let mut stream = driver.begin(HashFn::Sha256)?;
        driver.update(&mut stream, &vec![0; len])?;
        driver.finish(&mut stream, &mut [0; 32])?;
        Ok(meter() - before)
    };
    hash().map_err(|error| anyhow!("hashing failed: {error:?}"))
}

/// Through probe-rs, with TCK at an eighth of the clock and a probe that takes no time.
#[cfg(feature = "probe")]
fn over_jtag(machine: &Machine, len: usize) -> Result<u64> {
    use hbs_sim::jtag;

    let cable = Default::default();
    let session = jtag::attach(machine.hardware.device()?, &cable)?;
    let probe = hbs_hal::transport::probe::Probe::new(session, jtag::BASE.into());
    cost(probe, len, || 8 * cable.clocks.load(std::sync::atomic::Ordering::Relaxed))
}

/// No kernel runs here, so these are counts and not cycles.
#[cfg(target_os = "linux")]
fn over_uio(machine: &Machine) -> Result<[(&'static str, Line); 3]> {
    use hbs_sim::uio::{Counts, DMA, REGISTERS, StandIn, sysfs};

    let fit = |pick: fn(Counts) -> u64| {
        Line::fit(|len| {
            let file = StandIn::new(&machine.hardware, None);
            let maps = sysfs(&[REGISTERS, DMA]);
            let uio = hbs_hal::transport::uio::Uio::with_file(file.clone(), maps.path())?;
            cost(uio, len, || pick(file.counts()))
        })
    };
    Ok([
        ("system_calls", fit(|counts| counts.system_calls)?),
        ("register_accesses", fit(|counts| counts.register_accesses)?),
        ("buffer_writes", fit(|counts| counts.dma_writes)?),
    ])
}

/// On the emulator, with SCK at an eighth of the clock and a host that takes no time.
fn over_spi(machine: &Machine, len: usize) -> Result<u64> {
    let mut port = SpiPort::new(machine.hardware.device()?);
    // Waits out the wipe after reset.
    Accelerator::new(Spi::new(&mut port))?;
    let mut pass = |hashes: bool| -> Result<u64> {
        let start = Model::cycle(port.model_mut());
        let spi = Spi::new(&mut port);
        if hashes {
            cost(spi, len, || 0)?;
        } else {
            Accelerator::new(spi)?;
        }
        Ok(Model::cycle(port.model_mut()) - start)
    };
    Ok(pass(true)? - pass(false)?)
}

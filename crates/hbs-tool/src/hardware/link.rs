//! From an `--engine` value to an accelerator.

use anyhow::{Context, Error, Result};
use hbs_emu::{Emulator, Hardware, HashCore};
use hbs_hal::Transport;

use crate::interrupt::{self, Cleanup};

/// The driver, over whichever transport the user named.
pub type Accelerator = hbs_hal::Accelerator<Link>;

#[derive(clap::Args)]
pub struct LinkArgs {
    /// Let a key's seed cross a debug probe's wires, where it can be read
    #[arg(long)]
    allow_secrets_off_chip: bool,
}

impl LinkArgs {
    /// For keys that guard nothing.
    pub const FOR_TEST_KEYS: Self = Self { allow_secrets_off_chip: true };

    /// Opens `emu[:HARDWARE[,keccak]]`, `uio:DEVICE` or `probe:CHIP@ADDRESS`; any other kind gives `None`.
    pub fn open(&self, spec: &str) -> Result<Option<Accelerator>> {
        let (kind, place) = spec.split_once(':').map_or((spec, None), |(a, b)| (a, Some(b)));
        let port = match kind.to_lowercase().as_str() {
            "emu" => {
                let hardware = place.map_or(Ok(Hardware::default()), emulated)?;
                Port::Emulator(Box::new(Emulator::new(hardware.device()?)))
            }
            "uio" => uio(place.context("name the device, as in uio:/dev/uio0")?)?,
            "probe" => probe(place.unwrap_or_default())?,
            _ => return Ok(None),
        };
        self.start(port).map(Some)
    }

    /// An earlier command may have been killed with a seed in the device, and no status bit shows
    /// that. So every command starts with a wipe.
    fn start(&self, port: Port) -> Result<Accelerator> {
        let mut accelerator = Accelerator::new(Link { port, ready_at: 0, cleanup: None })?;
        accelerator.zeroize()?;
        if self.allow_secrets_off_chip {
            accelerator.allow_secrets_off_chip();
        }
        let link = accelerator.transport_mut();
        link.ready_at = link.cycles().unwrap_or(0);
        Ok(accelerator)
    }
}

/// Reads a preset or `CORESxCHAINS`, and then perhaps `,keccak`.
fn emulated(place: &str) -> Result<Hardware> {
    let (size, hash) = place.split_once(',').unwrap_or((place, "sha256"));
    let mut hardware: Hardware = size.parse()?;
    hardware.hash = <HashCore as clap::ValueEnum>::from_str(hash, true)
        .map_err(|_| anyhow::anyhow!("there is no hash core `{hash}`; choose sha256 or keccak"))?;
    Ok(hardware)
}

#[cfg(target_os = "linux")]
fn uio(path: &str) -> Result<Port> {
    Ok(Port::Uio(
        hbs_hal::transport::uio::Uio::open(path).with_context(|| format!("opening {path}"))?,
    ))
}

#[cfg(not(target_os = "linux"))]
fn uio(_: &str) -> Result<Port> {
    anyhow::bail!("UIO devices exist only on Linux")
}

/// Reads `CHIP@ADDRESS`, with the address in hexadecimal.
fn chip_and_address(place: &str) -> Result<(&str, u64)> {
    let parts =
        place.rsplit_once('@').filter(|(chip, _)| !chip.is_empty()).and_then(|(chip, at)| {
            let digits = at.strip_prefix("0x").or(at.strip_prefix("0X"))?.replace('_', "");
            Some((chip, u64::from_str_radix(&digits, 16).ok().filter(|address| address % 4 == 0)?))
        });
    parts.context("name the chip and the registers' aligned address, as in probe:riscv@0x80010000")
}

#[cfg(feature = "probe")]
fn probe(place: &str) -> Result<Port> {
    let (chip, address) = chip_and_address(place)?;
    let probes = probe_rs::probe::list::Lister::new().list_all();
    let [only] = &probes[..] else {
        anyhow::bail!("{} debug probes are connected; connect exactly one", probes.len());
    };
    let session = only.open()?.attach(chip, probe_rs::Permissions::new());
    let session = session.with_context(|| format!("attaching to {chip}"))?;
    Ok(Port::Probe(Box::new(hbs_hal::transport::probe::Probe::new(session, address))))
}

#[cfg(not(feature = "probe"))]
fn probe(place: &str) -> Result<Port> {
    chip_and_address(place)?;
    anyhow::bail!("this hbs was built without debug probes; install it with `--features probe`")
}

/// The driver's transport.
pub struct Link {
    port: Port,
    /// The emulator's cycle in which it was ready for work.
    ready_at: u64,
    /// The driver wipes the device before it drops its transport, and so before it drops this.
    cleanup: Option<Cleanup>,
}

enum Port {
    Emulator(Box<Emulator>),
    #[cfg(target_os = "linux")]
    Uio(hbs_hal::transport::uio::Uio),
    #[cfg(feature = "probe")]
    Probe(Box<hbs_hal::transport::probe::Probe>),
}

impl Link {
    /// The cycles that the work has taken, register accesses included, where they are known.
    pub fn cycles(&self) -> Option<u64> {
        match &self.port {
            Port::Emulator(emulator) => Some(emulator.cycle() - self.ready_at),
            #[allow(unreachable_patterns, reason = "the other ports depend on the build")]
            _ => None,
        }
    }

    /// From now on a signal fails the driver's next wait, so that the driver wipes the device before
    /// the command ends.
    pub fn wipe_on_signal(&mut self) {
        self.cleanup.get_or_insert_with(Cleanup::new);
    }
}

macro_rules! each {
    ($port:expr, |$transport:ident| $body:expr) => {
        match $port {
            Port::Emulator($transport) => $body,
            #[cfg(target_os = "linux")]
            Port::Uio($transport) => $body,
            #[cfg(feature = "probe")]
            Port::Probe($transport) => $body,
        }
    };
}

impl Transport for Link {
    type Error = Error;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<()> {
        each!(&mut self.port, |transport| Ok(transport.read(offset, words)?))
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<()> {
        each!(&mut self.port, |transport| Ok(transport.write(offset, words)?))
    }

    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Result<()> {
        each!(&mut self.port, |transport| Ok(transport.read_stream(offset, words)?))
    }

    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Result<()> {
        each!(&mut self.port, |transport| Ok(transport.write_stream(offset, words)?))
    }

    fn wait(&mut self, cycles: u64) -> Result<u64> {
        // The driver polls for the end of a stop or a wipe, so a signal cuts neither short.
        let is_poll = cycles == 0;
        if self.cleanup.is_some() && !is_poll {
            interrupt::check()?;
        }
        each!(&mut self.port, |transport| Ok(transport.wait(cycles)?))
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        each!(&mut self.port, |transport| transport.map(bytes))
    }

    fn map_capacity(&self) -> usize {
        each!(&self.port, |transport| transport.map_capacity())
    }

    fn unmap(&mut self) {
        each!(&mut self.port, |transport| transport.unmap());
    }

    fn is_on_chip(&self) -> bool {
        each!(&self.port, |transport| transport.is_on_chip())
    }
}

#[cfg(test)]
mod tests {
    use hbs_hal::regs::{self, Opcode, status};

    use super::*;

    #[test]
    fn a_key_that_was_left_in_the_device_is_wiped_before_any_work() {
        let mut device = Hardware::default().device().unwrap();
        device.run(20_000);
        for (operand, value) in [(regs::N, 32), (regs::W, 4), (regs::HEIGHT, 5), (regs::SEED, 7)] {
            device.write(operand, value);
        }
        device.write(regs::COMMAND, Opcode::LoadKey as u32);
        device.run(1_000);
        assert!(status::KEY_LOADED.is_set(device.read(regs::STATUS)));

        let port = Port::Emulator(Box::new(Emulator::new(device)));
        let mut accelerator = LinkArgs::FOR_TEST_KEYS.start(port).unwrap();
        let link = accelerator.transport_mut();
        assert_eq!(link.cycles(), Some(0));
        let mut word = [0];
        link.read(regs::STATUS, &mut word).unwrap();
        assert!(!status::KEY_LOADED.is_set(word[0]));
    }
}

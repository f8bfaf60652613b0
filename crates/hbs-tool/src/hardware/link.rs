//! From an `--engine` value to an accelerator.

use anyhow::{Context, Error, Result};
use hbs_emu::{Emulator, Hardware, HashCore};
use hbs_hal::Transport;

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
        let link = match kind.to_lowercase().as_str() {
            "emu" => {
                let hardware = place.map_or(Ok(Hardware::default()), emulated)?;
                Link::Emulator(Box::new(Emulator::new(hardware.device()?)), 0)
            }
            "uio" => uio(place.context("name the device, as in uio:/dev/uio0")?)?,
            "probe" => probe(place.unwrap_or_default())?,
            _ => return Ok(None),
        };
        self.start(link).map(Some)
    }

    /// An earlier command may have been killed with a seed in the device, and no status bit shows
    /// that. So every command starts with a wipe.
    fn start(&self, link: Link) -> Result<Accelerator> {
        let mut accelerator = Accelerator::new(link)?;
        accelerator.zeroize()?;
        if self.allow_secrets_off_chip {
            accelerator.allow_secrets_off_chip();
        }
        #[allow(irrefutable_let_patterns, reason = "the other links depend on the build")]
        if let Link::Emulator(emulator, start) = accelerator.transport_mut() {
            *start = emulator.cycle();
        }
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
fn uio(path: &str) -> Result<Link> {
    Ok(Link::Uio(
        hbs_hal::transport::uio::Uio::open(path).with_context(|| format!("opening {path}"))?,
    ))
}

#[cfg(not(target_os = "linux"))]
fn uio(_: &str) -> Result<Link> {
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
fn probe(place: &str) -> Result<Link> {
    let (chip, address) = chip_and_address(place)?;
    let probes = probe_rs::probe::list::Lister::new().list_all();
    let [only] = &probes[..] else {
        anyhow::bail!("{} debug probes are connected; connect exactly one", probes.len());
    };
    let session = only.open()?.attach(chip, probe_rs::Permissions::new());
    let session = session.with_context(|| format!("attaching to {chip}"))?;
    Ok(Link::Probe(Box::new(hbs_hal::transport::probe::Probe::new(session, address))))
}

#[cfg(not(feature = "probe"))]
fn probe(place: &str) -> Result<Link> {
    chip_and_address(place)?;
    anyhow::bail!("this hbs was built without debug probes; install it with `--features probe`")
}

pub enum Link {
    /// With the cycle in which it was ready for work.
    Emulator(Box<Emulator>, u64),
    #[cfg(target_os = "linux")]
    Uio(hbs_hal::transport::uio::Uio),
    #[cfg(feature = "probe")]
    Probe(Box<hbs_hal::transport::probe::Probe>),
}

impl Link {
    /// The cycles that the work has taken, register accesses included, where they are known.
    pub fn cycles(&self) -> Option<u64> {
        match self {
            Self::Emulator(emulator, start) => Some(emulator.cycle() - start),
            #[allow(unreachable_patterns, reason = "the other links depend on the build")]
            _ => None,
        }
    }
}

macro_rules! each {
    ($link:expr, |$transport:ident| $body:expr) => {
        match $link {
            Link::Emulator($transport, _) => $body,
            #[cfg(target_os = "linux")]
            Link::Uio($transport) => $body,
            #[cfg(feature = "probe")]
            Link::Probe($transport) => $body,
        }
    };
}

impl Transport for Link {
    type Error = Error;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<()> {
        each!(self, |transport| Ok(transport.read(offset, words)?))
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<()> {
        each!(self, |transport| Ok(transport.write(offset, words)?))
    }

    fn read_stream(&mut self, offset: u16, words: &mut [u32]) -> Result<()> {
        each!(self, |transport| Ok(transport.read_stream(offset, words)?))
    }

    fn write_stream(&mut self, offset: u16, words: &[u32]) -> Result<()> {
        each!(self, |transport| Ok(transport.write_stream(offset, words)?))
    }

    fn wait(&mut self, cycles: u64) -> Result<u64> {
        each!(self, |transport| Ok(transport.wait(cycles)?))
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        each!(self, |transport| transport.map(bytes))
    }

    fn map_capacity(&self) -> usize {
        each!(self, |transport| transport.map_capacity())
    }

    fn unmap(&mut self) {
        each!(self, |transport| transport.unmap());
    }

    fn is_on_chip(&self) -> bool {
        each!(self, |transport| transport.is_on_chip())
    }
}

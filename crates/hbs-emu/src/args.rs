//! The one command-line form of [`Hardware`], and of a measurement.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use hbs_core::Params;

use crate::measure::Options;
use crate::{ConfigError, Hardware, HashCore, Preset};

const MAX_FILE_BYTES: u64 = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Schemes {
    Lms,
    Xmss,
    Both,
}

/// The flags that choose a [`Hardware`]; flatten them into a clap command.
///
/// ```
/// use clap::Parser;
/// use hbs_emu::{Hardware, HardwareArgs};
///
/// #[derive(Parser)]
/// struct Args {
///     #[command(flatten)]
///     hardware: HardwareArgs,
/// }
///
/// let args = Args::parse_from(["tool", "--cores", "8", "--chains", "7"]);
/// assert_eq!(args.hardware.resolve()?, Hardware::new(8, 7));
/// # Ok::<(), hbs_emu::ConfigError>(())
/// ```
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Hardware", about = None, long_about = None)]
pub struct HardwareArgs {
    /// A named configuration [default: small]
    #[arg(long, ignore_case = true, conflicts_with_all = ["config", "cores", "chains"])]
    preset: Option<Preset>,
    /// A SystemVerilog parameter file, of 64 KiB at most
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cores", "chains"])]
    config: Option<PathBuf>,
    /// Hash cores, 1 to 64
    #[arg(long, value_name = "N")]
    cores: Option<u32>,
    /// Cores that have a chain unit, 1 to N [default: N]
    #[arg(long, value_name = "M", requires = "cores")]
    chains: Option<u32>,
    /// Top levels of a tree that BDS traversal stores, 2 to 8 [default: 2]
    #[arg(long, value_name = "K")]
    bds_k: Option<u32>,
    /// The schemes built in [default: both]
    #[arg(long, ignore_case = true)]
    schemes: Option<Schemes>,
    /// Leave out key generation and signing
    #[arg(long)]
    verify_only: bool,
    /// Height of the tallest single tree, 5 to 25 [default: 25]
    #[arg(long, value_name = "H")]
    max_height: Option<u32>,
    /// The kind of hash core [default: sha256]
    #[arg(long, ignore_case = true)]
    hash: Option<HashCore>,
    /// Leave out the DMA port
    #[arg(long)]
    no_dma: bool,
    /// Add a core that hashes an image while the others check its signature
    #[arg(long)]
    image_core: bool,
    /// Build the chain units as lanes, which run only chains and share their control in groups
    #[arg(long)]
    lanes: bool,
}

impl HardwareArgs {
    /// The file that `--config` names.
    pub fn config(&self) -> Option<&Path> {
        self.config.as_deref()
    }

    /// The configuration that the flags name, checked.
    pub fn resolve(&self) -> Result<Hardware, ConfigError> {
        let mut hardware = match (self.preset, &self.config, self.cores) {
            (Some(preset), ..) => Hardware::preset(preset),
            (_, Some(path), _) => Hardware::from_parameter_file(&read(path)?)?,
            (.., Some(cores)) => Hardware::new(cores, self.chains.unwrap_or(cores)),
            _ => Hardware::default(),
        };
        if let Some(schemes) = self.schemes {
            hardware.lms = schemes != Schemes::Xmss;
            hardware.xmss = schemes != Schemes::Lms;
        }
        hardware.verify_only |= self.verify_only;
        hardware.dma &= !self.no_dma;
        hardware.image_core |= self.image_core;
        hardware.lanes |= self.lanes;
        hardware.bds_k = self.bds_k.unwrap_or(hardware.bds_k);
        hardware.max_height = self.max_height.unwrap_or(hardware.max_height);
        hardware.hash = self.hash.unwrap_or(hardware.hash);
        hardware.check().map(|()| hardware)
    }
}

fn read(path: &Path) -> Result<String, ConfigError> {
    let bad = |what: String| ConfigError::File(format!("{}: {what}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| bad(error.to_string()))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(bad("it is larger than 64 KiB, the limit for a parameter file".into()));
    }
    // A byte order mark chooses UTF-16. Otherwise comments may be in any encoding that keeps ASCII.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// The flags that say what to [`measure`](crate::measure::measure), and on what.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct MeasureArgs {
    /// The parameter set: a standard name, or HEIGHT/W for each HSS level, such as 10/4,5/8
    #[arg(long, value_name = "SPEC")]
    pub params: Params,
    /// Go on to the key's last signature, for the lifetime mean and the slowest signature
    #[arg(long)]
    lifetime: bool,
    /// Count only verification, of signatures made in software
    #[arg(long)]
    no_signing: bool,
    /// The accelerator.
    #[command(flatten)]
    pub hardware: HardwareArgs,
}

impl MeasureArgs {
    /// The options that the flags name.
    pub fn options(&self) -> Options {
        Options { lifetime: self.lifetime, no_signing: self.no_signing }
    }
}

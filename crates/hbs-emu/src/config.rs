//! What is chosen when an accelerator is synthesised.

use std::fmt::{self, Write};
use std::str::FromStr;

/// The layout of parameter files that this version writes. Version 1 ends at `KECCAK`.
const FILE_VERSION: u32 = 2;

/// The SHA-256 lanes that share their control.
pub(crate) const SHA256_GROUP: u32 = 4;

/// The sizes that a group of Keccak lanes can have. Its ring has a round for every lane but one, and
/// their number must divide Keccak's 24.
const KECCAK_GROUPS: [u32; 8] = [25, 13, 9, 7, 5, 4, 3, 2];

/// The kind of hash core on the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum HashCore {
    /// Serves the SHA-256 parameter sets.
    Sha256,
    /// Serves the SHAKE256 parameter sets.
    Keccak,
}

/// A configuration that the project measures and tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Preset {
    /// The least area: both schemes, verification only.
    Verifier,
    /// Signs too, in little area.
    Small,
    /// Signs too, in few cycles.
    Fast,
    /// Checks an image in the fewest cycles; verification only.
    Boot,
    /// Makes the most keys for its area, on SHA-256 lanes.
    Throughput,
    /// Makes keys for the SHAKE256 sets of LMS, on Keccak lanes.
    Keccak,
}

/// One configuration of the accelerator: the RTL's parameters.
///
/// ```
/// let mut hardware = hbs_emu::Hardware::new(8, 7);
/// hardware.xmss = false;
/// assert_eq!(hardware.to_string(), "--cores 8 --chains 7 --schemes lms");
/// assert!(hardware.check().is_ok());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Hardware {
    /// Hash cores, 1 to 64.
    pub cores: u32,
    /// Cores that have a chain unit, 1 to `cores`.
    pub chains: u32,
    /// Whether it serves LMS and HSS.
    pub lms: bool,
    /// Whether it serves XMSS and XMSS^MT.
    pub xmss: bool,
    /// Whether all that needs a secret seed is left out.
    pub verify_only: bool,
    /// The height of the tallest single tree, 5 to 25.
    pub max_height: u32,
    /// The top levels of a tree that BDS traversal stores, 2 to 8.
    pub bds_k: u32,
    /// The kind of hash core.
    pub hash: HashCore,
    /// Whether it has a DMA port.
    pub dma: bool,
    /// Whether a further core hashes an image while the others check its signature.
    pub image_core: bool,
    /// Whether the chain units are lanes, which run only chains and share their control in groups.
    pub lanes: bool,
}

/// Why a configuration was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A number lies outside its range.
    #[error("{name} is {value}; choose from {min} to {max}")]
    #[non_exhaustive]
    Range {
        /// What the number counts.
        name: &'static str,
        /// The number given.
        value: u32,
        /// The least allowed.
        min: u32,
        /// The most allowed.
        max: u32,
    },
    /// Neither scheme is built in.
    #[error("the accelerator has neither LMS nor XMSS; choose at least one")]
    NoScheme,
    /// The lanes do not form whole groups, or leave no other core.
    #[error(
        "lanes come in groups of {group} and need a core beside them; give a multiple of {group} chains, and more cores than chains"
    )]
    #[non_exhaustive]
    Lanes {
        /// The lanes in a group.
        group: u32,
    },
    /// Keccak lanes do not form equal groups, leave no other core, or are asked to run XMSS.
    #[error(
        "Keccak lanes run only LMS, come in equal groups and need a core beside them; choose LMS alone, a multiple of 2, 3, 5, 7 or 13 chains, and more cores than chains"
    )]
    KeccakLanes,
    /// The image core lacks what it needs.
    #[error("the image core needs SHA-256 cores and DMA; choose those, or leave it out")]
    ImageCore,
    /// A name is neither a preset nor of the form `8x7`.
    #[error("{0:?} names no hardware; give CORESxCHAINS, such as 8x7, or a preset, such as fast")]
    Name(String),
    /// A parameter file cannot be read or understood.
    #[error("bad parameter file: {0}")]
    File(String),
}

impl Hardware {
    /// SHA-256 cores for both schemes, for signing too, at every standard height.
    pub const fn new(cores: u32, chains: u32) -> Self {
        Self {
            cores,
            chains,
            lms: true,
            xmss: true,
            verify_only: false,
            max_height: 25,
            bds_k: 2,
            hash: HashCore::Sha256,
            dma: true,
            image_core: false,
            lanes: false,
        }
    }

    /// The configuration that a preset names.
    pub const fn preset(preset: Preset) -> Self {
        match preset {
            Preset::Verifier => Self { verify_only: true, ..Self::new(1, 1) },
            Preset::Small => Self::new(2, 2),
            Preset::Fast => Self::new(18, 17),
            Preset::Boot => Self { image_core: true, ..Self::preset(Preset::Verifier) },

            Preset::Throughput => Self { lanes: true, ..Self::new(22, 20) },

            Preset::Keccak => {
                Self { hash: HashCore::Keccak, lanes: true, xmss: false, ..Self::new(51, 50) }
            }
        }
    }

    pub(crate) fn is_keccak(&self) -> bool {
        self.hash == HashCore::Keccak
    }

    /// How many lanes share their control, if there are lanes and they form whole groups. Keccak
    /// lanes form the largest groups that they can.
    pub fn lanes_in_group(&self) -> Option<u32> {
        let sizes: &[u32] = if self.is_keccak() { &KECCAK_GROUPS } else { &[SHA256_GROUP] };
        sizes.iter().copied().find(|&size| self.lanes && self.chains.is_multiple_of(size))
    }

    /// Refuses what the RTL cannot be built with.
    pub fn check(&self) -> Result<(), ConfigError> {
        for (name, value, min, max) in [
            ("the number of cores", self.cores, 1, 64),
            ("the number of chains", self.chains, 1, self.cores),
            ("the largest height", self.max_height, 5, 25),
            ("BDS k", self.bds_k, 2, 8),
        ] {
            if !(min..=max).contains(&value) {
                return Err(ConfigError::Range { name, value, min, max });
            }
        }
        let lanes_fit = self.lanes_in_group().is_some() && self.chains < self.cores;
        if self.lanes && self.is_keccak() && (!lanes_fit || self.xmss) {
            return Err(ConfigError::KeccakLanes);
        }
        if self.lanes && !lanes_fit {
            return Err(ConfigError::Lanes { group: SHA256_GROUP });
        }
        if self.image_core && (self.is_keccak() || !self.dma) {
            return Err(ConfigError::ImageCore);
        }
        if self.lms || self.xmss { Ok(()) } else { Err(ConfigError::NoScheme) }
    }

    /// The parameters of the RTL's top modules, with their values.
    pub fn parameters(&self) -> Vec<(&'static str, u32)> {
        vec![
            ("CORES", self.cores),
            ("CHAINS", self.chains),
            ("LMS", self.lms.into()),
            ("XMSS", self.xmss.into()),
            ("SIGNER", (!self.verify_only).into()),
            ("BDS_K", self.bds_k),
            ("MAX_HEIGHT", self.max_height),
            ("KECCAK", self.is_keccak().into()),
            ("DMA", self.dma.into()),
            ("IMAGE_CORE", self.image_core.into()),
            ("LANES", self.lanes.into()),
        ]
    }

    /// This configuration as a SystemVerilog package, which `--config` reads back.
    pub fn to_parameter_file(&self) -> String {
        // First, so that an older reader meets it before any parameter that it does not know.
        let version = [("CONFIG_VERSION", FILE_VERSION)];
        let mut text = format!("// {self}\npackage hbs_config_pkg;\n");
        for (name, value) in version.into_iter().chain(self.parameters()) {
            let _ = writeln!(text, "  localparam int unsigned {name} = {value};");
        }
        text + "endpackage\n"
    }

    /// Reads a parameter file: one `localparam` a line, with a decimal value, and `//` comments.
    /// A parameter that is left out is as in `Hardware::new(1, 1)`.
    ///
    /// ```
    /// use hbs_emu::Hardware;
    ///
    /// let hardware = Hardware::from_parameter_file("localparam int unsigned CORES = 3;")?;
    /// assert_eq!(hardware, Hardware::new(3, 1));
    /// assert_eq!(Hardware::from_parameter_file(&hardware.to_parameter_file())?, hardware);
    /// # Ok::<(), hbs_emu::ConfigError>(())
    /// ```
    pub fn from_parameter_file(text: &str) -> Result<Self, ConfigError> {
        let mut hardware = Self::new(1, 1);
        let mut seen = Vec::new();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let bad = |what: &str| ConfigError::File(format!("line {number}: {what}"));
            let code = line.split("//").next().unwrap_or_default().trim();
            let code = match code.split_whitespace().next() {
                Some("package") => code.split_once(';').map_or("", |(_, rest)| rest.trim()),
                Some("endpackage") => "",
                _ => code,
            };
            if code.is_empty() {
                continue;
            }
            let (name, value) = localparam(code)
                .ok_or_else(|| bad("write it like `localparam int unsigned CORES = 8;`"))?;
            if seen.contains(&name) {
                return Err(bad(&format!("{name} is set twice; keep one")));
            }
            hardware.set(name, value).map_err(|what| bad(&what))?;
            seen.push(name);
        }
        if seen.is_empty() {
            return Err(ConfigError::File("it holds no `localparam` line".into()));
        }
        hardware.check().map(|()| hardware)
    }

    fn set(&mut self, name: &str, value: u32) -> Result<(), String> {
        let flag = || if value < 2 { Ok(value == 1) } else { Err(format!("{name} takes 0 or 1")) };
        match name {
            "CORES" => self.cores = value,
            "CHAINS" => self.chains = value,
            "LMS" => self.lms = flag()?,
            "XMSS" => self.xmss = flag()?,
            "SIGNER" => self.verify_only = !flag()?,
            "MAX_HEIGHT" => self.max_height = value,
            "KECCAK" => self.hash = if flag()? { HashCore::Keccak } else { HashCore::Sha256 },
            "BDS_K" => self.bds_k = value,
            "DMA" => self.dma = flag()?,
            "IMAGE_CORE" => self.image_core = flag()?,
            "LANES" => self.lanes = flag()?,
            "CONFIG_VERSION" if (1..=FILE_VERSION).contains(&value) => {}
            "CONFIG_VERSION" => return Err(format!("version {value} needs a newer hbs")),
            _ => return Err(format!("the accelerator has no parameter {name:?}")),
        }
        Ok(())
    }
}

fn localparam(code: &str) -> Option<(&str, u32)> {
    let (left, value) = code.strip_prefix("localparam")?.strip_suffix(';')?.split_once('=')?;
    Some((left.split_whitespace().next_back()?, value.trim().parse().ok()?))
}

impl Default for Hardware {
    fn default() -> Self {
        Self::preset(Preset::Small)
    }
}

/// Reads `CORESxCHAINS` or a preset's name.
impl FromStr for Hardware {
    type Err = ConfigError;

    fn from_str(name: &str) -> Result<Self, ConfigError> {
        let hardware = match name.to_ascii_lowercase().as_str() {
            "verifier" => Self::preset(Preset::Verifier),
            "small" => Self::preset(Preset::Small),
            "fast" => Self::preset(Preset::Fast),
            "boot" => Self::preset(Preset::Boot),
            "throughput" => Self::preset(Preset::Throughput),
            "keccak" => Self::preset(Preset::Keccak),
            size => size
                .split_once('x')
                .and_then(|(cores, chains)| Some((cores.parse().ok()?, chains.parse().ok()?)))
                .map(|(cores, chains)| Self::new(cores, chains))
                .ok_or_else(|| ConfigError::Name(name.into()))?,
        };
        hardware.check().map(|()| hardware)
    }
}

/// Writes the command-line flags that give this configuration.
impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = Self::new(self.cores, self.chains);
        write!(f, "--cores {} --chains {}", self.cores, self.chains)?;
        if self.lms != self.xmss {
            write!(f, " --schemes {}", if self.lms { "lms" } else { "xmss" })?;
        }
        if self.verify_only {
            f.write_str(" --verify-only")?;
        }
        if self.max_height != plain.max_height {
            write!(f, " --max-height {}", self.max_height)?;
        }
        if self.bds_k != plain.bds_k {
            write!(f, " --bds-k {}", self.bds_k)?;
        }
        let flags = [
            (self.is_keccak(), " --hash keccak"),
            (!self.dma, " --no-dma"),
            (self.image_core, " --image-core"),
            (self.lanes, " --lanes"),
        ];
        flags.into_iter().filter(|&(is_set, _)| is_set).try_for_each(|(_, flag)| f.write_str(flag))
    }
}

//! The instruction sets by name, and the choice between them.

use std::fmt;
use std::str::FromStr;

/// The instructions that a [`SimdEngine`](crate::SimdEngine) hashes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernel {
    /// AVX-512 (F, BW and VL): 16 lanes of SHA-256, or 32 on AMD CPUs, and 8 of SHAKE. The SHA
    /// extensions, if present, take the work that is too narrow for it.
    Avx512,
    /// The x86 SHA extensions, on interleaved messages. SHAKE takes AVX2, if present.
    ShaNi,
    /// AVX2: 8 lanes of SHA-256 and 4 of SHAKE.
    Avx2,
    /// The Armv8 SHA-2 instructions, on interleaved messages. SHAKE takes two lanes if the SHA-3
    /// instructions are present.
    ArmSha2,
    /// One hash at a time on [`hbs_core::SoftEngine`], which runs anywhere.
    Portable,
}

impl Kernel {
    /// Every kernel, in order of preference.
    pub const ALL: &[Self] =
        &[Self::Avx512, Self::ShaNi, Self::Avx2, Self::ArmSha2, Self::Portable];

    /// The kernels that this CPU can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|kernel| kernel.is_available())
    }

    /// The fastest kernel that this CPU can run.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    /// Whether this CPU can run the kernel.
    pub fn is_available(self) -> bool {
        self == Self::Portable || crate::plan::runs(self)
    }

    /// The name that `Display` writes and `FromStr` reads.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::ShaNi => "sha-ni",
            Self::Avx2 => "avx2",
            Self::ArmSha2 => "arm-sha2",
            Self::Portable => "portable",
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kernel {
    type Err = KernelError;

    fn from_str(name: &str) -> Result<Self, KernelError> {
        let found = Self::ALL.iter().find(|kernel| kernel.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| KernelError::Unknown(name.to_owned()))
    }
}

/// A kernel that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// No kernel has this name.
    #[error("no kernel is named {0:?}; this CPU runs {choices}", choices = choices())]
    Unknown(String),
    /// The CPU lacks the kernel's instructions.
    #[error("this CPU lacks the instructions for {0}; it runs {choices}", choices = choices())]
    Unavailable(Kernel),
}

fn choices() -> String {
    Kernel::available().map(Kernel::name).collect::<Vec<_>>().join(", ")
}

//! The CPUs that the firmware is built for, and the QEMU machine of each.

use std::process::Command;

use anyhow::Result;
use serde::Serialize;

use crate::shell;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Cpu {
    /// Cortex-M4
    M4,
    /// Cortex-M0
    M0,
    /// riscv32imc
    Rv32,
    /// riscv32imc with Zbb
    Rv32Zbb,
    /// riscv32imc with Zbb and Zknh
    Rv32Zknh,
}

impl Cpu {
    pub fn is_arm(self) -> bool {
        matches!(self, Self::M4 | Self::M0)
    }

    pub fn target(self) -> &'static str {
        match self {
            Self::M4 => "thumbv7em-none-eabihf",
            Self::M0 => "thumbv6m-none-eabi",
            Self::Rv32 | Self::Rv32Zbb | Self::Rv32Zknh => "riscv32imc-unknown-none-elf",
        }
    }

    /// The compiler flag that turns on the CPU's extensions.
    pub fn extensions_flag(self) -> Option<&'static str> {
        match self {
            Self::M4 | Self::M0 | Self::Rv32 => None,
            Self::Rv32Zbb => Some("-Ctarget-feature=+zbb"),
            Self::Rv32Zknh => Some("-Ctarget-feature=+zbb,+zknh"),
        }
    }

    /// The nanoseconds in a tick of the firmware's timer. QEMU's `minstret` counts nanoseconds.
    pub fn tick(self) -> u64 {
        if self.is_arm() { 40 } else { 1 }
    }

    /// QEMU, with `cases.bin` loaded where the firmware looks for it.
    pub fn qemu(self) -> Result<Command> {
        let (mut qemu, address) = if self.is_arm() {
            let mut qemu = shell::system_tool("qemu-system-arm", "qemu-system-arm")?;
            qemu.args(["-M", "mps2-an386"]);
            (qemu, "0x20100000")
        } else {
            let mut qemu = shell::system_tool("qemu-system-riscv32", "qemu-system-misc")?;
            let has_zbb = self != Self::Rv32;
            let has_zknh = self == Self::Rv32Zknh;
            qemu.args(["-M", "virt", "-bios", "none", "-cpu"]);
            qemu.arg(format!("rv32,zbb={has_zbb},zknh={has_zknh}"));
            (qemu, "0x80500000")
        };
        qemu.arg("-device").arg(format!("loader,file=cases.bin,addr={address},force-raw=on"));
        Ok(qemu)
    }
}

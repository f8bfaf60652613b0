//! `cargo xtask export`: one configuration of `hbs_ip` in Verilog-2005, and the files beside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hbs_emu::{Hardware, HardwareArgs};

use super::lists;
use crate::hardware::{regs, tools};
use crate::shell::{Run, root};

/// The address space that the device tree gives the registers, since Linux maps whole pages.
const PAGE: u32 = 0x1000;
const DEFAULT_BASE: &str = "0x80010000";
const DEFAULT_CLOCK_MHZ: f64 = 100.0;
/// The part of a clock period that the constraints leave to the logic outside each port.
const OUTSIDE_SHARE: f64 = 0.2;

/// What Verilator would say of any netlist from Yosys.
const NETLIST_WAIVERS: [&str; 8] = [
    "CASEINCOMPLETE",
    "CASEOVERLAP",
    "CMPCONST",
    "DECLFILENAME",
    "UNOPTFLAT",
    "UNSIGNED",
    "UNUSEDSIGNAL",
    "WIDTH",
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    hardware: HardwareArgs,
}

/// How the block sits in its system.
#[derive(clap::Args)]
pub struct Options {
    /// Refuse register accesses whose AxPROT says unprivileged
    #[arg(long)]
    pub require_privileged: bool,
    /// Refuse register accesses whose AxPROT says non-secure
    #[arg(long)]
    pub require_secure: bool,
    /// The registers' address, for the SVD file and the device tree
    #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_BASE, value_parser = base)]
    pub base: u32,
    /// The interrupt's cells in the device tree, such as 0,29,4. A single number also goes into the
    /// SVD file
    #[arg(long, value_name = "CELLS", value_delimiter = ',')]
    pub interrupt: Vec<u32>,
    /// The clock, for the timing constraints
    #[arg(long, value_name = "MHZ", default_value_t = DEFAULT_CLOCK_MHZ, value_parser = clock)]
    pub clock: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            require_privileged: false,
            require_secure: false,
            base: base(DEFAULT_BASE).expect("the default is valid"),
            interrupt: Vec::new(),
            clock: DEFAULT_CLOCK_MHZ,
        }
    }
}

fn base(text: &str) -> Result<u32> {
    let digits = text.replace('_', "");
    let address = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let address = address.ok().context("give a 32-bit address, such as 0x43c00000")?;
    ensure!(address.is_multiple_of(PAGE), "give a multiple of {PAGE:#x}");
    Ok(address)
}

fn clock(text: &str) -> Result<f64> {
    let number = text.strip_suffix("MHz").unwrap_or(text).parse().ok();
    number.filter(|mhz| (0.001..=10_000.0).contains(mhz)).context("give megahertz, such as 62.5")
}

pub fn run(args: &Args) -> Result<()> {
    for file in write(&args.hardware.resolve()?, &args.options, &args.out)? {
        println!("{}", file.display());
    }
    Ok(())
}

/// Writes an export, and returns its files.
pub fn write(hardware: &Hardware, options: &Options, out: &Path) -> Result<Vec<PathBuf>> {
    let mut flags = hardware.to_string();
    if options.require_privileged {
        flags += " --require-privileged";
    }
    if options.require_secure {
        flags += " --require-secure";
    }
    let notice = format!("Written by `cargo xtask export` for {flags}. Do not edit.");
    let netlist = netlist(hardware, options)?;
    let rtl = |path: &str| fs::read_to_string(root().join("rtl").join(path));
    let files = [
        ("hbs_ip.v", verilog(&notice, &netlist, &rtl("core/hbs_ram.sv")?)),
        ("hbs_regs.h", rtl("generated/hbs_regs.h")?),
        ("hbs_ip.svd", svd(options)?),
        ("hbs_ip.dtsi", device_tree(&notice, options)),
        ("hbs_ip.sdc", constraints(&notice, &netlist, options.clock)),
        ("hbs_ip.core", lists::exported_core(&notice)),
    ];
    fs::create_dir_all(out).with_context(|| format!("creating {}", out.display()))?;
    let write = |(name, text)| {
        let path = out.join(name);
        fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
        Ok(path)
    };
    files.into_iter().map(write).collect()
}

/// `hbs_ip` as one module of word-wide operators, with an instance of `hbs_ram` for each large memory.
fn netlist(hardware: &Hardware, options: &Options) -> Result<String> {
    let mut parameters = hardware.parameters();
    parameters.push(("REQUIRE_PRIVILEGED", options.require_privileged.into()));
    parameters.push(("REQUIRE_SECURE", options.require_secure.into()));
    let values: String =
        parameters.iter().map(|(name, value)| format!(" -G {name}={value}")).collect();
    let sources = lists::relative_sources()?.join(" ");
    let script = [
        &format!("read_slang --top hbs_ip --blackboxed-module hbs_ram{values} {sources}"),
        "proc; opt; wreduce; memory_collect",
        // Icarus is many times slower on a vector with several drivers, so these leave none.
        "bmuxmap; demuxmap; opt -fine; opt_clean -purge; splitnets -driver; opt_clean -purge",
        // Yosys orders an adder's operands by their declarations, which are sorted by name. Only
        // the second operand's logic folds into the adder's LUTs, so registers must come first.
        "rename -enumerate -pattern wire_%",
        // Only the attributes that steer synthesis stay, such as `keep`.
        "attrmap -remove src -remove hdlname -remove unused_bits -remove full_case -remove parallel_case",
        "attrmap -modattr -remove src -remove hdlname -remove top",
        "write_verilog -noparallelcase",
    ]
    .join("; ");
    Command::new(tools::yosys()?).current_dir(root().join("rtl")).args(["-q", "-p", &script]).read()
}

fn verilog(notice: &str, netlist: &str, ram: &str) -> String {
    let waivers = NETLIST_WAIVERS.map(|rule| format!("/* verilator lint_off {rule} */\n")).concat();
    format!(
        "// {notice}\n// SPDX-License-Identifier: {}\n\n\
         /* verilator lint_save */\n{waivers}\n{netlist}\n{ram}\n/* verilator lint_restore */\n",
        env!("CARGO_PKG_LICENSE")
    )
}

fn svd(options: &Options) -> Result<String> {
    let mut command = regs::python_tool("python")?;
    command.args(["-B", "xtask/src/hardware/svd.py", regs::DESCRIPTION, &options.base.to_string()]);
    if let [number] = options.interrupt[..] {
        command.arg(number.to_string());
    }
    command.read()
}

fn device_tree(notice: &str, options: &Options) -> String {
    let base = options.base;
    let cells: Vec<_> = options.interrupt.iter().map(u32::to_string).collect();
    let interrupts = match &cells[..] {
        [] => String::new(),
        cells => format!("\tinterrupts = <{}>;\n", cells.join(" ")),
    };
    format!(
        "// {notice}\n\
         // Include this in a bus node with one address cell and one size cell.\n\
         hbs: accelerator@{base:x} {{\n\
         \tcompatible = \"generic-uio\";\n\
         \treg = <{base:#x} {PAGE:#x}>;\n\
         \treg-names = \"registers\";\n\
         {interrupts}}};\n"
    )
}

/// The names of the top's ports of one direction, without the clock.
fn ports<'a>(netlist: &'a str, direction: &str) -> Vec<&'a str> {
    let top = netlist.lines().skip_while(|line| !line.starts_with("module hbs_ip("));
    let top = top.take_while(|&line| line != "endmodule");
    // A function's arguments are indented further.
    let start = format!("  {direction} ");
    let declarations = top.filter(|line| line.starts_with(&start));
    let names = declarations.filter_map(|line| line.strip_suffix(';')?.rsplit(' ').next());
    names.filter(|&name| name != "aclk").collect()
}

fn constraints(notice: &str, netlist: &str, clock_mhz: f64) -> String {
    let period = 1000.0 / clock_mhz;
    let outside = period * OUTSIDE_SHARE;
    let mut text = format!(
        "# {notice}\n\
         # For hbs_ip as the top of a run. Inside a design, the constraint on its clock is enough:\n\
         # every path takes one cycle of aclk, and aresetn is synchronous.\n\
         create_clock -name aclk -period {period:.3} [get_ports aclk]\n"
    );
    for direction in ["input", "output"] {
        for port in ports(netlist, direction) {
            text += &format!("set_{direction}_delay -clock aclk {outside:.3} [get_ports {port}]\n");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_cover_each_port_but_the_clock() {
        let netlist = "module hbs_ip(aclk, addr, irq);\n  input aclk;\n  input [8:0] addr;\n  \
                       output irq;\n    input [1:0] s;\nendmodule\n\
                       module part(a);\n  input a;\nendmodule\n";
        let text = constraints("", netlist, 50.0);
        assert_eq!(
            text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(),
            [
                "create_clock -name aclk -period 20.000 [get_ports aclk]",
                "set_input_delay -clock aclk 4.000 [get_ports addr]",
                "set_output_delay -clock aclk 4.000 [get_ports irq]",
            ]
        );
    }

    #[test]
    fn addresses_and_clocks_are_checked() {
        assert_eq!(base("0x43c0_0000").unwrap(), 0x43c0_0000);
        assert_eq!(clock("62.5MHz").unwrap(), 62.5);
        assert!(["0x43c00200", "0x100000000", "-4096", ""].iter().all(|text| base(text).is_err()));
        assert!(["0", "NaN", "inf", "1GHz"].iter().all(|text| clock(text).is_err()));
    }
}

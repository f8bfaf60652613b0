//! The file list for `-F` and the FuseSoC cores.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::hardware::generated::Generated;
use crate::hardware::{sources, tools};
use crate::shell::{Run, root};

const NOTICE: &str = "Generated from core/files.f, bus/files.f and bus/hbs_ip.sv by `cargo xtask lists`. Do not edit.";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The sources' paths from `rtl/`.
pub fn relative_sources() -> Result<Vec<String>> {
    let rtl = root().join("rtl");
    sources()?.iter().map(|path| Ok(path.strip_prefix(&rtl)?.display().to_string())).collect()
}

/// The names of the parameters that a module's source declares, one on a line.
fn parameters(source: &str) -> impl Iterator<Item = &str> {
    let declarations = source.lines().filter_map(|line| line.trim().strip_prefix("parameter "));
    declarations.filter_map(|line| line.split('=').next()?.split_whitespace().last())
}

fn generate() -> Result<[Generated; 2]> {
    let sources = relative_sources()?;
    let list = format!("// {NOTICE}\nwaivers.vlt\n{}\n", sources.join("\n"));

    let top = fs::read_to_string(root().join("rtl/bus/hbs_ip.sv"))?;
    let files: String = sources.iter().map(|file| format!("      - {file}\n")).collect();
    let names: String = parameters(&top).map(|name| format!("      - {name}\n")).collect();
    let declare = |name| format!("  {name}: {{datatype: int, paramtype: vlogparam}}\n");
    let declarations: String = parameters(&top).map(declare).collect();
    let core = format!(
        "CAPI=2:
# {NOTICE}
name: hbs:accelerator:rtl:{VERSION}
description: The LMS and XMSS accelerator, in SystemVerilog

filesets:
  waivers:
    file_type: vlt
    files: [waivers.vlt]
  rtl:
    file_type: systemVerilogSource
    files:
{files}
targets:
  default: &default
    filesets: [\"tool_verilator ? (waivers)\", rtl]
    toplevel: hbs_ip
  lint:
    <<: *default
    filesets: [waivers, rtl]
    flow: lint
    flow_options: {{tool: verilator, verilator_options: [-Wall]}}
    parameters:
{names}
parameters:
{declarations}"
    );
    Ok([
        Generated { path: "rtl/hbs.f", text: list },
        Generated { path: "rtl/hbs.core", text: core },
    ])
}

/// The FuseSoC core of an export.
pub fn exported_core(notice: &str) -> String {
    format!(
        "CAPI=2:
# {notice}
name: hbs:accelerator:ip:{VERSION}
description: One configuration of the LMS and XMSS accelerator, in Verilog-2005

filesets:
  rtl:
    file_type: verilogSource
    files: [hbs_ip.v]

targets:
  default: &default
    filesets: [rtl]
    toplevel: hbs_ip
  lint:
    <<: *default
    flow: lint
    flow_options: {{tool: verilator}}
  synth:
    <<: *default
    flow: generic
    flow_options: {{tool: yosys, arch: ecp5, output_format: json}}
"
    )
}

/// Writes each list that has changed.
pub fn write() -> Result<()> {
    generate()?.iter().try_for_each(Generated::write)
}

/// Checks that the lists are current, and that two tools read `hbs.f` from another folder.
pub fn check() -> Result<()> {
    generate()?.iter().try_for_each(|file| file.check("lists"))?;
    Command::new(tools::verilator()?)
        .current_dir(root())
        .args(["--lint-only", "-Wall", "--quiet", "--top-module", "hbs_ip", "-F", "rtl/hbs.f"])
        .run()?;
    let elaborate = "read_slang --ast-compilation-only --top hbs_ip -F rtl/hbs.f";
    Command::new(tools::yosys()?).current_dir(root()).args(["-q", "-p", elaborate]).run()?;

    let parameters_of = |top: &str| -> Result<Vec<String>> {
        let source = fs::read_to_string(root().join(format!("rtl/bus/{top}.sv")))?;
        Ok(parameters(&source).map(String::from).collect())
    };
    ensure!(
        parameters_of("hbs_ip")?.starts_with(&parameters_of("hbs_axi")?),
        "hbs_ip must take the parameters of hbs_axi, in the same order"
    );
    Ok(())
}

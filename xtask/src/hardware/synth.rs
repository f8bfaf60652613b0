//! Area from Yosys, for an Artix-7 or an ECP5; clock and bitstream from nextpnr, for an ECP5.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use hbs_emu::{Hardware, HardwareArgs, HashCore};
use hbs_sizing::Fabric;
use serde::Serialize;
use serde_json::Value;

use super::{ecp5, sources_of, tools};
use crate::shell::{Run, target_dir};

/// The cells of a netlist, by type.
pub type Cells = BTreeMap<String, u64>;

const KECCAK_CORE: &str = "hbs_keccak_core";
const KECCAK_GROUP: &str = "hbs_keccak_group";

/// Leaves a part's trace port open, as the whole design does.
const OPEN_TRACE: &str = "\ndelete -output w:active_o";

/// The front end that a design is built with.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Bus {
    /// AXI4-Lite registers and an AXI4-Lite DMA port.
    Axi,
    /// APB registers and the core's own DMA port.
    Apb,
    /// SPI, without DMA.
    Spi,
}

impl Bus {
    fn top(self) -> &'static str {
        match self {
            Self::Axi => "hbs_axi",
            Self::Apb => "hbs_apb",
            Self::Spi => "hbs_spi",
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// Also place and route for an ECP5 LFE5U-85F of speed grade 8, and report the clock
    #[arg(long)]
    fmax: bool,
    /// The FPGAs to count the area for
    #[arg(long, default_value = "xc7")]
    fabric: Fabric,
    /// The front end
    #[arg(long, default_value = "axi")]
    bus: Bus,
    /// Synthesise this module in place of a front end's top; it must take the same parameters
    #[arg(long, value_name = "MODULE", conflicts_with = "bus")]
    top: Option<String>,
    /// nextpnr's placer [default: static for a design with lanes, and heap for any other]
    #[arg(long, value_parser = ["heap", "static"], requires = "fmax")]
    placer: Option<String>,
    /// The placer's seed
    #[arg(long, default_value_t = 1, requires = "fmax")]
    seed: u32,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hardware: HardwareArgs,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Area {
    /// Logic, shift registers and distributed RAM.
    pub lut: u64,
    pub ff: u64,
    /// For an Artix-7, in blocks of 36 kbit, of which one of 18 kbit is a half.
    pub bram: f64,
    pub dsp: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let hardware = args.hardware.resolve()?;
    let design = Design::new(args.top.as_deref().unwrap_or(args.bus.top()), &hardware)?;
    let design = design.on(args.fabric);
    let area = design.area()?;
    let placer = args.placer.as_deref().unwrap_or(default_placer(&hardware));
    let fmax = args.fmax.then(|| design.fmax(placer, args.seed)).transpose()?;
    eprintln!("logs are in {}", design.dir.display());
    if args.json {
        let mut value = serde_json::to_value(&area)?;
        if let Some(fmax) = fmax {
            value["fmax_mhz"] = fmax.into();
        }
        println!("{value}");
    } else {
        let Area { lut, ff, bram, dsp } = area;
        println!("{} {hardware}", design.top);
        let family = if args.fabric == Fabric::Ecp5 { "ECP5" } else { "Artix-7" };
        println!("{family} (Yosys): {lut} LUTs, {ff} flip-flops, {bram} block RAMs, {dsp} DSPs");
        if let Some(fmax) = fmax {
            println!("ECP5 speed grade 8 (nextpnr): {fmax} MHz");
        }
    }
    Ok(())
}

/// `heap` stretches the control logic of a large design of lanes out towards the pins. `static` does
/// not, but never finishes on `verifier`, whose few block RAMs it cannot move apart.
fn default_placer(hardware: &Hardware) -> &'static str {
    if hardware.lanes { "static" } else { "heap" }
}

/// A module that is synthesised on its own.
struct Part<'a> {
    /// Names its script and its log.
    name: String,
    top: &'a str,
    /// The commands that elaborate it.
    read: String,
    copies: u32,
}

/// A top module in one configuration, and the folder of its results.
pub struct Design {
    top: String,
    hardware: Hardware,
    fabric: Fabric,
    /// The sources' names in `dir`, as a Yosys script cannot quote a space in the checkout's path.
    files: String,
    pub dir: PathBuf,
}

impl Design {
    pub fn new(top: &str, hardware: &Hardware) -> Result<Self> {
        let values = hardware.parameters().into_iter().map(|(_, value)| format!("-{value}"));
        let dir = target_dir(&format!("synth/{top}{}", values.collect::<String>()))?;
        let mut files = String::new();
        for file in sources_of(top)? {
            let copy = file.file_name().context("a source has no name")?;
            fs::copy(&file, dir.join(copy)).with_context(|| format!("reading {file:?}"))?;
            files += &format!(" {}", copy.display());
        }
        Ok(Self { top: top.into(), hardware: *hardware, fabric: Fabric::Xc7, files, dir })
    }

    /// Counts the area for these FPGAs.
    pub fn on(self, fabric: Fabric) -> Self {
        Self { fabric, ..self }
    }

    /// The command that elaborates a module.
    fn read(&self, top: &str, parameters: &[(&str, u32)]) -> String {
        let values = parameters.iter().map(|(name, value)| format!(" -G {name}={value}"));
        format!("read_slang --top {top} -D SYNTHESIS{}{}", values.collect::<String>(), self.files)
    }

    fn read_top(&self) -> String {
        self.read(&self.top, &self.hardware.parameters())
    }

    fn yosys(&self, name: &str, script: &str) -> Result<()> {
        let file = format!("{name}.ys");
        fs::write(self.dir.join(&file), script)?;
        Command::new(tools::yosys()?)
            .current_dir(&self.dir)
            .args(["-q", "-l", &format!("{name}.log"), &file])
            .run()
    }

    /// A SHA-256 design is flattened. A Keccak design is too large for that, so each kind of part is
    /// synthesised once and counted as often as it occurs.
    pub fn area(&self) -> Result<Area> {
        let parts = match self.hardware.hash {
            HashCore::Keccak => self.keccak_parts(),
            _ => {
                vec![Part { name: "area".into(), top: &self.top, read: self.read_top(), copies: 1 }]
            }
        };
        let mut cells = Cells::new();
        for Part { name, top, read, copies } in parts {
            for (cell, number) in self.cells(&name, top, &read)? {
                *cells.entry(cell).or_default() += u64::from(copies) * number;
            }
        }
        self.count(&cells)
    }

    /// Each kind of core, the parts of a group of lanes, and the top without either.
    fn keccak_parts(&self) -> Vec<Part<'_>> {
        let Hardware { cores, chains, lms, xmss, .. } = self.hardware;
        let mut parts = Vec::new();
        let mut lanes = 0;
        let mut groups = 0;
        if let Some(size) = self.hardware.lanes_in_group() {
            lanes = chains;
            groups = lanes / size;
            parts.extend(self.keccak_group_parts(size, groups));
        }

        let mut kinds = BTreeMap::<_, u32>::new();
        for core in lanes + 1..=cores {
            *kinds.entry([core <= chains, core == cores].map(u32::from)).or_default() += 1;
        }
        for ([chain, stream], copies) in kinds {
            let mut read = self.read(KECCAK_CORE, &[("CHAIN", chain), ("STREAM", stream)]);
            // As in the whole design, one scheme alone is a constant.
            read += OPEN_TRACE;
            if lms != xmss {
                let level = u8::from(xmss);
                read += &format!(
                    "\nproc\ndelete -input w:xmss_i\nconnect -nounset -set xmss_i 1'{level}"
                );
            }
            let name = format!("area-{chain}{stream}");
            parts.push(Part { name, top: KECCAK_CORE, read, copies });
        }

        // `expose -evert` replaces each core and group with ports.
        let read = format!(
            "{} --blackboxed-module {KECCAK_CORE} --blackboxed-module {KECCAK_GROUP}\n\
             select -assert-count {} t:{KECCAK_CORE}\n\
             select -assert-count {groups} t:{KECCAK_GROUP}\n\
             expose -evert t:{KECCAK_CORE} t:{KECCAK_GROUP}",
            self.read_top(),
            cores - lanes
        );
        parts.push(Part { name: "area".into(), top: &self.top, read, copies: 1 });
        parts
    }

    /// All that `groups` groups of `size` lanes consist of: the group's own module is only wires.
    fn keccak_group_parts(&self, size: u32, groups: u32) -> [Part<'static>; 3] {
        let part = |top: &'static str, parameters: &[_], more: &str, each: u32| Part {
            name: format!("area-{top}"),
            top,
            read: self.read(top, parameters) + more,
            copies: each * groups,
        };
        // Without this option the front end dissolves even the modules marked `keep_hierarchy`.
        let kept = format!(" --best-effort-hierarchy{OPEN_TRACE}");
        [
            part("hbs_keccak_schedule", &[("LANES", size)], "", 1),
            part("hbs_keccak_gate", &[("LANES", size)], OPEN_TRACE, 1),
            part("hbs_keccak_stage", &[], &kept, size - 1),
        ]
    }

    fn count(&self, cells: &Cells) -> Result<Area> {
        if self.fabric == Fabric::Ecp5 { ecp5::count(cells) } else { count(cells) }
    }

    /// Synthesises the module `top`, which the commands of `read` elaborate.
    fn cells(&self, name: &str, top: &str, read: &str) -> Result<Cells> {
        let synth = if self.fabric == Fabric::Ecp5 { ecp5::script(top) } else { xilinx(top) };
        self.yosys(name, &format!("{read}\n{synth}\ntee -q -o {name}.json stat -json\n"))?;
        let mut statistics = json(&self.dir.join(format!("{name}.json")))?;
        let mut cells: Cells =
            serde_json::from_value(statistics["design"]["num_cells_by_type"].take())?;
        // A module that kept its boundary is listed as well as the cells in it.
        cells.retain(|cell, _| statistics["modules"].get(format!("\\{cell}")).is_none());
        Ok(cells)
    }

    fn fmax(&self, placer: &str, seed: u32) -> Result<f64> {
        let seed = seed.to_string();
        let part = ["--85k", "--package", "CABGA756", "--speed", "8"];
        let effort = ["--freq", "100", "--timing-allow-fail", "--placer", placer, "--seed", &seed];
        self.place(&[&part[..], &effort].concat())
    }

    /// Places and routes for an ECP5, and returns the slowest clock's limit in MHz.
    pub fn place(&self, options: &[&str]) -> Result<f64> {
        let synth = format!("synth_ecp5 -top {} -json ecp5.json", self.top);
        self.yosys("ecp5", &format!("{}\n{synth}\n", self.read_top()))?;
        Command::new(tools::ecp5("nextpnr-ecp5")?)
            .current_dir(&self.dir)
            .args(["-q", "--json", "ecp5.json", "--report", "timing.json", "-l", "nextpnr.log"])
            .args(options)
            .run()?;
        let report = json(&self.dir.join("timing.json"))?;
        let clocks = report["fmax"].as_object().into_iter().flat_map(|clocks| clocks.values());
        let slowest = clocks.filter_map(|clock| clock["achieved"].as_f64()).reduce(f64::min);
        Ok((slowest.context("nextpnr reported no clock")? * 10.0).floor() / 10.0)
    }
}

fn xilinx(top: &str) -> String {
    let synth = format!("synth_xilinx -family xc7 -flatten -noiopad -top {top}");
    // The `coarse` step is spelled out to leave out its `share` pass, which stalls on many cores.
    format!(
        "{synth} -run :coarse\n\
         techmap -map +/cmp2lut.v -map +/cmp2lcu.v -D LUT_WIDTH=6\n\
         alumacc\nopt\nmemory -nomap\nopt_clean\n\
         {synth} -run map_memory:"
    )
}

fn json(path: &Path) -> Result<Value> {
    let text = fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    Ok(serde_json::from_str(&text)?)
}

/// Refuses a cell that it does not know, so that none goes uncounted.
fn count(cells: &Cells) -> Result<Area> {
    let mut area = Area::default();
    for (cell, &number) in cells {
        match cell.as_str() {
            "LUT1" | "LUT2" | "LUT3" | "LUT4" | "LUT5" | "LUT6" | "INV" => area.lut += number,
            "SRL16E" | "SRLC32E" | "RAM32X1S" | "RAM64X1S" => area.lut += number,
            "RAM32X1D" | "RAM64X1D" | "RAM128X1S" => area.lut += 2 * number,
            "RAM32M" | "RAM64M" | "RAM128X1D" | "RAM256X1S" => area.lut += 4 * number,
            "FDRE" | "FDSE" | "FDCE" | "FDPE" => area.ff += number,
            "RAMB36E1" => area.bram += number as f64,
            "RAMB18E1" => area.bram += number as f64 / 2.0,
            "DSP48E1" => area.dsp += number,
            "CARRY4" | "MUXF7" | "MUXF8" | "BUFG" | "$scopeinfo" => {}
            _ => bail!("Yosys left {number} cells of type {cell}, which the area count lacks"),
        }
    }
    Ok(area)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memories_count_as_the_luts_they_occupy() {
        let cells = [("LUT6", 10), ("SRL16E", 2), ("RAM32M", 3), ("FDRE", 7), ("RAMB18E1", 3)];
        let area = count(&cells.map(|(cell, number)| (cell.into(), number)).into()).unwrap();
        assert_eq!(area, Area { lut: 24, ff: 7, bram: 1.5, dsp: 0 });
        assert!(count(&[("LDCE".into(), 1)].into()).is_err());
    }
}

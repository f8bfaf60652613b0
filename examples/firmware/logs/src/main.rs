//! `hbs-logs FIRST.elf [SLOT_A.elf SLOT_B.elf] < LOG` prints a defmt log as text.
//!
//! A frame can only be decoded with the ELF file of the program that sent it, and a boot has two
//! programs. So the table changes after the bootloader's last line.

use std::io::{self, BufRead};
use std::{env, fs};

use anyhow::{Context, Result};
use defmt_decoder::Table;

/// A bootloader's last lines, each with the argument that names the program which then runs.
const HANDOVERS: [(&str, usize); 3] =
    [("starting slot A", 1), ("starting slot B", 2), ("starting the active partition", 1)];

fn table(index: usize) -> Result<Table> {
    let path =
        env::args().nth(1 + index).context("usage: hbs-logs FIRST.elf [SLOT_A.elf SLOT_B.elf]")?;
    let elf = fs::read(&path).with_context(|| format!("reading {path}"))?;
    Table::parse(&elf)?.with_context(|| format!("{path} has no defmt table"))
}

fn main() -> Result<()> {
    let mut current = table(0)?;
    // A zero byte ends each frame.
    for frame in io::stdin().lock().split(0) {
        let frame = frame?;
        if frame.is_empty() {
            continue;
        }
        let line = {
            let mut decoder = current.new_stream_decoder();
            decoder.received(&frame);
            decoder.received(&[0]);
            decoder.decode()?.display_message().to_string()
        };
        println!("{line}");
        if let Some(&(_, next)) = HANDOVERS.iter().find(|(start, _)| line.starts_with(start)) {
            current = table(next)?;
        }
    }
    Ok(())
}

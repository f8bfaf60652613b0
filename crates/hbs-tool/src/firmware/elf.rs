//! ELF executables, flattened as `objcopy -O binary` does.

use anyhow::{Context, Result, ensure};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, elf};

use super::segments::{Origin, Segments};

const DAMAGED: &str = "the ELF file is damaged or cut short";
/// Each section is looked for in each segment.
const MAX_LOADS: usize = 256;
const MAX_NAME_LEN: usize = 1024;
/// A message shows this much of a section's name.
const MAX_SHOWN_LEN: usize = 64;

pub fn read(file: &[u8]) -> Result<Segments> {
    ensure!(file.starts_with(super::ELF_MAGIC), "this is no ELF file");
    match object::FileKind::parse(file).ok().context(DAMAGED)? {
        object::FileKind::Elf64 => read_class::<elf::FileHeader64<Endianness>>(file),
        _ => read_class::<elf::FileHeader32<Endianness>>(file),
    }
}

/// Takes the bytes from sections, because a segment may also cover the file's own header, and the
/// addresses from segments, because initialised data is stored away from where it is used.
fn read_class<Elf: FileHeader<Endian = Endianness>>(file: &[u8]) -> Result<Segments> {
    let header = Elf::parse(file).ok().context(DAMAGED)?;
    let endian = header.endian().ok().context(DAMAGED)?;
    let all = header.program_headers(endian, file).ok().context(DAMAGED)?;
    let loads: Vec<_> = all.iter().filter(|load| load.p_type(endian) == elf::PT_LOAD).collect();
    ensure!(!loads.is_empty(), "the ELF file has nothing to load; give the linked executable");
    ensure!(loads.len() <= MAX_LOADS, "the limit is {MAX_LOADS} load segments; give a HEX file");
    let sections = header.sections(endian, file).ok().context(DAMAGED)?;
    ensure!(
        !sections.is_empty(),
        "the ELF file has no section table, so its headers cannot be told from its code; give \
         the file as the linker wrote it"
    );

    let mut segments = Segments::default();
    for section in sections.iter().filter(|s| s.sh_flags(endian).contains(elf::SHF_ALLOC)) {
        let Some((offset, 1..)) = section.file_range(endian) else { continue };
        let name = sections.section_name(endian, section).ok().context(DAMAGED)?;
        ensure!(name.len() <= MAX_NAME_LEN, DAMAGED);
        let origin =
            Origin::Section(name[..name.len().min(MAX_SHOWN_LEN)].escape_ascii().to_string());
        let address = loads.iter().find_map(|load| {
            let (start, size) = load.file_range(endian);
            let within = offset.checked_sub(start).filter(|&within| within < size)?;
            within.checked_add(load.p_paddr(endian).into())
        });
        let address = address.with_context(|| format!("{origin} lies in no load segment"))?;
        segments.add(address, section.data(endian, file).ok().context(DAMAGED)?, origin)?;
    }
    Ok(segments)
}

//! Names the files that people take for firmware, and that no device could run.

use super::records;

/// How an image of `imgtool sign --endian big` starts.
pub const BIG_ENDIAN_MAGIC: &[u8] = b"\x96\xf3\xb8\x3d";

/// The first bytes of a kind of file, and its name.
type Magics = [(&'static [u8], &'static str)];

fn find(magics: &Magics, file: &[u8]) -> Option<&'static str> {
    magics.iter().find(|(magic, _)| file.starts_with(magic)).map(|&(_, name)| name)
}

/// What a file is, if it is of any kind that is known here.
pub fn name(file: &[u8]) -> Option<&'static str> {
    container(file).or_else(|| never_firmware(file)).or_else(|| rarely_firmware(file))
}

/// A file that wraps firmware in a way that is not read here.
pub fn container(file: &[u8]) -> Option<&'static str> {
    const MAGICS: &Magics = &[
        (b"UF2\n\x57\x51\x5d\x9e", "a UF2 file"),
        (b"DfuSe\x01", "a DfuSe file"),
        (b"PK\x03\x04", "a ZIP archive"),
    ];
    find(MAGICS, file)
}

/// A file that nobody means to put behind an image's header.
pub fn never_firmware(file: &[u8]) -> Option<&'static str> {
    const MAGICS: &Magics = &[
        (BIG_ENDIAN_MAGIC, "a big-endian MCUboot image (from `imgtool sign --endian big`)"),
        (b"\x3c\xb8\xf3\x96", "an MCUboot image of the format before version 1.0"),
        (b"HBS-KEY\n", "a signing key"),
        (b"!<arch>\n", "a static library"),
    ];
    const OPENINGS: &Magics = &[
        (b"<!doctype html", "an HTML page"),
        (b"<html", "an HTML page"),
        (b"<head", "an HTML page"),
        (b"<body", "an HTML page"),
        (b"<!--", "an HTML page"),
        (b"<?xml", "an XML document"),
        (b"version https://git-lfs", "a Git LFS pointer (`git lfs pull` fetches the file)"),
        (b"-----begin ", "a PEM key or certificate"),
    ];
    find(MAGICS, file).or_else(|| {
        let text = records::start_as_text(file)?;
        find(OPENINGS, text.trim_start().to_lowercase().as_bytes())
    })
}

/// A file that a bootloader cannot run, but that an image may carry as data.
pub fn rarely_firmware(file: &[u8]) -> Option<&'static str> {
    const MAGICS: &Magics = &[
        (b"\x1f\x8b\x08", "a gzip file"),
        (b"\xfd7zXZ\0", "an xz file"),
        (b"\x28\xb5\x2f\xfd", "a Zstandard file"),
        (b"BZh9", "a bzip2 file"),
        (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive"),
        (b"%PDF-", "a PDF document"),
        (b"MZ\x90\0", "a Windows program"),
        (b"\xcf\xfa\xed\xfe", "a macOS program"),
        (b"WOLF", "a wolfBoot image"),
    ];
    const TAR_MAGIC_OFFSET: usize = 257;
    let is_tar = file.get(TAR_MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar"));
    find(MAGICS, file).or(is_tar.then_some("a tar archive"))
}

/// Whether the file starts as plain text, as machine code does not.
pub fn is_text(file: &[u8]) -> bool {
    let is_printable = |c: char| c != '\u{fffd}' && (!c.is_control() || c.is_whitespace());
    let start = &file[..file.len().min(records::SNIFF_LEN)];
    let text = records::decode(start);
    // The cut may split the last character.
    let text = if start.len() < file.len() { text.trim_end_matches('\u{fffd}') } else { &text };
    text.contains(|c: char| c.is_ascii_graphic()) && text.chars().all(is_printable)
}

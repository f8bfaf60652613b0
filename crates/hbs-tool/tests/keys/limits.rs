//! Input past a limit is refused before it is read. The cap is on address space, which Linux enforces.
#![cfg(target_os = "linux")]

use std::fs::File;

use crate::site::{Site, expect};

/// Far too little for any of the files below.
const CAP: &str = "ulimit -v 65536";

/// A file of `len` bytes that takes no room on the disk.
fn sparse(site: &Site, name: &str, start: &[u8], len: u64) {
    site.write(name, start);
    File::options().write(true).open(site.path(name)).unwrap().set_len(len).unwrap();
}

#[test]
fn a_file_past_its_limit_is_refused_under_a_memory_cap() {
    let site = Site::with_key("5/4");
    site.sign("k.key");
    sparse(&site, "huge", b"", 1 << 36);
    sparse(&site, "huge.key", &site.read("k.key"), 1 << 36);
    sparse(&site, "app.bin", b"\x01\x02", (64 << 20) + 1);
    sparse(&site, "app.hex", &b":020000040800F2\n".repeat(8192), (256 << 20) + 1);
    sparse(&site, "app.elf", b"\x7fELF", (512 << 20) + 1);
    sparse(&site, "allowed.elf", b"\x7fELF", 512 << 20);
    let image = "image sign --key k.key --version 1 --out out.bin";
    for (words, status, text) in [
        ("verify --pub huge m", 2, "larger than 4 MiB"),
        ("verify --pub /dev/zero m", 2, "larger than 4 MiB"),
        ("verify --pub k.pub m --sig huge", 1, "length"),
        ("verify --pub k.pub m --sig /dev/zero", 1, "length"),
        ("inspect huge", 2, "no whole key"),
        ("inspect app.hex", 2, "256 MiB"),
        ("sign --key huge.key m", 2, "damaged"),
        ("sign --key k.key m --after huge --after-file m", 1, "length"),
        ("key import huge --out new", 2, "not a whole private key"),
        ("keygen --params 5/4 --out new --passphrase-file huge", 2, "longer than 4096 bytes"),
        ("image verify --pub k.pub huge", 2, "64 MiB"),
        (&format!("{image} app.bin"), 2, "the limit for a binary is 64 MiB"),
        (&format!("{image} app.hex"), 2, "the limit for a file of records is 256 MiB"),
        (&format!("{image} app.elf"), 2, "the limit for an ELF file is 512 MiB"),
        (&format!("{image} allowed.elf"), 2, "does not fit in memory"),
    ] {
        expect(&mut site.shell(&format!("{CAP}; hbs {words}")), status, text);
    }
    let endless = format!("ulimit -v 262144; hbs {image} /dev/zero");
    expect(&mut site.shell(&endless), 2, "the limit for a binary is 64 MiB");
    assert_eq!(site.remaining("k.key"), 31);

    sparse(&site, "k.key.cache", b"", 1 << 36);
    expect(&mut site.shell(&format!("{CAP}; hbs sign --key k.key m")), 0, "is damaged; rebuilding");
}

#[test]
fn too_little_memory_is_not_taken_for_a_wrong_passphrase() {
    let site = Site::new();
    site.write("words", "correct horse");
    site.ok("keygen --params 5/4 --out k --passphrase-file words");
    for words in ["sign --key k.key m", "keygen --params 5/4 --out new --threads 1"] {
        let script = format!("{CAP}; hbs {words} --passphrase-file words");
        expect(&mut site.shell(&script), 2, "needs 64 MiB of memory");
    }
}

//! Firmware files as other tools really make them, and the mistakes that they invite.

use hbs_boot::format::{Header, flag, tlv};

use crate::flash::*;
use crate::site::{Site, expect, stderr};

/// As `imgtool sign --pad` writes HEX: the image, the magic number and, if confirmed, one flag.
fn padded(slot_size: u32, confirmed_on: Option<u8>) -> Flash {
    let end = SLOT + slot_size;
    let mut flash = at(SLOT, &image(header(), &[]));
    flash.extend(at(end - 16, MAGIC_ALIGN_8));
    if let Some(erased) = confirmed_on {
        flash.extend(at(end - 24, &[&[1][..], &[erased; 7]].concat()));
    }
    flash
}

#[test]
fn what_a_hex_file_leaves_unwritten_after_the_image_stays_unwritten() {
    let site = Site::with_key("5/4");
    let image_end = SLOT + image(header(), &[]).len() as u32;
    let area_len_field = image_end - 38..image_end - 36;
    for (slot_size, confirmed_on) in
        [(32 << 10, None), (412 << 10, Some(0xff)), (412 << 10, Some(0)), (128 << 20, None)]
    {
        let before = padded(slot_size, confirmed_on);
        site.write("in.hex", to_hex(&before));
        let signed = site.sign_image("--out out.hex in.hex");
        assert_quiet(&signed);
        let new_entries = image_end..SLOT + signed["size"].as_u64().unwrap() as u32;
        let mut after = from_hex(&site.read("out.hex"));
        assert!(new_entries.clone().all(|address| after.remove(&address).is_some()));
        after.extend(before.range(area_len_field.clone()));
        assert!(after == before, "slot of {slot_size} bytes");
        site.ok("image verify --pub k.pub out.hex");
        assert_eq!(site.json("inspect out.hex")["slot_size"], slot_size);
    }
    site.refuses_image("--out out.bin in.hex", "the limit is 64 MiB");
    site.says("sign --key k.key m --after out.hex", 0, "");
}

#[test]
fn a_change_between_hex_and_binary_says_what_it_does_to_the_padding() {
    let site = Site::with_key("5/4");
    for (confirmed_on, option, fill) in
        [(None, "", 0xff), (Some(0), "", 0), (None, "--gap-fill 0", 0)]
    {
        site.write("in.hex", to_hex(&padded(16 << 10, confirmed_on)));
        let signed = site.sign_image(&format!("--out out.bin in.hex {option}"));
        assert_warns(&signed, "end --out in .hex");
        let out = site.read("out.bin");
        assert_eq!(out.len(), 16 << 10);
        let padding = &out[signed["size"].as_u64().unwrap() as usize..out.len() - 24];
        assert!(padding.iter().all(|&byte| byte == fill));
    }
    site.ok("keygen --params 5/4 --out b");
    let signed = site.json("image sign --key b.key --out out.hex out.bin");
    assert_warns(&signed, "have imgtool write HEX");
    assert_eq!(from_hex(&site.read("out.hex")).len(), 16 << 10);
}

#[test]
fn holes_inside_an_image_are_filled_and_data_after_it_is_not_signed() {
    let site = Site::with_key("5/4");
    let mut flash = padded(32 << 10, None);
    flash.retain(|&address, _| !(SLOT + 32..SLOT + 0x200).contains(&address));
    site.write("in.hex", to_hex(&flash));
    site.refuses_image("--out out.hex in.hex --gap-fill 0", "does not match its own digest");
    site.refuses_image("--out out.hex in.hex --max-gap 256", "--max-gap");
    site.sign_image("--out out.hex in.hex");
    let mut signed = from_hex(&site.read("out.hex"));
    assert_eq!(signed[&(SLOT + 0x100)], 0xff);

    signed.insert(0x1fff_c000, 0xaa);
    site.write("options.hex", to_hex(&signed));
    site.ok("image verify --pub k.pub options.hex");
    site.refuses_image("--out out.hex options.hex", "other data follows the image");
}

#[test]
fn the_warning_about_a_swap_counts_in_the_slots_write_size() {
    let site = Site::with_key("5/4");
    let signed_len = image(header(), &[]).len() + 36 + 4 + 2348;
    for (magic, needed) in [(MAGIC_ALIGN_8, 3120), (MAGIC_ALIGN_32, 12_448)] {
        let sign_with = |left: usize| {
            let mut slot = image(header(), &[]);
            slot.resize(signed_len + left - magic.len(), 0xff);
            site.write("in.bin", [&slot, magic].concat());
            site.sign_image("--out out.bin in.bin")
        };
        assert_quiet(&sign_with(needed));
        assert_warns(&sign_with(needed - 1), &format!("needs {needed} "));
    }
}

#[test]
fn what_is_not_firmware_is_named_unless_the_format_is_given() {
    let site = Site::with_key("5/4");
    let page = "\u{feff}\r\n<!DOCTYPE html>\n<html>Sign in\n:00000001FF</html>\n";
    let big_endian = [b"\x96\xf3\xb8\x3d", &image(header(), &[])[4..]].concat();
    let mut big_endian_slot = at(SLOT, &big_endian);
    big_endian_slot.extend(at(SLOT + (412 << 10), MAGIC_ALIGN_8));
    for (name, file, kind) in [
        ("app.hex", page.into(), "an HTML page"),
        ("app.bin", page.encode_utf16().flat_map(u16::to_le_bytes).collect(), "an HTML page"),
        ("app.bin", b"<?xml version=\"1.0\"?><Error/>".into(), "an XML document"),
        ("app.bin", b"version https://git-lfs.github.com/spec/v1\n".into(), "Git LFS"),
        ("app.hex", b"{\"message\": \"Not Found\"}".into(), "not the Intel HEX file"),
        ("app.elf", b"\x1f\x8b\x08\0\0".into(), "a gzip file"),
        ("app.bin", big_endian.clone(), "big-endian"),
        ("app.hex", to_hex(&big_endian_slot).into(), "big-endian"),
        ("app.bin", site.read("k.key"), "a signing key"),
        ("app.bin", b"PK\x03\x04....".into(), "a ZIP archive"),
    ] {
        site.write(name, &file);
        site.refuses_image(&format!("--version 1 --out out.bin {name}"), kind);
        let overruled = format!("--version 1 --input-format bin --out out.bin {name}");
        assert_warns(&site.sign_image(&overruled), "names no slot");
        assert_eq!(site.read("out.bin")[0x200..][..file.len()], file);
    }
    site.write("app.bin", big_endian);
    site.says("inspect app.bin", 2, "big-endian");
    site.says("image verify --pub k.pub app.bin", 1, "big-endian");
    site.refuses_image("--version 1 --input-format srec --out out.bin m", "starts with 'S'");

    for (name, file, doubt) in [
        ("app.bin", b"Not Found\n".into(), "is text"),
        ("app.bin", b"\x1f\x8b\x08\0\0".into(), "gzip"),
        ("app.hex", cortex_m(0), "named as an Intel HEX file"),
    ] {
        site.write(name, file);
        assert_warns(&site.digest_of(&format!("--version 1 --rom-fixed {SLOT} {name}")), doubt);
    }
}

#[test]
fn ti_txt_and_s_records_that_end_in_a_count_are_read() {
    let site = Site::new();
    site.write("app.bin", [1, 2, 3, 4]);
    site.write("app.txt", "@8000\r\n01 02 03 04\r\nq\r\n");
    site.write("app.s19", "S0030000FC\nS1078000010203046E\nS5030001FB\n");
    let expected = site.digest_of("--version 1 --rom-fixed 0x7e00 app.bin");
    for name in ["app.txt", "app.s19"] {
        assert_eq!(site.digest_of(&format!("--version 1 --rom-fixed linked {name}")), expected);
    }
}

#[test]
fn room_for_the_header_must_have_the_headers_size() {
    let site = Site::with_key("5/4");
    let sign = format!("--version 1 --rom-fixed {SLOT} --header-fill 0 --out out.bin");
    for blank in [0, 0xff] {
        for room in [0x100, 0x400] {
            site.write("app.bin", [vec![blank; room], cortex_m(8)].concat());
            let advice = format!("--header-size {room:#x}");
            site.refuses_image(&format!("{sign} --header-in-place app.bin"), &advice);
            assert_warns(&site.sign_image(&format!("{sign} app.bin")), &advice);
            assert_quiet(&site.sign_image(&format!("{sign} --header-in-place {advice} app.bin")));
        }
    }
    site.write("data.bin", [vec![0; 0x400], b"\x13\x05\xa0\x02".into()].concat());
    let signed = site.sign_image(&format!("{sign} --header-in-place data.bin"));
    assert_warns(&signed, "--header-size 0x400");

    site.write("app.bin", [vec![0; 0x200], cortex_m(8)].concat());
    site.sign_image(&format!("{sign} app.bin"));
    site.says("image sign --digest-only --out digest out.bin", 0, "--pad-header");
}

#[test]
fn a_misaligned_vector_table_gets_a_warning() {
    let site = Site::new();
    for (interrupts, header_size, alignment) in [
        (0, 32, Some("0x80")),
        (16, 0x80, None),
        (17, 0x80, Some("0x100")),
        (112, 0x200, None),
        (113, 0x200, Some("0x400")),
        (240, 0x400, None),
    ] {
        site.write("app.bin", cortex_m(interrupts));
        let options = format!("--version 1 --rom-fixed {SLOT} --header-size {header_size}");
        let result = site.digest_of(&format!("{options} app.bin"));
        match alignment {
            Some(alignment) => assert_warns(&result, &format!("multiple of {alignment},")),
            None => assert_quiet(&result),
        }
    }
    site.write("theirs.bin", image(Header { header_size: 32, ..header() }, &[]));
    assert_warns(&site.digest_of("theirs.bin"), "misaligns");
    site.write("risc-v.bin", [0x97, 0x11, 0, 0x20, 0x93, 0x81, 0x01, 0x80]);
    assert_quiet(&site.digest_of("--version 1 --rom-fixed 0 --header-size 32 risc-v.bin"));
}

#[test]
fn an_image_that_a_two_slot_device_refuses_gets_a_warning() {
    let site = Site::new();
    site.write("app.bin", cortex_m(8));
    assert_warns(&site.digest_of("--version 1 app.bin"), "names no slot");
    assert_warns(&site.digest_of("--version 1 --rom-fixed 0x20000 app.bin"), "reset handler");
    for (flags, doubt) in [(0, "names no slot"), (flag::RAM_LOAD, "RAM")] {
        site.write("theirs.bin", image(Header { flags, ..header() }, &[]));
        assert_warns(&site.digest_of("theirs.bin"), doubt);
    }
}

#[test]
fn mcuboots_offset_is_not_silently_taken_for_an_address() {
    let site = Site::with_key("5/4");
    let start = || from_hex(&site.read("out.hex")).into_keys().next().unwrap();
    let theirs = image(Header { load_address: 0x2_0000, ..header() }, &[]);
    site.write("theirs.bin", &theirs);
    assert_warns(&site.sign_image("--out out.hex theirs.bin"), "--hex-addr");
    site.refuses_image("--mcuboot --out out.hex theirs.bin", "--hex-addr");
    assert_quiet(&site.sign_image(&format!("--hex-addr {SLOT} --out out.hex theirs.bin")));
    assert_eq!(start(), SLOT);

    site.write("theirs.hex", to_hex(&at(SLOT, &theirs)));
    site.write("runs-there.bin", image(header(), &[]));
    for name in ["theirs.hex", "runs-there.bin"] {
        assert_quiet(&site.sign_image(&format!("--out out.hex {name}")));
        assert_eq!(start(), SLOT);
    }

    site.write("app.hex", to_hex(&at(SLOT + 0x200, &cortex_m(8))));
    let sign = "--version 0 --out out.hex app.hex --rom-fixed";
    site.refuses_image(&format!("{sign} 0x20000"), "give --mcuboot");
    site.refuses_image(&format!("{sign} 0x21000 --mcuboot"), "linked for a slot at 0x08020000");
    site.refuses_image(&format!("{sign} linked --mcuboot"), "offset");
    let signed = site.sign_image(&format!("{sign} 0x20000 --mcuboot"));
    assert_eq!(signed["digest"], site.digest_of("theirs.bin")["digest"]);
    assert_eq!(start(), SLOT);
}

#[test]
fn the_fills_can_be_chosen_and_are_named_where_they_matter() {
    let site = Site::with_key("5/4");
    site.write("gap.hex", to_hex(&Flash::from([(0x200, 0x22), (0x203, 0x33)])));
    site.write("objcopy.bin", [0x22, 0, 0, 0x33]);
    let options = "--version 1 --rom-fixed 0";
    let theirs = site.digest_of(&format!("{options} objcopy.bin"));
    site.ok("sign --key k.key digest");
    assert_eq!(site.digest_of(&format!("{options} --gap-fill 0 gap.hex")), theirs);
    let ours = site.digest_of(&format!("{options} gap.hex"));
    assert_ne!(ours["digest"], theirs["digest"]);
    assert_warns(&ours, "2 bytes of gaps");
    let embed =
        format!("image sign {options} --signature digest.sig --pub k.pub --out out.bin gap.hex");
    site.says(&embed, 1, "--gap-fill 0");
    site.ok(&format!("{embed} --gap-fill 0"));
    site.says(
        &format!("image sign --key k.key {options} --out out.bin gap.hex"),
        0,
        "--gap-fill 0",
    );

    site.write("zephyr.bin", [vec![0; 0x200], vec![0x22; 8]].concat());
    for (option, fill) in [("", 0xff), ("--header-fill 0", 0)] {
        let words = format!("{options} --header-in-place {option} zephyr.bin");
        site.sign_image(&format!("{words} --out out.bin"));
        assert_eq!(site.read("out.bin")[32..0x200], [fill; 0x1e0]);
        match fill {
            0 => assert_quiet(&site.digest_of(&words)),
            _ => assert_warns(&site.digest_of(&words), "--header-fill 0"),
        }
    }
}

#[test]
fn an_odd_entry_is_marked_by_inspect_and_explained_by_sign() {
    let site = Site::with_key("5/4");
    let counter = (tlv::SECURITY_COUNTER, &[1, 0, 0, 0][..]);
    for (protected, problem) in [
        (&[(tlv::REVOKE, &b"hello"[..])][..], "5 bytes, but hbs uses this type for key revocation"),
        (&[(tlv::SECURITY_COUNTER, &[1; 8])], "8 bytes"),
        (&[counter, counter], "repeated"),
    ] {
        site.write("odd.bin", image(header(), protected));
        site.refuses_image("--out out.bin odd.bin", problem);
        let facts = site.json("inspect odd.bin");
        assert!(facts["security_counter"].is_null());
        assert!(facts["entries"][0]["problem"].as_str().unwrap().contains(problem));
        assert!(facts["entries"].as_array().unwrap().last().unwrap()["problem"].is_null());
        let text = String::from_utf8(site.ok("inspect odd.bin").stdout).unwrap();
        assert!(text.contains("(odd: "), "{text}");
    }
    site.write("revokes.bin", image(header(), &[(tlv::REVOKE, &[1, 0, 0, 0])]));
    assert_warns(&site.digest_of("revokes.bin"), "revocation");
    assert_quiet(&site.digest_of("--revoke-key 0 revokes.bin"));

    // imgtool stops at the digest, and so validates an image whose last entry is too long.
    let mut ragged = with_entry(image(header(), &[]), 0xa0, b"");
    let length_field = ragged.len() - 2;
    ragged[length_field] = 9;
    site.write("ragged.bin", &ragged);
    assert_warns(&site.json("inspect ragged.bin"), "malformed");
    ragged[0x200] ^= 1;
    site.write("ragged.bin", ragged);
    site.says("inspect ragged.bin", 2, "malformed");
}

#[test]
fn an_image_past_the_limit_is_refused_before_an_index_is_spent() {
    const LIMIT: usize = 64 << 20;
    let site = Site::with_key("5/4");
    let added = 0x200 + 4 + 36 + 36 + 4 + 2348;
    site.write("app.bin", vec![0x81; LIMIT - added + 1]);
    site.refuses_image("--version 1 --out out.bin app.bin", "the limit is 64 MiB");
    site.write("app.bin", vec![0x81; LIMIT - added]);
    assert_eq!(site.sign_image("--version 1 --out out.bin app.bin")["size"], LIMIT);
    site.ok("image verify --pub k.pub out.bin");
}

/// The cap is on address space, which Linux enforces.
#[cfg(target_os = "linux")]
#[test]
fn too_little_memory_spends_no_index() {
    let site = Site::with_key("5/4");
    site.write("app.bin", vec![0x81; 12 << 20]);
    let sign =
        "hbs image sign --key k.key --threads 1 --version 1 --hex-addr 0 --out out.hex app.bin";
    let mut refusals = 0;
    for mebibytes in (36..256).step_by(4) {
        let script = format!("ulimit -v {}; {sign}", mebibytes << 10);
        let output = site.shell(&script).output().unwrap();
        if output.status.success() {
            break;
        }
        assert_eq!(site.remaining("k.key"), 32, "{mebibytes} MiB: {}", stderr(&output));
        assert_eq!(output.status.code(), Some(2), "{mebibytes} MiB: {}", stderr(&output));
        assert!(stderr(&output).contains("does not fit in memory"), "{}", stderr(&output));
        refusals += 1;
    }
    assert!(refusals > 0);
    assert_eq!(site.remaining("k.key"), 31);
}

#[test]
fn firmware_that_is_still_being_written_is_refused() {
    let site = Site::new();
    site.write("app.bin", vec![0x81; 8 << 20]);
    // The writer may not be scheduled during one read, so the command gets several tries.
    let script = "(while :; do printf x; done >>app.bin) 2>/dev/null & writer=$!
        for try in $(seq 50); do
            hbs image sign --digest-only --version 1 --out digest app.bin || break
        done
        kill $writer";
    expect(&mut site.shell(script), 0, "changed while it was read");
}

use proptest::prelude::*;

use super::*;

const HEX: &str = ":020000040800F2\n:0402000001020304F0\n:02020600AABB91\n:00000001FF\n";
const SREC: &str = "S0030000FC\nS3090800020001020304E2\nS30708000206AABB83\nS5030002FA\n\
                    S70508000200F0\n";
const TI_TXT: &str = "@8000200\n01 02\n03 04\n@8000206\nAA BB\nq\n";
const READER: Reader = Reader { format: None, max_gap: DEFAULT_MAX_GAP, gap_fill: ERASED };

/// The address and the bytes.
type Flat = (Option<u32>, Vec<u8>);

fn parse_with(reader: Reader, file: impl AsRef<[u8]>) -> Result<Flat> {
    reader.parse(file.as_ref().to_vec()).map(|firmware| (firmware.address, firmware.bytes))
}

fn parse(file: impl AsRef<[u8]>) -> Result<Flat> {
    parse_with(READER, file)
}

fn expected() -> Flat {
    (Some(0x0800_0200), vec![1, 2, 3, 4, 0xff, 0xff, 0xaa, 0xbb])
}

#[track_caller]
fn refused(file: impl AsRef<[u8]>, words: &[&str]) {
    let message = format!("{:#}", parse(file).unwrap_err());
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

/// An executable whose one segment covers the file's headers too, and whose `.data` is used in RAM.
fn elf() -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let parts: [Vec<u8>; 9] = [
        b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0".to_vec(),
        words(&[40 << 16 | 2, 1, 0, 52, 112, 0, 32 << 16 | 52, 40 << 16 | 1, 3 << 16 | 4]),
        words(&[1, 0, 0x0800_0200 - 84, 0x0800_0200 - 84, 92, 92, 5, 4]),
        vec![1, 2, 3, 4, 0, 0, 0xaa, 0xbb],
        b"\0.text\0.data\0.names\0".to_vec(),
        words(&[0; 10]),
        words(&[1, 1, 6, 0x0800_0200, 84, 4, 0, 0, 1, 0]),
        words(&[7, 1, 3, 0x2000_0000, 90, 2, 0, 0, 1, 0]),
        words(&[13, 3, 0, 0, 92, 20, 0, 0, 1, 0]),
    ];
    parts.concat()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    for clean in [HEX, SREC, TI_TXT] {
        let mut unordered: Vec<_> = clean.lines().collect();
        if clean == TI_TXT {
            unordered[..5].rotate_left(3);
        } else {
            unordered.swap(1, 2);
        }
        let utf16 = [format!("\u{feff}{clean}"), clean.to_owned()].map(|text| {
            [u16::to_le_bytes, u16::to_be_bytes]
                .map(|unit| text.encode_utf16().flat_map(unit).collect::<Vec<_>>())
        });
        let texts = [
            clean.to_owned(),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', " \t\n\n  "),
            clean.to_lowercase(),
            clean.trim_end().to_owned(),
            format!("\u{feff}{clean}\x1a"),
            format!("\n; built today\n{clean}"),
            format!("{}{clean}", "\n".repeat(10_000)),
            format!("\0\0\0\0{clean}\0\0"),
            unordered.join("\n"),
        ];
        let files = texts.map(String::into_bytes).into_iter();
        for file in files.chain(utf16.concat()) {
            assert_eq!(parse(&file).unwrap(), expected(), "{}", file.escape_ascii());
        }
    }
}

#[test]
fn elf_gives_section_bytes_at_their_load_addresses() {
    assert_eq!(parse(elf()).unwrap(), expected());
    refused(&elf()[..150], &["damaged or cut short"]);
}

#[test]
fn damage_is_reported_with_its_line_or_address() {
    refused(HEX.replace("AABB", "AABC"), &["line 3", "checksum 91, expected 90"]);
    refused(SREC.replace("AABB", "AABC"), &["line 3", "checksum 83, expected 82"]);
    refused(HEX.replace("AABB", "AAXB"), &["line 3", "'X'"]);
    refused(HEX.replace("AABB", "AA"), &["line 3", "count"]);
    refused(HEX.replace(":02020600AABB91", ":02020300AABB94"), &["line 3", "line 2", "0x08000203"]);
    refused(HEX.replace(":00000001FF", ""), &["end record", "line 3"]);
    refused(SREC.replace("S5030002FA\nS70508000200F0", ""), &["end record", "line 3"]);
    refused(TI_TXT.replace('q', ""), &["end record", "line 5"]);
    refused(TI_TXT.replace("AA BB", "AA B"), &["line 5", "pairs"]);
    refused(TI_TXT.replace("@8000206", "@8000203"), &["line 5", "overlaps"]);
    refused(SREC.replace("S30708000206AABB83\n", ""), &["line 3", "2 data records"]);
    refused(HEX.repeat(2), &["line 5", "line 4"]);
    refused(format!("Release 7\n{HEX}"), &["line 1", "':'"]);
    refused(":00000001FF", &["no data"]);
    refused("", &["empty"]);
    refused(b"UF2\n\x57\x51\x5d\x9e....", &["UF2"]);
}

#[test]
fn s_records_may_end_with_their_count() {
    let counted = SREC.replace("S70508000200F0\n", "");
    assert_eq!(parse(&counted).unwrap(), expected());
    assert_eq!(parse(counted.replace("S5030002FA", "S604000002F9")).unwrap(), expected());
    refused(counted.replace("S5030002FA", "S5030003F9"), &["3 data records"]);
    refused(counted + "S30708000208AABB81\n", &["end record"]);
}

#[test]
fn sections_in_separate_memories_get_advice_for_elf() {
    let mut segments = segments::Segments::default();
    for (address, name) in [(0x0800_0000, ".text"), (0x9000_0000, ".qspi")] {
        segments.add(address, b"code", segments::Origin::Section(name.into())).unwrap();
    }
    let message = segments.join(Format::Elf, &READER).unwrap_err().to_string();
    assert!(message.contains(".qspi") && message.contains("objcopy -R"), "{message}");
    assert!(!message.contains("option bytes") && !message.contains("--max-gap"), "{message}");
}

#[test]
fn a_far_segment_is_refused_unless_its_gap_is_allowed() {
    let far = HEX.replace(":02020600", ":020000040810E2\n:02020600");
    refused(&far, &["0x08100206", "line 4", "--max-gap"]);
    assert_eq!(parse_with(Reader::LENIENT, far).unwrap().1.len(), 0x10_0008);
    let option_bytes = HEX.replace(":02020600", ":020000041FFFDC\n:02020600");
    let error = parse_with(Reader::LENIENT, option_bytes).unwrap_err();
    assert!(error.to_string().contains("the limit is"), "{error}");
}

#[test]
fn a_segmented_offset_wraps() {
    let (address, bytes) = parse(":020000021000EC\n:02FFFF00AABB9B\n:00000001FF").unwrap();
    assert_eq!(address, Some(0x1_0000));
    assert_eq!((bytes[0], bytes[0xffff]), (0xbb, 0xaa));
}

#[test]
fn binaries_that_open_like_records_stay_raw() {
    for file in [&b":\x10\x00\x20\x01\x02"[..], b"S1\x00\x20", b"some text", b"\xff\xfe\x00\x20"] {
        assert_eq!(parse(file).unwrap(), (None, file.to_vec()));
    }
}

proptest! {
    #![proptest_config(hbs_testkit::seeded(64))]

    #[test]
    fn hex_round_trips(
        address in prop_oneof![0xff80..0x1_0010u32, 0xffff_fe00..=0xffff_ff00u32],
        bytes in prop::collection::vec(any::<u8>(), 1..=256),
    ) {
        let mut file = Vec::new();
        ihex::write(&mut file, address, [(0, &bytes[..])].into_iter());
        prop_assert!(file.len() <= ihex::max_len([bytes.len()].into_iter()));
        prop_assert_eq!(parse(file).unwrap(), (Some(address), bytes));
    }

    #[test]
    fn a_changed_character_never_gives_other_firmware(at in 0..HEX.len(), byte: u8) {
        // A comment mark in the first column removes a record, as its author would intend.
        prop_assume!(!b";#".contains(&byte));
        for clean in [HEX, SREC] {
            let mut file = clean.as_bytes().to_vec();
            file[at] = byte;
            if let Ok(firmware) = parse(file) {
                prop_assert_eq!(firmware, expected());
            }
        }
    }
}

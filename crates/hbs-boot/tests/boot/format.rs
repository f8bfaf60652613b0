use hbs_boot::build::{BuildError, Image};
use hbs_boot::format::{Header, tlv};
use hbs_boot::{Floor, Version};

use crate::{Vendor, check, header, image};

/// From imgtool 2.5.0, for a body of `firmware`: `sign --version 1.2.3+4 --security-counter 7
/// --header-size 0x28 --pad-header --slot-size 0x8000 --load-addr 0x20010000`.
const IMGTOOL: &str = "\
    3db8f3960000012028000c000800000020000000010203000400000000000000ffffffffffffffff\
    6669726d7761726508690c00500004000700000007692800100020005528fa7731a94dec710a1cfb\
    7f8936a1f931e13388c92b82d7a7462efb45a2d9";

#[test]
fn we_build_what_imgtool_builds() {
    let theirs = hex::decode(IMGTOOL).unwrap();
    let header = Header {
        version: "1.2.3+4".parse().unwrap(),
        header_size: 0x28,
        load_address: 0x2001_0000,
        flags: 0x20,
        ..Header::default()
    };
    let ours = Image::new(header, b"firmware", &[(tlv::SECURITY_COUNTER, &[7, 0, 0, 0])]).unwrap();
    assert_eq!(ours.as_bytes(), theirs);
    assert_eq!(Image::parse(&theirs), Ok(ours));
}

#[test]
fn a_stored_image_still_verifies() {
    let stored = include_bytes!("../fixtures/lms.img");
    let image = check(&[&Vendor::new(1)], Floor::LOWEST, &stored[..]).unwrap();
    assert_eq!((image.version().major, image.floor().counter), (3, 7));
}

#[test]
fn what_the_format_cannot_hold_is_refused() {
    let small = Header { header_size: 31, ..header(1) };
    assert_eq!(Image::new(small, b"", &[]), Err(BuildError::HeaderSize));
    assert_eq!(
        Image::new(header(1), b"", &[(0xa0, &[0; 65528])]),
        Err(BuildError::AreaSize(65536))
    );
    let largest = ["25/1"; 8].join(",").parse().unwrap();
    assert!(matches!(image(header(1), 1).signed_len(&largest), Err(BuildError::AreaSize(_))));
}

#[test]
fn versions_parse_and_order_as_numbers() {
    let parse = |text: &str| text.parse::<Version>();
    let rising = ["0", "0.0.0+1", "0.0.9", "0.0.10", "v0.1", "1.0.0", "255.255.65535+4294967295"];
    assert!(rising.map(|text| parse(text).unwrap()).is_sorted_by(|a, b| a < b));
    assert_eq!(parse("1.2").unwrap().to_string(), "1.2.0+0");
    for bad in ["", "256", "1.256", "1.2.65536", "1.2.3.4", "1..3", "1.2.3-rc1", "1+", "1++2", "+1"]
    {
        assert!(parse(bad).is_err(), "{bad}");
    }
}

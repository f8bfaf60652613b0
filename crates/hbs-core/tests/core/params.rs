//! Names, typecodes and sizes.

use hbs_core::{Params, ParamsError, PublicKey, Scheme, TreeParams};
use proptest::prelude::*;

#[test]
fn every_standard_set_is_found_by_its_name_and_by_its_key() {
    let count = |scheme| Params::standard().filter(|set| set.scheme() == scheme).count();
    assert_eq!([Scheme::Hss, Scheme::Xmss, Scheme::XmssMt].map(count), [80, 21, 56]);
    for set in Params::standard() {
        assert_eq!(set.to_string().parse(), Ok(set));
        assert_eq!(format!(" {}\r\n", set.to_string().to_lowercase()).parse(), Ok(set));
        let top = set.tree(0);
        let key = PublicKey::from_root(&set, &vec![1; top.id_len()], &vec![2; top.n()]).unwrap();
        assert_eq!(key.as_bytes().len(), set.public_key_len());
        assert_eq!(PublicKey::new(set.scheme(), key.as_bytes()).as_ref(), Ok(&key));
        assert_eq!(key.verifying_key().params(), Some(set));
    }
}

#[test]
fn typecodes_and_sizes_are_the_standards() {
    let shake = TreeParams::from_lms_typecodes(0x18, 0x0D).unwrap();
    assert_eq!(shake.to_string(), "LMS_SHAKE_M24_H25/LMOTS_SHAKE_N24_W1");
    assert_eq!(TreeParams::from_lms_typecodes(0x0A, 0x04), None);
    for (name, oid, len) in [
        ("XMSS-SHA2_10_256", Some(0x01), 2500),
        ("XMSS-SHAKE256_20_192", Some(0x15), 1732),
        ("XMSSMT-SHAKE_60/12_512", Some(0x20), 104_520),
        ("XMSSMT-SHA2_40/8_192", Some(0x25), 10_781),
        ("LMS_SHA256_M24_H25/LMOTS_SHA256_N24_W8", None, 4 + 1260),
        ("5/1, 5/1 ,5/1,5/1,5/1,5/1,5/1,5/1", None, 69_868),
    ] {
        let set = Params::named(name);
        assert_eq!((set.xmss_oid(), set.signature_len()), (oid, len), "{name}");
    }
}

#[test]
fn a_wrong_name_gets_its_cause() {
    for (name, error) in [
        ("", ParamsError::Syntax),
        ("10/4,", ParamsError::Syntax),
        ("10/4x", ParamsError::Syntax),
        ("LMS_SHA256_M32_H10", ParamsError::Syntax),
        ("XMSS-SHA2_20/2_256", ParamsError::Syntax),
        ("11/4", ParamsError::UnknownLms),
        ("266/4", ParamsError::UnknownLms),
        ("10/99999999999999999999", ParamsError::UnknownLms),
        ("XMSS-SHA2_12_256", ParamsError::UnknownXmss),
        ("XMSS-SHAKE256_10_512", ParamsError::UnknownXmss),
        ("LMS_SHA256_M32_H10/LMOTS_SHA256_N24_W4", ParamsError::MixedHashes),
        ("10/4,LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W4", ParamsError::MixedHashes),
        (&["5/8"; 9].join(","), ParamsError::Levels),
    ] {
        assert_eq!(name.parse::<Params>(), Err(error), "{name}");
    }
}

proptest! {
    #![proptest_config(hbs_testkit::seeded(2000))]

    #[test]
    fn whatever_parses_is_found_again_by_its_name(
        name in "(XMSS(MT)?-|LMS_|/LMOTS_|SHA2|SHAKE|256|_[MNHW]?|/|,| |[0-9]|10|20|é){0,12}",
    ) {
        if let Ok(set) = name.parse::<Params>() {
            prop_assert_eq!(set.to_string().parse(), Ok(set));
        }
    }
}

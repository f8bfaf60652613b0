//! Distinguished names as text.

use hbs_pki::x509::Name;
use proptest::prelude::*;

use crate::support::assert_says;

#[test]
fn a_name_is_read_as_people_write_it() {
    for (written, shown) in [
        ("CN=Release key,O=Example,C=DE", "CN=Release key,O=Example,C=DE"),
        (" cn = Release key , o=Example\r", "CN=Release key,O=Example"),
        (r"O=Example\, Inc.,CN=C\+\+", r"O=Example\, Inc.,CN=C\+\+"),
        (r"CN=a\\,O=b\\\,c", r"CN=a\\,O=b\\\,c"),
        (r"CN=\ padded\ ,O=a=b", r"CN=\ padded\ ,O=a=b"),
        ("OU=b+CN=a", "CN=a+OU=b"),
        ("2.5.4.3=Schlüssel 鍵", "CN=Schlüssel 鍵"),
        ("CN=a\nb\x1b[2J\u{9b}\u{202e}c", r"CN=a\0ab\1b[2J\c2\9b\e2\80\aec"),
    ] {
        assert_eq!(written.parse::<Name>().unwrap().to_string(), shown);
    }
}

#[test]
fn what_is_no_name_is_refused_with_its_cause() {
    for (written, cause) in [
        ("", "has no `=`"),
        ("O=Example, Inc.", "has no `=`"),
        ("/CN=a/O=b", "not by slashes"),
        ("CN=", "has no value"),
        ("XY=a", "no known attribute"),
        (r"CN=a\", "lone backslash"),
        (r"CN=a\zb", "not escaped"),
        (r"CN=a\4", "not escaped"),
        (r"CN=\ff", "cannot hold"),
        ("C=Germany", "two letters"),
        ("emailAddress=ü@example.com", "cannot hold"),
        (&format!("CN={}", "a".repeat(65)), "64 characters"),
        (&"DC=a,".repeat(1000), "4096 bytes"),
    ] {
        assert_says(written.parse::<Name>(), cause);
    }
}

proptest! {
    #![proptest_config(hbs_testkit::seeded(256))]

    #[test]
    fn any_value_is_shown_on_one_line_that_reads_back(value in prop::collection::vec(any::<char>(), 1..20)) {
        let escaped: String = String::from_iter(value).bytes().map(|byte| format!("\\{byte:02x}")).collect();
        let name: Name = format!("CN={escaped},O=Example").parse().unwrap();
        let shown = name.to_string();
        prop_assert!(!shown.contains(char::is_control), "{shown:?}");
        prop_assert_eq!(shown.parse::<Name>().unwrap(), name);
    }
}

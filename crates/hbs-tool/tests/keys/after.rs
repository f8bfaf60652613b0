//! `--after` with a key that has been split, on machines that keep nothing.

use crate::site::{Site, stderr};

/// `old` is a copy from between `k.sig` and the split, and `b.sig` is from the part split off.
fn split_site() -> Site {
    let site = Site::with_key("5/4");
    site.copy("m", "k");
    site.copy("m", "b");
    site.ok("sign --key k.key k");
    site.copy("k.key", "old");
    site.ok("key split --key k.key --count 8 --out b");
    site.ok("sign --key b.key b");
    site.forget_witnesses();
    site
}

#[test]
fn the_last_signature_of_each_part_refuses_a_copy_from_before_the_split() {
    for words in ["sign m", "key split --count 4 --out c"] {
        for after in ["--after k.sig --after b.sig", "--after b.sig --after k.sig"] {
            let site = split_site();
            site.says(&format!("{words} --key old {after}"), 3, "signature has index 24");
            assert_eq!(site.remaining("old"), 31);
            site.forget_witnesses();
            let said = stderr(&site.ok(&format!("{words} --key k.key {after}")));
            assert!(!said.contains("another part"));
        }
    }
}

/// The manual says so: a signature that is older than the copy shows nothing.
#[test]
fn an_older_signature_does_not_refuse_such_a_copy() {
    split_site().ok("sign --key old m --after k.sig");
}

#[test]
fn each_signature_has_its_own_file() {
    let site = split_site();
    site.ok("sign --key k.key k.pub --out last");
    let words = "sign --key k.key m --after b.sig --after last";
    site.says(words, 2, "--after last: the file that it signs is needed");
    site.says(&format!("{words} --after-file k.pub --after-file b"), 1, "--after b.sig");
    site.ok(&format!("{words} --after-file b --after-file k.pub"));
}

#[test]
fn advance_skips_past_the_highest_signature() {
    let site = Site::with_key("5/4");
    site.copy("k.key", "old");
    site.copy("m", "n");
    site.ok("key advance --key k.key --to 5");
    site.ok("sign --key k.key m n");
    site.forget_witnesses();
    let words = "key advance --key old --after n.sig --after m.sig --count 2";
    site.says(words, 0, "If a part was split off");
    assert_eq!(site.sign("old"), 9);
}

#[test]
fn advance_stays_out_of_a_part_that_the_witness_knows() {
    let site = split_site();
    site.sign("k.key");
    let old = site.json("key advance --key old --after b.sig --after m.sig");
    assert_eq!([&old["next_index"], &old["end_index"]], [2, 24]);
}

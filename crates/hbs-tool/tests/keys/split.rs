//! `hbs key split`.

use crate::site::{Site, stderr};

#[test]
fn the_parts_sign_disjoint_ranges_under_one_public_key() {
    let site = Site::with_key("5/4");
    site.sign("k.key");
    let split = site.json("key split --key k.key --count 12 --out b");
    assert_eq!([&split["kept"]["remaining"], &split["moved"]["remaining"]], [19, 12]);
    site.ok("key split --key b.key --count 2 --out c");
    assert_eq!(stderr(&site.ok("sign --key b.key m")), "");
    assert_eq!(["c.key", "b.key", "k.key", "c.key"].map(|key| site.sign(key)), [30, 21, 1, 31]);
    site.says("sign --key c.key m", 3, "used up");
    site.says("sign --key k.key m --after m.sig", 0, "another part of the key");
}

#[test]
fn a_copy_from_before_a_split_is_refused() {
    for count in [8, 32] {
        let site = Site::with_key("5/4");
        site.copy("k.key", "old");
        site.ok(&format!("key split --key k.key --count {count} --out b"));
        site.says("sign --key old m", 3, "before a split");
        site.says("key split --key old --count 8 --out c", 3, "before a split");
        // A machine that has seen only the part that was moved knows it too.
        site.forget_witnesses();
        assert_eq!(site.sign("b.key"), 32 - count);
        site.says("sign --key old m", 3, "older copy");
    }
}

#[test]
fn advancing_such_a_copy_keeps_it_out_of_the_moved_range() {
    let site = Site::with_key("5/4");
    site.copy("k.key", "old");
    site.ok("key split --key k.key --count 8 --out b");
    site.sign("k.key");
    site.says("key advance --key old --to 32", 2, "exactly 24");
    let old = site.json("key advance --key old");
    assert_eq!([&old["next_index"], &old["end_index"]], [1, 24]);
    assert_eq!([site.sign("old"), site.sign("b.key")], [1, 24]);
}

#[test]
fn several_levels_split_only_between_top_level_leaves() {
    let site = Site::with_key("5/4,5/4");
    site.sign("k.key");
    site.says("key split --key k.key --count 40 --out b", 2, "move 32 or 64 indices");
    site.says("key split --key k.key --count 1023 --out b", 2, "move 992 indices");
    site.ok("key split --key k.key --count 992 --out b");
    site.says("key split --key k.key --count 4 --out c", 2, "no unused one is left");
    assert_eq!([site.sign("k.key"), site.sign("b.key")], [1, 32]);
}

#[test]
fn a_split_that_cannot_be_done_loses_nothing() {
    let site = Site::with_key("5/4");
    for (words, text) in [
        ("--count 0 --out b", "from 1 to 32"),
        ("--count 33 --out b", "from 1 to 32"),
        ("--count 1 --out k", "already exists"),
        ("--count 1 --out absent/b", "absent/b.key"),
    ] {
        site.says(&format!("key split --key k.key {words}"), 2, text);
    }
    assert_eq!(site.remaining("k.key"), 32);
}

#[test]
fn keygen_warns_of_a_key_that_can_be_neither_split_nor_advanced() {
    const WARNING: &str = "neither split nor advanced";
    let site = Site::new();
    site.says(&format!("keygen --params {} --out k", ["10/1"; 8].join(",")), 0, WARNING);
    site.says("key split --key k.key --count 1024 --out b", 2, WARNING);
    site.says("key advance --key k.key --count 1", 2, WARNING);
    let divisible = format!("keygen --params {} --out seven", ["10/1"; 7].join(","));
    assert_eq!(stderr(&site.ok(&divisible)), "");
}

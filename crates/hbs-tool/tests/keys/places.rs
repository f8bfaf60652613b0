//! Keys in places that cannot hold them, and strange files in the place of a key's own.

use std::fs;

use crate::site::{Site, expect};

#[test]
fn a_fifo_in_the_place_of_a_keys_file_does_not_hang() {
    let site = Site::with_key("5/4");
    let fifo_at = |name: &str| {
        site.remove(name);
        site.fifo(name);
    };
    fifo_at("k.key.cache");
    site.start("key split --key k.key --count 1 --out b").end().expect(0, "");
    site.start("sign --key k.key m").end().expect(0, "k.key.cache is damaged; rebuilding");
    assert!(site.path("k.key.cache").is_file());

    let fingerprint = site.json("inspect k.pub")["fingerprint"].as_str().unwrap().to_owned();
    for name in [".k.key.lock", &format!("../state/{fingerprint}.witness")] {
        fifo_at(name);
        site.start("sign --key k.key m").end().expect(2, "not a regular file; remove it");
        site.start("inspect k.key").end().expect(0, "");
        site.remove(name);
    }
}

/// Runs a script that may mount things which only it sees. Returns false if this system forbids that.
#[cfg(target_os = "linux")]
#[track_caller]
fn with_private_mounts(site: &Site, script: &str, status: i32, text: &str) -> bool {
    let unshare = || {
        let mut command = site.program("unshare");
        command.args(["--map-root-user", "--mount"]);
        command
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        hbs_testkit::skip("`unshare --map-root-user --mount` does not work here");
        return false;
    }
    let shell = site.shell(script);
    expect(unshare().arg(shell.get_program()).args(shell.get_args()), status, text);
    true
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_only_or_bind_mounted_key_is_explained() {
    let site = Site::new();
    fs::create_dir(site.path("keys")).unwrap();
    site.ok("keygen --params 5/4 --out keys/k");
    let read_only = "mount --bind keys keys && mount -o remount,bind,ro keys";
    for (mount, text) in [
        (read_only, "is read-only. A signing key records"),
        (&format!("rm keys/.k.key.lock && {read_only}"), "is read-only. A signing key records"),
        ("mount --bind keys/k.key keys/k.key", "mount its folder instead"),
    ] {
        let script = format!("{mount} && hbs sign --key keys/k.key m");
        if !with_private_mounts(&site, &script, 2, text) {
            return;
        }
    }
    assert_eq!(site.remaining("keys/k.key"), 32);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_under_the_witness_costs_no_index() {
    let site = Site::with_key("5/4");
    let script = "cp -a ../state ../saved && mount -t tmpfs -o size=64k full ../state \
        && cp -a ../saved/. ../state && ! cat /dev/zero 2> /dev/null > ../state/filler \
        && hbs sign --key k.key m k.pub";
    if with_private_mounts(&site, script, 2, "nothing is signed without the witness") {
        assert_eq!(site.remaining("k.key"), 32);
    }
}

//! A key from its first signature to its last, reloaded each time.

use crate::import::site_with_fixtures;
use crate::site::{MESSAGE, Site, stderr};

#[test]
fn the_count_reaches_zero_exactly_when_signing_stops() {
    let site = Site::new();
    site.ok("keygen --params 5/4 --cache-levels 2 --out k");
    for index in 0..32 {
        assert_eq!(site.remaining("k.key"), 32 - index);
        let said = stderr(&site.ok("sign --key k.key m"));
        assert_eq!(site.index_of("m.sig"), index);
        assert_eq!(said.contains("running low"), (28..31).contains(&index), "{index}: {said}");
        assert_eq!(said.contains("now used up"), index == 31);
    }
    site.remove("m.sig");
    site.says("sign --key k.key m", 3, "used up");
    site.forget_witnesses();
    site.says("sign --key k.key m", 3, "used up");
    assert_eq!((site.remaining("k.key"), site.released().len()), (0, 0));
}

#[test]
fn a_reloaded_key_signs_across_subtrees_and_trees() {
    for engine in ["auto", "emu:2x2"] {
        for params in ["5/2,5/2", "XMSSMT-SHA2_20/4_256"] {
            let site = Site::new();
            site.ok(&format!(
                "keygen --params {params} --cache-levels 3 --engine {engine} --out k"
            ));
            for index in 0..38 {
                site.ok(&format!("sign --key k.key m --engine {engine}"));
                assert_eq!(site.index_of("m.sig"), index, "{params} on {engine}");
            }
        }
    }
}

#[test]
fn signatures_do_not_depend_on_cache_size_threads_or_engine() {
    for file in ["hash-sigs-two.prv", "xmssmt.sk"] {
        let files: Vec<_> = (0..36).map(|n| n.to_string()).collect();
        let run = |(levels, engine)| {
            let site = site_with_fixtures();
            files.iter().for_each(|file| site.write(file, file));
            site.ok(&format!("key import {file} --out k --cache-levels {levels} {engine}"));
            site.ok(&format!("sign --key k.key {engine} {}", files.join(" ")));
            files.iter().map(|file| site.read(&format!("{file}.sig"))).collect::<Vec<_>>()
        };
        let [first, others @ ..] =
            [(10, "--engine soft"), (0, "--threads 1"), (2, "--threads 2"), (5, "--threads 7")]
                .map(run);
        assert!(others.iter().all(|other| *other == first), "{file}");
    }
}

#[test]
fn many_files_take_one_reservation_or_none() {
    let site = Site::with_key("5/4");
    let files: Vec<_> = (0..20).map(|n| n.to_string()).collect();
    files.iter().for_each(|file| site.write(file, MESSAGE));
    let sign = format!("sign --key k.key {}", files.join(" "));
    let trace = stderr(&site.hbs(&sign).env("HBS_FAULT", "trace:0").output().unwrap());
    assert_eq!(trace.lines().filter(|l| l.contains("exchange") && l.ends_with("k.key")).count(), 1);
    assert_eq!(site.released(), (0..20).collect());
    site.says(&sign, 3, "12 signatures left and 20 are needed");
    assert_eq!(site.remaining("k.key"), 12);
}

#[test]
fn the_largest_signatures_verify() {
    for (params, length) in
        [(&["5/1"; 8].join(",")[..], 69_868), ("XMSSMT-SHA2_60/12_512", 104_520)]
    {
        let site = Site::with_key(params);
        site.sign("k.key");
        site.ok("verify --pub k.pub m");
        let signature = site.read("m.sig");
        assert_eq!(signature.len(), length);
        site.write("m.sig", [&signature[..], &[0]].concat());
        site.says("verify --pub k.pub m", 1, "length");
    }
}

#[test]
fn a_key_with_more_indices_than_a_u64_works() {
    let site = Site::with_key(&["10/1"; 7].join(","));
    assert_eq!(site.remaining("k.key"), u64::MAX);
    site.says("key split --key k.key --count 1 --out b", 2, &format!("move {}", (1u64 << 60) - 1));
    site.ok(&format!("key split --key k.key --count {} --out b", (1u64 << 60) - 1));
    assert_eq!([site.sign("k.key"), site.sign("b.key")], [0, 15 << 60]);
}

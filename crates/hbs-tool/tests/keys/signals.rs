//! A cancelled job loses few indices or none, and says what it has done.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::os::unix::process::ExitStatusExt;

use libc::{SIGHUP, SIGINT, SIGTERM};
use serde_json::Value;

use crate::running::{Ended, Running};
use crate::site::{MESSAGE, Site};

#[track_caller]
fn assert_stopped(ended: &Ended, signal: i32, text: &str) {
    assert_eq!(ended.status.signal(), Some(signal), "{}", ended.said);
    assert!(ended.said.contains(text), "it does not say `{text}`:\n{}", ended.said);
}

#[test]
fn a_cancelled_batch_loses_at_most_64_indices_and_lists_its_signatures() {
    let site = Site::with_key("5/1,5/1");
    let names: Vec<_> = (0..1000).map(|n| format!("f{n}")).collect();
    names.iter().for_each(|name| site.write(name, MESSAGE));
    site.endless("f70");
    let words = format!("sign --key k.key --json {}", names.join(" "));
    let batch = site.start(&words);
    batch.until_it_reads("f70");
    batch.signal("TERM");
    let ended = batch.end();

    assert_eq!(site.remaining("k.key"), 1024 - 128);
    assert_stopped(&ended, SIGTERM, "the first 70 of 1000 files are signed");
    assert!(ended.said.contains("indices 70 to 127 are skipped"));
    let result: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!(result["signatures"].as_array().unwrap().len(), 70);
    assert_eq!(site.released(), (0..70).collect());
    site.says(&words, 3, "896 signatures left and 1000 are needed");
    assert_eq!(site.sign("k.key"), 128);
}

#[test]
fn a_signal_ends_a_wait_or_a_build_at_once() {
    let site = Site::with_key("5/4");
    let mut piped = site.start("sign --key k.key - --out m.sig");
    piped.feed(&vec![0; 2 << 20]);
    piped.signal("TERM");
    assert_stopped(&piped.end_by_itself(), SIGTERM, "stopped by SIGTERM; no key was changed");

    let lock = File::open(site.path(".k.key.lock")).unwrap();
    lock.lock().unwrap();
    let mut waiting = site.start("sign --key k.key m");
    assert!(waiting.says("waiting for another signer"));
    waiting.signal("TERM");
    assert_stopped(&waiting.end(), SIGTERM, "no key was changed");
    assert_eq!(site.remaining("k.key"), 32);

    // The warning comes just before the trees are built, which would take days.
    let mut building = site.start("keygen --params 25/8,25/8,25/8,25/8 --threads 1 --out tall");
    assert!(building.says("warning"));
    building.signal("TERM");
    assert_stopped(&building.end(), SIGTERM, "no key was changed");
    assert!(!site.path("tall.key").exists());
}

#[test]
fn a_signal_ends_the_hashing_of_a_long_file_on_any_engine() {
    let site = Site::with_key("5/1");
    site.endless("endless");
    for engine in ["auto", "emu"] {
        let signer = site.start(&format!("sign --key k.key endless --engine {engine}"));
        signer.until_it_reads("endless");
        signer.signal("TERM");
        let ended = signer.end();
        assert_stopped(&ended, SIGTERM, "nothing was signed, and no index is lost");
        // The error came up through the driver, which wipes the device when it is dropped.
        assert_eq!(ended.said.contains("accelerator"), engine == "emu", "{}", ended.said);
    }
    assert_eq!(site.remaining("k.key"), 32);
}

#[test]
fn each_signal_is_taken_unless_it_is_ignored() {
    let site = Site::with_key("5/4");
    let start = |option: &str| {
        let mut command = site.program("env");
        command.args([option, env!("CARGO_BIN_EXE_hbs")]);
        let mut running = Running::start(command.args("sign --key k.key - --out s".split(' ')));
        running.feed(&vec![0; 2 << 20]);
        running
    };
    for (name, number) in [("INT", SIGINT), ("HUP", SIGHUP)] {
        let taken = start("--default-signal");
        taken.signal(name);
        assert_stopped(&taken.end_by_itself(), number, &format!("stopped by SIG{name}"));
        // As under `nohup`, or after `&` in a script.
        let ignored = start("--ignore-signal");
        ignored.signal(name);
        ignored.end().expect(0, "");
    }
}

/// Sends SIGTERM before each file operation in turn. `is_done` checks that the work is either whole
/// or not begun, and tells which.
fn at_every_operation(words: &str, is_done: impl Fn(&Site, &Ended) -> bool) {
    let template = Site::with_key("5/1");
    let mut outcomes = Vec::new();
    loop {
        let site = template.duplicate();
        let Some(paused) = site.pause(words, outcomes.len(), true) else { break };
        paused.signal("TERM");
        outcomes.push(is_done(&site, &paused.end()));
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false), "{outcomes:?}");
}

#[test]
fn a_cancelled_split_loses_nothing() {
    at_every_operation("key split --key k.key --count 8 --out b", |site, ended| {
        let is_done = site.path("b.key").exists();
        let moved = if is_done { site.remaining("b.key") } else { 0 };
        assert_eq!(site.remaining("k.key") + moved, 32);
        assert_eq!(String::from_utf8_lossy(&ended.stdout).contains("b.key: 8 remaining"), is_done);
        assert_eq!(ended.said.contains("no key was changed"), !is_done);
        is_done
    });
}

#[test]
fn a_cancelled_signature_is_written_or_costs_nothing() {
    at_every_operation("sign --key k.key m", |site, ended| {
        let is_done = site.released().len() == 1;
        assert_eq!(site.remaining("k.key"), 32 - u64::from(is_done));
        assert_eq!(ended.stdout.starts_with(b"m.sig: index 0\n"), is_done);
        is_done
    });
}

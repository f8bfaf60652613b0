//! What is signed: pipes, files that change, long files and batches, and what the JSON says of them.

use std::fs::{self, File};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::site::{MESSAGE, Site, expect, stderr};

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[test]
fn a_signer_that_waits_for_a_pipe_holds_no_lock() {
    let site = Site::with_key("5/4");
    let mut outer = site.start("sign --key k.key - --out outer.sig");
    outer.feed(&vec![0; 2 << 20]);
    let mut inner = site.start("sign --key k.key m");
    assert!(!inner.says("waiting for another signer"));
    inner.end().expect(0, "");
    outer.end().expect(0, "");

    let script =
        "(hbs sign --key k.key m >&2; tar c m m.sig) | tee b | hbs sign --key k.key - --out b.sig";
    expect(&mut site.shell(script), 0, "");
    assert_eq!(site.json("verify --pub k.pub b")["index"], 3);
}

#[test]
fn a_signer_that_waits_for_its_outputs_reader_holds_no_lock() {
    let site = Site::with_key("5/4");
    site.fifo("pipe");
    let first = site.start("sign --key k.key m --out pipe");
    crate::running::wait_until("it has signed", || site.remaining("k.key") == 31);
    site.start("sign --key k.key m").end().expect(0, "");
    site.write("piped.sig", site.read("pipe"));
    first.end().expect(0, "");
    assert_eq!(site.released(), [0, 1].into());
}

#[test]
fn only_a_long_pipe_needs_a_temporary_folder() {
    let site = Site::with_key("5/4");
    site.write("long", vec![1; 1 << 20]);
    let run = |script: &str, status, text| {
        expect(site.shell(script).env("TMPDIR", site.path("absent")), status, text);
    };
    run("cat long | hbs sign --key k.key - --out long.sig", 2, "set TMPDIR");
    run("cat m | hbs sign --key k.key - --out m.sig", 0, "");
    assert_eq!(site.index_of("m.sig"), 0);
    // A file as standard input is read from where the shell has left it.
    site.write("both", [b"first line\n", &site.read("long")[..]].concat());
    run("{ read -r line; hbs sign --key k.key - --out long.sig; } < both", 0, "");
    site.ok("verify --pub k.pub long");
}

#[test]
fn empty_standard_input_gets_a_warning() {
    let site = Site::with_key("5/4");
    site.write("empty", "");
    for feed in ["true |", "< empty", "< /dev/null"] {
        let script = format!("{feed} hbs sign --key k.key - --out empty.sig --json");
        let output = expect(&mut site.shell(&script), 0, "standard input is empty");
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(result["warnings"][0].as_str().unwrap().contains("is empty"));
    }
    assert_eq!(stderr(&site.ok("sign --key k.key empty")), "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_shrinks_while_it_is_read_is_not_signed() {
    let site = Site::with_key("5/4");
    site.endless("endless");
    let signer = site.start("sign --key k.key endless");
    signer.until_it_reads("endless");
    site.write("endless", "rebuilt");
    signer.end().expect(2, "changed while it was read");
    assert!(!site.path("endless.sig").exists());
    assert_eq!(site.remaining("k.key"), 32);
}

#[test]
#[cfg(target_os = "linux")]
fn a_change_that_keeps_length_and_date_is_seen_too() {
    use std::os::unix::fs::FileExt;
    const LEN: u64 = 256 << 20;
    let edits: [fn(&Site); 2] = [
        |site| {
            File::options()
                .write(true)
                .open(site.path("big"))
                .unwrap()
                .write_all_at(b"x", 0)
                .unwrap()
        },
        |site| {
            File::create(site.path("new")).unwrap().set_len(LEN).unwrap();
            fs::rename(site.path("new"), site.path("big")).unwrap();
        },
    ];
    for edit in edits {
        let site = Site::with_key("5/4");
        File::create(site.path("big")).unwrap().set_len(LEN).unwrap();
        let date = site.path("big").metadata().unwrap().modified().unwrap();
        let signer = site.start("sign --key k.key big");
        signer.until_it_reads("big");
        edit(&site);
        File::open(site.path("big")).unwrap().set_modified(date).unwrap();
        signer.end().expect(2, "changed while it was read");
    }
}

#[test]
fn the_json_names_each_message_and_the_key() {
    const PIECE: usize = 256 << 10;
    // Long messages are hashed on several threads, in pieces.
    let lengths = [0, PIECE - 1, PIECE, PIECE + 1, 40 * PIECE + 5];
    for params in ["5/4,5/4", "XMSSMT-SHAKE256_20/4_192"] {
        let site = Site::with_key(params);
        let names = lengths.map(|length| length.to_string());
        let mut expected = Vec::new();
        for (index, (name, length)) in names.iter().zip(lengths).enumerate() {
            let message = hbs_testkit::bytes(1, length);
            site.write(name, &message);
            expected.push(json!({
                "file": name, "signature": format!("{name}.sig"), "index": index,
                "sha256": sha256(&message),
            }));
        }
        let result = site.json(&format!("sign --key k.key {}", names.join(" ")));
        assert_eq!(result["signatures"], json!(expected));
        assert_eq!(result["fingerprint"], site.json("inspect k.pub")["fingerprint"]);
        assert_eq!(result["warnings"], json!([]));
        names.iter().for_each(|name| drop(site.ok(&format!("verify --pub k.pub {name}"))));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_batch_that_fails_lists_its_signatures() {
    let site = Site::with_key("5/4");
    // That file opens, and fails when it is read.
    std::os::unix::fs::symlink("/proc/self/mem", site.path("bad")).unwrap();
    let words = "sign --key k.key m bad k.pub";
    let text = site.says(words, 2, "the reserved indices 1 to 2 are skipped");
    assert_eq!(text.stdout, b"m.sig: index 0\n");
    let result = site.says(&format!("{words} --json"), 2, "only the first 1 of 3 files are signed");
    let result: Value = serde_json::from_slice(&result.stdout).unwrap();
    let made = json!({ "file": "m", "signature": "m.sig", "index": 3, "sha256": sha256(MESSAGE) });
    assert_eq!([&result["status"], &result["signatures"]], [&json!(2), &json!([made])]);
    assert_eq!((site.index_of("m.sig"), site.remaining("k.key")), (3, 26));
}

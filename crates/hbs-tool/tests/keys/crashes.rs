//! Failures and kills at every file operation, random kills, and races.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::process::Output;
use std::thread;
use std::time::Instant;

use crate::site::{MESSAGE, Site, expect, stderr};

/// Calls `attempt` with a runner that injects a fault at one operation, for every operation and
/// every kind of fault, with and without unnamed temporary files.
fn at_every_operation(attempt: impl Fn(&dyn Fn(&Site, &str) -> Output, bool)) {
    for (mode, named) in [("kill", false), ("kill", true), ("error", true), ("full", false)] {
        let struck = std::cell::Cell::new(true);
        let mut operations = 0;
        while struck.get() {
            let run = |site: &Site, words: &str| {
                let mut command = site.hbs(words);
                command.env("HBS_FAULT", format!("{mode}:{operations}"));
                let output =
                    command.envs(named.then_some(("HBS_FAULT_NAMED", "1"))).output().unwrap();
                struck.set(stderr(&output).contains("fault: "));
                let allowed = if struck.get() { &[0, 2, 137][..] } else { &[0] };
                let status = output.status.code().unwrap();
                assert!(allowed.contains(&status), "{mode}:{operations}: {}", stderr(&output));
                output
            };
            attempt(&run, named && mode == "kill");
            operations += 1;
        }
        assert!(operations > 15, "only {operations} operations were seen");
    }
}

#[test]
fn signing_survives_a_fault_at_every_operation() {
    let site = Site::with_key("5/1,5/1,5/1");
    let round = std::cell::Cell::new(0);
    at_every_operation(|run, may_litter| {
        let n = round.replace(round.get() + 1);
        // One output is new and one is replaced, and the cache has to be written.
        let files = [format!("{n}a"), format!("{n}b")];
        files.iter().for_each(|file| site.write(file, MESSAGE));
        site.ok(&format!("sign --key k.key m --out {n}b.sig"));
        let replaced = site.index_of(&format!("{n}b.sig"));
        site.remove("k.key.cache");

        let output = run(&site, &format!("sign --key k.key {}", files.join(" ")));

        let [a, b] = files.map(|file| {
            let signature = format!("{file}.sig");
            site.path(&signature).exists().then(|| site.index_of(&signature))
        });
        assert!(a.is_none_or(|a| a > replaced) && b >= Some(replaced));
        assert!(!output.status.success() || a.is_some() && b > a, "success without signatures");
        // Where files cannot be unnamed, a kill leaves a hidden one. Elsewhere any is whole.
        for name in site.names().iter().filter(|name| name.starts_with(".hbs-")) {
            assert!(may_litter || Some(site.index_of(name)) > a);
            site.remove(name);
        }
    });
    assert!(site.sign("k.key") >= site.released().len() as u64 - 1);
    assert!(!site.names().iter().any(|name| name.starts_with(".k.key.tmp")), "a stale key is left");
}

#[test]
fn a_split_never_doubles_an_index() {
    at_every_operation(|run, _| {
        let site = Site::with_key("5/1");
        let output = run(&site, "key split --key k.key --count 8 --out b");
        let done = output.status.success();
        let kept = site.remaining("k.key");
        if output.status.code() == Some(2) {
            assert_eq!(stderr(&output).contains("given up its indices 24 to 31"), kept == 24);
            if kept == 24 && stderr(&output).contains("witness") {
                assert!(site.path("b.key").exists(), "the witness's trouble cost the indices");
            }
        }
        let has_moved_key = ["b.key", ".b.key.tmp"]
            .iter()
            .any(|name| hbs_keys::KeyInfo::read(&site.path(name)).is_ok());
        assert!(kept == 24 || kept == 32 && !has_moved_key && !done);
        assert_eq!(site.sign("k.key"), 0);
        if done || site.path("b.key").exists() {
            assert_eq!(site.sign("b.key"), 24);
        }
    });
}

#[test]
fn keygen_leaves_a_whole_key_or_none() {
    at_every_operation(|run, _| {
        let site = Site::new();
        let done = run(&site, "keygen --params 5/1 --out k").status.success();
        if !site.path("k.key").exists() {
            assert!(!done && !site.path("k.pub").exists());
            return;
        }
        if !done && !site.path("k.pub").exists() {
            site.write("k.pub", site.ok("pubkey k.key").stdout);
        }
        assert_eq!(site.sign("k.key"), 0);
    });
}

#[test]
fn short_writes_are_completed() {
    let site = Site::new();
    for words in ["keygen --params 5/4 --out k", "sign --key k.key m"] {
        expect(site.hbs(words).env("HBS_FAULT", "short:0"), 0, "fault: write");
    }
    assert_eq!(site.index_of("m.sig"), 0);
    assert_eq!(stderr(&site.ok("sign --key k.key m")), "");
}

/// A kill cannot show a missing sync, so this reads the order off the operations themselves.
#[test]
fn key_then_witness_then_record_then_signature_each_synced_with_its_folder() {
    let site = Site::with_key("5/4");
    let trace = stderr(&expect(site.hbs("sign --key k.key m").env("HBS_FAULT", "trace:0"), 0, ""));
    let steps: Vec<_> = trace
        .lines()
        .filter_map(|line| line.strip_prefix("fault: ")?.split_once(' '))
        .filter(|(operation, _)| ["write", "sync", "publish", "exchange"].contains(operation))
        .map(|(operation, path)| format!("{operation} {}", path.rsplit(['.', '/']).next().unwrap()))
        .collect();
    assert_eq!(
        steps.join(", "),
        "write witness, sync witness, publish witness, \
         write key, sync key, publish key, exchange key, sync work, \
         exchange witness, sync state, \
         write record, sync record, sync state, \
         write sig, sync sig, publish sig, sync work"
    );
}

/// The kernel itself cuts the write short here: first the key's, and then only the signature's.
#[test]
fn a_file_size_limit_loses_neither_the_key_nor_half_a_signature() {
    let site = Site::with_key("5/4");
    for (blocks, remaining) in [(0, 32), (1, 31)] {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; hbs sign --key k.key m");
        expect(&mut site.shell(&script), 2, "cannot write");
        assert_eq!(site.remaining("k.key"), remaining);
        assert!(site.released().is_empty());
    }
    assert_eq!(site.sign("k.key"), 1);
}

#[test]
fn a_read_only_folder_spends_nothing() {
    let site = Site::new();
    let keys = site.path("keys");
    let out = site.path("out");
    let folders = [&keys, &out, &site.state()];
    // Permissions do not bind root, who therefore runs a copy of the program as nobody.
    let user = (site.path("m").metadata().unwrap().uid() == 0).then_some(65534);
    let program = site.path("hbs");
    expect(site.program("cp").arg(env!("CARGO_BIN_EXE_hbs")).arg(&program), 0, "");
    fs::set_permissions(site.root.path(), Permissions::from_mode(0o755)).unwrap();
    for folder in folders {
        fs::create_dir(folder).unwrap();
        chown(folder, user, None).unwrap();
    }
    let run = |words: &str, status, text| {
        let mut command = site.program(&program);
        user.map(|user| command.uid(user));
        expect(command.args(words.split(' ')), status, text);
    };

    run("keygen --params 5/4 --out keys/k", 0, "");
    let sign = "sign --key keys/k.key m --out out/m.sig";
    for (folder, text) in folders.into_iter().zip(["k.key", "m.sig", "without the witness"]) {
        fs::set_permissions(folder, Permissions::from_mode(0o555)).unwrap();
        run(sign, 2, text);
        fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
        assert_eq!(site.remaining("keys/k.key"), 32);
        assert!(!site.path("out/m.sig").exists());
    }
    // Signing as root leaves the key with its owner.
    site.ok(sign);
    run(sign, 0, "");
}

#[test]
fn a_thousand_random_kills_reuse_nothing() {
    let site = Site::with_key("5/1,5/1,5/1");
    let mut kills = 0;
    let mut runs = 0;
    let started = Instant::now();
    site.sign("k.key");
    // The delays follow the machine's speed, so that most runs are killed and some finish.
    let mut span = started.elapsed();
    while kills < 1000 {
        runs += 1;
        let mut child = site.hbs(&format!("sign --key k.key m --out {runs}.sig")).spawn().unwrap();
        thread::sleep(span * u32::from(hbs_testkit::bytes(runs, 1)[0]) / 256);
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        if output.status.code().is_some() {
            assert!(output.status.success(), "{}", stderr(&output));
            span = span.mul_f32(0.9);
        } else {
            kills += 1;
            span = span.mul_f32(1.01);
        }
    }
    let released = site.released();
    assert!(released.len() > 20, "the kills came too early to test anything");
    assert!(Some(&site.sign("k.key")) > released.last());
    let left: Vec<_> = site.names().into_iter().filter(|name| name.starts_with(".hbs-")).collect();
    assert!(left.is_empty() || !cfg!(target_os = "linux"), "{left:?}");
}

#[test]
fn sixteen_racing_signers_take_turns() {
    let site = Site::with_key("5/2,5/2");
    symlink("k.key", site.path("link.key")).unwrap();
    thread::scope(|scope| {
        for racer in 0..16 {
            let site = &site;
            scope.spawn(move || {
                let key = ["k.key", "link.key"][racer % 2];
                for round in 0..5 {
                    let mut sign =
                        site.hbs(&format!("sign --key {key} m --out {racer}-{round}.sig"));
                    // Some are other users, with witnesses of their own.
                    expect(
                        sign.env("HBS_STATE_DIR", site.state().join((racer % 3).to_string())),
                        0,
                        "",
                    );
                }
            });
        }
    });
    assert_eq!(site.released(), (0..80).collect());
}

#[test]
fn of_racing_copies_only_one_signs() {
    let site = Site::with_key("5/4");
    (0..16).for_each(|racer| site.copy("k.key", &format!("{racer}.key")));
    let start = |racer| site.hbs(&format!("sign --key {racer}.key m --out {racer}.sig")).spawn();
    let racers: Vec<_> = (0..16).map(|racer| start(racer).unwrap()).collect();
    let mut statuses: Vec<_> =
        racers.into_iter().map(|racer| racer.wait_with_output().unwrap().status.code()).collect();
    statuses.sort();
    assert_eq!(statuses, [&[Some(0)][..], &[Some(3); 15]].concat());
    assert_eq!(site.released().len(), 1);
}

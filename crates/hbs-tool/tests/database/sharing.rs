//! `hbs key share`, and signing with what it has shared.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use hbs_core::SoftEngine;
use hbs_keys::Custody;
use hbs_keys::record::Description;
use hbs_keys::shared::SharedKey;
use hbs_postgres::Database;
use hbs_testdb::without_pg_variables;
use serde_json::json;

use crate::proxy::{Fault, Proxy, contains};
use crate::site::{expect, stderr};
use crate::team::{Team, share_words};

#[test]
#[ignore = "needs PostgreSQL"]
fn every_command_takes_a_shared_key_and_the_database_never_sees_the_seed() {
    let mut team = Team::new("5/2,5/2");
    let sent = Arc::new(Mutex::new(Vec::<u8>::new()));
    let proxy = Proxy::new(&team.server, {
        let sent = Arc::clone(&sent);
        move |transaction| {
            sent.lock().unwrap().extend(transaction);
            Fault::None
        }
    });
    team.url = proxy.url();
    expect(&mut team.operator(&share_words(33)), 2, "only between top-level leaves");
    assert!(!team.site.path("ci.key").exists());
    team.share(32);
    let key = team.site.read("ci.key");
    expect(&mut team.operator(&format!("{} --label more", share_words(96))), 0, "");
    assert_eq!([team.site.remaining("k.key"), team.remaining()], [896, 128]);

    let first = expect(&mut team.runner("sign --key ci.key m"), 0, "");
    assert_eq!(stderr(&first), "", "a new runner has nothing to rebuild or to warn of");
    team.site.ok("verify --pub ci.key m");
    let image = team.json("image sign --key ci.key --after m.sig --version 1 --out image.bin m");
    assert_eq!([&image["index"], &image["remaining"]], [993, 126]);
    expect(&mut team.runner("key log --key k.pub m.sig image.bin"), 0, "");

    // A batch goes on from one range into the next, and is refused whole if it cannot fit.
    let names: Vec<_> = (0..127).map(|number| format!("f{number}")).collect();
    names.iter().for_each(|name| team.site.copy("m", name));
    expect(team.runner("sign --key ci.key").args(&names), 3, "nothing was spent");
    expect(team.runner("sign --key ci.key").args(&names[1..]), 0, "hbs key share");
    assert!(team.site.released().into_iter().eq((896..1024).filter(|&index| index != 993)));
    team.cannot_sign(3, "hbs key share");
    assert_eq!(team.json("key log --key ci.key")["gaps"], json!([]));
    let parts = team.json("key parts --key ci.key");
    assert_eq!(
        [&parts["parts"][1]["label"], &parts["parts"][1]["remaining"]],
        [&json!("more"), &json!(0)]
    );

    assert_eq!(team.site.read("ci.key"), key);
    // A key file ends with `SEED ‖ I ‖ checksum`.
    let file = team.site.read("k.key");
    let seed = &file[file.len() - 80..][..32];
    let sent = sent.lock().unwrap();
    assert!(contains(&sent, "hbs.caches") && !contains(&sent, seed));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn certificates_and_envelopes_are_signed_and_found_on_record() {
    let team = Team::sharing("5/2", 16);
    for words in [
        "cert root --key ci.key --subject CN=Root --days 1 --out root.crt",
        "cert request --key ci.key --subject CN=Leaf --out leaf.csr --after root.crt",
        "cert issue --key ci.key --issuer root.crt --request leaf.csr --days 1 --out leaf.crt",
        "sign --key ci.key --format cms --cert leaf.crt m",
        "sign --key ci.key --format cose m --after m.p7s",
    ] {
        expect(&mut team.runner(words), 0, "");
    }
    let found = team.json("key log --key ci.key root.crt leaf.csr leaf.crt m.p7s m.cose");
    let names = found["checked"].as_array().unwrap().iter().map(|it| &it["entry"]["name"]);
    assert_eq!(names.collect::<Vec<_>>(), ["root.crt", "leaf.csr", "leaf.crt", "m", "m"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shared_key_comes_from_a_variable_or_a_pipe_and_keeps_its_passphrase() {
    let team = Team::new("XMSSMT-SHA2_20/4_192");
    team.site.write("secret", "open sesame");
    team.site.ok("key passphrase --key k.key --new-passphrase-file secret");
    team.share(1 << 15);
    team.cannot_sign(2, "passphrase");
    let key = String::from_utf8(team.site.read("ci.key")).unwrap();
    for script in [
        "hbs sign --key env:KEY m --out variable.sig && hbs inspect env:KEY && hbs pubkey env:KEY",
        "echo \"$KEY\" | hbs sign --key /dev/stdin m --out pipe.sig",
        "HBS_STATE_DIR=m/none hbs sign --key env:KEY m --out no-folder.sig",
    ] {
        let mut shell = team.site.shell(script);
        without_pg_variables(&mut shell).env("HBS_DATABASE_URL", &team.url);
        expect(shell.env("KEY", key.trim()).env("HBS_PASSPHRASE", "open sesame"), 0, "");
    }
    assert_eq!(team.site.released().len(), 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_old_copy_cannot_share_what_the_database_has_held() {
    let team = Team::new("5/2");
    team.site.copy("k.key", "old.key");
    team.share(8);
    let again = "key share --key old.key --count 12 --out other";
    expect(&mut team.operator(again), 3, "older copy");
    expect(&mut team.runner(again), 3, "has already held");
    team.json("key recover --key ci.key --retire");
    expect(&mut team.runner(again), 3, "has already held");
    assert!(!team.site.path("other.key").exists());
    assert_eq!(team.site.remaining("k.key"), 24);
    expect(&mut team.operator("key share --key k.key --count 1 --out old"), 2, "already exists");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_share_that_was_cut_is_finished_by_repeating_it() {
    let mut team = Team::new("5/2");
    let direct = team.url.clone();
    let cut = |team: &mut Team, fault| {
        let proxy = Proxy::breaking(&team.server, "INSERT INTO hbs.ranges", fault);
        team.url = proxy.url();
        expect(&mut team.operator(&share_words(4)), 2, "run the same command again");
        team.url = direct.clone();
    };
    for (fault, shared) in [(Fault::LoseCommit, 4), (Fault::LoseAnswer, 8)] {
        cut(&mut team, fault);
        assert_eq!(team.site.remaining("k.key"), 32 - shared);
        assert!(stderr(&team.share(4)).contains("an earlier share"));
        assert_eq!([team.site.remaining("k.key"), team.remaining()], [32 - shared, shared]);
    }

    // The indices may have signed since, so neither another database nor a recovered one gets them.
    cut(&mut team, Fault::LoseAnswer);
    team.url = team.server.url("postgres");
    team.share(4);
    assert_eq!(team.sign("elsewhere"), 16);
    team.url = direct.clone();
    team.sql("DELETE FROM hbs.ranges WHERE first_index = 20");
    team.json("key recover --key ci.key --retire");
    team.share(4);
    assert_eq!(team.sign("recovered"), 12);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_share_that_is_killed_at_any_file_operation_doubles_no_index() {
    let team = Team::sharing("10/2", 1);
    for operation in 0.. {
        let mut share = team.operator(&share_words(2));
        let status = share.env("HBS_FAULT", format!("kill:{operation}")).output().unwrap().status;
        let lowest = team.sql("SELECT min(first_index) FROM hbs.ranges").parse().unwrap();
        assert!(team.site.remaining("k.key") <= lowest);
        team.share(2);
        if status.success() {
            assert!(operation > 10);
            break;
        }
    }
    // Only a kill between the key file's write and the record's loses indices.
    assert!(1024 - team.site.remaining("k.key") - team.remaining() <= 20);
    team.sign("sound");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_cache_is_rebuilt_once_and_another_child_is_never_signed() {
    let team = Team::sharing("5/2,5/2", 64);
    for damage in ["UPDATE hbs.caches SET cache = substr(cache, 2)", "DELETE FROM hbs.caches"] {
        team.sql(damage);
        expect(&mut team.runner("sign --key ci.key m"), 0, "rebuilding");
        assert_eq!(stderr(&expect(&mut team.runner("sign --key ci.key m"), 0, "")), "");
    }
    assert_eq!(team.sql("SELECT tree FROM hbs.caches"), "30");

    team.sql("UPDATE hbs.child_commitments SET digest = sha256(digest)");
    team.cannot_sign(3, "another tree");
    assert_eq!(team.sign("next-tree"), 992);
    assert_eq!(team.sql("SELECT tree FROM hbs.caches"), "31");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shared_key_signs_while_a_key_file_holds_the_witness() {
    let team = Team::sharing("5/2", 16);
    let _locked = Custody::new(team.site.state()).open(&team.site.path("k.key")).unwrap();
    expect(&mut team.operator("sign --key ci.key --lock-timeout 0.1 m"), 0, "without a witness");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_runner_does_not_wait_for_another_that_is_hashing() {
    /// An empty message, during whose reading another runner signs.
    struct Slow<'a>(Option<&'a Team>);
    impl Read for Slow<'_> {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            if let Some(team) = self.0.take() {
                assert_eq!(team.sign("meanwhile"), 17);
                // The hashing runner's idle connection is closed too, and it must make another.
                team.sql(
                    "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                     WHERE application_name = 'hbs'",
                );
            }
            Ok(0)
        }
    }
    let team = Team::sharing("5/2", 16);
    let path = team.site.path("ci.key");
    let key = SharedKey::read(&path).unwrap();
    let database = Database::new(&team.url).unwrap();
    let pool = Custody::new(team.site.state()).pool(&key.info().public, &path, database);
    let mut signer = pool.signer(&key, SoftEngine::new(), None).unwrap();
    let name = "'); DROP TABLE hbs.keys; --\0\n\u{1b}[2J\u{202e}";
    assert_eq!(signer.sign(Slow(Some(&team)), &Description::named(name)).unwrap().index, 16);

    let log = team.json("key log --key ci.key");
    assert_eq!(log["signatures"][0]["name"], name.replace('\0', "\u{FFFD}"));
    let text = String::from_utf8(expect(&mut team.runner("key log --key ci.key"), 0, "").stdout);
    assert!(text.unwrap().contains("--\u{FFFD}\\n\\u{1b}[2J\\u{202e}\n"));
}

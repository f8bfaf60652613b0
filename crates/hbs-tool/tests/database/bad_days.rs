//! Each failure of the database gives status 2 in time, with its cause and without the password.

use std::os::unix::net::UnixListener;
use std::thread;
use std::time::{Duration, Instant};

use crate::proxy::{Fault, Proxy};
use crate::site::{expect, stderr};
use crate::team::{Team, share_words};

const PASSWORD: &str = "correct-horse";
/// Far below the default of ten seconds, and far above the one second that the tests set.
const PATIENCE: Duration = Duration::from_secs(8);

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_is_taken_in_each_usual_form_and_never_shown() {
    let mut team = Team::sharing("5/2", 16);
    team.sql(&format!("CREATE ROLE ci LOGIN SUPERUSER PASSWORD '{PASSWORD}'"));
    team.server.write("pg_hba.conf", "local all ci scram-sha-256\nlocal all all trust\n").unwrap();
    team.server.restart().unwrap();
    let host = team.server.socket_folder().display().to_string();

    team.url = team.server.url_as("ci", "keys");
    team.cannot_sign(2, "password");
    expect(team.runner("sign --key ci.key m").env("PGPASSWORD", PASSWORD), 0, "");
    team.url = format!("host={host} dbname=keys user=ci password='{PASSWORD}'\n");
    team.sign("pairs");
    let url = team.server.url_as(&format!("ci:{PASSWORD}"), "keys");
    team.url.clear();
    team.cannot_sign(2, "HBS_DATABASE_URL");
    expect(team.runner("sign --key ci.key m --database").arg(&url), 0, "");

    for (url, cause) in [
        (url.replace(PASSWORD, &format!("{PASSWORD}2")), "refused the login"),
        (url.replace(PASSWORD, &format!("@{PASSWORD}")), "%40"),
        (url.replace("/keys", "/absent"), "does not exist"),
        (url.replace("/keys", "/postgres"), "does not know this key"),
        (url.replace("postgresql:", "mysql:"), "neither a postgresql:// URL"),
        (format!("{url}&sslmode=maybe"), "sslmode is"),
        (format!("{url}&unknown={PASSWORD}"), "an option is unknown"),
    ] {
        team.url = url;
        let output = team.cannot_sign(2, cause);
        assert!(!stderr(&output).contains(PASSWORD), "{}", stderr(&output));
    }
    let help = expect(&mut team.runner("sign --help"), 0, "");
    assert!(!String::from_utf8(help.stdout).unwrap().contains(PASSWORD));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_cannot_keep_a_commit_spends_nothing() {
    let mut team = Team::sharing("5/2", 16);
    let refuses = |team: &Team, cause| {
        team.cannot_sign(2, cause);
        expect(&mut team.operator(&share_words(4)), 2, cause);
    };
    team.server.stop().unwrap();
    refuses(&team, "cannot be reached");

    team.server.configure("fsync = off").unwrap();
    team.server.start().unwrap();
    refuses(&team, "fsync off");

    team.server.configure("fsync = on\ndefault_transaction_read_only = on").unwrap();
    team.server.restart().unwrap();
    refuses(&team, "read-only");

    team.server.configure("default_transaction_read_only = off").unwrap();
    team.server.restart().unwrap();
    team.sql("UPDATE hbs.version SET version = 2");
    refuses(&team, "upgrade hbs");
    team.sql("UPDATE hbs.version SET version = 1");
    assert_eq!([team.remaining(), team.site.remaining("k.key")], [16, 16]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_full_disk_withholds_the_signature() {
    let team = Team::sharing("5/2", 16);
    // The trigger raises the error that the server gives when it cannot extend a table.
    team.sql(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN RAISE disk_full USING MESSAGE = ''No space left on device''; END';
         CREATE TRIGGER fail BEFORE INSERT ON hbs.signatures EXECUTE FUNCTION fail()",
    );
    team.cannot_sign(2, "has a full disk");
    team.sql("DROP TRIGGER fail ON hbs.signatures");
    assert_eq!(team.sign("next"), 17);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_slow_server_is_given_up_in_time() {
    let mut team = Team::sharing("5/2", 16);
    let silent = team.site.root.path().display().to_string();
    let _never_accepts = UnixListener::bind(format!("{silent}/.s.PGSQL.5432")).unwrap();
    let proxy = Proxy::breaking(&team.server, "hbs.version", Fault::Stall);
    // Every commit waits for a synchronous replica that does not exist.
    team.server.configure("synchronous_standby_names = absent").unwrap();
    team.server.restart().unwrap();
    for url in [format!("postgresql:///keys?host={silent}"), proxy.url(), team.url.clone()] {
        team.url = format!("{url}&connect_timeout=1");
        let start = Instant::now();
        // The server itself ends the stalled transaction, which may come first.
        let output = team.cannot_sign(2, "the database keys");
        assert!(url == proxy.url() || stderr(&output).contains("did not answer within 1 s"));
        assert!(start.elapsed() < PATIENCE);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_replica_was_not_awaited_burns_its_index() {
    let mut team = Team::sharing("5/2", 16);
    team.server.configure("synchronous_standby_names = absent").unwrap();
    team.server.restart().unwrap();
    let mut runner = team.runner("sign --key ci.key m").spawn().unwrap();
    let cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    while team.sql(cancel).is_empty() && runner.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(50));
    }
    let output = runner.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(stderr(&output).contains("may lack the commit"), "{}", stderr(&output));
    assert_eq!(team.remaining(), 15);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_cut_commit_releases_nothing_and_a_lost_answer_burns_the_index() {
    let mut team = Team::sharing("5/2,5/2", 32);
    let direct = team.url.clone();
    for (statement, fault, burnt) in [
        ("UPDATE hbs.ranges", Fault::LoseCommit, 0),
        ("UPDATE hbs.ranges", Fault::Stall, 0),
        ("UPDATE hbs.ranges", Fault::LoseAnswer, 1),
        ("INSERT INTO hbs.child_commitments", Fault::LoseCommit, 1),
        ("INSERT INTO hbs.signatures", Fault::LoseCommit, 1),
        ("INSERT INTO hbs.signatures", Fault::LoseAnswer, 1),
    ] {
        let before = team.remaining();
        let proxy = Proxy::breaking(&team.server, statement, fault);
        team.url = proxy.url();
        team.cannot_sign(2, "The commit may have happened");
        team.url = direct.clone();
        assert_eq!(before - team.remaining(), burnt, "{statement}: {fault:?}");
    }
    assert_eq!(team.sign("next"), 992 + 4);
}

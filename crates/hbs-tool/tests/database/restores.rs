//! A database that has gone back in time is refused, and the manual's remedy ends the refusal.

use hbs_testdb::{Server, output};

use crate::site::expect;
use crate::team::{Team, share_words};

/// A team with 64 shared indices, of which one has signed.
fn team() -> Team {
    let team = Team::sharing("5/2,5/2", 64);
    team.sign("first");
    team
}

fn dump(team: &Team, options: &[&str]) {
    let mut dump = team.server.client("pg_dump");
    dump.args(options).args(["--dbname", &team.url, "--file"]).arg(team.site.path("dump.sql"));
    output(&mut dump).unwrap();
}

fn restore(team: &Team) {
    let mut psql = team.server.client("psql");
    psql.args(["-Xq", "--set=ON_ERROR_STOP=1", "--dbname", &team.url, "--file"]);
    output(psql.arg(team.site.path("dump.sql"))).unwrap();
}

fn promote(replica: &Server) {
    assert_eq!(replica.sql("postgres", "SELECT pg_promote()").unwrap(), "t");
}

/// Everything is refused until the ranges are retired, and then signing resumes with new indices.
#[track_caller]
fn refuses_until_recovered(team: &Team, sign: &str, round: u32) {
    team.cannot_sign(3, sign);
    assert!(team.json("inspect ci.key")["may_not_sign"].as_str().unwrap().contains(sign));
    let before = team.site.remaining("k.key");
    expect(&mut team.operator(&share_words(64)), 3, "hbs key recover --retire");
    assert_eq!(team.site.remaining("k.key"), before);

    expect(&mut team.operator("key recover --key ci.key --retire"), 0, "");
    team.cannot_sign(3, "hbs key share");
    team.share(64);
    assert_eq!(team.sign(&format!("resumed-{round}")), before - 64);
    team.site.released();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_restored_dump_is_refused() {
    let mut team = team();
    dump(&team, &["--clean"]);
    team.sign("forgotten-0");
    restore(&team);
    expect(&mut team.operator("key recover --key ci.key --vouch"), 3, "restored");
    refuses_until_recovered(&team, "another OID", 0);
    let log = team.json("key log --key ci.key");
    let retired = serde_json::json!([{ "first_index": 961, "end_index": 1024, "retired": true }]);
    assert_eq!(log["gaps"], retired);

    dump(&team, &["--data-only"]);
    team.sign("forgotten-1");
    team.sql(
        "TRUNCATE hbs.version, hbs.keys, hbs.ranges, hbs.signatures, hbs.child_commitments, \
         hbs.caches",
    );
    restore(&team);
    refuses_until_recovered(&team, "another program has written", 1);

    dump(&team, &[]);
    team.sign("forgotten-2");
    team.sql("CREATE DATABASE restored");
    team.url = team.server.url("restored");
    restore(&team);
    refuses_until_recovered(&team, "the database has another OID", 2);

    dump(&team, &[]);
    team.sign("forgotten-3");
    team.server = Server::new().unwrap();
    team.url = team.server.url("postgres");
    restore(&team);
    refuses_until_recovered(&team, "another system identifier", 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stale_replica_is_refused_just_after_its_promotion() {
    let mut team = team();
    let replica = team.server.replica().unwrap();
    team.sign("forgotten");
    team.url = replica.url("keys");
    team.cannot_sign(2, "read-only");
    expect(&mut team.runner("sign --key ci.key --after forgotten.sig m"), 2, "read-only");
    promote(&replica);
    team.cannot_sign(3, "another WAL timeline");
    let vouch = "key recover --key k.pub --vouch";
    expect(
        &mut team.runner(&format!("{vouch} --after forgotten.sig")),
        3,
        "forgotten the released",
    );
    expect(&mut team.runner(vouch), 3, "gone back in time");
    refuses_until_recovered(&team, "gone back in time", 0);

    let second = replica.replica().unwrap();
    team.sign("forgotten-again");
    team.url = second.url("keys");
    promote(&second);
    refuses_until_recovered(&team, "another WAL timeline", 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_operator_can_vouch_for_a_replica_that_lacks_nothing() {
    let mut team = team();
    let vouch = "key recover --key ci.key --vouch --after first.sig";
    expect(&mut team.operator(vouch), 0, "no failover");
    let replica = team.server.replica().unwrap();
    team.url = replica.url("keys");
    promote(&replica);
    team.cannot_sign(3, "--vouch");
    expect(&mut team.operator(vouch), 0, "");
    assert_eq!(team.sign("second"), 961);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_point_in_time_recovery_is_refused() {
    let mut team = team();
    let mut backup = team.server.backup().unwrap();
    team.sign("forgotten");
    backup.write("recovery.signal", "").unwrap();
    backup.configure("restore_command = 'false'\nhot_standby = off").unwrap();
    backup.configure("recovery_target = immediate\nrecovery_target_action = promote").unwrap();
    backup.start().unwrap();
    team.url = backup.url("keys");
    refuses_until_recovered(&team, "another WAL timeline", 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_snapshot_is_caught_by_a_witness_or_by_after_and_then_stops_everyone() {
    let mut team = team();
    let mut snapshots = [(); 3].map(|()| team.server.backup().unwrap());
    expect(&mut team.operator("sign --key ci.key m"), 0, "");
    snapshots.iter_mut().for_each(|snapshot| snapshot.start().unwrap());
    let after = "sign --key ci.key --after m.sig m --out never";

    team.url = snapshots[0].url("keys");
    expect(&mut team.runner(after), 3, "forgotten the released signature 961");
    team.cannot_sign(3, "gone back in time");

    // A runner that knows nothing is not stopped. `--after` and the log then find what it did.
    team.url = snapshots[1].url("keys");
    team.site.write("other", "other");
    assert_eq!(team.json("sign --key ci.key other")["signatures"][0]["index"], 961);
    expect(&mut team.runner(after), 3, "forgotten the released signature 961");
    expect(&mut team.runner("key log --key ci.key m.sig"), 1, "index 961 has signed twice");
    team.site.remove("other.sig");

    team.url = snapshots[2].url("keys");
    expect(
        &mut team.operator("sign --key ci.key m --out never"),
        3,
        "a witness has seen index 961",
    );
    refuses_until_recovered(&team, "gone back in time", 0);
    expect(&mut team.runner("sign --key ci.key --after m.sig m --out old"), 0, "cannot show");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_index_that_is_on_record_is_never_released_again() {
    let team = team();
    team.sql("UPDATE hbs.ranges SET next_index = first_index, written_by = DEFAULT");
    team.cannot_sign(3, "leased index 960 twice");
    refuses_until_recovered(&team, "gone back in time", 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn crashes_and_maintenance_raise_no_doubt() {
    let mut team = team();
    team.server.kill().unwrap();
    team.server.start().unwrap();
    for command in ["VACUUM FREEZE", "VACUUM FULL", "REINDEX SCHEMA hbs", "CHECKPOINT"] {
        team.sql(command);
    }
    assert_eq!(team.sign("second"), 961);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lagging_replica_is_only_read_only_and_a_lost_range_stops_all_writes() {
    let mut team = team();
    let replica = team.server.replica().unwrap();
    expect(&mut team.operator("sign --key ci.key m"), 0, "");
    team.url = replica.url("keys");
    expect(&mut team.operator("sign --key ci.key m"), 2, "read-only");

    team.url = team.server.url("keys");
    team.share(32);
    team.sql("DELETE FROM hbs.ranges WHERE number = 0");
    team.cannot_sign(2, "has lost a row");
    expect(&mut team.operator("key recover --key ci.key --retire"), 2, "has lost a row");
}

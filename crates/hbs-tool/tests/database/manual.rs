//! The manual's grants are enough and no more, and its CI jobs' commands run with them.

use std::path::Path;

use hbs_testdb::without_pg_variables;

use crate::site::expect;
use crate::team::{Team, share_words};

const PAGE: &str = include_str!("../../../../docs/shared-keys.md");

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = PAGE.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// A team whose owner has shared, and whose commands then run as the role `ci`.
fn team_with_grants() -> Team {
    let mut team = Team::new("5/2,5/2");
    let [roles, grants] = blocks("sql")[..] else { panic!("the page has two blocks of SQL") };
    team.sql(roles);
    team.url = team.server.url_as("hbs_owner", "keys");
    team.share(512);
    team.sql(grants);
    team.url = team.server.url_as("ci", "keys");
    team
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_jobs_sign_with_the_least_grants() {
    let team = team_with_grants();
    team.site.write("firmware.bin", [7; 1000]);
    let key = String::from_utf8(team.site.read("ci.key")).unwrap();
    let jobs = blocks("yaml");
    assert_eq!(jobs.len(), 2);
    for job in jobs {
        let steps = job.lines().map(|line| line.trim_start_matches([' ', '-']));
        let commands: Vec<_> = steps
            .map(|step| step.trim_start_matches("run: "))
            .filter(|step| step.starts_with("hbs "))
            .collect();
        let mut shell = team.site.shell(&commands.join(" && "));
        without_pg_variables(&mut shell).env("HBS_DATABASE_URL", &team.url).env("HBS_KEY", &key);
        shell.env("GITHUB_REF_NAME", "v1.2.3").env("CI_COMMIT_TAG", "v1.2.3");
        expect(&mut shell, 0, "");
        team.site.ok("image verify --pub k.pub signed.bin");
        team.site.remove("signed.bin");
    }

    for words in [&share_words(32), "key recover --key ci.key --retire"] {
        expect(&mut team.operator(words), 2, "needs a grant");
    }
    assert_eq!(team.site.remaining("k.key"), 512);
    team.sql("DELETE FROM hbs.signatures");
    team.sign("last");
    team.sql("DELETE FROM hbs.signatures");
    expect(&mut team.runner("sign --key ci.key --after last.sig m"), 3, "gone back in time");
    team.cannot_sign(3, "gone back in time");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tables_of_version_1_are_read() {
    let team = Team::new("5/2");
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/shared");
    team.site.write("ci.key", std::fs::read(fixtures.join("version-1.key")).unwrap());
    team.sql(&std::fs::read_to_string(fixtures.join("version-1.sql")).unwrap());
    let log = team.json("key log --key ci.key");
    assert_eq!(log["signatures"][0]["index"], 992);
    assert_eq!(log["signatures"][0]["name"], "firmware.bin");
    assert_eq!(team.json("key parts --key ci.key")["parts"][1]["label"], "pipeline");
    team.cannot_sign(3, "restored");
    assert_eq!(team.json("key recover --key ci.key --retire")["retired"], 31);
}

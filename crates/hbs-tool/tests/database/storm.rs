//! Many runners at once, while runners and the server are killed and commits are cut.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use hbs_core::{Params, SignatureInfo, SoftEngine};
use hbs_testdb::without_pg_variables;
use sha2::{Digest, Sha256};

use crate::proxy::{Fault, Proxy, contains};
use crate::site::{Site, stderr};
use crate::team::Team;

const RUNNERS: usize = 16;
const SIGNATURES: usize = 2000;
const SERVER_KILLS: usize = 4;
const TIME_LIMIT: Duration = Duration::from_secs(1200);

/// Seeded numbers: the SHA-256 of a seed and a count.
struct Dice {
    seed: usize,
    rolls: usize,
}

impl Dice {
    fn new(seed: usize) -> Self {
        Self { seed, rolls: 0 }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.rolls += 1;
        let digest = Sha256::digest(format!("{} {}", self.seed, self.rolls));
        usize::from(u16::from_be_bytes([digest[0], digest[1]])) % bound
    }
}

#[derive(Default, Debug)]
struct Tally {
    signatures: AtomicUsize,
    killed_runners: AtomicUsize,
    lost_commits: AtomicUsize,
    lost_answers: AtomicUsize,
}

/// Cuts one in 32 of the commits that write.
fn cutter(tally: Arc<Tally>) -> impl FnMut(&[u8]) -> Fault {
    let mut dice = Dice::new(RUNNERS);
    move |sent| {
        let is_write = contains(sent, "UPDATE hbs.ranges") || contains(sent, "INSERT INTO");
        let (fault, count) = match dice.below(64) {
            0 if is_write => (Fault::LoseCommit, &tally.lost_commits),
            1 if is_write => (Fault::LoseAnswer, &tally.lost_answers),
            _ => return Fault::None,
        };
        count.fetch_add(1, SeqCst);
        fault
    }
}

/// Signs batches of different files until the team has enough signatures.
fn run_jobs(site: &Site, url: &str, runner: usize, tally: &Tally, deadline: Instant) {
    let mut dice = Dice::new(runner);
    for job in 0.. {
        if tally.signatures.load(SeqCst) >= SIGNATURES || Instant::now() > deadline {
            return;
        }
        let names: Vec<_> =
            (0..=dice.below(24)).map(|at| format!("f-{runner}-{job}-{at}")).collect();
        names.iter().for_each(|name| site.write(name, name));
        // Every other runner keeps its witness from job to job, and must never be misled by it.
        let state = format!("state-{runner}-{}", job * (runner % 2));
        let mut command = site.hbs("sign --key ci.key");
        without_pg_variables(&mut command).env("HBS_DATABASE_URL", url);
        command.env("HBS_STATE_DIR", site.root.path().join(state)).stdout(Stdio::null());
        let mut process = command.args(&names).spawn().unwrap();
        if dice.below(6) == 0 {
            thread::sleep(Duration::from_millis(dice.below(400) as u64));
            process.kill().unwrap();
        }
        let output = process.wait_with_output().unwrap();
        match output.status.code() {
            Some(0) => {}
            Some(2) if stderr(&output).contains("the database") => {
                thread::sleep(Duration::from_millis(200));
            }
            None => drop(tally.killed_runners.fetch_add(1, SeqCst)),
            _ => panic!("{}: {}", output.status, stderr(&output)),
        }
        let signed = names.iter().filter(|name| site.path(&format!("{name}.sig")).exists());
        tally.signatures.fetch_add(signed.count(), SeqCst);
    }
}

fn storm(params: &str) {
    let mut team = Team::new(params);
    // With these defaults a crash would lose the last commits, unless a runner overrules them.
    team.server.configure("synchronous_commit = off\nwal_writer_delay = 10s").unwrap();
    team.server.restart().unwrap();
    team.share(1024);
    team.share(16384);
    let tally = Arc::new(Tally::default());
    let proxy = Proxy::new(&team.server, cutter(Arc::clone(&tally)));
    let deadline = Instant::now() + TIME_LIMIT;

    let Team { site, server, .. } = &mut team;
    thread::scope(|scope| {
        let site = &*site;
        let tally = &*tally;
        let spawn = |runner| {
            let url = proxy.url();
            scope.spawn(move || run_jobs(site, &url, runner, tally, deadline))
        };
        let runners: Vec<_> = (0..RUNNERS).map(spawn).collect();
        let mut dice = Dice::new(RUNNERS + 1);
        let stretch = SIGNATURES / (SERVER_KILLS + 1);
        for kill in 0..SERVER_KILLS {
            let due = kill * stretch + dice.below(stretch);
            while tally.signatures.load(SeqCst) < due && !runners.iter().all(|it| it.is_finished())
            {
                thread::sleep(Duration::from_millis(20));
            }
            if kill % 2 == 0 { server.kill() } else { server.stop() }.unwrap();
            server.start().unwrap();
        }
    });

    println!("{params}: {tally:?}");
    for count in [&tally.killed_runners, &tally.lost_commits, &tally.lost_answers] {
        assert!(count.load(SeqCst) > 0, "{tally:?}");
    }
    audit(&team, &params.parse().unwrap());
}

/// Checks the signatures on the disk against each other and against the record.
fn audit(team: &Team, params: &Params) {
    let key = hbs_keys::public::decode(&team.site.read("k.pub"), None).unwrap();
    let log = team.json("key log --key ci.key");
    let entries = log["signatures"].as_array().unwrap().iter();
    let record: BTreeMap<_, _> = entries.map(|it| (it["index"].as_u64().unwrap(), it)).collect();
    let bottom = params.tree(params.levels() - 1);
    let bottom_len = Params::hss(&[bottom]).unwrap().bare().unwrap().signature_len();
    let mut by_index = BTreeMap::new();
    let mut by_parent_leaf = BTreeMap::new();
    for name in team.site.names().iter().filter_map(|name| name.strip_suffix(".sig")) {
        let signature = fs::read(team.site.path(&format!("{name}.sig"))).unwrap();
        hbs_keys::verify(&mut SoftEngine::new(), &key, name.as_bytes(), &signature).unwrap();
        let index = SignatureInfo::readings(&signature).next().unwrap().index;
        assert_eq!(by_index.insert(index, name.to_owned()), None, "{name} reuses index {index}");
        // All before the bottom tree's part is the parent leaf's signature, and what that signs.
        let upper = signature[..signature.len() - bottom_len].to_vec();
        let first = by_parent_leaf.entry(index >> bottom.height()).or_insert(upper.clone());
        assert!(*first == upper, "the parent leaf of index {index} has signed two things");
        assert_eq!(record[&index]["name"], name);
        assert_eq!(record[&index]["digest"], hex::encode(Sha256::digest(name)));
    }
    assert!(by_index.len() >= SIGNATURES);

    let gaps = log["gaps"].as_array().unwrap().iter();
    let burnt: u64 = gaps
        .map(|gap| gap["end_index"].as_u64().unwrap() - gap["first_index"].as_u64().unwrap())
        .sum();
    assert!(burnt > 0);
    assert_eq!(record.len() as u64 + burnt + team.remaining(), 1024 + 16384);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_index_of_one_level_signs_twice() {
    storm("15/2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_index_of_two_levels_signs_twice() {
    storm("10/2,5/2");
}

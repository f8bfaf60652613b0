//! Shared keys against a private PostgreSQL server: the tests, and `cargo xtask database`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use anyhow::Result;
use hbs_testdb::{Server, without_pg_variables};
use serde::Serialize;

use crate::shell::{self, Missing, Run};

const RUNNERS: usize = 16;
/// The files of one command in the batch figures. They take one lease.
const BATCH_LEN: usize = 64;
const BATCHES: usize = 32;
const FIRMWARE_LEN: usize = 256 << 10;
/// The indices for all commands on the short record, and for those on the long one.
const SHORT_COUNT: usize = 8192;
const LONG_SPARE: usize = 2048;

/// Fails as a missing tool unless PostgreSQL is installed.
fn require_postgres() -> Result<()> {
    hbs_testdb::programs().map(drop).map_err(|error| Missing(error.to_string()).into())
}

/// Starts a server with nothing in it.
pub fn server() -> Result<Server> {
    require_postgres()?;
    Server::new()
}

/// This area's part of `cargo xtask test`.
pub fn check() -> Result<()> {
    require_postgres()?;
    shell::system_tool("openssl", "openssl")?;
    shell::select("test", "hbs-tool", "").args(["--test=database", "--", "--ignored"]).run()
}

#[derive(clap::Args)]
pub struct Args {
    /// The key's parameter set. It needs 10,240 indices more than --entries
    #[arg(long, default_value = "20/4")]
    params: String,
    /// The entries in the long record
    #[arg(long, default_value_t = 1_000_000)]
    entries: usize,
    /// The commands that are timed for each figure
    #[arg(long, default_value_t = 160, value_parser = clap::value_parser!(u16).range(1..=640))]
    runs: u16,
    /// The Cargo profile of the command
    #[arg(long, default_value = "release")]
    profile: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Figures {
    /// The median time of one `hbs sign` on a new runner.
    sign_ms: f64,
    sign_ms_long_record: f64,
    long_record_ratio: f64,
    rates: Vec<Rate>,
}

#[derive(Serialize)]
struct Rate {
    runners: usize,
    files_per_command: usize,
    signatures_per_second: f64,
}

/// A shared key and a server with two databases: `short`, and `long` with a long record.
struct Bench {
    hbs: PathBuf,
    folder: PathBuf,
    server: Server,
    /// Counts the commands, each of which gets an empty state folder.
    commands: AtomicUsize,
}

pub fn run(args: &Args) -> Result<()> {
    let bench = Bench::new(args)?;
    let runs = usize::from(args.runs);
    // The two databases take turns, so that a busy moment of the machine falls on both.
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..runs {
        for (database, times) in ["short", "long"].into_iter().zip(&mut times) {
            let start = Instant::now();
            bench.sign(database, 0, 1)?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
    let [short, long] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    let mut rates = Vec::new();
    for (files, commands) in [(1, runs), (BATCH_LEN, BATCHES.min(runs))] {
        for runners in [1, RUNNERS] {
            rates.push(bench.rate(runners, files, commands)?);
        }
    }
    let figures = Figures {
        sign_ms: short,
        sign_ms_long_record: long,
        long_record_ratio: long / short,
        rates,
    };
    match args.json {
        true => println!("{}", serde_json::to_string_pretty(&figures)?),
        false => figures.print(args),
    }
    Ok(())
}

impl Figures {
    fn print(&self, args: &Args) {
        println!("key {}, files of {} KiB", args.params, FIRMWARE_LEN >> 10);
        println!("one signature on a new runner: {:.1} ms (target: under 200)", self.sign_ms);
        println!(
            "with {} entries on record: {:.1} ms, {:.2}x (target: at most 1.2x)",
            args.entries, self.sign_ms_long_record, self.long_record_ratio
        );
        for Rate { runners, files_per_command, signatures_per_second } in &self.rates {
            println!(
                "runners: {runners}, files a command: {files_per_command}, signatures a second: \
                 {signatures_per_second:.0}"
            );
        }
    }
}

impl Bench {
    fn new(args: &Args) -> Result<Self> {
        let bench = Self {
            server: server()?,
            hbs: shell::build_hbs(&args.profile)?,
            folder: shell::empty_dir("database")?,
            commands: AtomicUsize::new(0),
        };
        for runner in 0..RUNNERS {
            for file in 0..BATCH_LEN {
                let firmware = vec![(runner + file) as u8; FIRMWARE_LEN];
                fs::write(bench.folder.join(file_name(runner, file)), firmware)?;
            }
        }
        fs::create_dir(bench.folder.join("keys"))?;
        bench.operator("short", &format!("keygen --out keys/k --params {}", args.params))?;
        for (database, count) in [("short", SHORT_COUNT), ("long", args.entries + LONG_SPARE)] {
            bench.server.sql("postgres", &format!("CREATE DATABASE {database}"))?;
            bench.operator(
                database,
                &format!("key share --key keys/k.key --out ci --count {count}"),
            )?;
        }
        // The rows have the size and the place that so many real signatures would leave.
        let fill = format!(
            "INSERT INTO hbs.signatures (fingerprint, index, digest, signature_digest, name, signer)
             SELECT fingerprint, first_index + n, sha256(n::text::bytea), sha256((-n)::text::bytea),
                    'dist/firmware-' || n || '.bin', 'runner@build-' || n % 100
             FROM hbs.ranges, generate_series(0, {entries} - 1) AS n;
             UPDATE hbs.ranges SET next_index = first_index + {entries}, written_by = DEFAULT",
            entries = args.entries
        );
        for sql in [&fill, "VACUUM ANALYZE", "CHECKPOINT"] {
            bench.server.sql("long", sql)?;
        }
        Ok(bench)
    }

    fn hbs(&self, database: &str, state: &str) -> Command {
        let mut command = Command::new(&self.hbs);
        without_pg_variables(&mut command).env("HBS_DATABASE_URL", self.server.url(database));
        command.env("HBS_STATE_DIR", Path::new("state").join(state)).env_remove("HBS_PASSPHRASE");
        command.current_dir(&self.folder);
        command
    }

    fn operator(&self, database: &str, words: &str) -> Result<()> {
        self.hbs(database, "operator").args(words.split(' ')).run()
    }

    /// One command, on a runner with nothing on its disk but the shared key and the files.
    fn sign(&self, database: &str, runner: usize, files: usize) -> Result<()> {
        let state = self.commands.fetch_add(1, Ordering::Relaxed).to_string();
        let mut command = self.hbs(database, &state);
        command.args(["sign", "--key=ci.key"]).args((0..files).map(|file| file_name(runner, file)));
        command.read().map(drop)
    }

    fn rate(&self, runners: usize, files: usize, commands: usize) -> Result<Rate> {
        let each = commands.div_ceil(runners);
        let start = Instant::now();
        thread::scope(|scope| {
            let work =
                |runner| move || (0..each).try_for_each(|_| self.sign("short", runner, files));
            let threads: Vec<_> = (0..runners).map(|runner| scope.spawn(work(runner))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a runner panicked"))
        })?;
        let signatures_per_second = (runners * each * files) as f64 / start.elapsed().as_secs_f64();
        Ok(Rate { runners, files_per_command: files, signatures_per_second })
    }
}

fn file_name(runner: usize, file: usize) -> String {
    format!("firmware-{runner}-{file}.bin")
}

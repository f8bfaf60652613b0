//! A real PostgreSQL server in a temporary folder. It listens only on a socket in that folder, and
//! ends when it is dropped.
#![cfg(unix)]

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// PostgreSQL does not run as root, so root runs it as the user `nobody`.
const NOBODY: u32 = 65534;
const START_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);
/// The usual port. Without TCP it is only a part of the socket's name.
pub const DEFAULT_PORT: u16 = 5432;

/// The folder of PostgreSQL's programs: that of `initdb` on the `PATH`, or else Debian's newest.
pub fn programs() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut debian: Vec<_> = debian.map(|version| version.path().join("bin")).collect();
    debian.sort();
    let folders = env::split_paths(&path).chain(debian.into_iter().rev());
    // The `PATH` may have links to only some of the programs.
    folders
        .filter_map(|folder| folder.join("initdb").canonicalize().ok())
        .find_map(|initdb| initdb.parent().map(Path::to_owned))
        .context("PostgreSQL's initdb is not on the PATH; install postgresql")
}

/// A server whose superuser `postgres` needs no password.
pub struct Server {
    folder: TempDir,
    programs: PathBuf,
    /// The user that runs the server, if that is not this process's.
    user: Option<u32>,
    port: u16,
    process: Option<Child>,
}

impl Server {
    /// Makes a cluster and starts it.
    pub fn new() -> Result<Self> {
        let mut server = Self::empty()?;
        let mut initdb = server.as_owner("initdb");
        initdb.args(["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8"]);
        output(initdb.arg("--no-locale").arg(server.data()))?;
        server.configure("listen_addresses = ''\nshared_buffers = 32MB")?;
        server.start()?;
        Ok(server)
    }

    /// Starts a replica that has this server's present content, and receives nothing more.
    pub fn replica(&self) -> Result<Self> {
        let mut replica = self.backup()?;
        replica.write("standby.signal", "")?;
        replica.start()?;
        Ok(replica)
    }

    /// A copy of this server's files, not yet started.
    pub fn backup(&self) -> Result<Self> {
        let copy = Self::empty()?;
        let mut backup = copy.as_owner("pg_basebackup");
        backup.args(["--checkpoint=fast", "--no-sync", "--dbname", &self.url("postgres")]);
        output(backup.arg("--pgdata").arg(copy.data()))?;
        Ok(copy)
    }

    fn empty() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("hbs-pg-").tempdir()?;
        let user = (folder.path().metadata()?.uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user)?;
        Ok(Self { folder, programs: programs()?, user, port: DEFAULT_PORT, process: None })
    }

    /// The folder that holds the socket.
    pub fn socket_folder(&self) -> &Path {
        self.folder.path()
    }

    fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// The superuser's URL for a database.
    pub fn url(&self, database: &str) -> String {
        self.url_as("postgres", database)
    }

    /// A URL for `user` or `user:password`.
    pub fn url_as(&self, user: &str, database: &str) -> String {
        let host = self.socket_folder().display();
        format!("postgresql://{user}@/{database}?host={host}&port={}", self.port)
    }

    /// Adds a line to `postgresql.conf`, for the next start.
    pub fn configure(&self, setting: &str) -> Result<()> {
        let mut file = OpenOptions::new().append(true).open(self.data().join("postgresql.conf"))?;
        Ok(writeln!(file, "{setting}")?)
    }

    /// Writes a private file in the data folder, such as `pg_hba.conf`.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.data())?;
        file.write_all(content.as_ref())?;
        chown(file.path(), self.user, self.user)?;
        file.persist(self.data().join(name))?;
        Ok(())
    }

    /// Restarts the server, which then also listens on this port of 127.0.0.1.
    pub fn listen_on_loopback(&mut self, port: u16) -> Result<()> {
        self.port = port;
        self.configure("listen_addresses = '127.0.0.1'")?;
        self.restart()
    }

    /// Starts the server, and waits until it takes connections.
    pub fn start(&mut self) -> Result<()> {
        let log = self.folder.path().join("log");
        let deadline = Instant::now() + START_LIMIT;
        loop {
            // After a kill, a start fails until the old server's processes have all ended.
            if !self.is_running()? {
                let mut postgres = self.as_owner("postgres");
                postgres.arg("-D").arg(self.data()).arg("-k").arg(self.socket_folder());
                postgres.args(["-p", &self.port.to_string()]).stderr(File::create(&log)?);
                self.process = Some(postgres.stdout(Stdio::null()).spawn()?);
            }
            thread::sleep(POLL);
            let ready =
                self.client("pg_isready").args(["-q", "-d", &self.url("postgres")]).status()?;
            if ready.success() && self.is_running()? {
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "no start: {}", fs::read_to_string(&log)?);
        }
    }

    /// Stops the server and starts it again, so that it reads its settings.
    pub fn restart(&mut self) -> Result<()> {
        self.stop()?;
        self.start()
    }

    fn is_running(&mut self) -> Result<bool> {
        let Some(process) = &mut self.process else { return Ok(false) };
        Ok(process.try_wait()?.is_none())
    }

    /// Ends all of the server's processes at once. They write nothing more, as in a crash.
    pub fn stop(&mut self) -> Result<()> {
        if let Some(mut process) = self.process.take() {
            output(self.as_owner("pg_ctl").args(["kill", "QUIT", &process.id().to_string()]))?;
            process.wait()?;
        }
        Ok(())
    }

    /// Ends the server's main process with SIGKILL. The others end when they notice.
    pub fn kill(&mut self) -> Result<()> {
        if let Some(mut process) = self.process.take() {
            process.kill()?;
            process.wait()?;
        }
        Ok(())
    }

    /// Runs SQL as the superuser. Returns the rows, one a line, with `|` between the columns.
    pub fn sql(&self, database: &str, sql: &str) -> Result<String> {
        let mut psql = self.client("psql");
        psql.args(["-XAtq", "--set=ON_ERROR_STOP=1", "-d", &self.url(database), "-c", sql]);
        output(&mut psql)
    }

    /// One of PostgreSQL's programs, with no `PG*` variable of the caller.
    pub fn client(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        without_pg_variables(&mut command).current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    fn as_owner(&self, program: &str) -> Command {
        let mut command = self.client(program);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            eprintln!("the test server did not stop: {error:#}");
        }
    }
}

/// Keeps the caller's own database settings from a command.
pub fn without_pg_variables(command: &mut Command) -> &mut Command {
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
        command.env_remove(name);
    }
    command.env_remove("HBS_DATABASE_URL")
}

/// Runs a command that must succeed, and returns its output without the last line end.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("starting {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

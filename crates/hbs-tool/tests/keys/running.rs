//! A command that runs while the test does something else.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::site::Site;

/// Only a command that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// No test waits until a file of this length has been hashed.
const ENDLESS_LEN: u64 = 1 << 40;

/// It is killed when dropped, so that a failed test leaves nothing running.
pub struct Running {
    child: Child,
    stderr: BufReader<ChildStderr>,
    said: String,
}

/// How a command ended.
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub said: String,
}

#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

impl Site {
    /// Starts `hbs` with a pipe as its standard input.
    pub fn start(&self, words: &str) -> Running {
        Running::start(&mut self.hbs(words))
    }

    /// Starts `hbs`, and stops it just before a file operation. `None` if it makes fewer.
    pub fn pause(&self, words: &str, operation: usize, has_exchange: bool) -> Option<Running> {
        let mut command = self.hbs(words);
        command.env("HBS_FAULT", format!("pause:{operation}"));
        command.envs((!has_exchange).then_some(("HBS_FAULT_NAMED", "1")));
        let mut running = Running::start(&mut command);
        running.says("fault: ").then_some(running)
    }

    /// Makes a file that keeps its signer busy, and takes no room on the disk.
    pub fn endless(&self, name: &str) {
        File::create(self.path(name)).unwrap().set_len(ENDLESS_LEN).unwrap();
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        Self { child, stderr, said: String::new() }
    }

    /// Waits until the command says `text`. Returns false if it ends first.
    pub fn says(&mut self, text: &str) -> bool {
        while !self.said.contains(text) {
            if self.stderr.read_line(&mut self.said).unwrap() == 0 {
                return false;
            }
        }
        true
    }

    /// The last line that [`says`](Self::says) has read.
    pub fn last_line(&self) -> &str {
        self.said.lines().last().unwrap_or_default()
    }

    /// Writes to its standard input. If that is more than a pipe holds, it has begun to read.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// Waits until the command has read a part of the file `name`.
    #[cfg(target_os = "linux")]
    pub fn until_it_reads(&self, name: &str) {
        let process = std::path::Path::new("/proc").join(self.child.id().to_string());
        wait_until("the file is read", || {
            fs::read_dir(process.join("fd")).unwrap().flatten().any(|handle| {
                let facts = fs::read_to_string(process.join("fdinfo").join(handle.file_name()));
                fs::read_link(handle.path()).is_ok_and(|file| file.ends_with(name))
                    && facts.is_ok_and(|facts| !facts.starts_with("pos:\t0\n"))
            })
        });
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    /// Closes its standard input, which also ends a pause, and waits for its end.
    #[track_caller]
    pub fn end(mut self) -> Ended {
        drop(self.child.stdin.take());
        self.end_by_itself()
    }

    /// Waits for its end, with its standard input still open.
    #[track_caller]
    pub fn end_by_itself(mut self) -> Ended {
        let mut pipe = self.child.stdout.take().unwrap();
        let stdout = thread::spawn(move || {
            let mut bytes = Vec::new();
            pipe.read_to_end(&mut bytes).map(|_| bytes)
        });
        wait_until("the command ends", || self.child.try_wait().unwrap().is_some());
        self.stderr.read_to_string(&mut self.said).unwrap();
        let status = self.child.wait().unwrap();
        Ended { status, stdout: stdout.join().unwrap().unwrap(), said: self.said.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Ended {
    /// Asserts that the command ended with `status` and said `text` on standard error.
    #[track_caller]
    pub fn expect(self, status: i32, text: &str) -> Self {
        assert_eq!(self.status.code(), Some(status), "{}", self.said);
        assert!(self.said.contains(text), "it does not say `{text}`:\n{}", self.said);
        self
    }
}

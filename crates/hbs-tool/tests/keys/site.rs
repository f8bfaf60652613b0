//! A machine to sign on: a working folder and a folder of witnesses.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use hbs_core::{SignatureInfo, SoftEngine};
use serde_json::Value;
use tempfile::TempDir;

pub const MESSAGE: &[u8] = b"release\n";

/// The working folder starts with `MESSAGE` in the file `m`.
pub struct Site {
    pub root: TempDir,
}

impl Site {
    pub fn new() -> Self {
        let site = Self { root: TempDir::new().unwrap() };
        fs::create_dir(site.path("")).unwrap();
        site.write("m", MESSAGE);
        site
    }

    /// A site with the key `k.key`.
    pub fn with_key(params: &str) -> Self {
        let site = Self::new();
        site.ok(&format!("keygen --params {params} --out k"));
        site
    }

    /// Another site with copies of this one's files and witnesses.
    pub fn duplicate(&self) -> Self {
        let site = Self::new();
        fs::create_dir(site.state()).unwrap();
        for (from, to) in [(self.path(""), site.path("")), (self.state(), site.state())] {
            for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
                fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
            }
        }
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn state(&self) -> PathBuf {
        self.root.path().join("state")
    }

    pub fn forget_witnesses(&self) {
        fs::remove_dir_all(self.state()).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn copy(&self, from: &str, to: &str) {
        fs::copy(self.path(from), self.path(to)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn fifo(&self, name: &str) {
        expect(self.program("mkfifo").arg(name), 0, "");
    }

    pub fn names(&self) -> BTreeSet<String> {
        let entries = fs::read_dir(self.path("")).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// Any program, set to run here.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("HBS_STATE_DIR", self.state());
        command.env_remove("HBS_PASSPHRASE").env_remove("HBS_DATABASE_URL").stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn hbs(&self, words: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_hbs"));
        command.args(words.split_whitespace());
        command
    }

    /// A shell script, in which `hbs` is the program under test.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.program("sh");
        command.arg("-c").arg(format!("hbs() {{ \"$0\" \"$@\"; }}; {script}"));
        command.arg(env!("CARGO_BIN_EXE_hbs"));
        command
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, words: &str) -> Output {
        expect(&mut self.hbs(words), 0, "")
    }

    /// Runs a command that must end with `status` and say `text` on standard error.
    #[track_caller]
    pub fn says(&self, words: &str, status: i32, text: &str) -> Output {
        expect(&mut self.hbs(words), status, text)
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        serde_json::from_slice(&self.ok(&format!("{words} --json")).stdout).unwrap()
    }

    #[track_caller]
    pub fn remaining(&self, key: &str) -> u64 {
        self.json(&format!("inspect {key}"))["remaining"].as_u64().unwrap()
    }

    /// Signs `m` with a part of `k.pub`'s key, and returns the index.
    #[track_caller]
    pub fn sign(&self, key: &str) -> u64 {
        self.ok(&format!("sign --key {key} m"));
        self.index_of("m.sig")
    }

    /// Whether a signature is this public key's for `MESSAGE`.
    pub fn verifies(&self, key: &str, signature: &str) -> bool {
        let key = hbs_keys::public::decode(&self.read(key), None).unwrap();
        hbs_keys::verify(&mut SoftEngine::new(), &key, MESSAGE, &self.read(signature)).is_ok()
    }

    /// The index in a signature, which must be `k.pub`'s for `MESSAGE`.
    #[track_caller]
    pub fn index_of(&self, name: &str) -> u64 {
        let key = hbs_keys::public::decode(&self.read("k.pub"), None).unwrap();
        let signature = self.read(name);
        if let Err(error) = hbs_keys::verify(&mut SoftEngine::new(), &key, MESSAGE, &signature) {
            panic!("{name}: {error}");
        }
        let mut readings = SignatureInfo::readings(&signature);
        readings.find(|info| info.params.scheme() == key.scheme()).unwrap().index
    }

    /// The indices of all `.sig` files, each of which must be whole and have an index of its own.
    #[track_caller]
    pub fn released(&self) -> BTreeSet<u64> {
        let mut indices = BTreeSet::new();
        for name in self.names().iter().filter(|name| name.ends_with(".sig")) {
            assert!(indices.insert(self.index_of(name)), "{name} reuses an index");
        }
        indices
    }
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
pub fn expect(command: &mut Command, status: i32, text: &str) -> Output {
    let output = command.output().unwrap();
    let said = stderr(&output);
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{said}");
    assert!(said.contains(text), "{command:?} does not say `{text}`:\n{said}");
    output
}

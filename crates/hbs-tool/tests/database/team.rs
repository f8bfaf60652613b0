//! A team: an operator's machine with the key file `k.key`, a server, and runners.

use std::cell::Cell;
use std::process::{Command, Output};

use hbs_testdb::{Server, without_pg_variables};
use serde_json::Value;

use crate::site::{Site, expect};

pub struct Team {
    pub site: Site,
    pub server: Server,
    /// The database that the commands are given.
    pub url: String,
    runners: Cell<u32>,
}

impl Team {
    /// The database is called `keys`, and is empty.
    pub fn new(params: &str) -> Self {
        let server = Server::new().unwrap();
        server.sql("postgres", "CREATE DATABASE keys").unwrap();
        Self {
            site: Site::with_key(params),
            url: server.url("keys"),
            server,
            runners: Cell::new(0),
        }
    }

    /// A team that has moved `count` indices into the database, and has the shared key `ci.key`.
    pub fn sharing(params: &str, count: u64) -> Self {
        let team = Self::new(params);
        team.share(count);
        team
    }

    /// A command on the operator's machine, which keeps its witness.
    pub fn operator(&self, words: &str) -> Command {
        let mut command = self.site.hbs(words);
        without_pg_variables(&mut command).env("HBS_DATABASE_URL", &self.url);
        // No `root.crt` of the user who runs the tests is found.
        command.env("HOME", self.site.root.path());
        command
    }

    /// A command on a new machine, which has no witness.
    pub fn runner(&self, words: &str) -> Command {
        let number = self.runners.replace(self.runners.get() + 1);
        let mut command = self.operator(words);
        command.env("HBS_STATE_DIR", self.site.root.path().join(format!("runner-{number}")));
        command
    }

    #[track_caller]
    pub fn share(&self, count: u64) -> Output {
        expect(&mut self.operator(&share_words(count)), 0, "")
    }

    /// Signs `m` on a new runner into a file of its own, `NAME.sig`, and returns the index.
    #[track_caller]
    pub fn sign(&self, name: &str) -> u64 {
        self.site.copy("m", name);
        expect(&mut self.runner(&format!("sign --key ci.key {name}")), 0, "");
        self.site.index_of(&format!("{name}.sig"))
    }

    /// A new runner must end with `status`, say `text`, and write no signature.
    #[track_caller]
    pub fn cannot_sign(&self, status: i32, text: &str) -> Output {
        let output = expect(&mut self.runner("sign --key ci.key m --out never"), status, text);
        assert!(!self.site.path("never").exists());
        output
    }

    /// A runner's result, which must be a success.
    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        let output = expect(&mut self.runner(&format!("{words} --json")), 0, "");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    pub fn remaining(&self) -> u64 {
        self.json("inspect ci.key")["remaining"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.server.sql("keys", sql).unwrap()
    }
}

pub fn share_words(count: u64) -> String {
    format!("key share --key k.key --count {count} --out ci")
}

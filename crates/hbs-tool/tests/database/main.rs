//! Shared keys against a real PostgreSQL. Each test starts its own server, so plain `cargo test`
//! ignores them all, and `cargo xtask test database` runs them.
#![cfg(unix)]

mod bad_days;
mod manual;
mod proxy;
mod restores;
mod sharing;
#[allow(dead_code, reason = "the tests of key files use the rest")]
#[path = "../keys/site.rs"]
mod site;
mod storm;
mod team;
mod tls;

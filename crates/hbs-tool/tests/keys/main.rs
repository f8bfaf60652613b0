//! The signing commands, run as a user runs them.
#![cfg(unix)]

mod accidents;
mod commands;
mod crashes;
mod import;
mod lifetime;
mod site;
mod split;

//! The commands for keys, signatures and images, run as a user runs them.
#![cfg(unix)]

mod accidents;
mod commands;
mod crashes;
mod image;
mod import;
mod lifetime;
mod limits;
mod site;
mod split;

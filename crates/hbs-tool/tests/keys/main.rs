//! The commands for keys, signatures and images, run as a user runs them.
#![cfg(unix)]

mod accidents;
mod after;
mod certificates;
mod chain_rules;
mod commands;
mod crashes;
mod envelopes;
mod firmware_files;
mod flash;
mod image;
mod import;
mod lifetime;
mod limits;
mod mcuboot;
mod meddling;
mod messages;
mod outputs;
mod passphrases;
mod places;
mod record;
mod running;
mod signals;
mod site;
mod split;
mod verify;

//! The library as a caller uses it. The command's tests break each rule of the chain check, and
//! `cargo xtask interop` exchanges files with other implementations.

mod certificates;
mod cms;
mod cose;
mod names;
mod published;
mod support;

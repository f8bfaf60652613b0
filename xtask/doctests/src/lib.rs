//! The manual's Rust, as doctests. `cargo xtask docs` gathers it in the file that is named here.
#![cfg_attr(doctest, doc = include_str!(env!("HBS_DOC_BLOCKS")))]

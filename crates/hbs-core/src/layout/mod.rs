//! How each family lays out its hash inputs, written on an engine's streams.

pub(crate) mod lms;
pub(crate) mod xmss;

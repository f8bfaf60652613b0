//! The project's automation: `cargo xtask` lists the tasks.

fn main() {}

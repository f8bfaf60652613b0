//! The example gives the right verdicts, and keeps its second task running.

use std::process::Command;

#[test]
fn the_other_task_runs_in_every_256_bytes() {
    let output = Command::new(env!("CARGO_BIN_EXE_hbs-example-async")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let after = |label| text.lines().find_map(|line| line.strip_prefix(label)).expect(label);
    assert_eq!(after("the first attempt: "), "cancelled");
    assert_eq!(after("the update: "), "Ok(())");
    assert_eq!(after("an altered update: "), "Err(Rejected(Mismatch))");
    let gap: u64 = after("most bytes between two turns: ").parse().unwrap();
    assert!((1..=256).contains(&gap), "{text}");
}

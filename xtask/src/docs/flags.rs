//! Holds commands that cannot run here against `--help`.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::Run;

/// Checks each call of `hbs` or `cargo xtask` in a script.
pub fn check(script: &str, hbs: &Path) -> Result<()> {
    let script = script.replace("\\\n", " ");
    let lines = script.lines().filter_map(|line| line.split('#').next());
    for command in lines.flat_map(|line| line.split(['|', ';', '&', '(', ')'])) {
        let words = command.split_whitespace().skip_while(|word| word.contains('='));
        match &words.collect::<Vec<_>>()[..] {
            ["hbs", words @ ..] => check_call(hbs, words)?,
            ["cargo", "xtask", words @ ..] => check_call(&env::current_exe()?, words)?,
            _ => {}
        }
    }
    Ok(())
}

fn check_call(program: &Path, words: &[&str]) -> Result<()> {
    // An unknown subcommand fails here; a file's name does not.
    let path = words.iter().take_while(|word| !word.starts_with(['-', '>', '<', '"', '$']));
    let help = Command::new(program).args(path).arg("--help").read()?;
    let is_word = |c: char| c.is_alphanumeric() || c == '-';
    for flag in words.iter().take_while(|word| **word != "--").filter(|word| word.starts_with("--"))
    {
        let flag = flag.split('=').next().unwrap_or(flag);
        let is_known = help.split(|c| !is_word(c)).any(|word| word == flag);
        ensure!(is_known, "`{}` has no option {flag}", words.join(" "));
    }
    Ok(())
}

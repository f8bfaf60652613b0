//! Results go to standard output; everything else goes to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};

/// What the command has said so far.
struct Said {
    warnings: Vec<String>,
    has_result: bool,
}

fn said() -> MutexGuard<'static, Said> {
    static SAID: Mutex<Said> = Mutex::new(Said { warnings: Vec::new(), has_result: false });
    SAID.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Standard output, which carries one result: text, or one JSON value under `--json`.
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Prints the command's result in the form that the user chose, and a line end. If there were
    /// warnings, a JSON object gets them in its field `warnings`.
    pub fn result(&self, text: impl Display, mut value: Value) -> Result<()> {
        let warnings = warnings();
        if value.is_object() && !warnings.is_empty() {
            value["warnings"] = warnings.into();
        }
        let line = if self.json { format!("{value:#}\n") } else { format!("{text}\n") };
        self.bytes(line.as_bytes())
    }

    /// Writes bytes as they are. A closed pipe is an error, not a panic.
    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        said().has_result = true;
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush()).context("writing to standard output")
    }

    /// Reports an error. Under `--json` it is also the result, unless one is already out.
    pub fn failure(&self, error: &anyhow::Error, status: u8) {
        note(format_args!("error: {error:#}"));
        if self.json && !said().has_result {
            // The error is already on standard error, and there is nowhere to report a second.
            let _ = self.result("", json!({ "error": format!("{error:#}"), "status": status }));
        }
    }
}

/// A file's name for a verdict, with its control characters escaped so that it cannot add a line.
pub fn one_line(path: &Path) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    path.to_string_lossy().chars().map(escape).collect()
}

/// Writes a line to standard error. A closed standard error does not stop the command.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes a warning to standard error, and keeps it for the JSON result.
pub fn warn(warning: impl Display) {
    note(format_args!("warning: {warning}"));
    said().warnings.push(warning.to_string());
}

/// The warnings so far, for a command whose JSON has the field `warnings` even when it is empty.
pub fn warnings() -> Vec<String> {
    said().warnings.clone()
}

/// A bar that counts `total` units, and vanishes when dropped. It is drawn only if the work is
/// `slow` and standard error is a terminal.
pub fn progress(slow: bool, total: u64, units: &'static str) -> ProgressBar {
    if !slow {
        return ProgressBar::hidden();
    }
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} {msg}, {eta} left");
    ProgressBar::new(total)
        .with_style(style.expect("the template is sound"))
        .with_message(units)
        .with_finish(ProgressFinish::AndClear)
}

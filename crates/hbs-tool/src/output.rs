//! Results go to standard output; everything else goes to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::mem;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};

/// What the command has said so far.
struct Said {
    warnings: Vec<String>,
    /// Each signature that has been written, as a line of text and as JSON.
    signatures: Vec<(String, Value)>,
    has_result: bool,
    has_failed: bool,
}

fn said() -> MutexGuard<'static, Said> {
    static SAID: Mutex<Said> = Mutex::new(Said {
        warnings: Vec::new(),
        signatures: Vec::new(),
        has_result: false,
        has_failed: false,
    });
    SAID.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Standard output, which carries one result: text, or one JSON value under `--json`.
#[derive(Clone, Copy)]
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
    pub fn result(&self, text: impl Display, value: Value) -> Result<()> {
        self.bytes(self.render(text, value).as_bytes())
    }

    fn render(&self, text: impl Display, mut value: Value) -> String {
        let warnings = warnings();
        if value.is_object() && !warnings.is_empty() {
            value["warnings"] = warnings.into();
        }
        if self.json { format!("{value:#}\n") } else { format!("{text}\n") }
    }

    /// Writes bytes as they are. A closed pipe is an error, not a panic.
    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        let mut said = said();
        // A signal's thread has given the command's one result, and is ending the process.
        if said.has_failed {
            return Ok(());
        }
        said.has_result = true;
        drop(said);
        print(bytes).context("writing to standard output")
    }

    /// Reports an error. Unless a result is already out, the result is then the list of the
    /// signatures that were written, and under `--json` also the error.
    pub fn failure(&self, error: &anyhow::Error, status: u8) {
        note(format_args!("error: {error:#}"));
        let has_result = {
            let mut said = said();
            said.has_failed = true;
            mem::replace(&mut said.has_result, true)
        };
        let (lines, signatures) = signatures();
        if has_result || !self.json && lines.is_empty() {
            return;
        }
        let mut value = json!({ "error": format!("{error:#}"), "status": status });
        if !signatures.is_empty() {
            value["signatures"] = signatures.into();
        }
        // The error is already on standard error, and there is nowhere to report a second.
        let _ = print(self.render(lines.join("\n"), value).as_bytes());
    }
}

fn print(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

/// Keeps a signature that has been written for the result, also that of a command that then fails.
pub fn list_signature(line: String, value: Value) {
    said().signatures.push((line, value));
}

/// The signatures that were listed so far, as lines of text and as JSON.
pub fn signatures() -> (Vec<String>, Vec<Value>) {
    said().signatures.iter().cloned().unzip()
}

/// A file's name for a verdict, with its control characters escaped so that it cannot add a line.
pub fn one_line(path: &Path) -> String {
    // Unicode's line separators, and its controls for the direction of text.
    let steers = |c| matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let escape = |c: char| match c.is_control() || steers(c) {
        true => c.escape_default().to_string(),
        false => c.into(),
    };
    path.to_string_lossy().chars().map(escape).collect()
}

/// Writes a line to standard error. A closed standard error does not stop the command.
pub fn note(line: impl Display) {
    // It may hold file names. They cannot steer the terminal, nor start a line that is not indented.
    let parts: Vec<_> = line.to_string().split('\n').map(|it| one_line(Path::new(it))).collect();
    let _ = writeln!(io::stderr(), "{}", parts.join("\n  "));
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

//! `hbs sign`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hbs_keys::OutputFile;
use serde_json::json;

use crate::destination::{Destinations, is_standard_output};
use crate::input;
use crate::output::Output;
use crate::signer::{self, KeyArgs, Signer};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    key: KeyArgs,
    /// The files to sign; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where one file's signature goes; - is standard output [default: FILE.sig]
    #[arg(long, value_name = "SIG")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let targets = self.check_paths(out)?;
        let mut signer = self.key.open()?;
        // A single file is read before its index is spent, so a read error costs nothing.
        if self.files.len() > 1 {
            signer.reserve(self.files.len() as u64)?;
        }
        let (mut lines, mut signed) = (Vec::new(), Vec::new());
        for (file, target) in self.files.iter().zip(&targets) {
            let index = sign(&mut signer, file, target.as_ref(), out)
                .map_err(|error| self.cut_short(error, signed.len()))?;
            let name = self.target_of(file);
            lines.push(format!("{}: index {index}", name.display()));
            let (file, name) = (file.to_string_lossy(), name.to_string_lossy());
            signed.push(json!({ "file": file, "signature": name, "index": index }));
        }
        let remaining = signer.info().remaining();
        signer::close(signer);
        if targets.iter().any(Option::is_none) {
            return Ok(());
        }
        out.result(
            format_args!("{}\n{remaining} remaining", lines.join("\n")),
            json!({ "signatures": signed, "remaining": remaining }),
        )
    }

    /// Adds to an error how far a batch had come.
    fn cut_short(&self, error: anyhow::Error, done: usize) -> anyhow::Error {
        match self.files.len() {
            1 => error,
            all => error.context(format!(
                "only the first {done} of {all} files are signed, and the indices reserved for the \
                 others are skipped; sign those again"
            )),
        }
    }

    fn target_of(&self, file: &Path) -> PathBuf {
        match &self.out {
            Some(out) => out.clone(),
            None if input::is_standard(file) => file.to_owned(),
            None => file.with_added_extension("sig"),
        }
    }

    /// Checks every input and output, and returns the outputs; `None` is standard output.
    fn check_paths(&self, out: &Output) -> Result<Vec<Option<OutputFile>>> {
        if self.files.len() > 1 {
            ensure!(
                self.out.is_none(),
                "--out takes one file's signature; leave it out for FILE.sig"
            );
            let piped = self.files.iter().any(|file| input::is_standard(file));
            ensure!(!piped, "standard input can only be signed on its own");
        }
        self.files.iter().try_for_each(|file| input::check(file))?;
        let mut destinations = Destinations::sparing(self.files.iter().chain(&self.key.files()));
        let check = |file: &PathBuf| {
            let name = self.target_of(file);
            if is_standard_output(&name) {
                let free = !out.is_json() && !io::stdout().is_terminal();
                ensure!(
                    free,
                    "a signature cannot go to a terminal or into JSON; name a file with --out"
                );
                return Ok(None);
            }
            destinations.claim(&name).map(Some)
        };
        self.files.iter().map(check).collect()
    }
}

/// Signs one file, and returns the index.
fn sign(signer: &mut Signer, file: &Path, to: Option<&OutputFile>, out: &Output) -> Result<u64> {
    let signature =
        signer.sign(input::open(file)?).with_context(|| format!("signing {}", file.display()))?;
    let index = signer.info().next_index - 1;
    let written = match to {
        Some(target) => target.commit(&signature).map_err(Into::into),
        None => out.bytes(&signature),
    };
    written.with_context(|| signer::lost(index))?;
    Ok(index)
}

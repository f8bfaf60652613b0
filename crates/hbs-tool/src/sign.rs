//! `hbs sign`.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hbs_keys::OutputFile;
use serde_json::json;

use crate::input;
use crate::output::Output;
use crate::signer::{self, KeyArgs};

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
            let signature = signer
                .sign(input::open(file)?)
                .with_context(|| format!("signing {}", file.display()))?;
            let (index, name) = (signer.info().next_index - 1, self.target_of(file));
            let written = match target {
                Some(target) => target.commit(&signature).map_err(Into::into),
                None => out.bytes(&signature),
            };
            written.with_context(|| signer::lost(index))?;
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
        let mut taken: HashSet<_> =
            self.files.iter().filter_map(|f| f.canonicalize().ok()).collect();
        let check = |file: &PathBuf| {
            let name = self.target_of(file);
            if input::is_standard(&name) || name == Path::new("/dev/stdout") {
                let free = !out.is_json() && !io::stdout().is_terminal();
                ensure!(
                    free,
                    "a signature cannot go to a terminal or into JSON; name a file with --out"
                );
                return Ok(None);
            }
            let target = OutputFile::check(&name)?;
            ensure!(
                taken.insert(target.path().to_owned()),
                "{} would overwrite a file that is being signed, or another's signature",
                name.display()
            );
            Ok(Some(target))
        };
        self.files.iter().map(check).collect()
    }
}

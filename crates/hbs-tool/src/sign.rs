//! `hbs sign`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hbs_keys::{OutputFile, public};
use serde_json::json;

use crate::destination::{Destinations, is_standard_output};
use crate::output::{self, Output};
use crate::pki::{FormatArgs, Formatted};
use crate::signer::{self, KeyArgs};
use crate::{input, interrupt};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    key: KeyArgs,
    /// The files to sign; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where one file's signature goes; - is standard output [default: FILE.sig, FILE.p7s or
    /// FILE.cose]
    #[arg(long, value_name = "SIG")]
    out: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
}

/// A file to sign, and where its signature goes.
struct Job {
    file: PathBuf,
    /// The output, as the user spells it.
    name: PathBuf,
    /// `None` is standard output.
    target: Option<OutputFile>,
}

/// A signature that is not yet written.
struct Made<'a> {
    job: &'a Job,
    formatted: Formatted,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let jobs = self.jobs(out)?;
        self.key.check()?;
        let certificates = self.format.load()?;
        let messages = self.files.iter().map(|file| self.format.receive(file));
        let messages = messages.collect::<Result<Vec<_>>>()?;

        let mut signer = self.key.open()?;
        let format = self.format.for_key(signer.public_key(), &certificates)?;
        signer.expect(jobs.len() as u64)?;
        // A pipe may keep the command waiting, so it gets its signature when the key is unlocked.
        let mut for_pipes = Vec::new();
        let outcome = jobs.iter().zip(messages).try_for_each(|(job, mut message)| {
            let made = Made { job, formatted: format.sign(&mut signer, &job.file, &mut message)? };
            match &job.target {
                Some(target) if !target.is_stream() => return made.deliver(out),
                _ => for_pipes.push(made),
            }
            Ok(())
        });
        let remaining = signer.remaining();
        let fingerprint = public::fingerprint(signer.public_key());
        signer.close();
        let piped = for_pipes.iter().try_for_each(|made| made.deliver(out));
        outcome.and(piped).map_err(|error| self.cut_short(error))?;

        if jobs.iter().any(|job| job.target.is_none()) {
            return Ok(());
        }
        interrupt::allow("all files are signed");
        let (lines, signatures) = output::signatures();
        let value = json!({
            "signatures": signatures, "remaining": remaining, "fingerprint": fingerprint,
            "warnings": output::warnings(),
        });
        out.result(format_args!("{}\n{remaining} remaining", lines.join("\n")), value)
    }

    /// Adds to an error how far a batch had come.
    fn cut_short(&self, error: anyhow::Error) -> anyhow::Error {
        let done = output::signatures().0.len();
        match self.files.len() {
            1 => error,
            all if done == 0 => error.context(format!("none of the {all} files is signed")),
            all => error.context(format!("only the first {done} of {all} files are signed")),
        }
    }

    fn target_of(&self, file: &Path) -> PathBuf {
        match &self.out {
            Some(out) => out.clone(),
            None if input::is_standard(file) => file.to_owned(),
            None => file.with_added_extension(self.format.kind().extensions[0]),
        }
    }

    /// Checks every input and output.
    fn jobs(&self, out: &Output) -> Result<Vec<Job>> {
        if self.files.len() > 1 {
            ensure!(
                self.out.is_none(),
                "--out takes one file's signature; leave it out for FILE.sig"
            );
            let piped = self.files.iter().any(|file| input::is_standard(file));
            ensure!(!piped, "standard input can only be signed on its own");
        }
        self.files.iter().try_for_each(|file| input::check(file))?;
        let inputs = self.files.iter().chain(&self.format.certificates);
        let mut destinations = Destinations::sparing(inputs.chain(&self.key.files()));
        let job = |file: &PathBuf| {
            let name = self.target_of(file);
            let target = if is_standard_output(&name) {
                ensure!(
                    !out.is_json() && !io::stdout().is_terminal(),
                    "a signature cannot go to a terminal or into JSON; name a file with --out"
                );
                None
            } else {
                Some(destinations.claim_for(&name, &self.format.kind())?)
            };
            Ok(Job { file: file.clone(), name, target })
        };
        self.files.iter().map(job).collect()
    }
}

impl Made<'_> {
    /// Writes the output, and lists it in the command's result.
    fn deliver(&self, out: &Output) -> Result<()> {
        let Self { job, formatted: Formatted { signed, bytes, file_sha256 } } = self;
        match &job.target {
            Some(target) => signer::deliver(signed, target, bytes)?,
            None => {
                interrupt::allow(signer::lost(signed.index));
                let written = out.bytes(bytes);
                interrupt::defer();
                written.with_context(|| signer::lost(signed.index))?;
            }
        }
        let mut value = json!({
            "file": job.file.to_string_lossy(), "signature": job.name.to_string_lossy(),
            "index": signed.index, "sha256": hex::encode(signed.sha256),
        });
        if let Some(file_sha256) = file_sha256 {
            value["signed_sha256"] = value["sha256"].take();
            value["sha256"] = hex::encode(file_sha256).into();
        }
        output::list_signature(
            format!("{}: index {}", output::one_line(&job.name), signed.index),
            value,
        );
        Ok(())
    }
}

//! `hbs verify`.

mod verdict;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use hbs_keys::public;
use serde_json::{Value, json};

use self::verdict::{Authentic, Request, Verdict, Verifier};
use crate::engine::EngineArgs;
use crate::input;
use crate::output::{self, Output, one_line};
use crate::public_key::{self, SchemeArg};
use crate::status::Rejected;

#[derive(clap::Args)]
pub struct Args {
    /// A trusted public key: PEM, DER, hex or raw, or an X.509 certificate. Repeat it to accept any
    /// of several keys
    #[arg(long = "pub", value_name = "KEY", required = true)]
    keys: Vec<PathBuf>,
    /// The signed files; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The signature of a single file: raw, hex, Base64, PEM or DER [default: FILE.sig]
    #[arg(long)]
    sig: Option<PathBuf>,
    /// The signature's wire format [default: the key's]
    #[arg(long, ignore_case = true)]
    scheme: Option<SchemeArg>,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let requests = self.requests()?;
        let engine = self.engine.open()?;
        let keys = public_key::read_all(&self.keys, self.scheme)?;
        let mut verifier = Verifier { engine, keys: &keys, wants_sha256: out.is_json() };
        let mut verdicts = verifier.verdicts(&requests);
        verifier.engine.report_cycles();
        let cycles = verifier.engine.cycles();
        match &self.files[..] {
            [file] => self.report_one(file, verdicts.remove(0)?, cycles, out),
            _ => self.report_all(&verdicts, cycles, out),
        }
    }

    fn requests(&self) -> Result<Vec<Request<'_>>> {
        ensure!(
            self.sig.is_none() || self.files.len() == 1,
            "--sig is the signature of a single file; leave it out to check each FILE.sig"
        );
        ensure!(
            self.sig.is_some() || !self.files.iter().any(|file| input::is_standard(file)),
            "standard input needs --sig"
        );
        let inputs = self.keys.iter().chain(&self.files).chain(&self.sig);
        ensure!(
            inputs.filter(|path| input::is_standard(path)).count() < 2,
            "only one of key, file and signature can be standard input"
        );
        let signature_of =
            |file: &Path| self.sig.clone().unwrap_or_else(|| file.with_added_extension("sig"));
        Ok(self.files.iter().map(|file| Request { file, signature: signature_of(file) }).collect())
    }

    /// The file's fields stand at the top of the JSON, and also in `files` as for several.
    fn report_one(
        &self,
        file: &Path,
        verdict: Verdict,
        cycles: Option<u64>,
        out: &Output,
    ) -> Result<()> {
        let mut value = to_json(file, &verdict);
        value["files"] = json!([value]);
        value["cycles"] = cycles.into();
        value["warnings"] = output::warnings().into();
        match &verdict.outcome {
            Ok(authentic) => out.result(self.acceptance(file, authentic), value),
            Err(reason) => {
                if out.is_json() {
                    out.result("", value)?;
                }
                Err(Rejected(rejection(file, reason)).into())
            }
        }
    }

    /// Reports on every file, and then fails if any of them is not authentic.
    fn report_all(
        &self,
        verdicts: &[Result<Verdict>],
        cycles: Option<u64>,
        out: &Output,
    ) -> Result<()> {
        let mut lines = Vec::new();
        let mut files = Vec::new();
        for (file, verdict) in self.files.iter().zip(verdicts) {
            match verdict {
                Ok(verdict) => {
                    match &verdict.outcome {
                        Ok(authentic) => lines.push(self.acceptance(file, authentic)),
                        Err(reason) => output::note(rejection(file, reason)),
                    }
                    files.push(to_json(file, verdict));
                }
                Err(error) => {
                    let error = format!("{error:#}");
                    let escaped = one_line(Path::new(&error));
                    output::note(format_args!("{} is not checked: {escaped}", one_line(file)));
                    let file = file.to_string_lossy();
                    files.push(json!({ "file": file, "valid": false, "error": error }));
                }
            }
        }
        let all = verdicts.len();
        let unchecked = verdicts.iter().filter(|verdict| verdict.is_err()).count();
        let rejected = all - unchecked - lines.len();
        if out.is_json() || !lines.is_empty() {
            let value = json!({
                "valid": lines.len() == all,
                "files": files,
                "cycles": cycles,
                "warnings": output::warnings(),
            });
            out.result(lines.join("\n"), value)?;
        }
        if unchecked > 0 {
            bail!("of {all} files, {unchecked} could not be checked and {rejected} are rejected");
        }
        ensure!(rejected == 0, Rejected(format!("{rejected} of {all} files are rejected")));
        Ok(())
    }

    fn acceptance(&self, file: &Path, authentic: &Authentic) -> String {
        match self.keys.len() {
            1 => format!("{}: authentic", one_line(file)),
            _ => format!(
                "{}: authentic, signed by {}",
                one_line(file),
                one_line(&authentic.key.path)
            ),
        }
    }
}

fn rejection(file: &Path, reason: &str) -> String {
    format!("{} is rejected: {reason}", one_line(file))
}

fn to_json(file: &Path, verdict: &Verdict) -> Value {
    let mut value = match &verdict.outcome {
        Ok(Authentic { key, index }) => json!({
            "valid": true,
            "index": index,
            "fingerprint": public::fingerprint(&key.key),
            "key_file": key.path.to_string_lossy(),
        }),
        Err(reason) => json!({ "valid": false, "reason": reason }),
    };
    value["file"] = file.to_string_lossy().into();
    value["sha256"] = verdict.sha256.map(hex::encode).into();
    value
}

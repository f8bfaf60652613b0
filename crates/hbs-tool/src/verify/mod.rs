//! `hbs verify`.

mod envelope;
mod request;
mod verdict;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hbs_keys::OutputFile;
use serde_json::{Value, json};

use self::request::Request;
use self::verdict::{Authentic, Verdict, Verifier};
use crate::destination::Destinations;
use crate::engine::EngineArgs;
use crate::input;
use crate::output::{self, Output, one_line};
use crate::pki::{self, TrustArgs};
use crate::public_key::{self, SchemeArg};
use crate::status::Rejected;

#[derive(clap::Args)]
pub struct Args {
    /// A trusted public key: PEM, DER, hex, raw or COSE_Key, or the key in an X.509 certificate.
    /// Repeat it to accept any of several keys
    #[arg(long = "pub", value_name = "KEY", required_unless_present = "roots", conflicts_with_all = ["roots", "at"])]
    keys: Vec<PathBuf>,
    #[command(flatten)]
    trust: TrustArgs,
    /// The signed files; - is standard input
    #[arg(required_unless_present = "sig", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The signature of a single file: raw, hex, Base64, PEM, DER, CMS or COSE [default: FILE.sig,
    /// FILE.p7s or FILE.cose]
    #[arg(long)]
    sig: Option<PathBuf>,
    /// Where to write the payload that an envelope holds, if it is authentic
    #[arg(long, value_name = "FILE")]
    payload_out: Option<PathBuf>,
    /// The signature's wire format [default: the key's]
    #[arg(long, ignore_case = true)]
    scheme: Option<SchemeArg>,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let requests = self.requests()?;
        let payload_out = self.payload_target(&requests)?;
        let engine = self.engine.open()?;
        let keys = public_key::read_all(&self.keys, self.scheme)?;
        let roots = keys.is_empty().then(|| self.trust.load()).transpose()?;
        let mut verifier = Verifier {
            engine,
            keys: &keys,
            roots: roots.as_ref(),
            wants_payload: payload_out.is_some(),
            wants_sha256: out.is_json(),
        };
        let mut verdicts = verifier.verdicts(&requests);
        verifier.engine.report_cycles();
        let cycles = verifier.engine.cycles();
        let [Request { file, .. }] = &requests[..] else {
            return self.report_all(&requests, &verdicts, cycles, out);
        };
        let verdict = verdicts.remove(0)?;
        if let (Some(target), Ok(authentic)) = (payload_out, &verdict.outcome) {
            let payload = authentic.payload.as_ref();
            target.commit(
                payload.context("the signature holds no payload; leave out --payload-out")?,
            )?;
        }
        self.report_one(file, verdict, cycles, out)
    }

    fn payload_target(&self, requests: &[Request]) -> Result<Option<OutputFile>> {
        let Some(path) = &self.payload_out else { return Ok(None) };
        let [Request { file, signature }] = requests else {
            bail!("--payload-out takes the payload of a single file")
        };
        let inputs = self.keys.iter().chain(&self.trust.roots).chain([file, signature]);
        Destinations::sparing(inputs).claim(path).map(Some)
    }

    fn requests(&self) -> Result<Vec<Request>> {
        ensure!(
            self.sig.is_none() || self.files.len() <= 1,
            "--sig is the signature of a single file; leave it out to check each FILE.sig"
        );
        ensure!(
            self.sig.is_some() || !self.files.iter().any(|file| input::is_standard(file)),
            "standard input needs --sig"
        );
        let inputs = self.keys.iter().chain(&self.trust.roots).chain(&self.files).chain(&self.sig);
        ensure!(
            inputs.filter(|path| input::is_standard(path)).count() < 2,
            "only one of key, file and signature can be standard input"
        );
        match (&self.files[..], &self.sig) {
            ([], Some(signature)) => Ok(vec![Request::for_signature(signature)?]),
            ([file], Some(signature)) => {
                Ok(vec![Request { file: file.clone(), signature: signature.clone() }])
            }
            (files, _) => {
                files.iter().map(|file| Request::for_file(file, self.keys.is_empty())).collect()
            }
        }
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
        requests: &[Request],
        verdicts: &[Result<Verdict>],
        cycles: Option<u64>,
        out: &Output,
    ) -> Result<()> {
        let mut lines = Vec::new();
        let mut files = Vec::new();
        for (Request { file, .. }, verdict) in requests.iter().zip(verdicts) {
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
        let file = one_line(file);
        match authentic.key_file {
            None => format!("{file}: authentic\n{}", pki::path_lines(&authentic.chain)),
            Some(_) if self.keys.len() == 1 => format!("{file}: authentic"),
            Some(key_file) => format!("{file}: authentic, signed by {}", one_line(key_file)),
        }
    }
}

fn rejection(file: &Path, reason: &str) -> String {
    format!("{} is rejected: {reason}", one_line(file))
}

fn to_json(file: &Path, verdict: &Verdict) -> Value {
    let mut value = match &verdict.outcome {
        Ok(Authentic { fingerprint, key_file, index, chain, .. }) => {
            let mut value = json!({ "valid": true, "index": index, "fingerprint": fingerprint });
            value["key_file"] = key_file.map(Path::to_string_lossy).into();
            if !chain.is_empty() {
                value["chain"] = chain.iter().map(pki::to_json).collect();
                value["revocation_checked"] = false.into();
            }
            value
        }
        Err(reason) => json!({ "valid": false, "reason": reason }),
    };
    value["file"] = file.to_string_lossy().into();
    value["sha256"] = verdict.sha256.map(hex::encode).into();
    value
}

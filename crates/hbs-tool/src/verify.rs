//! `hbs verify`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hbs_core::{PublicKey, Rejection, Scheme, SignatureInfo};
use serde_json::json;

use crate::engine::EngineArgs;
use crate::input;
use crate::output::{Output, one_line};
use crate::public_key::{self, SchemeArg};
use crate::status::Rejected;

#[derive(clap::Args)]
pub struct Args {
    /// The public key: PEM, DER, hex or raw, or an X.509 certificate
    #[arg(long = "pub", value_name = "KEY")]
    key: PathBuf,
    /// The signed file; - is standard input
    file: PathBuf,
    /// The signature [default: FILE.sig]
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
        ensure!(
            self.sig.is_some() || !input::is_standard(&self.file),
            "standard input needs --sig"
        );
        let sig = self.sig.unwrap_or_else(|| self.file.with_added_extension("sig"));
        let piped = [&self.key, &self.file, &sig].into_iter().filter(|p| input::is_standard(p));
        ensure!(piped.count() < 2, "only one of key, file and signature can be standard input");
        let mut engine = self.engine.open()?;
        let keys = public_key::readings(&self.key, self.scheme)?;
        let (message, signature) = (input::open(&self.file)?, input::signature(&sig)?);

        let claims: Vec<_> = SignatureInfo::readings(&signature).collect();
        let claim_for = |key: &PublicKey| claims.iter().find(|claim| fits(key, claim));
        let key = keys.iter().find(|key| claim_for(key).is_some()).unwrap_or(&keys[0]);
        let verdict = hbs_keys::verify(&mut engine, key, message, &signature);
        engine.report_cycles();

        let (file, cycles) = (one_line(&self.file), engine.cycles());
        match verdict {
            Ok(()) => {
                let index = claim_for(key).map(|claim| claim.index);
                let value = json!({ "valid": true, "index": index, "cycles": cycles });
                out.result(format_args!("{file}: authentic"), value)
            }
            Err(hbs_keys::Error::Rejected(why)) => {
                let reason = explain(why, key, &claims);
                if out.is_json() {
                    out.result("", json!({ "valid": false, "reason": reason, "cycles": cycles }))?;
                }
                Err(Rejected(format!("{file} is rejected: {reason}")).into())
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// Whether a signature of this set could be this key's.
fn fits(key: &PublicKey, claim: &SignatureInfo) -> bool {
    let (key, params) = (key.verifying_key(), claim.params);
    (key.scheme(), key.levels(), key.top()) == (params.scheme(), params.levels(), params.tree(0))
}

/// The reason, and what the signature seems to be if that is something else than the key.
fn explain(why: Rejection, key: &PublicKey, claims: &[SignatureInfo]) -> String {
    let Some(claim) = claims.first().filter(|_| !claims.iter().any(|claim| fits(key, claim)))
    else {
        return why.to_string();
    };
    let (ours, theirs) = (key.scheme(), claim.params.scheme());
    match (ours, theirs, key.verifying_key().levels() * claim.params.levels()) {
        (Scheme::Hss, Scheme::Lms, 1) | (Scheme::Lms, Scheme::Hss, 1) => format!(
            "the key is in the {ours} form and the signature in the {theirs} form; verify with \
             --scheme {}",
            public_key::scheme_word(theirs)
        ),
        _ => format!(
            "{why}; the key is {ours} with {}, and the signature looks like {theirs} with {}",
            public_key::set_name(key),
            claim.params
        ),
    }
}

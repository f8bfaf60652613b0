//! `--root` and `--at`, and `hbs cert verify`.

use std::path::PathBuf;

use anyhow::Result;
use hbs_pki::Time;
use hbs_pki::x509::{Certificate, Trust};
use serde_json::{Value, json};

use super::{describe, read_certificates};
use crate::output::{self, Output, one_line};
use crate::status::Rejected;

#[derive(clap::Args)]
#[group(id = "trust")]
pub struct TrustArgs {
    /// A trusted root certificate, or a bundle of them; it may be repeated
    #[arg(long = "root", value_name = "CERT")]
    pub roots: Vec<PathBuf>,
    /// When the certificates must be valid: 2031-05-17 or 2031-05-17T09:30:00Z [default: now]
    #[arg(long, value_name = "TIME", requires = "roots")]
    at: Option<Time>,
}

/// The roots that the user trusts, and the time of the check.
pub struct Roots {
    certificates: Vec<Certificate>,
    pub at: Time,
}

impl TrustArgs {
    pub fn load(&self) -> Result<Roots> {
        let at = self.at.map_or_else(Time::now, Ok)?;
        Ok(Roots { certificates: read_certificates(&self.roots)?, at })
    }
}

impl Roots {
    pub fn trust(&self) -> Trust<'_> {
        Trust::new(&self.certificates, self.at)
    }
}

/// A valid path as indented lines, with what the check has left out.
pub fn path_lines<'a>(path: impl IntoIterator<Item = &'a Certificate>) -> String {
    let line = |(position, certificate): (usize, &Certificate)| {
        let lead = if position == 0 { "subject" } else { "issued by" };
        format!("  {lead:9}  {}\n", certificate.subject())
    };
    path.into_iter().enumerate().map(line).collect::<String>() + "  revocation is not checked"
}

#[derive(clap::Args)]
#[command(mut_arg("roots", |roots| roots.required(true)))]
pub struct VerifyArgs {
    #[command(flatten)]
    trust: TrustArgs,
    /// The certificate and its intermediates, in one file or several, in any order
    #[arg(required = true, value_name = "CHAIN")]
    chain: Vec<PathBuf>,
}

impl VerifyArgs {
    pub fn run(self, out: &Output) -> Result<()> {
        let roots = self.trust.load()?;
        let chain = read_certificates(&self.chain)?;
        let name = self.chain.iter().map(|path| one_line(path)).collect::<Vec<_>>().join(", ");
        let mut value = json!({
            "at": roots.at.to_string(),
            "revocation_checked": false,
            "warnings": output::warnings(),
        });
        match roots.trust().verify(&chain) {
            Ok(path) => {
                value["valid"] = true.into();
                value["chain"] = path.iter().copied().map(describe::to_json).collect();
                out.result(
                    format_args!("{name}: valid at {}\n{}", roots.at, path_lines(path)),
                    value,
                )
            }
            Err(error @ hbs_pki::Error::Chain { rule, .. }) => {
                value["valid"] = false.into();
                value["rule"] = Value::from(rule.to_string());
                value["reason"] = error.to_string().into();
                if out.is_json() {
                    out.result("", value)?;
                }
                Err(Rejected(format!("{name} is rejected: {error}")).into())
            }
            Err(error) => Err(error.into()),
        }
    }
}

//! Passphrases, from a file, the environment or the terminal.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use hbs_keys::{KeyInfo, Passphrase};
use zeroize::Zeroizing;

use crate::input;

const MAX_LEN: usize = 4096;
const USUAL_WAYS: &str = "--passphrase-file or HBS_PASSPHRASE";

#[derive(clap::Args)]
pub struct PassphraseArgs {
    /// Take the key's passphrase from this file's first line, not from HBS_PASSPHRASE or a prompt
    #[arg(long, value_name = "FILE")]
    pub passphrase_file: Option<PathBuf>,
}

impl PassphraseArgs {
    /// The passphrase of the key file at `path`, if it has one. Ask before locking the key, or
    /// other signers would wait for the user to type.
    pub fn of_key(&self, path: &Path) -> Result<Option<Passphrase>> {
        self.of(&KeyInfo::read(input::key_file(path)?)?, path)
    }

    /// As [`of_key`](Self::of_key), for a key that has been read from `path`.
    pub fn of(&self, key: &KeyInfo, path: &Path) -> Result<Option<Passphrase>> {
        if !key.encrypted {
            return Ok(None);
        }
        let ask = || prompt(&format!("Passphrase of {}: ", path.display()), USUAL_WAYS);
        self.given()?.map_or_else(ask, Ok).map(Some)
    }

    /// The passphrase for a new key: one that was given, or else one from a prompt if `wanted`.
    pub fn for_new_key(&self, wanted: bool) -> Result<Option<Passphrase>> {
        match self.given()? {
            None if wanted => choose(USUAL_WAYS).map(Some),
            given => Ok(given),
        }
    }

    fn given(&self) -> Result<Option<Passphrase>> {
        match (&self.passphrase_file, env::var_os("HBS_PASSPHRASE")) {
            (Some(path), _) => from_file(path).map(Some),
            // Empty is an error: it is how a pipeline's missing secret looks.
            (None, Some(value)) => {
                let text = Zeroizing::new(value.into_encoded_bytes());
                Passphrase::from_text(&text).map(Some).context("HBS_PASSPHRASE")
            }
            (None, None) => Ok(None),
        }
    }
}

/// The first line of a file, without a byte-order mark or the line end.
pub fn from_file(path: &Path) -> Result<Passphrase> {
    ensure!(!input::is_standard(path), "a passphrase cannot come from `-`; name a file or a pipe");
    let bytes = input::start(path, MAX_LEN)?;
    let name = path.display();
    ensure!(bytes.len() <= MAX_LEN, "the passphrase file {name} is longer than {MAX_LEN} bytes");
    let decoded = Encoding::for_bom(&bytes).filter(|&(encoding, _)| encoding != UTF_8);
    let decoded = decoded.map(|(utf16, _)| Zeroizing::new(utf16.decode(&bytes).0.into_owned()));
    // Anything else is taken as it is, since a passphrase need not be UTF-8.
    let text = decoded.as_ref().map_or(&bytes[..], |text| text.as_bytes());
    let text = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text);
    let line = text.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    Passphrase::from_text(line).with_context(|| format!("the first line of {name}"))
}

/// Asks for a new passphrase, twice. `other_ways` are those of giving it with no terminal.
pub fn choose(other_ways: &str) -> Result<Passphrase> {
    let first = prompt("New passphrase: ", other_ways)?;
    ensure!(
        first == prompt("The same again: ", other_ways)?,
        "the passphrases differ; nothing was changed"
    );
    Ok(first)
}

fn prompt(question: &str, other_ways: &str) -> Result<Passphrase> {
    ensure!(
        io::stdin().is_terminal() || io::stderr().is_terminal(),
        "a passphrase is needed, and there is no terminal to ask at; use {other_ways}"
    );
    let typed = rpassword::prompt_password(question).context("cannot read the terminal")?;
    Ok(Passphrase::from_text(Zeroizing::new(typed).as_bytes())?)
}

//! `--after`: released signatures, which show how far a key has come where no witness remembers it.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hbs_core::{PublicKey, SoftEngine};
use hbs_keys::KeyFile;

use crate::message::Message;
use crate::pki::{self, Found, Released};
use crate::{firmware, input, output, signature_file};

#[derive(clap::Args)]
pub struct AfterArgs {
    /// A released signature, image or certificate, whose index the key must be past. Name the last one of each
    /// part of the key
    #[arg(long, value_name = "SIGNATURE")]
    after: Vec<PathBuf>,
    /// The file that SIGNATURE signs; one for each signature, in the same order [default: its name
    /// without .sig, .p7s or .cose]
    #[arg(long, value_name = "FILE", requires = "after")]
    after_file: Vec<PathBuf>,
}

/// The releases that `--after` names, ready to be read under a key's lock.
pub struct After(Vec<Release>);

/// A signature, an image, a certificate or an envelope.
pub struct Release {
    name: PathBuf,
    form: Form,
}

enum Form {
    Image,
    /// A raw signature, and the file that it signs.
    Detached(Vec<u8>, Message),
    Enclosed(Released),
}

/// The file `NAME` beside a signature such as `NAME.sig`, if it exists.
pub fn file_beside(signature: &Path) -> Option<PathBuf> {
    pki::file_beside(signature).filter(|file| file.exists())
}

impl AfterArgs {
    /// The files that the signatures sign.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let beside = self.after.iter().filter_map(|signature| file_beside(signature));
        beside.chain(self.after_file.iter().cloned())
    }

    /// Reads whatever comes through a pipe. Call it before the key is locked.
    pub fn receive(&self) -> Result<After> {
        ensure!(
            !self.after.iter().chain(&self.after_file).any(|path| input::is_standard(path)),
            "--after: a release cannot come from standard input; name its files"
        );
        let mut named = self.after_file.iter().cloned();
        let mut releases = Vec::new();
        for name in &self.after {
            let release = Release::receive(name, || {
                named.next().or_else(|| file_beside(name)).context(
                    "the file that it signs is needed to verify it; name it with --after-file",
                )
            });
            releases.push(release.with_context(|| format!("--after {}", name.display()))?);
        }
        Ok(After(releases))
    }
}

impl Release {
    pub fn receive(name: &Path, signed_file: impl FnOnce() -> Result<PathBuf>) -> Result<Self> {
        let receive_file = || Message::receive(&signed_file()?);
        let form = match Found::read(name)? {
            Found::Envelope(envelope) => {
                let envelope = envelope?;
                let file = envelope.payload().is_none().then(receive_file).transpose()?;
                Form::Enclosed(Released::Envelope(envelope, file))
            }
            Found::Other(bytes) => match Released::whole(&bytes) {
                Some(certificate) => Form::Enclosed(certificate),
                None if firmware::recognizes(&bytes) => {
                    ensure!(name.is_file(), "an image cannot come through a pipe; name its file");
                    Form::Image
                }
                None => Form::Detached(bytes, receive_file()?),
            },
        };
        Ok(Self { name: name.to_owned(), form })
    }

    /// Calls `check` with the message, and with its signature by `key`.
    pub fn show(
        &mut self,
        key: &PublicKey,
        mut check: impl FnMut(&mut dyn Read, &[u8]) -> Result<()>,
    ) -> Result<()> {
        match &mut self.form {
            Form::Enclosed(released) => released.show(key, &mut check),
            Form::Detached(signature, message) => check(&mut message.reader()?, signature),
            Form::Image => {
                let signed = signature_file::read_from_image(&self.name, key)?;
                check(&mut &signed.digest[..], &signed.signature)
            }
        }
    }
}

impl After {
    /// Calls `check` with each release's message, and with its signature by `key`.
    pub fn each(
        &mut self,
        key: &PublicKey,
        mut check: impl FnMut(&mut dyn Read, &[u8]) -> Result<()>,
    ) -> Result<()> {
        for release in &mut self.0 {
            let checked = release.show(key, &mut check);
            checked.with_context(|| format!("--after {}", release.name.display()))?;
        }
        Ok(())
    }

    /// Verifies the releases. If the file still offers the index of one, it neither signs nor splits
    /// until it is advanced. Returns the highest index that belongs to the file.
    pub fn show_to(&mut self, file: &mut KeyFile) -> Result<Option<u64>> {
        let mut highest = None;
        self.each(&file.info().public, |message, signature| {
            highest =
                highest.max(file.learn_released(&mut SoftEngine::new(), message, signature)?);
            Ok(())
        })?;
        if highest.is_none() && !self.0.is_empty() {
            output::warn(
                "--after: a signature from another part of the key cannot show that this file is \
                 the newest copy; also name the last one of this part",
            );
        }
        Ok(highest)
    }
}

//! `hbs sign --format`: the envelope around a signature.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hbs_core::PublicKey;
use hbs_keys::Signed;
use hbs_pki::x509::Certificate;
use hbs_pki::{Envelope, Time, cms, cose};

use super::{CMS_EXTENSION, COSE_EXTENSION, read_certificates};
use crate::destination::{self, Kind};
use crate::input::Hashing;
use crate::message::Message;
use crate::output::one_line;
use crate::signer::{self, Signer};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FormatName {
    /// The signature alone, in FILE.sig
    Raw,
    /// A detached CMS SignedData with its certificates, in FILE.p7s
    Cms,
    /// A COSE_Sign1, in FILE.cose
    Cose,
}

#[derive(clap::Args)]
pub struct FormatArgs {
    /// What to write; CMS and COSE need an LMS or HSS key
    #[arg(long, default_value = "raw", ignore_case = true)]
    format: FormatName,
    /// For CMS: the key's certificate and its intermediates; it may be repeated
    #[arg(long = "cert", value_name = "CERT")]
    pub certificates: Vec<PathBuf>,
    /// For COSE: put the file, of 64 MiB at most, into the message
    #[arg(long)]
    attach: bool,
}

/// A file that cannot be read whole may still be an earlier output.
fn is_envelope(start: &[u8]) -> bool {
    !matches!(Envelope::decode(start), Ok(None))
}

impl FormatArgs {
    /// The kind of the output. Its first extension is added to the name of the signed file.
    pub fn kind(&self) -> Kind {
        match self.format {
            FormatName::Raw => destination::SIGNATURE,
            FormatName::Cms => {
                Kind { name: "a CMS file", extensions: &[CMS_EXTENSION], recognizes: is_envelope }
            }
            FormatName::Cose => {
                Kind { name: "a COSE file", extensions: &[COSE_EXTENSION], recognizes: is_envelope }
            }
        }
    }

    /// Checks the flags and reads the certificates, before the key is locked.
    pub fn load(&self) -> Result<Vec<Certificate>> {
        let is_cms = self.format == FormatName::Cms;
        ensure!(
            !is_cms || !self.certificates.is_empty(),
            "--format cms needs the key's certificate; name it with --cert"
        );
        ensure!(is_cms || self.certificates.is_empty(), "--cert needs --format cms");
        ensure!(self.format == FormatName::Cose || !self.attach, "--attach needs --format cose");
        read_certificates(&self.certificates)
    }

    /// Receives a message. One that is too long to attach is refused before a batch spends an index
    /// on any other.
    pub fn receive(&self, path: &Path) -> Result<Message> {
        let mut message = Message::receive(path)?;
        ensure!(
            !self.attach || message.length()? <= cose::MAX_PAYLOAD_LEN as u64,
            "{} is larger than 64 MiB, the limit for --attach; leave it detached",
            one_line(path)
        );
        Ok(message)
    }

    /// Checks that the key, with the certificates from [`load`](Self::load), can sign in this format.
    pub fn for_key(&self, key: &PublicKey, certificates: &[Certificate]) -> Result<Format> {
        Ok(match self.format {
            FormatName::Raw => Format::Raw,
            FormatName::Cms => Format::Cms(cms::Template::new(key, certificates, Time::now()?)?),
            FormatName::Cose if self.attach => Format::AttachedCose(cose::Template::new(key)?),
            FormatName::Cose => Format::DetachedCose(cose::Template::new(key)?),
        })
    }
}

/// A format that the signing key is known to suit.
pub enum Format {
    Raw,
    Cms(cms::Template),
    DetachedCose(cose::Template),
    AttachedCose(cose::Template),
}

/// A signature in its format.
pub struct Formatted {
    pub signed: Signed,
    /// The content of the output.
    pub bytes: Vec<u8>,
    /// Given for an envelope, in which the key signs other bytes than those of the file.
    pub file_sha256: Option<[u8; 32]>,
}

impl Format {
    pub fn sign(
        &self,
        signer: &mut Signer,
        path: &Path,
        message: &mut Message,
    ) -> Result<Formatted> {
        // Only this format needs the length first. Not every file can tell it: one in /proc cannot.
        let length = if let Self::DetachedCose(_) = self { message.length()? } else { 0 };
        let mut content = Hashing::new(message.reader()?, !matches!(self, Self::Raw));
        let draft = match self {
            Self::Raw => {
                let signed = signer.sign(path, content)?;
                return Ok(Formatted {
                    bytes: signed.signature.clone(),
                    file_sha256: None,
                    signed,
                });
            }
            Self::Cms(template) => template.draft(&mut content),
            Self::DetachedCose(template) => template.detached(&mut content, length),
            Self::AttachedCose(template) => template.attached(&mut content),
        };
        let mut draft = draft.with_context(|| format!("signing {}", one_line(path)))?;
        let signed = signer.sign(path, draft.message())?;
        let bytes = draft.finish(&signed.signature).with_context(|| signer::lost(signed.index))?;
        Ok(Formatted { signed, bytes, file_sha256: content.finish() })
    }
}

//! `--after` with a certificate, a request or an envelope.

use std::io::Read;

use anyhow::Result;
use hbs_core::{PublicKey, Scheme};
use hbs_pki::x509::{Certificate, Request};
use hbs_pki::{Content, Envelope};

use crate::message::Message;
use crate::signature_file;

/// Something that a key has signed and that is no raw signature.
pub enum Released {
    /// A certificate, or the first of a bundle, or a request.
    Whole { message: Vec<u8>, signature: Vec<u8> },
    /// An envelope, with the file that it signs unless it holds that.
    Envelope(Envelope, Option<Message>),
}

impl Released {
    /// Reads a certificate or a request.
    pub fn whole(file: &[u8]) -> Option<Self> {
        if let Ok([first, ..]) = Certificate::decode_all(file).as_deref() {
            return Some(Self::Whole {
                message: first.message(),
                signature: first.signature().into(),
            });
        }
        let request = Request::decode(file).ok()?;
        Some(Self::Whole { message: request.message(), signature: request.signature().into() })
    }

    /// Calls `check` with a message and its signature, until it accepts one as `key`'s.
    pub fn show(
        &mut self,
        key: &PublicKey,
        mut check: impl FnMut(&mut dyn Read, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut check = |message: &mut dyn Read, signature: &[u8]| match key.scheme() {
            Scheme::Lms => check(message, signature_file::for_image(signature)),
            _ => check(message, signature),
        };
        let (envelope, file) = match self {
            Self::Whole { message, signature } => return check(&mut &message[..], signature),
            Self::Envelope(envelope, file) => (envelope, file),
        };
        let mut payload = envelope.payload().unwrap_or_default();
        let content: &mut dyn Content = match file {
            Some(file) => file,
            None => &mut payload,
        };
        let mut outcome = Ok(());
        for signer in envelope.signers() {
            outcome = check(&mut signer.message(content)?, signer.signature());
            let error = outcome.as_ref().err().and_then(anyhow::Error::downcast_ref);
            if !matches!(error, Some(hbs_keys::Error::Rejected(_))) {
                break;
            }
        }
        outcome
    }
}

//! The verdict on a CMS or a COSE file.

use anyhow::{Context, Result};
use hbs_keys::public;
use hbs_pki::{Content, Envelope, Error};

use super::request::Request;
use super::verdict::{Authentic, Verdict, Verifier};
use crate::input;
use crate::message::Message;

impl<'k> Verifier<'k> {
    /// An envelope that cannot be read is rejected, as a malformed raw signature is.
    pub(super) fn verify_envelope(
        &mut self,
        envelope: hbs_pki::Result<Envelope>,
        request: &Request,
    ) -> Result<Verdict<'k>> {
        let envelope = match envelope {
            Ok(envelope) => envelope,
            Err(cause) => return Ok(Verdict::rejected(cause)),
        };
        let content: &mut dyn Content = match envelope.payload() {
            Some(payload) if request.file == request.signature => &mut { payload },
            _ => &mut Message::receive(&request.file)?,
        };
        let checked = match self.roots {
            Some(roots) => envelope.verify_chain(&mut self.engine, &roots.trust(), content),
            None => {
                let keys: Vec<_> = self.keys.iter().map(|reading| reading.key.clone()).collect();
                envelope.verify(&mut self.engine, &keys, content)
            }
        };
        let verified = match checked {
            Ok(verified) => verified,
            Err(Error::Content(cause)) => {
                return Err(cause).with_context(|| input::unreadable(&request.file));
            }
            Err(failure @ Error::System(_)) => return Err(failure.into()),
            Err(cause) => return Ok(Verdict::rejected(cause)),
        };
        let fingerprint = public::fingerprint(&verified.key);
        let named = self.keys.iter().find(|it| public::fingerprint(&it.key) == fingerprint);
        let authentic = Authentic {
            fingerprint,
            key_file: named.map(|reading| reading.path.as_path()),
            index: Some(verified.index),
            chain: verified.chain,
            payload: envelope.payload().filter(|_| self.wants_payload).map(Vec::from),
        };
        Ok(Verdict { sha256: Some(verified.sha256), outcome: Ok(authentic) })
    }
}

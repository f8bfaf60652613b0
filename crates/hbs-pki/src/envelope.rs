//! Reading and verifying a CMS or a COSE file. Both come down to signers, each with a signature
//! and a rule that turns the content into the message.

use std::fmt::{self, Display};
use std::io::Read;

use hbs_core::{HashEngine, PublicKey, SignatureInfo};
use hbs_keys::public;
use sha2::{Digest, Sha256};

use crate::cms::{self, ContentDigest};
use crate::content::hashing;
use crate::draft::{hss_key, index_in};
use crate::x509::{Certificate, Purpose, Trust};
use crate::{Content, Error, Result, cose};

/// The most signers in one envelope.
const MAX_SIGNERS: usize = 16;

/// A kind of envelope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// SignedData (RFC 5652).
    Cms,
    /// COSE_Sign1 or COSE_Sign (RFC 9052).
    Cose,
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cms => "CMS",
            Self::Cose => "COSE",
        })
    }
}

/// A well-formed envelope with at least one HSS signature. Signers of other algorithms are ignored.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub(crate) format: Format,
    pub(crate) payload: Option<Vec<u8>>,
    pub(crate) certificates: Vec<Certificate>,
    pub(crate) signers: Vec<Signer>,
}

/// One HSS signature in an envelope. It is not verified.
#[derive(Clone, Debug)]
pub struct Signer {
    pub(crate) signature: Vec<u8>,
    pub(crate) message: Message,
    /// The place of its certificate among the envelope's.
    pub(crate) certificate: Option<usize>,
}

impl Signer {
    /// The signature in its wire format.
    pub fn signature(&self) -> &[u8] {
        &self.signature
    }

    /// The message that the signature is for. To verify it does not show that `content` is
    /// authentic: [`Envelope::verify`] does.
    pub fn message<'a>(&'a self, content: &'a mut dyn Content) -> Result<Box<dyn Read + 'a>> {
        match &self.message {
            Message::Content => content.open().map_err(Error::Content),
            Message::Attributes { der, .. } => Ok(Box::new(&der[..])),
            Message::SigStructure(structure) => {
                let length = content.length().map_err(Error::Content)?;
                Ok(Box::new(structure.around(content.open().map_err(Error::Content)?, length)?))
            }
        }
    }
}

/// What a signer has signed.
#[derive(Clone, Debug)]
pub(crate) enum Message {
    /// The content itself: CMS without signed attributes.
    Content,
    /// CMS's signed attributes, which hold the digest of the content.
    Attributes { der: Vec<u8>, digest: ContentDigest },
    /// COSE's `Sig_structure`, which ends with the content.
    SigStructure(cose::SigStructure),
}

/// What a successful verification has shown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verified {
    /// The key that signed, in the HSS form.
    pub key: PublicKey,
    /// The index of its signature.
    pub index: u64,
    /// The SHA-256 of the content.
    pub sha256: [u8; 32],
    /// The path from the signer's certificate to its root. It is empty if only a key was given.
    pub chain: Vec<Certificate>,
}

impl Envelope {
    /// The most bytes that [`Envelope::decode`] takes: the largest COSE payload, and its headers.
    pub const MAX_LEN: usize = cose::MAX_PAYLOAD_LEN + (1 << 20);

    /// Reads CMS (DER, BER or PEM) or COSE. Gives `None` if the input is neither, as a raw
    /// signature is.
    pub fn decode(input: &[u8]) -> Result<Option<Self>> {
        let blocks = match public::unwrap_text(input, cms::LABELS) {
            Ok(blocks) => blocks,
            // Text that is broken whatever the label is no envelope.
            Err(_) if public::unwrap_text(input, &[]).is_err() => return Ok(None),
            Err(public::DecodeError::Text(cause)) => {
                return Err(Error::malformed(cms::WHAT, cause));
            }
            Err(other) => return Err(Error::malformed(cms::WHAT, other)),
        };
        let bytes = match blocks.as_deref() {
            None => input,
            Some([]) => return Ok(None),
            Some([block]) => block,
            Some(_) => return Err(Error::malformed(cms::WHAT, "it has several PEM blocks")),
        };
        let decoded = if cms::recognizes(bytes) {
            cms::decode(bytes)
        } else if cose::recognizes(bytes) {
            cose::decode(bytes)
        } else {
            return Ok(None);
        };
        match decoded {
            // A raw XMSS^MT signature starts with its index, which can look like anything.
            Err(_) if SignatureInfo::readings(bytes).next().is_some() => Ok(None),
            other => other.map(Some),
        }
    }

    /// Which kind it is.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The content, if the envelope holds it. It is not verified.
    pub fn payload(&self) -> Option<&[u8]> {
        self.payload.as_deref()
    }

    /// The certificates that it holds, with a signer's first. They are not verified.
    pub fn certificates(&self) -> Vec<&Certificate> {
        let mut certificates: Vec<_> = self.certificates.iter().collect();
        if let Some(signers) = self.signers.iter().find_map(|signer| signer.certificate) {
            certificates[..=signers].rotate_right(1);
        }
        certificates
    }

    /// Its HSS signers. There is at least one.
    pub fn signers(&self) -> &[Signer] {
        &self.signers
    }

    /// Succeeds if one of `keys` has signed `content`. No certificate is looked at.
    ///
    /// The content is read from its start, in constant memory, once for each signer and key that
    /// could match. If the envelope holds a payload, the content must equal it.
    pub fn verify<E: HashEngine<Error: Display>>(
        &self,
        engine: &mut E,
        keys: &[PublicKey],
        content: &mut dyn Content,
    ) -> Result<Verified> {
        let pairs = keys.iter().flat_map(|key| self.signers.iter().map(move |it| (key, it)));
        first_success(pairs.map(|(key, signer)| self.check(engine, signer, key, content)))
    }

    /// As [`verify`](Self::verify), for a signer whose certificate allows code signing and has a
    /// valid path to a root, through the envelope's certificates.
    pub fn verify_chain<E: HashEngine<Error: Display>>(
        &self,
        engine: &mut E,
        trust: &Trust<'_>,
        content: &mut dyn Content,
    ) -> Result<Verified> {
        first_success(self.signers.iter().map(|signer| {
            let certificate = self.certificate_of(signer)?;
            let path = trust.path(certificate, &self.certificates, Purpose::CodeSigning)?;
            let key = certificate.key().hash_based().ok_or_else(|| {
                let algorithm = certificate.key().algorithm();
                Error::Rejected(format!("the signer's certificate is for {algorithm}, not HSS"))
            })?;
            let verified = self.check(engine, signer, key, content)?;
            Ok(Verified { chain: path.into_iter().cloned().collect(), ..verified })
        }))
    }

    fn certificate_of(&self, signer: &Signer) -> Result<&Certificate> {
        signer.certificate.map(|place| &self.certificates[place]).ok_or_else(|| {
            Error::Rejected(format!(
                "the {} file does not hold its signer's certificate, so no chain leads to a root; \
                 verify it with the signer's public key",
                self.format
            ))
        })
    }

    fn check<E: HashEngine<Error: Display>>(
        &self,
        engine: &mut E,
        signer: &Signer,
        key: &PublicKey,
        content: &mut dyn Content,
    ) -> Result<Verified> {
        let key = hss_key(key, &self.format.to_string())?;
        let signature = &signer.signature[..];
        let index = index_in(signature, &key).ok_or_else(|| {
            Error::Rejected("the signature is not of the key's parameter set".into())
        })?;
        let sha256 = match &signer.message {
            Message::Content => {
                let content = content.open().map_err(Error::Content)?;
                hashing(content, |content| Ok(hbs_keys::verify(engine, &key, content, signature)?))?
            }
            Message::Attributes { der, digest } => {
                hbs_keys::verify(engine, &key, &der[..], signature)?;
                digest.check(content.open().map_err(Error::Content)?)?
            }
            Message::SigStructure(structure) => {
                let length = content.length().map_err(Error::Content)?;
                hashing(content.open().map_err(Error::Content)?, |content| {
                    let message = structure.around(content, length)?;
                    Ok(hbs_keys::verify(engine, &key, message, signature)?)
                })?
            }
        };
        if self.payload().is_some_and(|payload| Sha256::digest(payload) != sha256) {
            return Err(Error::Rejected(
                "the payload in the envelope is not what was signed".into(),
            ));
        }
        Ok(Verified { key, index, sha256, chain: Vec::new() })
    }
}

/// The first attempt that succeeds. Otherwise the first verdict, or else the first error. A failure
/// of the machine ends the attempts at once.
fn first_success(attempts: impl Iterator<Item = Result<Verified>>) -> Result<Verified> {
    let mut failures = Vec::new();
    for attempt in attempts {
        match attempt {
            Ok(_) | Err(Error::Content(_) | Error::System(_)) => return attempt,
            Err(failure) => failures.push(failure),
        }
    }
    let most_telling = failures.into_iter().min_by_key(|failure| !failure.is_verdict());
    Err(most_telling.unwrap_or_else(|| Error::Rejected("no key was given".into())))
}

/// The HSS signers among `all`; `read` gives `None` for any other. An envelope without one is
/// refused by the name of its algorithm.
pub(crate) fn hss_signers<T>(
    format: Format,
    all: &[T],
    read: impl Fn(&T) -> Result<Option<Signer>>,
    algorithm_of: impl Fn(&T) -> String,
) -> Result<Vec<Signer>> {
    if all.len() > MAX_SIGNERS {
        return Err(Error::Limit(format!(
            "the {format} file has {} signers, and the limit is {MAX_SIGNERS}",
            all.len()
        )));
    }
    let signers: Vec<_> =
        all.iter().filter_map(|it| read(it).transpose()).collect::<Result<_>>()?;
    match all.first() {
        None => Err(Error::Unsupported(format!("the {format} file holds no signature"))),
        Some(first) if signers.is_empty() => Err(Error::Unsupported(format!(
            "the {format} file is signed with {}, and only HSS signatures can be checked in {format}",
            algorithm_of(first)
        ))),
        Some(_) => Ok(signers),
    }
}

//! Decides whether files are authentic. Nothing here prints.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use hbs_core::{PublicKey, Rejection};
use hbs_keys::public;
use hbs_pki::x509::Certificate;
use hbs_simd::Signed;
use sha2::{Digest, Sha256};

use super::request::Request;
use crate::engine::Engine;
use crate::input::{self, Hashing};
use crate::message::Message;
use crate::pki::{Found, Roots};
use crate::public_key::KeyReading;
use crate::signature_file;

/// A file of up to this size is read whole, and verified in a batch with others.
const MAX_SHORT_LEN: usize = 256 << 10;
/// The most files that are in memory at once.
const BATCH_LEN: usize = 64;

pub struct Verdict<'k> {
    /// Of the file, if [`Verifier::wants_sha256`].
    pub sha256: Option<[u8; 32]>,
    /// Who signed, or why the file is rejected.
    pub outcome: Result<Authentic<'k>, String>,
}

impl Verdict<'_> {
    /// A rejection that does not depend on the file's content.
    pub fn rejected(reason: impl ToString) -> Self {
        Self { sha256: None, outcome: Err(reason.to_string()) }
    }
}

#[derive(Default)]
pub struct Authentic<'k> {
    /// Of the key that signed.
    pub fingerprint: String,
    /// Where that key came from, unless a root vouches for it.
    pub key_file: Option<&'k Path>,
    pub index: Option<u64>,
    /// From the signer's certificate to the root, if there is one.
    pub chain: Vec<Certificate>,
    /// The payload in an envelope, if [`Verifier::wants_payload`].
    pub payload: Option<Vec<u8>>,
}

pub struct Verifier<'k> {
    pub engine: Engine,
    /// At least one, unless there are roots.
    pub keys: &'k [KeyReading],
    pub roots: Option<&'k Roots>,
    pub wants_payload: bool,
    /// The hash is a second pass over each file, so it is made only on request.
    pub wants_sha256: bool,
}

/// A signature, and the keys that may have made it. An LMS signature does not name its key.
struct Case<'k> {
    signature: Vec<u8>,
    candidates: Vec<&'k KeyReading>,
}

/// A case that waits for its batch.
struct Short<'k> {
    case: Case<'k>,
    message: Vec<u8>,
    /// How many candidates have been tried.
    tried: usize,
    /// What the last of them gave.
    checked: Checked,
}

enum Progress<'k> {
    Waiting(Short<'k>),
    Done(Result<Verdict<'k>>),
}

/// One check of a message in memory.
struct Job<'a> {
    key: &'a PublicKey,
    message: &'a [u8],
    signature: &'a [u8],
}

type Checked = hbs_keys::Result<()>;

/// Checks independent signatures, and answers in their order.
fn check_batch(engine: &mut Engine, jobs: &[Job]) -> Vec<Checked> {
    let Engine::Simd(simd) = engine else {
        let alone = |job: &Job| hbs_keys::verify(engine, job.key, job.message, job.signature);
        return jobs.iter().map(alone).collect();
    };
    let batch: Vec<_> = jobs
        .iter()
        .map(|&Job { key, message, signature }| Signed {
            key: key.verifying_key(),
            message,
            signature,
        })
        .collect();
    simd.verify_batch(&batch).into_iter().map(|verdict| Ok(verdict?)).collect()
}

fn is_rejection(checked: &Checked) -> bool {
    matches!(checked, Err(hbs_keys::Error::Rejected(_)))
}

impl<'k> Verifier<'k> {
    /// One answer for each request. An `Err` is no verdict: a file or the engine failed.
    pub fn verdicts(&mut self, requests: &[Request]) -> Vec<Result<Verdict<'k>>> {
        let mut verdicts = Vec::new();
        for batch in requests.chunks(BATCH_LEN) {
            let start = |request| self.start(request).unwrap_or_else(|e| Progress::Done(Err(e)));
            let mut batch: Vec<_> = batch.iter().map(start).collect();
            while self.try_next_keys(&mut batch) {}
            verdicts.extend(batch.into_iter().map(|progress| match progress {
                Progress::Done(verdict) => verdict,
                Progress::Waiting(Short { case, message, tried, checked }) => {
                    let sha256 = self.wants_sha256.then(|| Sha256::digest(message).into());
                    case.verdict(case.candidates[tried - 1], checked, sha256)
                }
            }));
        }
        verdicts
    }

    /// Reads a short file, or verifies a long one at once.
    fn start(&mut self, request: &Request) -> Result<Progress<'k>> {
        input::check(&request.file)?;
        let case = match Found::read(&request.signature)? {
            Found::Envelope(found) => {
                return Ok(Progress::Done(self.verify_envelope(found, request)));
            }
            Found::Other(_) if self.roots.is_some() => {
                return Ok(Progress::Done(Ok(Verdict::rejected(
                    "the signature is no CMS file, so no chain leads from it to a root; check the \
                     signer's certificate with `hbs cert verify`, and give it with --pub",
                ))));
            }
            Found::Other(signature) => Case::new(signature, self.keys),
        };
        Ok(match read_if_short(&request.file)? {
            Some(message) => {
                let checked = Err(hbs_keys::Error::Rejected(Rejection::Mismatch));
                Progress::Waiting(Short { case, message, tried: 0, checked })
            }
            None => Progress::Done(self.verify_long(&case, &request.file)),
        })
    }

    /// Tries one more key on each file that is still rejected. Returns whether there was any.
    fn try_next_keys(&mut self, batch: &mut [Progress<'k>]) -> bool {
        let waiting = batch.iter_mut().filter_map(|progress| match progress {
            Progress::Waiting(short) => Some(short),
            Progress::Done(_) => None,
        });
        let mut open: Vec<_> = waiting
            .filter(|short| {
                is_rejection(&short.checked) && short.tried < short.case.candidates.len()
            })
            .collect();
        let jobs = open.iter().map(|short| Job {
            key: &short.case.candidates[short.tried].key,
            message: &short.message,
            signature: &short.case.signature,
        });
        let answers = check_batch(&mut self.engine, &jobs.collect::<Vec<_>>());
        for (short, checked) in open.iter_mut().zip(answers) {
            short.tried += 1;
            short.checked = checked;
        }
        !open.is_empty()
    }

    /// Reads the file once for each candidate. A pipe is kept in a temporary file only for that.
    fn verify_long(&mut self, case: &Case<'k>, file: &Path) -> Result<Verdict<'k>> {
        let (last, earlier) = case.candidates.split_last().expect("a case has a candidate");
        if earlier.is_empty() {
            return self.verify_stream(case, last, input::open(file)?);
        }
        let mut message = Message::receive(file)?;
        for key in earlier {
            let verdict = self.verify_stream(case, key, message.reader()?)?;
            if verdict.outcome.is_ok() {
                return Ok(verdict);
            }
        }
        self.verify_stream(case, last, message.reader()?)
    }

    fn verify_stream(
        &mut self,
        case: &Case<'k>,
        key: &'k KeyReading,
        message: impl Read,
    ) -> Result<Verdict<'k>> {
        let mut message = Hashing::new(message, self.wants_sha256);
        let checked = hbs_keys::verify(&mut self.engine, &key.key, &mut message, &case.signature);
        if self.wants_sha256 && is_rejection(&checked) {
            // A malformed signature is rejected before the message's end.
            io::copy(&mut message, &mut io::sink()).context("cannot read the message")?;
        }
        case.verdict(key, checked, message.finish())
    }
}

impl<'k> Case<'k> {
    /// If the signature suits no key, the first key gives the reason for its rejection.
    fn new(signature: Vec<u8>, keys: &'k [KeyReading]) -> Self {
        let suits = |key: &&KeyReading| signature_file::claim(&key.key, &signature).is_some();
        let mut candidates: Vec<_> = keys.iter().filter(suits).collect();
        if candidates.is_empty() {
            candidates.push(&keys[0]);
        }
        Self { signature, candidates }
    }

    /// The verdict, once `key` is the last one to be tried.
    fn verdict(
        &self,
        key: &'k KeyReading,
        checked: Checked,
        sha256: Option<[u8; 32]>,
    ) -> Result<Verdict<'k>> {
        let outcome = match checked {
            Ok(()) => {
                let claim = signature_file::claim(&key.key, &self.signature);
                Ok(Authentic {
                    fingerprint: public::fingerprint(&key.key),
                    key_file: Some(&key.path),
                    index: claim.map(|claim| claim.index),
                    ..Authentic::default()
                })
            }
            Err(hbs_keys::Error::Rejected(Rejection::Mismatch)) if self.candidates.len() > 1 => {
                Err("the signature was not made with any of these keys for this message".into())
            }
            Err(hbs_keys::Error::Rejected(why)) => {
                Err(signature_file::explain(why, &key.key, &self.signature))
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Verdict { sha256, outcome })
    }
}

/// The whole of a short file. A pipe is left unread.
fn read_if_short(path: &Path) -> Result<Option<Vec<u8>>> {
    let is_short = |found: fs::Metadata| found.is_file() && found.len() <= MAX_SHORT_LEN as u64;
    if input::is_standard(path) || !fs::metadata(path).is_ok_and(is_short) {
        return Ok(None);
    }
    let start = input::start(path, MAX_SHORT_LEN)?;
    Ok((start.len() <= MAX_SHORT_LEN).then(|| start.to_vec()))
}

//! `hbs-core`'s verification, made to pause wherever it needs the device.
//!
//! That verification is blocking code, and its checks must exist only once. So [`Walk::next`] runs
//! it from its start, on an engine that repeats the device's answers so far and fails at the first
//! new request. The driver serves that request, and runs it again. The last run compares the roots,
//! and its result is the verdict.
//!
//! A run hashes nothing and reads only the signature's short fields. Those are kept from the run
//! that first read them, so each byte of the signature is still fetched once.

use core::marker::PhantomData;

use hbs_core::engine::{Preamble, Proof, Tree};
use hbs_core::{
    HashEngine, HashFn, Policy, ReadError, Source, TreeParams, VerifyError, VerifyingKey,
};
use heapless::Vec;

use crate::protocol::MAX_N;
use crate::regs::Fault;
use crate::{Capabilities, Error};

const WORD: usize = 4;
const MAX_HSS_LEVELS: usize = 8;
const MAX_XMSS_LAYERS: usize = 12;
/// Two typecodes, `I` and the root (RFC 8554, 5.3).
const MAX_LMS_KEY: usize = 2 * WORD + 16 + MAX_N;
/// The number of levels, and for each its leaf, two typecodes, its randomizer and a child's key.
/// XMSS has fewer: an index and a randomizer.
const MAX_FIELDS: usize = WORD + MAX_HSS_LEVELS * (3 * WORD + MAX_N + MAX_LMS_KEY);
/// A root for each tree, and the digest of a message that comes in pieces.
const MAX_ANSWERS: usize = MAX_XMSS_LAYERS + 1;
/// XMSS's is the longer: a domain, the randomizer, the root and the index (RFC 8391, 4.1.9).
const MAX_PREAMBLE: usize = 4 * MAX_N;

pub(super) type Failure<E> = VerifyError<Error<E>>;
/// A hash value, and any zeros after it.
pub(super) type Answer = [u8; MAX_N];
type Value = Vec<u8, MAX_N>;

/// What the verification needs next.
pub(super) enum Request {
    Root(RootRequest),
    /// The hash of these bytes and then the message.
    Digest(HashFn, Vec<u8, MAX_PREAMBLE>),
    /// Nothing: the signature is authentic.
    Authentic,
}

/// The root to which one tree's share of the signature leads.
pub(super) struct RootRequest {
    params: TreeParams,
    id: Value,
    layer: u8,
    number: u64,
    pub proof: Proof,
    /// The digest that the tree signs, or with a message the randomizer.
    pub value: Value,
    pub message: Option<Signed>,
}

/// A message that a tree signs, with the rest of its preamble.
pub(super) struct Signed {
    pub index: u64,
    pub root: Value,
    /// The key of the next HSS level. If this is empty, the message is the caller's.
    pub child_key: Vec<u8, MAX_LMS_KEY>,
}

impl RootRequest {
    pub fn tree(&self) -> Tree<'_> {
        Tree::new(self.params, &self.id).at(self.layer, self.number)
    }
}

/// How the message reaches the device.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    /// In the command that computes its tree's root.
    WithSignature,
    /// In a hash of its own.
    Apart,
}

/// A verification between two requests.
pub(super) struct Walk<'k, S, P> {
    key: VerifyingKey<'k, P>,
    pub signature: S,
    signature_len: usize,
    delivery: Delivery,
    /// What has been read of the signature, in the order of reading.
    fields: Vec<u8, MAX_FIELDS>,
    answers: Vec<Answer, MAX_ANSWERS>,
}

impl<'k, S: Source, P: Policy> Walk<'k, S, P> {
    pub fn new(key: VerifyingKey<'k, P>, signature: S, delivery: Delivery) -> Self {
        let signature_len = signature.len();
        Self { key, signature, signature_len, delivery, fields: Vec::new(), answers: Vec::new() }
    }

    /// Verifies as far as the answers reach.
    pub fn next<E>(&mut self, device: &Capabilities) -> Result<Request, Failure<E>> {
        let answers = self.answers.iter();
        let mut engine = Replay { device, answers, request: None, error: PhantomData };
        let signature = Fields {
            signature: &mut self.signature,
            len: self.signature_len,
            known: &mut self.fields,
            replayed: 0,
        };
        // No run is shown the message: the driver adds it to the request that takes it.
        let verdict = match self.delivery {
            Delivery::WithSignature => self.key.verify(&mut engine, &[], signature),
            Delivery::Apart => self.key.begin(&mut engine, signature).and_then(|run| run.finish()),
        };
        match engine.request {
            Some(request) => Ok(request),
            None => verdict.map(|()| Request::Authentic),
        }
    }

    /// Notes the device's answer to the last request.
    pub fn answer<E>(&mut self, answer: Answer) -> Result<(), Failure<E>> {
        self.answers.push(answer).map_err(|_| VerifyError::Engine(too_long()))
    }
}

/// No set that a device serves fills a buffer here. One that did would get no verdict.
fn too_long<E>() -> Error<E> {
    Error::Fault(Fault::Length)
}

fn owned<E, const N: usize>(bytes: &[u8]) -> Result<Vec<u8, N>, Error<E>> {
    Vec::from_slice(bytes).map_err(|_| too_long())
}

/// The signature as one run sees it. Each run makes the reads of the last, and then some more.
struct Fields<'a> {
    signature: &'a mut dyn Source,
    len: usize,
    known: &'a mut Vec<u8, MAX_FIELDS>,
    replayed: usize,
}

impl Source for Fields<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        let field = self.replayed..self.replayed + bytes.len();
        self.replayed = field.end;
        if let Some(known) = self.known.get(field) {
            bytes.copy_from_slice(known);
            return Ok(());
        }
        self.signature.read(offset, bytes)?;
        self.known.extend_from_slice(bytes).map_err(|_| ReadError)
    }
}

/// The engine of one run.
struct Replay<'a, E> {
    device: &'a Capabilities,
    answers: core::slice::Iter<'a, Answer>,
    request: Option<Request>,
    error: PhantomData<E>,
}

impl<E> Replay<'_, E> {
    /// Puts the next answer in `out`. If there is none, it notes `request` and ends the run.
    fn serve(&mut self, request: Request, out: &mut [u8]) -> Result<(), Error<E>> {
        let Some(answer) = self.answers.next() else {
            self.request = Some(request);
            return Err(Error::Fault(Fault::Aborted));
        };
        out.copy_from_slice(answer.get(..out.len()).ok_or_else(too_long)?);
        Ok(())
    }

    fn serve_root(
        &mut self,
        tree: &Tree,
        proof: Proof,
        message: Option<(Preamble, &[u8])>,
        value: &mut [u8],
    ) -> Result<(), Error<E>> {
        let message = match message {
            Some((Preamble { index, root }, child_key)) => {
                Some(Signed { index, root: owned(root)?, child_key: owned(child_key)? })
            }
            None => None,
        };
        let request = RootRequest {
            params: tree.params(),
            id: owned(tree.id())?,
            layer: tree.layer(),
            number: tree.number(),
            proof,
            value: owned(value)?,
            message,
        };
        self.serve(Request::Root(request), value)
    }
}

impl<E> HashEngine for Replay<'_, E> {
    type Error = Error<E>;
    type Stream = (HashFn, Vec<u8, MAX_PREAMBLE>);

    fn serves(&self, params: TreeParams) -> bool {
        self.device.admit(params).is_ok()
    }

    fn begin(&mut self, hash: HashFn) -> Result<Self::Stream, Error<E>> {
        Ok((hash, Vec::new()))
    }

    fn update(&mut self, (_, preamble): &mut Self::Stream, bytes: &[u8]) -> Result<(), Error<E>> {
        preamble.extend_from_slice(bytes).map_err(|_| too_long())
    }

    fn finish(&mut self, stream: &mut Self::Stream, out: &mut [u8]) -> Result<(), Error<E>> {
        let (hash, preamble) = stream;
        self.serve(Request::Digest(*hash, core::mem::take(preamble)), out)
    }

    fn root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        _: &mut impl Source,
        proof: Proof,
        value: &mut [u8],
    ) -> Result<(), Failure<E>> {
        self.serve_root(&tree.any(), proof, None, value).map_err(VerifyError::Engine)
    }

    fn message_root<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        _: &mut impl Source,
        proof: Proof,
        message: (Preamble, &[u8]),
        value: &mut [u8],
    ) -> Result<(), Failure<E>> {
        self.serve_root(&tree.any(), proof, Some(message), value).map_err(VerifyError::Engine)
    }
}

//! Messages that come as a stream.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, Scope};

use hbs_core::sign::{MessageHash, OtherEngine};
use hbs_core::{HashEngine, HashFn, PublicKey, SigningKey, SoftEngine, StateStore};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

const PIECE_LEN: usize = 256 << 10;
/// How many pieces the reader may be ahead of a thread that hashes them.
const QUEUE_LEN: usize = 6;

/// A signature, and what a record of it needs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signed {
    /// The index that it has spent.
    pub index: u64,
    /// The signature, in the wire format of the key's scheme.
    pub signature: Vec<u8>,
    /// The SHA-256 of the message.
    pub sha256: [u8; 32],
}

/// A key that signs on engine `E` through store `S`, and checks each signature in software.
pub(crate) type HostKey<E, S> = SigningKey<E, S, Vec<u8>, OtherEngine<SoftEngine>>;

/// Verifies a message of any length in constant memory. Only [`Error::Rejected`] is a verdict.
pub fn verify<E: HashEngine<Error: Display>>(
    engine: &mut E,
    key: &PublicKey,
    mut message: impl Read,
    signature: &[u8],
) -> Result<()> {
    let mut piece = Vec::new();
    read_piece(&mut message, &mut piece)?;
    if piece.len() < PIECE_LEN {
        // An accelerator does this in one command.
        return Ok(key.verifying_key().verify(engine, &piece, signature)?);
    }
    let mut verifier = key.verifying_key().begin(engine, signature)?;
    while !piece.is_empty() {
        verifier.update(&piece);
        read_piece(&mut message, &mut piece)?;
    }
    Ok(verifier.finish()?)
}

/// Signs a message of any length in constant memory. The message is read to its end before an index
/// is spent. `path` names the key in errors.
pub(crate) fn sign<E, S>(
    key: &mut HostKey<E, S>,
    mut message: impl Read,
    path: &Path,
) -> Result<Signed>
where
    E: HashEngine<Error: Display>,
    S: StateStore<Error: Display + Into<Error>>,
{
    // The long work comes before the message's end, at which a caller may put signals off.
    key.prepare().map_err(Error::signing(path))?;
    let mut signature = vec![0; key.params().signature_len()];
    let mut sha256 = Sha256::new();
    let mut start = Vec::new();
    read_piece(&mut message, &mut start)?;
    if start.len() < PIECE_LEN {
        sha256.update(&start);
        key.sign(&start, &mut signature).map_err(Error::signing(path))?;
    } else {
        let hash = key.params().tree(0).hash();
        let mut signer = key.begin_detached().map_err(Error::signing(path))?;
        hash_side_by_side(start.chain(message), hash, signer.hashes(), &mut sha256)?;
        signer.finish(&mut signature).map_err(Error::signing(path))?;
    }
    Ok(Signed { index: key.next_index() - 1, signature, sha256: sha256.finalize().into() })
}

/// Replaces `piece` with the message's next bytes. Only the message's end leaves it short.
fn read_piece(message: impl Read, piece: &mut Vec<u8>) -> Result<()> {
    piece.clear();
    piece.reserve_exact(PIECE_LEN);
    message.take(PIECE_LEN as u64).read_to_end(piece).map(drop).map_err(Error::Message)
}

/// Hashes a long message for the signature, for the self-check and for the record at the same time.
fn hash_side_by_side(
    message: impl Read,
    hash: HashFn,
    [signed, checked]: [&mut MessageHash; 2],
    record: &mut Sha256,
) -> Result<()> {
    let record = |piece: &[u8]| record.update(piece);
    // With fewer cores than hashes, SHA instructions let one core interleave two of them.
    let has_few_cores = thread::available_parallelism().is_ok_and(|cores| cores.get() <= 2);
    match hbs_simd::twin_compression().filter(|_| has_few_cores && hash == HashFn::Sha256) {
        Some(compress) => {
            let mut both =
                |piece: &[u8]| MessageHash::update_twins([signed, checked], piece, compress);
            feed(message, record, [&mut both])
        }
        None => feed(message, record, [&mut |it| signed.update(it), &mut |it| checked.update(it)]),
    }
}

type Piece = Arc<Vec<u8>>;
type Consumer<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

/// Gives the whole message to `here` on this thread, and to each of `others` on a thread of its own.
fn feed<const N: usize>(
    mut message: impl Read,
    mut here: impl FnMut(&[u8]),
    others: [Consumer; N],
) -> Result<()> {
    thread::scope(|scope| {
        let queues = others.into_iter().map(|consumer| spawn(scope, consumer));
        let queues = queues.collect::<io::Result<Vec<_>>>().map_err(Error::Thread)?;
        // One piece is being read, one is being hashed, and the rest can be in a queue. So when a
        // piece's turn comes again no thread has it, and `make_mut` copies nothing.
        let mut ring: [Piece; QUEUE_LEN + 2] = Default::default();
        loop {
            for piece in &mut ring {
                read_piece(&mut message, Arc::make_mut(piece))?;
                if piece.is_empty() {
                    return Ok(());
                }
                for queue in &queues {
                    queue.send(piece.clone()).expect("a thread runs until its queue is dropped");
                }
                here(piece);
            }
        }
    })
}

fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    consumer: Consumer<'scope>,
) -> io::Result<SyncSender<Piece>> {
    let (queue, pieces) = mpsc::sync_channel::<Piece>(QUEUE_LEN);
    let consume = move || pieces.into_iter().for_each(|piece| consumer(&piece));
    thread::Builder::new().spawn_scoped(scope, consume).map(|_| queue)
}

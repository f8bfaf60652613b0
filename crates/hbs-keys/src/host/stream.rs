//! Messages that come as a stream.

use std::fmt::Display;
use std::io::{ErrorKind, Read};

use hbs_core::{HashEngine, PublicKey};

use crate::{Error, Result};

const PIECE_LEN: usize = 256 << 10;

/// Verifies a message of any length in constant memory. Only [`Error::Rejected`] is a verdict.
pub fn verify<E: HashEngine<Error: Display>>(
    engine: &mut E,
    key: &PublicKey,
    mut message: impl Read,
    signature: &[u8],
) -> Result<()> {
    let mut start = Vec::new();
    (&mut message).take(PIECE_LEN as u64).read_to_end(&mut start).map_err(Error::Message)?;
    if start.len() < PIECE_LEN {
        // An accelerator does this in one command.
        return Ok(key.verifying_key().verify(engine, &start, signature)?);
    }
    let mut verifier = key.verifying_key().begin(engine, signature)?;
    verifier.update(&start);
    read_pieces(message, |piece| verifier.update(piece))?;
    Ok(verifier.finish()?)
}

pub(crate) fn read_pieces(mut message: impl Read, mut take: impl FnMut(&[u8])) -> Result<()> {
    let mut buffer = vec![0; PIECE_LEN];
    loop {
        match message.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => take(&buffer[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::Message(error)),
        }
    }
}

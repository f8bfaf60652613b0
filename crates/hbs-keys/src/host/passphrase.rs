//! Encrypts a seed under a passphrase: Argon2id, then ChaCha20-Poly1305.
//!
//! ```text
//! u32 memory (KiB) | u32 passes | salt (16) | ciphertext | tag (16)
//! ```

use std::fmt;

use argon2::{Algorithm, Argon2, Version};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit, Nonce};
use zeroize::Zeroizing;

use crate::{Error, Result};

/// RFC 9106's choice where memory is limited: 64 MiB and three passes.
const MEMORY_KIB: u32 = 64 << 10;
const PASSES: u32 = 3;
/// A file that asks for more is refused, rather than left to exhaust the machine.
const MAX_MEMORY_KIB: u32 = 1 << 20;
const MAX_PASSES: u32 = 16;

const HEADER: usize = 24;
/// How much longer an encrypted seed is than a plain one.
pub(crate) const OVERHEAD: usize = HEADER + 16;

/// A passphrase, which is wiped when dropped.
pub struct Passphrase(Zeroizing<Vec<u8>>);

impl Passphrase {
    /// Takes the bytes as they are. An empty passphrase is an error.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = Zeroizing::new(bytes.into());
        if bytes.is_empty() { Err(Error::EmptyPassphrase) } else { Ok(Self(bytes)) }
    }

    /// Encrypts `seed`, and binds it to `context`.
    pub(crate) fn encrypt(&self, seed: &[u8], context: &[u8]) -> Result<Vec<u8>> {
        let mut header = [0; HEADER];
        header[..4].copy_from_slice(&MEMORY_KIB.to_be_bytes());
        header[4..8].copy_from_slice(&PASSES.to_be_bytes());
        getrandom::fill(&mut header[8..]).map_err(Error::random)?;
        let cipher = self.cipher(&header)?;
        let encrypted = cipher.encrypt(&Nonce::default(), Payload { msg: seed, aad: context });
        Ok([&header[..], &encrypted.expect("a seed is short")].concat())
    }

    /// Decrypts what `encrypt` made. `None` means another passphrase or context.
    pub(crate) fn decrypt(
        &self,
        encrypted: &[u8],
        context: &[u8],
    ) -> Result<Option<Zeroizing<Vec<u8>>>> {
        let Some((header, msg)) = encrypted.split_first_chunk() else { return Ok(None) };
        let seed = self.cipher(header)?.decrypt(&Nonce::default(), Payload { msg, aad: context });
        Ok(seed.ok().map(Zeroizing::new))
    }

    /// Each salt is fresh, so each key encrypts once and the nonce can be fixed.
    fn cipher(&self, header: &[u8; HEADER]) -> Result<ChaCha20Poly1305> {
        let costs = costs(header).expect("the costs were checked on reading");
        let (mut key, mib) = (Zeroizing::new([0; 32]), costs.m_cost().div_ceil(1024));
        Argon2::new(Algorithm::Argon2id, Version::V0x13, costs)
            .hash_password_into(&self.0, &header[8..], &mut *key)
            .map_err(|_| Error::Memory(mib))?;
        Ok(ChaCha20Poly1305::new((&*key).into()))
    }
}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Passphrase(..)")
    }
}

impl PartialEq for Passphrase {
    /// For a passphrase and its confirmation, both typed by one user: not in constant time.
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// The costs that an encrypted seed asks for, if they are in range.
pub(crate) fn costs(encrypted: &[u8]) -> Option<argon2::Params> {
    let (memory, rest) = encrypted.split_first_chunk()?;
    let (memory, passes) = (u32::from_be_bytes(*memory), u32::from_be_bytes(*rest.first_chunk()?));
    let params = argon2::Params::new(memory, passes, 4, None).ok()?;
    (memory <= MAX_MEMORY_KIB && passes <= MAX_PASSES).then_some(params)
}

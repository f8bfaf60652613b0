//! Encrypts a seed under a passphrase: Argon2id, then ChaCha20-Poly1305.
//!
//! ```text
//! u32 memory (KiB) | u32 passes | salt (16) | ciphertext | tag (16)
//! ```

use std::fmt;

use argon2::{Algorithm, Argon2, Version};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit, Nonce};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::{Error, Result};

/// RFC 9106's choice where memory is limited: 64 MiB and three passes.
const MEMORY_KIB: u32 = 64 << 10;
const PASSES: u32 = 3;
/// A file that asks for more is refused, rather than left to exhaust the machine.
const MAX_MEMORY_KIB: u32 = 1 << 20;
const MAX_PASSES: u32 = 16;
const LANES: u32 = 4;

const COSTS_LEN: usize = 8;
const SALT_LEN: usize = 16;
const TAG_LEN: usize = 16;
const HEADER: usize = COSTS_LEN + SALT_LEN;
/// How much longer an encrypted seed is than a plain one.
pub(crate) const OVERHEAD: usize = HEADER + TAG_LEN;

/// Unicode normalization makes UTF-8 at most this many times longer.
const MAX_EXPANSION: usize = 3;

type Spelling = Zeroizing<Vec<u8>>;

/// A passphrase, which is wiped when dropped.
pub struct Passphrase {
    /// The first one encrypts. Each is tried in turn to decrypt.
    spellings: Vec<Spelling>,
}

impl Passphrase {
    /// Takes the bytes as they are. An empty passphrase is an error.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::of([Zeroizing::new(bytes.into())])
    }

    /// Takes text from a person, a file or a variable. A byte-order mark and final line ends do not
    /// count, and neither does the way in which an accented letter is composed.
    ///
    /// It encrypts under the text in Unicode's NFC. It also opens a seed that was encrypted under
    /// the bytes as they are, their first line, the text in NFD, or the text with a final line end.
    pub fn from_text(text: &[u8]) -> Result<Self> {
        let is_line_end = |byte: &u8| b"\r\n".contains(byte);
        let unmarked = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text);
        let length = unmarked.iter().rposition(|byte| !is_line_end(byte)).map_or(0, |at| at + 1);
        let bare = &unmarked[..length];
        if bare.is_empty() {
            return Self::new(text);
        }
        let join = |parts: &[&[u8]]| Zeroizing::new(parts.concat());
        let [composed, decomposed] = match str::from_utf8(bare) {
            Ok(bare) => [collect(bare.nfc(), length), collect(bare.nfd(), length)],
            Err(_) => [join(&[bare]), join(&[bare])],
        };
        let first_line = bare.split(is_line_end).next().unwrap_or_default();
        Self::of([
            composed,
            join(&[text]),
            join(&[bare]),
            decomposed,
            join(&[first_line]),
            join(&[bare, b"\n"]),
        ])
    }

    fn of(candidates: impl IntoIterator<Item = Spelling>) -> Result<Self> {
        let mut spellings = Vec::new();
        for candidate in candidates {
            if !candidate.is_empty() && !spellings.contains(&candidate) {
                spellings.push(candidate);
            }
        }
        if spellings.is_empty() { Err(Error::EmptyPassphrase) } else { Ok(Self { spellings }) }
    }

    /// Encrypts `seed`, and binds it to `context`.
    pub(crate) fn encrypt(&self, seed: &[u8], context: &[u8]) -> Result<Vec<u8>> {
        let mut header = [0; HEADER];
        header[..4].copy_from_slice(&MEMORY_KIB.to_be_bytes());
        header[4..COSTS_LEN].copy_from_slice(&PASSES.to_be_bytes());
        getrandom::fill(&mut header[COSTS_LEN..]).map_err(Error::random)?;
        let cipher = cipher(&self.spellings[0], &header)?;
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
        for spelling in &self.spellings {
            let payload = Payload { msg, aad: context };
            if let Ok(seed) = cipher(spelling, header)?.decrypt(&Nonce::default(), payload) {
                return Ok(Some(Zeroizing::new(seed)));
            }
        }
        Ok(None)
    }
}

/// The UTF-8 of a text of `length` bytes after its normalization.
fn collect(normalized: impl Iterator<Item = char>, length: usize) -> Spelling {
    // A string that never grows leaves no copy behind.
    let mut text = String::with_capacity(MAX_EXPANSION * length);
    normalized.for_each(|character| text.push(character));
    Zeroizing::new(text.into_bytes())
}

/// Each salt is fresh, so each key encrypts once and the nonce can be fixed.
fn cipher(passphrase: &[u8], header: &[u8; HEADER]) -> Result<ChaCha20Poly1305> {
    let costs = costs(header).expect("the costs were checked on reading");
    let mib = costs.m_cost().div_ceil(1024);
    let mut key = Zeroizing::new([0; 32]);
    Argon2::new(Algorithm::Argon2id, Version::V0x13, costs)
        .hash_password_into(passphrase, &header[COSTS_LEN..], &mut *key)
        .map_err(|_| Error::Memory(mib))?;
    Ok(ChaCha20Poly1305::new((&*key).into()))
}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Passphrase(..)")
    }
}

impl PartialEq for Passphrase {
    /// For a passphrase and its confirmation, both typed by one user: not in constant time.
    fn eq(&self, other: &Self) -> bool {
        self.spellings[0] == other.spellings[0]
    }
}

/// The costs that an encrypted seed asks for, if they are in range.
pub(crate) fn costs(encrypted: &[u8]) -> Option<argon2::Params> {
    let (memory, rest) = encrypted.split_first_chunk()?;
    let memory = u32::from_be_bytes(*memory);
    let passes = u32::from_be_bytes(*rest.first_chunk()?);
    let params = argon2::Params::new(memory, passes, LANES, None).ok()?;
    (memory <= MAX_MEMORY_KIB && passes <= MAX_PASSES).then_some(params)
}

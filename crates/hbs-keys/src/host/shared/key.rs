//! The text of a shared key. `docs/key-formats.md` has the layout.

use std::fmt;
use std::path::{Path, PathBuf};

use base64ct::{Base64UrlUnpadded, Encoding};
use hbs_core::State;
use zeroize::Zeroizing;

use crate::host::contents::Contents;
use crate::host::disk;
use crate::{Error, KeyInfo, Result};

const MAGIC: &str = "hbs-shared-key-";
const VERSION: u8 = 1;

/// A seed without any index. It signs only through a [`Pool`](super::Pool).
///
/// It is one line of text that never changes, so it may be copied or kept in a secret store.
pub struct SharedKey {
    pub(super) contents: Contents,
    pub(super) path: PathBuf,
}

impl fmt::Debug for SharedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedKey").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Leaves out what editors and secret stores add: byte-order marks, UTF-16's zeros, white space and
/// quotes. None of those is in the format's alphabet.
fn significant(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| byte.is_ascii_graphic() && !b"\"'".contains(byte))
}

impl SharedKey {
    /// The most bytes in a shared key's text, in any encoding.
    pub const MAX_LEN: usize = 8192;

    /// Whether a text that starts with these bytes claims to be a shared key.
    pub fn recognizes(start: &[u8]) -> bool {
        significant(start).take(MAGIC.len()).eq(MAGIC.bytes())
    }

    /// Reads a shared key's file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&disk::read(path, Self::MAX_LEN)?, path)
    }

    /// Reads a shared key's text. Messages call it `name`.
    pub fn parse(text: &[u8], name: &Path) -> Result<Self> {
        let path = name.to_owned();
        if !Self::recognizes(text) {
            return Err(Error::NotShared(path));
        }
        let damaged = || Error::SharedKeyDamaged(name.to_owned());
        if text.len() > Self::MAX_LEN {
            return Err(damaged());
        }
        // A vector that never grows leaves no copy behind.
        let mut line = Zeroizing::new(Vec::with_capacity(text.len()));
        line.extend(significant(text).skip(MAGIC.len()));
        let fields = str::from_utf8(&line).ok().and_then(|line| line.split_once(':'));
        let (version, base64) = fields.ok_or_else(damaged)?;
        let version = version.parse().map_err(|_| damaged())?;
        if version != VERSION {
            return Err(Error::Version { path, version });
        }
        let mut buffer = Zeroizing::new(vec![0; base64.len()]);
        let bytes = Base64UrlUnpadded::decode(base64, &mut buffer).map_err(|_| damaged())?;
        let contents = Contents::parse(bytes, name).ok().filter(|it| it.origin.is_empty());
        Ok(Self { contents: contents.ok_or_else(damaged)?, path })
    }

    /// What the key says. Its range is empty: the indices are in its store.
    pub fn info(&self) -> KeyInfo {
        self.contents.info()
    }

    /// The text of the shared key that has this key file's seed.
    pub(super) fn encode(source: &Contents) -> Zeroizing<Vec<u8>> {
        let mut contents = source.clone();
        contents.state = State::new(0..0);
        contents.origin = 0..0;
        // Only an original key file, which starts with every index, has generation 0.
        contents.generation = 1;
        let base64 = Zeroizing::new(Base64UrlUnpadded::encode_string(&contents.encode()));
        let head = format!("{MAGIC}{VERSION}:");
        Zeroizing::new([head.as_bytes(), base64.as_bytes(), b"\n"].concat())
    }
}

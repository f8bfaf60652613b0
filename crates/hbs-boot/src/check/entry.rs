//! A copy of one entry of an image.

use crate::format::Prefix;
use crate::hash::Digest;
use crate::{Check, Verified};

/// How often an entry was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Seen {
    Never,
    Once { len: u16 },
    TwiceOrTooLong,
}

/// Room for the value of the one entry of type `tag`.
#[derive(Clone, Debug)]
pub(super) struct EntryBuffer<const N: usize> {
    tag: u16,
    seen: Seen,
    bytes: [u8; N],
}

impl<const N: usize> EntryBuffer<N> {
    pub(super) const fn new(tag: u16) -> Self {
        Self { tag, seen: Seen::Never, bytes: [0; N] }
    }

    pub(super) fn clear(&mut self) {
        self.seen = Seen::Never;
    }

    pub(super) fn lend(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        if entry.tag != self.tag {
            return None;
        }
        if self.seen != Seen::Never || usize::from(entry.len) > N {
            self.seen = Seen::TwiceOrTooLong;
            return None;
        }
        self.seen = Seen::Once { len: entry.len };
        Some(&mut self.bytes)
    }

    pub(super) fn value(&self) -> Option<&[u8]> {
        match self.seen {
            Seen::Once { len } => self.bytes.get(..len.into()),
            _ => None,
        }
    }
}

/// A [`Check`] that keeps the value of one protected entry, of at most `N` bytes.
///
/// The copy holds the very bytes that were hashed, so it is fit for measured boot. An image without
/// the entry passes. An image that has the entry twice, or has a longer one, is refused.
///
/// ```
/// use hbs_boot::format::tlv;
/// use hbs_boot::{Floor, ProtectedEntry, Trust};
/// use hbs_core::SoftEngine;
///
/// fn boot_record(image: &[u8], trust: &Trust) -> Option<Vec<u8>> {
///     let mut engine = SoftEngine::new();
///     let mut record = ProtectedEntry::<100>::new(tlv::BOOT_RECORD);
///     let verified = hbs_boot::verify_with(&mut engine, trust, &mut record, Floor::LOWEST, image);
///     record.value(&verified.ok()?).map(<[u8]>::to_vec)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct ProtectedEntry<const N: usize> {
    entry: EntryBuffer<N>,
    /// The digest of the authentic image that the copy is from.
    source: Option<Digest>,
}

impl<const N: usize> ProtectedEntry<N> {
    /// Keeps the entry of this type; see [`tlv`](crate::format::tlv).
    pub const fn new(tag: u16) -> Self {
        Self { entry: EntryBuffer::new(tag), source: None }
    }

    /// The entry's value, if `image` has the entry and is the last image that this check saw.
    /// A `Device` always verifies last the image that it chooses.
    pub fn value(&self, image: &Verified) -> Option<&[u8]> {
        self.entry.value().filter(|_| self.source.as_ref() == Some(image.digest()))
    }
}

impl<const N: usize> Check for ProtectedEntry<N> {
    fn reset(&mut self) {
        self.entry.clear();
        self.source = None;
    }

    fn protected_buffer(&mut self, entry: Prefix) -> Option<&mut [u8]> {
        self.entry.lend(entry)
    }

    fn approves(&mut self, image: &Verified) -> bool {
        self.source = Some(*image.digest());
        self.entry.seen != Seen::TwiceOrTooLong
    }
}

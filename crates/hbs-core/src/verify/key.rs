//! Public keys in their wire formats.

use core::fmt;
use core::marker::PhantomData;

use super::KeyError;
use crate::bytes::{part, word};
use crate::params::{LMS_ID_LEN, MAX_HSS_LEVELS, MAX_N, WORD};
use crate::policy::{Candidates, Pinned};
use crate::{AnySet, Family, Params, Policy, Scheme, TreeParams};

/// A public key that policy `P` admits, borrowed from where it is stored.
pub struct VerifyingKey<'a, P = AnySet> {
    /// The key without its HSS prefix.
    bare: &'a [u8],
    scheme: Scheme,
    levels: u8,
    top: TreeParams,
    pub(super) candidates: Candidates,
    policy: PhantomData<P>,
}

impl<P> Clone for VerifyingKey<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for VerifyingKey<'_, P> {}

impl<P> fmt::Debug for VerifyingKey<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VerifyingKey({} {:02x?})", self.scheme, self.bare)
    }
}

impl<'a, P: Policy> VerifyingKey<'a, P> {
    /// Reads a key in the wire format of `scheme`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(scheme: Scheme, bytes: &'a [u8]) -> Result<Self, KeyError> {
        let unknown = if P::SETS.is_some() { KeyError::NotAllowed } else { KeyError::Typecode };
        if !P::has(scheme.family()) {
            return Err(unknown);
        }
        let first = word(bytes, 0).ok_or(KeyError::Length)?;
        let mut candidates = Candidates::MAX;
        let (bare, (top, levels)) = match scheme {
            Scheme::Xmss | Scheme::XmssMt => (bytes, P::xmss_tree(scheme, first).ok_or(unknown)?),
            Scheme::Lms | Scheme::Hss => {
                let (bare, levels) = match scheme {
                    Scheme::Hss => (part(bytes, WORD, usize::MAX), first),
                    _ => (bytes, 1),
                };
                if levels == 0 || levels > MAX_HSS_LEVELS as u32 {
                    return Err(KeyError::Levels);
                }
                let codes = word(bare, 0).zip(word(bare, WORD)).ok_or(KeyError::Length)?;
                let top = P::lms_tree(&mut candidates, 0, levels as usize, codes);
                (bare, (top.ok_or(unknown)?, levels as usize))
            }
        };
        if bare.len() != P::pin(top).key_len() {
            return Err(KeyError::Length);
        }
        Ok(Self { bare, scheme, levels: levels as u8, top, candidates, policy: PhantomData })
    }

    /// The wire format.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The number of levels.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn levels(&self) -> usize {
        if P::LAYERED { self.levels.into() } else { 1 }
    }

    /// The top tree's parameters.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn top(&self) -> TreeParams {
        P::pin(self.top)
    }

    /// The whole set, unless this is an HSS key of several levels: only signatures name those.
    pub fn params(&self) -> Option<Params> {
        match self.scheme {
            Scheme::Lms => Params::hss(&[self.top]).ok()?.bare(),
            Scheme::Hss => Params::hss(&[self.top]).ok().filter(|_| self.levels == 1),
            Scheme::Xmss | Scheme::XmssMt => {
                Some(Params::xmss(self.top, self.levels, word(self.bare, 0)?))
            }
        }
    }

    /// LMS's `I`, or XMSS's `PUB_SEED`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn id(&self) -> &'a [u8] {
        id_and_root(self.top(), self.bare).0
    }

    /// The top tree's root.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn root(&self) -> &'a [u8] {
        id_and_root(self.top(), self.bare).1
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn bare(&self) -> &'a [u8] {
        self.bare
    }
}

/// The identifier and the root in a bare public key (RFC 8554, 5.3; RFC 8391, 4.1.7).
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn id_and_root(params: TreeParams, bare: &[u8]) -> (&[u8], &[u8]) {
    let n = params.n();
    match params.family() {
        Family::Lms => (part(bare, 2 * WORD, LMS_ID_LEN), part(bare, 2 * WORD + LMS_ID_LEN, n)),
        Family::Xmss => (part(bare, WORD + n, n), part(bare, WORD, n)),
    }
}

/// A public key of any set that owns its bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PublicKey {
    scheme: Scheme,
    levels: u8,
    top: TreeParams,
    bytes: heapless::Vec<u8, { Self::MAX_LEN }>,
}

impl PublicKey {
    /// The most bytes in a key.
    pub const MAX_LEN: usize = WORD + 2 * MAX_N;

    /// Reads a key in the wire format of `scheme`.
    pub fn new(scheme: Scheme, bytes: &[u8]) -> Result<Self, KeyError> {
        let key = VerifyingKey::<AnySet>::new(scheme, bytes)?;
        let bytes = heapless::Vec::from_slice(bytes).map_err(|_| KeyError::Length)?;
        Ok(Self { scheme, levels: key.levels, top: key.top, bytes })
    }

    /// The key of set `params` whose top tree has this identifier and this root.
    pub fn from_root(params: &Params, id: &[u8], root: &[u8]) -> Result<Self, KeyError> {
        let top = params.tree(0);
        if id.len() != top.id_len() || root.len() != top.n() {
            return Err(KeyError::Length);
        }
        let (lms, ots) = top.lms_typecodes();
        let levels = params.levels() as u32;
        let (words, values): (&[u32], _) = match params.xmss_oid() {
            Some(oid) => (&[oid], [root, id]),
            None if params.scheme() == Scheme::Hss => (&[levels, lms, ots], [id, root]),
            None => (&[lms, ots], [id, root]),
        };
        let words = words.iter().flat_map(|word| word.to_be_bytes());
        let bytes = words.chain(values.into_iter().flatten().copied()).collect();
        Ok(Self { scheme: params.scheme(), levels: levels as u8, top, bytes })
    }

    /// The wire format.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The key in its wire format.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The key for verifying with, and for reading its fields.
    pub fn verifying_key(&self) -> VerifyingKey<'_> {
        let Self { scheme, levels, top, .. } = *self;
        let bare = part(&self.bytes, if scheme == Scheme::Hss { WORD } else { 0 }, usize::MAX);
        VerifyingKey { bare, scheme, levels, top, candidates: Candidates::MAX, policy: PhantomData }
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({} {:02x?})", self.scheme, self.as_bytes())
    }
}

//! Writes a signature's bytes, from a cache that is in place for its index.

use super::SecretKey;
use super::cache::Cache;
use super::secret::TreeKey;
use crate::engine::{Chains, HashEngine, Preamble, Span, ladder};
use crate::params::{MAX_LMS_KEY_LEN, WORD, xmss_index_len};
use crate::{Family, MAX_N, Params, Scheme, TreeParams};

/// A bare LMS public key (RFC 8554, 5.3).
fn child_key(params: TreeParams, id: &[u8], root: &[u8]) -> heapless::Vec<u8, MAX_LMS_KEY_LEN> {
    let (lms, ots) = params.lms_typecodes();
    [&lms.to_be_bytes(), &ots.to_be_bytes(), id, root].into_iter().flatten().copied().collect()
}

/// Where the part that `level` contributes starts: HSS goes from the top down, XMSS^MT upwards.
pub(super) fn offset(params: &Params, level: usize) -> usize {
    let top = params.tree(0);
    match params.scheme() {
        Scheme::Lms => 0,
        Scheme::Hss => {
            let above = (0..level).map(|at| params.tree(at).signature_len() + top.key_len());
            WORD + above.sum::<usize>()
        }
        Scheme::Xmss | Scheme::XmssMt => params.signature_len() - (level + 1) * top.signature_len(),
    }
}

/// What one tree signs. An XMSS layer does not use the randomizer.
#[derive(Clone, Copy)]
pub(super) struct Signed<'a> {
    pub(super) randomizer: &'a [u8],
    pub(super) digest: &'a [u8],
}

/// The signature of one key at one index.
pub(super) struct Composer<'a, E> {
    pub(super) engine: &'a mut E,
    pub(super) secret: &'a SecretKey,
    pub(super) index: u64,
}

impl<E: HashEngine> Composer<'_, E> {
    pub(super) fn tree(&mut self, level: usize) -> Result<TreeKey, E::Error> {
        self.secret.tree(self.engine, level, self.secret.params().tree_number(level, self.index))
    }

    /// What the parent leaf signs for the tree at `level`: its root for XMSS^MT, and for HSS the
    /// randomized digest of its public key.
    pub(super) fn child_digest(
        &mut self,
        level: usize,
        root: &[u8],
    ) -> Result<[u8; MAX_N], E::Error> {
        let params = self.secret.params();
        if params.scheme().family() == Family::Xmss {
            let mut digest = [0; MAX_N];
            digest[..root.len()].copy_from_slice(root);
            return Ok(digest);
        }
        let parent = self.tree(level - 1)?;
        let child = self.tree(level)?;
        let key = child_key(child.params, child.public().id(), root);
        let index = params.leaf(level - 1, self.index).into();
        let mut value = self.secret.randomizer(self.engine, &parent, index)?;
        let preamble = Preamble { index, root: &[] };
        let digest = &mut value[..root.len()];
        ladder::message_digest(self.engine, &parent.public(), preamble, &key, digest)?;
        Ok(value)
    }

    /// Fills `out` with the signature (RFC 8554, 6.2; RFC 8391, 4.1.8 and 4.2.3).
    pub(super) fn write<B: AsRef<[u8]> + AsMut<[u8]>>(
        &mut self,
        cache: &Cache<B>,
        bottom: &TreeKey,
        signed: Signed,
        out: &mut [u8],
    ) -> Result<(), E::Error> {
        let params = self.secret.params();
        let levels = params.levels();
        let n = bottom.params.n();
        let is_lms = params.scheme().family() == Family::Lms;
        if params.scheme() == Scheme::Hss {
            out[..WORD].copy_from_slice(&(levels as u32 - 1).to_be_bytes());
        } else if !is_lms {
            let width = xmss_index_len(params.tree(0), levels);
            out[..width].copy_from_slice(&self.index.to_be_bytes()[size_of::<u64>() - width..]);
            out[width..width + n].copy_from_slice(signed.randomizer);
        }
        for level in 1..levels {
            let child = cache.level(params, level);
            let (part, rest) = out[offset(params, level - 1)..]
                .split_at_mut(params.tree(level - 1).signature_len());
            if let Some(signature) = child.signature() {
                part.copy_from_slice(signature);
            } else {
                let parent = self.tree(level - 1)?;
                let mut randomizer = [0; MAX_N];
                if is_lms {
                    let leaf = params.leaf(level - 1, self.index);
                    randomizer = self.secret.randomizer(self.engine, &parent, leaf.into())?;
                }
                let signed = Signed { randomizer: &randomizer[..n], digest: child.digest() };
                self.one_tree(cache, level - 1, &parent, signed, part)?;
            }
            if is_lms {
                let key =
                    child_key(params.tree(level), self.tree(level)?.public().id(), child.root());
                rest[..key.len()].copy_from_slice(&key);
            }
        }
        let part = &mut out[offset(params, levels - 1)..][..bottom.params.signature_len()];
        self.one_tree(cache, levels - 1, bottom, signed, part)
    }

    /// Writes a one-time signature and its authentication path: a bare LMS signature (RFC 8554,
    /// 5.4.1), or an XMSS layer (RFC 8391, algorithm 11).
    fn one_tree<B: AsRef<[u8]> + AsMut<[u8]>>(
        &mut self,
        cache: &Cache<B>,
        level: usize,
        key: &TreeKey,
        signed: Signed,
        out: &mut [u8],
    ) -> Result<(), E::Error> {
        let params = key.params;
        let leaf = self.secret.params().leaf(level, self.index);
        let n = params.n();
        let path_at = out.len() - usize::from(params.height()) * n;
        let mut chains_at = 0;
        if params.family() == Family::Lms {
            let (lms, ots) = params.lms_typecodes();
            chains_at = 2 * WORD + n;
            out[..WORD].copy_from_slice(&leaf.to_be_bytes());
            out[WORD..2 * WORD].copy_from_slice(&ots.to_be_bytes());
            out[2 * WORD..chains_at].copy_from_slice(signed.randomizer);
            out[path_at - WORD..path_at].copy_from_slice(&lms.to_be_bytes());
        }
        cache.level(self.secret.params(), level).path(leaf, &mut out[path_at..]);
        let spans: heapless::Vec<Span, { ladder::MAX_CHAINS }> =
            ladder::digits(params, signed.digest).map(|to| Span { from: 0, to }).collect();
        let job = Chains { leaf, first: 0, spans: &spans, seed: Some(key.seed()) };
        self.engine.chains(&key.public(), job, &mut out[chains_at..][..spans.len() * n])
    }
}

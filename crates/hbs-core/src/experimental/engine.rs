//! An engine on one hash, which treats every design alike.

use core::convert::Infallible;

use zeroize::Zeroizing;

use super::Hash;
use crate::bytes::{copy, same};
use crate::engine::ladder::{self, xmss};
use crate::engine::{HashEngine, Tree, Tweak};
use crate::params::Construction;
use crate::{HashFn, Policy, TreeParams};

/// Serves the sets on hash `H`, standard or not, and links no other hash.
///
/// So that designs can be compared, it takes no shortcut but the one that
/// [`Design::XmssSimplePre`](super::Design::XmssSimplePre) is named for.
#[derive(Default)]
pub struct Engine<H> {
    /// The last secret seed, and the state after its PRF's first 64 bytes.
    prf: Option<(Zeroizing<[u8; 32]>, H)>,
}

impl<H> Engine<H> {
    /// A new engine.
    pub const fn new() -> Self {
        Self { prf: None }
    }
}

impl<H: Hash> Engine<H> {
    fn begin_secret<P: Policy>(&mut self, tree: &Tree<P>, seed: &[u8]) -> H {
        if let Some((known, stream)) = &self.prf
            && same(&known[..], seed)
        {
            return stream.clone();
        }
        let mut known = Zeroizing::new([0; 32]);
        let mut stream = H::default();
        let Ok(()) = xmss::prefix(self, &mut stream, tree, xmss::Domain::PrfKeygen, seed);
        copy(&mut known[..], seed);
        self.prf = Some((known, stream.clone()));
        stream
    }
}

impl<H: Hash> HashEngine for Engine<H> {
    type Error = Infallible;
    type Stream = H;

    #[inline(always)]
    fn serves(&self, params: TreeParams) -> bool {
        params.hash() == H::FN
    }

    #[inline(always)]
    fn begin(&mut self, _: HashFn) -> Result<H, Infallible> {
        Ok(H::default())
    }

    #[inline(always)]
    fn update(&mut self, stream: &mut H, bytes: &[u8]) -> Result<(), Infallible> {
        stream.update(bytes);
        Ok(())
    }

    #[inline(always)]
    fn finish(&mut self, stream: &mut H, out: &mut [u8]) -> Result<(), Infallible> {
        stream.finish(out);
        Ok(())
    }

    #[inline(always)]
    fn tweak<P: Policy>(
        &mut self,
        tree: &Tree<P>,
        tweak: Tweak,
        data: &mut [u8],
    ) -> Result<(), Infallible> {
        let is_secret = matches!(tweak, Tweak::Secret { .. });
        if !is_secret || tree.params().construction != Construction::SimplePre {
            return ladder::tweak(self, tree, tweak, data);
        }
        let mut stream = self.begin_secret(tree, data);
        xmss::seed_and_address(self, &mut stream, tree, tweak)?;
        self.finish(&mut stream, data)
    }
}

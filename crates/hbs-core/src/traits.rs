//! The `signature` crate's traits. Their error carries no cause; the inherent methods give it.

use signature::{Error, Keypair, MultipartVerifier, SignerMut, Verifier};

use crate::sign::Checker;
use crate::{HashEngine, Policy, PublicKey, SigningKey, SoftEngine, StateStore, VerifyingKey};

impl<S: AsRef<[u8]>, P: Policy> MultipartVerifier<S> for VerifyingKey<'_, P> {
    fn multipart_verify(&self, message: &[&[u8]], signature: &S) -> Result<(), Error> {
        let mut engine = SoftEngine::new();
        let mut verifier = self.begin(&mut engine, signature.as_ref()).map_err(|_| Error::new())?;
        message.iter().for_each(|piece| verifier.update(piece));
        verifier.finish().map_err(|_| Error::new())
    }
}

/// Verifies on the [`SoftEngine`].
impl<S: AsRef<[u8]>> Verifier<S> for PublicKey {
    fn verify(&self, message: &[u8], signature: &S) -> Result<(), Error> {
        self.verifying_key().multipart_verify(&[message], signature)
    }
}

/// `N` must be [`Params::signature_len`](crate::Params::signature_len), which is `const`.
impl<E, S, B, C, const N: usize> SignerMut<[u8; N]> for SigningKey<E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    fn try_sign(&mut self, message: &[u8]) -> Result<[u8; N], Error> {
        let mut signature = [0; N];
        if N != self.params().signature_len() || Self::sign(self, message, &mut signature).is_err()
        {
            return Err(Error::new());
        }
        Ok(signature)
    }
}

impl<E, S, B, C> Keypair for SigningKey<E, S, B, C>
where
    E: HashEngine,
    S: StateStore,
    B: AsRef<[u8]> + AsMut<[u8]>,
    C: Checker<E>,
{
    type VerifyingKey = PublicKey;

    fn verifying_key(&self) -> PublicKey {
        self.public_key().clone()
    }
}

//! Keys that live in memory, and certificates for them.

use std::fmt::Debug;

use hbs_core::{Params, PublicKey, SoftEngine};
use hbs_pki::x509::{self, Certificate, Role, Terms};
use hbs_pki::{Draft, Envelope, Result, Time, Verified};
use hbs_testkit::{TestKey, WHOLE};

/// The set with the shortest signatures that is still quick.
pub const QUICK: &str = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4";
pub const XMSS_MT: &str = "XMSSMT-SHA2_20/4_192";
pub const CA: Role = Role::Ca { path_length: None };
pub const CONTENT: &[u8] = b"the content of a release";

pub fn time(text: &str) -> Time {
    text.parse().unwrap()
}

/// The time of each check, which lies within `terms`.
pub fn now() -> Time {
    time("2030-06-01")
}

pub fn terms(role: Role) -> Terms {
    Terms::new(role, time("2030-01-01"), time("2031-01-01"))
}

pub struct Key(TestKey<SoftEngine>);

impl Key {
    pub fn new(set: &str, seed: u64) -> Self {
        Self::of(set.parse().unwrap(), seed)
    }

    pub fn of(params: Params, seed: u64) -> Self {
        Self(hbs_testkit::generate(SoftEngine::new(), hbs_testkit::secret(params, seed), WHOLE))
    }

    pub fn public(&self) -> PublicKey {
        self.0.public_key().clone()
    }

    pub fn sign_bytes(&mut self, message: &[u8]) -> Vec<u8> {
        hbs_testkit::sign(&mut self.0, message)
    }

    pub fn sign<T>(&mut self, draft: Result<Draft<'_, T>>) -> T {
        let mut draft = draft.unwrap();
        let mut message = Vec::new();
        draft.message().read_to_end(&mut message).unwrap();
        draft.finish(&self.sign_bytes(&message)).unwrap()
    }
}

/// A key with its certificate.
pub struct Holder {
    pub key: Key,
    pub certificate: Certificate,
}

impl Holder {
    pub fn root(mut key: Key, name: &str) -> Self {
        let certificate = key.sign(x509::root(&key.public(), &name.parse().unwrap(), &terms(CA)));
        Self { key, certificate }
    }

    pub fn draft(
        &self,
        key: &PublicKey,
        name: &str,
        terms: Terms,
    ) -> Result<Draft<'static, Certificate>> {
        x509::issue(&self.key.public(), &self.certificate, &name.parse()?, &key.into(), &terms)
    }

    pub fn issue(&mut self, key: Key, name: &str, role: Role) -> Self {
        let certificate = self.key.sign(self.draft(&key.public(), name, terms(role)));
        Self { key, certificate }
    }
}

pub fn envelope(bytes: &[u8]) -> Envelope {
    Envelope::decode(bytes).unwrap().expect("an envelope")
}

/// Reads an envelope, and verifies it with a key alone.
pub fn verify(bytes: &[u8], key: &PublicKey, content: &[u8]) -> Result<Verified> {
    let envelope = Envelope::decode(bytes)?.expect("an envelope");
    envelope.verify(&mut SoftEngine::new(), std::slice::from_ref(key), &mut { content })
}

/// Each way to change one byte of `bytes` by one bit, with the byte's place.
pub fn altered(bytes: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    (0..bytes.len()).map(|place| {
        let mut altered = bytes.to_vec();
        altered[place] ^= 1 << (place % 8);
        (place, altered)
    })
}

#[track_caller]
pub fn assert_says<T: Debug>(result: Result<T>, words: &str) {
    let said = result.unwrap_err().to_string();
    assert!(said.contains(words), "`{said}` lacks `{words}`");
}

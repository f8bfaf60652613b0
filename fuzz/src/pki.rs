//! A small hierarchy, and what its leaf has signed.

use std::fmt::Display;
use std::sync::LazyLock;

use hbs_core::{PublicKey, SoftEngine};
use hbs_pki::x509::{self, Certificate, Request, Role, Terms, Trust};
use hbs_pki::{Draft, Result, Time, cms, cose};
use hbs_testkit::{TestKey, WHOLE, generate, secret};

use crate::{MESSAGE, QUICK};

pub struct Pki {
    pub root: [Certificate; 1],
    pub leaf: Certificate,
    /// The leaf's key.
    pub key: PublicKey,
    pub request: Request,
    /// `MESSAGE` signed as CMS, detached COSE and attached COSE.
    pub envelopes: [Vec<u8>; 3],
    now: Time,
}

pub static PKI: LazyLock<Pki> = LazyLock::new(|| Pki::new().expect("making the samples"));

impl Pki {
    fn new() -> Result<Self> {
        let params = QUICK.parse().expect("a known set");
        let mut root_key = generate(SoftEngine::new(), secret(params, 1), WHOLE);
        let mut leaf_key = generate(SoftEngine::new(), secret(params, 2), WHOLE);
        let issuer = root_key.public_key().clone();
        let key = leaf_key.public_key().clone();
        let now: Time = "2030-01-01".parse()?;
        let end = now.plus_days(1)?;

        let terms = Terms::new(Role::Ca { path_length: Some(1) }, now, end);
        let root = sign(&mut root_key, x509::root(&issuer, &"CN=Root".parse()?, &terms)?)?;
        let request = sign(&mut leaf_key, x509::request(&key, &"CN=Leaf,C=DE".parse()?)?)?;
        let terms = Terms::new(Role::Leaf, now, end);
        let leaf = x509::issue(&issuer, &root, request.subject(), request.key(), &terms)?;
        let leaf = sign(&mut root_key, leaf)?;

        let cms = cms::Template::new(&key, std::slice::from_ref(&leaf), now)?;
        let cose = cose::Template::new(&key)?;
        let envelopes = [
            sign(&mut leaf_key, cms.draft(MESSAGE)?)?,
            sign(&mut leaf_key, cose.detached(MESSAGE, MESSAGE.len() as u64)?)?,
            sign(&mut leaf_key, cose.attached(MESSAGE)?)?,
        ];
        Ok(Self { root: [root], leaf, key, request, envelopes, now })
    }

    pub fn trust(&self) -> Trust<'_> {
        Trust::new(&self.root, self.now)
    }
}

fn sign<T>(key: &mut TestKey<SoftEngine>, mut draft: Draft<'_, T>) -> Result<T> {
    let mut message = Vec::new();
    draft.message().read_to_end(&mut message).expect("it is in memory");
    draft.finish(&hbs_testkit::sign(key, &message))
}

/// Whether a name or a message is safe to print.
pub fn is_one_line(text: impl Display) -> bool {
    !text.to_string().contains(char::is_control)
}

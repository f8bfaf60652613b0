//! Public known answers, from the folder that `HBS_VECTORS` names: files of one JSON object a line.
//!
//! Every row has `id`, `scheme`, `params` and `public_key`. `verify-*` rows add `message`,
//! `signature` and `valid`; `keygen-*` rows add `seed` and `i`, or `sk_seed`, `sk_prf` and
//! `pub_seed`; `sign-*` rows add to those `index`, `message` and `signature`. Bytes are in hex.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;

use hbs_core::sign::Cache;
use hbs_core::{HashEngine, Params, PublicKey, Scheme, SecretKey, VerifyError};
use serde_json::Value;

use crate::WHOLE;

/// The files with verification cases.
pub const VERIFY: &[&str] = &[
    "verify-rfc",
    "verify-malformed",
    "verify-lms-kat-sha256",
    "verify-lms-kat-shake",
    "verify-xmss-kat",
    "verify-xmss-liboqs",
];
/// The files with LMS and HSS key generation and signing cases.
pub const LMS_KEYS: &[&str] = &["keygen-lms", "keygen-lms-h15", "sign-rfc", "sign-lms", "sign-hss"];
/// The files with XMSS and XMSS^MT key generation and signing cases.
pub const XMSS_KEYS: &[&str] = &["keygen-xmss", "sign-xmss", "sign-xmssmt"];

/// One row.
pub struct Case(Value);

impl Case {
    /// A text field.
    pub fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap_or_else(|| panic!("{} has no {field}", self.0["id"]))
    }

    /// A hex field.
    pub fn bytes(&self, field: &str) -> Vec<u8> {
        hex::decode(self.text(field)).expect("hex")
    }

    /// The wire format.
    pub fn scheme(&self) -> Scheme {
        match self.text("scheme") {
            "lms" => Scheme::Lms,
            "hss" => Scheme::Hss,
            "xmss" => Scheme::Xmss,
            "xmssmt" => Scheme::XmssMt,
            other => panic!("unknown scheme {other}"),
        }
    }

    /// The set; for an invalid case, that of the case it was made from.
    pub fn params(&self) -> Params {
        let params: Params = self.text("params").parse().expect("a standard set");
        if self.scheme() == Scheme::Lms { params.bare().expect("one level") } else { params }
    }

    /// Whether the signature is authentic.
    pub fn valid(&self) -> bool {
        self.0["valid"].as_bool().unwrap_or(self.0["index"].is_u64())
    }

    fn secret(&self) -> SecretKey {
        let fields: &[&str] = if self.0["seed"].is_string() {
            &["seed", "i"]
        } else {
            &["sk_seed", "sk_prf", "pub_seed"]
        };
        let seed: Vec<u8> = fields.iter().flat_map(|field| self.bytes(field)).collect();
        SecretKey::new(self.params(), &seed).expect("a whole seed")
    }

    fn served_by(&self, engine: &impl HashEngine) -> bool {
        let params = self.params();
        (0..params.levels()).all(|level| engine.serves(params.tree(level)))
    }
}

/// The rows of these files, or `None` after a [`skip`](crate::skip) if `HBS_VECTORS` is not set.
/// A CI that has no such folder says so with the value `none`.
pub fn load(files: &[&str]) -> Option<Vec<Case>> {
    let Some(folder) = std::env::var_os("HBS_VECTORS") else {
        crate::skip("set HBS_VECTORS to a folder of public test vectors");
        return None;
    };
    if folder == "none" {
        crate::announce_skip("HBS_VECTORS says that there are no public test vectors");
        return None;
    }
    let mut cases = Vec::new();
    for file in files {
        let path = Path::new(&folder).join(format!("{file}.jsonl"));
        let text = std::fs::read_to_string(&path).unwrap_or_else(|e| panic!("{path:?}: {e}"));
        assert!(!text.is_empty(), "{path:?} is empty");
        cases.extend(text.lines().map(|line| Case(serde_json::from_str(line).expect("JSON"))));
    }
    Some(cases)
}

/// Runs each verification case that `engine` serves, in one piece and streamed.
pub fn verify<E: HashEngine<Error: Debug>>(engine: &mut E) {
    let Some(mut cases) = load(VERIFY) else { return };
    cases.retain(|case| case.served_by(engine));
    assert!(!cases.is_empty(), "the engine serves no case");
    for case in &cases {
        let id = case.text("id");
        let message = case.bytes("message");
        let signature = case.bytes("signature");
        let Ok(public) = PublicKey::new(case.scheme(), &case.bytes("public_key")) else {
            assert!(!case.valid(), "{id}: the key was refused");
            continue;
        };
        let key = public.verifying_key();
        let whole = key.verify(engine, &message, &signature[..]);
        let streamed = key.begin(engine, &signature[..]).and_then(|mut verifier| {
            message.chunks(97).for_each(|piece| verifier.update(piece));
            verifier.finish()
        });
        for verdict in [whole, streamed] {
            match verdict {
                Ok(()) if case.valid() => {}
                // An altered typecode can name a set that the engine lacks.
                Err(VerifyError::Rejected(_) | VerifyError::Unsupported(_)) if !case.valid() => {}
                other => panic!("{id}: {other:?}"),
            }
        }
    }
    println!("{} verification cases", cases.len());
}

/// Runs each key generation and signing case in `files` that `engine` serves and `wanted` keeps.
/// Each key is generated once, and its cache serves all its cases.
pub fn keys<E: HashEngine<Error: Debug>>(
    engine: &mut E,
    files: &[&str],
    wanted: impl Fn(&Params) -> bool,
) {
    let Some(mut cases) = load(files) else { return };
    cases.retain(|case| case.served_by(engine) && wanted(&case.params()));
    assert!(!cases.is_empty(), "the engine serves no case");
    let mut made = BTreeMap::new();
    for case in &cases {
        let id = case.text("id");
        let secret = case.secret();
        let name = (format!("{:?}", case.params()), secret.expose_seed().to_vec());
        let (public, cache) = made.entry(name).or_insert_with(|| {
            let mut key = crate::generate(&mut *engine, case.secret(), WHOLE);
            (key.public_key().clone(), key.seal_cache().to_vec())
        });
        assert_eq!(hex::encode(public.as_bytes()), case.text("public_key"), "{id}");
        if let Some(index) = case.0["index"].as_u64() {
            let saved = Cache::new(WHOLE, std::mem::take(cache));
            let mut key = crate::open_at(&mut *engine, (secret, public), saved, index);
            let signature = crate::sign(&mut key, &case.bytes("message"));
            assert!(signature == case.bytes("signature"), "{id}: another signature");
            *cache = key.seal_cache().to_vec();
        }
    }
    println!("{} cases on {} keys", cases.len(), made.len());
}

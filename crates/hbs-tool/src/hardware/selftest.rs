//! `hbs selftest`: gives an accelerator and software the same work, under keys that are no secret.

use anyhow::{Context, Result};
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{HashEngine, HashFn, Params, SecretKey, Sign, SigningKey, SoftEngine, VerifyError};
use hbs_hal::{KeySource, OnChipSigner};
use serde_json::json;

use super::{Accelerator, LinkArgs};
use crate::output::Output;
use crate::status::Rejected;

/// Both node sizes of both schemes, every digit width, and one and several levels; for SHA-256
/// cores, and then for Keccak cores.
const SETS: [&str; 10] = [
    "5/4",
    "5/8,5/1",
    "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2",
    "XMSSMT-SHA2_20/4_256",
    "XMSSMT-SHA2_20/4_192",
    "LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W4",
    "LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W8,LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W1",
    "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2",
    "XMSSMT-SHAKE256_20/4_256",
    "XMSSMT-SHAKE256_20/4_192",
];
const MESSAGE: &[u8] = b"The quick brown fox jumps over the lazy dog";

#[derive(clap::Args)]
pub struct Args {
    /// The accelerator: emu[:CORESxCHAINS[,keccak]], uio:DEVICE or probe:CHIP@ADDRESS
    #[arg(long, default_value = "emu")]
    engine: String,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let device = &mut LinkArgs::FOR_TEST_KEYS.open(&self.engine)?.with_context(|| {
            format!(
                "`{}` is no accelerator; choose emu, uio:DEVICE or probe:CHIP@ADDRESS",
                self.engine
            )
        })?;
        let hash = device.capabilities().hash;
        let name = if hash == HashFn::Sha256 { "SHA-256" } else { "SHAKE256" };
        let mut checks = vec![(format!("hash {name}"), hashes(device, hash)?)];
        for set in SETS.map(Params::named) {
            if device.serves(set.tree(0)) {
                let results = scheme(device, set).with_context(|| format!("testing {set}"))?;
                checks.extend(results.into_iter().map(|(what, ok)| (format!("{what} {set}"), ok)));
            }
        }
        device.zeroize()?;

        let found = device.capabilities();
        let mut text = format!("{} cores x {} chains", found.cores, found.chains);
        for (name, passed) in &checks {
            text += &format!("\n{:7}{name}", if *passed { "ok" } else { "FAILED" });
        }
        let failed = checks.iter().filter(|(_, passed)| !passed).count();
        let list: Vec<_> =
            checks.iter().map(|(name, ok)| json!({"name": name, "passed": ok})).collect();
        let value = json!({"cores": found.cores, "chains": found.chains, "passed": failed == 0, "checks": list});
        out.result(text, value)?;
        if failed > 0 {
            return Err(Rejected(format!("the accelerator failed {failed} checks")).into());
        }
        Ok(())
    }
}

fn hashes(device: &mut Accelerator, hash: HashFn) -> Result<bool> {
    fn digest<E: HashEngine>(
        engine: &mut E,
        hash: HashFn,
        len: usize,
    ) -> Result<[u8; 32], E::Error> {
        let mut stream = engine.begin(hash)?;
        let mut digest = [0; 32];
        engine.update(&mut stream, &MESSAGE.repeat(len)[1..=len])?;
        engine.finish(&mut stream, &mut digest).map(|()| digest)
    }
    let mut same = true;
    for len in [1, 55, 56, 128, 135, 136, 2000] {
        same &= digest(device, hash, len)? == digest(&mut SoftEngine::new(), hash, len)?;
    }
    Ok(same)
}

fn secret(set: Params) -> Result<SecretKey> {
    Ok(SecretKey::new(set, &MESSAGE.repeat(3)[..set.seed_len()])?)
}

fn key<E: HashEngine>(engine: E, set: Params) -> Result<impl Sign<Error: Into<anyhow::Error>>>
where
    E::Error: std::error::Error + Send + Sync + 'static,
{
    let bds = Traversal::Bds { k: 3 };
    let cache = Cache::new(bds, vec![0; bds.cache_len(&set)]);
    Ok(SigningKey::generate(secret(set)?, engine, VolatileStore::new(), cache)?)
}

/// The key's fourth signature, which takes a traversal that has moved.
fn signature(key: &mut impl Sign<Error: Into<anyhow::Error>>, set: Params) -> Result<Vec<u8>> {
    let mut signature = vec![0; set.signature_len()];
    (0..4).try_for_each(|_| key.sign(MESSAGE, &mut signature).map(drop)).map_err(Into::into)?;
    Ok(signature)
}

fn scheme(device: &mut Accelerator, set: Params) -> Result<Vec<(&'static str, bool)>> {
    let mut software = key(SoftEngine::new(), set)?;
    let expected = signature(&mut software, set)?;
    let mut accepts = |message| match software.public_key().verifying_key().verify(
        device,
        message,
        &expected[..],
    ) {
        Err(VerifyError::Rejected(_)) => Ok(false),
        outcome => outcome.map(|()| true),
    };
    let mut results = vec![("verify", accepts(MESSAGE)? && !accepts(&MESSAGE[1..])?)];
    // A device that cannot verify would only fail its signer's self-check.
    if device.takes_secrets() && results[0].1 {
        results.push(("sign", signature(&mut key(&mut *device, set)?, set)? == expected));
        if set.levels() == 1 {
            let source = KeySource::Registers(&secret(set)?);
            let mut signer = OnChipSigner::generate(device, source, VolatileStore::new())?;
            results.push(("sign on chip", signature(&mut signer, set)? == expected));
        }
    }
    Ok(results)
}

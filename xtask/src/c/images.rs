//! Keys and images for the hook. The seeds are fixed, so that every run measures the same.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use hbs_boot::build::{Image, KeyEntry};
use hbs_boot::format::{Header, Prefix, tlv};
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{Params, SecretKey, SigningKey, SoftEngine};

use crate::shell::{Run, build_hbs, target_dir};

pub struct Key(SigningKey<SoftEngine, VolatileStore, Vec<u8>>);

impl Key {
    pub fn new(set: &str, seed: u8) -> Result<Self> {
        let params: Params = set.parse()?;
        let secret = SecretKey::new(params, &vec![seed; params.seed_len()])?;
        let whole_tree = Traversal::Stored { levels: params.tree(0).height() };
        let cache = Cache::new(whole_tree, vec![0; whole_tree.cache_len(&params)]);
        Ok(Self(SigningKey::generate(secret, SoftEngine::new(), VolatileStore::new(), cache)?))
    }

    /// Writes the public key as `hbs keygen` does, to a path that has a space in it.
    pub fn save_public(&self, name: &str) -> Result<PathBuf> {
        let key = self.0.public_key();
        let path = target_dir("c/public keys")?.join(name);
        fs::write(&path, key.as_bytes())?;
        let scheme = format!("--scheme={}", key.scheme());
        let pem = Command::new(build_hbs("dev")?).args(["pubkey", &scheme]).arg(&path).read()?;
        fs::write(&path, pem)?;
        Ok(path)
    }

    /// Adds this key's hash and its signature of `digest`.
    pub fn sign_digest(&mut self, mut image: Image, digest: &[u8]) -> Result<Vec<u8>> {
        let mut signature = vec![0; self.0.params().signature_len()];
        self.0.sign(digest, &mut signature)?;
        image.add_signature_as(
            self.0.public_key(),
            &signature,
            KeyEntry::Hash,
            tlv::MCUBOOT_ALLOWED,
        )?;
        Ok(image.as_bytes().to_vec())
    }

    pub fn sign(&mut self, image: &Image) -> Result<Vec<u8>> {
        self.sign_digest(image.clone(), &image.digest())
    }
}

/// An image with a digest and a security counter, and no signature.
pub fn unsigned(fill: u8, body_size: usize) -> Result<Image> {
    let header = Header { header_size: 0x200, ..Header::default() };
    Ok(Image::new(header, &vec![fill; body_size], &[(tlv::SECURITY_COUNTER, &[1, 0, 0, 0])])?)
}

/// Where the value of the first plain entry lies, which is the stated digest.
fn stated_digest_offset(image: &Image) -> usize {
    image.hashed_bytes().len() + 2 * Prefix::LEN
}

/// `image`, stating another image's digest as its own.
pub fn stating_digest_of(image: &Image, other: &Image) -> Result<Image> {
    let digest = other.digest();
    let mut bytes = image.as_bytes().to_vec();
    bytes[stated_digest_offset(image)..][..digest.len()].copy_from_slice(&digest);
    Ok(Image::parse(&bytes)?)
}

/// `image`, with its SHA-256 entry turned into one of an unknown type.
pub fn without_stated_digest(image: &Image) -> Result<Image> {
    let mut bytes = image.as_bytes().to_vec();
    bytes[stated_digest_offset(image) - Prefix::LEN] = 0xa0;
    Ok(Image::parse(&bytes)?)
}

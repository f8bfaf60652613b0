//! `hbs image verify`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use hbs_boot::build::{Image, key_hash};
use hbs_boot::format::{DIGEST_LEN, Header, tlv};
use hbs_boot::{Error, Failure, Floor, Trust, TrustedKey, Verified};
use hbs_core::{AnySet, PublicKey};
use hbs_keys::public;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::encrypted::Ciphertext;
use super::options::{InputArgs, lms_tlv, number};
use crate::engine::EngineArgs;
use crate::firmware::{Firmware, entries, foreign, memory};
use crate::output::{self, Output, one_line};
use crate::public_key::{self, SchemeArg};
use crate::signature_file;
use crate::status::Rejected;

#[derive(clap::Args)]
pub struct Args {
    /// A raw binary, ELF, Intel HEX, S-record or TI-TXT file
    image: PathBuf,
    /// A trusted public key; repeat it for several
    #[arg(long = "pub", value_name = "KEY", required_unless_present = "key_hash")]
    keys: Vec<PathBuf>,
    /// Trust the key with this hash, which the image must carry; repeat it for several. `hbs pubkey
    /// --format key-hash` prints the hash
    #[arg(long, value_name = "HEX", value_parser = hash)]
    key_hash: Vec<[u8; DIGEST_LEN]>,
    /// The scheme of raw or hex public keys
    #[arg(long, ignore_case = true)]
    scheme: Option<SchemeArg>,
    /// Refuse an image with a lower security counter
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = number::<u32>)]
    min_security_counter: u32,
    /// Refuse an image that MCUboot's allow list would refuse
    #[arg(long)]
    mcuboot: bool,
    /// The type of the entry that holds an LMS signature [default: 0x26, or that of --mcuboot]
    #[arg(long, value_name = "TYPE", value_parser = lms_tlv, conflicts_with = "mcuboot")]
    lms_tlv: Option<u16>,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    input: InputArgs,
}

fn hash(text: &str) -> Result<[u8; DIGEST_LEN]> {
    let digits = text.trim().trim_start_matches("0x").replace([':', ' '], "");
    let bytes = hex::decode(digits).ok().and_then(|bytes| bytes.try_into().ok());
    bytes.context("expected 64 hex digits, as `hbs pubkey --format key-hash` prints them")
}

/// A trusted key, and its file unless it came with the image.
struct Key {
    public: PublicKey,
    file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let named = public_key::read_all(&self.keys, self.scheme)?;
        let mut keys: Vec<_> =
            named.into_iter().map(|it| Key { public: it.key, file: Some(it.path) }).collect();
        let firmware = self.read()?;
        memory::expect_free(firmware.bytes.len())?;
        let image = Image::parse(&firmware.bytes).ok();
        if let Some(image) = &image {
            keys.extend(self.carried_keys(image));
            // Keys with a signature that suits them go first, which also picks the right reading of
            // a raw key that is valid as XMSS and as XMSS^MT.
            keys.sort_by_key(|key| index_of(image, &key.public).is_none());
        }

        let trusted: Vec<_> = keys.iter().map(|key| TrustedKey::from(&key.public)).collect();
        let trust = Trust::<AnySet>::new(&trusted);
        let trust = if self.expects_mcuboot_entry(image.as_ref(), keys.first()) {
            trust.with_signature_tlv(tlv::MCUBOOT_ALLOWED)
        } else {
            trust.with_lms_tlv(self.lms_tlv.unwrap_or(tlv::LMS))
        };
        let floor = Floor { counter: self.min_security_counter, ..Floor::LOWEST };

        let mut engine = self.engine.open()?;
        let verdict = hbs_boot::verify(&mut engine, &trust, floor, &firmware.bytes[..]);
        engine.report_cycles();
        let mut verdict = match verdict {
            Ok(verified) => Ok(verified),
            Err(Failure::Refused(why @ (Error::TooManyKeys | Error::Unsupported))) => bail!(why),
            Err(Failure::Refused(why)) => Err(self.explain(why, &firmware, image.as_ref())),
            Err(why) => bail!("{why}"),
        };
        if self.mcuboot
            && let Some(tag) = image.as_ref().and_then(entries::outside_allow_list)
        {
            verdict = Err(format!(
                "MCUboot's allow list refuses its entry {tag:#x}; sign the image with --mcuboot"
            ));
        }
        match verdict {
            Ok(verified) => {
                let key = &keys[verified.key()];
                let index = image.and_then(|image| index_of(&image, &key.public));
                self.report(&verified, key, index, engine.cycles(), out)
            }
            Err(reason) => {
                if out.is_json() {
                    let value = json!({
                        "valid": false,
                        "reason": reason,
                        "cycles": engine.cycles(),
                        "warnings": output::warnings(),
                    });
                    out.result("", value)?;
                }
                Err(anyhow!(Rejected(reason)).context(one_line(&self.image)))
            }
        }
    }

    /// The image, with its plain firmware in place of an encrypted body.
    fn read(&self) -> Result<Firmware> {
        let mut firmware = self.input.read(&self.image)?;
        if let Some(plain) = self.input.read_plain_firmware()? {
            // A malformed image gets its verdict later.
            if Header::read(&mut &firmware.bytes[..]).is_ok() {
                Ciphertext::exchange(&mut firmware.bytes, &plain.bytes)
                    .with_context(|| one_line(&self.image))?;
                output::warn(
                    "the signature is checked over --plain-firmware; only the device can tell \
                     whether the encrypted bytes decrypt to that",
                );
            }
        }
        Ok(firmware)
    }

    /// The keys in the image that have a trusted hash.
    fn carried_keys(&self, image: &Image) -> Vec<Key> {
        let carried = image.plain().filter(|&(tag, _)| tag == tlv::PUBLIC_KEY);
        let mut keys = Vec::new();
        for public in carried.flat_map(|(_, key)| public::readings(key, None).unwrap_or_default()) {
            let is_new = !keys.iter().any(|key: &Key| key.public == public);
            if is_new && self.key_hash.contains(&key_hash(&public)) {
                keys.push(Key { public, file: None });
            }
        }
        keys
    }

    /// Whether the signature is to be found where `image sign --mcuboot` puts it. `signer` is the
    /// first trusted key that signed.
    fn expects_mcuboot_entry(&self, image: Option<&Image>, signer: Option<&Key>) -> bool {
        let is_there = image.zip(signer).is_some_and(|(image, signer)| {
            let signature = image.signature_by(&signer.public);
            image
                .plain()
                .any(|(tag, value)| tag == tlv::MCUBOOT_ALLOWED && Some(value) == signature)
        });
        self.mcuboot || (self.lms_tlv.is_none() && is_there)
    }

    /// The reason for a refusal, and its likely cause.
    fn explain(&self, why: Error, firmware: &Firmware, image: Option<&Image>) -> String {
        let is_encrypted = image.is_some_and(|image| entries::is_encrypted(image.header()));
        let names_trusted_hash = |(tag, value): (u16, &[u8])| {
            tag == tlv::KEY_HASH && self.key_hash.iter().any(|hash| hash == value)
        };
        let cause = match why {
            Error::NoImage => {
                foreign::never_firmware(&firmware.bytes).map(|kind| format!("this is {kind}"))
            }
            _ if is_encrypted && self.input.plain_firmware.is_none() => Some(
                "its header says that it is encrypted, and hbs does not decrypt: give \
                 --plain-firmware"
                    .into(),
            ),
            Error::Digest if is_encrypted => Some("or --plain-firmware is another file".into()),
            Error::Digest => self.input.note_on_gaps(firmware),
            Error::UnknownKey if image.is_some_and(|it| it.plain().any(names_trusted_hash)) => Some(
                "the image has the key's hash but not the key: sign it with --public-key-format full"
                    .into(),
            ),
            _ => None,
        };
        cause.map_or_else(|| why.to_string(), |cause| format!("{why}; {cause}"))
    }

    fn report(
        &self,
        verified: &Verified,
        key: &Key,
        index: Option<u64>,
        cycles: Option<u64>,
        out: &Output,
    ) -> Result<()> {
        let version = verified.version().to_string();
        let counter = verified.floor().counter;
        let hash = hex::encode(key_hash(&key.public));
        let signer =
            key.file.as_deref().map_or_else(|| format!("the key with hash {hash}"), one_line);
        out.result(
            format!(
                "{}: authentic, version {version}, security counter {counter}, signed by {signer}",
                one_line(&self.image)
            ),
            json!({
                "valid": true,
                "version": version,
                "security_counter": counter,
                "digest": hex::encode(verified.digest()),
                "sha256": hex::encode(Sha256::digest(verified.digest())),
                "index": index,
                "key_file": key.file.as_ref().map(|file| file.to_string_lossy()),
                "key_hash": hash,
                "fingerprint": public::fingerprint(&key.public),
                "cycles": cycles,
                "warnings": output::warnings(),
            }),
        )
    }
}

/// The index that `key`'s signature in an image claims, if it has one that suits the key.
fn index_of(image: &Image, key: &PublicKey) -> Option<u64> {
    let signature = signature_file::in_image(image, key)?;
    signature_file::claim(key, &signature).map(|claim| claim.index)
}

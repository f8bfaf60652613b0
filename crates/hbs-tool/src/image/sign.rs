//! `hbs image sign`. Everything that can be refused is refused before an index is spent.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hbs_boot::{Floor, Trust, TrustedKey};
use hbs_core::{AnySet, PublicKey, SoftEngine};
use serde_json::json;

use super::firmware::ihex;
use super::prepare::{Options, Prepared};
use super::{lms_tlv, number};
use crate::destination::{self, Destinations};
use crate::input;
use crate::output::Output;
use crate::public_key::{self, SchemeArg};
use crate::signer::{self, KeyArgs};
use crate::status::Rejected;

#[derive(clap::Args)]
#[command(override_usage = "\
    hbs image sign --key <KEY> [OPTIONS] --out <OUT> <FIRMWARE>\n       \
    hbs image sign --digest-only [OPTIONS] --out <OUT> <FIRMWARE>\n       \
    hbs image sign --signature <SIG> --pub <KEY> [OPTIONS] --out <OUT> <FIRMWARE>")]
pub struct Args {
    #[command(flatten)]
    key: OptionalKey,
    /// Write the 32-byte digest, to be signed elsewhere, in place of the image
    #[arg(long, conflicts_with_all = ["key", "signature", "format"])]
    digest_only: bool,
    /// Check and embed this signature of the digest; give the same image options as for the digest
    #[arg(long, value_name = "SIG", conflicts_with = "key", requires = "public")]
    signature: Option<PathBuf>,
    /// The public key for --signature
    #[arg(long = "pub", value_name = "KEY", conflicts_with_all = ["key", "digest_only"])]
    public: Option<PathBuf>,
    /// The scheme of a raw or hex public key
    #[arg(long, ignore_case = true, conflicts_with_all = ["key", "digest_only"])]
    scheme: Option<SchemeArg>,
    /// The file to write
    #[arg(long)]
    out: PathBuf,
    /// The output's format [default: hex for a name that ends in .hex, otherwise bin]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// The slot's address in HEX output [default: from the firmware, or --rom-fixed]
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u32>)]
    hex_addr: Option<u32>,
    /// The type of the entry that holds an LMS signature
    #[arg(long, value_name = "TYPE", default_value = "0x26", value_parser = lms_tlv)]
    lms_tlv: u16,
    #[command(flatten)]
    image: Options,
}

/// Stands for `Option<KeyArgs>`, which clap cannot fill because `KeyArgs` flattens other options.
struct OptionalKey(Option<KeyArgs>);

impl clap::Args for OptionalKey {
    fn augment_args(command: clap::Command) -> clap::Command {
        KeyArgs::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        KeyArgs::augment_args_for_update(command)
    }
}

impl clap::FromArgMatches for OptionalKey {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        matches.contains_id("key").then(|| KeyArgs::from_arg_matches(matches)).transpose().map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Bin,
    Hex,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let mut prepared = self.image.prepare()?;
        let target = Destinations::sparing(self.inputs(&prepared))
            .claim_for(&self.out, &destination::IMAGE)?;
        let digest = prepared.image.digest();
        if self.digest_only {
            target.commit(&digest)?;
            let digest = hex::encode(digest);
            return out
                .result(&digest, json!({ "digest": digest, "out": self.out.to_string_lossy() }));
        }

        let hex_address = self.hex_address(&prepared)?;
        let mut facts = serde_json::Map::new();
        let (size, spent) = match (&self.signature, &self.public, &self.key.0) {
            (Some(signature), Some(public), _) => {
                let public = public_key::read(public, self.scheme)?;
                let signature = input::signature(signature)?;
                check_new_signer(&prepared, &public)?;
                let file = self.finish(&mut prepared, &public, &signature, hex_address)?;
                target.commit(&file)?;
                (prepared.image.as_bytes().len(), None)
            }
            (_, _, Some(key)) => {
                let mut signer = key.open()?;
                let public = signer.public_key().clone();
                check_new_signer(&prepared, &public)?;
                let len = prepared.image.signed_len(&signer.params()).context(
                    "this key's signatures do not fit into the image; use a key with fewer levels \
                     or a larger W",
                )?;
                check_fit(&prepared, len, hex_address)?;
                let signed = signer.sign(&self.out, &digest[..])?;
                facts = signer.facts(&signed);
                let remaining = signer.remaining();
                signer.close();
                let file = self
                    .finish(&mut prepared, &public, &signed.signature, hex_address)
                    .with_context(|| signer::lost(signed.index))?;
                signer::deliver(&signed, &target, &file)?;
                (len, Some((signed.index, remaining)))
            }
            _ => bail!("give --key, or --signature with --pub, or --digest-only"),
        };

        prepared.warn_of_swap_status();
        let (version, digest) = (prepared.image.header().version.to_string(), hex::encode(digest));
        let (name, (index, remaining)) = (self.out.to_string_lossy(), spent.unzip());
        let mut text = format!("{name}: version {version}, {size} bytes, digest {digest}");
        text.extend(
            spent.map(|(index, remaining)| format!("\nindex {index}, {remaining} remaining")),
        );
        let mut value = json!({
            "out": name, "version": version, "size": size, "digest": digest,
            "index": index, "remaining": remaining,
        });
        facts.into_iter().for_each(|(name, fact)| value[name] = fact);
        out.result(text, value)
    }

    /// The files that the output may not replace. An image can be given a signature in place.
    fn inputs(&self, prepared: &Prepared) -> Vec<PathBuf> {
        let is_kept = self.digest_only || !prepared.was_image;
        let firmware = is_kept.then(|| self.image.firmware.clone());
        let of_key = self.key.0.iter().flat_map(KeyArgs::files);
        of_key.chain(firmware).chain(self.signature.clone()).collect()
    }

    /// The address of the output, if that is to be HEX.
    fn hex_address(&self, prepared: &Prepared) -> Result<Option<u32>> {
        let extension = self.out.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match (self.format, &*extension) {
            (Some(Format::Hex), _) | (None, "hex" | "ihex" | "ihx") => {
                self.hex_addr.or(prepared.address).map(Some).context(
                    "HEX output needs the slot's address, but the firmware has none or leaves no \
                     room for the header below it; give --hex-addr",
                )
            }
            (None, "elf" | "uf2" | "srec" | "s19" | "s28" | "s37" | "mot") => {
                bail!("an image is written as binary or HEX; end --out in .bin or .hex")
            }
            _ if self.hex_addr.is_some() => bail!("--hex-addr needs HEX output; end --out in .hex"),
            _ => Ok(None),
        }
    }

    /// Adds the signature, checks the result as a bootloader will, and encodes it.
    fn finish(
        &self,
        prepared: &mut Prepared,
        public: &PublicKey,
        signature: &[u8],
        hex_address: Option<u32>,
    ) -> Result<Vec<u8>> {
        prepared.image.add_signature(public, signature, self.lms_tlv)?;
        check_fit(prepared, prepared.image.as_bytes().len(), hex_address)?;
        let (keys, bytes) = ([TrustedKey::from(public)], prepared.output());
        let trust = Trust::<AnySet>::new(&keys).with_lms_tlv(self.lms_tlv);
        hbs_boot::verify(&mut SoftEngine::new(), &trust, Floor::LOWEST, &bytes[..]).map_err(
            |why| {
                anyhow!(Rejected(format!(
                    "{why}; it must cover the 32 bytes of this image's digest, {}",
                    hex::encode(prepared.image.digest())
                )))
            },
        )?;
        Ok(match hex_address {
            Some(address) => ihex::write(address, &bytes).into_bytes(),
            None => bytes,
        })
    }
}

fn check_new_signer(prepared: &Prepared, public: &PublicKey) -> Result<()> {
    ensure!(
        prepared.image.signature_by(public).is_none(),
        "the image already has a signature by this key; `hbs image verify` checks it"
    );
    Ok(())
}

fn check_fit(prepared: &Prepared, len: usize, hex_address: Option<u32>) -> Result<()> {
    let (start, size) = (hex_address.unwrap_or(0), prepared.check_fit(len)?);
    ensure!(
        u64::from(start) + size as u64 <= 1 << 32,
        "{size} bytes from address {start:#010x} reach past the 32-bit address space"
    );
    Ok(())
}

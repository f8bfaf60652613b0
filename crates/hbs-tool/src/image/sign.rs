//! `hbs image sign`. Everything that can be refused is refused before an index is spent.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hbs_boot::TrustedKey;
use hbs_boot::build::KeyEntry;
use hbs_boot::format::{DIGEST_LEN, tlv};
use hbs_core::{PublicKey, SoftEngine};
use hbs_keys::{OutputFile, public};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::doubts;
use super::draft::{Draft, Encoding, NewEntries};
use super::options::{lms_tlv, number};
use super::prepare::{Options, Prepared};
use super::slot::Padding;
use crate::destination::{self, Destinations};
use crate::firmware::Format;
use crate::output::{self, Output, one_line, warn};
use crate::public_key::{self, SchemeArg};
use crate::signature_file;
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
    /// Write only the 32-byte digest, for an HSM or a service to sign
    #[arg(long, conflicts_with_all = ["key", "signature", "format"])]
    digest_only: bool,
    /// Check and embed this signature of the digest: raw, hex, Base64, PEM or DER. Give the same
    /// image options as for the digest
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
    format: Option<OutputFormat>,
    /// The slot's address in HEX output [default: from the firmware, or --rom-fixed]
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u32>)]
    hex_addr: Option<u32>,
    /// How the image names the key. A device that holds only key hashes needs `full`
    #[arg(long, value_name = "FORMAT", default_value = "hash", ignore_case = true)]
    public_key_format: KeyFormat,
    /// The type of the entry that holds an LMS signature. MCUboot's LMS proposal uses the default,
    /// and takes only the set 10/8
    #[arg(long, value_name = "TYPE", default_value = "0x26", value_parser = lms_tlv)]
    #[arg(conflicts_with = "mcuboot")]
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
enum OutputFormat {
    Bin,
    Hex,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum KeyFormat {
    Hash,
    Full,
}

/// An image that is ready for a signature, and where it goes.
struct Job {
    prepared: Prepared,
    digest: [u8; DIGEST_LEN],
    encoding: Encoding,
    target: OutputFile,
}

/// What the report says of a signed image.
struct Done {
    size: usize,
    /// `index`, `fingerprint` and `remaining`, which is null for a signature made elsewhere.
    facts: Map<String, Value>,
}

impl Args {
    pub fn run(self, out: &Output) -> Result<()> {
        let prepared = self.image.prepare()?;
        let mut destinations = Destinations::sparing(self.inputs(&prepared));
        let target = destinations.claim_for(&self.out, &destination::IMAGE)?;
        let digest = prepared.image.digest();
        let mut value = json!({
            "out": self.out.to_string_lossy(),
            "digest": hex::encode(digest),
            "sha256": hex::encode(Sha256::digest(digest)),
        });
        if self.digest_only {
            prepared.notes_on_fill.iter().for_each(warn);
            target.commit(&digest)?;
            return report(out, hex::encode(digest), value);
        }

        let version = prepared.image.header().version.to_string();
        let job = Job { encoding: self.encoding(&prepared)?, prepared, digest, target };
        let notes = job.prepared.notes_on_fill.clone();
        let done = match (&self.signature, &self.public, &self.key.0) {
            (Some(signature), Some(public), _) => self.embed(job, signature, public)?,
            (_, _, Some(key)) => self.sign(job, key)?,
            _ => bail!("give --key, or --signature with --pub, or --digest-only"),
        };
        notes.iter().for_each(|note| output::note(format_args!("note: {note}")));

        let mut text = format!(
            "{}: version {version}, {} bytes, digest {}",
            one_line(&self.out),
            done.size,
            hex::encode(digest)
        );
        if let Some(remaining) = done.facts["remaining"].as_u64() {
            text += &format!("\nindex {}, {remaining} remaining", done.facts["index"]);
        }
        value["version"] = version.into();
        value["size"] = done.size.into();
        done.facts.into_iter().for_each(|(name, fact)| value[name] = fact);
        report(out, text, value)
    }

    fn sign(&self, job: Job, key: &KeyArgs) -> Result<Done> {
        let mut signer = key.open()?;
        let params = signer.params();
        let signature_len = params.bare().unwrap_or(params).signature_len();
        let entries = self.new_entries(signer.public_key(), signature_len)?;
        let draft = Draft::new(job.prepared, entries, job.encoding)?;
        let size = draft.image_len();

        let signed = signer.sign(&self.out, &job.digest[..])?;
        let facts = signer.facts(&signed);
        signer.close();
        let file = draft.finish(&signed.signature).with_context(|| signer::lost(signed.index))?;
        signer::deliver(&signed, &job.target, &file)?;
        Ok(Done { size, facts })
    }

    /// Checks a signature that was made elsewhere, and puts it into the image.
    fn embed(&self, job: Job, signature: &Path, key: &Path) -> Result<Done> {
        let key = public_key::read(key, self.scheme)?;
        let signature = signature_file::read(signature)?;
        let as_stored = signature_file::for_image(&signature);
        // A single tree's key and signature may each be bare or in the HSS form.
        let trusted = TrustedKey::from(&key);
        let bare_key = PublicKey::new(trusted.scheme(), trusted.as_bytes())?;
        match hbs_keys::verify(&mut SoftEngine::new(), &bare_key, &job.digest[..], as_stored) {
            Err(hbs_keys::Error::Rejected(why)) => {
                let mut reason = format!(
                    "{}; it must cover the 32 bytes of this image's digest, {}",
                    signature_file::explain(why, &bare_key, as_stored),
                    hex::encode(job.digest)
                );
                reason
                    .extend(job.prepared.notes_on_fill.iter().flat_map(|it| [". Note that ", it]));
                bail!(Rejected(reason));
            }
            checked => checked?,
        }
        let draft =
            Draft::new(job.prepared, self.new_entries(&key, as_stored.len())?, job.encoding)?;
        let size = draft.image_len();
        job.target.commit(&draft.finish(&signature)?)?;
        let index = signature_file::claim(&bare_key, as_stored).map(|claim| claim.index);
        let facts = Map::from_iter([
            ("index".into(), index.into()),
            ("fingerprint".into(), public::fingerprint(&key).into()),
            ("remaining".into(), Value::Null),
        ]);
        Ok(Done { size, facts })
    }

    fn new_entries(&self, key: &PublicKey, signature_len: usize) -> Result<NewEntries> {
        let signature_tlv = if self.image.mcuboot {
            tlv::MCUBOOT_ALLOWED
        } else {
            let tag = TrustedKey::from(key).signature_tlv(self.lms_tlv);
            tag.context("images cannot carry signatures of this scheme")?
        };
        let key_entry = match self.public_key_format {
            KeyFormat::Hash => KeyEntry::Hash,
            KeyFormat::Full => KeyEntry::Whole,
        };
        Ok(NewEntries { key: key.clone(), key_entry, signature_tlv, signature_len })
    }

    /// The files that the output may not replace. An image can be given a signature in place.
    fn inputs(&self, prepared: &Prepared) -> Vec<PathBuf> {
        let is_kept = self.digest_only || !prepared.was_image;
        let firmware = is_kept.then(|| self.image.firmware.clone());
        let named = [firmware, self.signature.clone(), self.image.input.plain_firmware.clone()];
        self.key.0.iter().flat_map(KeyArgs::files).chain(named.into_iter().flatten()).collect()
    }

    fn encoding(&self, prepared: &Prepared) -> Result<Encoding> {
        let extension = self.out.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_hex = match (self.format, Format::of_extension(&extension)) {
            (Some(format), _) => matches!(format, OutputFormat::Hex),
            (None, Some(Format::Hex)) => true,
            (None, None) if extension != "uf2" => false,
            (None, _) => bail!("an image is written as binary or HEX; end --out in .bin or .hex"),
        };
        let padding = prepared.slot.padding(prepared.image.as_bytes().len());
        if is_hex {
            if padding == Some(Padding::Written) {
                warn(
                    "the input writes all of the slot's padding, and so does the HEX file; flash \
                     with ECC then cannot take the trailer's flags. For such flash, have imgtool \
                     write HEX",
                );
            }
            return Ok(Encoding::Hex { address: self.hex_address(prepared)? });
        }
        ensure!(self.hex_addr.is_none(), "--hex-addr needs HEX output; end --out in .hex");
        let fill = self.image.input.gap_fill.unwrap_or_else(|| prepared.slot.erased_value());
        if padding == Some(Padding::Unwritten) {
            warn(format_args!(
                "the input leaves the slot's padding unwritten, and a binary has {fill:#04X} there \
                 (see --gap-fill); for flash with ECC, end --out in .hex"
            ));
        }
        Ok(Encoding::Binary { fill })
    }

    fn hex_address(&self, prepared: &Prepared) -> Result<u32> {
        if let Some(address) = self.hex_addr.or(prepared.linked) {
            return Ok(address);
        }
        let fixed = prepared.address().context(
            "HEX output needs the slot's address, but the firmware has none or leaves no room for \
             the header below it; give --hex-addr",
        )?;
        // The header's field is an address if the firmware runs there, and else may be an offset.
        let table = doubts::vector_table(&prepared.image);
        if table.as_ref().is_some_and(|it| it.runs_at(fixed, prepared.image.as_bytes().len())) {
            return Ok(fixed);
        }
        let evidence = table.map(|it| format!(", and its reset handler is at {:#010x}", it.reset));
        let doubt = format!(
            "the image names the slot {fixed:#x}, which for MCUboot is an offset in flash{}; give \
             the slot's address with --hex-addr",
            evidence.unwrap_or_default()
        );
        ensure!(!self.image.mcuboot, doubt);
        if prepared.was_image {
            warn(format_args!("the HEX file starts at {fixed:#010x}, since {doubt}"));
        }
        Ok(fixed)
    }
}

fn report(out: &Output, text: String, mut value: Value) -> Result<()> {
    value["warnings"] = output::warnings().into();
    out.result(text, value)
}

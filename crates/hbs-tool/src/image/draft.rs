//! The output of `image sign`, complete but for its signature.
//!
//! Making it takes all the checks of size and all the memory, so that neither can fail once an index
//! is spent.

use anyhow::{Context, Result, anyhow, ensure};
use hbs_boot::build::KeyEntry;
use hbs_boot::{Floor, Trust, TrustedKey};
use hbs_core::{AnySet, PublicKey, SoftEngine};

use super::encrypted::Ciphertext;
use super::prepare::Prepared;
use super::slot::Slot;
use crate::firmware::{ADDRESS_SPACE, MAX_SIZE, ihex, memory};
use crate::output::warn;
use crate::signature_file;

#[derive(Clone, Copy)]
pub enum Encoding {
    /// `fill` stands for the bytes that the input leaves unwritten.
    Binary {
        fill: u8,
    },
    Hex {
        address: u32,
    },
}

/// The two entries that the image gains.
pub struct NewEntries {
    pub key: PublicKey,
    pub key_entry: KeyEntry,
    pub signature_tlv: u16,
    /// As the image holds it.
    pub signature_len: usize,
}

pub struct Draft {
    /// Its last bytes are room for the signature.
    image: Vec<u8>,
    entries: NewEntries,
    ciphertext: Option<Ciphertext>,
    slot: Slot,
    encoding: Encoding,
    /// Empty, with room for the whole output.
    file: Vec<u8>,
}

impl Draft {
    pub fn new(prepared: Prepared, entries: NewEntries, encoding: Encoding) -> Result<Self> {
        let address = prepared.address();
        let Prepared { mut image, slot, ciphertext, may_swap, .. } = prepared;
        ensure!(
            image.signature_by(&entries.key).is_none(),
            "the image already has a signature by this key; `hbs image verify` checks it"
        );
        memory::expect_free(image.as_bytes().len())?;
        let room = vec![u8::MAX; entries.signature_len];
        image
            .add_signature_as(&entries.key, &room, entries.key_entry, entries.signature_tlv)
            .context(
                "this key's signatures do not fit into the image; use a key with fewer levels or a \
             larger W",
            )?;
        let len = image.as_bytes().len();
        slot.check_room(len, address.unwrap_or(0))?;
        let file_len = file_len(len, &slot, encoding)?;
        if let Some(doubt) = slot.doubt_about_swap(len, ciphertext.is_some()).filter(|_| may_swap) {
            warn(doubt);
        }
        let bytes = memory::copy(image.as_bytes())?;
        drop(image);
        let file = memory::buffer(file_len)?;
        Ok(Self { image: bytes, entries, ciphertext, slot, encoding, file })
    }

    /// The signed image's size, without padding and trailer.
    pub fn image_len(&self) -> usize {
        self.image.len()
    }

    /// Inserts the signature, checks the image as a bootloader will, and returns the file.
    pub fn finish(mut self, signature: &[u8]) -> Result<Vec<u8>> {
        let len = self.image.len();
        self.image[len - self.entries.signature_len..]
            .copy_from_slice(signature_file::for_image(signature));
        let keys = [TrustedKey::from(&self.entries.key)];
        let trust = Trust::<AnySet>::new(&keys).with_signature_tlv(self.entries.signature_tlv);
        hbs_boot::verify(&mut SoftEngine::new(), &trust, Floor::LOWEST, &self.image[..])
            .map_err(|why| anyhow!("the signed image does not verify: {why}"))?;
        if let Some(ciphertext) = &self.ciphertext {
            ciphertext.put_back(&mut self.image);
        }

        let runs = [(0, &self.image[..])].into_iter().chain(self.slot.tail_after(len));
        match self.encoding {
            Encoding::Hex { address } => ihex::write(&mut self.file, address, runs),
            Encoding::Binary { fill } => runs.for_each(|(offset, bytes)| {
                self.file.resize(offset, fill);
                self.file.extend_from_slice(bytes);
            }),
        }
        Ok(self.file)
    }
}

/// The most bytes that the output has, for an image of `len` bytes. It fails unless `hbs image
/// verify` could read that output.
fn file_len(len: usize, slot: &Slot, encoding: Encoding) -> Result<usize> {
    let run_lens = || [len].into_iter().chain(slot.tail_after(len).map(|(_, bytes)| bytes.len()));
    let span = slot.tail_after(len).last().map_or(len, |(offset, bytes)| offset + bytes.len());
    let (size, file_len) = match encoding {
        Encoding::Binary { .. } => (span, span),
        Encoding::Hex { address } => {
            ensure!(
                u64::from(address) + span as u64 <= ADDRESS_SPACE,
                "{span} bytes from address {address:#010x} reach past the 32-bit address space"
            );
            (run_lens().sum(), ihex::max_len(run_lens()))
        }
    };
    ensure!(
        size as u64 <= MAX_SIZE,
        "with its header and signature the image would have {size} bytes, and the limit is {} MiB; \
         `hbs sign` takes any size",
        MAX_SIZE >> 20
    );
    Ok(file_len)
}

//! What the fuzz targets share.

pub mod driver;
/// The command's own readers; it is a binary, so they cannot be imported.
#[path = "../../crates/hbs-tool/src/firmware/mod.rs"]
pub mod firmware;
pub mod pki;
#[path = "../../crates/hbs-tool/src/signature_file/unwrap.rs"]
pub mod signature_file;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use hbs_core::{PublicKey, SoftEngine};
use hbs_testkit::{WHOLE, generate, secret, sign};

use self::firmware::{Firmware, Format, Reader, foreign, ihex};

/// The message of every [`Sample`].
pub const MESSAGE: &[u8] = b"firmware";

/// A key and its first signature.
pub struct Sample {
    pub public: PublicKey,
    pub signature: Vec<u8>,
}

impl Sample {
    pub fn of(set: &str, message: &[u8]) -> Self {
        let secret = secret(set.parse().expect("a known set"), 1);
        let mut key = generate(SoftEngine::new(), secret, WHOLE);
        Self { signature: sign(&mut key, message), public: key.public_key().clone() }
    }
}

/// The quickest set of all.
pub const QUICK: &str = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2";

/// One sample of each wire format.
pub static SAMPLES: LazyLock<[Sample; 4]> = LazyLock::new(|| {
    [QUICK, "5/2,5/4", "XMSS-SHA2_10_192", "XMSSMT-SHA2_20/4_192"]
        .map(|set| Sample::of(set, MESSAGE))
});

/// Writes first inputs to the folder that `HBS_FUZZ_CORPUS` names, before libFuzzer reads it.
pub fn sow(seeds: impl IntoIterator<Item = Vec<u8>>) {
    let Some(corpus) = env::var_os("HBS_FUZZ_CORPUS").map(PathBuf::from) else { return };
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).expect("writing a seed");
    }
}

/// The files in a folder of the repository.
pub fn fixtures(folder: &str) -> impl Iterator<Item = Vec<u8>> + use<> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let files = fs::read_dir(folder).expect("a folder of fixtures");
    files.filter_map(|file| fs::read(file.ok()?.path()).ok())
}

/// Reads a firmware file. Whatever it yields must survive being written as HEX and read again.
pub fn read_firmware(file: &[u8]) {
    const READER: Reader = Reader { max_gap: 1024, ..Reader::LENIENT };
    firmware::recognizes(file);
    foreign::name(file);
    foreign::is_text(file);
    let Ok(read @ Firmware { address: Some(address), .. }) = READER.parse(file.to_vec()) else {
        return;
    };
    let tail = read.tail.iter().map(|run| (run.offset, &run.bytes[..]));
    let runs: Vec<_> = [(0, &read.bytes[..])].into_iter().chain(tail).collect();
    let mut written = Vec::new();
    ihex::write(&mut written, address, runs.iter().copied());
    assert!(written.len() <= ihex::max_len(runs.iter().map(|(_, bytes)| bytes.len())));
    assert_eq!(READER.parse(written).unwrap(), Firmware { format: Format::Hex, filled: 0, ..read });
}

/// Cuts `input` into pieces, each led by its length.
pub fn pieces(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::from(*input.split_off_first()?);
        input.split_off(..length.min(input.len()))
    })
}

/// The sum by which HEX and S-record files check a record.
pub fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}

//! Images. Only what was signed passes, and mapped and external flash give the same verdict.
#![no_main]

use std::sync::LazyLock;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_boot::{Floor, Gate, Trust, TrustedKey};
use hbs_core::{AnySet, PublicKey, ReadError, SoftEngine, Source};
use hbs_fuzz::{QUICK, Sample, sow};

static SIGNED: LazyLock<[(PublicKey, Image); 2]> = LazyLock::new(|| {
    [QUICK, "5/4,5/2"].map(|set| {
        let header = Header { header_size: 40, ..Header::default() };
        let protected = [(tlv::SECURITY_COUNTER, &[7, 0, 0, 0][..]), (tlv::REVOKE, &[1, 0, 0, 0])];
        let mut image = Image::new(header, b"firmware", &protected).unwrap();
        let Sample { public, signature } = Sample::of(set, &image.digest());
        image.add_signature(&public, &signature, tlv::LMS).unwrap();
        (public, image)
    })
});

/// External flash, which fails the run if a byte is read twice.
struct Once<'a>(&'a [u8], Vec<bool>);

impl Source for Once<'_> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        let seen = &mut self.1[offset..][..bytes.len()];
        assert!(!seen.contains(&true), "{} bytes at {offset} were read before", bytes.len());
        seen.fill(true);
        self.0.read(offset, bytes)
    }
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    SIGNED.iter().map(|(_, image)| image.as_bytes().to_vec())
}

libfuzzer_sys::fuzz_target!(init: sow(seeds()), |input: &[u8]| {
    let keys = SIGNED.each_ref().map(|(key, _)| TrustedKey::from(key));
    let trust = Trust::<AnySet>::new(&keys);
    let engine = &mut SoftEngine::new();
    let verdict = hbs_boot::verify(engine, &trust, Floor::LOWEST, input).ok();
    let external = Once(input, vec![false; input.len()]);
    let mut gate = Gate::new();
    let admitted = gate.admit(engine, &trust, Floor::LOWEST, external, 0).ok();
    assert_eq!(admitted.map(|bootable| *bootable.image()), verdict);
    if let Some(verified) = verdict {
        assert!(input.starts_with(SIGNED[0].1.hashed_bytes()));
        assert_eq!(verified.floor().counter, 7);
    }

    let Ok(mut image) = Image::parse(input) else { return assert_eq!(verdict, None) };
    let (key, signed) = &SIGNED[0];
    image.signature_by(key);
    if image.add_signature(key, signed.signature_by(key).unwrap(), tlv::LMS).is_ok() {
        assert_eq!(Image::parse(image.as_bytes()), Ok(image));
    }
});

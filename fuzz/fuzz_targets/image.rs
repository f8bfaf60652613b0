//! Images. Only what was signed passes, and mapped flash, external flash and a stream give the same
//! verdict.
#![no_main]

use std::sync::LazyLock;

use hbs_boot::build::{Image, KeyEntry, key_hash};
use hbs_boot::format::{Header, tlv};
use hbs_boot::{Floor, Gate, ImageStream, ProtectedEntry, Trust, TrustedHashes, TrustedKey};
use hbs_core::{AnySet, PublicKey, ReadError, SoftEngine, Source};
use hbs_fuzz::{QUICK, Sample, sow};

static SIGNED: LazyLock<[(PublicKey, Image); 2]> = LazyLock::new(|| {
    [QUICK, "5/4,5/2"].map(|set| {
        let header = Header { header_size: 40, ..Header::default() };
        let protected = [(tlv::SECURITY_COUNTER, &[7, 0, 0, 0][..]), (tlv::REVOKE, &[1, 0, 0, 0])];
        let mut image = Image::new(header, b"firmware", &protected).unwrap();
        let Sample { public, signature } = Sample::of(set, &image.digest());
        match set {
            QUICK => image.add_signature(&public, &signature, tlv::LMS).unwrap(),
            _ => image.add_signature_as(&public, &signature, KeyEntry::Whole, tlv::HSS).unwrap(),
        }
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

    let mut buffer = vec![0; input.len()];
    let mut stream = ImageStream::new(&mut *engine, &mut buffer).unwrap();
    let fed = input.chunks(1 + input.len() % 61).try_for_each(|piece| stream.update(piece));
    assert_eq!(fed.and_then(|()| stream.finish(&trust, Floor::LOWEST)).ok(), verdict);

    let hashes = SIGNED.each_ref().map(|(key, _)| key_hash(key));
    let hashes = TrustedHashes::<AnySet>::new(&hashes);
    let mut counter = ProtectedEntry::<4>::new(tlv::SECURITY_COUNTER);
    let external = Once(input, vec![false; input.len()]);
    let by_hash = hbs_boot::verify_with(engine, &hashes, &mut counter, Floor::LOWEST, external);
    if let Ok(verified) = &by_hash {
        assert_eq!(counter.value(verified), Some(&[7, 0, 0, 0][..]));
    }

    if let Some(verified) = verdict.or(by_hash.ok()) {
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

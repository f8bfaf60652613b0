//! The driver's one test suite, which every back end runs.

use std::sync::LazyLock;

use hbs_core::engine::{Capped, Chains, Proof, Rung, Span, Tree};
use hbs_core::sign::{Traversal, VolatileStore};
use hbs_core::{
    HashEngine, HashFn, Params, PublicKey, ReadError, Rejection, Sign, SoftEngine, Source,
    TreeParams, VerifyError,
};
use hbs_emu::{Hardware, HashCore};
use hbs_hal::regs::Fault;
use hbs_hal::{Accelerator, Error, KeySource, Lack, OnChipSigner, Transport};
use hbs_testkit::conformance::{self, ReadOnce};
use hbs_testkit::{WHOLE, bytes, generate, secret, sign};
use sha2::digest::{FixedOutput, Update};
use sha2::{Digest, Sha256};

use crate::flaky::Flaky;

/// The standard set with the least work.
pub const QUICK: Params = Params::named("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2");

/// The same, for Keccak cores.
const QUICK_SHAKE: Params = Params::named("LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W2");

/// Around each length at which a hash takes another block or another command.
pub const HASHED_LENGTHS: [usize; 16] =
    [0, 1, 55, 56, 64, 119, 120, 127, 128, 129, 135, 136, 137, 192, 272, 1000];

#[derive(Clone)]
pub struct Signed {
    pub public: PublicKey,
    pub message: Vec<u8>,
    pub signature: Vec<u8>,
}

/// Software's signatures. The first is the quickest to verify, and the second's message is long.
pub static SIGNED: LazyLock<[Signed; 5]> = LazyLock::new(|| {
    [
        (QUICK, 33),
        ("5/4,5/2".parse().unwrap(), 3001),
        (Params::named("XMSSMT-SHA2_20/4_192"), 0),
        (QUICK_SHAKE, 3001),
        (Params::named("XMSSMT-SHAKE256_20/4_192"), 33),
    ]
    .map(|(params, len)| {
        let mut key = generate(SoftEngine::new(), secret(params, 1), WHOLE);
        let message = bytes(2, len);
        let signature = (0..6).map(|_| sign(&mut key, &message)).last().unwrap();
        Signed { public: key.public_key().clone(), message, signature }
    })
});

impl Signed {
    pub fn verify<E: HashEngine>(&self, engine: &mut E) -> Result<(), VerifyError<E::Error>> {
        self.public.verifying_key().verify(engine, &self.message, &self.signature[..])
    }
}

type Driver<'a> = Accelerator<Flaky<'a>>;

/// The quickest LMS set that the device's cores compute.
fn quick(driver: &Driver) -> Params {
    if driver.capabilities().hash == HashFn::Sha256 { QUICK } else { QUICK_SHAKE }
}

/// The quickest signature that the device can verify.
fn served(driver: &Driver) -> &'static Signed {
    SIGNED.iter().find(|signed| driver.serves(signed.public.verifying_key().top())).unwrap()
}

/// Runs the suite on a device of this configuration. `effort` scales its random parts.
pub fn run(transport: impl Transport, hardware: &Hardware, effort: u32) {
    run_on(&mut Accelerator::new(Flaky::new(transport)).unwrap(), hardware, effort);
}

fn run_on(driver: &mut Driver, hardware: &Hardware, effort: u32) {
    capabilities_are_reported_and_enforced(driver, hardware);
    hashing_matches_software(driver);
    conformance::check_where(driver, effort, |tree| tree.w() < 8 || effort > 8);
    signatures_get_the_right_verdict(driver);
    if hardware.hash == HashCore::Sha256 {
        commands_start_apart_from_their_wait(driver);
        a_source_is_hashed_in_whole_blocks(driver);
    }
    refused_commands_leave_the_device_usable(driver);
    failed_transfers_give_no_verdict(driver, effort);
    if !hardware.verify_only && hardware.lms {
        both_signers_match_software(driver, effort);
        failed_transfers_reuse_no_index(driver, effort);
    }
    driver.zeroize().unwrap();
    hashing_matches_software(driver);
}

fn capabilities_are_reported_and_enforced(driver: &mut Driver, hardware: &Hardware) {
    let found = driver.capabilities();
    let numbers = [found.cores, found.chains, found.max_height].map(u32::from);
    assert_eq!(numbers, [hardware.cores, hardware.chains, hardware.max_height]);
    assert_eq!((found.lms, found.xmss), (hardware.lms, hardware.xmss));
    assert_eq!(found.signer, !hardware.verify_only);
    assert_eq!(found.dma, hardware.dma);
    let (hash, other, xmss) = match hardware.hash {
        HashCore::Sha256 => (HashFn::Sha256, HashFn::Shake256, "XMSSMT-SHA2_20/4_256"),
        _ => (HashFn::Shake256, HashFn::Sha256, "XMSSMT-SHAKE256_20/4_256"),
    };
    assert_eq!(found.hash, hash);
    let quick = quick(driver).tree(0);

    let mut refusal = |params: TreeParams| {
        let tree = Tree::new(params, &[0; 64]);
        match driver.leaves(&tree, &[0; 64][..params.n()], &[0], &mut [0; 64][..params.n()]) {
            Err(Error::Unsupported(lack)) => Some(lack),
            _ => None,
        }
    };
    let foreign = TreeParams::lms(other, 32, 4, 5).unwrap();
    assert_eq!(refusal(foreign), Some(Lack::Hash(other)));
    let wide = Params::named("XMSS-SHAKE_10_512").tree(0);
    let lack = if hash == wide.hash() { Lack::NodeSize(wide) } else { Lack::Hash(wide.hash()) };
    assert_eq!(refusal(wide), Some(lack));
    if hardware.lms && hardware.verify_only {
        assert_eq!(refusal(quick), Some(Lack::Signer));
    }
    assert!(matches!(driver.begin(HashFn::Sha512), Err(Error::Unsupported(Lack::Hash(_)))));
    assert!(!driver.serves(foreign));
    assert_eq!(driver.serves(quick), hardware.lms);
    assert_eq!(driver.serves(Params::named(xmss).tree(0)), hardware.xmss);
    let tall = TreeParams::lms(hash, 32, 4, 25).unwrap();
    assert_eq!(driver.serves(tall), hardware.lms && hardware.max_height == 25);

    assert_eq!(driver.takes_secrets(), found.signer && driver.transport().is_on_chip());
    if found.signer && !driver.transport().is_on_chip() {
        let before = driver.transport().accesses;
        let refused = driver.leaves(&Tree::new(quick, &[0; 16]), &[0; 24], &[0], &mut [0; 24]);
        assert!(matches!(refused, Err(Error::SecretOffChip)), "{refused:?}");
        assert_eq!(driver.transport().accesses, before);
        driver.allow_secrets_off_chip();
    }
    assert_eq!(driver.takes_secrets(), found.signer);
}

fn hashing_matches_software(driver: &mut Driver) {
    fn shake<E: HashEngine>(engine: &mut E, parts: [&[u8]; 2]) -> Result<[u8; 32], E::Error> {
        let mut stream = engine.begin(HashFn::Shake256)?;
        let mut digest = [0; 32];
        parts.iter().try_for_each(|part| engine.update(&mut stream, part))?;
        engine.finish(&mut stream, &mut digest).map(|()| digest)
    }
    for len in HASHED_LENGTHS {
        let message = bytes(len as u64, len);
        let (head, tail) = message.split_at(len % 7);
        if driver.capabilities().hash == HashFn::Sha256 {
            let digest = driver.sha256().chain(head).chain(tail).finalize_fixed();
            assert_eq!(digest, Sha256::digest(&message), "{len} bytes");
        } else {
            let Ok(expected) = shake(&mut SoftEngine::new(), [head, tail]);
            assert_eq!(shake(driver, [head, tail]), Ok(expected), "{len} bytes");
            let refused = driver.sha256().chain(&message).try_finalize();
            assert_eq!(refused, Err(Error::Unsupported(Lack::Hash(HashFn::Sha256))));
        }
    }
}

fn signatures_get_the_right_verdict(driver: &mut Driver) {
    for signed @ Signed { public, message, signature } in SIGNED.iter() {
        let key = public.verifying_key();
        if !driver.serves(key.top()) {
            assert!(matches!(signed.verify(driver), Err(VerifyError::Unsupported(_))));
            continue;
        }
        signed.verify(driver).unwrap();
        let mut streamed = key.begin(driver, ReadOnce::new(signature)).unwrap();
        message.chunks(700).for_each(|piece| streamed.update(piece));
        streamed.finish().unwrap();

        let mut altered = signature.clone();
        *altered.last_mut().unwrap() ^= 1;
        let verdict = key.verify(driver, message, &altered[..]);
        assert!(matches!(verdict, Err(VerifyError::Rejected(Rejection::Mismatch))), "{verdict:?}");
    }
    if driver.capabilities().lms {
        served(driver).verify(&mut Capped::new(&mut *driver, Rung::Chains)).unwrap();
    }
}

fn commands_start_apart_from_their_wait(driver: &mut Driver) {
    let mut blocks = [[0x61; 64]; 9];
    blocks[8] = [0; 64];
    blocks[8][0] = 0x80;
    blocks[8][62] = 0x10;
    drop(driver.start_compress(None, &blocks).unwrap());
    let refused = driver.start_compress(None, &[]).and_then(|pending| pending.wait());
    assert_eq!(refused, Err(Error::Fault(Fault::Length)));

    let mut pending = driver.start_compress(None, &blocks[..4]).unwrap();
    assert!((0..10_000).any(|_| pending.poll().unwrap()));
    let midstate = pending.wait().unwrap();
    let digest = driver.start_compress(Some(&midstate), &blocks[4..]).unwrap().wait().unwrap();
    assert_eq!(digest[..], Sha256::digest([0x61; 512])[..]);
    assert!(driver.last_cycles().unwrap() >= 5 * 64);
}

fn a_source_is_hashed_in_whole_blocks(driver: &mut Driver) {
    let message = bytes(9, 400);
    for (start, expected) in [(0, 384), (32, 352), (64, 320), (127, 257), (130, 254), (330, 0)] {
        let mut stream = driver.begin(HashFn::Sha256).unwrap();
        driver.update(&mut stream, &message[..start]).unwrap();
        let source = &mut ReadOnce::new(&message);
        assert_eq!(driver.update_from(&mut stream, source, start..message.len()), Ok(expected));
        driver.update(&mut stream, &message[start + expected..]).unwrap();
        let mut digest = [0; 32];
        driver.finish(&mut stream, &mut digest).unwrap();
        assert_eq!(digest[..], Sha256::digest(&message)[..], "from byte {start}");
    }
    let mut stream = driver.begin(HashFn::Sha256).unwrap();
    let unread = driver.update_from(&mut stream, &mut FailsAt(200), 0..400);
    assert!(matches!(unread, Err(VerifyError::Read(_))), "{unread:?}");
    assert_eq!(driver.finish(&mut stream, &mut [0; 32]), Err(Error::BrokenStream));
}

/// A signature whose storage fails past this offset.
struct FailsAt(usize);

impl Source for FailsAt {
    fn len(&self) -> usize {
        usize::MAX
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        if offset + bytes.len() > self.0 { Err(ReadError) } else { Ok(()) }
    }
}

fn refused_commands_leave_the_device_usable(driver: &mut Driver) {
    let signed = served(driver);
    let params = signed.public.verifying_key().top();
    let tree = Tree::new(params, &[0; 32]);
    let value = &mut [0; 32][..params.n()];

    let backwards = Chains { leaf: 0, first: 0, spans: &[Span { from: 2, to: 1 }], seed: None };
    let refused = driver.chains(&tree, backwards, value);
    assert!(matches!(refused, Err(Error::Fault(Fault::Operand))), "{refused:?}");
    let proof = Proof { leaf: 0, chains_at: 0, path_at: 0 };
    let unread = driver.root(&tree, &mut FailsAt(500), proof, value);
    assert!(matches!(unread, Err(VerifyError::Read(_))), "{unread:?}");
    signed.verify(driver).unwrap();
}

/// Points in an operation of `accesses` transfers: the first, the last ones, and some between.
fn failure_points(accesses: u64, effort: u32) -> impl Iterator<Item = u64> {
    let parts = u64::from(effort) + 1;
    (0..parts).map(move |part| accesses * part / parts).chain([accesses - 2, accesses - 1])
}

fn failed_transfers_give_no_verdict(driver: &mut Driver, effort: u32) {
    let signed = served(driver);
    let before = driver.transport().accesses;
    signed.verify(driver).unwrap();
    let mut failures = 0;
    for (round, point) in failure_points(driver.transport().accesses - before, effort).enumerate() {
        driver.transport_mut().fail(point, round);
        match signed.verify(driver) {
            Err(VerifyError::Engine(Error::Transport(_))) => failures += 1,
            // The number of polls varies with the wait states.
            Ok(()) => assert!(!driver.transport().has_failed()),
            Err(other) => panic!("a failure at transfer {point} gave {other:?}"),
        }
        driver.transport_mut().mend();
        signed.verify(driver).unwrap();
    }
    assert!(failures >= effort);

    driver.transport_mut().fail(1, 0);
    let mut stream = driver.begin(driver.capabilities().hash).unwrap();
    assert!(matches!(driver.update(&mut stream, &[0; 200]), Err(Error::Transport(_))));
    assert!(matches!(driver.finish(&mut stream, &mut [0; 32]), Err(Error::BrokenStream)));
}

fn both_signers_match_software(driver: &mut Driver, effort: u32) {
    let count = effort.min(16);
    let params = quick(driver);
    let mut soft = generate(SoftEngine::new(), secret(params, 3), WHOLE);
    let expected: Vec<_> =
        (0..2 * count).map(|at| sign(&mut soft, &bytes(4, at as usize))).collect();

    let mut key = generate(&mut *driver, secret(params, 3), Traversal::Bds { k: 3 });
    (0..count as usize).for_each(|at| assert!(sign(&mut key, &bytes(4, at)) == expected[at]));

    let secret = secret(params, 3);
    let mut store = VolatileStore::new();
    let source = KeySource::Registers(&secret);
    let mut signature = [0; QUICK.signature_len()];
    let mut signer = OnChipSigner::generate(driver, source, &mut store).unwrap();
    assert_eq!(signer.public_key(), soft.public_key());
    let mut exported = vec![0; signer.export_len()];
    for (at, expected) in expected.iter().enumerate() {
        if at == count as usize - 1 {
            signer.export(&mut exported).unwrap();
        } else if at == count as usize {
            drop(signer);
            let public = soft.public_key().clone();
            signer = OnChipSigner::open(driver, source, public, &mut store, &exported).unwrap();
        }
        signer.sign(&bytes(4, at), &mut signature).unwrap();
        assert!(signature[..] == expected[..], "signature {at} differs");
    }
}

pub fn index_of(signature: &[u8]) -> u32 {
    u32::from_be_bytes(signature[4..8].try_into().unwrap())
}

fn failed_transfers_reuse_no_index(driver: &mut Driver, effort: u32) {
    let secret = secret(quick(driver), 5);
    let mut signature = [0; QUICK.signature_len()];
    let source = KeySource::Registers(&secret);
    let mut signer = OnChipSigner::generate(driver, source, VolatileStore::new()).unwrap();
    let before = signer.accelerator_mut().transport().accesses;
    signer.sign(b"first", &mut signature).unwrap();
    let accesses = signer.accelerator_mut().transport().accesses - before;

    let mut last = index_of(&signature);
    for (round, point) in
        failure_points(accesses, effort.min(8)).take(effort.min(9) as _).enumerate()
    {
        signer.accelerator_mut().transport_mut().fail(point + 20, round);
        signature.fill(0);
        if signer.sign(b"lost", &mut signature).is_err() {
            assert_eq!(signature, [0; QUICK.signature_len()]);
        } else {
            last = index_of(&signature);
        }
        signer.accelerator_mut().transport_mut().mend();
        signer.sign(b"next", &mut signature).unwrap();
        assert!(index_of(&signature) > last);
        last = index_of(&signature);
    }
}

//! The signer: its traversals, its indices and its state.

use hbs_core::sign::{Cache, StateError, Traversal};
use hbs_core::{Params, SecretKey, SignError, SignatureInfo, SigningKey, SoftEngine, State};
use hbs_testkit::{WHOLE, cache, generate, open_at, secret, sign};
use proptest::prelude::*;

use crate::support::{Broken, Disk, HSS, LMS, Probe, XMSS_MT};

fn on_disk(name: &str, disk: &Disk) -> SigningKey<SoftEngine, Disk, Vec<u8>> {
    let params = Params::named(name);
    SigningKey::generate(secret(params, 1), SoftEngine::new(), disk.clone(), cache(&params, WHOLE))
        .unwrap()
}

#[test]
fn every_traversal_signs_every_index_alike_and_then_stops() {
    let params = Params::named(HSS);
    let mut whole = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    let expected: Vec<_> = (0..1024).map(|_| sign(&mut whole, b"m")).collect();
    let bds = (0..=5).map(|k| Traversal::Bds { k });
    for traversal in bds.chain([0, 2].map(|levels| Traversal::Stored { levels })) {
        let mut key = generate(Probe::default(), secret(params, 1), traversal);
        for (index, expected) in expected.iter().enumerate() {
            assert_eq!(key.remaining(), 1024 - index as u64);
            *key.engine_mut() = Probe::default();
            assert!(sign(&mut key, b"m") == *expected, "{traversal:?} at {index}");
            if let Traversal::Bds { k } = traversal {
                // A step and one leaf of the next tree: no signature pays for a whole tree.
                assert!(key.engine_mut().leaves <= u64::from(5 - k).div_ceil(2) + 2);
            }
        }
        assert_eq!(key.remaining(), 0);
        assert_eq!(key.sign(b"m", &mut vec![0; params.signature_len()]), Err(SignError::Exhausted));
    }
}

fn traversals() -> impl Strategy<Value = Traversal> {
    prop_oneof![
        3 => (0..=6u8).prop_map(|k| Traversal::Bds { k }),
        1 => (0..=6u8).prop_map(|levels| Traversal::Stored { levels }),
    ]
}

/// Opens a key a little before a boundary of trees, and again after each jump with the cache that
/// it left. Its signatures must be those of a key that holds its trees whole.
fn resume(name: &str, traversal: Traversal, start: u64, jumps: &[i64]) {
    let params = Params::named(name);
    let mut whole = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    let public = whole.public_key().clone();
    let mut saved = [vec![0; traversal.cache_len(&params)], whole.seal_cache().to_vec()];
    let mut index = start;
    for &jump in jumps {
        let signatures = [(traversal, 0), (WHOLE, 1)].map(|(traversal, at)| {
            let cache = Cache::new(traversal, saved[at].clone());
            let mut key = open_at(SoftEngine::new(), (secret(params, 1), &public), cache, index);
            let signatures: Vec<_> =
                (0..key.remaining().min(4)).map(|_| sign(&mut key, b"m")).collect();
            saved[at] = key.seal_cache().to_vec();
            signatures
        });
        assert!(signatures[0] == signatures[1], "at {index}");
        index = index.saturating_add_signed(jump).min(params.capacity() - 1);
    }
}

proptest! {
    #![proptest_config(hbs_testkit::seeded(24))]

    #[test]
    fn hss_resumes_anywhere(
        traversal in traversals(),
        (boundary, shift, before) in (1..=32u64, 1..=3u32, 1..6u64),
        jumps in prop::collection::vec(prop_oneof![4..12i64, -40..70i64], 4),
    ) {
        let start = (boundary << (5 * shift)).min(1 << 15) - before;
        resume(&format!("{HSS},{LMS}"), traversal, start, &jumps);
    }
}

proptest! {
    #![proptest_config(hbs_testkit::seeded(6))]

    #[test]
    fn xmss_mt_resumes_anywhere(
        traversal in traversals(),
        (boundary, shift, before) in (1..=32u64, 1..=3u32, 1..4u64),
        jump in 4..12i64,
    ) {
        resume(XMSS_MT, traversal, (boundary << (5 * shift)) - before, &[jump, 0]);
    }
}

#[test]
fn the_last_index_of_a_tall_key_signs_and_the_next_is_refused() {
    for name in ["XMSSMT-SHA2_60/12_192", &[LMS; 8].join(",")] {
        let params = Params::named(name);
        let bds = Traversal::Bds { k: 1 };
        let public = generate(SoftEngine::new(), secret(params, 1), bds).public_key().clone();
        let last = params.capacity() - 1;
        let mut key =
            open_at(SoftEngine::new(), (secret(params, 1), &public), cache(&params, bds), last);
        let mut signature = sign(&mut key, b"m");
        assert!(
            SignatureInfo::readings(&signature)
                .any(|info| (info.params, info.index) == (params, last))
        );
        assert_eq!(key.sign(b"m", &mut signature), Err(SignError::Exhausted));
    }
}

#[test]
fn a_key_with_more_leaves_than_a_u64_counts_stops_there() {
    let params = Params::named(&["LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W2"; 7].join(","));
    assert_eq!((params.capacity(), params.top_leaf_span()), (u64::MAX, Some(1 << 60)));
    let public = generate(SoftEngine::new(), secret(params, 1), WHOLE).public_key().clone();
    let bds = cache(&params, Traversal::Bds { k: 2 });
    let mut key = open_at(SoftEngine::new(), (secret(params, 1), &public), bds, u64::MAX - 1);
    let mut signature = sign(&mut key, b"m");
    assert_eq!(SignatureInfo::readings(&signature).next().unwrap().index, u64::MAX - 1);
    assert_eq!(key.sign(b"m", &mut signature), Err(SignError::Exhausted));
}

#[test]
fn no_byte_is_written_unless_the_state_is_durable() {
    let disk = Disk::default();
    let mut key = on_disk(HSS, &disk);
    let mut out = vec![0xAA; key.params().signature_len()];
    disk.full.set(true);
    for _ in 0..2 {
        assert_eq!(key.sign(b"m", &mut out), Err(SignError::Store(Broken)));
        assert!(out.iter().all(|&byte| byte == 0xAA));
    }
    disk.full.set(false);
    key.sign(b"m", &mut out).unwrap();
    assert_eq!(disk.state().next(), 1);
}

#[test]
fn a_reservation_is_one_write_and_a_crash_skips_it() {
    let disk = Disk::default();
    let mut key = on_disk(HSS, &disk);
    let mut out = vec![0; key.params().signature_len()];
    assert_eq!(key.reserve(1025), Err(SignError::Exhausted));
    key.reserve(50).unwrap();
    for _ in 0..40 {
        key.sign(b"m", &mut out).unwrap();
    }
    // Key generation, the reservation, and the child commitments of two trees.
    assert_eq!((disk.writes.get(), key.reserved(), disk.state().next()), (4, 10, 50));
    let params = *key.params();
    let public = key.public_key().clone();
    let key =
        SigningKey::open(secret(params, 1), public, SoftEngine::new(), disk, cache(&params, WHOLE));
    assert_eq!(key.unwrap().next_index(), 50);
}

#[test]
fn mistakes_spend_no_index() {
    let disk = Disk::default();
    let mut key = on_disk(LMS, &disk);
    let params = *key.params();
    let public = key.public_key().clone();
    let needed = params.signature_len();
    assert_eq!(key.sign(b"m", &mut vec![0; needed - 1]), Err(SignError::BufferTooSmall { needed }));
    key.begin().unwrap().update(b"abandoned");

    let open = |secret, disk, cache| {
        SigningKey::open(secret, public.clone(), Probe::default(), disk, cache)
    };
    let ours = || secret(params, 1);
    let empty = || cache(&params, WHOLE);
    let again = SigningKey::generate(ours(), Probe::default(), disk.clone(), empty());
    assert_eq!(again.err(), Some(SignError::StoreInUse));
    assert_eq!(open(ours(), Disk::default(), empty()).err(), Some(SignError::StoreEmpty));
    assert_eq!(
        open(secret(params, 2), disk.clone(), empty()).err(),
        Some(SignError::WrongPublicKey)
    );
    let beyond = Disk::holding(&State::new(0..33));
    assert_eq!(open(ours(), beyond, empty()).err(), Some(SignError::State(StateError::Range)));
    let short = open(ours(), disk.clone(), Cache::new(WHOLE, vec![0; 9]));
    assert_eq!(short.err(), Some(SignError::BufferTooSmall { needed: WHOLE.cache_len(&params) }));
    let shake = Params::named("XMSS-SHAKE_10_256");
    let unserved = open(secret(shake, 1), disk.clone(), empty());
    assert_eq!(unserved.err(), Some(SignError::Unsupported(shake.tree(0))));

    let mut seed = ours().expose_seed().to_vec();
    seed[0] ^= 1;
    let mut stranger = open(SecretKey::new(params, &seed).unwrap(), disk.clone(), empty()).unwrap();
    assert_eq!(stranger.sign(b"m", &mut vec![0; needed]), Err(SignError::WrongPublicKey));
    assert_eq!(disk.state().next(), 0);
}

#[test]
fn a_cache_is_used_only_if_it_is_whole_and_ours() {
    let params = Params::named(LMS);
    let bds = Traversal::Bds { k: 3 };
    let mut key = generate(SoftEngine::new(), secret(params, 1), bds);
    let public = key.public_key().clone();
    let saved = key.seal_cache().to_vec();
    let expected = sign(&mut key, b"m");
    let reopen = |traversal, bytes| {
        open_at(Probe::default(), (secret(params, 1), &public), Cache::new(traversal, bytes), 0)
    };
    for (at, rebuilt) in [(None, 0), (Some(saved.len() / 2), 32)] {
        let mut bytes = saved.clone();
        at.into_iter().for_each(|at| bytes[at] ^= 1);
        let mut key = reopen(bds, bytes);
        assert!(sign(&mut key, b"m") == expected);
        assert_eq!(key.engine_mut().leaves, rebuilt);
    }
    for at in 0..saved.len() {
        let mut bytes = saved.clone();
        bytes[at] ^= 0x10;
        assert!(!reopen(bds, bytes).cache_is_sealed(), "byte {at}");
    }
    let other = generate(SoftEngine::new(), secret(params, 2), bds).seal_cache().to_vec();
    assert!(!reopen(bds, other).cache_is_sealed());
    assert!(!reopen(Traversal::Bds { k: 2 }, [saved, vec![0; 999]].concat()).cache_is_sealed());
}

#[test]
fn version_1_of_the_state_is_fixed() {
    let head = "01 0000000000000021 0000000000000400 0000000000000020".replace(' ', "");
    let bytes = hex::decode(head + &"ab".repeat(24)).unwrap();
    let mut state = State::decode(&bytes).unwrap();
    assert_eq!((state.next(), state.end(), state.remaining()), (33, 1024, 991));
    assert_eq!(state.encode(&mut [0; _]), bytes);
    assert_eq!(state.check(&Params::named(HSS)), Ok(()));
    assert_eq!(state.check(&Params::named("5/4,5/4")), Err(StateError::Range));

    for (at, byte, error) in
        [(0, 2, StateError::Version(2)), (7, 5, StateError::Range), (24, 0x21, StateError::Range)]
    {
        let mut bad = bytes.clone();
        bad[at] = byte;
        assert_eq!(State::decode(&bad), Err(error));
    }
    assert!((0..25).all(|len| State::decode(&bytes[..len]).is_err()));

    state.advance_to(3);
    state.truncate(2000);
    assert_eq!((state.next(), state.end()), (33, 1024), "nothing goes back");
}

#[test]
fn the_signature_traits_sign_and_verify() {
    use signature::{Keypair, SignerMut, Verifier};

    const SET: Params = Params::named(LMS);
    let mut key = generate(SoftEngine::new(), secret(SET, 1), WHOLE);
    assert!(SignerMut::<[u8; 9000]>::try_sign(&mut key, b"m").is_err());
    let signature: [u8; SET.signature_len()] = key.try_sign(b"m").unwrap();
    assert_eq!(key.next_index(), 1);
    assert!(key.verifying_key().verify(b"m", &signature).is_ok());
    assert!(key.verifying_key().verify(b"n", &signature).is_err());
}

#[test]
fn a_secret_is_not_printed() {
    let key = SecretKey::new(Params::named("5/4"), &[0x77; 48]).unwrap();
    let text = format!("{key:?} {key:x?}");
    assert!(!text.contains("77") && !text.contains("119"), "{text}");
}

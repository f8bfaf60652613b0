//! The research variants, against a plain restatement of their definitions.

use hbs_core::experimental::{self, Design, Engine};
use hbs_core::sign::{Cache, Traversal, VolatileStore};
use hbs_core::{
    HashEngine, HashFn, KeyError, Params, Policy, PublicKey, Rejection, Scheme, SecretKey,
    SignatureInfo, SigningKey, SoftEngine, VerifyError, VerifyingKey,
};
use hbs_testkit::bytes;

const HASHES: [HashFn; 6] = [
    HashFn::Sha256,
    HashFn::Shake256,
    HashFn::Sha3_256,
    HashFn::Gimli,
    HashFn::KeccakP800R22,
    HashFn::KeccakP800R12,
];
const DESIGNS: [Design; 4] =
    [Design::Lms { w: 2 }, Design::XmssRobust, Design::XmssSimple, Design::XmssSimplePre];

fn sets(levels: u8) -> impl Iterator<Item = Params> {
    let on = move |hash| DESIGNS.map(|design| experimental::set(design, hash, 5, levels));
    HASHES.into_iter().flat_map(on).flatten()
}

fn hash(function: HashFn, pieces: &[&[u8]]) -> Vec<u8> {
    let mut engine = SoftEngine::new();
    let mut out = vec![0; 32];
    let mut stream = engine.begin(function).unwrap();
    pieces.iter().for_each(|piece| engine.update(&mut stream, piece).unwrap());
    engine.finish(&mut stream, &mut out).unwrap();
    out
}

/// The public key, and its first `count` signatures of "firmware".
fn signed<E>(set: Params, engine: E, count: usize) -> (PublicKey, Vec<Vec<u8>>)
where
    E: HashEngine<Error: std::fmt::Debug + PartialEq>,
{
    let secret = SecretKey::new(set, &bytes(1, set.seed_len()));
    let bds = Traversal::Bds { k: 3 };
    let cache = Cache::new(bds, vec![0; bds.cache_len(&set)]);
    let mut key =
        SigningKey::generate(secret.unwrap(), engine, VolatileStore::new(), cache).unwrap();
    let mut signatures = vec![vec![0; set.signature_len()]; count];
    signatures.iter_mut().for_each(|out| assert_eq!(key.sign(b"firmware", out), Ok(out.len())));
    (key.public_key().clone(), signatures)
}

#[test]
fn the_hashes_give_their_published_values() {
    let of = |function, message| hex::encode(hash(function, &[message]));
    let counting: Vec<u8> = (0..16).collect();
    assert_eq!(
        of(HashFn::Gimli, &[]),
        "27ae20e95fbc2bf01e972b0015eea431c20fc8818f25bc6dbe66232230db352f"
    );
    assert_eq!(
        of(HashFn::Gimli, &counting),
        "404c130af1b9023a7908200919f690ffbb756d5176e056ffde320016a37c7282"
    );
    assert_eq!(
        of(HashFn::Sha3_256, b"abc"),
        "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532"
    );
}

#[test]
fn the_keccak_sponges_absorb_and_pad_at_every_length_and_split() {
    let keccak = keccak::Keccak::new();
    for (function, full, rate) in [
        (HashFn::KeccakP800R22, true, 68),
        (HashFn::KeccakP800R12, false, 68),
        (HashFn::KeccakP800R22Pre, true, 64),
        (HashFn::KeccakP800R12Pre, false, 64),
    ] {
        for len in 0..150 {
            let message = bytes(len as u64, len);
            let mut padded = [&message[..], &[0x1F]].concat();
            padded.resize(padded.len().next_multiple_of(rate), 0);
            *padded.last_mut().unwrap() |= 0x80;
            let mut state = [0; 25];
            for block in padded.chunks(rate) {
                for (lane, word) in state.iter_mut().zip(block.as_chunks().0) {
                    *lane ^= u32::from_le_bytes(*word);
                }
                if full {
                    keccak.with_f800(|permute| permute(&mut state));
                } else {
                    keccak.with_p800::<12>(|permute| permute(&mut state));
                }
            }
            let (head, tail) = message.split_at(len / 3);
            let expected = state.map(u32::to_le_bytes);
            assert_eq!(hash(function, &[head, tail]), expected.as_flattened()[..32], "{len}");
        }
    }
}

#[test]
fn a_simple_root_is_the_prefix_construction() {
    let set = experimental::set(Design::XmssSimple, HashFn::Sha256, 5, 1).unwrap();
    let seed = bytes(1, 96);
    let secret = &seed[..32];
    let id = &seed[64..];
    let address = |[kind, a, b, c]: [u32; 4]| [0, 0, 0, kind, a, b, c, 0].map(u32::to_be_bytes);
    let tweaked =
        |words, input: &[u8]| hash(HashFn::Sha256, &[id, address(words).as_flattened(), input]);
    let end = |leaf, chain| {
        let at = address([0, leaf, chain, 0]);
        let start = hash(HashFn::Sha256, &[&[0; 31], &[4], secret, id, at.as_flattened()]);
        (0..15).fold(start, |value, step| tweaked([0, leaf, chain, step], &value))
    };
    let leaf = |leaf| {
        let ends: Vec<u8> = (0..67).flat_map(|chain| end(leaf, chain)).collect();
        tweaked([1, leaf, 0, 0], &ends)
    };
    let mut row: Vec<u8> = (0..32).flat_map(leaf).collect();
    for height in 0..5 {
        let pairs = row.chunks(64).zip(0..);
        row = pairs.flat_map(|(pair, position)| tweaked([2, 0, height, position], pair)).collect();
    }
    assert_eq!(signed(set, SoftEngine::new(), 0).0.verifying_key().root(), row);
}

#[test]
fn every_set_signs_alike_on_its_own_engine_and_on_the_software_one() {
    for set in sets(1).chain(sets(2).filter(|set| set.tree(0).hash() == HashFn::Sha256)) {
        // Two levels go on past their first bottom tree.
        let count = if set.levels() == 2 { 33 } else { 2 };
        macro_rules! on_own_engine {
            ($($hash:ident)*) => {
                match set.tree(0).hash() {
                    $(HashFn::$hash => signed(set, Engine::<experimental::$hash>::new(), count),)*
                    other => panic!("{other:?}"),
                }
            };
        }
        let own = on_own_engine!(
            Sha256 Shake256 Sha3_256 Gimli
            KeccakP800R22 KeccakP800R12 KeccakP800R22Pre KeccakP800R12Pre
        );
        assert!(own == signed(set, SoftEngine::new(), count), "{set}");
    }
}

#[test]
fn only_a_policy_that_names_a_research_set_accepts_it() {
    enum Research {}
    impl Policy for Research {
        const SETS: Option<&'static [Params]> = Some(&[
            experimental::set(Design::Lms { w: 2 }, HashFn::Gimli, 5, 2).unwrap(),
            experimental::set(Design::XmssSimple, HashFn::Sha256, 5, 1).unwrap(),
            experimental::set(Design::XmssSimplePre, HashFn::KeccakP800R12, 5, 2).unwrap(),
        ]);
    }
    for &set in Research::SETS.unwrap() {
        let (public, mut signatures) = signed(set, SoftEngine::new(), 1);
        let bytes = public.as_bytes();
        let signature = &mut signatures[0];
        assert_eq!(PublicKey::new(set.scheme(), bytes), Err(KeyError::Typecode));
        assert!(SignatureInfo::readings(signature).all(|info| info.params.tree(0).is_standard()));

        let key = VerifyingKey::<Research>::new(set.scheme(), bytes).unwrap();
        assert_eq!(key.verify(&mut SoftEngine::new(), b"firmware", &signature[..]), Ok(()));
        *signature.last_mut().unwrap() ^= 1;
        let verdict = key.verify(&mut SoftEngine::new(), b"firmware", &signature[..]);
        assert_eq!(verdict, Err(VerifyError::Rejected(Rejection::Mismatch)));
    }
}

#[test]
fn a_standard_key_has_no_research_child() {
    let set: Params = "5/2,5/2".parse().unwrap();
    let (public, mut signatures) = signed(set, SoftEngine::new(), 1);
    let research = experimental::set(Design::Lms { w: 2 }, HashFn::Gimli, 5, 1).unwrap();
    let (lms, ots) = research.tree(0).lms_typecodes();
    let at = research.signature_len();
    signatures[0][at..at + 8].copy_from_slice([lms, ots].map(u32::to_be_bytes).as_flattened());
    let verdict =
        public.verifying_key().verify(&mut SoftEngine::new(), b"firmware", &signatures[0][..]);
    assert_eq!(verdict, Err(VerifyError::Rejected(Rejection::Typecode)));
}

#[test]
fn research_sets_have_private_typecodes_and_names_that_do_not_parse() {
    let research: Vec<_> =
        sets(1).chain(sets(2)).filter(|set| !set.tree(0).is_standard()).collect();
    assert_eq!(research.len(), 2 * (4 + 6 + 6 + 4));
    let mut seen = std::collections::HashSet::new();
    for set in research {
        let code = set.xmss_oid().unwrap_or(set.tree(0).lms_typecodes().0);
        assert!(code >= 0xDDDD_DDDD && set.to_string().parse::<Params>().is_err(), "{set}");
        assert!(seen.insert((code, set.levels())), "{set}");
    }
    let set = experimental::set(Design::XmssSimplePre, HashFn::Gimli, 5, 2).unwrap();
    assert_eq!(set.to_string(), "XMSSMT-SIMPLE+PRE-GIMLI_10/2_256");
    // The size in the paper's table 3.
    assert_eq!((set.scheme(), set.signature_len()), (Scheme::XmssMt, 4642));
    assert_eq!(experimental::set(Design::XmssSimple, HashFn::Gimli, 20, 4), None);
    assert_eq!(experimental::set(Design::Lms { w: 3 }, HashFn::Gimli, 5, 1), None);
}

//! The flash store under power cuts and decay.

mod nor;

use hbs_core::sign::Traversal;
use hbs_core::{Params, SignatureInfo, SigningKey, SoftEngine, State, StateStore};
use hbs_keys::flash::{FlashError, FlashStore};
use hbs_testkit::{cache, secret};

use crate::nor::{Nor, Tear};

const SET: Params = Params::named("LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W4");

fn open<'a, const W: usize, const S: usize>(
    nor: &'a mut Nor<W, S>,
    params: &Params,
) -> FlashStore<&'a mut Nor<W, S>> {
    let end = nor.bytes.len() as u32;
    nor.powered = true;
    FlashStore::new(nor, 0..end, params).unwrap()
}

fn state(next: u64) -> State {
    State::new(next..SET.capacity())
}

fn tears(seed: u64) -> [Tear; 5] {
    [Tear::Before, Tear::After, Tear::Prefix(seed), Tear::Bits(seed), Tear::Noise(seed)]
}

/// Stores the next index, cut off at each step in each way, and after each cut does all that again,
/// `depth` times over. `known` is the newest index that was acknowledged or loaded.
fn cut_everywhere<const W: usize, const S: usize>(
    nor: &Nor<W, S>,
    known: Option<u64>,
    depth: u32,
    cuts: &mut u64,
) {
    let next = known.map_or(0, |known| known + 1);
    for step in 0.. {
        for tear in tears(*cuts) {
            let mut nor = nor.clone();
            nor.cut = Some((step, tear));
            let stored = open(&mut nor, &SET).store(&state(next));
            nor.cut = None;
            let loaded = open(&mut nor, &SET).load().unwrap().map(|state| state.next());
            if stored.is_ok() {
                return assert_eq!(loaded, Some(next));
            }
            assert!(
                loaded == known || loaded == Some(next),
                "{loaded:?} after {known:?}, {tear:?}"
            );
            *cuts += 1;
            if depth > 1 {
                cut_everywhere(&nor, loaded, depth - 1, cuts);
            }
        }
    }
}

fn survives_cuts<const W: usize, const S: usize>(sectors: usize) {
    let mut nor = Nor::<W, S>::new(sectors);
    let mut cuts = 0;
    let mut known = None;
    // Twice round the ring.
    while nor.erases[0] < 2 {
        cut_everywhere(&nor, known, 3, &mut cuts);
        let next = known.map_or(0, |known| known + 1);
        open(&mut nor, &SET).store(&state(next)).unwrap();
        known = Some(next);
    }
    assert!(cuts > 5000, "{cuts}");
}

#[test]
fn three_power_cuts_in_a_row_never_bring_back_an_older_index() {
    survives_cuts::<1, 128>(2);
    survives_cuts::<4, 256>(2);
    survives_cuts::<8, 64>(3);
    survives_cuts::<32, 256>(3);
}

#[test]
fn decay_is_an_error_or_harmless_and_never_an_older_index() {
    let mut nor = Nor::<4, 160>::new(3);
    for next in 0..12 {
        open(&mut nor, &SET).store(&state(next)).unwrap();
        let flips = (0..nor.bytes.len()).map(|at| (at..at + 1, nor.bytes[at] ^ 1 << (at % 8)));
        // The very first sector has no predecessor whose closing mark could tell that it is gone.
        let wipes =
            (0..3).filter(|_| next >= 3).map(|sector| (160 * sector..160 * (sector + 1), 0xFF));
        let mut errors = 0;
        for (range, value) in flips.chain(wipes) {
            let mut damaged = nor.clone();
            damaged.bytes[range].fill(value);
            match open(&mut damaged, &SET).load() {
                Err(FlashError::Damaged) => errors += 1,
                loaded => assert_eq!(loaded, Ok(Some(state(next)))),
            }
        }
        assert!(errors >= 44, "each byte of the newest record matters");
    }
}

#[test]
fn sectors_wear_evenly() {
    let mut nor = Nor::<4, 1024>::new(4);
    let mut store = open(&mut nor, &SET);
    (0..1008).for_each(|next| store.store(&state(next)).unwrap());
    // A slot takes 48 bytes, so a sector holds 21. The first sector came erased.
    assert_eq!(nor.erases, [11, 12, 12, 12]);
}

#[test]
fn a_signer_that_keeps_losing_power_skips_indices_and_repeats_none() {
    let params: Params = "5/1,5/1".parse().unwrap();
    let bds = || cache(&params, Traversal::Bds { k: 3 });
    let mut nor = Nor::<8, 256>::new(2);
    let made =
        SigningKey::generate(secret(params, 1), SoftEngine::new(), open(&mut nor, &params), bds());
    let public = made.unwrap().public_key().clone();

    let mut indices = Vec::new();

    let mut signature = vec![0; params.signature_len()];
    for boot in 0..40 {
        nor.cut = Some((boot % 8, tears(boot as u64)[boot % 5]));
        let store = open(&mut nor, &params);
        let mut key =
            SigningKey::open(secret(params, 1), public.clone(), SoftEngine::new(), store, bds())
                .unwrap();
        while (key.reserved() > 0 || key.reserve(3).is_ok())
            && key.sign(b"reading", &mut signature).is_ok()
        {
            indices.push(SignatureInfo::readings(&signature).next().unwrap().index);
        }
    }
    assert!(indices.len() > 64 && indices.is_sorted_by(|a, b| a < b), "{indices:?}");
}

#[test]
fn the_largest_state_fits_and_bad_geometry_is_refused() {
    let largest: Params = "XMSSMT-SHA2_60/12_512".parse().unwrap();
    assert!(FlashStore::new(Nor::<256, 4096>::new(2), 0..8192, &largest).is_ok());
    let refusal = |range, params| FlashStore::new(Nor::<4, 256>::new(4), range, params).err();
    assert_eq!(refusal(0..512, &largest), Some(FlashError::TooLarge));
    for range in [0..256, 4..516, 512..1280] {
        assert_eq!(refusal(range, &SET), Some(FlashError::Range));
    }
}

#[test]
fn version_1_stays_readable() {
    let mut nor = Nor::<4, 128>::new(2);
    let slot = hex::decode(concat!(
        "0000000000000000010019",
        "01000000000000000700000000000004000000000000000000",
        "4575b6c1c45f2a1600000000"
    ))
    .unwrap();
    nor.bytes[4..][..slot.len()].copy_from_slice(&slot);
    assert_eq!(open(&mut nor, &SET).load(), Ok(Some(state(7))));
}

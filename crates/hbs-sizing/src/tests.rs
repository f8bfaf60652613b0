use hbs_core::engine::{Preamble, Tree, ladder};
use hbs_core::sign::VolatileStore;
use hbs_core::{Family, HashEngine, Params, SecretKey, Sign, SoftEngine, TreeParams, VerifyError};
use hbs_emu::measure::digests::{
    Climb, Digest, MESSAGE, hardest_to_sign, hardest_to_verify, hash_message, root,
    slowest_verification,
};
use hbs_emu::measure::{Options, measure};
use hbs_emu::{Hardware, HashCore};
use hbs_hal::{Accelerator, KeySource, OnChipSigner};

use crate::image::EMULATED_BYTES;
use crate::link::{Port, Shared};
use crate::timer::Timer;
use crate::worst::{EMULATED_HEIGHT, SAMPLE_EXCESS_PERCENT, Workload, with_bds_k};
use crate::*;

const N24: &str = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W4";
const SHAKE: &str = "LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W4";
const XMSS_N24: &str = "XMSS-SHA2_10_192";

fn hardware(cores: u32, chains: u32, bds_k: u32) -> Hardware {
    with_bds_k(Hardware::new(cores, chains), bds_k)
}

fn keccak(cores: u32, chains: u32) -> Hardware {
    let mut hardware = Hardware::new(cores, chains);
    hardware.hash = HashCore::Keccak;
    hardware
}

fn with_lanes(mut hardware: Hardware) -> Hardware {
    hardware.lanes = true;
    hardware.xmss = hardware.hash == HashCore::Sha256;
    hardware
}

fn workload(params: Params, hardware: Hardware, height: u8) -> Workload {
    let mut widest = hardware;
    widest.cores = 16;
    widest.chains = 16;
    Workload::new(&Question::new(params), widest, &[hardware.bds_k], height).unwrap()
}

/// The driver on a device that hashes.
fn full_model(hardware: &Hardware, link: Link) -> Accelerator<Port> {
    let device = Shared(std::rc::Rc::new(hardware.device().unwrap().into()));
    let mut driver = Accelerator::new(Port::new(&device, link)).unwrap();
    driver.transport_mut().lap();
    driver
}

#[track_caller]
fn assert_bounds(estimate: u64, real: u64, percent: u64) {
    assert!(real <= estimate && estimate * 100 <= real * (100 + percent), "{estimate} for {real}");
}

/// The digest that `signature` signs.
fn digest_of(key: &hbs_core::PublicKey, id: &[u8], index: u64, signature: &[u8]) -> Digest {
    let key = key.verifying_key();
    let mut engine = SoftEngine::new();
    let mut digest = [0; 32];
    let shape = key.params().unwrap().tree(0);
    let at = if shape.family() == Family::Lms { 12 } else { 4 };
    let tree = Tree::new(shape, id);
    let preamble = Preamble { index, root: key.root() };
    let Ok(mut stream) = engine.begin(shape.hash());
    let randomizer = &signature[at..][..shape.n()];
    let Ok(()) = ladder::preamble(&mut engine, &mut stream, &tree, preamble, randomizer);
    let Ok(()) = engine.update(&mut stream, &MESSAGE);
    let Ok(()) = engine.finish(&mut stream, &mut digest);
    digest
}

#[test]
fn the_timing_only_mode_equals_the_full_model() {
    for (name, hardware, link) in [
        ("5/1", hardware(1, 1, 2), Link::Dma),
        ("5/2", hardware(3, 3, 3), Link::Window),
        ("5/4", hardware(8, 7, 2), Link::Spi),
        ("5/8", hardware(40, 34, 5), Link::Dma),
        (N24, hardware(5, 2, 4), Link::Dma),
        (SHAKE, keccak(4, 3), Link::Dma),
        ("5/4", with_lanes(hardware(9, 8, 2)), Link::Dma),
        (SHAKE, with_lanes(keccak(7, 6)), Link::Dma),
        (XMSS_N24, hardware(6, 4, 8), Link::Dma),
    ] {
        let params = Params::named(name);
        let seed = vec![7; params.seed_len()];
        let secret = SecretKey::new(params, &seed).unwrap();
        let id = &seed[..params.tree(0).id_len()];
        let mut driver = full_model(&hardware, link);
        let source = KeySource::Registers(&secret);
        let mut signer = OnChipSigner::generate(&mut driver, source, VolatileStore::new()).unwrap();
        let keygen = signer.accelerator_mut().transport_mut().lap();
        let mut signature = vec![0; params.signature_len()];
        let mut digests = vec![];
        let mut sign = vec![];
        for index in 0..32 {
            signer.sign_checked_on(&mut SoftEngine::new(), &MESSAGE, &mut signature).unwrap();
            sign.push(signer.accelerator_mut().transport_mut().lap());
            digests.push(digest_of(signer.public_key(), id, index, &signature));
        }
        let verify = slowest_verification(&mut full_model(&hardware, link), &params, Port::lap);

        let timer = || Timer::new(&hardware, link).unwrap();
        assert_eq!(timer().keygen(&params).unwrap().cycles, keygen, "{name}");
        let timed = timer().sign(&params, &digests).unwrap();
        assert_eq!(Vec::from_iter(timed.iter().map(|timing| timing.cycles)), sign, "{name}");
        assert_eq!(
            timer().slowest_verification(&params).unwrap().cycles,
            verify.unwrap(),
            "{name}"
        );
    }
}

#[test]
fn the_worst_case_is_what_emu_reports_and_above_every_real_signature() {
    for (name, hardware) in [("5/4", hardware(11, 11, 2)), ("5/2,5/2", hardware(3, 2, 3))] {
        let params = Params::named(name);
        let mut options = Options::default();
        options.lifetime = true;
        let real = measure(hardware.device().unwrap(), &params, options, &mut |_| ()).unwrap();
        let workload = workload(params, hardware, EMULATED_HEIGHT);
        let worst = real.worst_case;
        let single = params.levels() == 1;
        assert_eq!(Some(workload.verify(&hardware).unwrap().cycles), worst.verify);
        assert!(worst.verify > real.nothing_left_out.verify);
        let keygen = workload.keygen(&hardware).unwrap();
        let sign = workload.sign(&hardware).unwrap();
        assert_bounds(keygen.cycles, worst.keygen.unwrap(), if single { 0 } else { 3 });
        // The bound has a third leaf, which this key would compute only after an import.
        assert_bounds(sign.cycles, worst.sign.unwrap(), if single { 60 } else { 120 });
        assert_eq!([keygen.extrapolated, sign.extrapolated], [!single; 2]);
    }
}

#[test]
fn the_slowest_signature_is_the_slowest_of_a_whole_life_with_or_without_imports() {
    for (name, hardware) in [
        ("5/8", hardware(16, 16, 2)),
        ("5/2", hardware(3, 2, 3)),
        ("5/1", hardware(16, 15, 3)),
        (SHAKE, keccak(7, 7)),
        ("5/4", hardware(1, 1, 2)),
        ("10/4", hardware(11, 10, 6)),
        (XMSS_N24, hardware(5, 5, 8)),
    ] {
        let params = Params::named(name);
        let lives =
            hardest_to_sign(params.tree(0), hardware.chains).into_iter().flat_map(|digest| {
                let mut timer = Timer::new(&hardware, Link::Dma).unwrap();
                let (mut timings, positions): (Vec<_>, Vec<_>) =
                    timer.life(&params, &digest).unwrap().into_iter().unzip();
                let resumed = positions.iter().filter(|position| position.needs_left_leaf());
                timings.extend(resumed.map(|at| timer.sign_at(&params, at, &digest).unwrap()));
                timings
            });
        let found = workload(params, hardware, EMULATED_HEIGHT).sign(&hardware).unwrap();
        let slowest = lives.fold(0, |most, timing| most.max(timing.cycles));
        // One-bit digits leave the pace to the bus, which has an allowance.
        assert_eq!(found.extrapolated, name == "5/1", "{name}");
        assert_bounds(found.cycles, slowest, if found.extrapolated { 3 } else { 0 });
    }
}

#[test]
fn a_tall_tree_is_extrapolated_on_the_slow_side() {
    for (name, hardware) in [
        ("10/4", hardware(16, 15, 2)),
        ("10/2", hardware(2, 2, 5)),
        ("LMS_SHAKE_M24_H10/LMOTS_SHAKE_N24_W4", keccak(5, 4)),
    ] {
        let params = Params::named(name);
        let [whole, scaled] = [10, 5].map(|height| workload(params, hardware, height));
        // Each low tree fills the pipeline of overlapped leaves anew, and keeps its own left leaves.
        for (time, percent) in [(Workload::keygen as fn(_, _) -> _, 4), (Workload::sign, 10)] {
            let [whole, scaled] = [&whole, &scaled].map(|one| time(one, &hardware).unwrap());
            assert_bounds(scaled.cycles, whole.cycles, percent);
            assert!(scaled.extrapolated && !whole.extrapolated);
        }
    }
}

#[test]
fn a_sampled_key_is_a_little_slower_than_the_whole() {
    for (name, hardware) in [
        ("10/4", Hardware::new(1, 1)),
        ("10/4", Hardware::new(18, 17)),
        ("10/4", Hardware::new(64, 63)),
        ("10/1", Hardware::new(40, 39)),
        ("10/8", Hardware::new(34, 34)),
        ("10/4", with_lanes(Hardware::new(41, 40))),
        (XMSS_N24, Hardware::new(64, 64)),
        ("LMS_SHAKE_M24_H10/LMOTS_SHAKE_N24_W4", keccak(51, 51)),
    ] {
        let question = Question::new(Params::named(name));
        let workload = Workload::new(&question, hardware, &[], EMULATED_HEIGHT).unwrap();
        for hardware in [2, 8].map(|bds_k| with_bds_k(hardware, bds_k)) {
            let sampled = workload.sampled_keygen(&hardware).unwrap();
            let whole = workload.keygen(&hardware).unwrap();
            assert!(sampled.extrapolated);
            assert_bounds(sampled.cycles, whole.cycles, SAMPLE_EXCESS_PERCENT);
        }
    }
}

#[test]
fn a_large_sweep_meets_a_deadline_for_keys_to_the_cycle() {
    let mut question = Question::new(Params::named("5/4"));
    question.signer = true;
    question.bds_k = Some(2);
    question.max_cores = 3;
    let small = question.answer(&|| ()).unwrap();
    let fastest = small.fastest_in_budget(Operation::Keygen).unwrap();
    let keygen = fastest.worst[&Operation::Keygen];
    question.max_cores = 17;
    question.deadlines.insert(Operation::Keygen, keygen.cycles);
    let large = question.answer(&|| ()).unwrap();
    let best = large.best().unwrap();
    assert_eq!((best.hardware, best.worst[&Operation::Keygen]), (fastest.hardware, keygen));
    assert!(large.candidates().last().unwrap().worst[&Operation::Keygen].extrapolated);
}

#[test]
fn the_image_core_and_lanes_are_chosen_where_they_pay_unless_they_are_ruled_out() {
    let best = |question: &Question| question.answer(&|| ()).unwrap().best().map(|it| it.hardware);
    let mut boot = Question::new(Params::named("10/4"));
    boot.max_cores = 3;
    boot.image_bytes = Some(256 << 10);
    boot.deadlines.insert(Operation::Verify, 400_000);
    assert!(!best(&boot).unwrap().image_core);
    boot.deadlines.insert(Operation::Verify, 150_000);
    assert!(best(&boot).is_some_and(|best| best.image_core && best.cores == 1));
    assert_eq!(best(&Question { plain_cores: true, ..boot.clone() }), None);
    // Behind quad-SPI flash no core helps.
    boot.memory.cycles_per_kib = 8192;
    boot.deadlines.insert(Operation::Verify, 2_300_000);
    assert!(!best(&boot).unwrap().image_core);

    for (name, cycles) in [("5/4", 250_000), (SHAKE, 100_000)] {
        let mut keys = Question::new(Params::named(name));
        keys.bds_k = Some(2);
        keys.deadlines.insert(Operation::Keygen, cycles);
        assert!(best(&keys).unwrap().lanes, "{name}");
        keys.plain_cores = true;
        assert!(!best(&keys).unwrap().lanes, "{name}");
    }
}

#[test]
fn software_waits_for_the_memory_too() {
    let mut question = Question::new(Params::named("10/4"));
    question.image_bytes = Some(1 << 20);
    assert_eq!(question.software_suffices(), None);
    let instructions = cortex_m4(&question.params, Operation::Verify, question.image_bytes);
    question.deadlines.insert(Operation::Verify, instructions.unwrap());
    assert_eq!(question.software_suffices(), Some(1.0));
    question.memory.cycles_per_kib *= 2;
    assert_eq!(question.software_suffices(), None);
}

/// The slowest of random digests, and what hill climbing reaches from it or from the hardest.
fn search(tree: TreeParams, hardware: &Hardware) -> [u64; 2] {
    let mut timer = Timer::new(hardware, Link::Dma).unwrap();
    let mut time = |digest| {
        let verify = |driver: &mut _| {
            hash_message(driver, tree, &MESSAGE).map_err(VerifyError::Engine)?;
            root(driver, tree, Climb { leaf: 31, digest })
        };
        (timer.time(verify).unwrap().cycles, digest)
    };
    let drawn = (0..100).map(draw).map(&mut time).max().unwrap();
    let mut top =
        hardest_to_verify(tree, hardware.chains).into_iter().map(&mut time).fold(drawn, Ord::max);
    for [place, change, kind, ..] in (100..250).map(draw) {
        let mut digest = top.1;
        let byte = &mut digest[usize::from(place) % tree.n()];
        *byte = [0, change, *byte ^ 1 << (change % 8)][usize::from(kind) % 3];
        top = std::cmp::max_by_key(top, time(digest), |(cycles, _)| *cycles);
    }
    [drawn.0, top.0]
}

fn draw(seed: u32) -> Digest {
    <sha2::Sha256 as sha2::Digest>::digest(seed.to_be_bytes()).into()
}

#[test]
fn no_drawn_digest_exceeds_the_worst_case_and_a_search_gains_under_a_percent() {
    for name in ["5/1", "5/2", "5/4", "5/8", N24, SHAKE, "XMSS-SHA2_10_256"] {
        for (cores, chains) in [(4, 3), (11, 11), (16, 15), (35, 34)] {
            let params = Params::named(name);
            let hardware =
                if name == SHAKE { keccak(cores, chains) } else { Hardware::new(cores, chains) };
            let workload = Workload::new(&Question::new(params), hardware, &[], 10).unwrap();
            let worst = workload.verify(&hardware).unwrap().cycles;
            let [drawn, climbed] = search(params.tree(0), &hardware);
            let found = format!("{name} on {hardware}: {drawn} and {climbed} for {worst}");
            assert!(drawn <= worst && 100 * climbed < 101 * worst, "{found}");
            assert!(100 * worst < 109 * climbed, "{found}");
        }
    }
}

#[test]
fn no_drawn_digest_makes_a_slower_signature() {
    for (name, hardware) in
        [("5/1", hardware(16, 15, 5)), ("5/4", hardware(35, 34, 5)), (SHAKE, keccak(16, 15))]
    {
        let params = Params::named(name);
        let worst = workload(params, hardware, EMULATED_HEIGHT).sign(&hardware).unwrap().cycles;
        for life in 0..4 {
            let digests = Vec::from_iter((32 * life..).take(32).map(draw));
            let timings =
                Timer::new(&hardware, Link::Dma).unwrap().sign(&params, &digests).unwrap();
            let slowest = timings.iter().fold(0, |most, timing| most.max(timing.cycles));
            assert!(slowest <= worst, "{name}: {slowest} for {worst}");
        }
    }
}

#[test]
fn an_image_adds_what_hashing_it_takes() {
    let params = Params::named("5/4");
    let hardware = hardware(3, 2, 2);
    for (link, bytes) in [
        (Link::Dma, 0),
        (Link::Dma, 70_001),
        (Link::Window, 4_096),
        (Link::Spi, 10_000),
        (Link::Dma, 2 * EMULATED_BYTES + 5),
    ] {
        let mut driver = full_model(&hardware, link);
        let tree = params.tree(0);
        let mut time = |image: Option<&[u8]>| {
            if let Some(image) = image {
                let mut stream = driver.begin(tree.hash()).unwrap();
                driver.update(&mut stream, image).unwrap();
                driver.finish(&mut stream, &mut [0; 32]).unwrap();
            }
            hash_message(&mut driver, tree, &MESSAGE).unwrap();
            root(&mut driver, tree, Climb { leaf: 0, digest: [0; 32] }).unwrap();
            driver.transport_mut().lap()
        };
        let [_, without, with] = [None, None, Some(&vec![1; bytes as usize][..])].map(&mut time);
        let question = Question { link, image_bytes: Some(bytes), ..Question::new(params) };
        let image = Workload::new(&question, Hardware::new(16, 16), &[], 10).unwrap();
        let image = image.image(&hardware);
        assert_eq!(image.extrapolated, bytes > EMULATED_BYTES);
        assert_bounds(image.cycles, with - without, image.extrapolated.into());
    }
}

#[test]
fn work_is_counted_as_the_standards_need() {
    let work = |name| Work::new(&Params::named(name), 2);
    let keygen = ["10/4", "10/8", "15/4", "XMSS-SHA2_10_256"].map(|name| work(name).keygen);
    assert_eq!(keygen, [1_135_614, 8_934_398, 36_339_710, 4_665_338]);
    // 990 steps, 34 + 1 blocks for the leaf, 2 for each join and 2 for the message.
    assert_eq!(work("10/4").verify_worst, 990 + 35 + 20 + 2);
    assert!(work("10/4").verify_mean.abs_diff(561) < 8);
    assert!(work("XMSS-SHA2_10_256").verify_mean.abs_diff(2_481) < 30);
}

#[test]
fn the_choice_is_the_smallest_that_fits_and_its_k_the_least() {
    let mut question = Question::new(Params::named("5/4"));
    question.max_cores = 4;
    question.signer = true;
    let free = question.answer(&|| ()).unwrap();
    let mut smallest = Hardware::new(1, 1);
    smallest.xmss = false;
    assert_eq!(free.best().unwrap().hardware, smallest);
    let ks = Vec::from_iter(free.bds_options().iter().map(|option| option.hardware.bds_k));
    assert_eq!(ks, [2, 3, 5]);

    let front = free.front(Operation::Sign);
    for other in free.grid(Operation::Sign) {
        let point = |one: &Candidate| (one.area.lut, one.worst[&Operation::Sign].cycles);
        let (lut, cycles) = point(other);
        assert!(front.iter().any(|one| point(one).0 <= lut && point(one).1 <= cycles));
        assert!(!front.iter().any(|one| lut < point(one).0 && cycles <= point(one).1));
    }

    // A deadline is met to the cycle.
    let at_three = free.bds_options()[1].worst[&Operation::Sign].cycles;
    for (deadline, bds_k) in [(at_three, 3), (at_three - 1, 5)] {
        question.deadlines.insert(Operation::Sign, deadline);
        let best = question.answer(&|| ()).unwrap().best().unwrap().hardware;
        assert_eq!((best.cores, best.bds_k), (1, bds_k));
    }

    question.deadlines = [(Operation::Verify, 30_000)].into();
    let in_time = question.answer(&|| ()).unwrap().best().unwrap().clone();
    question.budget.lut = Some(in_time.area.lut - 1);
    let answer = question.answer(&|| ()).unwrap();
    assert!(answer.best().is_none());
    assert_eq!(answer.nearest().misses().collect::<Vec<_>>(), [Limit::Lut]);
    assert_eq!(answer.smallest_in_time().unwrap().hardware, in_time.hardware);
    assert!(answer.fastest_in_budget(Operation::Verify).unwrap().area.lut < in_time.area.lut);
}

#[test]
fn lms_takes_the_same_cycles_on_one_spare_core_as_on_several() {
    for (name, few, many) in
        [("5/2", hardware(3, 2, 2), hardware(6, 2, 2)), (SHAKE, keccak(3, 2), keccak(6, 2))]
    {
        let workload = workload(Params::named(name), few, EMULATED_HEIGHT);
        for time in [Workload::verify, Workload::sign, Workload::keygen] {
            assert_eq!(time(&workload, &few).unwrap(), time(&workload, &many).unwrap(), "{name}");
        }
    }
}

#[test]
fn the_slowest_memory_that_is_sized_does_not_make_the_driver_time_out() {
    let mut question = Question::new(Params::named("5/4"));
    question.max_cores = 1;
    question.signer = true;
    question.plain_cores = true;
    question.image_bytes = Some(EMULATED_BYTES);
    question.memory.cycles_per_kib = MAX_CYCLES_PER_KIB;
    question.memory.latency = MAX_LATENCY;
    let answer = question.answer(&|| ()).unwrap();
    assert_bounds(answer.image.cycles, EMULATED_BYTES / 1024 * u64::from(MAX_CYCLES_PER_KIB), 1);
    question.memory.latency += 1;
    assert!(matches!(question.answer(&|| ()), Err(SizingError::SlowMemory)));
}

use hbs_core::HashFn;
use hbs_emu::Hardware;
use hbs_emu::device::{Event, JobKind};
use hbs_hal::regs::{self, Fault, Opcode, control, status};

use crate::bench::{Bench, Key, LMS, VARIANT, all_sets, bytes, words};

fn built(key: &Key, index: u32) -> (Bench, Vec<u8>) {
    let mut bench = Bench::new(Hardware::new(3, 2));
    bench.load(key, index);
    let root = bench.plain(Opcode::Build).unwrap();
    (bench, root)
}

fn import(bench: &mut Bench, root: &[u8], state: &[u8]) -> Result<Vec<u8>, Fault> {
    bench.set_bytes(regs::VALUE, root);
    bench.run(Opcode::Import as u32, &[(regs::DATA_ADDR, state)])
}

#[test]
fn keys_and_signatures_equal_the_softwares_across_a_power_cycle() {
    // An XMSS key has at least 1,024 leaves, so one for each hash must do.
    let slow = |key: &Key| {
        key.tree.height() > 5 && (key.tree.n() == 24) == (key.tree.hash() == HashFn::Sha256)
    };
    let keys = all_sets().into_iter().filter(|key| !slow(key));
    for (key, cores) in keys.zip([1, 18, 2, 18].into_iter().cycle()) {
        let hardware = key.hardware(cores, cores.min(17));
        let mut reference = key.reference();
        let mut bench = Bench::new(hardware);
        bench.load(&key, 0);
        let root = bench.plain(Opcode::Build).unwrap();
        assert_eq!(root, reference.root());
        let mut state = Vec::new();
        for index in 0..32 {
            if index == 9 {
                state = bench.plain(Opcode::Export).unwrap();
                assert_eq!(state.len(), 4 * (24 + 40 * usize::from(key.tree.height()) + 32));
            } else if index == 13 {
                bench = Bench::new(hardware);
                bench.dma = false;
                bench.load(&key, index);
                import(&mut bench, &root, &state).unwrap();
            }
            let message = bytes(3 * index as usize, 0);
            assert_eq!(bench.sign(&message).unwrap(), reference.sign(&message), "index {index}");
        }
        if key.tree.height() == 5 {
            assert_eq!(bench.sign(b""), Err(Fault::Exhausted));
        }
    }
}

#[test]
fn the_traversal_gives_the_true_path_for_every_height_k_and_starting_index() {
    let key = Key::new("LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2");
    for (height, bds_k) in (1..=8).flat_map(|height| [2, 3, 8].map(|k| (height, k))) {
        let mut hardware = Hardware::new(2, 1);
        hardware.bds_k = bds_k;
        let mut bench = Bench::new(hardware);
        for first in (0..1 << height).step_by(if height < 6 { 1 } else { 7 << (height - 4) }) {
            bench.set_key(&key);
            bench.set(&[(regs::HEIGHT, height), (regs::LEAF, first)]);
            bench.plain(Opcode::LoadKey).unwrap();
            let root = bench.plain(Opcode::Build).unwrap();
            for index in first..1 << height {
                let signature = bench.sign(b"m").unwrap();
                let found = bench.verify(&key, &root, b"m", &signature);
                assert_eq!(found, root, "h {height}, k {bds_k}, from {first}, at {index}");
            }
        }
    }
}

/// An imported state has no left leaves, and the memory still holds those of another key.
#[test]
fn the_traversal_gives_the_true_path_after_an_import_at_any_index() {
    let name = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2";
    let [key, other] = [Key::new(name), Key::new(name).with_id(bytes(16, 77))];
    for (height, bds_k) in [(2, 2), (5, 2), (5, 8), (6, 3), (7, 2)] {
        let mut hardware = Hardware::new(2, 1);
        hardware.bds_k = bds_k;
        let mut bench = Bench::new(hardware);
        let load = |bench: &mut Bench, key, index| {
            bench.set_key(key);
            bench.set(&[(regs::HEIGHT, height), (regs::LEAF, index)]);
            bench.plain(Opcode::LoadKey).unwrap();
        };
        load(&mut bench, &key, 0);
        let root = bench.plain(Opcode::Build).unwrap();
        let step = |_| (bench.plain(Opcode::Export).unwrap(), bench.sign(b"m").unwrap());
        let (states, signatures): (Vec<_>, Vec<_>) = (0..1 << height).map(step).unzip();
        for exported in (0..1 << height).step_by(if height < 6 { 1 } else { 7 << (height - 6) }) {
            let first = (exported + exported % 3).min(1 << height);
            load(&mut bench, &other, 0);
            bench.plain(Opcode::Build).unwrap();
            load(&mut bench, &key, first);
            import(&mut bench, &root, &states[exported as usize]).unwrap();
            for (index, expected) in (first..).zip(&signatures[first as usize..]) {
                let same = bench.sign(b"m").unwrap() == *expected;
                assert!(same, "h {height}, k {bds_k}, exported at {exported}, at {index}");
            }
        }
    }
}

#[test]
fn a_left_leaf_is_computed_again_only_if_an_import_lost_it() {
    let key = Key::new(LMS);
    // The leaves that each of the signatures from `first` on computes.
    let leaves = |bench: &mut Bench, first: u32| -> Vec<usize> {
        bench.device.record_trace(true);
        let count = |_| {
            bench.device.take_trace();
            bench.sign(b"").unwrap();
            let is_chain = |event: &Event| matches!(event, Event::Job { kind, .. } if *kind == JobKind::SeededChain as u8);
            // The rest are the randomizer's and the signature's own.
            (bench.device.take_trace().into_iter().filter(is_chain).count() - 1) / 67 - 1
        };
        (first..32).map(count).collect()
    };
    let (mut bench, root) = built(&key, 0);
    let state = bench.plain(Opcode::Export).unwrap();
    let kept = leaves(&mut bench, 0);
    // The treehashes build every right node below the retained levels, but each level's first two.
    assert_eq!(kept.iter().sum::<usize>(), 14 + 6 * 2 + 2 * 4);
    bench.load(&key, 0);
    import(&mut bench, &root, &state).unwrap();
    let imported = leaves(&mut bench, 0);
    let again: Vec<_> = (0..32).filter(|&index| imported[index] != kept[index]).collect();
    assert_eq!(again, [0, 2, 4, 6, 8, 12, 16, 24]);
}

/// The last slot for a left leaf belongs to the highest treehash of the tallest tree.
#[test]
fn the_left_leaves_of_the_tallest_tree_fit_the_memory() {
    let key = Key::new("LMS_SHA256_M24_H25/LMOTS_SHA256_N24_W1");
    for bds_k in 2..=8 {
        let mut hardware = Hardware::new(2, 1);
        hardware.bds_k = bds_k;
        let mut bench = Bench::new(hardware);
        // With every hash zero, a state of zeros has the right tag and leads to the root.
        bench.device.set_fixed_hash(Some([0; 8]));
        let leaf: u32 = 3 << (24 - bds_k);
        let mut state = vec![0; 4 * (24 + 40 * 25 + (8 << bds_k))];
        state[..4].copy_from_slice(&leaf.to_be_bytes());
        // The highest treehash is about to compute that leaf.
        let record = 4 * (16 + 40 * (24 - bds_k as usize));
        let urgency = 31 - (24 - bds_k);
        state[record + 4 * 32..][..8]
            .copy_from_slice([urgency, leaf].map(u32::to_be_bytes).as_flattened());
        bench.load(&key, leaf);
        import(&mut bench, &[0; 24], &state).unwrap();
        bench.sign(b"").unwrap();
    }
}

#[test]
fn nothing_is_released_before_it_is_durable() {
    let (mut bench, _) = built(&Key::new(LMS), 5);
    assert_eq!(bench.plain(Opcode::Sign), Err(Fault::NotDurable));
    // The guard decides, even if the promise is withdrawn after the microprogram has looked.
    bench.set(&[(regs::DURABLE, 6)]);
    bench.start(Opcode::Sign as u32, &[]);
    bench.device.run(600);
    assert!(status::BUSY.is_set(bench.device.read(regs::STATUS)));
    bench.set(&[(regs::DURABLE, 5)]);
    assert_eq!(bench.finish(Vec::new()), Err(Fault::NotDurable));
    assert_eq!(words(&bench.sign(b"").unwrap())[0], 5);
}

#[test]
fn an_abort_never_lets_an_index_sign_twice() {
    let key = Key::new(LMS);
    let (mut bench, root) = built(&key, 0);
    let state = bench.plain(Opcode::Export).unwrap();
    let mut kept = 0;
    let mut burnt = 0;
    for cycles in (0..1200).step_by(50) {
        let index = bench.device.read(regs::INDEX);
        bench.set(&[(regs::DURABLE, 32)]);
        bench.start(Opcode::Sign as u32, &[]);
        let showed = bench.device.run_until_irq(cycles);
        bench.set(&[(regs::CONTROL, control::STOP.put(1))]);
        assert_eq!(bench.finish(Vec::new()), Err(Fault::Aborted));
        if bench.device.read(regs::INDEX) == index {
            assert!(!showed);
            kept += 1;
        } else {
            assert_eq!(bench.plain(Opcode::Sign), Err(Fault::NotReady));
            import(&mut bench, &root, &state).unwrap();
            burnt += 1;
        }
    }
    assert!(kept > 0 && burnt > 0);
    let signature = bench.sign(b"").unwrap();
    assert_eq!(words(&signature)[0], burnt);
    assert_eq!(bench.verify(&key, &root, b"", &signature), root);
}

#[test]
fn the_signature_is_ready_before_the_update_ends() {
    let (mut bench, _) = built(&Key::new(LMS), 1);
    bench.set(&[(regs::DURABLE, 2)]);
    bench.start(Opcode::Sign as u32, &[]);
    while status::OUT_LEVEL.get(bench.device.read(regs::STATUS)) < 1 + 8 * (1 + 67 + 5) {}
    bench.device.run(30_000);
    assert!(status::BUSY.is_set(bench.device.read(regs::STATUS)));
}

#[test]
fn a_foreign_damaged_or_newer_state_is_refused() {
    let key = Key::new(LMS);
    let (mut bench, root) = built(&key, 7);
    let state = bench.plain(Opcode::Export).unwrap();
    for at in (0..state.len()).step_by(13) {
        let mut damaged = state.clone();
        damaged[at] ^= 1;
        assert_eq!(import(&mut bench, &root, &damaged), Err(Fault::BadState), "byte {at}");
        assert_eq!(bench.sign(b""), Err(Fault::NotReady));
    }
    assert_eq!(import(&mut bench, &bytes(32, 0), &state), Err(Fault::BadState));
    import(&mut bench, &root, &state).unwrap();
    bench.load(&key, 6);
    assert_eq!(import(&mut bench, &root, &state), Err(Fault::BadState));
    // The tag does not cover the identifier: the path's check against the root catches this one.
    bench.load(&Key::new(LMS).with_id(bytes(16, 77)), 7);
    assert_eq!(import(&mut bench, &root, &state), Err(Fault::BadState));
}

#[test]
fn changing_a_latched_word_or_zeroizing_wipes_the_key() {
    let key = Key::new(LMS);
    let changes = (regs::SCHEME..regs::SEED).step_by(4).map(|offset| (offset, 1));
    for change in changes.chain([(regs::CONTROL, control::ZEROIZE.put(1))]) {
        let mut bench = Bench::new(Hardware::new(1, 1));
        bench.load(&key, 0);
        bench.set(&[change]);
        let (result, fault) = match change.0 {
            regs::CONTROL => (bench.finish(Vec::new()), None),
            _ => (bench.plain(Opcode::Build), Some(Fault::KeyChanged)),
        };
        assert_eq!(result.err(), fault);
        bench.set_key(&key);
        assert_eq!(bench.plain(Opcode::Build), Err(Fault::NoKey));
    }
}

#[test]
fn the_low_level_commands_cannot_use_the_signers_seed() {
    let key = Key::new(LMS);
    let mut blank = Bench::new(Hardware::new(1, 1));
    blank.set_key(&key);
    blank.set_bytes(regs::SEED, &[0; 32]);
    let (mut bench, _) = built(&key, 0);
    assert_eq!(bench.plain(Opcode::Subtree), blank.plain(Opcode::Subtree));
    assert!((regs::SCHEME..0x200).all(|offset| bench.device.read(offset) == 0));
}

#[test]
fn a_sideloaded_key_is_the_same_key() {
    let key = Key::new(LMS);
    let mut bench = Bench::new(Hardware::new(1, 1));
    bench.set_key(&key);
    bench.set_bytes(regs::SEED, &[9; 32]);
    bench.device.sideload(&words(&[&key.seed[..], &[0; 32]].concat()));
    bench.run(Opcode::LoadKey as u32 | VARIANT, &[]).unwrap();
    assert_eq!(bench.plain(Opcode::Build).unwrap(), key.reference().root());
}

#[test]
fn a_glitch_in_the_index_locks_the_signer() {
    let (mut bench, _) = built(&Key::new(LMS), 5);
    bench.device.upset_index(1);
    bench.device.run(1);
    bench.device.upset_index(1);
    assert_eq!(bench.sign(b""), Err(Fault::Locked));
}

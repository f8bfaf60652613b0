use hbs_core::engine::{Chains, Joins, Span, Subtree, Tree};
use hbs_core::{Family, HashEngine, HashFn, SoftEngine};
use hbs_emu::device::{Event, Stall};
use hbs_hal::regs::{self, Fault, Opcode};

use crate::bench::{Bench, Key, LMS, VARIANT, all_sets, bytes, words};

const SHAPES: [(u32, u32); 4] = [(1, 1), (3, 3), (5, 2), (64, 63)];

/// Each shape, by DMA or through the window, with `key` in a tree that is not the first.
fn benches(key: &Key) -> impl Iterator<Item = Bench> {
    SHAPES.into_iter().map(|(cores, chains)| {
        let mut bench = Bench::new(key.hardware(cores, chains));
        bench.dma = cores != 3;
        bench.device.memory_mut().slow = cores == 5;
        bench.set_key(key);
        bench.set(&[(regs::LAYER, 2), (regs::TREE_HI, 7), (regs::TREE_LO, 9)]);
        bench
    })
}

fn tree(key: &Key) -> Tree<'_> {
    Tree::new(key.tree, &key.id).at(2, 7 << 32 | 9)
}

fn digest(hash: HashFn, message: &[u8]) -> [u8; 32] {
    let mut soft = SoftEngine::default();
    let mut digest = [0; 32];
    let mut stream = soft.begin(hash).unwrap();
    soft.update(&mut stream, message).unwrap();
    soft.finish(&mut stream, &mut digest).unwrap();
    digest
}

#[test]
fn hashing_resumes_from_a_midstate() {
    let message = bytes(1000, 0);
    let padded = [&message[..], &[0x80], &[0; 15], &8000u64.to_be_bytes()].concat();
    for mut bench in benches(&Key::new(LMS)) {
        bench.set(&[(regs::DATA_LEN, 64)]);
        let state = bench.run(Opcode::Hash as u32, &[(regs::DATA_ADDR, &padded[..64])]).unwrap();
        bench.set_bytes(regs::VALUE, &state);
        bench.set(&[(regs::DATA_LEN, 960)]);
        let found = bench.run(Opcode::Hash as u32 | VARIANT, &[(regs::DATA_ADDR, &padded[64..])]);
        assert_eq!(found.unwrap(), digest(HashFn::Sha256, &message));
    }
}

#[test]
fn keccak_hashing_resumes_from_a_state() {
    let message = bytes(1000, 0);
    let padded = [&message[..], &[0x1f], &[0; 86], &[0x80]].concat();
    let digest = digest(HashFn::Shake256, &message);
    for mut bench in benches(&Key::new("LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W4")) {
        bench.set(&[(regs::DATA_LEN, 136)]);
        let state = bench.run(Opcode::Hash as u32, &[(regs::DATA_ADDR, &padded[..136])]).unwrap();
        bench.set(&[(regs::DATA_LEN, 7 * 136)]);
        let inputs = [(regs::RANDOMIZER_ADDR, &state[..]), (regs::DATA_ADDR, &padded[136..])];
        assert_eq!(bench.run(Opcode::Hash as u32 | VARIANT, &inputs).unwrap()[..32], digest);
        bench.set(&[(regs::DATA_LEN, 7 * 136 + 4)]);
        assert_eq!(bench.plain(Opcode::Hash), Err(Fault::Length));
    }
}

#[test]
fn chains_equal_the_softwares() {
    for key in all_sets() {
        let n = key.tree.n();
        let steps = usize::from(key.tree.steps());
        for (mut bench, seeded) in benches(&key).zip([false, true, true, false]) {
            let span = |i: usize| {
                let to = i * 11 % (steps + 1);
                Span { from: if seeded { 0 } else { (i * 5 % (to + 1)) as u8 }, to: to as u8 }
            };
            let spans: Vec<_> = (1..key.tree.chains()).map(span).collect();
            let mut values = bytes(n * spans.len(), 9);
            let mut input = Vec::new();
            for ((chain, span), value) in (1u16..).zip(&spans).zip(values.chunks(n)) {
                input.extend([chain.to_be_bytes(), [span.from, span.to]].as_flattened());
                input.extend(if seeded { &[] } else { value });
            }
            let job =
                Chains { leaf: 21, first: 1, spans: &spans, seed: seeded.then_some(&key.seed) };
            SoftEngine::default().chains(&tree(&key), job, &mut values).unwrap();

            bench.set(&[(regs::LEAF, 21), (regs::COUNT, spans.len() as u32)]);
            let code = Opcode::Chains as u32 | if seeded { VARIANT } else { 0 };
            assert_eq!(bench.run(code, &[(regs::DATA_ADDR, &input)]).unwrap(), values);
        }
    }
}

#[test]
fn joins_equal_the_softwares() {
    for key in all_sets().iter().filter(|key| key.tree.w() == 4) {
        let n = key.tree.n();
        let mut batches = vec![(Joins::in_tree(1, 3), 5), (Joins::in_tree(4, 0), 1)];
        if key.tree.family() == Family::Xmss {
            batches.extend([(Joins::in_tree(0, 247), 265), (Joins::in_l_tree(21, 0, 0), 33)]);
            batches.push((Joins::in_l_tree(1023, 6, 0), 1));
        }
        for mut bench in benches(key) {
            for &(job, count) in &batches {
                let input = bytes(2 * n * count, 9);
                let mut parents = input.clone();
                SoftEngine::default().joins(&tree(key), job, &mut parents).unwrap();

                // Only an L-tree has a leaf.
                bench.set(&[(regs::LEAF, job.l_tree.unwrap_or(!0)), (regs::COUNT, count as u32)]);
                bench.set(&[(regs::FLOOR, job.height.into()), (regs::POSITION, job.first)]);
                let code = Opcode::Joins as u32 | job.l_tree.map_or(0, |_| VARIANT);
                let found = bench.run(code, &[(regs::DATA_ADDR, &input)]).unwrap();
                assert_eq!(found, parents[..n * count], "{:?}, {job:?}", key.tree);
            }
        }
    }
}

#[test]
fn joins_outside_the_tree_are_refused() {
    const XMSS: &str = "XMSS-SHA2_10_256";
    for (name, variant, [leaf, floor, position, count], fault) in [
        (LMS, VARIANT, [0, 0, 0, 1], Fault::Parameters),
        (LMS, 0, [0, 0, 0, 0], Fault::Length),
        (XMSS, 0, [0, 0, 0, 266], Fault::Length),
        (LMS, 0, [0, 5, 0, 1], Fault::Operand),
        (LMS, 0, [0, 32, 0, 1], Fault::Operand),
        (LMS, 0, [0, 1, 7, 2], Fault::Operand),
        (LMS, 0, [0, 1, !0, 2], Fault::Operand),
        (XMSS, VARIANT, [1024, 0, 0, 1], Fault::Operand),
        (XMSS, VARIANT, [0, 7, 0, 1], Fault::Operand),
        (XMSS, VARIANT, [0, 0, 63, 2], Fault::Operand),
    ] {
        let mut bench = Bench::new(hbs_emu::Hardware::new(1, 1));
        bench.set_key(&Key::new(name));
        bench.set(&[(regs::LEAF, leaf), (regs::FLOOR, floor)]);
        bench.set(&[(regs::POSITION, position), (regs::COUNT, count)]);
        let found = bench.run(Opcode::Joins as u32 | variant, &[]);
        assert_eq!(found, Err(fault), "{name}: {count} from {position} at height {floor}");
    }
}

#[test]
fn leaves_and_subtrees_equal_the_softwares() {
    for key in all_sets() {
        let mut leaves = vec![0; 3 * key.tree.n()];
        let mut nodes = Vec::new();
        let mut soft = SoftEngine::default();
        soft.leaves(&tree(&key), &key.seed, &[31, 0, 12], &mut leaves).unwrap();
        let job = Subtree { height: 3, position: 2, lowest: 1 };
        let mut report = |node: hbs_core::engine::Node| {
            nodes.push(((node.position + 1) << node.height, node.height, node.value.to_vec()));
        };
        soft.subtree(&tree(&key), &key.seed, job, &mut report).unwrap();
        nodes.sort();
        let nodes: Vec<u8> = nodes.into_iter().flat_map(|(.., value)| value).collect();

        for mut bench in benches(&key) {
            bench.set(&[(regs::COUNT, 3), (regs::LEAF, 16), (regs::FLOOR, 1)]);
            let indices = [31u32, 0, 12].map(u32::to_be_bytes);
            let input = [(regs::DATA_ADDR, indices.as_flattened())];
            assert_eq!(bench.run(Opcode::Leaves as u32, &input).unwrap(), leaves);
            assert_eq!(bench.plain(Opcode::Subtree).unwrap(), nodes);
        }
    }
}

#[test]
fn a_signature_leads_to_the_root() {
    for key in all_sets().iter().filter(|key| key.tree.height() == 5) {
        let mut reference = key.reference();
        let root = reference.root();
        for mut bench in benches(key) {
            let mut signature = reference.sign(b"firmware");
            assert_eq!(bench.verify(key, &root, b"firmware", &signature), root);
            signature[100] ^= 1;
            assert_ne!(bench.verify(key, &root, b"firmware", &signature), root);
        }
    }
}

/// From a digest, a signature leads to the same root as from its message.
#[test]
fn a_message_of_any_length_is_padded_correctly() {
    for key in all_sets().iter().filter(|key| key.tree.w() == 4) {
        let n = key.tree.n();
        let mut bench = Bench::new(key.hardware(4, 4));
        let signature = [&[0; 4], &bytes(n * (2 + key.tree.chains()), 5)[..]].concat();
        let (randomizer, rest) = signature[4..].split_at(n);
        let root = bytes(n, 6);
        let domain = [&[0; 31][..if n == 32 { 31 } else { 3 }], &[2]].concat();
        let prefix = match key.tree.family() {
            Family::Lms => [&key.id[..], &[0, 0, 0, 0, 0x81, 0x81], randomizer].concat(),
            Family::Xmss => [&domain[..], randomizer, &root, &vec![0; n]].concat(),
        };
        bench.set_key(key);
        bench.set(&[(regs::HEIGHT, 1)]);
        for message in (0..140).map(|len| bytes(len, 4)) {
            let found = bench.verify(key, &root, &message, &signature);
            bench.set_bytes(
                regs::VALUE,
                &digest(key.tree.hash(), &[&prefix[..], &message].concat()),
            );
            let (values, path) = rest.split_at(rest.len() - n);
            let inputs = [(regs::OTS_ADDR, values), (regs::PATH_ADDR, path)];
            let expected = bench.run(Opcode::Verify as u32 | VARIANT, &inputs).unwrap();
            assert_eq!(found, expected, "{:?}, {} bytes", key.tree, message.len());
        }
    }
}

#[test]
fn a_fixed_hash_keeps_the_timing() {
    for name in [LMS, "XMSS-SHA2_10_256", "XMSS-SHAKE256_10_256"] {
        let key = Key::new(name);
        let digest = bytes(32, 7);
        let values = bytes(67 * 32, 8);
        let path = bytes(32 * usize::from(key.tree.height()), 9);
        let [full, fixed] = [None, words(&digest).try_into().ok()].map(|hash| {
            let mut bench = Bench::new(key.hardware(5, 4));
            bench.set_key(&key);
            bench.set_bytes(regs::VALUE, &digest);
            bench.device.set_fixed_hash(hash);
            bench.device.record_trace(true);
            bench.device.take_stats();
            let inputs = [(regs::OTS_ADDR, &values[..]), (regs::PATH_ADDR, &path)];
            bench.run(Opcode::Verify as u32 | VARIANT, &inputs).unwrap();
            (bench.device.read(regs::CYCLES), bench.device.take_trace(), bench.device.take_stats())
        });
        assert_eq!(full, fixed);
        let (cycles, trace, stats) = full;
        let jobs = trace.iter().filter(|event| matches!(event, Event::Job { .. })).count();
        assert_eq!((stats.busy, stats.jobs), (cycles.into(), jobs as u64));
        assert!(stats.core_busy.iter().all(|&busy| busy > 0 && busy < stats.busy));
        assert!((1..stats.busy).contains(&stats.stalled(Stall::Result)));
    }
}

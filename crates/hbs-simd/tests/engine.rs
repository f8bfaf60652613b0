//! The engine as hbs-core's signer and verifier use it: known answers, threads, choice of kernel.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use hbs_core::engine::{Node, Subtree, Tree};
use hbs_core::sign::Traversal;
use hbs_core::{HashEngine, Params, Rejection, SoftEngine, VerifyError};
use hbs_simd::{Kernel, KernelError, Signed, SimdEngine};
use hbs_testkit::{conformance, vectors};
use proptest::prelude::*;

fn engines() -> impl Iterator<Item = SimdEngine> {
    Kernel::available().map(|kernel| SimdEngine::with_kernel(kernel).unwrap())
}

fn on_threads(threads: usize) -> SimdEngine {
    SimdEngine::new().with_threads(NonZeroUsize::new(threads).unwrap())
}

#[test]
fn every_kernel_conforms() {
    engines().for_each(|mut engine| conformance::check(&mut engine, 96));
}

#[test]
fn known_verifications() {
    engines().for_each(|mut engine| vectors::verify(&mut engine));
}

#[test]
fn known_lms_keys_and_signatures() {
    vectors::keys(&mut SimdEngine::new(), vectors::LMS_KEYS, |_| true);
}

#[test]
fn known_xmss_keys_and_signatures() {
    vectors::keys(&mut SimdEngine::new(), vectors::XMSS_KEYS, |_| true);
}

/// BDS asks for single leaves and small subtrees, which stored levels never do.
#[test]
fn signatures_equal_the_software_engines_across_trees() {
    for name in ["5/2,5/1", "XMSSMT-SHA2_20/4_192"] {
        let secret = || hbs_testkit::secret(Params::named(name), 1);
        let bds = Traversal::Bds { k: 2 };
        let mut soft = hbs_testkit::generate(SoftEngine::new(), secret(), bds);
        let mut keys: Vec<_> = engines().map(|e| hbs_testkit::generate(e, secret(), bds)).collect();
        for index in 0..40 {
            let expected = hbs_testkit::sign(&mut soft, &[index]);
            for key in &mut keys {
                assert!(hbs_testkit::sign(key, &[index]) == expected, "{name} at {index}");
            }
        }
    }
}

/// Keys of every shape in one batch. Each has signatures from two bottom trees; some are altered in
/// one byte, and some also cut short, so that the first of two faults must be the one named.
#[test]
fn a_batch_gives_each_signature_the_verdict_that_it_gets_alone() {
    let sets = [
        "10/2",
        "5/2,5/4",
        "LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W2,LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W1",
        "XMSSMT-SHA2_20/4_256",
        "XMSSMT-SHAKE256_20/4_192",
        "XMSSMT-SHA2_20/4_512",
    ];
    let mut keys = Vec::new();
    let mut cases = Vec::new();
    for (number, set) in sets.into_iter().enumerate() {
        let secret = hbs_testkit::secret(Params::named(set), 2);
        let mut key = hbs_testkit::generate(SimdEngine::new(), secret, hbs_testkit::WHOLE);
        let count = if set.ends_with("512") { 8 } else { 40 };
        for index in 0..count {
            let mut signature = hbs_testkit::sign(&mut key, &[index]);
            if index % 4 == 3 {
                let at = signature.len() * usize::from(index - 3) / usize::from(count);
                signature[at] ^= 1;
            }
            if index % 16 == 7 {
                signature.pop();
            }
            cases.push((number, [index], signature));
        }
        keys.push(key.public_key().clone());
    }
    cases.sort_by_key(|(_, message, _)| *message);
    let batch: Vec<_> = cases
        .iter()
        .map(|(key, message, signature)| Signed {
            key: keys[*key].verifying_key(),
            message,
            signature,
        })
        .collect();
    let alone = |one: &Signed| one.key.verify(&mut SoftEngine::new(), one.message, one.signature);
    let expected: Vec<_> = batch.iter().map(alone).collect();
    for (signed, verdict) in batch.iter().zip(&expected) {
        assert_eq!(verdict.is_ok(), signed.message[0] % 4 != 3);
    }
    assert!(expected.contains(&Err(VerifyError::Rejected(Rejection::Length))));
    for mut engine in engines() {
        assert_eq!(engine.verify_batch(&batch), expected, "{}", engine.kernel());
        assert_eq!(engine.verify_batch(&batch[..1]), expected[..1]);
        assert_eq!(engine.verify_batch(&batch[..0]), []);
    }
}

/// A tree whose leaves are cheap.
fn tree() -> Tree<'static> {
    Tree::new(Params::named("20/1").tree(0), &[7; 16])
}

fn nodes(engine: &mut impl HashEngine, job: Subtree) -> BTreeMap<(u8, u32), Vec<u8>> {
    let mut nodes = BTreeMap::new();
    let caller = thread::current().id();
    let mut report = |node: Node| {
        assert_eq!(thread::current().id(), caller);
        assert_eq!(nodes.insert((node.height, node.position), node.value.to_vec()), None);
    };
    assert!(engine.subtree(&tree(), &[9; 32], job, &mut report).is_ok());
    nodes
}

proptest! {
    #![proptest_config(hbs_testkit::seeded(24))]

    #[test]
    fn any_number_of_threads_reports_each_node_once(
        (height, lowest) in (0..=10u8).prop_flat_map(|height| (Just(height), 0..=height)),
        position in 0..1u32 << 10,
        threads in prop_oneof![1..6usize, Just(usize::MAX)],
    ) {
        let job = Subtree { height, position, lowest };
        let ours = nodes(&mut on_threads(threads), job);
        prop_assert_eq!(ours.len(), (2 << (height - lowest)) - 1);
        prop_assert!(ours == nodes(&mut SoftEngine::new(), job));
    }
}

/// The whole tree would take minutes, so this also shows that reports come while it is built.
#[test]
fn a_panic_in_the_report_stops_every_thread() {
    let tree = Tree::new(Params::named("25/8").tree(0), &[7; 16]);
    let job = Subtree { height: 25, position: 0, lowest: 9 };
    let build = || on_threads(3).subtree(&tree, &[9; 32], job, &mut |_| panic!("cancelled"));
    let payload = catch_unwind(AssertUnwindSafe(build)).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"cancelled"));
}

#[test]
fn kernels_are_chosen_by_name_and_never_replaced() {
    assert_eq!(Kernel::available().next(), Some(SimdEngine::new().kernel()));
    for &kernel in Kernel::ALL {
        assert_eq!(kernel.to_string().to_uppercase().parse(), Ok(kernel));
        let chosen = SimdEngine::with_kernel(kernel).map(|engine| engine.kernel());
        let refused = KernelError::Unavailable(kernel);
        assert_eq!(chosen, kernel.is_available().then_some(kernel).ok_or(refused));
    }
    assert!(!(Kernel::Avx2.is_available() && Kernel::ArmSha2.is_available()));
    let message = "sse9".parse::<Kernel>().unwrap_err().to_string();
    assert!(message.contains("\"sse9\"") && message.ends_with("portable"), "{message}");
}

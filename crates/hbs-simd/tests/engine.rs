//! The engine as hbs-core's signer and verifier use it: known answers, threads, choice of kernel.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use hbs_core::engine::{Node, Subtree, Tree};
use hbs_core::sign::Traversal;
use hbs_core::{HashEngine, Params, SoftEngine};
use hbs_simd::{Kernel, KernelError, SimdEngine};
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
        let (secret, bds) =
            (|| hbs_testkit::secret(Params::named(name), 1), Traversal::Bds { k: 2 });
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

/// A tree whose leaves are cheap.
fn tree() -> Tree<'static> {
    Tree::new(Params::named("20/1").tree(0), &[7; 16])
}

fn nodes(engine: &mut impl HashEngine, job: Subtree) -> BTreeMap<(u8, u32), Vec<u8>> {
    let (mut nodes, caller) = (BTreeMap::new(), thread::current().id());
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

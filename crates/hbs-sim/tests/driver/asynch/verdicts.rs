//! The async driver gives the blocking driver's answer, error for error.

use std::cell::RefCell;
use std::convert::Infallible;

use hbs_core::{Params, PublicKey, Rejection, SoftEngine, VerifyError, VerifyingKey};
use hbs_emu::{Emulator, Hardware, HashCore};
use hbs_hal::asynch::Accelerator;
use hbs_testkit::conformance::ReadOnce;
use hbs_testkit::{WHOLE, bytes, generate, secret, sign, vectors};

use super::executor::block_on;
use super::memory_mapped::{Chip, Memory};
use super::suite::{Verdict, verify, verify_in_pieces};
use crate::emulator::{driver, emulator};
use crate::suite::{SIGNED, Signed};

fn signed(params: Params) -> Signed {
    let mut key = generate(SoftEngine::new(), secret(params, 1), WHOLE);
    let message = bytes(2, 33);
    let signature = sign(&mut key, &message);
    Signed { public: key.public_key().clone(), message, signature }
}

/// Both drivers, each on a device of its own.
struct Pair {
    blocking: hbs_hal::Accelerator<Emulator>,
    device: RefCell<Emulator>,
    memory: Memory,
}

impl Pair {
    fn new(hash: HashCore) -> Self {
        let mut hardware = Hardware::new(8, 7);
        hardware.hash = hash;
        let device = emulator(&hardware).into();
        Self { blocking: driver(&hardware), device, memory: Memory::default() }
    }

    /// The answer that all ways to verify agree on.
    fn verdict(&mut self, signed: &Signed) -> Verdict<Infallible> {
        let expected = signed.verify(&mut self.blocking);
        let transport = Chip::new(&self.device, &self.memory).transport(0, &[]);
        let driver = &mut block_on(Accelerator::new(transport)).unwrap();
        let (key, once) = (signed.public.verifying_key(), ReadOnce::new(&signed.signature));
        assert_eq!(block_on(driver.verify(&key, &signed.message, once)), expected);
        assert_eq!(block_on(verify_in_pieces(driver, signed)), expected);
        expected
    }
}

#[test]
fn verification_vectors() {
    let Some(cases) = vectors::load(vectors::VERIFY) else { return };
    let mut pairs = [HashCore::Sha256, HashCore::Keccak].map(Pair::new);
    let mut accepted = 0;
    for case in &cases {
        let Ok(public) = PublicKey::new(case.scheme(), &case.bytes("public_key")) else { continue };
        let signed =
            Signed { public, message: case.bytes("message"), signature: case.bytes("signature") };
        for pair in &mut pairs {
            match pair.verdict(&signed) {
                Ok(()) if case.valid() => accepted += 1,
                Err(VerifyError::Rejected(_)) if !case.valid() => {}
                Err(VerifyError::Unsupported(_)) => {}
                other => panic!("{}: {other:?}", case.text("id")),
            }
        }
    }
    println!("{} verification cases, of which {accepted} were served and valid", cases.len());
    assert!(accepted > 0);
}

#[test]
fn each_field_and_the_length_are_checked() {
    let pair = &mut Pair::new(HashCore::Sha256);
    let hss = &SIGNED[1];
    let top = hss.public.verifying_key().top();
    // The number of levels, and then `q ‖ otstype ‖ C ‖ y ‖ type ‖ path` (RFC 8554, 5.4 and 6.2).
    let lms_type = 4 + 8 + top.n() * (1 + top.chains());
    let child_key = lms_type + 4 + top.n() * usize::from(top.height());
    let bottom = child_key + 8 + top.id_len() + top.n();
    for (signed, at, rejection) in [
        (hss, 3, Rejection::Levels),
        (hss, 4, Rejection::Index),
        (hss, 11, Rejection::Typecode),
        (hss, 12, Rejection::Mismatch),
        (hss, lms_type + 3, Rejection::Typecode),
        (hss, child_key, Rejection::Typecode),
        (hss, child_key + 8, Rejection::Mismatch),
        (hss, bottom, Rejection::Index),
        (hss, bottom + 7, Rejection::Typecode),
        (hss, bottom + 8, Rejection::Mismatch),
        (&SIGNED[2], 0, Rejection::Index),
        (&SIGNED[2], 3, Rejection::Mismatch),
    ] {
        let mut altered = signed.clone();
        altered.signature[at] ^= 0x80;
        assert_eq!(pair.verdict(&altered), Err(rejection.into()), "byte {at}");
    }
    for signed in &SIGNED[..3] {
        for len in [0, 7, signed.signature.len() - 1, signed.signature.len() + 1] {
            let mut altered = signed.clone();
            altered.signature.resize(len, 0);
            assert_eq!(pair.verdict(&altered), Err(Rejection::Length.into()), "{len} bytes");
        }
    }
}

#[test]
fn the_deepest_keys_verify() {
    let pair = &mut Pair::new(HashCore::Sha256);
    for params in [["5/2"; 8].join(",").parse().unwrap(), Params::named("XMSSMT-SHA2_60/12_256")] {
        assert_eq!(pair.verdict(&signed(params)), Ok(()));
    }
}

#[test]
fn the_policy_holds_for_lower_levels() {
    hbs_core::policy!(Other = ["5/4,5/1"]);
    let hss = &SIGNED[1];
    let key = VerifyingKey::<Other>::new(hss.public.scheme(), hss.public.as_bytes()).unwrap();
    let pair = Pair::new(HashCore::Sha256);
    let transport = Chip::new(&pair.device, &pair.memory).transport(0, &[]);
    let driver = &mut block_on(Accelerator::new(transport)).unwrap();
    let verdict = block_on(driver.verify(&key, &hss.message, &hss.signature[..]));
    assert_eq!(verdict, Err(Rejection::NotAllowed.into()));
    assert_eq!(block_on(verify(driver, hss)), Ok(()));
}

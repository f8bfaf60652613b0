//! The image core, through the driver and through `hbs-boot`.

use std::convert::Infallible;

use hbs_boot::build::Image;
use hbs_boot::format::{Header, tlv};
use hbs_boot::{Failure, Floor, Gate, Trust, TrustedKey};
use hbs_core::{AnySet, HashEngine, PublicKey, SoftEngine};
use hbs_emu::bench::{Direct, Model};
use hbs_emu::{Hardware, Preset};
use hbs_hal::regs::{self, Fault, image_status};
use hbs_hal::{Accelerator, Error};
use hbs_testkit::{WHOLE, bytes, generate, secret, sign};
use sha2::{Digest, Sha256};

use crate::emulator::{driver, emulator};
use crate::flaky::Flaky;
use crate::suite::{QUICK, SIGNED};

const BOOT: Hardware = Hardware::preset(Preset::Boot);

/// A header, a body that ends `blocks` blocks after the header's start, and the rest.
fn split(message: &[u8], blocks: usize) -> (&[u8; 32], &[u8], &[u8]) {
    let (hashed, rest) = message.split_at(64 * blocks);
    let (header, body) = hashed.split_first_chunk().unwrap();
    (header, body, rest)
}

fn hash<E: HashEngine>(
    engine: &mut E,
    message: &[u8],
    blocks: usize,
) -> Result<[u8; 32], E::Error> {
    let (header, body, rest) = split(message, blocks);
    assert!(engine.begin_image(header, body)?);
    let mut digest = [0; 32];
    engine.finish_image(rest, &mut digest).map(|()| digest)
}

fn signed_image(body_len: usize) -> (PublicKey, Vec<u8>) {
    let mut key = generate(SoftEngine::new(), secret(QUICK, 3), WHOLE);
    let header = Header { header_size: 32, ..Header::default() };
    let protected = [(tlv::SECURITY_COUNTER, &[7, 0, 0, 0][..])];
    let mut image = Image::new(header, &bytes(4, body_len), &protected).unwrap();
    let signature = sign(&mut key, &image.digest());
    image.add_signature(key.public_key(), &signature, tlv::LMS).unwrap();
    (key.public_key().clone(), image.as_bytes().to_vec())
}

fn admit<E: HashEngine>(
    engine: &mut E,
    key: &PublicKey,
    image: &[u8],
) -> Result<Option<u32>, Failure<E::Error>> {
    let keys = [TrustedKey::from(key)];
    let trust = Trust::<AnySet>::new(&keys);
    Gate::new().admit(engine, &trust, Floor::LOWEST, image, 0).map(|image| image.entry())
}

fn suite(model: impl Model) {
    let driver = &mut Accelerator::new(Direct::new(model)).unwrap();
    // Every place of the padding, twice over.
    for rest in 0..=130 {
        let blocks = 2 + rest % 5;
        let message = bytes(rest as u64, 64 * blocks + rest);
        assert_eq!(hash(driver, &message, blocks).unwrap(), *Sha256::digest(&message), "{rest}");
    }
    // The long message of FIPS 180-2, appendix B.3, while a signature is checked.
    let message = vec![b'a'; 1_000_000];
    let (header, body, rest) = split(&message, 15_625);
    assert!(driver.begin_image(header, body).unwrap());
    SIGNED[0].verify(driver).unwrap();
    assert!(image_status::BUSY.is_set(driver.transport_mut().model_mut().read(regs::IMAGE_STATUS)));
    let mut digest = [0; 32];
    driver.finish_image(rest, &mut digest).unwrap();
    let expected = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";
    assert_eq!(hex::encode(digest), expected);

    let (key, mut image) = signed_image(5001);
    assert_eq!(admit(driver, &key, &image).unwrap(), Some(32));
    image[3000] ^= 1;
    assert!(matches!(admit(driver, &key, &image), Err(Failure::Refused(hbs_boot::Error::Digest))));
    assert_eq!(driver.transport_mut().model_mut().with_ram(|ram| ram.stray_reads()), 0);
}

#[test]
fn image_core_on_the_emulator() {
    let mut device = BOOT.device().unwrap();
    device.memory_mut().randomize(1);
    suite(device);
}

#[cfg(feature = "rtl")]
#[test]
fn rtl_image_core() {
    let design = hbs_sim::Design::new("hbs_core", &BOOT).unwrap();
    let rtl = || hbs_sim::Rtl::new(&design).unwrap();
    suite(rtl().with_back_pressure(1));
    crate::suite::run(Direct::new(rtl()), &BOOT, 1);
}

#[test]
fn a_block_takes_34_cycles_and_the_signature_none_more() {
    let cycles = |blocks: usize| {
        let (key, image) = signed_image(64 * blocks);
        let driver = &mut driver(&BOOT);
        let start = driver.transport().cycle();
        admit(driver, &key, &image).unwrap();
        driver.transport().cycle() - start
    };
    let [short, long] = [1000, 2000].map(cycles);
    assert_eq!(long - short, 34_000);
    assert!(short < 35_000, "{short}");
}

#[test]
fn the_driver_declines_what_the_image_core_cannot_take() {
    let body = bytes(1, 32 + 128);
    assert!(!driver(&Hardware::preset(Preset::Verifier)).begin_image(&[0; 32], &body).unwrap());
    let mut windowed = Accelerator::new(emulator(&BOOT).without_dma()).unwrap();
    assert!(!windowed.begin_image(&[0; 32], &body).unwrap());
    let (key, image) = signed_image(5001);
    assert_eq!(admit(&mut windowed, &key, &image).unwrap(), Some(32));
    for len in [0, 32, 128, 159] {
        assert!(!driver(&BOOT).begin_image(&[0; 32], &body[..len]).unwrap(), "{len}");
    }
}

#[test]
fn a_hash_that_was_cut_short_gives_no_digest() {
    type Outcome = Result<(), Error<Infallible>>;
    let message = bytes(1, 64 * 500);
    let (header, body, _) = split(&message, 500);
    let driver = &mut driver(&BOOT);
    let mut finish_after = |upset: &dyn Fn(&mut Accelerator<hbs_emu::Emulator>)| -> Outcome {
        assert!(driver.begin_image(header, body)?);
        upset(driver);
        let mut digest = [0; 32];
        let outcome = driver.finish_image(&[], &mut digest);
        assert_eq!(digest, [0; 32]);
        assert_eq!(hash(driver, &message, 400)?, *Sha256::digest(&message));
        outcome
    };
    let failed = finish_after(&|driver| {
        driver.transport_mut().model_mut().with_ram(|ram| ram.fail_after(Some(7000)));
    });
    assert!(matches!(failed, Err(Error::Fault(Fault::Address))), "{failed:?}");
    let wiped = finish_after(&|driver| driver.zeroize().unwrap());
    assert!(matches!(wiped, Err(Error::Fault(Fault::Aborted))), "{wiped:?}");
    let misused = finish_after(&|driver| {
        driver.transport_mut().model_mut().write(regs::IMAGE_DATA, 0);
    });
    assert!(matches!(misused, Err(Error::Protocol(_))), "{misused:?}");
}

#[test]
fn dma_stops_before_its_mapping_ends() {
    let message = bytes(1, 64 * 500);
    let (header, body, _) = split(&message, 500);
    let mut bus = emulator(&BOOT);
    bus.model_mut().with_ram(|ram| ram.randomize(2));
    let mut driver = Accelerator::new(&mut bus).unwrap();
    assert!(driver.begin_image(header, body).unwrap());
    assert_eq!(hash(&mut driver, &message, 3).unwrap(), *Sha256::digest(&message));
    assert!(driver.begin_image(header, body).unwrap());
    drop(driver);
    let device = bus.model_mut();
    assert_eq!(device.read(regs::IMAGE_STATUS), 0);
    device.run(1000);
    assert_eq!(device.with_ram(|ram| ram.stray_reads()), 0);
}

#[test]
fn a_failed_transfer_gives_no_verdict_on_an_image() {
    let (key, image) = signed_image(700);
    let driver = &mut Accelerator::new(Flaky::new(emulator(&BOOT))).unwrap();
    let before = driver.transport().accesses;
    admit(driver, &key, &image).unwrap();
    for (round, point) in (0..driver.transport().accesses - before).enumerate() {
        driver.transport_mut().fail(point, round);
        match admit(driver, &key, &image) {
            Err(Failure::Engine(Error::Transport(_))) => {}
            other => panic!("a failure at transfer {point} gave {other:?}"),
        }
        driver.transport_mut().mend();
        assert_eq!(admit(driver, &key, &image).unwrap(), Some(32), "after transfer {point}");
    }
}

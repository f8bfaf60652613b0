//! What the MCUboot hook accepts, which builds it stops, and what it costs.

use std::fs;

use anyhow::{Result, ensure};
use hbs_boot::build::Image;

use super::images::{Key, stating_digest_of, unsigned, without_stated_digest};
use super::stand_in::{Call, StandIn};
use super::targets::check_symbols;
use crate::shell::{root, system_tool, target_dir};

/// The value of `CONFIG_HBS_MCUBOOT_CLOSING_COUNTER` in the stand-in's Zephyr build.
const CLOSING_COUNTER: u32 = 5;
/// Makes the stand-in's security counter fail.
const UNREADABLE_COUNTER: u32 = u32::MAX;
const BODY_SIZE: usize = 1000;
const SECTOR_SIZE: usize = 0x2000;

/// What a case is about, the call, and whether the hook must pass the image on to MCUboot.
type Case = (&'static str, Call, bool);

pub fn check() -> Result<()> {
    let mut lms = Key::new("5/4", 1)?;
    let mut xmss = Key::new("XMSS-SHA2_10_256", 2)?;
    let mut stranger = Key::new("5/4", 3)?;
    let update = unsigned(1, BODY_SIZE)?;
    let other = unsigned(2, BODY_SIZE)?;
    let listed = unsigned(3, BODY_SIZE)?;
    let listed_for_1 = unsigned(4, BODY_SIZE)?;
    let legacy_images =
        [hex::encode(listed.digest()), format!("1:{}", hex::encode_upper(listed_for_1.digest()))];
    let keys = [lms.save_public("lms.pub")?, xmss.save_public("xmss.pub")?];
    let stand_in = StandIn::build(&keys, &legacy_images, false)?;
    check_symbols(&stand_in.path("libsha256_hbs.a"))?;

    let good = lms.sign(&update)?;
    let by_stranger = stranger.sign(&update)?;
    let by_both = lms.sign(&Image::parse(&by_stranger)?)?;
    let mut altered = good.clone();
    altered[good.len() - 1] ^= 1;
    let of_other = lms.sign_digest(update.clone(), &other.digest())?;
    let legacy = Call::of(listed.as_bytes());
    let legacy_of_1 = Call::of(listed_for_1.as_bytes());
    let in_every_build = [
        ("LMS", Call::of(&good), true),
        ("XMSS", Call::of(&xmss.sign(&update)?), true),
        ("the primary slot", Call { slot: 0, ..Call::of(&good) }, true),
        ("a second image", Call { image_index: 1, ..Call::of(&good) }, true),
        ("serial recovery", Call { is_header_loaded: false, ..Call::of(&good) }, true),
        ("a stranger's signature before ours", Call::of(&by_both), true),
        ("a signed image after closing", Call { counter: 9, ..Call::of(&good) }, true),
        ("no signature", Call::of(update.as_bytes()), false),
        ("a stranger's signature", Call::of(&by_stranger), false),
        ("an altered signature", Call::of(&altered), false),
        ("another image's signature", Call::of(&of_other), false),
        ("a signature that leaves the slot", Call::of(&good[..good.len() - 8]), false),
        ("erased flash", Call::of(&[0xff; BODY_SIZE]), false),
        ("a listed image", legacy.clone(), true),
        ("a listed image after closing", Call { counter: 9, ..legacy.clone() }, false),
        ("a listed image in another's slot", Call { image_index: 1, ..legacy.clone() }, false),
        ("a listed second image", Call { image_index: 1, ..legacy_of_1.clone() }, true),
        ("a listed second image as the first", legacy_of_1, false),
    ];

    // A SHA-256 build of MCUboot refuses a false digest after the hook. Other builds would not.
    let false_digest = lms.sign_digest(stating_digest_of(&update, &other)?, &other.digest())?;
    let false_listed = stating_digest_of(&update, &listed)?;
    let no_digest = lms.sign(&without_stated_digest(&update)?)?;
    let digests = |is_stated: bool| {
        vec![
            ("a signed, false digest", Call::of(&false_digest), is_stated),
            ("a listed, false digest", Call::of(false_listed.as_bytes()), is_stated),
            ("no SHA-256 entry", Call::of(&no_digest), !is_stated),
        ]
    };

    let after = |first: &[u8], image: &[u8]| {
        let mut before = first.to_vec();
        before.resize(SECTOR_SIZE, 0xff);
        Call { before, ..Call::of(image) }
    };
    let with_offset_and_counter = vec![
        ("an image in the second sector", after(&[], &good), true),
        ("a signed image before an unsigned one", after(&good, update.as_bytes()), false),
        ("the last open counter", Call { counter: CLOSING_COUNTER - 1, ..legacy.clone() }, true),
        ("the closing counter", Call { counter: CLOSING_COUNTER, ..legacy.clone() }, false),
        ("an unreadable counter", Call { counter: UNREADABLE_COUNTER, ..legacy }, false),
    ];

    for (program, own_cases) in
        [("sha256", digests(true)), ("sha512", digests(false)), ("zephyr", with_offset_and_counter)]
    {
        let cases: Vec<Case> = in_every_build.iter().cloned().chain(own_cases).collect();
        let calls: Vec<_> = cases.iter().map(|(_, call, _)| call.clone()).collect();
        for ((name, _, is_good), answer) in cases.iter().zip(stand_in.run(program, &calls)?) {
            ensure!(answer.is_passed_on == *is_good, "the {program} hook is wrong about {name}");
        }
        println!("the MCUboot hook, {program} build: {} cases pass", cases.len());
    }
    Ok(())
}

/// MCUboot's options without their prefix, and a phrase of the error that they must cause.
const BUILDS: [(&str, Option<&str>); 16] = [
    ("VALIDATE_PRIMARY_SLOT", Some("would not call")),
    ("HOOKS VALIDATE_PRIMARY_SLOT", None),
    ("HOOKS VALIDATE_PRIMARY_SLOT SINGLE_APPLICATION_SLOT", Some("single slot")),
    ("HOOKS VALIDATE_PRIMARY_SLOT FIRMWARE_LOADER", Some("firmware loader")),
    ("HOOKS VALIDATE_PRIMARY_SLOT RAM_LOAD", Some("RAM load")),
    ("HOOKS VALIDATE_PRIMARY_SLOT DECOMPRESS_IMAGES", Some("Decompression")),
    ("HOOKS VALIDATE_PRIMARY_SLOT ENC_IMAGES", None),
    ("HOOKS VALIDATE_PRIMARY_SLOT ENC_IMAGES SHA512", Some("cannot hash")),
    ("HOOKS VALIDATE_PRIMARY_SLOT ENC_IMAGES SIGN_EC384", Some("cannot hash")),
    ("HOOKS VALIDATE_PRIMARY_SLOT ENC_IMAGES SIGN_PURE", Some("cannot hash")),
    ("HOOKS VALIDATE_PRIMARY_SLOT CLOSING_COUNTER", Some("stored security counter")),
    ("HOOKS", Some("no slot is external")),
    ("HOOKS DIRECT_XIP", None),
    ("HOOKS INTERNAL_SLOTS", None),
    ("HOOKS INTERNAL_SLOTS ENC_IMAGES", Some("With encrypted images")),
    ("HOOKS INTERNAL_SLOTS SERIAL", Some("Recovery")),
];

pub fn check_refused_builds() -> Result<()> {
    fs::write(target_dir("c/empty/mcuboot_config")?.join("mcuboot_config.h"), "")?;
    let definition = |option| match option {
        "HOOKS" => "-DMCUBOOT_IMAGE_ACCESS_HOOKS".to_owned(),
        "INTERNAL_SLOTS" | "CLOSING_COUNTER" => format!("-DHBS_MCUBOOT_{option}"),
        _ => format!("-DMCUBOOT_{option}"),
    };
    for (options, phrase) in BUILDS {
        let output = system_tool("cc", "gcc")?
            .args(options.split(' ').map(definition))
            .args(["-E", "-I"])
            .args([target_dir("c/empty")?, root().join("ports/mcuboot/src/build_checks.h")])
            .output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let is_right = match phrase {
            Some(phrase) => !output.status.success() && errors.contains(phrase),
            None => output.status.success(),
        };
        ensure!(is_right, "a build with {options} must give {phrase:?}, but gave: {errors}");
    }
    println!("the MCUboot hook: stops each build that it cannot protect");
    Ok(())
}

/// How many signatures are measured. The work for each depends on the digest that it signs.
const SIGNATURES: u8 = 200;
const BODY_SIZES: [usize; 3] = [4 << 10, 64 << 10, 1 << 20];

/// `cargo xtask mcuboot`.
pub fn measure() -> Result<()> {
    let mut key = Key::new("10/4", 1)?;
    let legacy_image = hex::encode(unsigned(0, BODY_SIZE)?.digest());
    let stand_in = StandIn::build(&[key.save_public("measured.pub")?], &[legacy_image], true)?;
    let calls = (0..SIGNATURES).map(|fill| Ok(Call::of(&key.sign(&unsigned(fill, BODY_SIZE)?)?)));
    let calls = calls.collect::<Result<Vec<_>>>()?;

    println!("| Build | Flash | Stack | Instructions: mean | least | most |");
    println!("|---|--:|--:|--:|--:|--:|");
    for program in ["size", "size_with_legacy", "speed"] {
        let answers = stand_in.run(program, &calls)?;
        ensure!(answers.iter().all(|answer| answer.is_passed_on), "{program} refused an image");
        let flash = stand_in.flash(program)? - stand_in.flash("without_hook")?;
        let stack = answers.iter().map(|answer| answer.stack).max().unwrap_or(0);
        let mut counts: Vec<_> = answers.iter().map(|answer| answer.instructions).collect();
        counts.sort_unstable();
        let mean = counts.iter().sum::<u64>() / counts.len() as u64;
        let least = counts[0];
        let most = counts[counts.len() - 1];
        println!("| {program} | {flash} | {stack} | {mean} | {least} | {most} |");
    }

    // One digest and one signature in each, so that only the image's size differs.
    let signed = Image::parse(&calls[0].image)?;
    for body_size in BODY_SIZES {
        let mut image = unsigned(0, body_size)?.hashed_bytes().to_vec();
        image.extend(&signed.as_bytes()[signed.hashed_bytes().len()..]);
        let answer = &stand_in.run("speed", &[Call::of(&image)])?[0];
        ensure!(answer.is_passed_on, "the hook refused an image of {body_size} bytes");
        println!("speed, one signature on {body_size} bytes: {} instructions", answer.instructions);
    }
    Ok(())
}

//! Skips each instruction between the bootloader's last hash and its jump, one at a time.
//!
//! This file makes the bad image of each case, and `bench` does the skipping.

mod bench;
mod gdb;

use std::fs;

use anyhow::{Result, ensure};
use hbs_boot::format::tlv;

use self::bench::{BAD, BAD_COUNTER, Bench, GOOD, Scene, VECTORS, stand_in};
use super::boots::forge;
use super::hybrid::{Release, Signers, alter_entry, graft_entry};
use super::kit::{Build, Kit};
use super::map;

/// The counter of the image that boots before each attack, which the ledger then holds.
const STORED_COUNTER: u32 = 5;
/// The offset of a byte of code in a stand-in application's image.
const IN_BODY: usize = (map::HEADER_SIZE + 4 * VECTORS + 2) as usize;

/// A bad image, and the state of the device around it.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Case {
    /// A forged image under a bootloader with one test before its jump, which some skip must break.
    Control,
    /// An altered LMS image with a corrected digest.
    Forged,
    /// A forged update with a high counter, beside a confirmed good image.
    ForgedUpdate,
    /// The same, marked as confirmed.
    ForgedBesideGood,
    /// The same, with a lower version, so that it is verified only for its counter.
    ForgedSecond,
    /// An altered XMSS signature.
    Xmss,
    /// An image that does not match its digest.
    Digest,
    /// The same, with its genuine signature checked while the image is hashed.
    Overlapped,
    /// An older security counter.
    Rollback,
    /// A revoked key.
    Revoked,
    /// An unknown key.
    Stranger,
    /// A hybrid that is signed by the key it carries, whose hash is not trusted.
    KeyHash,
    /// A hybrid that is signed by the key it carries, whose hash is trusted and revoked.
    KeyHashRevoked,
    /// A hybrid with an altered LMS signature.
    HybridLms,
    /// A hybrid with the ECDSA signature of the image that booted before it.
    HybridEcdsa,
    /// A hybrid without its ECDSA signature.
    HybridNoEcdsa,
}

/// Runs every one of the cases, so that a breach in one hides no other.
pub fn check(kit: &Kit, cases: &[Case]) -> Result<()> {
    let mut failed = Vec::new();
    for &case in cases {
        let scene = match case {
            Case::KeyHash
            | Case::KeyHashRevoked
            | Case::HybridLms
            | Case::HybridEcdsa
            | Case::HybridNoEcdsa => hybrid_scene(kit, case)?,
            _ => plain_scene(kit, case)?,
        };
        println!("{case:?}");
        let breaches = Bench::new(&scene)?.attack()?;
        if case == Case::Control {
            ensure!(!breaches.is_empty(), "no skip broke the control, so this test is blind");
        } else if !breaches.is_empty() {
            println!("  breached by a skip at each of these addresses: {breaches:x?}");
            failed.push(case);
        }
    }
    ensure!(failed.is_empty(), "one skip boots a bad image, or stores its counter, in {failed:?}");
    Ok(())
}

fn plain_scene(kit: &Kit, case: Case) -> Result<Scene> {
    let sign = |slot, key, version, counter: u32| {
        fs::write(kit.path("stand-in.bin"), stand_in(slot))?;
        let address = format!("--rom-fixed={}", map::MPS2.storage + map::SLOTS[slot]);
        let counter = format!("--security-counter={counter}");
        let options = [&address, &counter, "--revoke-key=0"];
        kit.sign_as_told(&kit.path("stand-in.bin"), key, version, &options)
    };
    let earlier = sign(BAD, "second", "2", STORED_COUNTER)?;
    let bad = match case {
        Case::ForgedUpdate | Case::ForgedBesideGood => {
            forge(&sign(BAD, "second", "2", BAD_COUNTER)?, IN_BODY)?
        }
        Case::ForgedSecond => forge(&sign(BAD, "second", "0", BAD_COUNTER)?, IN_BODY)?,
        Case::Xmss => alter_entry(&sign(BAD, "third", "2", BAD_COUNTER)?, tlv::XMSS)?,
        Case::Digest | Case::Overlapped => {
            let mut damaged = earlier.clone();
            damaged[IN_BODY] ^= 1;
            damaged
        }
        Case::Rollback => sign(BAD, "second", "2", STORED_COUNTER - 1)?,
        Case::Revoked => sign(BAD, "first", "2", BAD_COUNTER)?,
        Case::Stranger => sign(BAD, "stranger", "2", BAD_COUNTER)?,
        _ => forge(&earlier, IN_BODY)?,
    };
    // With a higher counter than the ledger's, the good image is verified before the update.
    let good = match case {
        Case::ForgedUpdate => Some(sign(GOOD, "second", "1", STORED_COUNTER + 1)?),
        Case::ForgedBesideGood | Case::ForgedSecond => {
            Some(sign(GOOD, "second", "1", STORED_COUNTER)?)
        }
        _ => None,
    };
    let (build, program) = match case {
        Case::Control => (Build::Mps2Silent, "careless-bootloader"),
        Case::Overlapped => (Build::Overlapping, "overlapping-bootloader"),
        _ => (Build::Mps2Silent, "bootloader"),
    };
    let program = kit.examples(build)?.join(program);
    Ok(Scene { program, earlier, bad, good, is_update: case == Case::ForgedUpdate })
}

fn hybrid_scene(kit: &Kit, case: Case) -> Result<Scene> {
    let signers = Signers::new(kit)?;
    let firmware = &stand_in(BAD);
    let revokes = if case == Case::KeyHashRevoked { 1 << 0 } else { 0 };
    let first = Release { firmware, slot: BAD, version: "2", counter: STORED_COUNTER, revokes };
    let next = Release { counter: BAD_COUNTER, ..first };
    let earlier = signers.add(&signers.classical(first, true)?, "second")?;
    let has_ecdsa = !matches!(case, Case::HybridEcdsa | Case::HybridNoEcdsa);
    let classical = signers.classical(next, has_ecdsa)?;
    let key = match case {
        Case::KeyHash => "stranger",
        Case::KeyHashRevoked => "first",
        _ => "second",
    };
    let signed = signers.add(&classical, key)?;
    let bad = match case {
        Case::HybridLms => alter_entry(&signed, tlv::LMS)?,
        Case::HybridEcdsa => graft_entry(&signed, &earlier, tlv::ECDSA)?,
        _ => signed,
    };
    let program = kit.examples(Build::HybridSilent)?.join("hybrid-bootloader");
    Ok(Scene { program, earlier, bad, good: None, is_update: false })
}

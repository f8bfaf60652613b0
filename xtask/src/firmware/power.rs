//! Cuts the power in every flash operation of an update, and of a device that signs.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hbs_core::{PublicKey, Scheme, SignatureInfo, SoftEngine};

use super::kit::Kit;
use super::map::{self, status};
use super::qemu::{Mps2, Outcome};

/// Which bits of each word a torn operation has changed. One that has changed none leaves what the
/// whole operation before it left.
const TEARS: [u32; 2] = [0x5aa5_3cc6, !0];

/// Calls `life` with a board whose power fails in its first operation, then in its second, and so
/// on, until `life` ends without a cut. Returns the number of operations.
fn for_each_cut(mut life: impl FnMut(&Mps2) -> Result<bool>) -> Result<u32> {
    for operation in 1..1000 {
        for reached in TEARS {
            let device = Mps2::new("power")?;
            device.cut_power(operation, reached)?;
            let context = || format!("power cut in operation {operation}, mask {reached:#x}");
            if !life(&device).with_context(context)? {
                ensure!(operation > 1, "the power was never cut");
                return Ok(operation - 1);
            }
        }
    }
    bail!("the firmware never stops writing")
}

/// From a new device's first boot, through an update, to the boot that raises the counter.
pub fn check_update(kit: &Kit, programs: &Path) -> Result<()> {
    let old = kit.sign(&programs.join("app-a"), "first", "1.0.0", &["--security-counter=1"])?;
    let new = kit.sign(&programs.join("app-b"), "first", "2.0.0", &["--security-counter=2"])?;
    let operations = for_each_cut(|device| {
        device.install(0, &old)?;
        device.write(map::INBOX, &new)?;
        // Full of torn records, so that raising the counter has to erase.
        device.write(map::LEDGER, &[0x7f; 2 * map::PAGE_SIZE as usize])?;
        let mut was_cut = false;
        for _ in 0..3 {
            let outcome = device.boot(kit, programs)?;
            was_cut = outcome.status == status::POWER_CUT;
            if was_cut {
                break;
            }
            outcome.expect(status::DONE, &["confirmed"])?;
        }
        for _ in 0..2 {
            device.cut_power(0, 0)?;
            device.boot(kit, programs)?.expect(status::DONE, &["runs in slot", "confirmed"])?;
        }
        Ok(was_cut)
    })?;
    println!("an update: boots after a power cut in any of its {operations} flash operations");
    Ok(())
}

/// From key generation through two rounds of signing.
pub fn check_signer(kit: &Kit, programs: &Path) -> Result<()> {
    let signer = [programs.join("signer")];
    let mut verified = 0;
    let operations = for_each_cut(|device| {
        device.write(map::SIGNER_SEED, &std::array::from_fn::<u8, 48, _>(|at| at as u8))?;
        let run = || Outcome::of(kit, &mut device.qemu(&signer[0])?, &signer);
        let mut was_cut = false;
        let mut log = String::new();
        for _ in 0..2 {
            let outcome = run()?;
            log += &outcome.log;
            was_cut = outcome.status == status::POWER_CUT;
            if was_cut {
                break;
            }
            outcome.expect(status::DONE, &["signature"])?;
        }
        device.cut_power(0, 0)?;
        let outcome = run()?;
        outcome.expect(status::DONE, &["signature"])?;
        verified += check_signatures(&(log + &outcome.log))?;
        Ok(was_cut)
    })?;
    println!(
        "a device that signs: no index repeats after a power cut in any of its {operations} flash \
         operations ({verified} signatures verified)"
    );
    Ok(())
}

/// Verifies all signatures of one device's log under its first key, and returns their number.
pub fn check_signatures(log: &str) -> Result<usize> {
    let values = |name: &str| -> Result<Vec<Vec<u8>>> {
        let lists = log.lines().filter_map(|line| line.strip_prefix(name));
        lists.map(|list| Ok(hex::decode(list.replace(['[', ']', ',', ' '], ""))?)).collect()
    };
    let key = PublicKey::new(Scheme::Hss, values("public key")?.first().context("no key")?)?;
    let mut indices = HashSet::new();
    for (message, signature) in values("message")?.iter().zip(values("signature")?) {
        key.verifying_key().verify(&mut SoftEngine::new(), message, &signature[..])?;
        let index = SignatureInfo::readings(&signature).next().context("unreadable")?.index;
        ensure!(indices.insert(index), "index {index} signed twice");
    }
    ensure!(!indices.is_empty(), "nothing was signed");
    Ok(indices.len())
}

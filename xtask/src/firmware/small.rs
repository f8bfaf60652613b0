//! The verifier without a panic handler, on three kinds of CPU.

use anyhow::{Context, Result, ensure};

use super::boots::forge;
use super::kit::{CORTEX_M0, CORTEX_M4, Kit, RV32};
use super::map::{self, status};
use super::qemu::{self, Outcome};
use crate::shell::{Run, rust_target};

pub fn check(kit: &Kit) -> Result<()> {
    for (target, machine, board) in [
        (CORTEX_M4, "mps2-an386", map::NRF),
        (CORTEX_M0, "microbit", map::NRF),
        (RV32, "virt", map::VIRT),
    ] {
        rust_target(target)?;
        kit.cargo("build").args(["--release", "-phbs-verifier", "--target", target]).run()?;
        let dir = kit.release_dir(target);
        for key in ["first", "third"] {
            let good = kit.sign(&dir.join("payload"), key, "1.0.0", &[])?;
            let forged = forge(&good, map::HEADER_SIZE as usize - 1)?;
            for program in ["fast", "compact", "any-set"] {
                for (image, status) in [(&good, status::DONE), (&forged, status::REFUSED)] {
                    let mut qemu = qemu::machine(machine, &dir.join(program))?;
                    qemu::preload(kit, &mut qemu, board.storage + map::SLOTS[0], image)?;
                    let outcome = Outcome::of(kit, &mut qemu, &[])?;
                    outcome.expect(status, &[]).context(format!("{program} on {target}"))?;
                }
            }
        }
        println!("{target}: links without a panic; boots LMS and XMSS images, refuses forged ones");
    }

    let mut panicking = kit.cargo("build");
    panicking.args(["--release", "-phbs-verifier", "--bin=compact", "--features=panics"]);
    let errors = String::from_utf8_lossy(&panicking.output()?.stderr).into_owned();
    ensure!(
        errors.contains("undefined symbol: a_panic_is_reachable"),
        "a verifier with a panic in it should not link:\n{errors}"
    );
    Ok(())
}

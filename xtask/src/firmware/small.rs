//! The verifier without a panic handler, and its jump, on each kind of CPU.

use anyhow::{Context, Result, ensure};

use super::boots::forge;
use super::kit::{CORTEX_A, CORTEX_M0, CORTEX_M4, CORTEX_M33, Kit, RV32};
use super::map::{self, status};
use super::qemu::{self, Outcome};
use crate::shell::{Run, rust_target};

pub fn check(kit: &Kit) -> Result<()> {
    for (target, machine, board, programs) in [
        (CORTEX_M4, "mps2-an386", map::NRF, &["fast", "compact", "any-set"][..]),
        (CORTEX_M0, "microbit", map::NRF, &["fast", "process-stack", "any-set"]),
        (CORTEX_M33, "mps2-an505", map::AN505, &["process-stack"]),
        (CORTEX_A, qemu::ARM_VIRT, map::ARM_VIRT, &["compact"]),
        (RV32, "virt", map::VIRT, &["fast", "compact", "any-set"]),
    ] {
        rust_target(target)?;
        let mut build = kit.cargo("build");
        build.args(["--release", "-phbs-verifier", "--target", target, "--bin=payload"]);
        build.args(programs.iter().map(|program| format!("--bin={program}"))).run()?;
        let dir = kit.release_dir(target);
        for key in ["first", "third"] {
            let good = kit.sign(&dir.join("payload"), key, "1.0.0", &[])?;
            let forged = forge(&good, map::HEADER_SIZE as usize - 1)?;
            for program in programs {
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

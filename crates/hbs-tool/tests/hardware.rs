//! `hbs emu`, `hbs selftest` and the accelerator as an `--engine`.

#[allow(dead_code, reason = "the tests of keys use the rest")]
#[path = "keys/site.rs"]
mod site;

use site::Site;

#[test]
fn emu_reports_cycles_and_null_for_what_the_hardware_lacks() {
    let site = Site::new();
    let full = site.json("emu --params 5/2 --cores 3 --chains 2");
    assert_eq!((full["cores"].as_u64(), full["chains"].as_u64()), (Some(3), Some(2)));
    let cycles = ["verify", "sign", "keygen"].map(|name| full["cycles"][name].as_u64().unwrap());
    assert!(cycles[0] > 0 && cycles.is_sorted(), "{full}");

    for flags in ["--preset verifier", "--cores 1 --no-signing"] {
        let cycles = &site.json(&format!("emu --params 5/2 {flags}"))["cycles"];
        assert!(
            cycles["keygen"].is_null() && cycles["sign"].is_null() && cycles["verify"].is_u64()
        );
    }
    site.write("my.sv", hbs_emu::Hardware::new(3, 2).to_parameter_file());
    assert_eq!(site.json("emu --params 5/2 --config my.sv"), full);
    // As PowerShell saves it.
    let text = format!("\u{feff}{}", hbs_emu::Hardware::new(3, 2).to_parameter_file());
    site.write("wide.sv", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(site.json("emu --params 5/2 --config wide.sv"), full);
}

#[test]
fn emu_names_what_is_wrong() {
    let site = Site::new();
    site.write("huge.sv", vec![b' '; 70_000]);
    for (flags, cause) in [
        ("5/4 --cores 2 --chains 3", "choose from 1 to 2"),
        ("5/4 --cores 65", "choose from 1 to 64"),
        ("5/4 --preset fast --cores 2", "cannot be used with"),
        ("5/4 --schemes xmss", "without LMS"),
        ("XMSS-SHA2_10_256 --schemes lms", "without XMSS"),
        ("XMSS-SHA2_10_512", "no core for SHA-512"),
        ("10/4 --max-height 5", "up to height 5"),
        ("20/4 --lifetime", "65,536 signatures"),
        ("5/4 --config absent.sv", "absent.sv"),
        ("5/4 --config huge.sv", "larger than 64 KiB"),
        ("5/4 --config m", "line 1"),
    ] {
        site.says(&format!("emu --params {flags}"), 2, cause);
    }
}

#[test]
fn files_are_signed_and_verified_on_the_emulator() {
    let site = Site::new();
    site.says("keygen --params 5/4,5/2 --out k --engine emu:4x3", 0, "cycles");
    site.says("sign --key k.key m --engine emu", 0, "cycles");
    site.ok("verify --pub k.pub m --engine soft");
    site.says("verify --pub k.pub m --engine emu:verifier", 0, "cycles");
    site.write("m", "altered");
    site.says("verify --pub k.pub m --engine emu:8x7", 1, "");

    let before = site.remaining("k.key");
    site.says("sign --key k.key m --engine emu:verifier", 2, "verify only");
    assert_eq!(site.remaining("k.key"), before);
}

#[test]
fn selftest_checks_all_that_the_hardware_has() {
    let site = Site::new();
    for (engine, checks) in [("emu:4x4", 13), ("emu:verifier", 6), ("emu:2x2,keccak", 13)] {
        let report = site.json(&format!("selftest --engine {engine}"));
        assert_eq!(report["passed"], true);
        assert_eq!(report["checks"].as_array().unwrap().len(), checks);
    }
}

#[test]
fn a_bad_engine_is_named() {
    let site = Site::new();
    for (engine, cause) in [
        ("soft", "is no accelerator"),
        ("emu:8", "such as 8x7"),
        ("emu:2x2,md5", "sha256 or keccak"),
        ("emu:2x3", "choose from 1 to 2"),
        ("probe:riscv", "probe:riscv@0x"),
        ("probe:riscv@0x3", "aligned"),
        #[cfg(target_os = "linux")]
        ("uio:m", "no UIO device"),
    ] {
        site.says(&format!("selftest --engine {engine}"), 2, cause);
    }
}

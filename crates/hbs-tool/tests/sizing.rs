//! `hbs size`, `hbs params` and `hbs emu --trace`.

#[allow(dead_code, reason = "the tests of keys use the rest")]
#[path = "keys/site.rs"]
mod site;

use hbs_emu::measure::grouped;
use serde_json::{Value, json};
use site::Site;

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn flags(candidate: &Value) -> String {
    let words = candidate["hardware"].as_array().unwrap().iter();
    words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_choice_is_the_smallest_in_time_and_emu_agrees() {
    let site = Site::new();
    let answer = site.json("size --params 5/4 --verify-within 400 us --clock 50 MHz --out my.sv");
    let best = &answer["best"];
    assert_eq!(
        answer["limits"]["cycles"],
        json!({ "verify": 20_000, "sign": null, "keygen": null })
    );
    assert!(number(&best["worst_cycles"]) <= 20_000 && number(&best["ff"]) > 0);
    assert!(flags(best).ends_with("--schemes lms --verify-only"));
    let candidates = answer["candidates"].as_array().unwrap();
    let plain = candidates.iter().filter(|one| one["lanes"] == false);
    assert_eq!(plain.count(), 16 * 17 / 2);
    for other in candidates {
        let in_time = number(&other["worst_cycles"]) <= 20_000;
        assert_eq!(other["fits"], in_time);
        assert!(!in_time || number(&other["lut"]) >= number(&best["lut"]));
    }
    for hardware in ["--config my.sv".into(), flags(best)] {
        let emulated = site.json(&format!("emu --params 5/4 {hardware}"));
        assert_eq!(emulated["worst_case"]["verify"], best["worst_cycles"]);
        assert_eq!(emulated["cores"], best["cores"]);
    }
}

#[test]
fn a_deadline_for_signing_brings_in_the_signer() {
    let site = Site::new();
    for params in ["5/4", "LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W4"] {
        let best =
            &site.json(&format!("size --params {params} --sign-within 1ms --max-cores 4"))["best"];
        let emulated = &site.json(&format!("emu --params {params} {}", flags(best)))["worst_case"];
        assert_eq!(emulated["keygen"], best["operations"]["keygen"]["worst_cycles"]);
        assert!((number(&emulated["sign"])..=100_000).contains(&number(&best["worst_cycles"])));
    }
}

#[test]
fn what_is_extrapolated_is_marked() {
    let site = Site::new();
    for params in ["25/4", "XMSS-SHA2_20_192", "10/4,5/8", "XMSSMT-SHA2_60/12_256"] {
        let question = format!("size --params {params} --max-cores 1");
        let operations = &site.json(&question)["best"]["operations"];
        let marks = ["verify", "sign", "keygen"].map(|name| &operations[name]["extrapolated"]);
        assert_eq!(marks, [false, true, true], "{params}");
        assert!(text(site.ok(&question).stdout).contains("~ is extrapolated"));
    }
}

#[test]
fn where_nothing_fits_it_says_which_limit_binds_and_writes_no_parameters() {
    let site = Site::new();
    site.write("old.sv", "older");
    for (limits, binds, advice) in [
        ("--max-luts 1k", "the budget of LUTs binds", "The smallest is 1x1"),
        ("--verify-within 1us", "the deadline for verification binds", "--max-cores goes to 64"),
        ("--verify-within 1ms --image-size 256KiB", "deadline", "Hashing the image alone"),
        ("--verify-within 150us --fpga xc7s6", "LUTs", "The smallest that is in time"),
        ("--signer --max-cores 1 --fpga xc7s6", "block RAMs bind", "xc7s6"),
    ] {
        let question = format!("size --params 5/4 {limits} --out old.sv");
        let said = text(site.says(&question, 1, binds).stdout);
        assert!(said.contains("Nothing fits") && said.contains(advice), "{said}");
        let answer = site.says(&format!("{question} --json"), 1, "not written").stdout;
        let answer: Value = serde_json::from_slice(&answer).unwrap();
        assert!(answer["best"].is_null() && answer["nearest"]["misses"][0].is_string());
    }
    assert_eq!(site.read("old.sv"), b"older");
}

#[test]
fn the_clock_that_it_advises_is_enough() {
    let site = Site::new();
    let question = "size --params 10/4 --verify-within 50us --max-luts 6k";
    let said = text(site.says(question, 1, "").stdout);
    let clock = said.split("would be in time at ").nth(1).unwrap().split(".\n").next().unwrap();
    site.ok(&format!("{question} --clock {clock}"));
}

#[test]
fn software_is_held_against_the_deadline_too() {
    let site = Site::new();
    for (question, verdict) in [
        ("10/4 --verify-within 1s", "may need no accelerator"),
        ("10/4 --verify-within 2ms", "too slow"),
        ("XMSS-SHAKE256_10_256 --verify-only", "only SHA-256 has been measured"),
    ] {
        let said = text(site.ok(&format!("size --max-cores 1 --params {question}")).stdout);
        assert!(said.contains(verdict), "{said}");
    }
}

#[test]
fn software_is_recommended_only_where_it_meets_every_deadline() {
    let site = Site::new();
    for (limits, suffices) in [
        ("--verify-within 1s", true),
        ("--verify-within 1s --sign-within 10ms", false),
        ("--max-luts 8k", false),
    ] {
        let question = format!("size --params 5/4 --max-cores 1 {limits}");
        assert_eq!(site.json(&question)["software_suffices"], suffices);
        assert_eq!(text(site.ok(&question).stdout).contains("Recommended: software"), suffices);
    }
}

#[test]
fn a_slow_memory_sets_the_pace_and_the_verdict_says_so() {
    let site = Site::new();
    let question = "size --params 10/4 --max-cores 2 --image-size 2MiB --verify-within 50ms";
    let ideal = text(site.ok(question).stdout);
    assert!(ideal.contains("Assumed: a memory without wait states") && !ideal.contains("pace"));
    let fast = site.json(&format!("{question} --memory-rate 200MB/s --memory-latency 50ns"));
    assert_eq!(
        fast["memory"],
        json!({ "bytes_per_second": 2e8, "latency_cycles": 5, "sets_the_pace": false })
    );

    let said = text(site.says(&format!("{question} --memory-rate 12.5 MB/s"), 1, "").stdout);
    for part in ["a memory of 12.5 MB/s", "The memory sets the pace", "~168 ms"] {
        assert!(said.contains(part), "{said}");
    }
    assert!(!said.contains("would be in time at"), "{said}");
}

#[test]
fn an_ecp5_is_sized_in_its_own_luts() {
    let site = Site::new();
    let question = "size --params 10/4 --max-cores 2 --report r.html --fpga";
    let xilinx = site.json(&format!("{question} xc7a35t"));
    let lattice = site.json(&format!("{question} LFE5U-25F-6BG381C"));
    assert_eq!([&xilinx["fabric"], &lattice["fabric"]], ["xc7", "ecp5"]);
    assert_eq!([&lattice["limits"]["lut"], &lattice["limits"]["ff"]], [24_288; 2]);
    assert!(2 * number(&lattice["best"]["lut"]) > 3 * number(&xilinx["best"]["lut"]));
    let page = text(site.read("r.html"));
    assert!(page.contains("Lattice ECP5") && !page.contains("Thoma et al.: mean"));
}

#[test]
fn a_clock_that_was_never_closed_gets_a_warning() {
    let site = Site::new();
    let question = "size --params 5/4 --max-cores 1 --verify-only --clock";
    site.says(&format!("{question} 2GHz"), 0, "the highest clock at which we have closed timing");
    assert!(site.ok(&format!("{question} 100MHz")).stderr.is_empty());
}

#[test]
fn the_papers_table_compares_like_with_like() {
    let site = Site::new();
    let page = |flags: &str| {
        site.ok(&format!("size --params 10/4 --max-cores 5 --verify-only --report r.html {flags}"));
        text(site.read("r.html"))
    };
    let signers = site.json("size --params 5/1 --max-cores 5 --bds-k 2");
    let mut signers = signers["candidates"].as_array().unwrap().iter();
    let luts = number(
        &signers
            .find(|one| one["cores"] == 5 && one["chains"] == 4 && one["lanes"] == false)
            .unwrap()["lut"],
    );
    let alike = page("");
    let row = format!("5x4 with signer</td><td>22,033</td><td>{}</td>", grouped(luts));
    assert!(alike.contains(&row) && alike.contains("their mean"));
    assert!(!page("--image-size 1KiB").contains("their mean"));
}

#[test]
fn bad_questions_are_refused_and_no_key_is_overwritten() {
    let site = Site::with_key("5/1");
    let key = site.read("k.key");
    for (flags, cause) in [
        ("5/4 --verify-within 2", "no unit; write it like 2ms"),
        ("5/4 --sign-within 2m", "milliseconds or minutes"),
        ("5/4 --clock 100", "write it like 100MHz"),
        ("5/4 --image-size 256k", "write it like 256KiB"),
        ("5/4 --image-size 5GiB", "4 GiB"),
        ("5/4 --max-luts 8m", "write it like 8000"),
        ("5/4 --verify-within 1ns", "shorter than a cycle"),
        ("5/4 --fpga xczu3eg", "give a number of LUTs"),
        ("5/4 --fpga ice40up5k", "the ECP5's count is the nearest guide"),
        ("5/4 --fpga LFE5U-250F", "LFE5U-25F"),
        ("5/4 --memory-rate 100Mb/s", "write it like 12.5MB/s"),
        ("5/4 --memory-rate 1MB/s", "would time out"),
        ("5/4 --memory-latency 1s", "would time out"),
        ("5/4 --memory-rate 50MB/s --transport spi", "--transport dma"),
        ("5/4 --max-cores 4000000000", "1 to 64"),
        ("5/4 --bds-k 9", "choose from 2 to 8"),
        ("5/4 --schemes xmss", "leaves out the scheme"),
        ("5/4 --verify-only --sign-within 1s", "cannot be used with"),
        ("XMSS-SHA2_10_512", "no hash core serves"),
        ("5/4 --out k.key", "signing key"),
        ("5/4 --report k.key", "signing key"),
        ("5/4 --out m", "is not a parameter file"),
        ("5/4 --report m", "is not a report"),
        ("5/4 --out a --report ./a", "would overwrite"),
        ("5/4 --out -", "name a file"),
        ("5/4 --report absent/a.html", "absent"),
    ] {
        site.says(&format!("size --params {flags}"), 2, cause);
    }
    site.says("emu --params 5/1 --trace m", 2, "is not a trace");
    site.says("emu --params 5/1 --trace k.key", 2, "signing key");
    assert_eq!(site.read("k.key"), key);
}

#[test]
fn the_report_stands_alone_and_has_each_picture() {
    let site = Site::new();
    site.ok("size --params 10/4 --max-cores 2 --report all.html");
    site.says("size --params 10/4 --max-cores 20 --verify-within 1us --report miss.html", 1, "");
    site.ok("size --params 15/8 --max-cores 1 --verify-only --report one.html");
    for (name, pictures, has_paper) in
        [("all.html", 10, true), ("miss.html", 4, true), ("one.html", 4, false)]
    {
        let page = text(site.read(name));
        assert_eq!(page.matches("<svg").count(), pictures);
        assert_eq!(page.contains("Thoma et al.: mean"), has_paper);
        for absent in ["<script", "href=", "src=", "url(", "NaN", "inf\""] {
            assert!(!page.contains(absent), "{name} has {absent}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_file_name_stays_text_in_the_report_and_out_of_the_rtl() {
    let site = Site::new();
    let name = "<img src=x onerror=\"f()\">&\nendpackage $(x).sv";
    let question = "size --params 5/4 --max-cores 1 --verify-only --report r.html --out";
    site.ok(&format!("{question} plain.sv"));
    site::expect(site.hbs(question).arg(name), 0, "");
    assert_eq!(site.read(name), site.read("plain.sv"));
    let page = text(site.read("r.html"));
    assert!(
        page.contains("'&lt;img src=x onerror=&quot;f()&quot;&gt;&amp;\n")
            && !page.contains("<img")
    );
}

#[test]
fn params_lists_and_compares() {
    let site = Site::new();
    let count =
        |filter: &str| site.json(&format!("params {filter}"))["sets"].as_array().unwrap().len();
    assert_eq!(["", "--cnsa", "--scheme xmss --hash sha512"].map(count), [157, 92, 11]);
    let sets = &site.json("params 10/4 10/4,5/8 XMSS-SHAKE_10_256")["sets"];
    let column = |name: &str| json!([sets[0][name], sets[1][name], sets[2][name]]);
    assert_eq!(column("capacity"), json!([1024, 32_768, 1024]));
    assert_eq!(column("signature_bytes"), json!([2512, 3860, 2500]));
    assert_eq!(column("public_key_bytes"), json!([60, 60, 68]));
    assert_eq!(column("sp_800_208"), json!([true, true, false]));
    assert_eq!(column("cnsa_2"), json!([true, false, false]));
    assert_eq!(sets[0]["hash_blocks"]["keygen"], 1_135_614);
    let larger_k = &site.json("params 10/4 --bds-k 8")["sets"][0];
    assert!(number(&larger_k["bds_bytes"]) > number(&sets[0]["bds_bytes"]));
    site.says("params --scheme lms --hash sha512", 1, "no set passes");
}

#[test]
fn params_recommends_the_least_key_that_lasts_twice_over() {
    let site = Site::new();
    for (need, set) in [
        ("0.1 --years 10", "10/4"),
        ("1 --years 2", "15/4"),
        ("20 --years 15", "20/4"),
        ("1k --years 10", "15/4,10/4"),
        ("1M --years 10", "20/4,15/4"),
        ("1k --years 10 --cnsa", "LMS_SHA256_M24_H25/LMOTS_SHA256_N24_W4"),
        ("1 --years 10 --scheme xmss", "XMSS-SHA2_16_256"),
        ("1k --years 10 --scheme xmss", "XMSSMT-SHA2_40/4_256"),
        ("1 --years 1 5/8 15/8 10/8", "10/8"),
    ] {
        let answer = site.json(&format!("params --signatures-per-day {need}"));
        assert_eq!(answer["recommended"]["params"], hbs_core::Params::named(set).to_string());
    }
    site.says("params --signatures-per-day 1M --years 1 --cnsa", 1, "use several keys");
    site.says("params --signatures-per-day 5", 2, "--years");
    site.says("params --signatures-per-day 0 --years 1", 2, "zero");
}

#[test]
fn a_trace_changes_no_cycle() {
    let site = Site::new();
    let question = "emu --params 5/2 --cores 3 --chains 2";
    assert_eq!(site.json(&format!("{question} --trace t.vcd")), site.json(question));
    let trace = site.read("t.vcd");
    let mut parser = vcd::Parser::new(&trace[..]);
    let job = parser.parse_header().unwrap().find_var(&["hash_bus", "job"]).unwrap().code;
    let starts = vcd::Command::ChangeScalar(job, vcd::Value::V1);
    // Key generation alone has 32 leaves of 133 chains.
    assert!(parser.filter(|command| *command.as_ref().unwrap() == starts).count() > 32 * 133);

    site.says("emu --params XMSS-SHA2_10_512 --trace t.vcd", 2, "no core");
    assert_eq!(site.read("t.vcd"), trace);
    #[cfg(target_os = "linux")]
    site.says(&format!("{question} --trace /dev/full"), 2, "cannot write /dev/full");
}

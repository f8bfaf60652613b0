//! Parameter files and the names of configurations.

use hbs_emu::{ConfigError, Hardware, Preset};

const FIXTURE: &str = include_str!("fixtures/config-v1.sv");

#[test]
fn a_version_1_file_is_read_and_written_again() {
    let hardware = Hardware::from_parameter_file(FIXTURE).unwrap();
    assert_eq!(format!("// {hardware}"), FIXTURE.lines().next().unwrap());
    assert_eq!(Hardware::from_parameter_file(&hardware.to_parameter_file()), Ok(hardware));
    let joined = FIXTURE.replace("pkg;\n", "pkg;").replace("package ", "package\t");
    assert_eq!(Hardware::from_parameter_file(&joined), Ok(hardware));
    let from_windows = format!("\u{feff}{}", FIXTURE.replace('\n', "\r\n"));
    assert_eq!(Hardware::from_parameter_file(&from_windows), Ok(hardware));
    assert_eq!(Hardware::from_parameter_file(&FIXTURE.replace('\n', "\r")), Ok(hardware));
}

#[test]
fn a_version_2_file_is_read_and_written_again() {
    let fixture = include_str!("fixtures/config-v2.sv");
    let mut hardware = Hardware::new(5, 4);
    hardware.image_core = true;
    hardware.lanes = true;
    assert_eq!(Hardware::from_parameter_file(fixture), Ok(hardware));
    assert_eq!(hardware.to_parameter_file(), fixture);

    for (from, to, cause) in [
        ("DMA = 1", "DMA = 0", "the image core needs"),
        ("CHAINS = 4", "CHAINS = 3", "groups of 4"),
        ("CORES = 5", "CORES = 4", "more cores than chains"),
    ] {
        let error = Hardware::from_parameter_file(&fixture.replace(from, to)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn keccak_lanes_form_the_largest_equal_groups_or_are_refused() {
    let preset = Hardware::preset(Preset::Keccak);
    let with = |cores, chains| {
        let mut hardware = preset;
        (hardware.cores, hardware.chains) = (cores, chains);
        hardware
    };
    for (chains, group) in [(2, 2), (6, 3), (24, 4), (39, 13), (50, 25), (63, 9)] {
        assert_eq!(with(64, chains).check(), Ok(()));
        assert_eq!(with(64, chains).lanes_in_group(), Some(group));
    }
    let mut with_xmss = preset;
    with_xmss.xmss = true;
    for hardware in [with(2, 1), with(12, 11), with(50, 50), with_xmss] {
        assert_eq!(hardware.check(), Err(ConfigError::KeccakLanes), "{hardware}");
    }
}

#[test]
fn a_bad_file_gets_its_cause_named() {
    for (from, to, cause) in [
        ("CORES = 5", "CORES = five", "line 3: write it like"),
        ("CORES = 5", "CORES = 3", "the number of chains is 4; choose from 1 to 3"),
        ("CORES = 5", "CORES = 99999999999", "line 3"),
        ("localparam int unsigned CORES", ": localparam CORES", "line 3: write it like"),
        ("CHAINS", "CORES", "CORES is set twice"),
        ("CHAINS", "PORTS", "no parameter \"PORTS\""),
        ("XMSS = 1", "XMSS = 0", "neither LMS nor XMSS"),
        ("XMSS = 1", "XMSS = 2", "XMSS takes 0 or 1"),
        ("VERSION = 1", "VERSION = 3", "needs a newer hbs"),
        (FIXTURE, "", "no `localparam` line"),
    ] {
        let error = Hardware::from_parameter_file(&FIXTURE.replace(from, to)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn names_are_sizes_or_presets() {
    assert_eq!("8X7".parse(), Ok(Hardware::new(8, 7)));
    assert_eq!("Fast".parse(), Ok(Hardware::preset(Preset::Fast)));
    for name in ["", "8", "8x", "x7", "8x7x1", "-1x1"] {
        assert_eq!(name.parse::<Hardware>(), Err(ConfigError::Name(name.into())));
    }
    for name in ["0x0", "65x1", "2x3"] {
        assert!(matches!(name.parse::<Hardware>(), Err(ConfigError::Range { .. })));
    }
}

use hbs_emu::{Hardware, Preset};
use hbs_hal::regs::{self, Fault, Opcode, control, status};

use crate::bench::{Bench, Key, LMS, VARIANT, bytes};

fn ready(hardware: Hardware) -> Bench {
    let mut bench = Bench::new(hardware);
    bench.set_key(&Key::new(LMS));
    bench.set(&[(regs::COUNT, 1), (regs::DATA_LEN, 64)]);
    bench
}

fn leaf_zero(bench: &mut Bench) -> Vec<u8> {
    bench.set_key(&Key::new(LMS));
    bench.set(&[(regs::COUNT, 0), (regs::LEAF, 0), (regs::FLOOR, 0)]);
    bench.plain(Opcode::Subtree).unwrap()
}

#[test]
fn a_bad_operand_names_its_fault_and_leaves_the_device_usable() {
    use {Fault::*, Opcode::*};
    let expected = leaf_zero(&mut ready(Hardware::new(2, 1)));
    let cases = [
        (Verify, regs::SCHEME, 2, Parameters),
        (Verify, regs::N, 28, Parameters),
        (Verify, regs::W, 3, Parameters),
        (Verify, regs::HEIGHT, 0, Parameters),
        (Verify, regs::HEIGHT, 26, Parameters),
        (Verify, regs::LEAF, 32, Operand),
        (Verify, regs::RANDOMIZER_ADDR, 8, Address),
        (Hash, regs::DATA_LEN, 0, Length),
        (Hash, regs::DATA_LEN, 65, Length),
        (Hash, regs::DATA_LEN, 1 << 28, Length),
        (Chains, regs::COUNT, 0, Length),
        (Chains, regs::COUNT, 266, Length),
        (Leaves, regs::COUNT, 65_536, Length),
        (Subtree, regs::COUNT, 6, Length),
        (Subtree, regs::FLOOR, 2, Length),
        (Subtree, regs::LEAF, 1, Operand),
        (LoadKey, regs::LEAF, 33, Operand),
        (Sign, regs::LEAF, 0, NoKey),
    ];
    for (opcode, operand, value, fault) in cases {
        let mut bench = ready(Hardware::new(2, 1));
        bench.set(&[(operand, value)]);
        assert_eq!(bench.plain(opcode), Err(fault), "{opcode:?} with {value} at {operand:#x}");
        assert_eq!(leaf_zero(&mut bench), expected);
    }
}

#[test]
fn a_chain_must_exist_and_run_forwards() {
    let mut bench = ready(Hardware::new(1, 1));
    for (descriptor, variant) in
        [([0, 67, 0, 1], 0), ([0xff, 0xfc, 0, 0], VARIANT), ([0, 0, 2, 1], 0), ([0, 0, 0, 16], 0)]
    {
        let input = [&descriptor[..], &[0; 32]].concat();
        let result = bench.run(Opcode::Chains as u32 | variant, &[(regs::DATA_ADDR, &input)]);
        assert_eq!(result, Err(Fault::Operand), "{descriptor:?}");
    }
}

#[test]
fn a_build_refuses_what_it_lacks() {
    let mut verifier = ready(Hardware::preset(Preset::Verifier));
    let signers_and_unused = (4..16).filter(|&code| code != Opcode::Joins as u32);
    for code in signers_and_unused.chain([0, Opcode::Chains as u32 | VARIANT]) {
        assert_eq!(verifier.run(code, &[]), Err(Fault::Command), "{code}");
    }
    let [mut xmss, mut low] = [Hardware::new(1, 1); 2];
    xmss.lms = false;
    low.max_height = 5;
    for hardware in [xmss, low] {
        let mut bench = ready(hardware);
        bench.set(&[(regs::HEIGHT, 6)]);
        assert_eq!(bench.plain(Opcode::Subtree), Err(Fault::Parameters));
    }
}

#[test]
fn a_build_without_dma_refuses_the_dma_bit_and_goes_on() {
    let mut hardware = Hardware::new(1, 1);
    hardware.dma = false;
    let mut bench = ready(hardware);
    assert!(regs::caps::NO_DMA.is_set(bench.device.read(regs::CAPS)));
    let block = [(regs::DATA_ADDR, &[7; 64][..])];
    assert_eq!(bench.run(Opcode::Hash as u32, &block), Err(Fault::NoDma));

    let mut with_dma = ready(Hardware::new(1, 1));
    assert!(!regs::caps::NO_DMA.is_set(with_dma.device.read(regs::CAPS)));
    let expected = with_dma.run(Opcode::Hash as u32, &block).unwrap();
    bench.dma = false;
    assert_eq!(bench.run(Opcode::Hash as u32, &block), Ok(expected));
}

#[test]
fn dma_does_not_wrap_around() {
    let mut bench = ready(Hardware::new(1, 1));
    bench.device.memory_mut().strings = vec![(u32::MAX - 63, bytes(64, 0)), (0, bytes(64, 0))];
    for (address, fault) in [(u32::MAX - 63, None), (u32::MAX - 62, Some(Fault::Address))] {
        bench.set(&[(regs::DATA_ADDR, address), (regs::COMMAND, Opcode::Hash as u32 | 1 << 4)]);
        assert_eq!(bench.finish(Vec::new()).err(), fault);
    }
}

#[test]
fn an_abort_in_any_cycle_leaves_the_device_usable() {
    let mut bench = ready(Hardware::new(3, 2));
    bench.device.memory_mut().slow = true;
    let expected = leaf_zero(&mut bench);
    let values = bytes(67 * 32, 0);
    for cycles in (0..400).chain((400..9000).step_by(61)) {
        bench.start(Opcode::Verify as u32 | VARIANT, &[(regs::OTS_ADDR, &values)]);
        bench.device.run(cycles);
        bench.set(&[(regs::CONTROL, control::STOP.put(1))]);
        assert_eq!(bench.finish(Vec::new()), Err(Fault::Aborted));
        assert_eq!(leaf_zero(&mut bench), expected, "after {cycles} cycles");
    }
}

#[test]
fn a_dropped_access_is_flagged() {
    let mut bench = ready(Hardware::new(1, 1));
    bench.start(Opcode::Subtree as u32, &[]);
    for offset in [regs::COMMAND, regs::SEED, regs::DATA_IN] {
        bench.set(&[(regs::CONTROL, control::ACKNOWLEDGE.put(1))]);
        assert!(!status::MISUSE.is_set(bench.device.read(regs::STATUS)));
        bench.set(&[(offset, 1)]);
        assert!(status::MISUSE.is_set(bench.device.read(regs::STATUS)));
    }
    assert_eq!(bench.finish(Vec::new()), ready(Hardware::new(1, 1)).plain(Opcode::Subtree));
}

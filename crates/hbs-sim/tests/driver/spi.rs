//! The SPI transport, on the emulator's front end and on the RTL's.

use std::cell::RefCell;
use std::convert::Infallible;

use embedded_hal::delay::DelayNs;
use embedded_hal::digital::{self, InputPin};
use embedded_hal::spi::{self, Operation, SpiDevice};
use hbs_core::VerifyError;
use hbs_emu::Hardware;
use hbs_emu::bench::{Model, Ram, Random, SpiPort};
use hbs_emu::device::Device;
use hbs_hal::transport::spi::{self as transport, Spi};
use hbs_hal::{Accelerator, Error, Transport, regs};
#[cfg(feature = "rtl")]
use hbs_sim::{Design, RtlSpi};

use crate::suite::{self, SIGNED};

const HARDWARE: Hardware = Hardware::new(1, 1);

/// An FPGA with its SPI pins, its interrupt pin and a clock of 100 MHz.
pub trait Fpga: SpiDevice<Error = Infallible> {
    fn run(&mut self, cycles: u64);
    fn irq(&mut self) -> bool;
}

impl Fpga for SpiPort<Device<Ram>> {
    fn run(&mut self, cycles: u64) {
        Model::run(self.model_mut(), cycles);
    }

    fn irq(&mut self) -> bool {
        self.model_mut().irq()
    }
}

#[cfg(feature = "rtl")]
impl Fpga for RtlSpi {
    fn run(&mut self, cycles: u64) {
        RtlSpi::run(self, cycles);
    }

    fn irq(&mut self) -> bool {
        RtlSpi::irq(self)
    }
}

/// The host's side of the wires: its SPI device, its input pin and its timer.
struct Wire<'a, F>(&'a RefCell<F>);

impl<F> spi::ErrorType for Wire<'_, F> {
    type Error = Infallible;
}

impl<F: Fpga> SpiDevice for Wire<'_, F> {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        self.0.borrow_mut().transaction(operations)
    }
}

impl<F> digital::ErrorType for Wire<'_, F> {
    type Error = Infallible;
}

impl<F: Fpga> InputPin for Wire<'_, F> {
    fn is_high(&mut self) -> Result<bool, Infallible> {
        Ok(self.0.borrow_mut().irq())
    }

    fn is_low(&mut self) -> Result<bool, Infallible> {
        self.is_high().map(|high| !high)
    }
}

impl<F: Fpga> DelayNs for Wire<'_, F> {
    fn delay_ns(&mut self, ns: u32) {
        self.0.borrow_mut().run(ns.div_ceil(10).into());
    }
}

fn suite_with_the_pin(fpga: impl Fpga, effort: u32) {
    let fpga = &RefCell::new(fpga);
    suite::run(Spi::new(Wire(fpga)).with_interrupt(Wire(fpga), Wire(fpga), 100), &HARDWARE, effort);
}

pub fn emulated() -> SpiPort<Device<Ram>> {
    SpiPort::new(HARDWARE.device().unwrap())
}

#[cfg(feature = "rtl")]
pub fn simulated() -> RtlSpi {
    RtlSpi::new(&Design::new("hbs_spi", &HARDWARE).unwrap()).unwrap()
}

#[test]
fn suite_polled() {
    suite::run(Spi::new(emulated()), &HARDWARE, 4);
}

#[test]
fn suite_with_an_interrupt_pin() {
    suite_with_the_pin(emulated(), 4);
}

#[test]
#[cfg(feature = "rtl")]
fn rtl_suite() {
    suite_with_the_pin(simulated(), 2);
}

#[test]
#[cfg(feature = "rtl")]
fn rtl_takes_slow_and_lopsided_clocks() {
    for halves in [(4, 9), (4, 2), (7, 5)] {
        let mut fpga = simulated();
        fpga.halves = halves;
        fpga.select_setup = 2;
        SIGNED[0].verify(&mut Accelerator::new(Spi::new(fpga)).unwrap()).unwrap();
    }
}

/// Sends each frame as one full-duplex transfer through `link`.
pub struct Frames<F>(pub F);

impl<F> spi::ErrorType for Frames<F> {
    type Error = Infallible;
}

impl<F: FnMut(&mut [u8])> SpiDevice for Frames<F> {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let mut frame = Vec::new();
        for operation in &*operations {
            match operation {
                Operation::Write(bytes) => frame.extend(*bytes),
                // embedded-hal leaves open what a read sends.
                Operation::Read(bytes) => frame.extend(bytes.iter().map(|_| 0xC3)),
                _ => unreachable!("the transport only reads and writes"),
            }
        }
        self.0(&mut frame);
        let mut rest = &frame[..];
        for operation in operations {
            match operation {
                Operation::Write(bytes) => rest = &rest[bytes.len()..],
                Operation::Read(bytes) => {
                    bytes.copy_from_slice(rest.split_off(..bytes.len()).unwrap())
                }
                _ => {}
            }
        }
        Ok(())
    }
}

#[test]
fn a_flipped_bit_on_either_wire_is_an_error_or_harmless() {
    let countdown = std::cell::Cell::new(-1);
    let mut random = Random(7);
    let mut fpga = emulated();
    let link = Frames(|frame: &mut [u8]| {
        let hit = countdown.replace(countdown.get() - 1) == 0;
        let at = random.below(frame.len() as u32) as usize;
        let bit = u8::from(hit) << random.below(8);
        let outbound = random.below(2) == 0;
        frame[at] ^= if outbound { bit } else { 0 };
        fpga.transfer_in_place(frame).unwrap();
        frame[at] ^= if outbound { 0 } else { bit };
    });
    let mut driver = Accelerator::new(Spi::new(link)).unwrap();
    let mut caught = 0;
    for frame in 0..120 {
        countdown.set(frame % 60);
        match SIGNED[0].verify(&mut driver) {
            Err(VerifyError::Engine(Error::Transport(transport::Error::Check))) => caught += 1,
            outcome => outcome.unwrap(),
        }
    }
    assert!(caught > 40, "only {caught} flips were caught");
}

fn config(fpga: &mut impl Fpga) -> u32 {
    let mut word = [0];
    Spi::new(fpga).read(regs::CONFIG, &mut word).unwrap();
    word[0]
}

/// A frame that writes 7 to each of `words` registers.
fn sevens(offset: u16, words: u8) -> Vec<u8> {
    let [high, low] = offset.to_be_bytes();
    let header = [0x50 | high, low, words - 1];
    [&header[..], &7u32.to_le_bytes().repeat(words.into()), &[0, 0]].concat()
}

fn no_other_offset_reaches_a_register(mut fpga: impl Fpga) {
    let aliases = [0xE00, 0x800, 0x400, 0x200, 1, 2].map(|bit| sevens(regs::CONFIG | bit, 1));
    let wraps_around = sevens(0x1FC, 4);
    for mut frame in aliases.into_iter().chain([wraps_around]) {
        fpga.transfer_in_place(&mut frame).unwrap();
        assert!(frame.iter().all(|&byte| byte == 0), "the frame got a check");
        assert_eq!(config(&mut fpga), 0);
    }
    Spi::new(&mut fpga).read(0x1F8, &mut [0; 2]).unwrap();
    fpga.write(&sevens(regs::CONFIG, 1)).unwrap();
    assert_eq!(config(&mut fpga), 7);
}

#[test]
fn frames_outside_the_registers_are_ignored() {
    no_other_offset_reaches_a_register(emulated());
}

#[test]
#[cfg(feature = "rtl")]
fn rtl_ignores_frames_outside_the_registers() {
    no_other_offset_reaches_a_register(simulated());
}

#[test]
#[cfg(feature = "rtl")]
fn rtl_takes_no_payload_for_a_header_after_a_reset() {
    let mut fpga = simulated();
    let header = [0x60, regs::DATA_IN as u8, 9];
    fpga.reset_after = Some(header.len());
    fpga.write(&[&header[..], &sevens(regs::CONFIG, 1)].concat()).unwrap();
    assert_eq!(config(&mut fpga), 0);
    fpga.write(&sevens(regs::CONFIG, 1)).unwrap();
    assert_eq!(config(&mut fpga), 7);
}

#[test]
fn an_unwired_bus_is_an_error() {
    for level in [0x00, 0xFF] {
        let found = Accelerator::new(Spi::new(Frames(|frame: &mut [u8]| frame.fill(level))));
        assert_eq!(found.unwrap_err(), Error::Transport(transport::Error::Check));
    }
}

#[test]
#[cfg(feature = "rtl")]
fn rtl_and_emulator_answer_alike_in_the_same_cycles() {
    let mut ours = emulated();
    let mut theirs = simulated();
    let mut random = Random(3);
    let mut both = |frame: &mut [u8]| {
        let sent = frame.to_vec();
        let mut copy = frame.to_vec();
        ours.transfer_in_place(frame).unwrap();
        theirs.transfer_in_place(&mut copy).unwrap();
        assert_eq!(frame, copy, "the answers to {sent:02x?}");
        assert_eq!((Model::cycle(ours.model_mut()), ours.irq()), (theirs.cycle(), theirs.irq()));
    };
    let mut driver = Accelerator::new(Spi::new(Frames(&mut both))).unwrap();
    SIGNED[1].verify(&mut driver).unwrap();
    driver.last_cycles().unwrap();
    drop(driver);

    // Any opcode, frames cut short or drawn out, and offsets and bursts outside the registers.
    for _ in 0..500 {
        let mut frame = hbs_testkit::bytes(random.word().into(), 3 + random.below(24) as usize);
        if random.below(4) != 0 {
            frame[0] &= 0xF1;
            frame[1] &= 0xFC;
        }
        frame[2] %= 5;
        let len = frame.len() - random.below(3) as usize;
        both(&mut frame[..len]);
    }
}

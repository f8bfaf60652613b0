//! The async driver on registers that answer at once, with and without DMA.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::ops::Range;
use std::pin::pin;

use embassy_futures::yield_now;
use hbs_core::VerifyError;
use hbs_emu::bench::Model;
use hbs_emu::{Emulator, Hardware, HashCore};
use hbs_hal::asynch::{self, Accelerator, Interrupt, MemoryMapped, Polled};
use hbs_hal::regs::{self, status};
use hbs_hal::transport::mmio::Mmio;
use hbs_hal::{Error, Transport};

use super::executor::{block_on, poll_times};
use super::suite::{self, Cuts, End, hash, soft_hash, verify};
use crate::emulator::emulator;
use crate::suite::SIGNED;

/// Holds any one tree's share of the suite's signatures.
const BUFFER: usize = 8192;
/// What other tasks take between two reads of the status, unless the interrupt comes first.
const TURN_CYCLES: u64 = 1000;

/// What the test knows of the memory around the device.
#[derive(Default)]
pub struct Memory {
    /// What is never freed. DMA may be given nothing else.
    permanent: RefCell<Vec<Range<*const u8>>>,
    mapped_bytes: Cell<usize>,
    window_words: Cell<usize>,
}

/// The CPU's side of a device: its registers and its interrupt.
#[derive(Clone, Copy)]
pub struct Chip<'a> {
    device: &'a RefCell<dyn Transport<Error = Infallible>>,
    memory: &'a Memory,
    stuck_status: Option<u32>,
}

impl<'a> Chip<'a> {
    pub fn new(device: &'a RefCell<dyn Transport<Error = Infallible>>, memory: &'a Memory) -> Self {
        Self { device, memory, stuck_status: None }
    }

    pub fn transport(self, buffer: usize, in_place: &'static [u8]) -> MemoryMapped<Self, Self> {
        let buffer = vec![0; buffer].leak();
        self.memory.permanent.borrow_mut().extend([buffer.as_ptr_range(), in_place.as_ptr_range()]);
        MemoryMapped::new(self, self).with_buffer(buffer).reading_in_place(in_place)
    }
}

impl Transport for Chip<'_> {
    type Error = Infallible;

    fn read(&mut self, offset: u16, words: &mut [u32]) -> Result<(), Infallible> {
        let mut device = self.device.borrow_mut();
        if offset == regs::STATUS {
            if let Some(word) = self.stuck_status {
                words.fill(word);
                return Ok(());
            }
            device.wait(TURN_CYCLES)?;
        }
        device.read(offset, words)
    }

    fn write(&mut self, offset: u16, words: &[u32]) -> Result<(), Infallible> {
        self.memory.window_words.update(|count| count + usize::from(offset == regs::DATA_IN));
        self.device.borrow_mut().write(offset, words)
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        let Range { start, end } = bytes.as_ptr_range();
        let permanent = self.memory.permanent.borrow();
        let is_permanent = permanent.iter().any(|range| range.start <= start && end <= range.end);
        assert!(is_permanent, "DMA was given memory that can be freed");
        self.memory.mapped_bytes.update(|count| count + bytes.len());
        self.device.borrow_mut().map(bytes)
    }

    fn unmap(&mut self) {
        self.device.borrow_mut().unmap();
    }
}

impl Interrupt for Chip<'_> {
    type Error = Infallible;

    async fn wait(&mut self, cycles: u64) -> Result<u64, Infallible> {
        // The command is under way at this await, and has output at the next.
        let started = self.device.borrow_mut().wait(cycles.min(40))?;
        yield_now().await;
        let slept = self.device.borrow_mut().wait(cycles)?;
        yield_now().await;
        Ok(started + slept)
    }
}

fn keccak() -> Hardware {
    let mut hardware = Hardware::new(3, 2);
    hardware.hash = HashCore::Keccak;
    hardware
}

/// Runs the suite behind a memory with wait states, and returns what it saw of that memory.
fn run(hardware: &Hardware, buffer: usize, cuts: Cuts) -> Memory {
    let memory = Memory::default();
    let device = RefCell::new(emulator(hardware));
    device.borrow_mut().model_mut().with_ram(|ram| ram.randomize(1));
    suite::run(Chip::new(&device, &memory).transport(buffer, &[]), cuts);
    // A read after its mapping had ended would be one of these.
    assert_eq!(device.borrow_mut().model_mut().with_ram(|ram| ram.stray_reads()), 0);
    memory
}

#[test]
fn suite_with_dma() {
    for hardware in [Hardware::new(5, 4), keccak()] {
        assert!(run(&hardware, BUFFER, Cuts::DROP_AT_EACH).mapped_bytes.get() > 0);
    }
}

#[test]
fn suite_with_each_future_leaked() {
    run(&Hardware::new(5, 4), BUFFER, Cuts { end: End::Forget, stride: 1 });
}

#[test]
fn suite_through_the_data_window() {
    assert_eq!(run(&Hardware::new(5, 4), 0, Cuts::DROP_AT_EACH).mapped_bytes.get(), 0);
}

#[test]
fn suite_with_a_buffer_that_holds_no_signature() {
    run(&keccak(), 500, Cuts { end: End::Drop, stride: 23 });
}

#[test]
#[cfg(feature = "rtl")]
fn rtl_suite_over_axi() {
    let design = hbs_sim::Design::new("hbs_axi", &Hardware::preset(hbs_emu::Preset::Small));
    let rtl = hbs_sim::Rtl::new(&design.unwrap()).unwrap().with_back_pressure(1);
    let device = RefCell::new(hbs_emu::bench::Direct::new(rtl));
    let memory = Memory::default();
    let cuts = Cuts { end: End::Drop, stride: 29 };
    suite::run(Chip::new(&device, &memory).transport(BUFFER, &[]), cuts);
    assert_eq!(device.borrow_mut().model_mut().with_ram(|ram| ram.stray_reads()), 0);
}

#[test]
fn permanent_memory_is_read_in_place() {
    let flash: &[u8] = hbs_testkit::bytes(1, 20_000).leak();
    let memory = Memory::default();
    let device = RefCell::new(emulator(&Hardware::new(1, 1)));
    let transport = Chip::new(&device, &memory).transport(0, flash);
    let driver = &mut block_on(Accelerator::new(transport)).unwrap();
    let expected = soft_hash(driver.capabilities().hash, flash);
    assert_eq!(block_on(hash(driver, &[flash])), Ok(expected));
    // Only the last block, which holds the padding, goes through the window.
    assert_eq!((memory.mapped_bytes.get(), memory.window_words.get()), (20_000 / 64 * 64, 16));
}

#[test]
fn a_signature_that_fits_the_buffer_goes_by_dma() {
    let memory = Memory::default();
    let device = RefCell::new(emulator(&Hardware::new(1, 1)));
    let transport = Chip::new(&device, &memory).transport(BUFFER, &[]);
    let driver = &mut block_on(Accelerator::new(transport)).unwrap();
    SIGNED[..3].iter().for_each(|signed| block_on(verify(driver, signed)).unwrap());
    assert_eq!(memory.window_words.get(), 0);
}

#[test]
fn a_device_without_dma_is_given_no_mapping() {
    let mut hardware = Hardware::new(1, 1);
    hardware.dma = false;
    let memory = Memory::default();
    let device = RefCell::new(emulator(&hardware));
    let transport = Chip::new(&device, &memory).transport(BUFFER, &[]);
    block_on(verify(&mut block_on(Accelerator::new(transport)).unwrap(), &SIGNED[1])).unwrap();
    assert_eq!(memory.mapped_bytes.get(), 0);
}

#[test]
fn a_dropped_future_stops_its_command_at_once() {
    let message = vec![0; BUFFER];
    let memory = Memory::default();
    let device = RefCell::new(emulator(&Hardware::new(1, 1)));
    let transport = Chip::new(&device, &memory).transport(BUFFER, &[]);
    let driver = &mut block_on(Accelerator::new(transport)).unwrap();
    let is_busy_later = || {
        let mut device = device.borrow_mut();
        Model::run(device.model_mut(), 100);
        status::BUSY.is_set(device.model_mut().read(regs::STATUS))
    };
    {
        let parts = [&message[..]];
        let future = &mut pin!(hash(driver, &parts));
        assert_eq!(poll_times(future.as_mut(), 2), None);
        assert!(is_busy_later());
    }
    assert!(!is_busy_later());
    block_on(driver.stop()).unwrap();
    assert!(!device.borrow_mut().model_mut().irq());
}

#[test]
fn a_failed_dma_read_is_an_error_and_leaves_no_interrupt() {
    let memory = Memory::default();
    let device = RefCell::new(emulator(&Hardware::new(1, 1)));
    let transport = Chip::new(&device, &memory).transport(BUFFER, &[]);
    let driver = &mut block_on(Accelerator::new(transport)).unwrap();
    device.borrow_mut().model_mut().with_ram(|ram| ram.fail_after(Some(7)));
    let failed = block_on(verify(driver, &SIGNED[0]));
    assert_eq!(failed, Err(VerifyError::Engine(Error::Fault(regs::Fault::Address))));
    Model::run(device.borrow_mut().model_mut(), 100);
    assert!(!device.borrow_mut().model_mut().irq());
    block_on(verify(driver, &SIGNED[0])).unwrap();
}

#[test]
fn a_device_that_hangs_or_vanishes_is_an_error() {
    let memory = Memory::default();
    let device = RefCell::new(emulator(&Hardware::new(1, 1)));
    let transport = Chip::new(&device, &memory).transport(BUFFER, &[]);
    let driver = &mut block_on(Accelerator::new(transport)).unwrap();
    for (stuck, expected) in [(status::BUSY.put(1), Error::Timeout), (0, Error::Protocol(0))] {
        driver.transport_mut().registers_mut().stuck_status = Some(stuck);
        assert_eq!(block_on(verify(driver, &SIGNED[0])), Err(VerifyError::Engine(expected)));
        driver.transport_mut().registers_mut().stuck_status = None;
        block_on(verify(driver, &SIGNED[0])).unwrap();
    }
}

#[test]
fn polling_needs_no_interrupt() {
    let transport = MemoryMapped::<Emulator>::new(emulator(&Hardware::new(8, 7)), Polled);
    block_on(verify(&mut block_on(Accelerator::new(transport)).unwrap(), &SIGNED[0])).unwrap();
}

/// This compiles only if a verification can move between threads, as a hosted executor wants.
#[allow(dead_code)]
fn a_future_on_mmio_is_send(driver: &mut asynch::Accelerator<MemoryMapped<Mmio>>) -> impl Send {
    verify(driver, &SIGNED[0])
}

//! The async driver over SPI.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;

use embassy_futures::select::{Either, select};
use embassy_futures::yield_now;
use embedded_hal::digital;
use embedded_hal::spi::{self, Operation, SpiDevice as _};
use embedded_hal_async::delay::DelayNs;
use embedded_hal_async::digital::Wait;
use embedded_hal_async::spi::SpiDevice;
use hbs_hal::asynch::{Accelerator, Interrupt, InterruptPin, Polled, Spi, Transport};
use hbs_hal::regs;

use super::executor::block_on;
use super::suite::{self, Cuts, verify, verify_in_pieces};
use crate::spi::{Fpga, Frames, emulated};
use crate::suite::SIGNED;

const CLOCK_MHZ: u32 = 100;
/// The time that passes between two polls of the timer.
const TICK_NS: u32 = 200_000;

/// The wires between the host and an FPGA.
struct Board<F: ?Sized> {
    /// What has been sent since chip select fell. A dropped transaction leaves it low.
    frame: RefCell<Vec<u8>>,
    bytes_sent: Cell<usize>,
    /// Whether a transaction waits, in the middle of each of its parts.
    waits: bool,
    fpga: RefCell<F>,
}

impl<F: Fpga> Board<F> {
    fn new(fpga: F, waits: bool) -> Self {
        let (frame, bytes_sent) = Default::default();
        Self { frame, bytes_sent, waits, fpga: fpga.into() }
    }
}

/// The host's SPI device, its input pin or its timer.
#[derive(Clone, Copy)]
struct Wire<'a>(&'a Board<dyn Fpga>);

impl Wire<'_> {
    fn with_pin(self) -> Spi<Self, InterruptPin<Self, Self>> {
        Spi::new(self, InterruptPin::new(self, self, CLOCK_MHZ))
    }
}

impl spi::ErrorType for Wire<'_> {
    type Error = Infallible;
}

impl SpiDevice for Wire<'_> {
    async fn transaction(&mut self, parts: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let board = self.0;
        for part in &*parts {
            let sent = match part {
                Operation::Write(bytes) => bytes.to_vec(),
                // embedded-hal leaves open what a read sends.
                Operation::Read(bytes) => vec![0xC3; bytes.len()],
                _ => unreachable!("the transport only reads and writes"),
            };
            // An odd place, so that headers and words are cut too.
            let (head, tail) = sent.split_at((sent.len() / 2) | 1);
            board.frame.borrow_mut().extend(head);
            if board.waits {
                yield_now().await;
            }
            board.frame.borrow_mut().extend(tail);
        }
        let mut frame = board.frame.take();
        board.bytes_sent.update(|count| count + frame.len());
        board.fpga.borrow_mut().transfer_in_place(&mut frame)?;
        Frames(|ours: &mut [u8]| ours.copy_from_slice(&frame[frame.len() - ours.len()..]))
            .transaction(parts)
    }
}

impl digital::ErrorType for Wire<'_> {
    type Error = Infallible;
}

impl Wait for Wire<'_> {
    async fn wait_for_high(&mut self) -> Result<(), Infallible> {
        while !self.0.fpga.borrow_mut().irq() {
            yield_now().await;
        }
        Ok(())
    }

    async fn wait_for_low(&mut self) -> Result<(), Infallible> {
        unreachable!("the interrupt is active high")
    }

    async fn wait_for_rising_edge(&mut self) -> Result<(), Infallible> {
        unreachable!("an edge may pass before the wait begins")
    }

    async fn wait_for_falling_edge(&mut self) -> Result<(), Infallible> {
        unreachable!("the interrupt is active high")
    }

    async fn wait_for_any_edge(&mut self) -> Result<(), Infallible> {
        unreachable!("an edge may pass before the wait begins")
    }
}

impl DelayNs for Wire<'_> {
    async fn delay_ns(&mut self, ns: u32) {
        for _ in 0..ns.div_ceil(TICK_NS) {
            self.0.fpga.borrow_mut().run((TICK_NS / 1000 * CLOCK_MHZ).into());
            yield_now().await;
        }
    }
}

#[test]
fn suite_with_an_interrupt_pin() {
    suite::run(Wire(&Board::new(emulated(), true)).with_pin(), Cuts::DROP_AT_EACH);
}

#[test]
#[cfg(feature = "rtl")]
fn rtl_takes_the_next_call_after_a_frame_is_cut() {
    let board = Board::new(crate::spi::simulated(), true);
    let driver = &mut block_on(Accelerator::new(Wire(&board).with_pin())).unwrap();
    let expected = suite::soft_hash(driver.capabilities().hash, &[7; 70]);
    for polls in 0.. {
        let cut = super::executor::poll_times(std::pin::pin!(suite::hash(driver, &[b""])), polls);
        assert_eq!(block_on(suite::hash(driver, &[&[7; 70]])), Ok(expected), "{polls} polls");
        if cut.is_some() {
            break;
        }
    }
    block_on(verify(driver, &SIGNED[0])).unwrap();
}

/// The most bytes that cross the wire between two turns of a second task. The SPI device never
/// waits, as a blocking one behind an adapter does not.
fn longest_gap<I: Interrupt>(wire: Wire, interrupt: I) -> usize {
    let longest = Cell::new(0);
    let last = Cell::new(0);
    let take_turn = || {
        let now = wire.0.bytes_sent.get();
        longest.update(|longest| longest.max(now - last.replace(now)));
    };
    let verifying = async {
        let driver = &mut Accelerator::new(Spi::new(wire, interrupt)).await.unwrap();
        for signed in &SIGNED[..3] {
            verify(driver, signed).await.unwrap();
            verify_in_pieces(driver, signed).await.unwrap();
        }
    };
    let other = async {
        loop {
            take_turn();
            yield_now().await;
        }
    };
    let Either::First(()) = block_on(select(verifying, other));
    take_turn();
    longest.get()
}

#[test]
fn a_second_task_runs_in_every_256_bytes() {
    let boards = [(); 2].map(|()| Board::new(emulated(), false));
    let [polled, with_pin] = boards.each_ref().map(|board| Wire(board));
    let pin = InterruptPin::new(with_pin, with_pin, CLOCK_MHZ);
    let gaps = [longest_gap(polled, Polled), longest_gap(with_pin, pin)];
    println!("at most {gaps:?} bytes between two turns");
    assert!(gaps.iter().all(|gap| (1..=256).contains(gap)));
}

#[test]
fn a_wait_for_the_pin_ends_with_the_interrupt_or_the_timer() {
    let board = Board::new(emulated(), false);
    let wire = Wire(&board);
    let mut transport = wire.with_pin();
    block_on(Accelerator::new(wire.with_pin())).unwrap();
    let mut pin = InterruptPin::new(wire, wire, CLOCK_MHZ);
    assert_eq!(block_on(pin.wait(50_001)), Ok(50_100));
    // A command without an opcode ends at once, with a fault and the interrupt.
    block_on(transport.write(regs::COMMAND, &[0])).unwrap();
    assert_eq!(block_on(pin.wait(u64::MAX)), Ok(0));
}

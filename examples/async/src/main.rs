//! Two embassy tasks: one verifies an update on an FPGA over SPI, and the other keeps running.
//!
//! This runs on the host, with the emulator as the FPGA. On a microcontroller, `board` gives way to
//! the HAL's `SpiDevice`, input pin and `Delay`.

mod board;
mod vendor;

use std::cell::Cell;

use board::Board;
use embassy_executor::Spawner;
use embassy_futures::select::{Either, select};
use embassy_futures::yield_now;
use hbs_core::{Scheme, VerifyingKey};
use hbs_hal::asynch::{Accelerator, InterruptPin, Spi};
use vendor::Release;

hbs_core::policy!(Updates = [vendor::SET]);

/// What the second task has seen.
#[derive(Default)]
struct Turns {
    count: Cell<u64>,
    /// The most bytes that crossed the SPI wire between two turns.
    longest_gap: Cell<u64>,
}

/// Stands for a control loop or a radio stack, which must not be kept waiting.
#[embassy_executor::task]
async fn other_work(board: &'static Board, turns: &'static Turns) {
    let mut last = 0;
    loop {
        let now = board.bytes_sent();
        turns.count.update(|count| count + 1);
        turns.longest_gap.update(|longest| longest.max(now - last));
        last = now;
        yield_now().await;
    }
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let Release { key, mut update, signature } = vendor::release();
    let key = VerifyingKey::<Updates>::new(Scheme::Hss, &key).expect("the key is of this set");
    let board = &*Box::leak(Box::new(Board::new()));
    let turns = &*Box::leak(Box::default());
    spawner.spawn(other_work(board, turns).expect("the task is spawned once"));

    let interrupt = InterruptPin::new(board, board, board::CLOCK_MHZ);
    let mut accelerator =
        Accelerator::new(Spi::new(board, interrupt)).await.expect("the FPGA is there");

    // A timeout or a button may cancel a verification at any point.
    let cancelled = async {
        while board.bytes_sent() < 1000 {
            yield_now().await;
        }
    };
    let attempt = accelerator.verify(&key, &update, &signature[..]);
    println!("bytes in the future: {}", size_of_val(&attempt));
    match select(attempt, cancelled).await {
        Either::First(verdict) => println!("the first attempt: {verdict:?}"),
        Either::Second(()) => println!("the first attempt: cancelled"),
    }

    let verdict = accelerator.verify(&key, &update, &signature[..]).await;
    println!("the update: {verdict:?}");
    update[0] ^= 1;
    let verdict = accelerator.verify(&key, &update, &signature[..]).await;
    println!("an altered update: {verdict:?}");

    // The other task has yet to see the last frame. Embassy may poll this one twice before it.
    yield_now().await;
    yield_now().await;
    println!("bytes on the wire: {}", board.bytes_sent());
    println!("turns of the other task: {}", turns.count.get());
    println!("most bytes between two turns: {}", turns.longest_gap.get());
    // An embassy executor never returns.
    std::process::exit(0);
}

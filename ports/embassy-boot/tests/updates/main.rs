//! Updates through the real embassy-boot, on flash whose power fails.

mod board;
mod flash;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use embassy_boot::State;
use embassy_futures::block_on;
use hbs_boot::{Error, Verified};

use board::{ADDRESS, Board, Vendor};
use flash::Power;

/// The bits of each word that the interrupted operation has changed.
const TEARS: [u32; 4] = [0, 0x0000_ffff, 0x5aa5_3cc6, u32::MAX];

/// Runs `life` on a new board with the power failing in its first write or erase, then in its
/// second, and so on. After the cut, `life` runs again. Returns the number of operations.
fn with_each_cut(
    new_board: impl Fn() -> Board,
    life: impl Fn(&Board) -> Result<(), Error>,
) -> usize {
    for operations in 0.. {
        for reached in TEARS {
            let board = new_board();
            board.power.set(Power::Failing { operations, reached });
            let outcome = life(&board);
            if board.power.replace(Power::On) != Power::Off {
                assert_eq!(outcome, Ok(()));
                return operations;
            }
            assert_eq!(life(&board), Ok(()), "after a cut in operation {operations}, {reached:#x}");
        }
    }
    unreachable!()
}

fn altered(mut image: Vec<u8>, at: usize) -> Vec<u8> {
    image[at] ^= 1;
    image
}

#[test]
fn a_good_update_is_installed_whenever_the_power_fails() {
    let mut vendor = Vendor::new(1);
    let old = vendor.release(1);
    let new = vendor.release(2);
    let life = |board: &Board| {
        let (_, version) = board.boot()?;
        board.mark_booted()?;
        if version == 1 {
            board.download(&new)?;
            assert_eq!(block_on(board.verify_download())?, 2);
            board.mark_updated()?;
            assert_eq!(board.boot()?, (State::Swap, 2));
            assert_eq!(board.floor().counter, 1);
            board.mark_booted()?;
        }
        assert_eq!(board.boot()?, (State::Boot, 2));
        assert_eq!(board.floor().counter, 2);
        Ok(())
    };
    assert!(with_each_cut(|| Board::new(&vendor, &old), life) > 60);
}

#[test]
fn a_forged_update_is_reverted_and_never_starts_whenever_the_power_fails() {
    let mut vendor = Vendor::new(1);
    let old = vendor.release(1);
    let forged = altered(vendor.release(2), 700);
    let life = |board: &Board| {
        assert_eq!(board.boot()?.1, 1);
        board.install(&forged)?;
        assert_eq!(board.boot()?, (State::Revert, 1));
        assert_eq!(board.floor().counter, 1);
        Ok(())
    };
    assert!(with_each_cut(|| Board::new(&vendor, &old), life) > 110);
}

#[test]
fn an_update_that_never_confirms_is_reverted_whenever_the_power_fails() {
    let mut vendor = Vendor::new(1);
    let old = vendor.release(1);
    let broken = vendor.release(2);
    let life = |board: &Board| {
        match board.boot()? {
            (_, 1) => {
                board.install(&broken)?;
                assert_eq!(board.boot()?, (State::Swap, 2));
            }
            other => assert_eq!(other, (State::Swap, 2)),
        }
        assert_eq!(board.boot()?, (State::Revert, 1));
        assert_eq!(board.floor().counter, 1);
        Ok(())
    };
    assert!(with_each_cut(|| Board::new(&vendor, &old), life) > 110);
}

#[test]
fn both_sides_refuse_each_kind_of_bad_update() {
    let mut vendor = Vendor::new(1);
    let current = vendor.release(2);
    let good = vendor.release(3);
    let cases = [
        (altered(good.clone(), 700), Error::Digest),
        (altered(good.clone(), good.len() - 1), Error::Signature(hbs_core::Rejection::Mismatch)),
        (Vendor::new(2).release(3), Error::UnknownKey),
        (vendor.release(1), Error::Rollback),
        // It fits the update partition, which is one page larger than the active one.
        (vendor.build(3, ADDRESS, 1500), Error::Truncated),
        (vec![0x55; 64], Error::NoImage),
    ];
    for (image, why) in cases {
        let board = Board::new(&vendor, &current);
        assert_eq!(board.boot(), Ok((State::Boot, 2)));
        board.install(&image).unwrap();
        assert_eq!(block_on(board.verify_download()), Err(why));
        assert_eq!(board.boot(), Ok((State::Revert, 2)), "{why}");
        assert_eq!(board.floor().counter, 2);
    }
}

#[test]
fn an_authentic_update_that_may_not_run_is_reverted() {
    let mut vendor = Vendor::new(1);
    let old = vendor.release(1);
    let board = Board::new(&vendor, &old);
    board.install(&vendor.build(2, 2 * ADDRESS, 1000)).unwrap();
    assert_eq!(board.boot(), Ok((State::Revert, 1)));

    board.install(&vendor.release(2)).unwrap();
    let mut veto = |image: &Verified| image.version().major != 2;
    assert_eq!(board.boot_with(&mut veto), Ok((State::Revert, 1)));
    assert_eq!(board.floor().counter, 1);
}

#[test]
fn a_confirmed_image_binds_an_update_that_it_marks_before_any_restart() {
    let mut vendor = Vendor::new(1);
    let first = vendor.release(1);
    let second = vendor.release(2);
    let confirmed_and_marked = || {
        let board = Board::new(&vendor, &first);
        board.install(&second).unwrap();
        assert_eq!(board.boot(), Ok((State::Swap, 2)));
        board.mark_booted().unwrap();
        board.install(&first).unwrap();
        assert_eq!(board.floor().counter, 1);
        board
    };
    let life = |board: &Board| {
        assert_eq!(board.boot()?.1, 2);
        assert_eq!(board.floor().counter, 2);
        Ok(())
    };
    assert!(with_each_cut(confirmed_and_marked, life) > 90);
}

#[test]
fn a_ledger_that_keeps_no_write_is_reported_and_stops_no_boot() {
    let mut vendor = Vendor::new(1);
    let older = vendor.release(1);
    let current = vendor.release(2);
    let mut board = Board::new(&vendor, &current);
    board.ledger.is_locked = true;
    assert_eq!(board.boot(), Ok((State::Boot, 2)));
    assert_eq!(board.ledger_error.get(), Some(Error::Flash));

    board.install(&older).unwrap();
    assert_eq!(board.boot(), Ok((State::Revert, 2)));
    assert_eq!(board.ledger_error.get(), Some(Error::Flash));
}

#[test]
fn the_state_never_vouches_for_the_active_partition() {
    let mut vendor = Vendor::new(1);
    let older = vendor.release(1);
    let current = vendor.release(2);
    let forged = altered(vendor.release(3), 700);
    for (image, why) in [(forged, Error::Digest), (older, Error::Rollback)] {
        let board = Board::new(&vendor, &current);
        board.boot().unwrap();
        board.mark_booted().unwrap();
        board.active.cells.borrow_mut()[..image.len()].copy_from_slice(&image);
        assert_eq!(board.boot(), Err(why));
        assert_eq!(board.floor().counter, 2);
    }
}

#[test]
fn other_tasks_run_after_each_256_bytes_of_a_download() {
    let mut vendor = Vendor::new(1);
    let image = vendor.release(1);
    let board = Board::new(&vendor, &image);
    board.download(&image).unwrap();
    let mut verification = pin!(board.verify_download());
    let mut poll = || verification.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    for _ in image.chunks(256) {
        assert_eq!(poll(), Poll::Pending);
    }
    assert_eq!(poll(), Poll::Ready(Ok(1)));
}

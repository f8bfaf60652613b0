use hbs_boot::{Error, FlashLedger, Floor, Ledger};

use crate::flash::{Flash, PAGE, TEARS};

const LEDGER: FlashLedger = FlashLedger::new(PAGE, PAGE);

fn floor(flash: &mut Flash) -> Floor {
    { LEDGER }.floor(flash).unwrap()
}

fn raise(flash: &mut Flash, counter: u32, revoked: u32) -> Result<(), Error> {
    { LEDGER }.raise(flash, Floor { counter, revoked })
}

#[test]
fn version_1_is_read_and_written() {
    const RECORD: &str = "48424c31040302010500000000000000b7bdb3cefbfcfdfefaffffffffffffff";
    let mut stored = Flash::new(3);
    let mut written = Flash::new(3);
    hex::decode_to_slice(RECORD, &mut stored.cells[PAGE as usize..][..32]).unwrap();
    assert_eq!(floor(&mut stored), Floor { counter: 0x0102_0304, revoked: 5 });
    raise(&mut written, 0x0102_0304, 5).unwrap();
    assert_eq!(written.cells, stored.cells);
}

#[test]
fn a_record_that_uses_the_spare_word_still_counts() {
    let mut flash = Flash::new(3);
    raise(&mut flash, 9, 2).unwrap();
    flash.cells[PAGE as usize + 12] = 1;
    assert_eq!(floor(&mut flash), Floor::LOWEST, "that is a torn record");
    flash.cells[PAGE as usize + 28] = !1;
    assert_eq!(floor(&mut flash), Floor { counter: 9, revoked: 2 });
}

#[test]
fn the_floor_never_falls() {
    let mut flash = Flash::new(3);
    assert_eq!(floor(&mut flash), Floor::LOWEST);
    raise(&mut flash, 9, 0b01).unwrap();
    raise(&mut flash, 3, 0b10).unwrap();
    assert_eq!(floor(&mut flash), Floor { counter: 9, revoked: 0b11 });
    let before = flash.cells.clone();
    raise(&mut flash, 9, 0).unwrap();
    assert_eq!(flash.cells, before, "a floor that is met costs no write");
}

/// Each raise is cut twice over, in a history that fills both pages several times.
#[test]
fn power_cuts_leave_the_old_floor_or_the_new() {
    let cuts = || (0..2).flat_map(|operations| TEARS.map(|tear| Some((operations, tear))));
    let mut flash = Flash::new(3);
    for counter in 1..40 {
        for (first, second) in cuts().flat_map(|first| cuts().map(move |second| (first, second))) {
            let mut flash = flash.clone();
            let mut least = counter - 1;
            for cut in [first, second, None] {
                flash.cut = cut;
                let result = raise(&mut flash, counter, 0);
                assert_eq!(result.is_err(), flash.power_on());
                let now = floor(&mut flash);
                assert!((least..=counter).contains(&now.counter) && now.revoked == 0, "{now:?}");
                least = now.counter;
            }
            assert_eq!(least, counter);
        }
        raise(&mut flash, counter, 0).unwrap();
    }
}

#[test]
fn pages_that_were_never_erased_still_serve() {
    let mut flash = Flash { cells: hbs_testkit::bytes(1, 3 * PAGE as usize), ..Flash::new(3) };
    assert_eq!(floor(&mut flash), Floor::LOWEST);
    raise(&mut flash, 2, 0).unwrap();
    assert_eq!(floor(&mut flash).counter, 2);
}

#[test]
fn a_write_that_does_not_take_and_a_bad_place_are_errors() {
    assert_eq!(raise(&mut Flash { is_locked: true, ..Flash::new(3) }, 1, 0), Err(Error::Flash));
    for (offset, page) in [(2 * PAGE, PAGE), (8, PAGE), (0, 0), (0, 128), (0, 1 << 31)] {
        assert_eq!(FlashLedger::new(offset, page).floor(&mut Flash::new(3)), Err(Error::Layout));
    }
}

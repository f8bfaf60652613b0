//! The marks at a slot's end.

use hbs_boot::{Error, Layout, Slot, SlotState};

use crate::flash::TEARS;
use crate::product::{LAYOUT, Product};

/// For each `--max-align`, the last 16 bytes that imgtool 2.5.0 writes with `--pad`.
const MAGICS: [(u32, &str); 3] = [
    (8, "77c295f360d2ef7f3552500f2cb67980"),
    (16, "10002de15d29410b8d77679c110f1f8a"),
    (32, "20002de15d29410b8d77679c110f1f8a"),
];

/// Confirms as MCUboot's library does in a Zephyr application: only under a whole magic, and only
/// if the flag's first byte is erased.
fn confirm_as_zephyr(product: &mut Product, slot: Slot) {
    let align = product.layout.align;
    let (_, magic) = MAGICS.into_iter().find(|magic| magic.0 == align).unwrap();
    let trailer = product.trailer(slot);
    if trailer.ends_with(&hex::decode(magic).unwrap()) && trailer[align as usize] == 0xff {
        trailer[align as usize] = 1;
    }
}

fn with_update() -> Product {
    let mut product = Product::in_service();
    product.install(Slot::B, 2, 2);
    product
}

#[test]
fn a_zephyr_application_can_confirm() {
    for (align, _) in MAGICS {
        let mut product = Product { layout: Layout { align, ..LAYOUT }, ..Product::new() };
        product.install(Slot::A, 1, 1);
        product.device().confirm(Slot::A).unwrap();
        product.install(Slot::B, 2, 2);
        assert_eq!(product.boot(), Ok((Slot::B, 2)));
        confirm_as_zephyr(&mut product, Slot::B);
        assert_eq!((product.boot(), product.counter()), (Ok((Slot::B, 2)), 2), "{align}");
    }
}

/// The flash fails the test if a word is written twice.
#[test]
fn a_power_cut_in_the_magic_does_not_cost_the_trial() {
    let mut product = with_update();
    let before = product.flash.clone();
    for tear in TEARS {
        product.flash = before.clone();
        product.flash.cut = Some((0, tear));
        let _ = product.boot();
        assert!(product.flash.power_on());
        assert_eq!(product.boot(), Ok((Slot::B, 2)), "{tear:?}");
        assert_eq!(product.boot(), Ok((Slot::A, 1)), "{tear:?}");
    }
}

/// Version 0.1.0 wrote each flag as a 1 and seven erased bytes, and wrote no magic.
#[test]
fn the_marks_of_version_0_1_keep_their_meaning() {
    for (flags, state, boots) in [
        (&[][..], SlotState::New, Slot::B),
        (&[0], SlotState::Tried, Slot::A),
        (&[0, 8], SlotState::Confirmed, Slot::B),
        (&[8], SlotState::Confirmed, Slot::B),
    ] {
        let mut product = with_update();
        for &at in flags {
            product.trailer(Slot::B)[at] = 1;
        }
        assert_eq!(product.device().state(Slot::B), Ok(state));
        assert_eq!(product.boot().unwrap().0, boots);
    }
}

#[test]
fn a_torn_confirmation_is_not_written_again() {
    let mut product = with_update();
    product.boot().unwrap();
    let on_trial = product.flash.clone();
    for tear in TEARS {
        product.flash = on_trial.clone();
        product.flash.cut = Some((0, tear));
        assert_eq!(product.device().confirm(Slot::B), Err(Error::Flash));
        product.flash.power_on();
        assert_eq!(product.device().confirm(Slot::B), Ok(()), "{tear:?}");
        assert_eq!(product.boot(), Ok((Slot::B, 2)), "{tear:?}");
    }
}

#[test]
fn a_flag_of_zeros_is_no_confirmation_and_is_not_written_over() {
    let mut product = with_update();
    product.trailer(Slot::B).fill(0);
    assert_eq!(product.device().confirm(Slot::B), Err(Error::Flash));
    assert_eq!(product.device().state(Slot::B), Ok(SlotState::Tried));
}

#[test]
fn an_image_whose_flag_cannot_be_read_is_a_last_resort() {
    let mut product = with_update();
    product.flash.unreadable = Some(LAYOUT.slots[1] + LAYOUT.capacity() + LAYOUT.align);
    assert_eq!(product.boot(), Ok((Slot::A, 1)));
    assert_eq!(product.reports, [(Slot::B, Error::Flash)]);
    product.device().erase(Slot::A).unwrap();
    assert_eq!((product.boot(), product.counter()), (Ok((Slot::B, 2)), 1));
}

#[test]
fn an_update_waits_for_its_pending_mark_if_the_bootloader_says_so() {
    let boot = |product: &mut Product| product.boot_as(|device| device.pending_only());
    let mut product = with_update();
    let before = product.flash.cells.clone();
    assert_eq!(boot(&mut product), Ok((Slot::A, 1)));
    assert_eq!(product.reports, [(Slot::B, Error::NotPending)]);
    assert_eq!(product.flash.cells, before);

    for _ in 0..2 {
        product.device().mark_pending(Slot::B).unwrap();
    }
    assert_eq!(product.device().is_pending(Slot::B), Ok(true));
    assert!(product.trailer(Slot::B).ends_with(&hex::decode(MAGICS[0].1).unwrap()));
    assert_eq!(boot(&mut product), Ok((Slot::B, 2)));
    assert_eq!(product.device().is_pending(Slot::B), Ok(false));
    assert_eq!(boot(&mut product), Ok((Slot::A, 1)));
}

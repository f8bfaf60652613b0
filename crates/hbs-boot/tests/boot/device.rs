use hbs_boot::format::{Header, flag};
use hbs_boot::{Device, Error, FlashLedger, Layout, Slot, SlotState, Trust};
use hbs_core::{AnySet, SoftEngine};

use crate::flash::{Flash, PAGE, TEARS};
use crate::product::{LAYOUT, PAGES, Product, header_for};
use crate::{header, image};

#[test]
fn an_empty_device_says_why_it_does_not_boot() {
    let mut product = Product::new();
    assert_eq!(product.boot(), Err(Error::NothingToBoot));
    assert_eq!(product.reports, [(Slot::A, Error::NoImage), (Slot::B, Error::NoImage)]);
}

#[test]
fn the_counter_rises_only_once_an_update_is_confirmed() {
    let mut product = Product::in_service();
    product.install(Slot::B, 2, 2);
    assert_eq!(product.device().state(Slot::B), Ok(SlotState::New));
    assert_eq!((product.boot(), product.counter()), (Ok((Slot::B, 2)), 1));
    for _ in 0..2 {
        product.device().confirm(Slot::B).unwrap();
        assert_eq!((product.boot(), product.counter()), (Ok((Slot::B, 2)), 2));
    }
    product.device().erase(Slot::B).unwrap();
    assert_eq!(product.boot(), Err(Error::NothingToBoot));
    assert!(product.reports.contains(&(Slot::A, Error::Rollback)));
}

#[test]
fn a_confirmed_image_binds_an_update_that_arrives_before_it_boots_again() {
    for (counter, starts) in [(4, (Slot::B, 2)), (5, (Slot::A, 3))] {
        let mut product = Product::in_service();
        product.install(Slot::B, 2, 5);
        assert_eq!(product.boot(), Ok((Slot::B, 2)));
        product.device().confirm(Slot::B).unwrap();
        product.install(Slot::A, 3, counter);
        assert_eq!((product.boot(), product.counter()), (Ok(starts), 5));
        assert_eq!(product.reports.contains(&(Slot::A, Error::Rollback)), counter == 4);
    }
}

#[test]
fn a_forged_confirmed_image_does_not_hold_back_an_update() {
    let mut product = Product::new();
    product.install(Slot::A, 1, 9);
    product.flash.cells[LAYOUT.slots[0] as usize + 100] ^= 1;
    product.device().confirm(Slot::A).unwrap();
    product.install(Slot::B, 2, 2);
    assert_eq!((product.boot(), product.counter()), (Ok((Slot::B, 2)), 0));
    assert_eq!(product.reports, [(Slot::A, Error::Digest)]);
}

#[test]
fn a_ledger_in_a_slot_is_refused() {
    for offset in [PAGE, 17 * PAGE, 32 * PAGE] {
        let mut device = Device::new(Flash::new(PAGES), LAYOUT).unwrap();
        let trust = Trust::<AnySet>::new(&[]);
        let mut ledger = FlashLedger::new(offset, PAGE);
        let chosen = device.choose(&mut SoftEngine::new(), &trust, &mut ledger, |_, _| {});
        assert_eq!(chosen.err(), Some(Error::Layout));
    }
}

#[test]
fn an_update_that_does_not_confirm_runs_again_only_as_a_last_resort() {
    let mut product = Product::in_service();
    product.install(Slot::B, 2, 2);
    assert_eq!([(); 3].map(|()| product.boot().unwrap().1), [2, 1, 1]);
    product.device().erase(Slot::A).unwrap();
    assert_eq!((product.boot(), product.counter()), (Ok((Slot::B, 2)), 1));
}

#[test]
fn only_a_higher_version_displaces_a_confirmed_image() {
    for major in [0, 1] {
        let mut product = Product::in_service();
        product.install(Slot::B, major, 5);
        assert_eq!(product.boot(), Ok((Slot::A, 1)));
    }
}

#[test]
fn a_forged_version_wins_nothing() {
    let mut product = Product::in_service();
    product.install(Slot::B, 0, 9);
    product.flash.cells[LAYOUT.slots[1] as usize + 20] = 200;
    product.device().confirm(Slot::B).unwrap();
    assert_eq!((product.boot(), product.counter()), (Ok((Slot::A, 1)), 1));
    assert_eq!(product.reports, [(Slot::B, Error::Digest)]);
}

#[test]
fn an_image_must_be_able_to_run_where_it_lies() {
    let [a, b] = LAYOUT.slots;
    for (flags, load_address, expected) in [
        (flag::ROM_FIXED, LAYOUT.base + b, None),
        (flag::ROM_FIXED, b, None),
        (flag::ROM_FIXED, LAYOUT.base + a, Some(Error::WrongSlot)),
        (0, LAYOUT.base + b, Some(Error::NoSlot)),
        (flag::RAM_LOAD, 0x2000_0000, Some(Error::NotExecutable)),
        (flag::NOT_BOOTABLE, 0, Some(Error::NotExecutable)),
        (0x04, 0, Some(Error::NotExecutable)),
        (0x200, 0, Some(Error::NotExecutable)),
    ] {
        let mut product = Product::in_service();
        let update = product.sign(image(Header { flags, load_address, ..header(2) }, 1));
        product.write(Slot::B, &update).unwrap();
        assert_eq!(product.boot().unwrap().0 == Slot::B, expected.is_none());
        assert_eq!(product.reports.first().map(|report| report.1), expected);
    }
}

#[test]
fn an_image_that_names_no_slot_boots_only_where_the_bootloader_says_so() {
    let mut product = Product::new();
    let image = product.vendors[0].release(1, 1);
    product.write(Slot::B, &image).unwrap();
    assert_eq!(product.boot(), Err(Error::NothingToBoot));
    assert_eq!(product.boot_as(|device| device.position_independent()), Ok((Slot::B, 1)));
}

#[test]
fn a_misaligned_image_is_refused_before_any_write() {
    // A vector table of 192 bytes needs an alignment of 256.
    for (header_size, is_aligned) in [(128, false), (192, false), (256, true), (512, true)] {
        let mut product = Product::in_service();
        product.device().erase(Slot::A).unwrap();
        let update = product.sign(image(Header { header_size, ..header_for(Slot::B, 2) }, 2));
        product.write(Slot::B, &update).unwrap();
        let before = product.flash.cells.clone();
        assert_eq!(product.boot_as(|device| device.aligned(192)).is_ok(), is_aligned);
        assert_eq!(product.reports.contains(&(Slot::B, Error::Misaligned)), !is_aligned);
        assert_eq!(product.flash.cells == before, !is_aligned);
    }
}

#[test]
fn flash_that_cannot_be_written_still_boots_but_starts_no_needless_trial() {
    let mut product = Product::in_service();
    product.install(Slot::B, 2, 2);
    product.flash.is_locked = true;
    assert_eq!(product.boot(), Ok((Slot::A, 1)));
    assert_eq!(product.reports, [(Slot::B, Error::Flash)]);
    product.flash.cells[LAYOUT.slots[0] as usize] = 0;
    assert_eq!(product.boot(), Ok((Slot::B, 2)));
}

/// Three releases from a new device on, so that the last one overwrites a confirmed image.
#[test]
fn a_power_cut_at_any_write_leaves_a_device_that_boots() {
    let mut product = Product::new();
    let releases = [(Slot::A, 1), (Slot::B, 2), (Slot::A, 3)]
        .map(|(slot, major)| product.release(slot, major, major.into()));
    product.write(Slot::A, &releases[0]).unwrap();
    let factory = product.flash.clone();
    let life = |product: &mut Product| -> Result<(), Error> {
        for next in [Some(&releases[1]), Some(&releases[2]), None] {
            let (slot, _) = product.boot()?;
            product.device().confirm(slot)?;
            product.boot()?;
            next.map_or(Ok(()), |image| product.write(slot.other(), image))?;
        }
        Ok(())
    };

    for tear in TEARS {
        for operations in 0.. {
            product.flash = Flash { cut: Some((operations, tear)), ..factory.clone() };
            let result = life(&mut product);
            if !product.flash.power_on() {
                assert_eq!((result, product.counter(), operations), (Ok(()), 3, 54));
                break;
            }
            for _ in 0..2 {
                let floor = product.counter();
                let (_, major) =
                    product.boot().unwrap_or_else(|why| panic!("{operations} {tear:?}: {why}"));
                assert!(u32::from(major) >= floor && product.counter() >= floor);
            }
        }
    }
}

#[test]
fn writes_stay_in_their_slot_and_clear_of_its_trailer() {
    let mut product = Product::new();
    let mut device = product.device();
    assert_eq!(device.write(Slot::A, LAYOUT.capacity() - 8, &[0; 9]), Err(Error::Truncated));
    assert_eq!(device.write(Slot::A, u32::MAX - 7, &[0; 8]), Err(Error::Truncated));
    assert_eq!(device.write(Slot::A, 4, &[0; 8]), Err(Error::Layout));
    assert_eq!(device.write(Slot::A, LAYOUT.capacity() - 8, &[0; 8]), Ok(()));
    assert_eq!(device.state(Slot::A), Ok(SlotState::New));
}

#[test]
fn a_layout_that_does_not_fit_is_refused() {
    for layout in [
        Layout { slots: [2 * PAGE, 17 * PAGE], ..LAYOUT },
        Layout { slots: [2 * PAGE, 19 * PAGE], ..LAYOUT },
        Layout { slots: [8, 18 * PAGE], ..LAYOUT },
        Layout { slots: [0, !0 << 8], ..LAYOUT },
        Layout { slot_size: 0, ..LAYOUT },
        Layout { page_size: 0, ..LAYOUT },
        Layout { page_size: PAGE / 2, ..LAYOUT },
        Layout { align: 4, ..LAYOUT },
        Layout { align: u32::MAX, ..LAYOUT },
    ] {
        assert_eq!(Device::new(Flash::new(PAGES), layout).err(), Some(Error::Layout), "{layout:?}");
    }
}

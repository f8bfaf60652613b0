//! How a confirmed image binds the other slot.

use hbs_boot::build::Image;
use hbs_boot::format::tlv;
use hbs_boot::{Error, Floor, Ledger, Slot, SlotState};

use crate::Vendor;
use crate::flash::Flash;
use crate::product::{LAYOUT, LEDGER, PAGES, Product, header_for};

/// What lies in a slot.
#[derive(Clone, Copy, Debug)]
struct Content {
    state: SlotState,
    major: u8,
    claims: Floor,
    key: u8,
    is_forged: bool,
}

/// The slot that boots, and the floor that is stored by then.
fn model(stored: Floor, slots: [Option<Content>; 2]) -> (Option<Slot>, Floor) {
    let images = || [Slot::B, Slot::A].into_iter().filter_map(|s| Some((s, slots[s as usize]?)));
    let has_key = |image: &Content, revoked: u32| revoked >> image.key & 1 == 0;
    let meets = |image: &Content, floor: Floor| {
        !image.is_forged && image.claims.counter >= floor.counter && has_key(image, floor.revoked)
    };
    let confirmed = || images().map(|(_, image)| image).filter(|i| i.state == SlotState::Confirmed);
    let authentic = || confirmed().filter(|image| meets(image, stored));
    let revoked = authentic().fold(0, |revoked, image| revoked | image.claims.revoked);
    let binding = authentic().filter(|image| has_key(image, revoked));
    let floor = binding.fold(stored, |floor, image| floor.join(image.claims));
    let rank =
        |i: &Content| (i.state != SlotState::Tried, i.major, i.state == SlotState::Confirmed);
    let best = images().filter(|(_, image)| meets(image, floor)).max_by_key(|(_, i)| rank(i));
    (best.map(|(slot, _)| slot), floor)
}

fn unsigned(slot: Slot, major: u8, Floor { counter, revoked }: Floor) -> Image {
    let protected = [
        (tlv::SECURITY_COUNTER, &counter.to_le_bytes()[..]),
        (tlv::REVOKE, &revoked.to_le_bytes()),
    ];
    Image::new(header_for(slot, major), b"firmware", &protected).unwrap()
}

/// Every content of a slot with one of these versions, and its bytes.
fn contents(slot: Slot, majors: &[u8]) -> Vec<(Option<Content>, Vec<u8>)> {
    let blank = vec![0xff; LAYOUT.slot_size as usize];
    let mut all = vec![(None, blank.clone())];
    for key in 0..3 {
        let mut vendor = Vendor::new(u64::from(key) + 1);
        // A key can revoke each set of the keys before it.
        let claims =
            (0..1 << key).flat_map(|revoked| [4, 5].map(|counter| Floor { counter, revoked }));
        for (&major, claims) in majors.iter().flat_map(|m| claims.clone().map(move |c| (m, c))) {
            let image = vendor.sign(unsigned(slot, major, claims));
            let claims_most = claims == Floor { counter: 5, revoked: 0b11 };
            for is_forged in [false].into_iter().chain(claims_most.then_some(true)) {
                for state in [SlotState::New, SlotState::Tried, SlotState::Confirmed] {
                    let mut bytes = blank.clone();
                    bytes[..image.as_bytes().len()].copy_from_slice(image.as_bytes());
                    bytes[image.as_bytes().len() - 1] ^= u8::from(is_forged);
                    let flags = &mut bytes[LAYOUT.capacity() as usize..];
                    match state {
                        SlotState::New => {}
                        SlotState::Tried => flags[0] = 1,
                        SlotState::Confirmed => flags[LAYOUT.align as usize] = 1,
                    }
                    all.push((Some(Content { state, major, claims, key, is_forged }), bytes));
                }
            }
        }
    }
    all
}

#[test]
fn every_pair_of_slots_boots_as_the_model_says() {
    let mut product = Product::trusting(3);
    let in_a = contents(Slot::A, &[1, 2, 3]);
    let in_b = contents(Slot::B, &[2]);
    for stored in [Floor { counter: 4, revoked: 0 }, Floor { counter: 5, revoked: 0b001 }] {
        let mut factory = Flash::new(PAGES);
        { LEDGER }.raise(&mut factory, stored).unwrap();
        for (a, b) in in_a.iter().flat_map(|a| in_b.iter().map(move |b| (a, b))) {
            product.flash = factory.clone();
            for (offset, (_, bytes)) in LAYOUT.slots.into_iter().zip([a, b]) {
                product.flash.cells[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
            let booted = product.boot().ok().map(|(slot, _)| slot);
            let slots = [a.0, b.0];
            let floor = product.floor();
            assert_eq!((booted, floor), model(stored, slots), "{stored:?} {slots:#?}");
            assert!(booted.is_some() || floor == stored, "no slot meets {floor:?}: {slots:#?}");
        }
    }
}

#[test]
fn a_confirmed_image_binds_a_higher_version_that_arrives_confirmed() {
    let mut product = Product::new();
    for (slot, major, counter) in [(Slot::B, 2, 5), (Slot::A, 3, 4)] {
        product.install(slot, major, counter);
        product.device().confirm(slot).unwrap();
    }
    assert_eq!((product.boot(), product.counter()), (Ok((Slot::B, 2)), 5));
    assert_eq!(product.reports, [(Slot::A, Error::Rollback)]);
}

/// Each image stays authentic under its second key, with which it revokes the other's first.
#[test]
fn an_image_whose_key_is_revoked_still_binds_under_its_second_signature() {
    let mut product = Product::trusting(4);
    let mut install = |slot, major, claims, keys: &[usize]| {
        let mut image = unsigned(slot, major, claims);
        for &key in keys {
            image = product.vendors[key].sign(image);
        }
        product.write(slot, image.as_bytes()).unwrap();
        product.device().confirm(slot).unwrap();
    };
    install(Slot::A, 1, Floor { counter: 5, revoked: 0b010 }, &[0, 2]);
    install(Slot::B, 2, Floor { counter: 4, revoked: 0b001 }, &[1, 3]);
    for _ in 0..2 {
        assert_eq!(product.boot(), Ok((Slot::A, 1)));
        assert_eq!(product.floor(), Floor { counter: 5, revoked: 0b011 });
    }
}

#[test]
fn an_ordinary_boot_and_a_trial_verify_one_image() {
    let mut product = Product::in_service();
    let update = product.release(Slot::B, 2, 2);
    product.write(Slot::B, &update).unwrap();
    // The trial, the boot that raises the floor, and one after it.
    for _ in 0..3 {
        product.flash.bytes_read = 0;
        assert_eq!(product.boot(), Ok((Slot::B, 2)));
        let images_read = product.flash.bytes_read as f64 / update.len() as f64;
        assert!((1.0..1.5).contains(&images_read), "{images_read}");
        product.device().confirm(Slot::B).unwrap();
    }
}

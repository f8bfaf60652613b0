//! What the example programs share.
#![no_std]

pub mod application;
pub mod board;
pub mod map;
pub mod trust;

use hbs_boot::{Device, Error, Layout};

use crate::board::Flash;

/// Where the slots lie. Bootloader and application must agree on it.
pub const LAYOUT: Layout = Layout {
    base: board::STORAGE,
    slots: map::SLOTS,
    slot_size: map::SLOT_SIZE,
    page_size: map::PAGE_SIZE,
    align: 8,
};

/// The board's slots, once.
pub fn device() -> Result<Device<Flash>, Error> {
    Ok(Device::new(Flash::take(), LAYOUT)?.mapped(Flash::bytes).aligned(map::VECTOR_TABLE_SIZE))
}

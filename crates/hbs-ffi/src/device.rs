//! The layout of two slots, and the marks that an application sets in them.

use hbs_boot::{Device, Layout, Slot};

use crate::flash::{Flash, hbs_flash};
use crate::pointer;
use crate::status::{HBS_ERROR_ARGUMENT, HBS_ERROR_LAYOUT, error_status, hbs_status, status_of};

/// Where the two slots and the ledger lie in their flash.
#[repr(C)]
pub struct hbs_layout {
    /// The address at which the CPU sees the flash's first byte.
    pub base: u32,
    /// The offsets of slots 0 and 1, each at the start of a page.
    pub slots: [u32; 2],
    /// The size of each slot, in whole pages.
    pub slot_size: u32,
    /// The offset of two pages that keep the security counter and the revoked keys.
    pub ledger: u32,
    /// The unit of erasing, a power of two.
    pub page_size: u32,
    /// The unit of writing: 8, 16 or 32.
    pub align: u32,
    /// Zero, or `HBS_POSITION_INDEPENDENT`. Any other bit is refused.
    pub flags: u32,
}

/// Also boots images that were signed without `--rom-fixed`. Sound only if every such image that the
/// trusted keys have ever signed holds no absolute address of its own code.
pub const HBS_POSITION_INDEPENDENT: u32 = 1;

impl hbs_layout {
    pub(crate) fn device<'a>(&self, flash: Flash<'a>) -> Result<Device<Flash<'a>>, hbs_status> {
        let &Self { base, slots, slot_size, page_size, align, flags, .. } = self;
        let layout = Layout { base, slots, slot_size, page_size, align };
        let device = Device::new(flash, layout).map_err(error_status)?;
        match flags {
            0 => Ok(device),
            HBS_POSITION_INDEPENDENT => Ok(device.position_independent()),
            _ => Err(HBS_ERROR_LAYOUT),
        }
    }
}

/// Runs `change` on one slot of a C caller's flash.
///
/// # Safety
/// `flash` and `layout` are null or valid, and `flash` describes the flash truly.
unsafe fn change_slot(
    flash: *const hbs_flash,
    layout: *const hbs_layout,
    slot: u32,
    change: impl FnOnce(&mut Device<Flash>, Slot) -> Result<(), hbs_boot::Error>,
) -> hbs_status {
    status_of(|| {
        // SAFETY: our caller describes the flash truly.
        let flash = unsafe { Flash::new(flash) }?;
        // SAFETY: our caller keeps the layout valid.
        let layout = unsafe { pointer::required(layout) }?;
        let &slot = [Slot::A, Slot::B].get(slot as usize).ok_or(HBS_ERROR_ARGUMENT)?;
        change(&mut layout.device(flash)?, slot).map_err(error_status)
    })
}

/// Keeps the image in slot 0 or 1. An application calls this once it knows that it works.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_confirm(
    flash: *const hbs_flash,
    layout: *const hbs_layout,
    slot: u32,
) -> hbs_status {
    // SAFETY: the C caller keeps both pointers valid, and describes its flash truly.
    unsafe { change_slot(flash, layout, slot, |device, slot| device.confirm(slot)) }
}

/// Lets a bootloader with `HBS_PENDING_ONLY` start the update in slot 0 or 1. An application calls
/// this once it has written the whole update.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_mark_pending(
    flash: *const hbs_flash,
    layout: *const hbs_layout,
    slot: u32,
) -> hbs_status {
    // SAFETY: the C caller keeps both pointers valid, and describes its flash truly.
    unsafe { change_slot(flash, layout, slot, |device, slot| device.mark_pending(slot)) }
}

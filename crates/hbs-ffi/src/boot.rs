//! Choosing one of two slots, and starting it.

use core::ffi::c_void;
use core::ops::Range;

use hbs_boot::{Bootable, Error, FlashLedger, Floor, Ledger, Slot};

use crate::checks::{SecondCheck, anchors, hbs_checks};
use crate::device::hbs_layout;
use crate::flash::{Flash, hbs_flash};
use crate::image::{hbs_floor, hbs_image};
use crate::key::KeyList;
use crate::status::{
    HBS_ERROR_ARGUMENT, HBS_ERROR_NOTHING_TO_BOOT, HBS_ERROR_SIGNATURE, HBS_OK, error_status,
    failure_status, hbs_status, status_of,
};
use crate::{engine, pointer};

/// Whether `Bootable::jump` exists.
const CAN_JUMP: bool =
    cfg!(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")));

/// Starts the newest authentic image of two slots, on trial if it is new. Returns only if there is
/// none. Define `HBS_BARE_METAL` to declare it; it exists for 32-bit Arm and RV32.
///
/// `report` may be null. It is called with an error and no image for each slot that is passed over
/// and each write that fails, and with `HBS_OK` and the image just before the jump.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to. The slots must be executable at
/// `layout->base`, and no interrupt or DMA transfer may be active once `report` has seen `HBS_OK`.
#[cfg(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_boot(
    trust: *const crate::key::hbs_trust,
    flash: *const hbs_flash,
    layout: *const hbs_layout,
    report: Option<unsafe extern "C" fn(slot: u32, status: hbs_status, image: *const hbs_image)>,
) -> hbs_status {
    status_of(|| {
        let mut keys = KeyList::EMPTY;
        // SAFETY: the C caller keeps `trust` and its keys valid during this call.
        let trust = unsafe { keys.read(trust) }?;
        // SAFETY: the C caller describes its flash truly.
        let flash = unsafe { Flash::new(flash) }?;
        // SAFETY: the C caller keeps the layout valid.
        let layout = unsafe { pointer::required(layout) }?;
        let report = |slot: Slot, status, image: *const hbs_image| {
            if let Some(report) = report {
                // SAFETY: the C caller's function accepts null, or an image that outlives the call.
                unsafe { report(slot as u32, status, image) }
            }
        };

        let mut device = layout.device(flash)?.mapped(Flash::bytes);
        let mut ledger = FlashLedger::new(layout.ledger, layout.page_size);
        let passed_over = |slot, why| report(slot, failure_status(why), core::ptr::null());
        let chosen = device.choose(&mut engine::open!(), &trust, &mut ledger, passed_over);
        let (slot, bootable) = chosen.map_err(error_status)?;
        report(slot, HBS_OK, &bootable.image().into());
        // SAFETY: the C caller has the slots mapped, and leaves no interrupt or DMA active.
        unsafe { bootable.jump() }
    })
}

/// Starts a new image only after `hbs_mark_pending`, or mcumgr's `image test`, has marked it.
/// It belongs in `hbs_boot_options`; an `hbs_layout` refuses it.
pub const HBS_PENDING_ONLY: u32 = 0x100;

/// How `hbs_boot_with` keeps its state and starts an image. Any field may be zero.
#[repr(C)]
pub struct hbs_boot_options {
    /// Zero, or `HBS_PENDING_ONLY`. Any other bit is refused.
    pub flags: u32,
    /// The alignment that the CPU needs for a vector table, a power of two. An image whose body
    /// starts elsewhere is refused before anything is written.
    pub vector_alignment: u32,
    /// Reads the security counter and the revoked keys from fuses or other monotonic storage, and
    /// returns 0 for success. Give both this and `raise_floor`, or neither. With them, the layout's
    /// `ledger` is not used.
    pub read_floor:
        Option<unsafe extern "C" fn(context: *mut c_void, floor: *mut hbs_floor) -> i32>,
    /// Raises the stored counter to at least this one, adds these revoked keys, and returns 0 for
    /// success. A power cut must leave a floor between the old one and the new.
    pub raise_floor: Option<unsafe extern "C" fn(context: *mut c_void, floor: hbs_floor) -> i32>,
    /// As the `report` of `hbs_boot`. Its call with `HBS_OK` is the place to record measurements,
    /// clean caches and stop peripherals.
    pub report: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            slot: u32,
            status: hbs_status,
            image: *const hbs_image,
        ),
    >,
    /// Starts the image whose body lies at the address `entry`, in place of the library's own jump.
    /// That jump exists only on bare-metal 32-bit Arm and RV32; elsewhere you must give this.
    pub start: Option<unsafe extern "C" fn(context: *mut c_void, entry: u32)>,
    /// Passed to the functions.
    pub context: *mut c_void,
}

impl hbs_boot_options {
    fn is_usable(&self) -> bool {
        self.flags & !HBS_PENDING_ONLY == 0
            && (self.vector_alignment == 0 || self.vector_alignment.is_power_of_two())
            && self.read_floor.is_some() == self.raise_floor.is_some()
            && (CAN_JUMP || self.start.is_some())
    }
}

/// The C caller's fuses if it has any, and else the ledger in its flash.
struct FloorStore<'a> {
    /// The C caller of `hbs_boot_with` vouches for these functions.
    options: &'a hbs_boot_options,
    ledger: FlashLedger,
}

impl<'f> Ledger<Flash<'f>> for FloorStore<'_> {
    fn floor(&mut self, flash: &mut Flash<'f>) -> Result<Floor, Error> {
        let Some(read_floor) = self.options.read_floor else { return self.ledger.floor(flash) };
        // If a glitch skips the call, no image meets this floor.
        let mut floor = hbs_floor { counter: u32::MAX, revoked: u32::MAX };
        // SAFETY: the C caller's function accepts its own context, and room for a floor.
        match unsafe { read_floor(self.options.context, &mut floor) } {
            0 => Ok(floor.into()),
            _ => Err(Error::Flash),
        }
    }

    fn raise(&mut self, flash: &mut Flash<'f>, floor: Floor) -> Result<(), Error> {
        let Some(raise_floor) = self.options.raise_floor else {
            return self.ledger.raise(flash, floor);
        };
        // SAFETY: the C caller's function accepts its own context.
        match unsafe { raise_floor(self.options.context, floor.into()) } {
            0 => Ok(()),
            _ => Err(Error::Flash),
        }
    }

    fn range(&self) -> Range<u32> {
        match self.options.read_floor {
            Some(_) => 0..0,
            None => Ledger::<Flash>::range(&self.ledger),
        }
    }
}

/// As `hbs_boot`, with all that `checks` and `options` offer. It never returns `HBS_OK`: if your
/// `start` returns, the status is `HBS_ERROR_NOTHING_TO_BOOT`.
///
/// # Safety
/// Each pointer is null or valid, and so is all that it leads to. The slots must be executable at
/// `layout->base`, and no interrupt or DMA transfer may be active once `report` has seen `HBS_OK`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hbs_boot_with(
    checks: *const hbs_checks,
    flash: *const hbs_flash,
    layout: *const hbs_layout,
    options: *const hbs_boot_options,
) -> hbs_status {
    status_of(|| {
        let mut keys = KeyList::EMPTY;
        // SAFETY: the C caller keeps `checks` and all that it leads to valid during this call.
        let trust = unsafe { anchors(checks, &mut keys) }?;
        // SAFETY: the C caller keeps `checks` and all that it leads to valid during this call.
        let mut check = unsafe { SecondCheck::new(checks) }?;
        // SAFETY: the C caller describes its flash truly.
        let flash = unsafe { Flash::new(flash) }?;
        // SAFETY: the C caller keeps the layout valid.
        let layout = unsafe { pointer::required(layout) }?;
        // SAFETY: the C caller keeps the options valid.
        let options = unsafe { pointer::required(options) }?;
        if !options.is_usable() {
            return Err(HBS_ERROR_ARGUMENT);
        }
        let report = |slot: Slot, status, image: *const hbs_image| {
            if let Some(report) = options.report {
                // SAFETY: the C caller's function accepts its own context, and null or an image
                // that outlives the call.
                unsafe { report(options.context, slot as u32, status, image) }
            }
        };

        let mut device = layout.device(flash)?.mapped(Flash::bytes);
        if options.vector_alignment != 0 {
            device = device.aligned(options.vector_alignment);
        }
        if options.flags & HBS_PENDING_ONLY != 0 {
            device = device.pending_only();
        }
        let ledger = FlashLedger::new(layout.ledger, layout.page_size);
        let mut store = FloorStore { options, ledger };
        let passed_over = |slot, why| report(slot, failure_status(why), core::ptr::null());
        let chosen =
            device.choose_with(&mut engine::open!(), &trust, &mut check, &mut store, passed_over);
        let (slot, bootable) = chosen.map_err(error_status)?;
        report(slot, HBS_OK, &bootable.image().into());
        // SAFETY: the C caller has the slots mapped, and leaves no interrupt or DMA active.
        Err(unsafe { start(bootable, options) })
    })
}

/// Returns only if the image did not start.
///
/// # Safety
/// The image is mapped where it was admitted, no interrupt or DMA transfer is active, and
/// `options.start` accepts `options.context`.
#[inline(always)]
unsafe fn start(bootable: Bootable, options: &hbs_boot_options) -> hbs_status {
    if let Some(start) = options.start {
        let Some(entry) = bootable.entry() else { return HBS_ERROR_SIGNATURE };
        // SAFETY: our caller vouches for the function and its context.
        unsafe { start(options.context, entry) };
    } else {
        #[cfg(all(target_os = "none", any(target_arch = "arm", target_arch = "riscv32")))]
        // SAFETY: our caller has the image mapped, and leaves no interrupt or DMA active.
        unsafe {
            bootable.jump()
        }
    }
    HBS_ERROR_NOTHING_TO_BOOT
}

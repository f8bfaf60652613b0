use super::image::refuse;
use super::*;

const LAYOUT: hbs_layout = hbs_layout {
    base: 0x1000_0000,
    slots: [0x1000, 0x2000],
    slot_size: 0x1000,
    ledger: 0,
    page_size: 0x400,
    align: 8,
    flags: 0,
};
const SLOT_0: usize = 0x1000;
const SLOT_0_END: usize = 0x2000;
const TRIED_FLAG: usize = SLOT_0_END - 32;
const CONFIRMED_FLAG: usize = SLOT_0_END - 24;
const ENTRY: u32 = LAYOUT.base + SLOT_0 as u32 + HEADER_SIZE as u32;

/// What the callbacks of a boot saw and keep.
#[derive(Default)]
struct Board {
    fuses: hbs_floor,
    reports: Vec<(u32, hbs_status)>,
    started: Option<u32>,
}

/// # Safety
/// `context` is the `Board` of a running `Rig::boot`.
unsafe fn board<'a>(context: *mut c_void) -> &'a mut Board {
    // SAFETY: `Rig::boot` leaves its board alone while the library runs.
    unsafe { &mut *context.cast() }
}

unsafe extern "C" fn report(context: *mut c_void, slot: u32, status: u32, _: *const hbs_image) {
    // SAFETY: the library passes the options' context.
    unsafe { board(context) }.reports.push((slot, status));
}

unsafe extern "C" fn start(context: *mut c_void, entry: u32) {
    // SAFETY: the library passes the options' context.
    unsafe { board(context) }.started = Some(entry);
}

unsafe extern "C" fn read_fuses(context: *mut c_void, floor: *mut hbs_floor) -> i32 {
    // SAFETY: the library passes the options' context, and room for a floor.
    unsafe { *floor = board(context).fuses };
    0
}

unsafe extern "C" fn burn_fuses(context: *mut c_void, floor: hbs_floor) -> i32 {
    // SAFETY: the library passes the options' context.
    unsafe { board(context) }.fuses = floor;
    0
}

/// A device with a new image in slot 0, and all that the next boot is given.
struct Rig {
    release: Release,
    chip: Chip,
    board: Board,
    options: hbs_boot_options,
    is_vetoed: bool,
    is_mapped: bool,
}

impl Rig {
    fn new() -> Self {
        let release = Release::at(LAYOUT.base + LAYOUT.slots[0]);
        let bytes = release.image.as_bytes();
        let mut cells = vec![0xff; 0x3000];
        cells[SLOT_0..][..bytes.len()].copy_from_slice(bytes);
        // SAFETY: the header promises that zeroed options are valid.
        let zeroed = unsafe { std::mem::zeroed() };
        let options = hbs_boot_options { report: Some(report), start: Some(start), ..zeroed };
        let chip = Chip::new(cells);
        Self { release, chip, board: Board::default(), options, is_vetoed: false, is_mapped: false }
    }

    fn with_fuses(mut self) -> Self {
        self.options.read_floor = Some(read_fuses);
        self.options.raise_floor = Some(burn_fuses);
        self
    }

    fn flash(&mut self) -> hbs_flash {
        let mapped = if self.is_mapped { self.chip.cells.as_ptr() } else { null() };
        hbs_flash { mapped, ..self.chip.external() }
    }

    /// The entry address; or else why slot 0 was passed over, or why nothing was tried.
    fn boot(&mut self) -> Result<u32, hbs_status> {
        self.board = Board { fuses: self.board.fuses, ..Board::default() };
        let key = self.release.key();
        let checks = hbs_checks { approve: self.is_vetoed.then_some(refuse), ..trusting(&key) };
        let flash = self.flash();
        let options = hbs_boot_options { context: (&raw mut self.board).cast(), ..self.options };
        // SAFETY: the pointers are valid, and `start` replaces the jump.
        let status = unsafe { hbs_boot_with(&checks, &flash, &LAYOUT, &options) };
        assert_ne!(status, HBS_OK);
        assert_eq!(self.board.reports.contains(&(0, HBS_OK)), self.board.started.is_some());
        let of_slot_0 = self.board.reports.iter().find(|(slot, _)| *slot == 0);
        self.board.started.ok_or(of_slot_0.map_or(status, |&(_, why)| why))
    }

    fn confirm(&mut self) {
        // SAFETY: the pointers are valid.
        assert_eq!(unsafe { hbs_confirm(&self.flash(), &LAYOUT, 0) }, HBS_OK);
    }

    /// Checks that the boot is refused for this reason, and writes nothing.
    fn assert_refused(&mut self, why: hbs_status) {
        let before = (self.chip.cells.clone(), self.board.fuses);
        assert_eq!(self.boot(), Err(why));
        assert!(before == (self.chip.cells.clone(), self.board.fuses));
    }
}

/// `HBS_OK` if an authentic image starts, and else why it does not.
#[cfg(accelerator = "spi")]
pub(super) fn boot_a_new_image() -> hbs_status {
    Rig::new().boot().err().unwrap_or(HBS_OK)
}

#[test]
fn the_counter_rises_in_the_fuses_once_the_image_is_confirmed() {
    let mut rig = Rig::new().with_fuses();
    assert_eq!(rig.boot(), Ok(ENTRY));
    assert_eq!(rig.board.fuses.counter, 0);
    rig.confirm();
    assert_eq!(rig.boot(), Ok(ENTRY));
    assert_eq!(rig.board.fuses.counter, COUNTER);
    assert!(!rig.chip.has_read(0), "the ledger is not used");

    rig.board.fuses.counter += 1;
    rig.assert_refused(HBS_ERROR_ROLLBACK);
}

#[test]
fn a_refused_image_causes_no_write() {
    let mut rig = Rig::new().with_fuses();
    rig.options.vector_alignment = 2 * u32::from(HEADER_SIZE);
    rig.assert_refused(HBS_ERROR_MISALIGNED);
    rig.options.vector_alignment = HEADER_SIZE.into();

    rig.is_vetoed = true;
    rig.assert_refused(HBS_ERROR_VETOED);
    rig.confirm();
    rig.assert_refused(HBS_ERROR_VETOED);
    rig.is_vetoed = false;
    assert_eq!(rig.boot(), Ok(ENTRY));
}

#[test]
fn an_update_can_wait_until_it_is_marked_pending() {
    let mut rig = Rig::new();
    rig.options.flags = HBS_PENDING_ONLY;
    rig.assert_refused(HBS_ERROR_NOT_PENDING);
    // SAFETY: the pointers are valid.
    assert_eq!(unsafe { hbs_mark_pending(&rig.flash(), &LAYOUT, 0) }, HBS_OK);
    assert_eq!(rig.boot(), Ok(ENTRY));
}

#[test]
fn options_that_make_no_sense_are_refused() {
    let changes: [fn(&mut hbs_boot_options); 4] = [
        |options| options.flags = HBS_POSITION_INDEPENDENT,
        |options| options.vector_alignment = 48,
        |options| options.read_floor = Some(read_fuses),
        |options| options.start = None,
    ];
    for change in changes {
        let mut rig = Rig::new();
        change(&mut rig.options);
        rig.assert_refused(HBS_ERROR_ARGUMENT);
    }
}

#[test]
fn mapped_flash_gives_its_ledger_and_flags_through_the_read_function() {
    let mut rig = Rig::new();
    rig.is_mapped = true;
    rig.confirm();
    assert!(rig.chip.has_read(CONFIRMED_FLAG));
    rig.chip.reads.clear();
    assert_eq!(rig.boot(), Ok(ENTRY));
    assert!([0, TRIED_FLAG, CONFIRMED_FLAG].iter().all(|&offset| rig.chip.has_read(offset)));
    assert!(!rig.chip.has_read(SLOT_0 + BODY_SIZE), "the body is still hashed where it lies");
}

#[test]
fn a_torn_flag_that_the_driver_cannot_read_does_not_stop_the_boot() {
    for flag in [TRIED_FLAG, CONFIRMED_FLAG] {
        let mut rig = Rig::new();
        rig.is_mapped = true;
        rig.chip.torn = Some(flag);
        assert_eq!(rig.boot(), Ok(ENTRY));
        assert!(rig.board.reports.contains(&(0, HBS_ERROR_FLASH)));
    }
}

#[test]
fn confirming_writes_one_flag() {
    let mut chip = Chip::new(vec![0xff; 0x3000]);
    let flash = chip.external();
    // SAFETY: the pointers are valid.
    let confirm =
        |flash: &hbs_flash, layout: &hbs_layout, slot| unsafe { hbs_confirm(flash, layout, slot) };
    assert_eq!(confirm(&flash, &LAYOUT, 2), HBS_ERROR_ARGUMENT);
    assert_eq!(confirm(&flash, &hbs_layout { slot_size: 0x2000, ..LAYOUT }, 0), HBS_ERROR_LAYOUT);
    assert_eq!(
        confirm(&flash, &hbs_layout { flags: HBS_PENDING_ONLY, ..LAYOUT }, 0),
        HBS_ERROR_LAYOUT
    );
    assert_eq!(confirm(&hbs_flash { write: None, ..flash }, &LAYOUT, 0), HBS_ERROR_FLASH);
    assert_eq!(confirm(&flash, &LAYOUT, 0), HBS_OK);
    assert_eq!(chip.cells[CONFIRMED_FLAG], 1);
    chip.cells.drain(CONFIRMED_FLAG..CONFIRMED_FLAG + LAYOUT.align as usize);
    assert!(chip.cells.iter().all(|&byte| byte == 0xff));
}

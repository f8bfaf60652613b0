//! Runs a verifier on each case that xtask has loaded into RAM, where no compiler can see it, and
//! prints `verdict ticks stack flash` for each, in hex.
//!
//! The cases are a word with their number and then, for each, the words `scheme, key length,
//! message length, signature length` and those three strings, each padded to whole words.
#![no_std]

#[cfg(feature = "research")]
pub mod research;

use core::arch::asm;
use core::hint::black_box;

use hbs_core::Scheme;

const CASES: usize = 0x2010_0000;
const TIMER: *mut u32 = 0x4000_0000 as _;
const COPROCESSOR_ACCESS: *mut u32 = 0xE000_ED88_usize as _;
const PAINT: u32 = 0xC5AC_CE55;
const PAINTED_BYTES: usize = 128 << 10;

/// The schemes by their numbers in a case.
pub const SCHEMES: [Scheme; 4] = [Scheme::Lms, Scheme::Hss, Scheme::Xmss, Scheme::XmssMt];

/// The scheme that a pinned build is for.
pub const fn scheme(name: &str) -> Scheme {
    match name.as_bytes() {
        b"lms" => Scheme::Lms,
        b"hss" => Scheme::Hss,
        b"xmss" => Scheme::Xmss,
        b"xmssmt" => Scheme::XmssMt,
        _ => panic!("HBS_SCHEME is lms, hss, xmss or xmssmt"),
    }
}

/// What a verifier is given.
pub struct Case {
    pub scheme: usize,
    pub key: &'static [u8],
    pub message: &'static [u8],
    pub signature: &'static [u8],
}

/// Makes a program of a verifier. With `cannot_panic`, it links only if no panic is reachable.
#[macro_export]
macro_rules! measure {
    (cannot_panic, $verify:expr) => {
        unsafe extern "C" {
            /// Defined nowhere.
            safe fn a_panic_is_reachable() -> !;
        }
        $crate::measure!($verify, a_panic_is_reachable());
    };
    ($verify:expr) => {
        $crate::measure!($verify, $crate::exit(false));
    };
    ($verify:expr, $on_panic:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn reset() -> ! {
            $crate::run($verify)
        }

        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo) -> ! {
            $on_panic
        }
    };
}

/// Measures `verify` on every case.
#[inline(never)]
pub fn run(verify: fn(&Case) -> bool) -> ! {
    for case in start() {
        conclude(time(black_box(verify), &case));
    }
    exit(true)
}

/// Measures `work`, which returns its verdict.
pub fn report(work: &mut dyn FnMut() -> bool) {
    let call: fn(&mut dyn FnMut() -> bool) -> bool = |work| work();
    conclude(time(black_box(call), work));
}

/// Readies the board, and returns the cases.
#[inline(always)]
pub fn start() -> impl Iterator<Item = Case> {
    // SAFETY: these are the mps2-an386's registers, which nothing else uses. They turn on the
    // floating-point unit, and start timer 0 counting down from its largest value.
    unsafe {
        COPROCESSOR_ACCESS.write_volatile(0xF << 20);
        TIMER.add(2).write_volatile(u32::MAX);
        TIMER.write_volatile(1);
    }
    let mut input = Input(CASES);
    (0..input.word()).map(move |_| {
        let (scheme, key, message, signature) =
            (input.word(), input.word(), input.word(), input.word());
        let (key, message, signature) =
            (input.bytes(key), input.bytes(message), input.bytes(signature));
        Case { scheme, key, message, signature }
    })
}

#[inline(always)]
fn conclude((verdict, ticks, stack): (bool, u32, usize)) {
    unsafe extern "C" {
        static flash_end: u8;
    }
    print(verdict.into(), b' ');
    print(ticks, b' ');
    print(stack as u32, b' ');
    print((&raw const flash_end).addr() as u32, b'\n');
}

#[inline(never)]
fn time<T>(work: fn(T) -> bool, input: T) -> (bool, u32, usize) {
    let top: usize;
    // SAFETY: the RAM below the stack pointer is unused, as no interrupt is enabled, and the timer
    // is running. Nothing is called while that RAM is painted or read.
    unsafe {
        asm!("mov {}, sp", out(reg) top, options(nomem, nostack));
        let mut at = top;
        while at > top - PAINTED_BYTES {
            at -= 4;
            (at as *mut u32).write_volatile(PAINT);
        }
        TIMER.add(1).write_volatile(u32::MAX);
        let verdict = work(input);
        let ticks = !TIMER.add(1).read_volatile();
        while at < top && (at as *const u32).read_volatile() == PAINT {
            at += 4;
        }
        (verdict, ticks, top - at)
    }
}

struct Input(usize);

impl Input {
    fn word(&mut self) -> usize {
        self.bytes(4).first_chunk().map_or(0, |bytes| usize::from_le_bytes(*bytes))
    }

    fn bytes(&mut self, len: usize) -> &'static [u8] {
        // SAFETY: xtask has loaded this many bytes here, above the stack, and nothing writes them.
        let bytes = unsafe { core::slice::from_raw_parts(self.0 as *const u8, len) };
        self.0 += (len + 3) & !3;
        bytes
    }
}

#[inline(never)]
fn print(number: u32, end: u8) {
    put_hex(&number.to_be_bytes());
    put(end);
}

/// Prints a line of hex.
pub fn print_bytes(bytes: &[u8]) {
    put_hex(bytes);
    put(b'\n');
}

#[inline(always)]
fn put_hex(bytes: &[u8]) {
    for digit in bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]) {
        put(digit + if digit < 10 { b'0' } else { b'a' - 10 });
    }
}

#[inline(always)]
fn put(byte: u8) {
    semihost(0x03, (&raw const byte).expose_provenance());
}

/// Ends QEMU, with status 0 or 1.
pub fn exit(success: bool) -> ! {
    loop {
        semihost(0x18, if success { 0x20026 } else { 0x20023 });
    }
}

fn semihost(operation: usize, argument: usize) {
    // SAFETY: the two semihosting calls in use read at most one byte at `argument`, and change r0.
    unsafe { asm!("bkpt 0xab", inout("r0") operation => _, in("r1") argument, options(nostack)) }
}

/// Makes a program of our verifier on this compression, for the set and scheme that xtask names.
#[macro_export]
macro_rules! pinned {
    ($compression:ty) => {
        hbs_core::policy!(Pinned = [env!("HBS_SET")]);

        $crate::measure!(cannot_panic, |case| {
            let scheme = const { $crate::scheme(env!("HBS_SCHEME")) };
            let Ok(key) = hbs_core::VerifyingKey::<Pinned>::new(scheme, case.key) else {
                return false;
            };
            let mut engine = hbs_core::Sha256Engine::<$compression>::new();
            key.verify(&mut engine, case.message, case.signature).is_ok()
        });
    };
}

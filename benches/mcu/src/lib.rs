//! Runs a verifier on each case that xtask has loaded into RAM, where no compiler can see it, and
//! prints `verdict ticks stack flash` for each, in hex.
//!
//! The cases are a word with their number and then, for each, the words `scheme, key length,
//! message length, signature length` and those three strings, each padded to whole words.
#![no_std]

mod board;
pub mod ours;
#[cfg(feature = "research")]
pub mod research;

use core::hint::black_box;

use hbs_core::Scheme;

/// Semihosting's operations, and its two reasons for an exit.
const SYS_WRITEC: usize = 0x03;
const SYS_EXIT: usize = 0x18;
const APPLICATION_EXIT: usize = 0x20026;
const RUN_TIME_ERROR: usize = 0x20023;

/// Fills the unused stack, to show how deep a call went.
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
        print_line(time(black_box(verify), &case));
    }
    exit(true)
}

/// Measures `work`, which returns its verdict.
pub fn report(work: &mut dyn FnMut() -> bool) {
    let call: fn(&mut dyn FnMut() -> bool) -> bool = |work| work();
    print_line(time(black_box(call), work));
}

/// Readies the board, and returns the cases.
#[inline(always)]
pub fn start() -> impl Iterator<Item = Case> {
    board::init();
    let mut input = Input(board::CASES);
    (0..input.word()).map(move |_| {
        let scheme = input.word();
        let key_len = input.word();
        let message_len = input.word();
        let signature_len = input.word();
        let key = input.bytes(key_len);
        let message = input.bytes(message_len);
        let signature = input.bytes(signature_len);
        Case { scheme, key, message, signature }
    })
}

struct Measurement {
    verdict: bool,
    ticks: u32,
    stack: usize,
}

#[inline(always)]
fn print_line(Measurement { verdict, ticks, stack }: Measurement) {
    unsafe extern "C" {
        static flash_end: u8;
    }
    print(verdict.into(), b' ');
    print(ticks, b' ');
    print(stack as u32, b' ');
    print((&raw const flash_end).addr() as u32, b'\n');
}

#[inline(never)]
fn time<T>(work: fn(T) -> bool, input: T) -> Measurement {
    let top = board::stack_pointer();
    // SAFETY: the RAM below the stack pointer is unused, as no interrupt is enabled.
    // Nothing is called while that RAM is painted or read.
    unsafe {
        let mut at = top;
        while at > top - PAINTED_BYTES {
            at -= 4;
            (at as *mut u32).write_volatile(PAINT);
        }
        let (verdict, ticks) = board::timed(work, input);
        while at < top && (at as *const u32).read_volatile() == PAINT {
            at += 4;
        }
        Measurement { verdict, ticks, stack: top - at }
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
    // SAFETY: the operation reads one byte at this address.
    unsafe { board::semihost(SYS_WRITEC, (&raw const byte).expose_provenance()) };
}

/// Ends QEMU, with status 0 or 1.
pub fn exit(success: bool) -> ! {
    loop {
        // SAFETY: the operation takes a number, and no address.
        unsafe {
            board::semihost(SYS_EXIT, if success { APPLICATION_EXIT } else { RUN_TIME_ERROR })
        };
    }
}

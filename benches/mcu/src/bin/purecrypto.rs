//! The peer purecrypto, on HSS or XMSS. Its XMSS needs a heap, which is not counted as stack.
#![no_std]
#![no_main]

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering};

use hbs_core::Scheme;
use purecrypto::xmss::{XmssParamSet, XmssPublicKey};

/// Hands out the RAM above the cases, and takes none back.
struct Heap(AtomicUsize);

// SAFETY: each block is a new, aligned part of RAM that nothing else uses.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let taken = self.0.fetch_add(layout.size().next_multiple_of(16), Ordering::Relaxed);
        if taken + layout.size() > 16 << 20 || layout.align() > 16 {
            return core::ptr::null_mut();
        }
        (0x2100_0000 + taken) as *mut u8
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static HEAP: Heap = Heap(AtomicUsize::new(0));

hbs_mcu_bench::measure!(|case| {
    if const { matches!(hbs_mcu_bench::scheme(env!("HBS_SCHEME")), Scheme::Hss) } {
        return purecrypto::lms::verify_hss(case.key, case.message, case.signature);
    }
    case.key.split_first_chunk().is_some_and(|(oid, key)| {
        XmssParamSet::from_oid(u32::from_be_bytes(*oid))
            .and_then(|set| XmssPublicKey::from_bytes(set, key).ok())
            .is_some_and(|key| key.verify(case.message, case.signature))
    })
});

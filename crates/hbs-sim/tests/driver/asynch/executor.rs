//! Polls one future at a time, and checks that it asks to be polled again.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The future's output, if it is ready within this many polls.
pub fn poll_times<V>(mut future: Pin<&mut dyn Future<Output = V>>, polls: usize) -> Option<V> {
    let woken = Arc::new(Woken::default());
    let waker = Waker::from(woken.clone());
    for _ in 0..polls {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        assert!(woken.0.swap(false, Ordering::Relaxed), "nothing would wake this future");
    }
    None
}

pub fn block_on<V>(future: impl Future<Output = V>) -> V {
    poll_times(pin!(future), usize::MAX).expect("there is no limit")
}

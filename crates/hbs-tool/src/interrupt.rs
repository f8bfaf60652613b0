//! What SIGINT, SIGTERM and SIGHUP do, as when a CI job is cancelled.
//!
//! A signal ends the command at once, also in a wait or a rebuild. Only a write that has begun is
//! finished first. The command then says what it has done, and ends by that signal. On Windows,
//! Ctrl-C ends it as a kill does.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, process};

use anyhow::{Result, anyhow};

use crate::output::{self, Output};

/// A shell gives a process that a signal ended this status, plus the signal's number.
const SIGNAL_STATUS: u8 = 128;

#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix has signals"))]
struct Signal {
    number: u8,
    name: &'static str,
    /// Where to say what was done.
    out: Output,
}

struct State {
    /// The first signal that has come.
    signal: Option<Signal>,
    is_deferred: bool,
    /// The number of live [`Cleanup`]s.
    cleanups: usize,
    /// What the command has done, if it has told.
    done: Option<String>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> =
        Mutex::new(State { signal: None, is_deferred: false, cleanups: 0, done: None });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Puts signals off until [`allow`] is called, or the command ends.
pub fn defer() {
    state().is_deferred = true;
}

/// Lets a signal end the command from here on, with `done` as its account. One that was put off
/// ends it now.
pub fn allow(done: impl Into<String>) {
    let mut state = state();
    state.is_deferred = false;
    state.done = Some(done.into());
    state.end_if_due();
}

/// Ends the command by a signal that was put off, now that its result or its error is out.
pub fn finish() {
    let mut state = state();
    let was_deferred = mem::replace(&mut state.is_deferred, true);
    if let Some(signal) = state.signal {
        if was_deferred {
            output::note(format_args!("stopped by {}, after the work above", signal.name));
        }
        signal.raise();
    }
}

/// While one of these lives, a signal does not end the process but makes [`check`] fail, so that
/// destructors run.
pub struct Cleanup(());

impl Cleanup {
    pub fn new() -> Self {
        state().cleanups += 1;
        Self(())
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        state().cleanups -= 1;
    }
}

/// Fails if a signal has come and no write has to be finished.
pub fn check() -> Result<()> {
    let state = state();
    match state.signal {
        Some(signal) if !state.is_deferred => Err(state.account(signal)),
        _ => Ok(()),
    }
}

impl State {
    /// The caller holds the state's lock until the process ends, so no write can begin meanwhile.
    fn end_if_due(&self) {
        if let Some(signal) = self.signal
            && !self.is_deferred
            && self.cleanups == 0
        {
            signal.out.failure(&self.account(signal), SIGNAL_STATUS + signal.number);
            signal.raise();
        }
    }

    fn account(&self, signal: Signal) -> anyhow::Error {
        let done = self.done.as_deref().unwrap_or("no key was changed");
        anyhow!("stopped by {}; {done}", signal.name)
    }
}

impl Signal {
    fn raise(self) -> ! {
        // The first process of a container cannot be ended by a signal of its own.
        #[cfg(unix)]
        if process::id() != 1 {
            let _ = signal_hook::low_level::emulate_default_handler(self.number.into());
        }
        process::exit((SIGNAL_STATUS + self.number).into())
    }
}

/// Starts the thread that takes the signals.
#[cfg(unix)]
pub fn watch(out: Output) -> Result<()> {
    use anyhow::Context;
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    const STACK_LEN: usize = 128 << 10;

    // What `nohup` or a shell's `&` ignores stays ignored.
    let wanted = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&number| !is_ignored(number));
    let mut signals = signal_hook::iterator::Signals::new(wanted).context("cannot take signals")?;
    let take = move || {
        for number in &mut signals {
            let name = signal_hook::low_level::signal_name(number).unwrap_or("a signal");
            let mut state = state();
            state.signal.get_or_insert(Signal { number: number as u8, name, out });
            state.end_if_due();
        }
    };
    let thread = std::thread::Builder::new().stack_size(STACK_LEN).spawn(take);
    thread.map(drop).context("cannot start a thread; raise the limit on processes or on memory")
}

#[cfg(not(unix))]
pub fn watch(_: Output) -> Result<()> {
    Ok(())
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "no safe call reads a signal's action without changing it")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: `sigaction` is a C struct of integers and optional pointers, so zeros are a value of
    // it. With a null new action the system changes nothing, and writes only to `action`, which this
    // function owns for the whole call.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

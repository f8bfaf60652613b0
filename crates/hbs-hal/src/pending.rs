//! A command that is started apart from the wait for it.

use crate::accelerator::Outcome;
use crate::command::{Output, Progress, Running};
use crate::protocol::{Command, store};
use crate::regs::Fault;
use crate::{Accelerator, Error, Transport};

/// A command whose result is one value, started and not yet waited for.
///
/// Its input stays borrowed while DMA may read it. Dropping it stops the command.
///
/// ```
/// use hbs_hal::{Accelerator, Error, Transport};
///
/// fn compress_meanwhile<T: Transport>(
///     accelerator: &mut Accelerator<T>,
///     blocks: &[[u8; 64]],
///     mut other_work: impl FnMut(),
/// ) -> Result<[u8; 32], Error<T::Error>> {
///     let mut pending = accelerator.start_compress(None, blocks)?;
///     for _ in 0..100 {
///         if pending.poll()? {
///             break;
///         }
///         other_work();
///     }
///     pending.wait()
/// }
/// ```
#[must_use = "dropping this stops the command"]
pub struct Pending<'a, T: Transport> {
    running: Running<'a, T>,
    command: Command<'a>,
    words: [u32; 8],
    len: usize,
    state: State,
}

impl<T: Transport> core::fmt::Debug for Pending<'_, T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Pending").field("state", &self.state).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Running,
    Finished,
    Failed,
}

impl<'a, T: Transport> Pending<'a, T> {
    pub(crate) fn start(
        driver: &'a mut Accelerator<T>,
        mut command: Command<'a>,
    ) -> Outcome<T, Self> {
        let running = Running(driver);
        let len = command.words_to_come();
        command.start(running.0)?;
        Ok(Self { running, command, words: [0; 8], len, state: State::Running })
    }

    /// Does what can be done without waiting, and says whether the result is there. While input
    /// goes through the data window, the device advances only as this is called. Only
    /// [`wait`](Self::wait) notices a device that never finishes.
    pub fn poll(&mut self) -> Result<bool, Error<T::Error>> {
        self.advance(|running, command, output| {
            loop {
                match running.step(command, output)? {
                    Progress::Moved => {}
                    progress => return Ok(progress == Progress::Finished),
                }
            }
        })
    }

    /// Waits for the result. A root of 24 bytes has zeros after it.
    pub fn wait(mut self) -> Result<[u8; 32], Error<T::Error>> {
        self.advance(|running, command, output| running.finish(command, output).map(|()| true))?;
        let mut bytes = [0; 32];
        store(&self.words, &mut bytes);
        Ok(bytes)
    }

    fn advance(
        &mut self,
        how: impl FnOnce(&mut Running<'a, T>, &mut Command, &mut Output) -> Outcome<T, bool>,
    ) -> Outcome<T, bool> {
        match self.state {
            State::Finished => return Ok(true),
            // A word may have been lost, so the command can never be taken up again.
            State::Failed => return Err(Error::Fault(Fault::Aborted)),
            State::Running => self.state = State::Failed,
        }
        let output = &mut Output::Words(&mut self.words[..self.len]);
        let finished = how(&mut self.running, &mut self.command, output)?;
        self.state = if finished { State::Finished } else { State::Running };
        Ok(finished)
    }
}

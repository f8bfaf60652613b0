//! Running one command on the blocking driver.

use zeroize::Zeroize;

use crate::accelerator::Outcome;
use crate::protocol::{BURST, Command, Step};
use crate::{Accelerator, Error, Transport, regs};

/// Where a command's output goes.
pub(crate) enum Output<'a> {
    /// Exactly as many words as the command gives.
    Words(&'a mut [u32]),
    /// Takes each burst of words as it comes.
    Each(&'a mut dyn FnMut(&[u32])),
}

/// What one look at the device found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Finished,
    /// Words moved, so there may be more to do at once.
    Moved,
    /// What the driver waits for raises no interrupt.
    Poll,
    Sleep,
}

/// The driver while a command may be running. Dropping it stops the command.
pub(crate) struct Running<'a, T: Transport>(pub &'a mut Accelerator<T>);

impl<T: Transport> Accelerator<T> {
    /// Runs a command from its start to its end.
    pub(crate) fn execute(&mut self, command: &mut Command, mut output: Output) -> Outcome<T> {
        let mut running = Running(self);
        command.start(running.0)?;
        running.finish(command, &mut output)
    }

    /// Runs a command whose output fills `out`.
    pub(crate) fn run(&mut self, command: &mut Command, out: &mut [u8]) -> Outcome<T> {
        let mut slots = out.as_chunks_mut().0.iter_mut();
        let store = &mut |words: &[u32]| {
            words.iter().zip(&mut slots).for_each(|(word, slot)| *slot = word.to_be_bytes());
        };
        self.execute(command, Output::Each(store))
    }
}

impl<T: Transport> Running<'_, T> {
    pub fn finish(&mut self, command: &mut Command, output: &mut Output) -> Outcome<T> {
        loop {
            let cycles = match self.step(command, output)? {
                Progress::Finished => return Ok(()),
                Progress::Moved => continue,
                Progress::Poll => 0,
                Progress::Sleep => command.budget.cycles(),
            };
            self.0.pause(cycles, &mut command.budget)?;
        }
    }

    /// Reads the status once, and moves the words that it allows.
    #[inline(always)]
    pub fn step(&mut self, command: &mut Command, output: &mut Output) -> Outcome<T, Progress> {
        match command.next(self.0.read(regs::STATUS)?)? {
            Step::Receive(waiting) => {
                let count = match output {
                    Output::Words(words) => {
                        let at = words.len() - command.words_to_come();
                        let words = &mut words[at..][..waiting];
                        let read = self.0.transport.read_stream(regs::DATA_OUT, words);
                        read.map(|()| waiting).map_err(Error::Transport)?
                    }
                    Output::Each(sink) => self.receive(waiting, sink)?,
                };
                command.received(count);
            }
            Step::Send(room) => self.send(command, room)?,
            Step::Poll => return Ok(Progress::Poll),
            Step::Sleep => return Ok(Progress::Sleep),
            Step::Close => return self.0.close_command().map(|()| Progress::Finished),
        }
        Ok(Progress::Moved)
    }

    #[inline(never)]
    fn receive(&mut self, waiting: usize, sink: &mut dyn FnMut(&[u32])) -> Outcome<T, usize> {
        let mut buffer = [0; BURST];
        let words = &mut buffer[..waiting.min(BURST)];
        let result = self.0.transport.read_stream(regs::DATA_OUT, words);
        if result.is_ok() {
            sink(words);
        }
        words.zeroize();
        result.map(|()| words.len()).map_err(Error::Transport)
    }

    #[inline(never)]
    fn send(&mut self, command: &mut Command, room: usize) -> Outcome<T> {
        let room = &mut [0; BURST][..room];
        let result = command.take_input(room).and_then(|words| {
            self.0.transport.write_stream(regs::DATA_IN, words).map_err(Error::Transport)
        });
        room.zeroize();
        result
    }
}

impl<T: Transport> Drop for Running<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if !self.0.idle {
            // The caller hears of the first failure. What the device says after one is not trusted,
            // so the next command stops it once more.
            let _ = self.0.ensure_idle();
            self.0.idle = false;
        }
    }
}

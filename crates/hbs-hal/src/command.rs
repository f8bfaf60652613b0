//! One command, from its start to its last word of output.

use hbs_core::{Family, Source, TreeParams};
use zeroize::Zeroize;

use crate::accelerator::Outcome;
use crate::regs::{self, Fault, Opcode, command, status};
use crate::{Accelerator, Error, Transport};

/// The most words that move between two reads of the status.
const BURST: usize = 32;
/// The longest input of one command.
pub(crate) const MAX_INPUT: usize = (1 << 28) - 1;

// A wait is bounded by several times what one core, fed from slow flash, would need.
const CYCLES_PER_BLOCK: u64 = 512;
const CYCLES_PER_WORD: u64 = 256;
const CYCLES_PER_COMMAND: u64 = 1 << 16;

/// At least the compressions in `steps` chain steps or joins.
pub(crate) fn step_blocks(params: TreeParams, steps: u64) -> u64 {
    steps.saturating_mul(if params.family() == Family::Lms { 2 } else { 9 })
}

/// At least the compressions in `leaves` leaves, and their joins.
pub(crate) fn leaf_blocks(params: TreeParams, leaves: u64) -> u64 {
    let steps = params.chains() as u64 * (u64::from(params.steps()) + 2);
    step_blocks(params, steps.saturating_mul(leaves))
}

/// One byte string of a command's input.
#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Bytes(&'a [u8]),
    Signature { at: usize, len: usize },
}

impl Piece<'_> {
    fn len(&self) -> usize {
        match *self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Signature { len, .. } => len,
        }
    }
}

/// A command's byte strings in the data window's order, each with the operand for its DMA address.
pub(crate) struct Input<'a> {
    pub pieces: [(u16, Piece<'a>); 4],
    pub signature: Option<&'a mut dyn Source>,
}

impl<'a> Input<'a> {
    pub fn bytes(bytes: &'a [u8]) -> Self {
        let mut pieces = [(regs::DATA_ADDR, Piece::Bytes(&[])); 4];
        pieces[0].1 = Piece::Bytes(bytes);
        Self { pieces, signature: None }
    }

    fn words(&self) -> usize {
        self.pieces.iter().map(|(_, piece)| piece.len().div_ceil(4)).sum()
    }

    /// The address of every piece that has bytes, if DMA reaches them all.
    fn map(&self, transport: &mut impl Transport) -> Option<[Option<u32>; 4]> {
        let mut addresses = [None; 4];
        for (address, (_, piece)) in addresses.iter_mut().zip(&self.pieces) {
            let bytes = match *piece {
                Piece::Bytes([]) => continue,
                Piece::Bytes(bytes) => bytes,
                Piece::Signature { at, len } => {
                    self.signature.as_ref()?.mapped(at, len).filter(|bytes| bytes.len() == len)?
                }
            };
            *address = Some(transport.map(bytes)?);
        }
        Some(addresses)
    }

    /// Moves the next bytes of one piece to the start of `buffer`, and returns their number.
    fn take(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let (_, piece) = self.pieces.iter_mut().find(|(_, piece)| piece.len() > 0)?;
        let count = piece.len().min(buffer.len());
        let buffer = &mut buffer[..count];
        *piece = match *piece {
            Piece::Bytes(bytes) => {
                buffer.copy_from_slice(&bytes[..count]);
                Piece::Bytes(&bytes[count..])
            }
            Piece::Signature { at, len } => {
                self.signature.as_mut()?.read(at, buffer).ok()?;
                Piece::Signature { at: at + count, len: len - count }
            }
        };
        Some(count)
    }
}

/// What to start, once its operands are written.
pub(crate) struct Command<'a> {
    pub opcode: Opcode,
    pub variant: bool,
    pub input: Input<'a>,
    pub output_words: usize,
    /// At least the compressions that it takes.
    pub blocks: u64,
}

/// A command that the device is working on. Dropping it stops the command.
pub(crate) struct Running<'a, T: Transport> {
    driver: &'a mut Accelerator<T>,
    input: Input<'a>,
    words_to_send: usize,
    words_to_come: usize,
    budget: u64,
    /// The reads of the status that have shown neither a running command nor a finished one.
    blank_polls: u8,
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

impl<T: Transport> Accelerator<T> {
    pub(crate) fn start<'a>(&'a mut self, command: Command<'a>) -> Outcome<T, Running<'a, T>> {
        let Command { opcode, variant, input, output_words, blocks } = command;
        let words = input.words();
        let budget = blocks
            .saturating_mul(CYCLES_PER_BLOCK)
            .saturating_add((words + output_words) as u64 * CYCLES_PER_WORD + CYCLES_PER_COMMAND);
        let addresses = input.map(&mut self.transport);
        let running = Running {
            driver: self,
            input,
            words_to_send: if addresses.is_some() { 0 } else { words },
            words_to_come: output_words,
            budget,
            blank_polls: 0,
        };
        for (address, (operand, _)) in addresses.iter().flatten().zip(&running.input.pieces) {
            if let Some(address) = address {
                running.driver.write(*operand, *address)?;
            }
        }
        let word = command::OPCODE.put(opcode as u32)
            | command::DMA.put((addresses.is_some() && words > 0).into())
            | command::VARIANT.put(variant.into());
        running.driver.write(regs::COMMAND, word)?;
        Ok(running)
    }

    /// Runs a command whose output fills `out`.
    pub(crate) fn run(&mut self, command: Command, out: &mut [u8]) -> Outcome<T> {
        self.run_into(command, &mut out.as_chunks_mut().0.iter_mut())
    }

    /// Runs a command, and takes one of `slots` for each word of output, also if it then fails.
    pub(crate) fn run_into(
        &mut self,
        command: Command,
        slots: &mut core::slice::IterMut<[u8; 4]>,
    ) -> Outcome<T> {
        let Command { opcode, variant, input, output_words, blocks } = command;
        // Shortens the input's lifetime to that of this borrow.
        let signature = input.signature.map(|source| source as &mut dyn Source);
        let input = Input { pieces: input.pieces, signature };
        self.start(Command { opcode, variant, input, output_words, blocks })?.finish(&mut |word| {
            if let Some(slot) = slots.next() {
                *slot = word.to_be_bytes();
            }
        })
    }
}

impl<T: Transport> Running<'_, T> {
    pub fn finish(&mut self, sink: &mut dyn FnMut(u32)) -> Outcome<T> {
        loop {
            match self.step(sink)? {
                Progress::Finished => return Ok(()),
                Progress::Moved => {}
                Progress::Poll => self.driver.pause(0, &mut self.budget)?,
                Progress::Sleep => self.driver.pause(self.budget, &mut self.budget)?,
            }
        }
    }

    /// Reads the status once, and moves the words that it allows.
    pub fn step(&mut self, sink: &mut dyn FnMut(u32)) -> Outcome<T, Progress> {
        let word = self.driver.read(regs::STATUS)?;
        let (busy, done) = (status::BUSY.is_set(word), status::DONE.is_set(word));
        let waiting = status::OUT_LEVEL.get(word) as usize;
        match Fault::from_bits(status::FAULT.get(word)) {
            Some(Fault::None) => {}
            Some(fault) => return Err(Error::Fault(fault)),
            None => return Err(Error::Protocol(word)),
        }
        self.blank_polls += u8::from(!busy && !done);
        // A faulting command drops accesses before it shows its fault, so misuse is judged last.
        let misused = !busy && status::MISUSE.is_set(word);
        if waiting > self.words_to_come || self.blank_polls > 8 || misused {
            return Err(Error::Protocol(word));
        }

        let room = if busy { status::IN_FREE.get(word) as usize } else { 0 };
        let room = room.min(self.words_to_send).min(BURST);
        if waiting > 0 {
            self.receive(waiting.min(BURST), sink)?;
        } else if room > 0 {
            self.send(room)?;
        } else if done && !busy {
            if self.words_to_send > 0 || self.words_to_come > 0 {
                return Err(Error::Protocol(word));
            }
            self.driver.conclude()?;
            return Ok(Progress::Finished);
        } else {
            return Ok(if busy && self.words_to_send == 0 {
                Progress::Sleep
            } else {
                Progress::Poll
            });
        }
        Ok(Progress::Moved)
    }

    fn receive(&mut self, count: usize, sink: &mut dyn FnMut(u32)) -> Outcome<T> {
        let mut buffer = [0; BURST];
        let words = &mut buffer[..count];
        let result = self.driver.transport.read_stream(regs::DATA_OUT, words);
        if result.is_ok() {
            words.iter().for_each(|&word| sink(word));
            self.words_to_come -= count;
        }
        words.zeroize();
        result.map_err(Error::Transport)
    }

    fn send(&mut self, room: usize) -> Outcome<T> {
        let (mut bytes, mut words) = ([[0; 4]; BURST], [0; BURST]);
        let (bytes, words) = (&mut bytes[..room], &mut words[..room]);
        let result = self.input.take(bytes.as_flattened_mut()).ok_or(Error::Read).and_then(|len| {
            words.iter_mut().zip(&*bytes).for_each(|(word, b)| *word = u32::from_be_bytes(*b));
            let words = &words[..len.div_ceil(4)];
            self.words_to_send -= words.len();
            self.driver.transport.write_stream(regs::DATA_IN, words).map_err(Error::Transport)
        });
        bytes.as_flattened_mut().zeroize();
        words.zeroize();
        result
    }
}

impl<T: Transport> Drop for Running<'_, T> {
    fn drop(&mut self) {
        if !self.driver.settled {
            // The caller hears of the first failure. What the device says after one is not trusted,
            // so the next command stops it once more.
            let _ = self.driver.settle();
            self.driver.settled = false;
        }
    }
}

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
    words: [u32; 8],
    received: usize,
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
    pub(crate) fn new(running: Running<'a, T>) -> Self {
        Self { running, words: [0; 8], received: 0, state: State::Running }
    }

    /// Does what can be done without waiting, and says whether the result is there. While input
    /// goes through the data window, the device advances only as this is called. Only
    /// [`wait`](Self::wait) notices a device that never finishes.
    pub fn poll(&mut self) -> Result<bool, Error<T::Error>> {
        self.advance(|running, sink| {
            loop {
                match running.step(sink)? {
                    Progress::Moved => {}
                    progress => return Ok(progress == Progress::Finished),
                }
            }
        })
    }

    /// Waits for the result. A root of 24 bytes has zeros after it.
    pub fn wait(self) -> Result<[u8; 32], Error<T::Error>> {
        let mut bytes = [0; 32];
        crate::stream::store(&self.wait_words()?, &mut bytes);
        Ok(bytes)
    }

    pub(crate) fn wait_words(mut self) -> Outcome<T, [u32; 8]> {
        self.advance(|running, sink| running.finish(sink).map(|()| true))?;
        Ok(self.words)
    }

    fn advance(
        &mut self,
        how: impl FnOnce(&mut Running<'a, T>, &mut dyn FnMut(u32)) -> Outcome<T, bool>,
    ) -> Outcome<T, bool> {
        match self.state {
            State::Finished => return Ok(true),
            // A word may have been lost, so the command can never be taken up again.
            State::Failed => return Err(Error::Fault(Fault::Aborted)),
            State::Running => self.state = State::Failed,
        }
        let finished = how(&mut self.running, &mut |word| {
            self.words[self.received % 8] = word;
            self.received += 1;
        })?;
        self.state = if finished { State::Finished } else { State::Running };
        Ok(finished)
    }
}

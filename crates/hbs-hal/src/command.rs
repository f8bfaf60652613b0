//! One command, from its start to its last word of output.

use hbs_core::{Family, Source, TreeParams};
use zeroize::Zeroize;

use crate::accelerator::Outcome;
use crate::regs::{self, Fault, Opcode, command, status};
use crate::{Accelerator, Error, Transport};

/// The most words that move between two reads of the status.
const BURST: usize = 32;
/// After this many reads of the status that show no command, the device has lost the command.
const MAX_IDLE_POLLS: u8 = 8;
/// The longest input of one command.
pub(crate) const MAX_INPUT: usize = (1 << 28) - 1;

// A wait is bounded by several times what one core, fed from slow flash, would need.
const CYCLES_PER_BLOCK: u64 = 512;
const CYCLES_PER_WORD: u64 = 256;
const CYCLES_PER_COMMAND: u64 = 1 << 16;

/// At least the compressions in `steps` chain steps or joins.
pub(crate) fn step_blocks(params: TreeParams, steps: u64) -> u64 {
    // A join takes the most. For XMSS that is three PRFs of two blocks, and H of three.
    let per_step = if params.family() == Family::Lms { 2 } else { 3 * 2 + 3 };
    steps * per_step
}

/// At least the compressions in `leaves` leaves, and their joins. No command has 2^30 leaves, so
/// its bound in cycles stays below 2^60.
pub(crate) fn leaf_blocks(params: TreeParams, leaves: u64) -> u64 {
    let steps = params.chains() as u64 * (u64::from(params.steps()) + 2);
    step_blocks(params, steps * leaves)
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
    #[inline(always)]
    pub fn bytes(bytes: &'a [u8]) -> Self {
        let mut pieces = [(regs::DATA_ADDR, Piece::Bytes(&[])); 4];
        pieces[0].1 = Piece::Bytes(bytes);
        Self { pieces, signature: None }
    }

    /// The piece's bytes, if they lie in memory.
    fn mapped(&self, piece: Piece<'a>) -> Option<&[u8]> {
        match piece {
            Piece::Bytes(bytes) => Some(bytes),
            Piece::Signature { at, len } => {
                self.signature.as_ref()?.mapped(at, len).filter(|bytes| bytes.len() == len)
            }
        }
    }

    /// Moves the next bytes of one piece to the start of `words`, which are at most a burst. Returns
    /// the number of words that they fill.
    fn take(&mut self, words: &mut [u32]) -> Option<usize> {
        let (_, piece) = self.pieces.iter_mut().find(|(_, piece)| piece.len() > 0)?;
        let count = piece.len().min(4 * words.len());
        *piece = match *piece {
            Piece::Bytes(bytes) => {
                pack(&bytes[..count], words);
                Piece::Bytes(&bytes[count..])
            }
            Piece::Signature { at, len } => {
                // A signature is no secret, so this copy needs no wipe.
                let bytes = &mut [0; 4 * BURST][..count];
                self.signature.as_mut()?.read(at, bytes).ok()?;
                pack(bytes, words);
                Piece::Signature { at: at + count, len: len - count }
            }
        };
        Some(count.div_ceil(4))
    }
}

/// Writes `bytes` to the start of `words`, big-endian, and pads the last word with zeros.
fn pack(bytes: &[u8], words: &mut [u32]) {
    let (whole, rest) = bytes.as_chunks();
    words.iter_mut().zip(whole).for_each(|(word, bytes)| *word = u32::from_be_bytes(*bytes));
    if let Some(word) = words.get_mut(whole.len()) {
        *word = u32::from_be_bytes(core::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
    }
}

/// A command whose operands are written, and how far it has come.
///
/// It is built in place and then only borrowed: on a small CPU, each copy of it costs more than the
/// device takes for a block.
pub(crate) struct Command<'a> {
    opcode: Opcode,
    pub variant: bool,
    input: Input<'a>,
    words_to_send: usize,
    words_to_come: usize,
    /// The cycles that it may still take.
    budget: u64,
    /// The reads of the status that have shown neither a running command nor a finished one.
    idle_polls: u8,
}

impl<'a> Command<'a> {
    /// `blocks` is at least the compressions that the command takes.
    #[inline(always)]
    pub fn new(opcode: Opcode, input: Input<'a>, output_words: usize, blocks: u64) -> Self {
        let budget = blocks * CYCLES_PER_BLOCK + CYCLES_PER_COMMAND;
        Self {
            opcode,
            variant: false,
            input,
            words_to_send: 0,
            words_to_come: output_words,
            budget,
            idle_polls: 0,
        }
    }

    /// The words of output that have not come.
    pub fn words_to_come(&self) -> usize {
        self.words_to_come
    }
}

/// Where a command's output goes.
pub(crate) enum Output<'a> {
    /// Exactly as many words as the command gives.
    Words(&'a mut [u32]),
    Each(&'a mut dyn FnMut(u32)),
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
        running.start(command)?;
        running.finish(command, &mut output)
    }

    /// Runs a command whose output fills `out`.
    pub(crate) fn run(&mut self, command: &mut Command, out: &mut [u8]) -> Outcome<T> {
        let mut slots = out.as_chunks_mut().0.iter_mut();
        let store = &mut |word: u32| slots.next().into_iter().for_each(|s| *s = word.to_be_bytes());
        self.execute(command, Output::Each(store))
    }
}

impl<T: Transport> Running<'_, T> {
    /// Starts a command: by DMA if that reaches all of its input, and else on the data window.
    pub fn start(&mut self, command: &mut Command) -> Outcome<T> {
        let driver = &mut *self.0;
        let mut words = 0;
        let mut dma = driver.capabilities().dma;
        for &(operand, piece) in &command.input.pieces {
            if piece.len() == 0 {
                continue;
            }
            words += piece.len().div_ceil(4);
            let bytes = command.input.mapped(piece).filter(|_| dma);
            match bytes.and_then(|bytes| driver.transport.map(bytes)) {
                Some(address) => driver.write(operand, address)?,
                None => dma = false,
            }
        }
        command.words_to_send = if dma { 0 } else { words };
        command.budget += (words + command.words_to_come) as u64 * CYCLES_PER_WORD;
        let word = command::OPCODE.put(command.opcode as u32)
            | command::DMA.put((dma && words > 0).into())
            | command::VARIANT.put(command.variant.into());
        driver.write(regs::COMMAND, word)
    }

    pub fn finish(&mut self, command: &mut Command, output: &mut Output) -> Outcome<T> {
        loop {
            let cycles = match self.step(command, output)? {
                Progress::Finished => return Ok(()),
                Progress::Moved => continue,
                Progress::Poll => 0,
                Progress::Sleep => command.budget,
            };
            self.0.pause(cycles, &mut command.budget)?;
        }
    }

    /// Reads the status once, and moves the words that it allows.
    #[inline(always)]
    pub fn step(&mut self, command: &mut Command, output: &mut Output) -> Outcome<T, Progress> {
        let word = self.0.read(regs::STATUS)?;
        let busy = status::BUSY.is_set(word);
        let done = status::DONE.is_set(word);
        let waiting = status::OUT_LEVEL.get(word) as usize;
        if status::FAULT.is_set(word) {
            let fault = Fault::from_bits(status::FAULT.get(word));
            return Err(fault.map_or(Error::Protocol(word), Error::Fault));
        }
        command.idle_polls += u8::from(!busy && !done);
        // A faulting command drops accesses before it shows its fault, so misuse is judged last.
        let misused = !busy && status::MISUSE.is_set(word);
        if waiting > command.words_to_come || command.idle_polls > MAX_IDLE_POLLS || misused {
            return Err(Error::Protocol(word));
        }

        if waiting > 0 {
            command.words_to_come -= match output {
                Output::Words(words) => {
                    let at = words.len() - command.words_to_come;
                    let read =
                        self.0.transport.read_stream(regs::DATA_OUT, &mut words[at..][..waiting]);
                    read.map(|()| waiting).map_err(Error::Transport)?
                }
                Output::Each(sink) => self.receive(waiting, sink)?,
            };
        } else if !busy {
            if !done {
                return Ok(Progress::Poll);
            } else if command.words_to_send > 0 || command.words_to_come > 0 {
                return Err(Error::Protocol(word));
            }
            self.0.close_command()?;
            return Ok(Progress::Finished);
        } else if command.words_to_send == 0 {
            return Ok(Progress::Sleep);
        } else if status::IN_FREE.is_set(word) {
            self.send(command, status::IN_FREE.get(word) as usize)?;
        } else {
            return Ok(Progress::Poll);
        }
        Ok(Progress::Moved)
    }

    #[inline(never)]
    fn receive(&mut self, waiting: usize, sink: &mut dyn FnMut(u32)) -> Outcome<T, usize> {
        let mut buffer = [0; BURST];
        let words = &mut buffer[..waiting.min(BURST)];
        let result = self.0.transport.read_stream(regs::DATA_OUT, words);
        if result.is_ok() {
            words.iter().for_each(|&word| sink(word));
        }
        words.zeroize();
        result.map(|()| words.len()).map_err(Error::Transport)
    }

    #[inline(never)]
    fn send(&mut self, command: &mut Command, free: usize) -> Outcome<T> {
        let room = free.min(command.words_to_send).min(BURST);
        let words = &mut [0; BURST][..room];
        let result = command.input.take(words).ok_or(Error::Read).and_then(|count| {
            command.words_to_send -= count;
            self.0.transport.write_stream(regs::DATA_IN, &words[..count]).map_err(Error::Transport)
        });
        words.zeroize();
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

//! One command, from its start to its last word of output.

use hbs_core::{Family, Source, TreeParams};

use super::Operands;
use crate::Error;
use crate::regs::{self, Fault, Opcode, command, status};

/// The most words that move between two reads of the status.
pub(crate) const BURST: usize = 32;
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

/// The cycles for which a driver may still wait.
pub(crate) struct Budget(u64);

impl Budget {
    /// For a stop or a wipe. A stop waits for DMA reads that are under way.
    pub const STOP: Self = Self(1 << 18);

    /// For work that is bounded by fetching this many words.
    pub fn for_words(words: u64) -> Self {
        Self(words * CYCLES_PER_WORD + CYCLES_PER_COMMAND)
    }

    pub fn cycles(&self) -> u64 {
        self.0
    }

    /// Fails if there is no time left for another wait.
    #[inline(always)]
    pub fn check<E>(&self) -> Result<(), Error<E>> {
        if self.0 == 0 { Err(Error::Timeout) } else { Ok(()) }
    }

    /// Counts a wait, as one cycle at least.
    #[inline(always)]
    pub fn spend(&mut self, passed: u64) {
        self.0 = self.0.saturating_sub(passed.max(1));
    }
}

/// One byte string of a command's input.
#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Bytes(&'a [u8]),
    Source { at: usize, len: usize },
}

impl Piece<'_> {
    fn len(&self) -> usize {
        match *self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Source { len, .. } => len,
        }
    }
}

/// A command's byte strings in the data window's order, each with the operand for its DMA address.
///
/// The blocking driver leaves `S` at its default, and so is compiled once. The async driver names
/// the type, so that its futures are `Send` if the source is.
pub(crate) struct Input<'a, S: ?Sized = dyn Source + 'a> {
    pub pieces: [(u16, Piece<'a>); 4],
    pub source: Option<&'a mut S>,
}

impl<'a, S: Source + ?Sized> Input<'a, S> {
    #[inline(always)]
    pub fn bytes(bytes: &'a [u8]) -> Self {
        let mut pieces = [(regs::DATA_ADDR, Piece::Bytes(&[])); 4];
        pieces[0].1 = Piece::Bytes(bytes);
        Self { pieces, source: None }
    }

    /// All of `source`.
    #[inline(always)]
    pub fn source(source: &'a mut S) -> Self {
        let mut pieces = Self::bytes(&[]).pieces;
        pieces[0].1 = Piece::Source { at: 0, len: source.len() };
        Self { pieces, source: Some(source) }
    }

    /// The piece's bytes, if they lie in memory.
    fn mapped(&self, piece: Piece<'a>) -> Option<&[u8]> {
        match piece {
            Piece::Bytes(bytes) => Some(bytes),
            Piece::Source { at, len } => {
                self.source.as_ref()?.mapped(at, len).filter(|bytes| bytes.len() == len)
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
            Piece::Source { at, len } => {
                // A source holds a signature or an image, and no secret, so this copy needs no wipe.
                let bytes = &mut Aligned([0; 4 * BURST]).0[..count];
                self.source.as_mut()?.read(at, bytes).ok()?;
                pack(bytes, words);
                Piece::Source { at: at + count, len: len - count }
            }
        };
        Some(count.div_ceil(4))
    }
}

/// A burst on a word boundary, which a flash that reads whole words can fill in one call.
#[repr(align(4))]
struct Aligned([u8; 4 * BURST]);

/// Writes `bytes` to the start of `words`, big-endian, and pads the last word with zeros.
fn pack(bytes: &[u8], words: &mut [u32]) {
    let (whole, rest) = bytes.as_chunks();
    words.iter_mut().zip(whole).for_each(|(word, bytes)| *word = u32::from_be_bytes(*bytes));
    if let Some(word) = words.get_mut(whole.len()) {
        *word = u32::from_be_bytes(core::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
    }
}

/// What a driver does before it reads the status again.
pub(crate) enum Step {
    /// Reads up to this many words from `DATA_OUT`, and tells [`Command::received`] how many.
    Receive(usize),
    /// Gets up to this many words from [`Command::take_input`], and writes them to `DATA_IN`.
    Send(usize),
    /// Nothing: what it waits for raises no interrupt.
    Poll,
    /// Waits for the interrupt.
    Sleep,
    /// Closes the command, which has succeeded.
    Close,
}

/// A command whose operands are written, and how far it has come.
///
/// It is built in place and then only borrowed: on a small CPU, each copy of it costs more than the
/// device takes for a block.
pub(crate) struct Command<'a, S: ?Sized = dyn Source + 'a> {
    opcode: Opcode,
    pub variant: bool,
    input: Input<'a, S>,
    words_to_send: usize,
    words_to_come: usize,
    pub budget: Budget,
    /// The reads of the status that have shown neither a running command nor a finished one.
    idle_polls: u8,
}

impl<'a, S: Source + ?Sized> Command<'a, S> {
    /// `blocks` is at least the compressions that the command takes.
    #[inline(always)]
    pub fn new(opcode: Opcode, input: Input<'a, S>, output_words: usize, blocks: u64) -> Self {
        Self {
            opcode,
            variant: false,
            input,
            words_to_send: 0,
            words_to_come: output_words,
            budget: Budget(blocks * CYCLES_PER_BLOCK + CYCLES_PER_COMMAND),
            idle_polls: 0,
        }
    }

    /// The words of output that have not come.
    pub fn words_to_come(&self) -> usize {
        self.words_to_come
    }

    /// Starts the command: by DMA if that reaches all of its input, and else on the data window.
    pub fn start<D: Operands>(&mut self, device: &mut D) -> Result<(), Error<D::Failure>> {
        let mut words = 0;
        let mut dma = device.device().dma;
        for &(operand, piece) in &self.input.pieces {
            if piece.len() == 0 {
                continue;
            }
            words += piece.len().div_ceil(4);
            let bytes = self.input.mapped(piece).filter(|_| dma);
            match bytes.and_then(|bytes| device.map(bytes)) {
                Some(address) => device.write(operand, address)?,
                None => dma = false,
            }
        }
        self.words_to_send = if dma { 0 } else { words };
        self.budget.0 += (words + self.words_to_come) as u64 * CYCLES_PER_WORD;
        let word = command::OPCODE.put(self.opcode as u32)
            | command::DMA.put((dma && words > 0).into())
            | command::VARIANT.put(self.variant.into());
        device.write(regs::COMMAND, word)
    }

    /// Judges one reading of the status.
    #[inline(always)]
    pub fn next<E>(&mut self, word: u32) -> Result<Step, Error<E>> {
        let busy = status::BUSY.is_set(word);
        let done = status::DONE.is_set(word);
        let waiting = status::OUT_LEVEL.get(word) as usize;
        if status::FAULT.is_set(word) {
            let fault = Fault::from_bits(status::FAULT.get(word));
            return Err(fault.map_or(Error::Protocol(word), Error::Fault));
        }
        self.idle_polls += u8::from(!busy && !done);
        // A faulting command drops accesses before it shows its fault, so misuse is judged last.
        let misused = !busy && status::MISUSE.is_set(word);
        if waiting > self.words_to_come || self.idle_polls > MAX_IDLE_POLLS || misused {
            return Err(Error::Protocol(word));
        }

        if waiting > 0 {
            Ok(Step::Receive(waiting))
        } else if !busy {
            if !done {
                Ok(Step::Poll)
            } else if self.words_to_send > 0 || self.words_to_come > 0 {
                Err(Error::Protocol(word))
            } else {
                Ok(Step::Close)
            }
        } else if self.words_to_send == 0 {
            Ok(Step::Sleep)
        } else if status::IN_FREE.is_set(word) {
            let free = status::IN_FREE.get(word) as usize;
            Ok(Step::Send(free.min(self.words_to_send).min(BURST)))
        } else {
            Ok(Step::Poll)
        }
    }

    /// Counts words that the driver has read from `DATA_OUT`.
    #[inline(always)]
    pub fn received(&mut self, words: usize) {
        self.words_to_come -= words;
    }

    /// Moves the next words of input into `room`, and returns the part that they fill.
    #[inline(always)]
    pub fn take_input<'r, E>(&mut self, room: &'r mut [u32]) -> Result<&'r [u32], Error<E>> {
        let count = self.input.take(room).ok_or(Error::Read)?;
        self.words_to_send -= count;
        Ok(&room[..count])
    }
}

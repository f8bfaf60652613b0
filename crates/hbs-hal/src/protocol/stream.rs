//! A hash in progress: the device takes whole blocks, and the driver buffers and pads.

use hbs_core::{HashFn, ReadError, Source};
use zeroize::Zeroize;

use super::{Capabilities, MAX_INPUT};
use crate::{Error, Lack};

/// The bytes in a block of SHAKE256, and in its state.
pub(crate) const RATE: usize = 136;
pub(crate) const SPONGE: usize = 200;
/// The bytes in a block of SHA-256, and the least that its padding takes (FIPS 180-4, section 5.1.1).
pub(crate) const SHA256_BLOCK: usize = 64;
const SHA256_PADDING: usize = 9;
/// Two blocks of SHA-256, so that most of the schemes' hashes take one command.
const TWO_BLOCKS: usize = 2 * SHA256_BLOCK;

/// Fills `out` with the start of `words`, big-endian.
#[inline]
pub(crate) fn store(words: &[u32], out: &mut [u8]) {
    let (whole, rest) = out.as_chunks_mut();
    whole.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_be_bytes());
    if let Some(word) = words.get(whole.len()) {
        rest.iter_mut().zip(word.to_be_bytes()).for_each(|(out, byte)| *out = byte);
    }
}

pub(crate) enum State {
    Sha256([u32; 8]),
    Shake256([u8; SPONGE]),
}

impl State {
    /// The bytes in a block, and in the buffer.
    fn sizes(&self) -> (usize, usize) {
        match self {
            Self::Sha256(_) => (SHA256_BLOCK, TWO_BLOCKS),
            Self::Shake256(_) => (RATE, RATE),
        }
    }
}

/// Whole blocks that a driver must hash into `state`, which counts only if it is `resumed`.
pub(crate) struct Blocks<'a> {
    pub state: &'a mut State,
    pub resumed: bool,
    pub bytes: &'a [u8],
}

/// A hash in progress on an [`Accelerator`](crate::Accelerator), which holds none of it between
/// calls. It is wiped when dropped.
#[repr(C)]
pub struct Stream {
    /// The bytes that have gone into `state`.
    taken: u64,
    buffer: [u8; RATE],
    state: State,
    used: usize,
    broken: bool,
}

impl Stream {
    #[inline(always)]
    fn new(state: State, taken: u64) -> Self {
        Self { taken, state, buffer: [0; RATE], used: 0, broken: false }
    }

    #[inline(always)]
    pub(crate) fn sha256() -> Self {
        Self::new(State::Sha256([0; 8]), 0)
    }

    /// A new hash, if the device computes it.
    #[inline(always)]
    pub(crate) fn begin<E>(device: &Capabilities, hash: HashFn) -> Result<Self, Error<E>> {
        match hash {
            _ if hash != device.hash => Err(Lack::Hash(hash).into()),
            HashFn::Sha256 => Ok(Self::sha256()),
            _ => Ok(Self::new(State::Shake256([0; SPONGE]), 0)),
        }
    }

    /// SHA-256, with this state after its first block.
    pub(crate) fn after_block(state: [u32; 8]) -> Self {
        Self::new(State::Sha256(state), SHA256_BLOCK as u64)
    }

    /// The most bytes that the hash gives.
    #[cfg(feature = "async")]
    pub(crate) fn output_len(&self) -> usize {
        match &self.state {
            State::Sha256(state) => size_of_val(state),
            State::Shake256(_) => RATE,
        }
    }

    /// The bytes that wait for their block to fill.
    pub(crate) fn buffered(&self) -> &[u8] {
        &self.buffer[..self.used]
    }

    /// Counts the stream as broken until the change that starts now is complete, so that neither a
    /// failure nor a dropped future can leave a hash that lacks a piece.
    #[inline(always)]
    fn open<E>(&mut self) -> Result<(), Error<E>> {
        if core::mem::replace(&mut self.broken, true) { Err(Error::BrokenStream) } else { Ok(()) }
    }

    /// Starts to add `bytes`. DMA can take `map_capacity` bytes in one command.
    #[inline(always)]
    pub(crate) fn update<'a, E>(
        &'a mut self,
        bytes: &'a [u8],
        map_capacity: usize,
    ) -> Result<Update<'a>, Error<E>> {
        self.open()?;
        let (_, room) = self.state.sizes();
        let fills_buffer = bytes.len() >= room - self.used;
        Ok(Update { stream: self, bytes, map_capacity, fills_buffer })
    }

    /// Adds to SHA-256 as many whole blocks from the start of `range` as one command takes, and
    /// returns how many bytes of `source` that was. `compress` is given the state, whether it is
    /// resumed, and the blocks.
    pub(crate) fn update_from<E>(
        &mut self,
        source: &mut dyn Source,
        range: core::ops::Range<usize>,
        compress: impl FnOnce(&mut [u32; 8], bool, &mut dyn Source) -> Result<(), Error<E>>,
    ) -> Result<usize, Error<E>> {
        self.open()?;
        let available = self.used.saturating_add(range.len()).min(MAX_INPUT);
        let mut read = 0;
        if let State::Sha256(state) = &mut self.state
            && available >= TWO_BLOCKS
        {
            let len = available - available % SHA256_BLOCK;
            let head = &self.buffer[..self.used];
            compress(state, self.taken > 0, &mut Joined { head, source, start: range.start, len })?;
            read = len - self.used;
            self.taken += len as u64;
            self.used = 0;
        }
        self.broken = false;
        Ok(read)
    }

    /// Starts to end the hash. The stream is of no further use.
    #[inline(always)]
    pub(crate) fn finish<E>(&mut self) -> Result<Finish<'_>, Error<E>> {
        self.open()?;
        let bits = (self.taken + self.used as u64) << 3;
        Ok(Finish { stream: self, bits, padding: Padding::Whole })
    }

    /// Empties the buffer, whose first `len` bytes go to the device.
    #[inline(always)]
    fn flush(&mut self, len: usize) -> Blocks<'_> {
        let resumed = self.taken > 0;
        self.taken += len as u64;
        self.used = 0;
        Blocks { state: &mut self.state, resumed, bytes: &self.buffer[..len] }
    }
}

/// Bytes on their way into a [`Stream`].
pub(crate) struct Update<'a> {
    stream: &'a mut Stream,
    bytes: &'a [u8],
    map_capacity: usize,
    fills_buffer: bool,
}

impl Update<'_> {
    /// The blocks for the next command, once the last has succeeded. `None` completes the update.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Blocks<'_>> {
        let stream = &mut *self.stream;
        if self.fills_buffer {
            let (block, room) = stream.state.sizes();
            if stream.used > 0 {
                let head;
                (head, self.bytes) = self.bytes.split_at(room - stream.used);
                stream.buffer[stream.used..room].copy_from_slice(head);
                return Some(stream.flush(room));
            } else if self.bytes.len() >= block {
                // A sponge goes by DMA together with its blocks.
                let most = self.map_capacity.saturating_sub(SPONGE).clamp(block, MAX_INPUT);
                let len = self.bytes.len().min(most);
                let bytes;
                (bytes, self.bytes) = self.bytes.split_at(len - len % block);
                let resumed = stream.taken > 0;
                stream.taken += bytes.len() as u64;
                return Some(Blocks { state: &mut stream.state, resumed, bytes });
            }
        }
        let rest = core::mem::take(&mut self.bytes);
        stream.buffer[stream.used..][..rest.len()].copy_from_slice(rest);
        stream.used += rest.len();
        stream.broken = false;
        None
    }
}

/// What the device has yet to get of a hash's padding.
enum Padding {
    Whole,
    /// SHA-256's length, which did not fit into the buffer.
    Length,
    None,
}

/// The end of a [`Stream`].
pub(crate) struct Finish<'a> {
    stream: &'a mut Stream,
    /// The length of the input.
    bits: u64,
    padding: Padding,
}

impl Finish<'_> {
    /// The blocks for the next command, once the last has succeeded.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Blocks<'_>> {
        let stream = &mut *self.stream;
        let is_first = match core::mem::replace(&mut self.padding, Padding::None) {
            Padding::Whole => true,
            Padding::Length => false,
            Padding::None => return None,
        };
        stream.buffer[stream.used..].fill(0);
        if let State::Shake256(_) = stream.state {
            // SHAKE's suffix, and then pad10*1 (FIPS 202, sections 5.1 and 6.2).
            stream.buffer[stream.used] = 0x1F;
            stream.buffer[RATE - 1] |= 0x80;
            return Some(stream.flush(RATE));
        }
        if is_first {
            stream.buffer[stream.used] = 0x80;
        }
        let end = (stream.used + SHA256_PADDING).next_multiple_of(SHA256_BLOCK);
        if end > TWO_BLOCKS {
            self.padding = Padding::Length;
        } else {
            stream.buffer[end - 8..end].copy_from_slice(&self.bits.to_be_bytes());
        }
        Some(stream.flush(end.min(TWO_BLOCKS)))
    }

    /// Fills `out` with the start of the hash, once [`next`](Self::next) has no more blocks.
    #[inline(always)]
    pub fn output(self, out: &mut [u8]) {
        match &self.stream.state {
            State::Sha256(state) => store(state, out),
            State::Shake256(sponge) => {
                out.iter_mut().zip(&sponge[..RATE]).for_each(|(a, b)| *a = *b)
            }
        }
    }
}

/// A stream's buffered bytes and then those of `source` from `start` on: `len` in all.
struct Joined<'a> {
    head: &'a [u8],
    source: &'a mut dyn Source,
    start: usize,
    len: usize,
}

impl Source for Joined<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), ReadError> {
        let head = self.head.get(offset..).unwrap_or_default();
        let (from_head, from_source) = bytes.split_at_mut(head.len().min(bytes.len()));
        from_head.copy_from_slice(&head[..from_head.len()]);
        if from_source.is_empty() {
            return Ok(());
        }
        self.source.read(self.start + offset.saturating_sub(self.head.len()), from_source)
    }
}

impl core::fmt::Debug for Stream {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Stream").field("broken", &self.broken).finish_non_exhaustive()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        match &mut self.state {
            State::Sha256(state) => state.zeroize(),
            State::Shake256(sponge) => sponge.zeroize(),
        }
        self.buffer = [0; RATE];
        zeroize::optimization_barrier(self);
    }
}

//! The async driver: finding the device, and running one command on it.

use hbs_core::Source;
use zeroize::Zeroizing;

use super::Transport;
use crate::protocol::{BURST, Budget, Command, INTERRUPTS, Operands, Step, Stop, Stopping};
use crate::regs::{self, Fault};
use crate::{Capabilities, Error};

/// Room for the writes that start any command. `VERIFY` has the most: 32 words in 11 runs.
const SCRIPT_WORDS: usize = 48;

pub(super) type Outcome<T, V = ()> = Result<V, Error<<T as Transport>::Error>>;

/// The async driver for the accelerator behind `T`.
///
/// As with the [blocking driver](crate::Accelerator), every wait is bounded, and after a failure
/// it stops the device before it returns.
pub struct Accelerator<T> {
    transport: T,
    capabilities: Capabilities,
    /// Whether the device is known to be idle, acknowledged and configured. It is cleared before a
    /// command's first write, so it is right wherever a future ends.
    idle: bool,
}

impl<T: Transport> Accelerator<T> {
    /// Identifies the device, stops whatever it was doing, and clears the operands in which an
    /// earlier driver may have left a secret, as [`crate::Accelerator::new`] does.
    pub async fn new(mut transport: T) -> Outcome<T, Self> {
        let mut words = [0; 2];
        transport.read(Capabilities::REGISTERS, &mut words).await.map_err(Error::Transport)?;
        let capabilities = Capabilities::identify(words)?;
        let mut driver = Self { transport, capabilities, idle: false };
        let mut script = driver.script().await?;
        script.clear_leftovers()?;
        script.play().await?;
        drop(script);
        Ok(driver)
    }

    /// What the device was synthesised with.
    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    /// The transport, for its own methods. Leave the registers to the driver.
    pub fn transport_mut(&mut self) -> &mut T {
        &mut self.transport
    }

    /// Gives the transport back.
    pub fn release(self) -> T {
        self.transport
    }

    /// Ends what a dropped or leaked future left: it stops the command, waits for DMA to end, and
    /// lowers the interrupt. Each other call starts with this.
    pub async fn stop(&mut self) -> Outcome<T> {
        if self.idle {
            return Ok(());
        }
        let (offset, word) = Stop::REQUEST;
        self.write(offset, word).await?;
        let mut stop = Stop::new();
        loop {
            match stop.next(self.status().await?) {
                Stopping::Poll => self.pause(0, &mut stop.budget).await?,
                Stopping::Write(offset, word) => self.write(offset, word).await?,
                Stopping::Stopped => break,
            }
        }
        self.write(regs::CONFIG, INTERRUPTS).await?;
        self.close_command().await
    }

    /// How much of `bytes` one command can take by DMA, if any.
    pub(super) fn map_capacity(&self, bytes: &[u8]) -> Option<usize> {
        self.transport.map_capacity(bytes).filter(|_| self.capabilities.dma)
    }

    /// Once the device is idle, starts to note the operands of a command.
    pub(super) async fn script(&mut self) -> Outcome<T, Script<'_, T>> {
        self.stop().await?;
        Ok(Script { driver: self, runs: Zeroizing::new([0; _]), len: 0 })
    }

    /// Moves a started command's input and output until it ends. `output` has exactly as many words
    /// as the command gives.
    async fn finish<S: Source>(
        &mut self,
        command: &mut Command<'_, S>,
        output: &mut [u32],
    ) -> Outcome<T> {
        loop {
            match command.next(self.status().await?)? {
                Step::Receive(waiting) => {
                    let at = output.len() - command.words_to_come();
                    let words = &mut output[at..][..waiting];
                    let read = self.transport.read_stream(regs::DATA_OUT, words).await;
                    read.map_err(Error::Transport)?;
                    command.received(waiting);
                }
                Step::Send(room) => {
                    let mut burst = Zeroizing::new([0; BURST]);
                    let words = command.take_input(&mut burst[..room])?;
                    let written = self.transport.write_stream(regs::DATA_IN, words).await;
                    written.map_err(Error::Transport)?;
                }
                Step::Poll => self.pause(0, &mut command.budget).await?,
                Step::Sleep => self.pause(command.budget.cycles(), &mut command.budget).await?,
                Step::Close => return self.close_command().await,
            }
        }
    }

    /// Once the device is idle: ends the DMA mappings, and acknowledges.
    async fn close_command(&mut self) -> Outcome<T> {
        self.transport.unmap();
        let (offset, word) = Stop::ACKNOWLEDGE;
        self.write(offset, word).await?;
        self.idle = true;
        Ok(())
    }

    /// Waits for `cycles` at most, and takes the time that passed from `budget`.
    async fn pause(&mut self, cycles: u64, budget: &mut Budget) -> Outcome<T> {
        budget.check()?;
        budget.spend(self.transport.wait(cycles).await.map_err(Error::Transport)?);
        Ok(())
    }

    async fn status(&mut self) -> Outcome<T, u32> {
        let mut word = [0];
        self.transport.read(regs::STATUS, &mut word).await.map_err(Error::Transport)?;
        Ok(word[0])
    }

    async fn write(&mut self, offset: u16, word: u32) -> Outcome<T> {
        self.transport.write(offset, &[word]).await.map_err(Error::Transport)
    }
}

impl<T> core::fmt::Debug for Accelerator<T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Accelerator")
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}

/// The writes that start a command, noted by the protocol and then made by the driver. Dropping it
/// stops the command, where the transport can do that without waiting.
pub(super) struct Script<'a, T: Transport> {
    driver: &'a mut Accelerator<T>,
    /// For each run of registers, a word with its offset and its length, and then its words. They
    /// may hold the midstate of a hash of a secret.
    runs: Zeroizing<[u32; SCRIPT_WORDS]>,
    len: usize,
}

impl<T: Transport> Script<'_, T> {
    /// Runs the command whose operands are noted, from its start to its end.
    pub async fn execute<S: Source>(
        &mut self,
        command: &mut Command<'_, S>,
        output: &mut [u32],
    ) -> Outcome<T> {
        command.start(self)?;
        let outcome = match self.play().await {
            Ok(()) => self.driver.finish(command, output).await,
            failed => failed,
        };
        if outcome.is_err() {
            // The caller hears of the first failure. What the device says after one is not trusted,
            // so the next command stops it once more.
            let _ = self.driver.stop().await;
            self.driver.idle = false;
        }
        outcome
    }

    async fn play(&mut self) -> Outcome<T> {
        let mut runs = &self.runs[..self.len];
        while let Some((&head, rest)) = runs.split_first() {
            let (offset, len) = ((head >> u16::BITS) as u16, head as u16);
            let words;
            (words, runs) = rest.split_at(len.into());
            self.driver.transport.write(offset, words).await.map_err(Error::Transport)?;
        }
        Ok(())
    }
}

impl<T: Transport> Operands for Script<'_, T> {
    type Failure = T::Error;

    fn device(&self) -> &Capabilities {
        &self.driver.capabilities
    }

    fn open_command(&mut self) -> Outcome<T> {
        self.driver.idle = false;
        Ok(())
    }

    fn write_all(&mut self, offset: u16, words: &[u32]) -> Outcome<T> {
        let end = self.len + 1 + words.len();
        let Some([head, room @ ..]) = self.runs.get_mut(self.len..end) else {
            return Err(Error::Fault(Fault::Length));
        };
        *head = u32::from(offset) << u16::BITS | words.len() as u32;
        room.copy_from_slice(words);
        self.len = end;
        Ok(())
    }

    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        self.driver.transport.map(bytes)
    }
}

impl<T: Transport> Drop for Script<'_, T> {
    fn drop(&mut self) {
        if !self.driver.idle {
            let (offset, word) = Stop::REQUEST;
            self.driver.transport.try_write(offset, word);
        }
    }
}

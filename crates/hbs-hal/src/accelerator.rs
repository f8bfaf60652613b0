//! The blocking driver: finding the device, and bringing it back to a known state.

use hbs_core::engine::Tree;

use crate::protocol::{Budget, INTERRUPTS, Operands, Stop, Stopping};
use crate::regs::{self, config, control, status};
use crate::{Capabilities, Error, Lack, Transport};

pub(crate) type Outcome<T, V = ()> = Result<V, Error<<T as Transport>::Error>>;

/// The driver: a [`HashEngine`](hbs_core::HashEngine) on the accelerator behind `T`.
///
/// Every wait is bounded by the work in the command. After a failure the driver stops the device,
/// DMA included, before it returns; where the transport is down, it does so before the next command.
/// If the device was given a secret, dropping the driver wipes it. To have the transport back
/// afterwards, lend it as `&mut T`.
///
/// ```
/// use hbs_core::TreeParams;
/// use hbs_hal::{Accelerator, Error, Transport};
///
/// /// The driver, if the device can verify with this tree.
/// fn find<T: Transport>(transport: T, tree: TreeParams) -> Result<Accelerator<T>, Error<T::Error>> {
///     let accelerator = Accelerator::new(transport)?;
///     accelerator.capabilities().admit(tree)?;
///     Ok(accelerator)
/// }
/// ```
pub struct Accelerator<T: Transport> {
    pub(crate) transport: T,
    capabilities: Capabilities,
    config: u32,
    secrets_allowed: bool,
    /// Whether the device may hold traces of a secret.
    pub(crate) needs_wipe: bool,
    /// Whether `SEED` or `PRF_KEY` may hold a secret.
    seed_in_registers: bool,
    /// Whether the device is known to be idle, acknowledged and configured.
    pub(crate) idle: bool,
    /// The blocks that the image core has been given. Unless 0, it may be reading a mapping.
    pub(crate) image_blocks: u32,
    /// XMSS's `PUB_SEED`, and the state after the first block of its PRF.
    pub(crate) midstate: Option<([u8; 32], [u32; 8])>,
}

impl<T: Transport> Accelerator<T> {
    /// Identifies the device, and stops whatever it was doing.
    ///
    /// An earlier driver may have been killed with a seed in the registers, where anyone could sign
    /// with it. So on a device with a signer, this clears every operand that can hold a secret. A
    /// key that was loaded into the signer stays, since an earlier boot stage may have put it there.
    /// To remove that too, and all traces in the device's memories, call [`zeroize`](Self::zeroize).
    pub fn new(mut transport: T) -> Outcome<T, Self> {
        let mut words = [0; 2];
        transport.read(Capabilities::REGISTERS, &mut words).map_err(Error::Transport)?;
        let capabilities = Capabilities::identify(words)?;
        let mut driver = Self {
            secrets_allowed: transport.is_on_chip(),
            transport,
            capabilities,
            config: INTERRUPTS,
            needs_wipe: false,
            seed_in_registers: false,
            idle: false,
            image_blocks: 0,
            midstate: None,
        };
        driver.ensure_idle()?;
        driver.clear_leftovers()?;
        Ok(driver)
    }

    /// What the device was synthesised with.
    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    /// The transport.
    pub fn transport(&self) -> &T {
        &self.transport
    }

    /// The transport, for its own methods. Leave the registers to the driver.
    pub fn transport_mut(&mut self) -> &mut T {
        &mut self.transport
    }

    /// Lets seeds and secret chain values cross a transport that leaves the chip, such as SPI or a
    /// debug probe. Whoever can watch those wires can then forge signatures.
    pub fn allow_secrets_off_chip(&mut self) {
        self.secrets_allowed = true;
    }

    /// Makes cores without a job run dummy rounds, from the next command on.
    pub fn set_constant_activity(&mut self, on: bool) {
        self.config &= !config::CONSTANT_ACTIVITY.put(1);
        self.config |= config::CONSTANT_ACTIVITY.put(on.into());
        self.idle = false;
    }

    /// The cycles for which the last command was busy, modulo 2^32.
    pub fn last_cycles(&mut self) -> Outcome<T, u32> {
        self.read(regs::CYCLES)
    }

    /// Unloads any key, and clears every register and memory of the device.
    pub fn zeroize(&mut self) -> Outcome<T> {
        self.idle = false;
        self.needs_wipe = true;
        self.acknowledge()?;
        self.write(regs::CONTROL, control::ZEROIZE.put(1))?;
        let wiped = |word| status::DONE.is_set(word) && !status::BUSY.is_set(word);
        let mut budget = Budget::STOP;
        while !wiped(self.read(regs::STATUS)?) {
            // The interrupt may not be enabled yet.
            self.pause(0, &mut budget)?;
        }
        self.needs_wipe = false;
        self.seed_in_registers = false;
        self.ensure_idle()
    }

    /// Makes sure that the device is idle, and holds nothing that a failed command left behind.
    pub(crate) fn ensure_idle(&mut self) -> Outcome<T> {
        if !self.idle {
            let (offset, word) = Stop::REQUEST;
            self.write(offset, word)?;
            let mut stop = Stop::new();
            loop {
                match stop.next(self.read(regs::STATUS)?) {
                    Stopping::Poll => self.pause(0, &mut stop.budget)?,
                    Stopping::Write(offset, word) => self.write(offset, word)?,
                    Stopping::Stopped => break,
                }
            }
            self.forget_image()?;
            self.write(regs::CONFIG, self.config)?;
            self.close_command()?;
        }
        Ok(())
    }

    /// Once the device is idle: ends the DMA mappings, clears any seed, and acknowledges.
    pub(crate) fn close_command(&mut self) -> Outcome<T> {
        self.unmap();
        if self.seed_in_registers {
            self.clear_seed()?;
            self.seed_in_registers = false;
        }
        self.acknowledge()?;
        self.idle = true;
        Ok(())
    }

    /// Waits for `cycles` at most, and takes the time that passed from `budget`.
    pub(crate) fn pause(&mut self, cycles: u64, budget: &mut Budget) -> Outcome<T> {
        budget.check()?;
        budget.spend(self.transport.wait(cycles).map_err(Error::Transport)?);
        Ok(())
    }

    pub(crate) fn read(&mut self, offset: u16) -> Outcome<T, u32> {
        let mut word = [0];
        self.transport.read(offset, &mut word).map_err(Error::Transport)?;
        Ok(word[0])
    }

    pub(crate) fn check_secrets_allowed(&self) -> Outcome<T> {
        match (self.capabilities.signer, self.secrets_allowed) {
            (false, _) => Err(Lack::Signer.into()),
            (_, false) => Err(Error::SecretOffChip),
            _ => Ok(()),
        }
    }

    /// Opens a command on a tree, with its secret seed.
    pub(crate) fn open_with_seed(&mut self, tree: &Tree, seed: &[u8]) -> Outcome<T> {
        self.capabilities.admit(tree.params())?;
        self.check_secrets_allowed()?;
        self.open_on_tree(tree)?;
        self.needs_wipe = true;
        self.seed_in_registers = true;
        self.write_bytes(regs::SEED, seed)
    }
}

impl<T: Transport> Operands for Accelerator<T> {
    type Failure = T::Error;

    fn device(&self) -> &Capabilities {
        &self.capabilities
    }

    fn open_command(&mut self) -> Outcome<T> {
        self.ensure_idle()?;
        self.idle = false;
        Ok(())
    }

    fn write_all(&mut self, offset: u16, words: &[u32]) -> Outcome<T> {
        self.transport.write(offset, words).map_err(Error::Transport)
    }

    #[inline(always)]
    fn map(&mut self, bytes: &[u8]) -> Option<u32> {
        self.transport.map(bytes)
    }
}

impl<T: Transport> Drop for Accelerator<T> {
    fn drop(&mut self) {
        self.idle &= self.image_blocks == 0;
        // Whoever needs to know that this worked calls `zeroize` first.
        let _ = if self.needs_wipe { self.zeroize() } else { self.ensure_idle() };
    }
}

impl<T: Transport> core::fmt::Debug for Accelerator<T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Accelerator")
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}

//! Finding the device, what it can do, and bringing it back to a known state.

use hbs_core::engine::Tree;
use hbs_core::{Family, HashFn, TreeParams};
use zeroize::Zeroizing;

use crate::regs::{self, caps, command, config, control, id, status};
use crate::{Error, Lack, Transport};

/// Bounds a stop or a wipe, in cycles. A stop waits for DMA reads that are under way.
const STOP_CYCLES: u64 = 1 << 18;

/// The device refuses a command with this opcode.
const NO_OPCODE: u32 = 0;
/// The longest hash value that the device serves, in bytes.
pub(crate) const MAX_N: usize = 32;

pub(crate) type Outcome<T, V = ()> = Result<V, Error<<T as Transport>::Error>>;

/// What a device was synthesised with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Capabilities {
    /// Hash cores.
    pub cores: u8,
    /// Cores that have a chain unit.
    pub chains: u8,
    /// The height of the tallest single tree.
    pub max_height: u8,
    /// The top levels of a tree that the on-chip signer stores.
    pub bds_k: u8,
    /// Whether it serves LMS and HSS.
    pub lms: bool,
    /// Whether it serves XMSS and XMSS^MT.
    pub xmss: bool,
    /// Whether it makes keys and signs.
    pub signer: bool,
    /// What its cores compute.
    pub hash: HashFn,
    /// Whether it has a DMA port. If not, the driver asks the transport for no mapping.
    pub dma: bool,
}

impl Capabilities {
    fn decode(word: u32) -> Self {
        Self {
            cores: caps::CORES.get(word) as u8,
            chains: caps::CHAINS.get(word) as u8,
            max_height: caps::MAX_HEIGHT.get(word) as u8,
            bds_k: caps::BDS_K.get(word) as u8,
            lms: caps::LMS.is_set(word),
            xmss: caps::XMSS.is_set(word),
            signer: caps::SIGNER.is_set(word),
            hash: if caps::KECCAK.is_set(word) { HashFn::Shake256 } else { HashFn::Sha256 },
            dma: !caps::NO_DMA.is_set(word),
        }
    }

    /// Checks that the device can verify with such a tree. The error names what it lacks.
    pub fn admit(&self, tree: TreeParams) -> Result<(), Lack> {
        match tree.family() {
            _ if !tree.is_standard() => Err(Lack::NotStandard(tree)),
            _ if tree.hash() != self.hash => Err(Lack::Hash(tree.hash())),
            _ if tree.n() > MAX_N => Err(Lack::NodeSize(tree)),
            Family::Lms if !self.lms => Err(Lack::Lms),
            Family::Xmss if !self.xmss => Err(Lack::Xmss),
            _ if tree.height() > self.max_height => {
                Err(Lack::Height { tree, max: self.max_height })
            }
            _ => Ok(()),
        }
    }
}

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
        const { assert!(regs::CAPS == regs::ID + 4) };
        transport.read(regs::ID, &mut words).map_err(Error::Transport)?;
        let [id, capabilities] = words;
        if id::MAGIC.get(id) != regs::ID_MAGIC_RESET {
            return Err(Error::Absent(id));
        }
        if id::VERSION.get(id) != regs::ID_VERSION_RESET {
            return Err(Error::Version(id::VERSION.get(id) as u8));
        }
        let mut driver = Self {
            secrets_allowed: transport.is_on_chip(),
            transport,
            capabilities: Capabilities::decode(capabilities),
            config: config::IRQ_DONE.put(1) | config::IRQ_OUTPUT.put(1),
            needs_wipe: false,
            seed_in_registers: false,
            idle: false,
            midstate: None,
        };
        driver.ensure_idle()?;
        if driver.capabilities.signer {
            driver.clear_seed()?;
            // It may hold the midstate of a hash of a secret.
            driver.write_all(regs::VALUE, &[0; regs::VALUE_WORDS])?;
        }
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
        self.write(regs::CONTROL, control::ACKNOWLEDGE.put(1))?;
        self.write(regs::CONTROL, control::ZEROIZE.put(1))?;
        self.await_status(|word| status::DONE.is_set(word) && !status::BUSY.is_set(word))?;
        self.needs_wipe = false;
        self.seed_in_registers = false;
        self.ensure_idle()
    }

    /// Makes sure that the device is idle, and holds nothing that a failed command left behind.
    pub(crate) fn ensure_idle(&mut self) -> Outcome<T> {
        if !self.idle {
            self.write(regs::CONTROL, control::STOP.put(1))?;
            let idle = |word| !status::BUSY.is_set(word);
            if status::OUT_LEVEL.is_set(self.await_status(idle)?) {
                // The command had ended, so the stop kept its output, which may be secret and holds
                // the interrupt high. Any command discards it, even one that the device refuses.
                self.write(regs::COMMAND, command::OPCODE.put(NO_OPCODE))?;
                self.await_status(idle)?;
            }
            self.write(regs::CONFIG, self.config)?;
            self.close_command()?;
        }
        Ok(())
    }

    /// Once the device is idle: ends the DMA mappings, clears any seed, and acknowledges.
    pub(crate) fn close_command(&mut self) -> Outcome<T> {
        self.transport.unmap();
        if self.seed_in_registers {
            self.clear_seed()?;
        }
        self.write(regs::CONTROL, control::ACKNOWLEDGE.put(1))?;
        self.idle = true;
        Ok(())
    }

    /// That the seed cannot be read is not enough: whoever reaches the registers could sign with it.
    fn clear_seed(&mut self) -> Outcome<T> {
        const { assert!(regs::PRF_KEY as usize == regs::SEED as usize + 4 * regs::SEED_WORDS) };
        self.write_all(regs::SEED, &[0; regs::SEED_WORDS + regs::PRF_KEY_WORDS])?;
        self.seed_in_registers = false;
        Ok(())
    }

    fn await_status(&mut self, reached: impl Fn(u32) -> bool) -> Outcome<T, u32> {
        let mut budget = STOP_CYCLES;
        loop {
            let word = self.read(regs::STATUS)?;
            if reached(word) {
                return Ok(word);
            }
            // The interrupt may not be enabled yet.
            self.pause(0, &mut budget)?;
        }
    }

    /// Waits for `cycles` at most, and takes the time that passed from `budget`.
    pub(crate) fn pause(&mut self, cycles: u64, budget: &mut u64) -> Outcome<T> {
        if *budget == 0 {
            return Err(Error::Timeout);
        }
        let passed = self.transport.wait(cycles).map_err(Error::Transport)?;
        *budget = budget.saturating_sub(passed.max(1));
        Ok(())
    }

    pub(crate) fn read(&mut self, offset: u16) -> Outcome<T, u32> {
        let mut word = [0];
        self.transport.read(offset, &mut word).map_err(Error::Transport)?;
        Ok(word[0])
    }

    pub(crate) fn write(&mut self, offset: u16, word: u32) -> Outcome<T> {
        self.write_all(offset, &[word])
    }

    pub(crate) fn write_all(&mut self, offset: u16, words: &[u32]) -> Outcome<T> {
        self.transport.write(offset, words).map_err(Error::Transport)
    }

    /// Writes up to 32 bytes to an operand of eight words, with zeros after them.
    pub(crate) fn write_bytes(&mut self, offset: u16, bytes: &[u8]) -> Outcome<T> {
        let mut words = Zeroizing::new([0; 8]);
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_be_bytes(*bytes);
        }
        self.write_all(offset, &*words)
    }

    /// Gets the device ready for a command's operands. It counts as busy until the command is closed.
    pub(crate) fn open_command(&mut self) -> Outcome<T> {
        self.ensure_idle()?;
        self.idle = false;
        Ok(())
    }

    /// Opens a command on a tree.
    pub(crate) fn open_on_tree(&mut self, tree: &Tree) -> Outcome<T> {
        let params = tree.params();
        self.capabilities.admit(params)?;
        self.open_command()?;
        // Nothing is left out as unchanged: a reset since the last command would go unnoticed.
        const { assert!(regs::TREE_LO == regs::SCHEME + 24) };
        let shape = [
            (params.family() == Family::Xmss).into(),
            params.n() as u32,
            params.w().into(),
            params.height().into(),
            tree.layer().into(),
            (tree.number() >> 32) as u32,
            tree.number() as u32,
        ];
        self.write_all(regs::SCHEME, &shape)?;
        self.write_bytes(regs::IDENTIFIER, tree.id())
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

impl<T: Transport> Drop for Accelerator<T> {
    fn drop(&mut self) {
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

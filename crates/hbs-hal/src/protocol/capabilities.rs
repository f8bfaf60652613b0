//! What a device is, and what it serves.

use hbs_core::{Family, HashFn, TreeParams};

use crate::regs::{self, caps, id};
use crate::{Error, Lack};

/// The longest hash value that the device serves, in bytes.
pub(crate) const MAX_N: usize = 32;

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
    /// Whether it has a core that hashes an image while the others check its signature.
    pub image_core: bool,
    /// Whether it has the command `JOINS`. If not, the driver makes each join of plain hashes.
    pub joins: bool,
}

impl Capabilities {
    /// The first of the two registers that [`identify`](Self::identify) takes.
    pub(crate) const REGISTERS: u16 = regs::ID;

    /// Checks that the device is this accelerator, with a register map that the driver knows.
    #[inline(always)]
    pub(crate) fn identify<E>([id, capabilities]: [u32; 2]) -> Result<Self, Error<E>> {
        const { assert!(regs::CAPS == regs::ID + 4) };
        if id::MAGIC.get(id) != regs::ID_MAGIC_RESET {
            Err(Error::Absent(id))
        } else if id::VERSION.get(id) != regs::ID_VERSION_RESET {
            Err(Error::Version(id::VERSION.get(id) as u8))
        } else {
            Ok(Self::decode(capabilities))
        }
    }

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
            image_core: caps::IMAGE_CORE.is_set(word),
            joins: caps::JOINS.is_set(word),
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

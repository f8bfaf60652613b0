//! A question, and the designs that might answer it.

use std::collections::BTreeMap;

use hbs_core::{Family, HashFn, Params};
use hbs_emu::{Hardware, HashCore};

use crate::{AreaModel, Fabric, Link, MemoryTiming, Operation, Outcome, SizingError};

/// A sweep of up to this many cores takes no short cut.
pub(crate) const FULL_GRID_CORES: u32 = 16;

/// SHA-256 lanes are tried with up to one whole core for this many. In XMSS, ten keep it busy.
const LANES_TO_A_CORE: u32 = 8;

fn with_each_number_of_chains(cores: u32) -> impl Iterator<Item = (u32, u32)> {
    (1..=cores).map(move |chains| (cores, chains))
}

/// The most that a design may occupy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Budget {
    /// LUTs.
    pub lut: Option<u64>,
    /// Flip-flops.
    pub ff: Option<u64>,
    /// Block RAMs.
    pub bram: Option<f64>,
}

/// What an accelerator must do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// The parameter set.
    pub params: Params,
    /// The most cycles that an operation may take in the worst case.
    pub deadlines: BTreeMap<Operation, u64>,
    /// The most area.
    pub budget: Budget,
    /// The FPGAs that area is counted for.
    pub fabric: Fabric,
    /// An image that is hashed before its digest is signed or verified.
    pub image_bytes: Option<u64>,
    /// How input reaches the accelerator.
    pub link: Link,
    /// The memory that DMA reads from.
    pub memory: MemoryTiming,
    /// The most cores that are tried; 16 at first.
    pub max_cores: u32,
    /// Whether designs with lanes or the image core are left out.
    pub plain_cores: bool,
    /// Whether it must sign too, though only verification has a deadline, or nothing has.
    pub signer: bool,
    /// Whether it must serve the other scheme too.
    pub both_schemes: bool,
    /// A BDS k to keep to. Otherwise each size takes the least that serves.
    pub bds_k: Option<u32>,
}

impl Question {
    /// A question about verification, with no limits yet.
    pub fn new(params: Params) -> Self {
        Self {
            params,
            deadlines: BTreeMap::new(),
            budget: Budget::default(),
            fabric: Fabric::default(),
            image_bytes: None,
            link: Link::default(),
            memory: MemoryTiming::default(),
            max_cores: FULL_GRID_CORES,
            plain_cores: false,
            signer: false,
            both_schemes: false,
            bds_k: None,
        }
    }

    /// The operations that the hardware will have.
    pub fn operations(&self) -> &'static [Operation] {
        let signs = self.signer || self.deadlines.keys().any(|&asked| asked != Operation::Verify);
        &[Operation::Verify, Operation::Sign, Operation::Keygen][..if signs { 3 } else { 1 }]
    }

    /// The designs that are tried: each number of cores with every number of chains, and then the
    /// same with lanes and with the image core, where those can be built and can help.
    pub fn designs(&self) -> Result<Vec<Hardware>, SizingError> {
        let model = AreaModel::built_in(self.fabric);
        let widest = self.hardware(self.max_cores, self.max_cores)?;
        let mut designs = Vec::new();
        for (lanes, image_core) in [(true, true), (true, false), (false, true), (false, false)] {
            for (cores, chains) in (1..=self.max_cores).flat_map(with_each_number_of_chains) {
                let mut design = widest;
                design.cores = cores;
                design.chains = chains;
                design.lanes = lanes;
                design.image_core = image_core;
                let exists = design.check().is_ok() && model.predict(&design).is_ok();
                designs.extend((exists && self.is_worth_trying(&design)).then_some(design));
            }
        }
        Ok(designs)
    }

    fn is_worth_trying(&self, design: &Hardware) -> bool {
        let is_xmss = self.params.scheme().family() == Family::Xmss;
        // The cores beside the chain units or the lanes.
        let spare = design.cores - design.chains;
        if self.plain_cores && (design.lanes || design.image_core) {
            false
        } else if design.image_core {
            self.image_bytes.is_some() && self.link == Link::Dma && spare <= 1
        } else if design.lanes {
            let is_keccak = design.hash == HashCore::Keccak;
            spare <= if is_keccak { 1 } else { design.chains.div_ceil(LANES_TO_A_CORE) }
        } else {
            // An XMSS signer is slow to time, and a spare core saves less than a tenth of a core.
            let is_slow = is_xmss && self.operations().len() > 1 && design.cores > FULL_GRID_CORES;
            !is_slow || spare <= 1
        }
    }

    /// Those of 2 to 8 that save a leaf over the one before, in some tree.
    pub(crate) fn bds_ks(&self) -> Vec<u32> {
        let saves = |&bds_k: &u32| {
            let mut heights = (0..self.params.levels()).map(|at| self.params.tree(at).height());
            bds_k == 2
                || heights.any(|h| u32::from(h).checked_sub(bds_k).is_some_and(|d| d % 2 == 0))
        };
        match self.bds_k {
            _ if self.operations().len() == 1 => Vec::new(),
            Some(bds_k) => vec![bds_k],
            None => (2..=8).filter(saves).collect(),
        }
    }

    /// The least that serves the set: the other scheme and the signer cost area, and save no cycle.
    fn hardware(&self, cores: u32, chains: u32) -> Outcome<Hardware> {
        let tree = self.params.tree(0);
        let hash = match (tree.hash(), tree.n()) {
            (HashFn::Sha256, _) => HashCore::Sha256,
            (HashFn::Shake256, ..=32) => HashCore::Keccak,
            _ => return Err(SizingError::Unserved(self.params)),
        };
        let mut hardware = Hardware::new(cores, chains);
        hardware.lms = self.both_schemes || tree.family() == Family::Lms;
        hardware.xmss = self.both_schemes || tree.family() == Family::Xmss;
        hardware.verify_only = self.operations().len() == 1;
        hardware.bds_k = self.bds_k.unwrap_or(hardware.bds_k);
        hardware.hash = hash;
        hardware.check()?;
        AreaModel::built_in(self.fabric).predict(&hardware).map(|_| hardware)
    }
}

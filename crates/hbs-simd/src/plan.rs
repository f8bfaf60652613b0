//! Which backends a kernel has for a parameter set, and which of them suits a piece of work.

use std::ops::Range;

use hbs_core::{Family, HashFn, TreeParams};

use crate::Kernel;
use crate::backend::{Backend, Batches, Leaves};
use crate::lanes::keccak::{Shake128, Shake256};
use crate::lanes::sha256::{Compress, Sha256};
use crate::lanes::sliced::Register;
use crate::layout::Layout;
use crate::layout::lms::Lms;
use crate::layout::xmss::Xmss;

const MAX_WIDTHS: usize = 5;

/// The backends for one parameter set.
#[derive(Clone, Copy)]
pub struct Plan {
    pub leaves: &'static dyn Leaves,
    /// Widest first.
    widths: [Option<&'static dyn Batches>; MAX_WIDTHS],
}

impl Plan {
    /// `None` leaves the set to the software engine. `pairs` says whether AVX-512 runs two registers
    /// in step; by default it does where that is faster.
    pub fn new(kernel: Kernel, pairs: Option<bool>, params: TreeParams) -> Option<Self> {
        cpu::plan(kernel, pairs, params).filter(|_| params.is_standard())
    }

    /// The widest backend whose lanes `parallel` hashes at a time would mostly fill. One of twice
    /// the width takes about 1.6 times as long for a step.
    pub fn batches(&self, parallel: usize) -> &'static dyn Batches {
        let mut widths = self.widths.iter().flatten().copied();
        let narrowest = widths.clone().next_back().expect("a plan has a backend");
        widths.find(|backend| parallel * 8 > backend.lanes() * 5).unwrap_or(narrowest)
    }

    /// Deals `count` equal jobs out to backends, one fill of the lanes at a time.
    pub fn deal(&self, count: usize) -> impl Iterator<Item = (&'static dyn Batches, Range<usize>)> {
        let mut rest = 0..count;
        std::iter::from_fn(move || {
            let backend = (!rest.is_empty()).then(|| self.batches(rest.len()))?;
            let share = rest.start..rest.end.min(rest.start + backend.lanes());
            rest.start = share.end;
            Some((backend, share))
        })
    }

    /// Whether so many leaves are worth a lane each. Fewer do better one at a time, with the lanes
    /// spread over one leaf's chains.
    pub fn fills_lanes(&self, leaves: usize) -> bool {
        leaves * 4 > self.leaves.lanes() * 3
    }

    fn of<L: Layout>() -> Option<Self> {
        let backend = Backend::<L>::detect()?;
        let mut widths = [None; MAX_WIDTHS];
        widths[0] = Some(backend as &dyn Batches);
        Some(Self { leaves: backend, widths })
    }

    /// Adds a narrower backend, if the CPU has its instructions.
    fn then<W: Compress>(mut self, params: TreeParams) -> Self {
        fn batches<L: Layout>() -> Option<&'static dyn Batches> {
            Some(Backend::<L>::detect()?)
        }
        self.widths[self.widths.iter().flatten().count()] = by_sha256_layout!(params, W, batches);
        self
    }

    fn sha256<W: Compress>(params: TreeParams) -> Option<Self> {
        by_sha256_layout!(params, W, Self::of)
    }

    fn shake<R: Register>(params: TreeParams) -> Option<Self> {
        match (params.family(), params.hash(), params.n()) {
            (Family::Lms, HashFn::Shake256, 24) => Self::of::<Lms<Shake256<R>, 24>>(),
            (Family::Lms, HashFn::Shake256, 32) => Self::of::<Lms<Shake256<R>, 32>>(),
            (Family::Xmss, HashFn::Shake128, 32) => Self::of::<Xmss<Shake128<R>, 32>>(),
            (Family::Xmss, HashFn::Shake256, 24) => Self::of::<Xmss<Shake256<R>, 24>>(),
            (Family::Xmss, HashFn::Shake256, 32) => Self::of::<Xmss<Shake256<R>, 32>>(),
            (Family::Xmss, HashFn::Shake256, 64) => Self::of::<Xmss<Shake256<R>, 64>>(),
            _ => None,
        }
    }
}

/// Calls a function with the layout of a SHA-256 set as its type argument.
macro_rules! by_sha256_layout {
    ($params:expr, $word:ty, $($function:ident)::+) => {
        match ($params.family(), $params.n()) {
            (Family::Lms, 24) => $($function)::+::<Lms<Sha256<$word>, 24>>(),
            (Family::Lms, 32) => $($function)::+::<Lms<Sha256<$word>, 32>>(),
            (Family::Xmss, 24) => $($function)::+::<Xmss<Sha256<$word>, 24>>(),
            (Family::Xmss, 32) => $($function)::+::<Xmss<Sha256<$word>, 32>>(),
            _ => None,
        }
    };
}
use by_sha256_layout;

/// Whether the CPU has a vector kernel's instructions.
pub fn runs(kernel: Kernel) -> bool {
    const ANY_SHA256: TreeParams = TreeParams::lms(HashFn::Sha256, 32, 4, 5).unwrap();
    Plan::new(kernel, None, ANY_SHA256).is_some()
}

#[cfg(target_arch = "x86_64")]
mod cpu {
    use super::{HashFn, Kernel, Plan, TreeParams};
    use crate::arch::x86::{Avx2, Avx512, ShaNi, pairs_pay};
    use crate::lanes::sliced::Sliced;
    use crate::lanes::unit::Interleaved;

    type Sha<const K: usize> = Interleaved<ShaNi, K>;

    pub fn plan(kernel: Kernel, pairs: Option<bool>, params: TreeParams) -> Option<Plan> {
        let wide = match (kernel, params.hash()) {
            (Kernel::Avx512, HashFn::Sha256) if pairs.unwrap_or_else(pairs_pay) => {
                let widest = Plan::sha256::<Sliced<[Avx512; 2]>>(params)?;
                widest.then::<Sliced<Avx512>>(params).then::<Sha<4>>(params)
            }
            (Kernel::Avx512, HashFn::Sha256) => {
                Plan::sha256::<Sliced<Avx512>>(params)?.then::<Sha<4>>(params)
            }
            (Kernel::ShaNi, HashFn::Sha256) => Plan::sha256::<Sha<4>>(params)?,
            (Kernel::Avx2, HashFn::Sha256) => return Plan::sha256::<Sliced<Avx2>>(params),
            (Kernel::Avx512, _) => return Plan::shake::<Avx512>(params),
            (Kernel::ShaNi | Kernel::Avx2, _) => return Plan::shake::<Avx2>(params),
            _ => return None,
        };
        Some(wide.then::<Sha<2>>(params).then::<Sha<1>>(params))
    }
}

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod cpu {
    use super::{HashFn, Kernel, Plan, TreeParams};
    use crate::arch::arm::{Sha2, Sha3};
    use crate::lanes::unit::Interleaved;

    type Sha<const K: usize> = Interleaved<Sha2, K>;

    pub fn plan(kernel: Kernel, _: Option<bool>, params: TreeParams) -> Option<Plan> {
        match (kernel, params.hash()) {
            (Kernel::ArmSha2, HashFn::Sha256) => {
                Some(Plan::sha256::<Sha<4>>(params)?.then::<Sha<2>>(params).then::<Sha<1>>(params))
            }
            (Kernel::ArmSha2, _) => Plan::shake::<Sha3>(params),
            _ => None,
        }
    }
}

#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little"))))]
mod cpu {
    pub fn plan(_: super::Kernel, _: Option<bool>, _: super::TreeParams) -> Option<super::Plan> {
        None
    }
}

//! The `SOLE` part of `hbs_sha256_core.sv`: a core that takes the next LMS chain in the last step of
//! the one that it runs.

use std::ops::Range;

// The cycles of a step, counted from its first.
/// The dispatcher sees the invitation.
const INVITES: u64 = 29;
/// A word that is sent now would meet the core's own write.
const STORING: Range<u64> = 64..68;
/// A job that is pending now follows in the next cycle.
const FOLLOWS: u64 = 63;
/// The message has been read, so the result of the chain before is offered.
const OFFERS: u64 = 16;

/// Cycles from the decision to send a job until it is pending.
const PENDING: u64 = 2;
/// Cycles from the offer of a result until a pending job starts: the grant, the words, and a rest.
const RESTART: u64 = 11;

/// The last step of the running chain, by its first cycle.
#[derive(Clone, Copy)]
pub(super) struct LastStep(pub u64);

/// When a chain's result is offered, and when the chain behind it starts.
pub(super) struct Handover {
    pub offer: u64,
    pub start: u64,
}

impl LastStep {
    pub fn invites(self, now: u64) -> bool {
        now == self.0 + INVITES
    }

    pub fn storing(self, now: u64) -> bool {
        now.checked_sub(self.0).is_some_and(|cycle| STORING.contains(&cycle))
    }

    /// The cycles in which the answers above change.
    pub fn events(self) -> [u64; 3] {
        [INVITES, STORING.start, STORING.end].map(|cycle| self.0 + cycle)
    }

    /// For a chain that is sent `now`, while the running one would be offered at `done_at`. One whose
    /// value came late waits until the core is idle.
    pub fn handover(self, now: u64, done_at: u64) -> Handover {
        if now + PENDING <= self.0 + FOLLOWS {
            let start = self.0 + FOLLOWS + 1;
            Handover { offer: start + OFFERS, start }
        } else {
            Handover { offer: done_at, start: (done_at + RESTART).max(now + PENDING + 1) }
        }
    }
}

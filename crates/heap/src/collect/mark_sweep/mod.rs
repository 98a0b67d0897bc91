//! Concurrent mark-sweep: collects the old generation beside the program, and moves nothing in it.
//!
//! Marking is by incremental update. While a cycle marks, the barrier dirties a card for every reference
//! that is stored in an old object, and the marker scans again the marked objects on cards that scavenges
//! found dirty. The remark pause takes the cards that are dirty now, and finishes the trace from them and from
//! the roots, through the young objects too. So nothing needs a read barrier, and no new object needs a colour.

mod cycle;
pub mod mutations;
mod sweep;

use parking_lot::Mutex;

pub(super) use self::cycle::run;
use self::mutations::Mutations;
use super::timeline::Timeline;
use super::young::{self, HoleFiller, Remembered, ScavengePlan, Survival};
use crate::core::Core;
use crate::raw::Pause;
use crate::space::holes::Holes;

#[derive(Default)]
pub struct MarkSweep {
    phase: Mutex<CyclePhase>,
}

#[derive(Default)]
enum CyclePhase {
    #[default]
    Idle,
    Marking(Mutations),
    Sweeping(sweep::Sweep),
}

impl MarkSweep {
    pub(super) fn scavenge(
        &self,
        pause: &Pause<'_>,
        holes: &Holes,
        plan: &ScavengePlan,
        timeline: &mut Timeline,
    ) -> Survival {
        let core = pause.heap().core();
        // Promotion needs all the holes.
        if let CyclePhase::Sweeping(sweep) = &mut *self.phase.lock() {
            while sweep.step(core) {}
        }
        let remembered = Remembered::gather(core);
        let filler = || HoleFiller::new(&core.memory, holes, plan.old_limit);
        let (survival, filler) = young::scavenge(pause, plan, &remembered, &filler, timeline);
        self.note(Mutations {
            cards: remembered.cards,
            slices: remembered.slices,
            promoted: filler.finish(),
        });
        survival
    }

    /// Keeps what a scavenge found, if a cycle is marking.
    fn note(&self, found: Mutations) {
        if let CyclePhase::Marking(mutations) = &mut *self.phase.lock() {
            mutations.append(found);
        }
    }

    /// Makes way for a full collection, inside its pause.
    pub(super) fn abandon(&self, core: &Core, holes: &Holes) {
        holes.clear();
        core.memory.remember_old_values(false);
        if !matches!(std::mem::take(&mut *self.phase.lock()), CyclePhase::Idle) {
            core.full_tables.clear_marks(core.memory.old.occupied());
            core.full_tables.clear_marks(core.memory.large.occupied());
            core.full_tables.forget_domains(core.domains.lock().records.len());
        }
    }
}

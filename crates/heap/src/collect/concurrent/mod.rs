//! Concurrent mark-sweep: collects the old generation beside the program, and moves nothing in it.
//!
//! Marking is by incremental update. Under this collector the barrier dirties a card for every reference
//! that is stored in an old object, and the marker scans again the marked objects on cards that scavenges
//! found dirty. The remark pause takes the cards that are dirty now, and finishes the trace from them and from
//! the roots, through the young objects too. So nothing needs a read barrier, and no new object needs a colour.
//!
//! The cycle's thread stops at safepoints as a mutator does. A full collection abandons the cycle.

mod cycle;
pub mod mutations;
mod sweep;

use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use self::mutations::Mutations;
use super::workers::AbortOnPanic;
use crate::core::Core;
use crate::event::{Cause, CycleNotice};
use crate::raw::{Heap, WeakHeap};
use crate::space::CHUNK;

#[derive(Default)]
pub struct Cycles(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    phase: CyclePhase,
    /// Requests are numbered. A cycle serves those made before its initial mark, and a full collection all.
    requested: u64,
    served: u64,
    cause: Option<Cause>,
    /// Counts the cycles that were abandoned.
    abandoned: u64,
    has_thread: bool,
    closing: bool,
}

#[derive(Default)]
enum CyclePhase {
    #[default]
    Idle,
    Marking(Mutations),
    Sweeping(sweep::Sweep),
}

impl Cycles {
    /// Asks for a cycle and returns the request's number, or `None` if the system refuses the thread.
    pub fn request(&self, heap: &Heap, cause: Cause) -> Option<u64> {
        let mut state = self.0.state.lock();
        if !state.has_thread {
            let (shared, heap) = (Arc::clone(&self.0), heap.downgrade());
            std::thread::Builder::new()
                .name("CMS Main Thread".into())
                .spawn(move || shared.serve(heap))
                .ok()?;
            state.has_thread = true;
        }
        state.requested += 1;
        state.cause = Some(cause);
        self.0.changed.notify_all();
        Some(state.requested)
    }

    /// Starts a cycle if none is due already and the policy wants one.
    pub fn consider(&self, heap: &Heap) {
        let core = heap.core();
        let is_idle = |state: &State| state.requested == state.served;
        if core.memory.holes.is_none() || !is_idle(&self.0.state.lock()) {
            return;
        }
        let trigger = core.policy.lock().cycle_trigger(&core.memory);
        if let Some(trigger) = trigger {
            core.embedder.cycle_progressed(&CycleNotice::Triggered(trigger));
            self.request(heap, Cause::Occupancy);
        }
    }

    /// Waits until a request has been served. The caller is in native state.
    pub fn wait_for(&self, request: u64) {
        self.0.changed.wait_while(&mut self.0.state.lock(), |state| state.served < request);
    }

    pub fn is_under_way(&self) -> bool {
        let state = self.0.state.lock();
        state.requested != state.served
    }

    /// Keeps what a scavenge found, if a cycle is marking.
    pub fn note(&self, found: Mutations) {
        if let CyclePhase::Marking(mutations) = &mut self.0.state.lock().phase {
            mutations.append(found);
        }
    }

    /// A scavenge needs all the holes, so it does what is left of a sweep.
    pub fn finish_sweep(&self, core: &Core) {
        if let CyclePhase::Sweeping(sweep) = &mut self.0.state.lock().phase {
            while sweep.step(core) {}
        }
    }

    /// Makes way for a full collection, inside its pause.
    pub fn abandon(&self, core: &Core) {
        let Some(holes) = &core.memory.holes else { return };
        holes.clear();
        let mut state = self.0.state.lock();
        if !matches!(std::mem::take(&mut state.phase), CyclePhase::Idle) {
            clear_marks(core, core.memory.old.occupied());
            clear_marks(core, core.memory.large.occupied());
            core.full_tables.forget_domains(core.domains.lock().records.len());
        }
        state.abandoned += 1;
        state.served = state.requested;
        self.0.changed.notify_all();
    }
}

fn clear_marks(core: &Core, positions: Range<usize>) {
    core.full_tables.marks.clear(positions.clone());
    core.full_tables.clear_chunks(positions.start / CHUNK..positions.end.div_ceil(CHUNK));
}

impl Shared {
    fn serve(&self, heap: WeakHeap) {
        let _abort = AbortOnPanic;
        loop {
            self.changed.wait_while(&mut self.state.lock(), |state| {
                state.served == state.requested && !state.closing
            });
            let Some(heap) = heap.upgrade() else { return };
            cycle::run(&heap, self);
        }
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        // The thread is not joined: it may be the one that drops the heap.
        self.0.state.lock().closing = true;
        self.0.changed.notify_all();
    }
}

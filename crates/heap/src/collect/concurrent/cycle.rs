//! One concurrent cycle, as its thread runs it. A step returns `None` if a full collection took over.

use std::cell::Cell;
use std::ptr::NonNull;
use std::time::Instant;

use super::mutations::Mutations;
use super::sweep::Sweep;
use super::{CyclePhase, Shared};
use crate::collect::Effort;
use crate::collect::mark::{Marker, Marking, Progress};
use crate::collect::verify::verify_marks;
use crate::collect::young::{Survival, peek_mutations};
use crate::event::{Cause, CycleNotice, GcKind};
use crate::object::WORD;
use crate::raw::{Heap, MutatorLocal, Pause};
use crate::space::holes::FreeWords;

/// Precleaning stops chasing a program that dirties cards faster than it scans them.
const MAX_PRECLEANS: usize = 6;

struct Cycle<'a> {
    heap: &'a Heap,
    shared: &'a Shared,
    local: &'a MutatorLocal,
    abandoned_before: u64,
    cause: Cause,
    /// The last request that this cycle serves.
    serving: u64,
    /// The id of the initial mark's event.
    id: u64,
    phase_start: Instant,
    /// The next scavenge would find no room. The remark then finishes the marking, which is quicker than
    /// the full collection that would follow.
    is_late: Cell<bool>,
}

pub(super) fn run(heap: &Heap, shared: &Shared) {
    let local = MutatorLocal::for_collector();
    // SAFETY: `local` is detached below, and a panic before then aborts.
    unsafe { heap.core().safepoints.attach(NonNull::from(&local)) };
    let state = shared.state.lock();
    let (abandoned_before, cause) =
        (state.abandoned, state.cause.filter(|_| state.requested != state.served));
    drop(state);
    if let Some(cause) = cause {
        Cycle {
            heap,
            shared,
            local: &local,
            abandoned_before,
            cause,
            serving: 0,
            id: 0,
            phase_start: Instant::now(),
            is_late: Cell::new(false),
        }
        .run();
    }
    heap.core().safepoints.detach(&local);
}

impl<'a> Cycle<'a> {
    fn run(&mut self) -> Option<()> {
        let (core, began) = (self.heap.core(), Instant::now());
        let progress = self.initial_mark()?;

        let marking = Marking::concurrent(core, self.local, None);
        let mut marker = Marker::<true>::resume(&marking, progress);
        self.phase_start = Instant::now();
        self.drain(&mut marker)?;
        self.end_phase("Mark");
        self.preclean(&mut marker)?;
        if core.config.cycles.scavenge_before_remark && self.eden_is_crowded() && !self.is_late.get() {
            // Two short pauses rather than one long one: the remark then scavenges almost nothing.
            self.scavenge(&mut self.stop_the_world()?, Cause::Remark)?;
            self.preclean(&mut marker)?;
        }
        self.end_phase("Preclean");

        self.remark(marker.suspend())?;
        self.phase_start = Instant::now();
        self.sweep()?;
        self.work_on_sweep(|sweep| sweep.reset_step(core))?;
        self.end_phase("Reset");

        core.policy.lock().note_cycle_duration(began.elapsed());
        let mut state = self.shared.state.lock();
        (state.phase, state.served) = (CyclePhase::Idle, self.serving);
        self.shared.changed.notify_all();
        Some(())
    }

    fn check(&self) -> Option<()> {
        (self.shared.state.lock().abandoned == self.abandoned_before).then_some(())
    }

    fn poll(&self) -> Option<()> {
        if !self.local.is_armed() {
            return Some(());
        }
        let core = self.heap.core();
        core.safepoints.park_if_requested(self.local);
        self.is_late.set(!core.policy.lock().has_room_to_promote(&core.memory));
        self.check()
    }

    fn stop_the_world(&self) -> Option<Pause<'a>> {
        loop {
            match Pause::try_begin(self.heap, self.local) {
                Some(pause) => return Some(pause),
                None => self.check()?,
            }
        }
    }

    fn eden_is_crowded(&self) -> bool {
        let eden = &self.heap.core().memory.eden;
        eden.used() > eden.capacity() / 8
    }

    /// Empties eden, or else collects everything in this pause.
    fn scavenge(&self, pause: &mut Pause<'_>, cause: Cause) -> Option<()> {
        if !pause.try_scavenge(cause) {
            pause.collect_full(pause.cause_of_fallback(cause), Effort::Usual, Some(0));
        }
        self.check()
    }

    fn end_phase(&mut self, name: &'static str) {
        let duration = std::mem::replace(&mut self.phase_start, Instant::now()).elapsed();
        self.heap.core().embedder.cycle_progressed(&CycleNotice::Phase { id: self.id, name, duration });
    }

    /// Queues the old objects that the roots and the young objects refer to.
    fn initial_mark(&mut self) -> Option<Progress> {
        let core = self.heap.core();
        let mut pause = self.stop_the_world()?;
        // Every young object counts as live here. That is slow for a crowded eden, and keeps old garbage.
        if self.cause != Cause::Occupancy || self.eden_is_crowded() {
            self.scavenge(&mut pause, self.cause)?;
        }
        let mut collection = pause.begin(GcKind::InitialMark, self.cause);
        let marking = Marking::concurrent(core, self.local, Some(&pause));
        let mut marker = Marker::<true>::resume(&marking, Progress::new(core, core.soft_policy()));
        marker.queue_roots_and_young();
        let progress = marker.suspend();
        collection.timeline.end_phase("Roots");
        {
            let mut state = self.shared.state.lock();
            (state.phase, self.serving) = (CyclePhase::Marking(Mutations::default()), state.requested);
        }
        self.id = pause.end(collection, &Survival::default());
        Some(progress)
    }

    fn drain(&self, marker: &mut Marker<'_, true>) -> Option<()> {
        while !self.is_late.get() && !marker.advance() {
            self.poll()?;
        }
        self.poll()
    }

    fn take_mutations(&self) -> Mutations {
        match &mut self.shared.state.lock().phase {
            CyclePhase::Marking(mutations) => std::mem::take(mutations),
            _ => Mutations::default(),
        }
    }

    /// Catches up with the scavenges that ran meanwhile, so that the remark has little left to do.
    fn preclean(&self, marker: &mut Marker<'_, true>) -> Option<()> {
        for _ in (0..MAX_PRECLEANS).take_while(|_| !self.is_late.get()) {
            let mut mutations = self.take_mutations();
            let sets = mutations.sets();
            if sets.is_empty() {
                break;
            }
            for set in &sets {
                marker.rescan(set);
                self.drain(marker)?;
                if self.is_late.get() {
                    // The remark takes them over. Scanning some again does no harm.
                    self.heap.core().cycles.note(mutations);
                    return Some(());
                }
            }
        }
        Some(())
    }

    fn remark(&self, progress: Progress) -> Option<()> {
        let core = self.heap.core();
        let mut pause = self.stop_the_world()?;
        let scavenges =
            core.config.cycles.scavenge_before_remark && core.policy.lock().can_scavenge(&core.memory);
        if scavenges {
            self.scavenge(&mut pause, Cause::Remark)?;
        }
        let mut collection = pause.begin(GcKind::Remark, self.cause);
        if !scavenges {
            core.cycles.note(peek_mutations(core));
        }
        let mut mutations = self.take_mutations();
        let unloads = core.config.unload_domains && core.config.cycles.unload_domains;
        let marking = Marking::in_pause(&pause, true, unloads, mutations.sets());
        let (_, dead_domains) = marking.complete(progress, &mut collection.timeline);
        if core.config.verify_after {
            verify_marks(&pause);
            collection.timeline.end_phase("Verify Marks");
        }

        // SAFETY: the world is stopped, and the marking is complete.
        let sweep = unsafe { Sweep::begin(core) };
        self.shared.state.lock().phase = CyclePhase::Sweeping(sweep);
        collection.timeline.end_phase("Reclaim");
        pause.free_domains(&dead_domains, &mut collection.timeline);
        core.policy.lock().after_remark(&core.memory);
        pause.end(collection, &Survival::default());
        Some(())
    }

    /// Repeats `step` until it returns false, letting pauses in between.
    fn work_on_sweep(&self, step: impl Fn(&mut Sweep) -> bool) -> Option<FreeWords> {
        loop {
            self.poll()?;
            let CyclePhase::Sweeping(sweep) = &mut self.shared.state.lock().phase else { return None };
            if !step(sweep) {
                return Some(sweep.free);
            }
        }
    }

    fn sweep(&mut self) -> Option<()> {
        let core = self.heap.core();
        let free = self.work_on_sweep(|sweep| sweep.step(core))?;
        self.end_phase("Sweep");
        let (in_holes, scattered) = (free.total * WORD, free.scattered * WORD);
        core.embedder.cycle_progressed(&CycleNotice::Swept { id: self.id, in_holes, scattered });
        Some(())
    }
}

//! One concurrent cycle, as its thread runs it. A step returns `None` if a full collection took over.

use std::cell::Cell;
use std::time::Instant;

use super::CyclePhase;
use super::mutations::Mutations;
use super::sweep::Sweep;
use crate::collect::cycles::CycleThread;
use crate::collect::mark::{Marker, Marking, Progress};
use crate::collect::young::{Remembered, Survival};
use crate::core::Core;
use crate::event::{Cause, CycleNotice, GcKind};
use crate::object::WORD;
use crate::space::holes::FreeWords;

/// Precleaning stops chasing a program that dirties cards faster than it scans them.
const MAX_PRECLEANS: usize = 6;

struct Cycle<'a, 't> {
    thread: &'t mut CycleThread<'a>,
    core: &'a Core,
    cause: Cause,
    /// The next scavenge would find no room. The remark then finishes the marking, which is quicker than
    /// the full collection that would follow.
    is_late: Cell<bool>,
}

pub fn run(thread: &mut CycleThread<'_>) {
    if let Some(cause) = thread.wanted() {
        Cycle { core: thread.heap.core(), thread, cause, is_late: Cell::new(false) }.run();
    }
}

impl Cycle<'_, '_> {
    fn run(&mut self) -> Option<()> {
        let (core, began) = (self.core, Instant::now());
        let progress = self.initial_mark()?;

        let marking = Marking::concurrent(core, self.thread.local, None);
        let mut marker = Marker::<true>::resume(&marking, progress);
        self.thread.begin_phase();
        self.drain(&mut marker)?;
        self.thread.end_phase("Mark");
        self.preclean(&mut marker)?;
        if core.config.cycles.scavenge_before_remark && self.eden_is_crowded() && !self.is_late.get() {
            // Two short pauses rather than one long one: the remark then scavenges almost nothing.
            self.thread.scavenge(&mut self.thread.stop_the_world()?, Cause::Remark)?;
            self.preclean(&mut marker)?;
        }
        self.thread.end_phase("Preclean");

        self.remark(marker.suspend())?;
        self.thread.begin_phase();
        self.sweep()?;
        self.work_on_sweep(|sweep| sweep.reset_step(core))?;
        self.thread.end_phase("Reset");

        core.policy.lock().note_cycle_duration(began.elapsed());
        *core.mark_sweep.phase.lock() = CyclePhase::Idle;
        self.thread.end_cycle();
        Some(())
    }

    fn poll(&self) -> Option<()> {
        if self.thread.poll()? {
            self.is_late.set(!self.core.policy.lock().has_room_to_promote(&self.core.memory));
        }
        Some(())
    }

    fn eden_is_crowded(&self) -> bool {
        let eden = &self.core.memory.eden;
        eden.used() > eden.capacity() / 8
    }

    /// Queues the old objects that the roots and the young objects refer to.
    fn initial_mark(&mut self) -> Option<Progress> {
        let core = self.core;
        let mut pause = self.thread.stop_the_world()?;
        // Every young object counts as live here. That is slow for a crowded eden, and keeps old garbage.
        if self.cause != Cause::Occupancy || self.eden_is_crowded() {
            self.thread.scavenge(&mut pause, self.cause)?;
        }
        let mut collection = pause.begin(GcKind::InitialMark, self.cause);
        let marking = Marking::concurrent(core, self.thread.local, Some(&pause));
        let mut marker = Marker::<true>::resume(&marking, Progress::new(core, core.soft_policy()));
        marker.queue_roots_and_young();
        let progress = marker.suspend();
        collection.timeline.end_phase("Roots");
        *core.mark_sweep.phase.lock() = CyclePhase::Marking(Mutations::default());
        core.memory.remember_old_values(true);
        self.thread.begin_cycle();
        self.thread.id = pause.end(collection, &Survival::default());
        Some(progress)
    }

    fn drain(&self, marker: &mut Marker<'_, true>) -> Option<()> {
        while !self.is_late.get() && !marker.advance() {
            self.poll()?;
        }
        self.poll()
    }

    fn take_mutations(&self) -> Mutations {
        match &mut *self.core.mark_sweep.phase.lock() {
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
                    self.core.mark_sweep.note(mutations);
                    return Some(());
                }
            }
        }
        Some(())
    }

    fn remark(&self, progress: Progress) -> Option<()> {
        let core = self.core;
        let mut pause = self.thread.stop_the_world()?;
        let scavenges =
            core.config.cycles.scavenge_before_remark && core.policy.lock().can_scavenge(&core.memory);
        if scavenges {
            self.thread.scavenge(&mut pause, Cause::Remark)?;
        }
        let mut collection = pause.begin(GcKind::Remark, self.cause);
        if !scavenges {
            let remembered = Remembered::gather(core);
            remembered.restore(core);
            core.mark_sweep.note(Mutations {
                cards: remembered.cards,
                slices: remembered.slices,
                promoted: Vec::new(),
            });
        }
        let mut mutations = self.take_mutations();
        let dead_domains =
            Marking::remark(&pause, mutations.sets(), progress, &mut collection.timeline).dead_domains;

        core.memory.remember_old_values(false);
        // SAFETY: the world is stopped, and the marking is complete.
        let sweep = unsafe { Sweep::begin(core) };
        *core.mark_sweep.phase.lock() = CyclePhase::Sweeping(sweep);
        collection.timeline.end_phase("Reclaim");
        // SAFETY: no instance was marked, and the dead ones have vanished.
        unsafe { core.unregister_shapes(pause.free_domains(&dead_domains, &mut collection.timeline)) };
        core.policy.lock().after_cycle(&core.memory);
        pause.end(collection, &Survival::default());
        Some(())
    }

    /// Repeats `step` until it returns false, letting pauses in between.
    fn work_on_sweep(&self, step: impl Fn(&mut Sweep) -> bool) -> Option<FreeWords> {
        loop {
            self.poll()?;
            let CyclePhase::Sweeping(sweep) = &mut *self.core.mark_sweep.phase.lock() else { return None };
            if !step(sweep) {
                return Some(sweep.free);
            }
        }
    }

    fn sweep(&mut self) -> Option<()> {
        let core = self.core;
        let free = self.work_on_sweep(|sweep| sweep.step(core))?;
        self.thread.end_phase("Sweep");
        let (in_holes, scattered) = (free.total * WORD, free.scattered * WORD);
        core.embedder.cycle_progressed(&CycleNotice::Swept { id: self.thread.id, in_holes, scattered });
        Some(())
    }
}

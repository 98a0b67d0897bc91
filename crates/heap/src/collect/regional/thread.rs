//! What the collector's thread does: it counts, and when that leaves time, traces, compacts and gives back.
//! A step returns `None` if a full collection took over.

use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::compaction::Compaction;
use super::sweep::Sweep;
use super::{Phase, State};
use crate::collect::cycles::CycleThread;
use crate::collect::mark::{Marker, Marking, Outcome, Progress};
use crate::collect::timeline::Timeline;
use crate::collect::young::Survival;
use crate::core::Core;
use crate::event::{Cause, GcKind};
use crate::raw::Pause;
use crate::space::regions::{RegionState, positions};
use crate::space::supply::Supply;
use crate::space::{CHUNK, Counted};

/// Marking stops chasing a program that keeps hiding objects from it, and leaves them to the pause.
const MAX_ROUNDS: usize = 8;
/// Each compaction moves at most an eighth of the old generation.
const MAX_IDLE_COMPACTIONS: usize = 8;
/// An idle heap is traced for at most one part in this many of the time.
const IDLE_SHARE: u32 = 50;
/// The regions whose marks are cleared, or whose pages are given back, between two polls.
const REGIONS_PER_STEP: usize = 32;

struct Collector<'a, 't> {
    thread: &'t mut CycleThread<'a>,
    core: &'a Core,
    counted: &'a Counted,
}

/// Works until nothing is left. Returns how long without new work would make the heap idle.
pub fn run<'a>(thread: &mut CycleThread<'a>, counted: &'a Counted, is_idle: bool) -> Option<Duration> {
    let core = thread.heap.core();
    let mut collector = Collector { thread, core, counted };
    if is_idle {
        collector.tidy_up();
    }
    collector.work();
    let least = core.policy.lock().cycle_duration() * IDLE_SHARE;
    core.config.cycles.idle_delay.filter(|_| collector.state().was_active).map(|delay| delay.max(least))
}

impl<'a> Collector<'a, '_> {
    fn state(&self) -> MutexGuard<'a, State> {
        self.core.regional.state.lock()
    }

    fn work(&mut self) -> Option<()> {
        loop {
            self.catch_up()?;
            if let Some(cause) = self.thread.wanted() {
                self.trace(cause)?;
            } else if std::mem::take(&mut self.state().has_news) {
                self.core.cycles.consider(self.thread.heap, Cause::Trace);
                if self.thread.wanted().is_none() {
                    self.begin_compaction(false)?;
                    self.give_back(false)?;
                }
            } else {
                return Some(());
            }
        }
    }

    /// Does all that needs no pause, and lets pauses in.
    fn catch_up(&self) -> Option<()> {
        loop {
            self.thread.take_turns()?;
            if self.counted.log.is_over_budget() {
                self.scavenge(Cause::FieldLog)?;
            }
            if !self.state().step(self.core, self.counted) {
                return Some(());
            }
        }
    }

    fn scavenge(&self, cause: Cause) -> Option<()> {
        self.thread.scavenge(&mut self.thread.stop_the_world()?, cause)
    }

    fn trace(&mut self, cause: Cause) -> Option<()> {
        let began = Instant::now();
        self.initial_mark(cause)?;
        self.thread.begin_phase();
        for _ in 0..MAX_ROUNDS {
            if self.mark(cause)? < self.core.config.pause_goal() / 8 {
                break;
            }
            // What moved behind the marker's back shows only when the epoch ends.
            self.thread.scavenge_and(
                &mut self.thread.stop_the_world()?,
                GcKind::Preclean,
                cause,
                |_, _| {},
            )?;
        }
        self.thread.end_phase("Mark");
        let finish = |pause: &Pause<'_>, timeline: &mut _| self.final_mark(pause, timeline);
        self.thread.scavenge_and(&mut self.thread.stop_the_world()?, GcKind::FinalMark, cause, finish)?;

        self.thread.begin_phase();
        self.catch_up()?;
        self.thread.end_phase("Sweep");
        self.clean_up(cause)?;
        self.thread.begin_phase();
        self.clear_marks()?;
        self.thread.end_phase("Reset");
        self.core.policy.lock().note_cycle_duration(began.elapsed());
        if cause != Cause::Trace {
            self.give_back(false)?;
        }
        self.thread.end_cycle();
        Some(())
    }

    fn initial_mark(&mut self, cause: Cause) -> Option<()> {
        let (core, mut pause) = (self.core, self.thread.stop_the_world()?);
        self.thread.id = core.statistics.lock().pauses;
        self.thread.begin_cycle();
        self.thread.scavenge_and(&mut pause, GcKind::InitialMark, cause, |pause, timeline| {
            let marking = Marking::concurrent(core, self.thread.local, Some(pause));
            let mut marker = Marker::<true>::resume(&marking, Progress::new(core, core.soft_policy()));
            marker.queue_roots_and_young();
            self.state().enter(Phase::Marking(Box::new(marker.suspend())), self.counted);
            timeline.end_phase("Roots");
        })
    }

    /// Marks until no task is left, and returns the time that this took apart from counting.
    fn mark(&self, cause: Cause) -> Option<Duration> {
        let marking = Marking::concurrent(self.core, self.thread.local, None);
        // Whoever asked for the cycle is waiting for it.
        let marking = if cause == Cause::Explicit { marking.on_all_threads() } else { marking };
        let mut spent = Duration::ZERO;
        loop {
            self.catch_up()?;
            let (mut state, began) = (self.state(), Instant::now());
            let Phase::Marking(progress) = std::mem::take(&mut state.phase) else { return None };
            let mut marker = Marker::<true>::resume(&marking, *progress);
            let is_done = marker.advance();
            state.phase = Phase::Marking(Box::new(marker.suspend()));
            spent += began.elapsed();
            if is_done {
                return Some(spent);
            }
        }
    }

    /// Follows a scavenge.
    fn final_mark(&self, pause: &Pause<'_>, timeline: &mut Timeline) {
        let core = self.core;
        let Phase::Marking(mut progress) = self.state().enter(Phase::Counting, self.counted) else {
            unreachable!("only a full collection ends a marking early")
        };
        self.state()
            .counter
            .increments_to_mark()
            .for_each(|object| progress.reach(&core.full_tables, object));
        let Outcome { dead_domains, added, removed, .. } =
            Marking::remark(pause, Vec::new(), *progress, timeline);

        // Clearing references took some from dead objects. That must be counted before they are swept.
        self.state().counter.end_epoch(core, vec![added], vec![removed], false);
        let dead_shapes = pause.free_domains(&dead_domains, timeline);
        self.state().enter(Phase::Sweeping(Sweep::new(dead_shapes)), self.counted);
    }

    fn clean_up(&self, cause: Cause) -> Option<()> {
        let (core, mut pause) = (self.core, self.thread.stop_the_world()?);
        let Phase::Sweeping(sweep) = self.state().enter(Phase::Counting, self.counted) else { return None };
        // SAFETY: the sweep has freed their last instances.
        unsafe { core.unregister_shapes(sweep.dead_shapes) };
        let collection = pause.begin(GcKind::Cleanup, cause);
        if cause == Cause::Idle {
            core.policy.lock().shrink_at_once();
        }
        core.policy.lock().after_cycle(&core.memory);
        pause.end(collection, &Survival::default());
        Some(())
    }

    fn clear_marks(&self) -> Option<()> {
        let (memory, step) = (&self.core.memory, REGIONS_PER_STEP * CHUNK);
        let large = self.state().counter.large_span(memory);
        for span in [memory.old.occupied(), large] {
            for start in span.clone().step_by(step) {
                self.core.full_tables.clear_marks(start..span.end.min(start + step));
                self.catch_up()?;
            }
        }
        Some(())
    }

    /// Returns whether a compaction is under way.
    fn begin_compaction(&mut self, eager: bool) -> Option<bool> {
        self.catch_up()?;
        if matches!(self.state().phase, Phase::Compacting(_)) {
            return Some(true);
        }
        let supply = Supply::gather(&self.counted.regions, &self.core.memory.old);
        let Some(compaction) = Compaction::begin(self.core, self.counted, &supply, eager) else {
            return Some(false);
        };
        self.state().enter(Phase::Compacting(compaction), self.counted);
        self.thread.id = self.core.statistics.lock().pauses.saturating_sub(1);
        self.thread.begin_phase();
        self.catch_up()?;
        self.thread.end_phase("Scan");
        Some(true)
    }

    /// Gives back the pages of the empty regions that the capacity does not cover, or of all.
    fn give_back(&self, all: bool) -> Option<()> {
        let (memory, Counted { regions, counts, log, .. }) = (&self.core.memory, self.counted);
        let supply = Supply::gather(regions, &memory.old);
        // Some slack keeps pages from going back and forth.
        let excess = usize::try_from(-supply.affordable)
            .unwrap_or(0)
            .saturating_sub(memory.old.capacity() / CHUNK / 16);
        let spare = &supply.backed()[..if all { usize::MAX } else { excess }.min(supply.backed().len())];
        for batch in spare.chunks(REGIONS_PER_STEP) {
            let no_claims = self.core.release_lock.lock();
            let is_spare =
                |&region: &usize| regions.occupied(region) == 0 && regions.is(region, RegionState::Settled);
            let batch: Vec<_> = batch.iter().rev().copied().filter(is_spare).collect();
            for run in batch.chunk_by(|low, high| low + 1 == *high) {
                let words = positions(run[0]..run[0] + run.len());
                // SAFETY: the regions are empty, and no mutator can claim them meanwhile.
                unsafe { memory.release(words.clone()) };
                counts.release(words.clone());
                log.release(words);
                run.iter().for_each(|&region| regions.set_state(region, RegionState::Unbacked));
            }
            drop(no_claims);
            self.thread.poll()?;
        }
        Some(())
    }

    /// Leaves an idle heap as small as it can be.
    fn tidy_up(&mut self) -> Option<()> {
        let core = self.core;
        self.state().was_active = false;
        self.trace(Cause::Idle)?;
        for _ in 0..MAX_IDLE_COMPACTIONS {
            if self.state().was_active || !self.begin_compaction(true)? {
                break;
            }
            // The program's own pauses take over if it comes back.
            while matches!(*self.state(), State { phase: Phase::Compacting(_), was_active: false, .. }) {
                self.scavenge(Cause::Idle)?;
                self.catch_up()?;
                self.thread.rest(core.config.pause_goal())?;
            }
        }
        // A heap of a fixed size has asked to keep its pages.
        if self.state().was_active
            || core.config.pre_touch
            || core.config.initial_size == core.config.max_size
        {
            return Some(());
        }
        let mut pause = self.thread.stop_the_world()?;
        self.thread.scavenge(&mut pause, Cause::Idle)?;
        // SAFETY: the world is stopped.
        unsafe { core.release_unused_pages() };
        drop(pause);
        self.catch_up()?;
        self.give_back(true)?;
        self.state().counter.release_memory();
        self.counted.log.release_books();
        Some(())
    }
}

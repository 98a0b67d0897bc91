//! The regional collector: brief pauses that promote all that survives, and an old generation in which
//! references are counted.
//!
//! An *epoch* runs from one scavenge to the next. The scavenge that ends it lists what the epoch added (the
//! fields of promoted objects, the new values of logged fields and of slots, the roots) and what it took away
//! (the old values, the last epoch's roots). The collector's thread applies the lists beside the program,
//! increments first, and frees what falls to zero.
//!
//! Invariant: an old object's count, with the lists applied, is the number of references to it at the last
//! scavenge, weak ones included, unless it is stuck. Checked by `verify_counts`. No young object outlives a
//! scavenge, so an object with no reference then is out of the program's reach for ever.
//!
//! A trace, on the same thread, frees the rest. It marks by incremental update: whatever is incremented while
//! it runs is marked too, and new objects are born marked. So there is no read barrier.

mod compaction;
mod counter;
mod filler;
mod overlap;
mod sweep;
mod thread;
mod walk;

use parking_lot::Mutex;

use self::compaction::Compaction;
use self::counter::Counter;
use self::filler::{Intake, RegionFiller};
use self::sweep::Sweep;
pub(super) use self::thread::run;
use super::full::{self, FullPlan};
use super::mark::Progress;
use super::references::SoftPolicy;
use super::timeline::Timeline;
use super::workers::Workers;
use super::young::{self, Promoter, Remembered, ScavengePlan, Survival};
use crate::core::Core;
use crate::event::Cause;
use crate::object::layout::Domain;
use crate::object::reference::RawRef;
use crate::raw::Pause;
use crate::space::supply::{HALF_FREE, Supply};
use crate::space::{CHUNK, Counted};

/// The collector's thread holds the lock for one step at a time, and never at a safepoint.
pub struct Regional {
    state: Mutex<State>,
    /// Counts during a pause. See [`overlap`].
    stand_in: Workers,
}

impl Default for Regional {
    fn default() -> Self {
        Regional { state: Mutex::default(), stand_in: Workers::new(1) }
    }
}

#[derive(Default)]
struct State {
    counter: Counter,
    phase: Phase,
    /// An epoch has ended since the thread last weighed a trace and a compaction.
    has_news: bool,
    /// The program has caused a pause since it was last idle.
    was_active: bool,
    /// The counter has run out of work since the last scavenge.
    has_caught_up: bool,
}

#[derive(Default)]
enum Phase {
    #[default]
    Counting,
    Marking(Box<Progress>),
    Sweeping(Sweep),
    Compacting(Compaction),
}

impl State {
    /// Does a little of the work that needs no pause, counting first. Returns false if there is none.
    fn step(&mut self, core: &Core, counted: &Counted) -> bool {
        let State { counter, phase, has_caught_up, .. } = self;
        let has_counted = counter.step(core, counted, phase);
        *has_caught_up |= !has_counted;
        has_counted
            || match phase {
                Phase::Sweeping(sweep) => sweep.step(core, counted, counter),
                Phase::Compacting(compaction) => {
                    compaction.scan_step(&core.memory, counted) || counter.resume()
                }
                _ => false,
            }
    }

    /// Whether counting is more pressing than copying quickly, and there are few holes to pass over.
    fn gains_by_overlap(&self, core: &Core, supply: &Supply) -> bool {
        let is_behind = !self.has_caught_up && self.counter.is_freeing();
        let holes = supply.partial_from(HALF_FREE).count() * CHUNK;
        is_behind
            && matches!(self.phase, Phase::Counting)
            && core.config.threads > 1
            && holes < core.memory.eden.used()
    }

    /// Enters a phase and returns the last.
    fn enter(&mut self, phase: Phase, counted: &Counted) -> Phase {
        self.counter.resume();
        if let Phase::Compacting(compaction) = &mut self.phase {
            compaction.cancel(&counted.regions);
        }
        std::mem::replace(&mut self.phase, phase)
    }
}

impl Regional {
    pub(super) fn scavenge(
        &self,
        pause: &Pause<'_>,
        counted: &Counted,
        plan: &ScavengePlan,
        cause: Cause,
        timeline: &mut Timeline,
    ) -> Survival {
        let (core, state) = (pause.heap().core(), &mut *self.state.lock());
        let intake = Intake::new(core, counted, plan.old_limit, state);
        let remembered = Remembered::gather(core);
        let plan = ScavengePlan { threads: plan.threads - usize::from(intake.overlap.is_on()), ..*plan };
        let (survival, mut filler) = intake.overlap.run(
            &self.stand_in,
            || state.step(core, counted),
            || young::scavenge(pause, &plan, &remembered, &|| RegionFiller::new(&intake), timeline),
        );
        state.has_caught_up = false;
        if survival.failed {
            return survival;
        }

        let State { counter, phase, .. } = state;
        for object in counted.regions.settle() {
            // SAFETY: an object that was born old is complete by its thread's next safepoint.
            filler.blacken(object, &unsafe { core.memory.object(object) });
            counter.add_newborn(object);
        }
        let (mut increments, referrers, domains) = filler.take_notes();
        increments.push(counter.replace_roots(pause));
        let mut books = remembered.books;
        let overwritten = books.iter_mut().map(|book| std::mem::take(&mut book.overwritten)).collect();
        counted.log.recycle(books);
        counter.end_epoch(core, increments, overwritten, matches!(phase, Phase::Marking(_)));
        timeline.end_phase("Count");

        match phase {
            Phase::Marking(progress) => progress.domains.extend(domains),
            Phase::Compacting(compaction) => {
                referrers
                    .into_iter()
                    .for_each(|field| compaction.note(&core.memory, &counted.regions, field));
                if compaction.is_scanned() {
                    compaction.evacuate(pause, counted, &mut filler, counter);
                    filler.retire();
                    counted.regions.settle();
                    timeline.end_phase("Evacuate");
                }
                if compaction.is_done() {
                    state.enter(Phase::Counting, counted);
                }
            }
            _ => {}
        }
        state.has_news |= cause != Cause::Trace;
        state.was_active |= cause != Cause::Idle;
        survival
    }

    /// In a pause: counts and sweeps until `words` fit, and the lists are of a bearable size.
    /// Returns whether there was anything to do.
    pub(super) fn make_room(&self, core: &Core, counted: &Counted, words: usize) -> bool {
        let (old, limit) = (&core.memory.old, core.policy.lock().old_limit(&core.memory));
        let mut state = self.state.lock();
        let mut has_worked = false;
        while old.used() + words > limit || state.counter.is_far_behind(old.max) {
            let has_nothing_to_free = matches!(state.phase, Phase::Compacting(_)) && state.counter.is_idle();
            if has_nothing_to_free {
                state.enter(Phase::Counting, counted);
            }
            if !state.step(core, counted) {
                break;
            }
            has_worked = true;
        }
        has_worked
    }

    /// The last resort: marks and compacts everything, and counts anew.
    pub(super) fn compact_all(
        &self,
        pause: &Pause<'_>,
        counted: &Counted,
        soft: SoftPolicy,
        timeline: &mut Timeline,
    ) -> (Vec<Domain>, usize) {
        let (core, state) = (pause.heap().core(), &mut *self.state.lock());
        let memory = &core.memory;
        if let Phase::Sweeping(sweep) = state.enter(Phase::Counting, counted) {
            // SAFETY: a full collection looks only at what lives.
            unsafe { core.unregister_shapes(sweep.dead_shapes) };
        }
        core.full_tables.clear_marks(memory.old.occupied());
        core.full_tables.clear_marks(state.counter.large_span(memory));
        core.full_tables.forget_domains(core.domains.lock().records.len());
        counted.counts.clear(memory.old.occupied());
        memory.large.for_each_old(|array| counted.counts.set(array.object, 0));

        let former_top = memory.old.top();
        // A region has no way to tell of dead words, so none may stay.
        let outcome = full::mark_compact(pause, FullPlan { soft, waste_permille: 0 }, timeline);
        counted.regions.rebuild(&memory.old, former_top);
        *state = State { counter: Counter::recount(pause, counted), was_active: true, ..State::default() };
        timeline.end_phase("Count");
        outcome
    }

    /// In a pause: tells the objects that a trace found dead. Their fields and shapes mean nothing any more.
    pub(super) fn condemned<'a>(&self, core: &'a Core) -> impl Fn(RawRef) -> bool + use<'a> {
        let counted = core.memory.counted.as_ref();
        let newborn = counted
            .filter(|_| matches!(self.state.lock().phase, Phase::Sweeping(_)))
            .map(|counted| counted.regions.newborn());
        move |object| {
            newborn.as_ref().is_some_and(|newborn| {
                let is_marked = core.full_tables.marks.get(object.position());
                !is_marked && !core.memory.is_young(object) && newborn.binary_search(&object).is_err()
            })
        }
    }

    /// Visits each listed change to a count, unless a sweep has the counts half way. Returns whether it did.
    pub(super) fn for_each_unapplied(&self, visit: impl FnMut(RawRef, i32)) -> bool {
        let mut state = self.state.lock();
        let is_exact = !matches!(state.phase, Phase::Sweeping(_));
        if is_exact {
            state.counter.for_each_unapplied(visit);
        }
        is_exact
    }
}

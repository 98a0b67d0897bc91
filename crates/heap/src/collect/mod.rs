//! The collectors, and the order in which a pause tries them.

mod collection;
pub mod cycles;
pub mod full;
mod locality;
mod mark;
pub mod mark_sweep;
mod references;
pub mod regional;
mod timeline;
mod trace;
pub mod verify;
mod work_list;
pub mod workers;
pub mod young;

use std::sync::atomic::Ordering::Relaxed;

use self::full::FullPlan;
use self::references::SoftPolicy;
use self::timeline::Timeline;
use self::young::{Bumper, Remembered, ScavengePlan, Survival};
use crate::config::Collector;
use crate::core::Core;
use crate::error::AllocError;
use crate::event::{Cause, GcKind};
use crate::mutator::claim::{Claim, Request};
use crate::object::layout::{Domain, Shape};
use crate::object::reference::RawRef;
use crate::raw::{Heap, Pause};
use crate::sizing::FullCollection;

/// How hard a full collection tries.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    Usual,
    /// Clears every soft reference and leaves no dead object.
    LastResort,
}

impl Core {
    fn soft_policy(&self) -> SoftPolicy {
        SoftPolicy { clock: self.soft_clock.load(Relaxed), lifetime: self.policy.lock().soft_lifetime() }
    }

    /// Lets a concurrent collector decide whether that calls for work.
    pub fn old_generation_grew(&self, heap: &Heap) {
        if self.memory.holes.is_some() {
            self.cycles.consider(heap, Cause::Occupancy);
        } else if self.memory.counted.is_some() {
            self.cycles.wake(heap);
        }
    }

    /// Visits every object's start, but for the dead ones that a sweep has yet to free.
    ///
    /// # Safety
    /// The world is stopped, and no collection is under way.
    pub unsafe fn try_for_each_object<E>(
        &self,
        mut visit: impl FnMut(RawRef) -> Result<(), E>,
    ) -> Result<(), E> {
        let is_condemned = self.regional.condemned(self);
        // SAFETY: the caller makes the same promise.
        unsafe {
            self.memory
                .try_for_each_object(|object| if is_condemned(object) { Ok(()) } else { visit(object) })
        }
    }

    /// # Safety
    /// No instance of the shapes is left, or will be looked at again.
    unsafe fn unregister_shapes(&self, shapes: Vec<Shape>) {
        // SAFETY: the caller makes the same promise.
        shapes.into_iter().for_each(|shape| unsafe { self.memory.shapes.unregister(shape) });
    }
}

impl Pause<'_> {
    /// Collects within this pause. A young collection becomes, or is followed by, a full one if the old
    /// generation cannot take what it promotes.
    pub fn collect(&mut self, kind: GcKind, cause: Cause) {
        self.explicit |= cause == Cause::Explicit;
        if kind != GcKind::Young || !self.try_scavenge(cause) {
            let effort = if cause == Cause::MetadataLastResort { Effort::LastResort } else { Effort::Usual };
            let wanted = (cause == Cause::AllocationFailure).then_some(0);
            self.collect_full(
                if wanted.is_some() { self.cause_of_fallback(cause) } else { cause },
                effort,
                wanted,
            );
        }
    }

    /// Collects ever harder until an allocation fits. Claiming inside the pause keeps other threads from
    /// taking the room first.
    pub(crate) fn collect_and_claim(&mut self, request: &Request) -> Result<Claim, AllocError> {
        let core = self.heap().core();
        let scavenged = self.try_scavenge(Cause::AllocationFailure);
        if scavenged && let Some(claim) = core.claim(request) {
            return Ok(claim);
        }
        let grow_and_claim = || {
            let policy = core.policy.lock();
            let claim =
                core.claim(request).or_else(|| core.claim_old(request, policy.old_limit(&core.memory)));
            policy.cover_old(&core.memory);
            claim.or_else(|| core.claim_young(request))
        };
        // A concurrent collector grows rather than stop for long.
        if scavenged && core.memory.is_concurrent() {
            let after_counting = || self.free_by_counting(request.words).then(grow_and_claim)?;
            if let Some(claim) = grow_and_claim().or_else(after_counting) {
                return Ok(claim);
            }
        }
        let mut cause = match core.config.collector {
            Collector::Parallel if !scavenged => Cause::Ergonomics,
            _ => self.cause_of_fallback(Cause::AllocationFailure),
        };
        let first =
            if core.policy.lock().is_near_overhead_limit() { Effort::LastResort } else { Effort::Usual };
        for effort in [first, Effort::LastResort] {
            self.collect_full(cause, effort, Some(request.words));
            if request.is_object && core.policy.lock().take_overhead_failure() {
                return Err(AllocError::OverheadLimit);
            }
            if let Some(claim) = grow_and_claim() {
                return Ok(claim);
            }
            cause = Cause::AllocationFailure;
        }
        Err(AllocError::HeapFull)
    }

    /// Names a full collection that lack of room forces.
    fn cause_of_fallback(&self, cause: Cause) -> Cause {
        let core = self.heap().core();
        if core.memory.is_concurrent() && self.after_failure {
            Cause::PromotionFailed
        } else if core.cycles.is_under_way() {
            Cause::ConcurrentModeFailure
        } else {
            cause
        }
    }

    /// Scavenges if that looks safe. Returns whether the young generation was emptied.
    fn try_scavenge(&mut self, cause: Cause) -> bool {
        self.try_scavenge_and(GcKind::Young, cause, |_, _| {})
    }

    /// The same, as the first part of a collection that `rest` completes.
    fn try_scavenge_and(
        &mut self,
        kind: GcKind,
        cause: Cause,
        rest: impl FnOnce(&Self, &mut Timeline),
    ) -> bool {
        let core = self.heap().core();
        let memory = &core.memory;
        self.free_by_counting(memory.eden.used() / 2 * 3);
        if !core.policy.lock().can_scavenge(memory) {
            return false;
        }
        let mut collection = self.begin(kind, cause);
        let mut plan = {
            let soft = core.soft_policy();
            let policy = core.policy.lock();
            ScavengePlan {
                threads: core.config.threads,
                tenuring_threshold: policy.tenuring_threshold,
                survivor_limit: memory.empty_survivor().capacity(),
                old_limit: policy.old_limit(memory),
                soft,
            }
        };
        let (count, interval) =
            (core.statistics.lock().young_count + 1, core.config.promotion_failure_interval);
        if count.is_multiple_of(interval) {
            // A little room lets some objects move first, as in a real failure.
            plan.old_limit = plan.old_limit.min(memory.old.used() + 256);
            plan.survivor_limit = 256;
        }
        let timeline = &mut collection.timeline;
        let survival = match (&memory.counted, &memory.holes) {
            (Some(counted), _) => core.regional.scavenge(self, counted, &plan, cause, timeline),
            (_, Some(holes)) => core.mark_sweep.scavenge(self, holes, &plan, timeline),
            _ => {
                let bumper = || Bumper::new(memory, plan.old_limit);
                young::scavenge(self, &plan, &Remembered::gather(core), &bumper, timeline).0
            }
        };
        core.policy.lock().after_scavenge(memory, &survival, self.reported_until.elapsed());
        if survival.failed {
            collection.kind = GcKind::Young;
        } else {
            rest(self, &mut collection.timeline);
        }
        self.end(collection, &survival);
        if !survival.failed {
            core.old_generation_grew(self.heap());
        }
        !survival.failed
    }

    /// Does the collector thread's work if it has fallen so far behind that `words` may not fit in the old
    /// generation. Returns whether there was any.
    fn free_by_counting(&self, words: usize) -> bool {
        let core = self.heap().core();
        core.memory.counted.as_ref().is_some_and(|counted| core.regional.make_room(core, counted, words))
    }

    fn collect_full(&mut self, cause: Cause, effort: Effort, wanted: Option<usize>) {
        let core = self.heap().core();
        let mut collection = self.begin(GcKind::Full, cause);
        let (soft, waste_permille) = match effort {
            Effort::LastResort => (SoftPolicy { lifetime: i64::MIN, ..core.soft_policy() }, 0),
            // Whoever asks for a collection wants to see what is live.
            Effort::Usual => (core.soft_policy(), if wanted.is_some() { 50 } else { 10 }),
        };
        let timeline = &mut collection.timeline;
        core.cycles.abandon();
        core.memory.holes.iter().for_each(|holes| core.mark_sweep.abandon(core, holes));
        let young = core.memory.eden.used() + core.memory.survivor().used();
        let old = core.memory.old.used();
        let (dead, survived) = match &core.memory.counted {
            Some(counted) => core.regional.compact_all(self, counted, soft, timeline),
            None => full::mark_compact(self, FullPlan { soft, waste_permille }, timeline),
        };
        self.after_failure = false;
        // SAFETY: no instance was marked, and the collection has removed the dead ones.
        unsafe { core.unregister_shapes(self.free_domains(&dead, timeline)) };
        let freed_in_old = (old + survived).saturating_sub(core.memory.old.used());
        let full = FullCollection { pause: self.reported_until.elapsed(), young, survived, freed_in_old };
        core.policy.lock().after_full(&core.memory, wanted, &full);
        self.end(collection, &Survival::default());
    }

    /// Returns their shapes, which stay registered for as long as dead instances may be looked at.
    fn free_domains(&self, dead: &[Domain], timeline: &mut Timeline) -> Vec<Shape> {
        let mut shapes = Vec::new();
        if dead.is_empty() {
            return shapes;
        }
        let core = self.heap().core();
        core.embedder.domains_died(self, dead);
        let mut domains = core.domains.lock();
        for record in dead.iter().map(|&domain| domains.remove(domain)) {
            record.slots.into_iter().for_each(|slot| core.slots.free(slot));
            shapes.extend(record.shapes);
        }
        timeline.end_phase("Unload");
        shapes
    }
}

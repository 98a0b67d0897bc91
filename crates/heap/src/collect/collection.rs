//! What surrounds every collection: verification, and the event that reports it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::timeline::Timeline;
use super::verify;
use super::workers::AbortOnPanic;
use super::young::Survival;
use crate::event::{Cause, GcEvent, GcKind, Usage};
use crate::object::WORD;
use crate::raw::Pause;

/// A collection that has begun.
pub(super) struct Collection {
    pub kind: GcKind,
    cause: Cause,
    before: Usage,
    pub timeline: Timeline,
    _abort: AbortOnPanic,
}

impl Pause<'_> {
    pub(super) fn begin(&mut self, kind: GcKind, cause: Cause) -> Collection {
        let core = self.heap().core();
        let mut timeline = Timeline::start();
        self.last_collection = Some(kind);
        core.embedder.collecting();
        core.statistics.lock().collecting = Some(cause);
        (0..self.threads().len()).for_each(|index| self.local(index).set_buffer(0..0));
        if core.config.verify_before && !self.after_failure {
            verify::verify(self, "before a collection");
            timeline.end_phase("Verify");
        }
        Collection { kind, cause, before: core.memory.usage(), timeline, _abort: AbortOnPanic }
    }

    /// Reports the collection and returns its id.
    pub(super) fn end(&mut self, collection: Collection, survival: &Survival) -> u64 {
        let Collection { kind, cause, before, mut timeline, _abort } = collection;
        let core = self.heap().core();
        self.after_failure = survival.failed;
        if core.config.verify_after && !survival.failed {
            verify::verify(self, "after a collection");
            if kind != GcKind::Cleanup {
                verify::verify_counts(self);
            }
            timeline.end_phase("Verify");
        }
        if self.heap().has_pending_references() {
            core.embedder.references_pending();
        }
        let now = Instant::now();
        let start = std::mem::replace(&mut self.reported_until, now);
        let soft_clock = (now - core.started).as_millis() as i64;
        core.soft_clock.store(soft_clock, Relaxed);
        let tenuring_threshold = core.policy.lock().tenuring_threshold;
        let id = core.statistics.lock().pauses;
        let event = GcEvent {
            id,
            kind,
            cause,
            start,
            pause: now - start,
            time_to_safepoint: if start == self.requested() {
                self.time_to_safepoint()
            } else {
                Duration::ZERO
            },
            before,
            after: core.memory.usage(),
            phases: timeline.phases,
            workers: timeline.workers,
            promoted: survival.promoted * WORD,
            promotion_failed: survival.failed,
            tenuring_threshold,
            ages: survival.ages.map(|words| words * WORD),
            references: timeline.references,
            soft_clock,
            reclaimed: core.statistics.lock().take_unreported(),
        };
        core.statistics.lock().record(&event);
        core.embedder.collected(self, &event);
        event.id
    }
}

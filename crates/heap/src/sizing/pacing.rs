//! Keeps page faults out of the regional collector's pauses, where they can take several times the goal.
//!
//! Early in each epoch the pager is told which pages the next scavenge may write. A program that would fill eden
//! before those are resident waits for them a little at a time, as do threads that leave the pager no processor.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use super::crowd::Crowd;
use crate::core::Core;
use crate::mutator::local::MutatorLocal;
use crate::object::WORD;
use crate::space::regions::positions;
use crate::space::supply::Supply;
use crate::space::{CHUNK, Counted};
use crate::sys::cpu::end_slice_if_due;
use crate::sys::mapping::HUGE_PAGE_BYTES;

/// The longest that one allocation waits.
const MAX_WAIT: Duration = Duration::from_millis(1);
/// A program that has allocated less since the last pause may be small or idle, and is left as it is.
const LEAST_ACTIVITY: usize = (1 << 20) / WORD;

#[derive(Default)]
pub struct Pacing {
    has_ordered: AtomicBool,
    /// How many of the bytes ordered last are only for a burst of survival. Eden may fill before those are ready.
    optional: AtomicUsize,
    pub crowd: Crowd,
}

impl Pacing {
    pub fn begin_epoch(&self) {
        self.has_ordered.store(false, Relaxed);
    }
}

impl Core {
    /// Call when a thread takes more memory.
    pub fn order_pages_if_due(&self) {
        let has_ordered = &self.pacing.has_ordered;
        if let Some(counted) = &self.memory.counted
            && !has_ordered.load(Relaxed)
            && self.memory.eden.used() >= LEAST_ACTIVITY
            && !has_ordered.swap(true, Relaxed)
        {
            self.order_for_epoch(counted);
        }
    }

    /// Whether a thread should [wait](Core::await_pages) before it takes more.
    pub fn is_ahead_of_pages(&self) -> bool {
        let (eden, backlog) = (&self.memory.eden, self.pager.backlog());
        if backlog == 0 || self.memory.counted.is_none() {
            return false;
        }
        let needed = backlog.saturating_sub(self.pacing.optional.load(Relaxed));
        // Eden's own last page may be among them.
        let left = (eden.capacity().saturating_sub(eden.used()) * WORD).saturating_sub(HUGE_PAGE_BYTES);
        needed > left || self.pacing.crowd.leaves_no_processor()
    }

    pub fn await_pages(&self) {
        self.pacing.crowd.step_aside(|| self.pager.await_progress(MAX_WAIT));
    }

    /// Gives up the processor if the time slice is over: with more threads than processors, a wait for one is longer
    /// than a pause. This is a safepoint, and a pause goes ahead without a thread that waits here.
    pub fn take_turns(&self, local: &MutatorLocal) {
        self.safepoints.while_native(local, || self.pacing.crowd.queue(end_slice_if_due));
    }

    fn order_for_epoch(&self, counted: &Counted) {
        let (memory, eden) = (&self.memory, &self.memory.eden);
        let (expected, most) = self.policy.lock().promotion_to_prepare(memory);
        let _no_release = self.release_lock.lock();
        let mut ranges = vec![memory.large.next_pages()];
        // An eden that large arrays leave mostly untouched stays so.
        if 3 * eden.occupied().len() >= eden.used() {
            ranges.push(eden.touch_up_to(eden.start + eden.capacity()));
        }
        let mut addresses: Vec<_> = ranges.into_iter().map(|range| memory.addresses(range)).collect();
        let mut for_promotion = self.pager.backlog();
        for range in self.back_regions(counted, most) {
            for_promotion += range.len() * WORD;
            addresses.extend(memory.counting_tables(range.clone()));
            addresses.extend([self.full_tables.marks.addresses(range.clone()), memory.addresses(range)]);
        }
        self.pacing.optional.store(for_promotion.min((most - expected) * WORD), Relaxed);
        // SAFETY: the ranges lie in this core's spaces and tables, which it drops after the pager.
        unsafe { self.pager.order(addresses) };
    }

    /// The regions that promotion would take next, as far as the resident ones have no room for `words`. From now on
    /// they count as resident.
    fn back_regions(&self, Counted { regions, .. }: &Counted, words: usize) -> Vec<Range<usize>> {
        let old = &self.memory.old;
        let supply = Supply::gather(regions, old);
        let lacking = words.saturating_sub(supply.resident_room(regions)).div_ceil(CHUNK);
        let reused: Vec<_> = supply.unbacked().take(lacking).filter(|&region| regions.back(region)).collect();
        let runs =
            reused.chunk_by(|low, high| low + 1 == *high).map(|run| positions(run[0]..run[0] + run.len()));
        runs.chain([old.touch_up_to(old.top() + (lacking - reused.len()) * CHUNK)]).collect()
    }
}

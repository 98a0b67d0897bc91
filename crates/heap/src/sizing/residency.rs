//! Decides which pages are resident: after a pause rather than in it, it gives back those that the heap no
//! longer needs, and orders those that the next collection will.

use crate::core::Core;
use crate::object::WORD;
use crate::space::bump::BumpSpace;
use crate::space::large::PAGE;

/// Smaller orders are not worth waking a thread for.
const MIN_ORDER: usize = (1 << 20) / WORD;

impl Core {
    /// Orders the pages that the program and the next collection are expected to write, and their side tables.
    pub fn prepare_pages(&self) {
        let memory = &self.memory;
        if memory.counted.is_some() {
            return self.pacing.begin_epoch();
        }
        let (kept, promoted) = self.policy.lock().expected_survival(memory);
        let mut ranges = Vec::new();
        let _no_release = self.release_lock.lock();
        for (space, words) in [(memory.empty_survivor(), kept), (&memory.old, promoted)] {
            let (from, to) = (space.touched().max(space.top()), (space.top() + words).min(space.end));
            if to >= from + MIN_ORDER {
                space.set_touched(to);
                ranges.push(memory.addresses(from..to));
            }
        }
        // An eden that has just grown. One that large arrays leave mostly untouched stays so.
        let eden = &memory.eden;
        let (from, to) = (eden.touched().max(eden.top()), eden.start + eden.capacity());
        if to >= from + MIN_ORDER && eden.capacity() <= 3 * (from - eden.start) {
            ranges.push(memory.addresses(from..to));
        }
        let spaces = memory.bump_spaces();
        for (space, prepared) in spaces.into_iter().zip(self.prepared_tables.lock().iter_mut()) {
            let (from, to) = (space.start + *prepared, space.touched().min(space.end));
            if to >= from + 8 * MIN_ORDER {
                *prepared = to - space.start;
                ranges.extend(self.full_tables.addresses_for(from..to));
                if std::ptr::eq(space, &memory.old) {
                    ranges.push(memory.old_starts.addresses(from..to));
                }
            }
        }
        // SAFETY: the ranges lie in this core's spaces and tables, which it drops after the pager.
        unsafe { self.pager.order(ranges) };
    }

    /// Gives back a space's pages above both its top and a floor.
    ///
    /// # Safety
    /// No thread claims memory there meanwhile.
    unsafe fn release_above(&self, space: &BumpSpace, floor: usize) {
        let floor = floor.max(space.top()).next_multiple_of(PAGE);
        let end = space.touched().next_multiple_of(PAGE).min(space.end);
        self.pager.cancel(self.memory.addresses(floor..space.end));
        // SAFETY: nothing lies above the top, and the caller keeps it so.
        if floor < end && unsafe { self.memory.release(floor..end) } && space.touched() <= space.end {
            space.set_touched(floor);
        }
    }

    /// Gives back every page above a space's top or between large arrays, whatever the capacities.
    ///
    /// # Safety
    /// The world is stopped.
    pub unsafe fn release_unused_pages(&self) {
        let memory = &self.memory;
        // SAFETY: nothing is claimed in a pause, and the large space offers only free pages.
        unsafe {
            memory.bump_spaces().into_iter().for_each(|space| self.release_above(space, 0));
            memory.large.release_above(0, |free| memory.release(free));
        }
    }

    /// Brings resident memory down to about the heap's capacity.
    ///
    /// # Safety
    /// No pause begins until this returns.
    pub unsafe fn release_spare_pages(&self) {
        let memory = &self.memory;
        let spaces = memory.bump_spaces();
        let capacity: usize = spaces.iter().map(|space| space.capacity()).sum();
        let touched = |space: &BumpSpace| space.touched().max(space.top()) - space.start;
        // Eden is about to be filled, whatever it has touched so far.
        let eden_to_touch = memory.eden.capacity().saturating_sub(touched(&memory.eden));
        let resident = || spaces.into_iter().map(touched).sum::<usize>() + memory.large.touched_words();
        // Some slack keeps pages from going back and forth as the spaces trade capacity.
        let allowed = capacity + capacity / 16;
        if resident() + eden_to_touch <= allowed {
            return;
        }

        let _no_claims = self.release_lock.lock();
        // SAFETY: no mutator can claim memory above a floor: eden's is its capacity, other claims are locked
        // out, and only a pause fills the survivors.
        let release_above = |space, floor| unsafe { self.release_above(space, floor) };
        if !memory.overflowed.load(std::sync::atomic::Ordering::Relaxed) {
            for space in &spaces[1..] {
                release_above(space, space.start + space.capacity());
            }
        }
        let old = &memory.old;
        release_above(old, old.top() + old.capacity().saturating_sub(old.used()));
        // The old generation's free capacity can be spent in the old space or on large arrays, but only once.
        let excess = || (resident() + eden_to_touch).saturating_sub(allowed);
        release_above(old, old.touched().saturating_sub(excess()));
        if excess() > 0 {
            let in_use = spaces.iter().map(|space| space.used().saturating_sub(space.occupied().len())).sum();
            // Free large pages are soon wanted again. Eden's share is kept as far as its own pages are untouched.
            let wanted = (memory.large.touched_words().saturating_sub(excess()) + eden_to_touch).max(in_use);
            // SAFETY: the large space offers only free pages, and keeps them free meanwhile.
            memory.large.release_above(wanted, |free| unsafe { memory.release(free) });
        }
    }
}

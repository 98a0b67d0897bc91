//! A space that is filled from its start.
//!
//! Its accounts are kept apart from its top, because large arrays count against a space without lying in it.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct BumpSpace {
    pub start: usize,
    /// The end of the space's addresses.
    pub end: usize,
    /// The most that the capacity can be.
    pub max: usize,
    capacity: AtomicUsize,
    /// Below this, memory may have been written; above it and the top, it is zero and not resident.
    touched: AtomicUsize,
    fill: Fill,
}

/// On its own cache line, as every allocating thread writes it.
#[repr(align(64))]
struct Fill {
    top: AtomicUsize,
    used: AtomicUsize,
}

impl BumpSpace {
    pub fn new(range: Range<usize>, max: usize) -> Self {
        BumpSpace {
            start: range.start,
            end: range.end,
            max,
            capacity: AtomicUsize::new(0),
            touched: AtomicUsize::new(range.start),
            fill: Fill { top: AtomicUsize::new(range.start), used: AtomicUsize::new(0) },
        }
    }

    pub fn top(&self) -> usize {
        self.fill.top.load(Relaxed)
    }

    pub fn occupied(&self) -> Range<usize> {
        self.start..self.top()
    }

    /// The words in the space, and those of the large arrays that count against it.
    pub fn used(&self) -> usize {
        self.fill.used.load(Relaxed)
    }

    pub fn capacity(&self) -> usize {
        self.capacity.load(Relaxed)
    }

    pub fn set_capacity(&self, words: usize) {
        self.capacity.store(words.min(self.max), Relaxed);
    }

    /// Where memory that was never written begins, as of the last collection.
    pub fn touched(&self) -> usize {
        self.touched.load(Relaxed)
    }

    pub fn set_touched(&self, position: usize) {
        self.touched.store(position, Relaxed);
    }

    /// Counts the memory below `position` as written, and returns the part of it that was not.
    pub fn touch_up_to(&self, position: usize) -> Range<usize> {
        let end = position.min(self.end);
        self.touched.fetch_max(end, Relaxed).max(self.top()).min(end)..end
    }

    /// Counts `words` as used, if that keeps within `limit`.
    pub fn charge(&self, words: usize, limit: usize) -> bool {
        self.charge_between(words, words, limit).is_some()
    }

    fn charge_between(&self, least: usize, most: usize, limit: usize) -> Option<usize> {
        let grant = |used: usize| limit.min(self.max).saturating_sub(used).min(most);
        let add = |used| (grant(used) >= least).then(|| used + grant(used));
        self.fill.used.fetch_update(Relaxed, Relaxed, add).ok().map(grant)
    }

    pub fn refund(&self, words: usize) {
        self.fill.used.fetch_sub(words, Relaxed);
    }

    pub fn charge_regardless(&self, words: usize) {
        self.fill.used.fetch_add(words, Relaxed);
    }

    /// Takes the words at the top that [`BumpSpace::charge`] has counted. Only a space with holes can run out
    /// of addresses within its limit; the charge is then refunded.
    pub fn take_charged(&self, words: usize) -> Option<Range<usize>> {
        let bump = |top| (top + words <= self.end).then_some(top + words);
        let taken = self.fill.top.fetch_update(Relaxed, Relaxed, bump);
        taken.inspect_err(|_| self.refund(words)).ok().map(|start| start..start + words)
    }

    /// Takes as many words as keep within `limit`: at least `least` and at most `most`.
    pub fn take(&self, least: usize, most: usize, limit: usize) -> Option<Range<usize>> {
        self.take_charged(self.charge_between(least, most, limit)?)
    }

    /// Rounds the top up in a pause.
    pub fn align_top(&self, words: usize) {
        let padding = self.top().next_multiple_of(words) - self.top();
        self.fill.top.fetch_add(padding, Relaxed);
        self.charge_regardless(padding);
    }

    /// Makes room below the top for regions, which are charged for as they fill.
    pub fn raise_top(&self, position: usize) {
        self.fill.top.fetch_max(position, Relaxed);
    }

    /// Gives back an unused range if it is still at the top.
    pub fn give_back(&self, range: Range<usize>) -> bool {
        let at_top = self.fill.top.compare_exchange(range.end, range.start, Relaxed, Relaxed).is_ok();
        if at_top {
            self.touched.fetch_max(range.end, Relaxed);
            self.refund(range.len());
        }
        at_top
    }

    /// Sets the top in a pause, and the words of large arrays that count against the space.
    pub fn reset(&self, top: usize, large: usize) {
        self.touched.fetch_max(self.top().max(top), Relaxed);
        self.fill.top.store(top, Relaxed);
        self.fill.used.store(top - self.start + large, Relaxed);
    }
}

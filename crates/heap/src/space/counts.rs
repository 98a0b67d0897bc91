//! Reference counts: four bits for each word of the old generation, written by one thread at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::object::reference::RawRef;
use crate::sys::table::Table;

/// A count that gets here stays here, and only a trace can free its object.
pub const STUCK: u8 = 15;

pub struct Counts(Table<AtomicU8>);

impl Counts {
    /// Covers the positions below `end`.
    pub fn new(end: usize) -> Option<Self> {
        Table::new(end / 2).map(Counts)
    }

    pub fn reservation(&self) -> Range<usize> {
        self.0.reservation()
    }

    /// Where the counts of some positions lie.
    pub fn addresses(&self, positions: Range<usize>) -> Range<usize> {
        self.0.addresses(positions.start / 2..positions.end / 2)
    }

    #[inline(always)]
    fn cell(&self, object: RawRef) -> (&AtomicU8, u32) {
        (&self.0[object.position() / 2], object.0 % 2 * 4)
    }

    #[inline(always)]
    pub fn prefetch(&self, object: RawRef) {
        crate::sys::cpu::prefetch(self.0.as_ptr().wrapping_add(object.position() / 2));
    }

    #[inline(always)]
    pub fn get(&self, object: RawRef) -> u8 {
        let (cell, shift) = self.cell(object);
        cell.load(Relaxed) >> shift & STUCK
    }

    #[inline(always)]
    pub fn set(&self, object: RawRef, count: u8) {
        let (cell, shift) = self.cell(object);
        cell.store(cell.load(Relaxed) & !(STUCK << shift) | count << shift, Relaxed);
    }

    /// From zero to one.
    #[inline(always)]
    pub fn set_first(&self, object: RawRef) {
        let (cell, shift) = self.cell(object);
        cell.store(cell.load(Relaxed) | 1 << shift, Relaxed);
    }

    #[inline(always)]
    pub fn increment(&self, object: RawRef) {
        // A list may name one object a million times, and each write would wait for the last.
        let count = self.get(object);
        if count != STUCK {
            self.set(object, count + 1);
        }
    }

    pub fn clear(&self, positions: Range<usize>) {
        if !positions.is_empty() {
            // The ends may share their bytes with other counts.
            [positions.start, positions.end - 1].into_iter().for_each(|end| self.set(RawRef::at(end), 0));
            self.0.clear(positions.start.div_ceil(2)..positions.end / 2);
        }
    }

    /// Gives back the table's pages for empty regions.
    pub fn release(&self, positions: Range<usize>) {
        self.0.release(positions.start / 2..positions.end / 2);
    }
}

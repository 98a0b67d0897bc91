//! The old space as the regional collector sees it: regions whose words are freed one object at a time.
//!
//! Who writes what, so that nothing here needs an atomic instruction:
//! - Between pauses the collector's thread frees objects, and so writes only regions that hold some.
//! - Between pauses a mutator claims only empty regions, and the collector keeps out of a claimed one.
//! - In a pause each region belongs to the worker that claimed it.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};

use parking_lot::Mutex;

use super::CHUNK;
use super::bitmap::Bitmap;
use super::bump::BumpSpace;
use crate::object::reference::RawRef;
use crate::sys::table::Table;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum RegionState {
    /// Empty, and its pages are not resident.
    Unbacked,
    Settled,
    /// Being filled until the end of this pause, or of the next.
    Claimed,
    /// To be evacuated, so it takes nothing new.
    Chosen,
}

/// A region is a [`CHUNK`]. An object may reach from one into the next.
pub struct Regions {
    /// Set for each word of each object.
    pub taken: Bitmap,
    /// For each region: its taken words.
    occupied: Table<AtomicU32>,
    states: Table<AtomicU8>,
    claims: Mutex<Claims>,
}

#[derive(Default)]
struct Claims {
    regions: Vec<usize>,
    /// What is left of the regions that mutators claimed last.
    rest: Range<usize>,
    /// The objects that were born old since the last scavenge, large arrays included.
    newborn: Vec<RawRef>,
}

pub fn positions(regions: Range<usize>) -> Range<usize> {
    regions.start * CHUNK..regions.end * CHUNK
}

/// The regions that hold some of a range.
pub fn covering(positions: Range<usize>) -> Range<usize> {
    positions.start / CHUNK..positions.end.div_ceil(CHUNK)
}

impl Regions {
    /// `end` is the heap's, so that any reference has a state.
    pub fn new(old_end: usize, end: usize) -> Option<Self> {
        Some(Regions {
            taken: Bitmap::new(old_end)?,
            occupied: Table::new(old_end / CHUNK)?,
            states: Table::new(end / CHUNK + 1)?,
            claims: Mutex::default(),
        })
    }

    #[inline(always)]
    pub fn occupied(&self, region: usize) -> usize {
        self.occupied[region].load(Acquire) as usize
    }

    #[inline(always)]
    pub fn is(&self, region: usize, state: RegionState) -> bool {
        self.states[region].load(Relaxed) == state as u8
    }

    pub fn set_state(&self, region: usize, state: RegionState) {
        self.states[region].store(state as u8, Relaxed);
    }

    /// Notes that a region's pages are about to be resident, unless it has been claimed. Returns whether it did.
    pub fn back(&self, region: usize) -> bool {
        let (unbacked, settled) = (RegionState::Unbacked as u8, RegionState::Settled as u8);
        self.states[region].compare_exchange(unbacked, settled, Relaxed, Relaxed).is_ok()
    }

    /// Whether a region has objects, all of them complete and counted. If so, no mutator can claim it.
    pub fn can_be_walked(&self, region: usize) -> bool {
        self.occupied(region) != 0 && !self.is(region, RegionState::Claimed)
    }

    pub fn occupy(&self, words: Range<usize>) {
        self.taken.set_range(words.clone());
        self.adjust(words, u32::wrapping_add);
    }

    #[inline(always)]
    pub fn vacate(&self, words: Range<usize>) {
        self.taken.unset_range(words.clone());
        self.adjust(words, u32::wrapping_sub);
    }

    #[inline(always)]
    fn adjust(&self, Range { mut start, end }: Range<usize>, by: impl Fn(u32, u32) -> u32) {
        while start < end {
            let (cell, words) = (&self.occupied[start / CHUNK], (end - start).min(CHUNK - start % CHUNK));
            cell.store(by(cell.load(Relaxed), words as u32), Release);
            start += words;
        }
    }

    /// Claims a region that has room, unless it is claimed already.
    pub fn claim(&self, region: usize, old: &BumpSpace) -> bool {
        let mut claims = self.claims.lock();
        let is_open = self.is_open(region);
        if is_open {
            self.note_claim(&mut claims, region..region + 1, old);
        }
        is_open
    }

    /// Claims adjacent empty regions with room for `words`, and returns their positions.
    pub fn claim_run(&self, words: usize, old: &BumpSpace) -> Option<Range<usize>> {
        self.find_run(&mut self.claims.lock(), words, old)
    }

    fn is_open(&self, region: usize) -> bool {
        self.is(region, RegionState::Unbacked) || self.is(region, RegionState::Settled)
    }

    fn find_run(&self, claims: &mut Claims, words: usize, old: &BumpSpace) -> Option<Range<usize>> {
        let (wanted, mut length) = (words.div_ceil(CHUNK), 0);
        // The regions before the last claim were passed over then.
        let resumed = claims.rest.end.max(old.start);
        let mut search = |within| {
            length = 0;
            covering(within).find(|&region| {
                length = if self.occupied(region) == 0 && self.is_open(region) { length + 1 } else { 0 };
                length == wanted
            })
        };
        let last = search(resumed..old.end).or_else(|| search(old.start..old.end))?;
        self.note_claim(claims, last + 1 - wanted..last + 1, old);
        Some(positions(last + 1 - wanted..last + 1))
    }

    fn note_claim(&self, claims: &mut Claims, regions: Range<usize>, old: &BumpSpace) {
        old.raise_top(regions.end * CHUNK);
        regions.clone().for_each(|region| self.set_state(region, RegionState::Claimed));
        claims.regions.extend(regions);
    }

    /// Finds room for an object that is born old.
    pub fn allocate(&self, words: usize, old: &BumpSpace) -> Option<Range<usize>> {
        let mut claims = self.claims.lock();
        if claims.rest.len() < words {
            claims.rest = self.find_run(&mut claims, words, old)?;
        }
        let object = claims.rest.start..claims.rest.start + words;
        claims.rest.start = object.end;
        self.occupy(object.clone());
        Some(object)
    }

    pub fn note_newborn(&self, object: RawRef) {
        self.claims.lock().newborn.push(object);
    }

    /// The objects that were born old since the last scavenge, sorted.
    pub fn newborn(&self) -> Vec<RawRef> {
        let mut newborn = self.claims.lock().newborn.clone();
        newborn.sort_unstable();
        newborn
    }

    /// Ends every claim, in a pause. Returns the objects that were born old meanwhile.
    pub fn settle(&self) -> Vec<RawRef> {
        let Claims { regions, newborn, .. } = std::mem::take(&mut *self.claims.lock());
        regions.into_iter().for_each(|region| self.set_state(region, RegionState::Settled));
        newborn
    }

    /// After a compaction: the old space, which reached to `former_top`, is now full up to its top.
    pub fn rebuild(&self, old: &BumpSpace, former_top: usize) {
        self.settle();
        let (full, former) = (old.occupied(), covering(old.start..former_top.max(old.top())));
        self.taken.clear(positions(former.clone()));
        self.occupied.clear(former.clone());
        self.states.clear(former);
        self.occupy(full.clone());
        covering(full.clone()).for_each(|region| self.set_state(region, RegionState::Settled));
        old.raise_top(full.end.next_multiple_of(CHUNK));
    }
}

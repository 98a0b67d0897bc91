//! The heap's memory: its spaces and their side tables.
//!
//! ```text
//! base | gap | old ............ | large arrays ...... | eden ...... | survivor | survivor |
//!                               ^ remembered_from     ^ young_start
//! ```
//!
//! Positions and sizes are in words. Each space has its own range of addresses, wider than its capacity, so
//! resizing moves nothing. One compare tells whether a store needs the barrier, and one more whether the
//! value may be young.

mod barrier;
pub mod bitmap;
pub mod bump;
pub mod cards;
pub mod counts;
pub mod field_log;
pub mod holes;
pub mod large;
pub mod regions;
mod reserve;
pub mod supply;
mod walk;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use self::bitmap::Bitmap;
use self::bump::BumpSpace;
use self::cards::CardTable;
use self::counts::Counts;
use self::field_log::FieldLog;
use self::holes::Holes;
use self::large::LargeSpace;
use self::regions::Regions;
use crate::event::{SpaceUsage, Usage};
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::object::shape_table::ShapeTable;
use crate::object::view::Object;
use crate::sys::mapping::{HUGE_PAGE_BYTES, Mapping};

/// The words that one worker compacts, or fills the holes of, at a time.
pub const CHUNK: usize = 8192;
const HUGE_PAGE: usize = HUGE_PAGE_BYTES / WORD;
/// What stress mode writes over dead memory: no valid header, and no reference into a small heap.
const POISON: u8 = 0xfb;

/// The side tables of an old generation whose references are counted.
pub struct Counted {
    pub regions: Regions,
    pub counts: Counts,
    /// Takes the place of the cards.
    pub log: FieldLog,
    /// The heap's initial size. What the pause goal keeps eden from using of it is still eden's.
    least_committed: usize,
}

pub struct Memory {
    /// The address of position 0.
    pub base: usize,
    pub shapes: ShapeTable,
    pub old: BumpSpace,
    pub large: LargeSpace,
    pub eden: BumpSpace,
    survivors: [BumpSpace; 2],
    occupied_survivor: AtomicUsize,
    pub cards: CardTable,
    /// The barrier notes values from here up: those that may be young, all objects while a cycle marks,
    /// and null too if references are counted.
    pub remembered_from: AtomicU32,
    /// Present if the old generation is swept rather than compacted.
    pub holes: Option<Holes>,
    pub counted: Option<Counted>,
    /// Where each object in the old space starts. The gaps between them hold garbage.
    pub old_starts: Bitmap,
    /// A full collection left objects in the young generation, so the cards are stale and only another full
    /// collection can follow.
    pub overflowed: AtomicBool,
    /// Changes whenever no young object's hash depends on its address.
    young_salt: AtomicU32,
    mapping: Mapping,
}

impl Memory {
    #[inline(always)]
    pub fn address(&self, position: usize) -> usize {
        self.base + position * WORD
    }

    #[inline(always)]
    pub fn position(&self, address: usize) -> usize {
        (address - self.base) / WORD
    }

    pub fn addresses(&self, positions: Range<usize>) -> Range<usize> {
        self.address(positions.start)..self.address(positions.end)
    }

    /// The addresses of the side tables that counting reads and writes for some of the old space.
    pub fn counting_tables(&self, positions: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.counted.iter().flat_map(move |Counted { regions, counts, log, .. }| {
            let [starts, taken] =
                [&self.old_starts, &regions.taken].map(|bitmap| bitmap.addresses(positions.clone()));
            [starts, taken, counts.addresses(positions.clone()), log.addresses(positions.clone())]
        })
    }

    /// The position after the last space.
    pub fn end(&self) -> usize {
        self.survivors[1].end
    }

    /// Whether the old generation is collected beside the program.
    pub fn is_concurrent(&self) -> bool {
        self.holes.is_some() || self.counted.is_some()
    }

    /// The survivor that holds objects between collections.
    pub fn survivor(&self) -> &BumpSpace {
        &self.survivors[self.occupied_survivor.load(Relaxed)]
    }

    pub fn empty_survivor(&self) -> &BumpSpace {
        &self.survivors[1 - self.occupied_survivor.load(Relaxed)]
    }

    pub fn swap_survivors(&self) {
        self.occupied_survivor.fetch_xor(1, Relaxed);
    }

    /// The spaces that allocate by bumping, in address order.
    pub fn bump_spaces(&self) -> [&BumpSpace; 4] {
        [&self.old, &self.eden, &self.survivors[0], &self.survivors[1]]
    }

    /// Whether a value is in the young spaces or is a large array, of any age.
    #[inline(always)]
    pub fn may_be_young(&self, value: RawRef) -> bool {
        value.position() >= self.large.start
    }

    /// Whether a value lies in eden or a survivor.
    #[inline(always)]
    pub fn in_young_space(&self, value: RawRef) -> bool {
        value.position() >= self.eden.start
    }

    #[inline(always)]
    pub fn is_large(&self, value: RawRef) -> bool {
        value.position().wrapping_sub(self.large.start) < self.eden.start - self.large.start
    }

    #[inline(always)]
    pub fn is_young(&self, value: RawRef) -> bool {
        self.in_young_space(value) || (self.may_be_young(value) && self.large.is_young(value))
    }

    /// # Safety
    /// An object starts at `object`, and stays there while the result is in use.
    #[inline(always)]
    pub unsafe fn first_word(&self, object: RawRef) -> &AtomicU64 {
        // SAFETY: every object is aligned and has at least one word.
        unsafe { AtomicU64::from_ptr(self.address(object.position()) as *mut u64) }
    }

    /// # Safety
    /// An object that is not forwarded starts at `object`, and stays there while the view is in use.
    #[inline(always)]
    pub unsafe fn object(&self, object: RawRef) -> Object<'_> {
        // SAFETY: the caller vouches for the object.
        unsafe {
            Object::new(&self.shapes, self.address(object.position()), self.first_word(object).load(Relaxed))
        }
    }

    /// The hash of an object that has not moved since it was first hashed.
    #[inline]
    pub fn hash_in_place(&self, object: RawRef) -> u32 {
        object.hash(if self.in_young_space(object) { self.young_salt.load(Relaxed) } else { 0 })
    }

    /// Call only when every object that was in the young spaces has moved or died.
    pub fn change_young_salt(&self) {
        self.young_salt.fetch_add(1, Relaxed);
    }

    /// # Safety
    /// The range lies in the heap and holds nothing that is needed.
    pub unsafe fn zero(&self, positions: Range<usize>) {
        // SAFETY: the caller owns the range.
        unsafe { (self.address(positions.start) as *mut u64).write_bytes(0, positions.len()) };
    }

    /// # Safety
    /// As for [`Memory::zero`].
    pub unsafe fn poison(&self, positions: Range<usize>) {
        // SAFETY: the caller owns the range.
        unsafe { (self.address(positions.start) as *mut u64).write_bytes(POISON, positions.len()) };
    }

    /// Gives a range's whole pages back to the system. Returns whether they now read as zero.
    ///
    /// # Safety
    /// As for [`Memory::zero`].
    pub unsafe fn release(&self, positions: Range<usize>) -> bool {
        // SAFETY: the caller owns the range.
        unsafe { self.mapping.release(self.addresses(positions)) }
    }

    pub fn usage(&self) -> Usage {
        let committed = |space: &BumpSpace| space.capacity().max(space.used());
        let total: usize = [&self.eden, self.survivor(), &self.old].map(committed).iter().sum();
        let spare = self.counted.as_ref().map_or(0, |counted| counted.least_committed.saturating_sub(total));
        let of = |space: &BumpSpace, spare: usize| {
            let (used, committed) = (space.used(), committed(space) + spare);
            SpaceUsage {
                used: used * WORD,
                committed: committed * WORD,
                max: space.max.max(committed) * WORD,
            }
        };
        Usage { eden: of(&self.eden, spare), survivor: of(self.survivor(), 0), old: of(&self.old, 0) }
    }
}

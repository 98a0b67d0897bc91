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

pub mod bitmap;
pub mod bump;
pub mod cards;
pub mod large;
mod reserve;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use self::bitmap::Bitmap;
use self::bump::BumpSpace;
use self::cards::CardTable;
use self::large::LargeSpace;
use crate::event::{SpaceUsage, Usage};
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::object::shape_table::ShapeTable;
use crate::object::view::{Field, Object};
use crate::sys::mapping::Mapping;

/// What stress mode writes over dead memory: no valid header, and no reference into a small heap.
const POISON: u8 = 0xfb;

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

    /// The position after the last space.
    pub fn end(&self) -> usize {
        self.survivors[1].end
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

    /// The write barrier: call it after storing `value` in a field of `holder`.
    #[inline(always)]
    pub fn record_store(&self, holder: RawRef, field: Field, value: RawRef) {
        if !self.in_young_space(holder) && self.may_be_young(value) {
            self.cards.dirty(field);
        }
    }

    /// The write barrier for a field whose holder is unknown, and which may lie outside the heap.
    #[inline(always)]
    pub fn record_store_at(&self, field: Field, value: RawRef) {
        if self.addresses(self.old.start..self.eden.start).contains(&field.address())
            && self.may_be_young(value)
        {
            self.cards.dirty(field);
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

    /// Visits every object's start, live or dead. `visit` may inspect it before its size is read.
    ///
    /// # Safety
    /// The world is stopped, and no collection is under way.
    pub unsafe fn try_for_each_object<E>(
        &self,
        mut visit: impl FnMut(RawRef) -> Result<(), E>,
    ) -> Result<(), E> {
        self.old_starts.ones(self.old.occupied()).try_for_each(|start| visit(RawRef::at(start)))?;
        self.large.arrays().into_iter().try_for_each(|array| visit(array.object))?;
        for space in [&self.eden, self.survivor()] {
            let mut position = space.start;
            while position < space.top() {
                let object = RawRef::at(position);
                // SAFETY: a young space is a run of objects and of zero words, which buffers left unused.
                position += unsafe {
                    if self.first_word(object).load(Relaxed) == 0 {
                        1
                    } else {
                        visit(object)?;
                        self.object(object).words()
                    }
                };
            }
        }
        Ok(())
    }

    pub fn usage(&self) -> Usage {
        let of = |space: &BumpSpace| {
            let used = space.used();
            let committed = space.capacity().max(used);
            SpaceUsage {
                used: used * WORD,
                committed: committed * WORD,
                max: space.max.max(committed) * WORD,
            }
        };
        Usage { eden: of(&self.eden), survivor: of(self.survivor()), old: of(&self.old) }
    }
}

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
pub mod counts;
pub mod field_log;
pub mod holes;
pub mod large;
pub mod regions;
mod reserve;
pub mod supply;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use self::bitmap::{BLOCK, Bitmap};
use self::bump::BumpSpace;
use self::cards::{CARD, CardTable};
use self::counts::Counts;
use self::field_log::FieldLog;
use self::holes::Holes;
use self::large::LargeSpace;
use self::regions::Regions;
use crate::event::{SpaceUsage, Usage};
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::object::shape_table::ShapeTable;
use crate::object::view::{Field, Object};
use crate::sys::cpu::prefetch;
use crate::sys::mapping::Mapping;

/// The words that one worker compacts, or fills the holes of, at a time.
pub const CHUNK: usize = 8192;
/// What stress mode writes over dead memory: no valid header, and no reference into a small heap.
const POISON: u8 = 0xfb;

/// The side tables of an old generation whose references are counted.
pub struct Counted {
    pub regions: Regions,
    pub counts: Counts,
    /// Takes the place of the cards.
    pub log: FieldLog,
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

    /// The write barrier: call it before storing `value` in a field of `holder`.
    #[inline(always)]
    pub fn record_store(&self, holder: RawRef, field: Field, value: RawRef) {
        if !self.in_young_space(holder) && self.is_remembered(value) {
            self.remember(field);
        }
    }

    /// The write barrier for a field whose holder is unknown, and which may lie outside the heap.
    #[inline(always)]
    pub fn record_store_at(&self, field: Field, value: RawRef) {
        if self.is_remembered(value) && self.needs_barrier(field) {
            self.remember(field);
        }
    }

    #[inline(always)]
    fn is_remembered(&self, value: RawRef) -> bool {
        value.0 >= self.remembered_from.load(Relaxed)
    }

    /// In a pause: whether cards are to note references to old objects too.
    pub fn remember_old_values(&self, is_marking: bool) {
        self.remembered_from
            .store(if is_marking { self.old.start } else { self.large.start } as u32, Relaxed);
    }

    #[inline(always)]
    fn needs_barrier(&self, field: Field) -> bool {
        self.addresses(self.old.start..self.eden.start).contains(&field.address())
    }

    #[inline(never)]
    fn remember(&self, field: Field) {
        match &self.counted {
            Some(counted) => counted.log.record(field),
            None => self.cards.dirty(field),
        }
    }

    /// The write barrier after a reference has been written where there was none, possibly outside the heap.
    #[inline(always)]
    pub fn record_new_field(&self, field: Field) {
        if !self.needs_barrier(field) {
            return;
        }
        match &self.counted {
            Some(Counted { log, .. }) if field.address() >= self.address(self.large.start) => {
                log.record_new(field)
            }
            Some(Counted { log, .. }) => log.record_place(field, RawRef::NULL),
            None if self.is_remembered(field.get()) => self.cards.dirty(field),
            None => {}
        }
    }

    /// The write barrier before a reference gives way to other data, possibly outside the heap.
    #[inline(always)]
    pub fn record_vanishing_field(&self, field: Field) {
        if let Some(counted) = self.counted.as_ref().filter(|_| self.needs_barrier(field)) {
            counted.log.record_place(field, field.get());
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
        // SAFETY: the caller makes the same promise.
        unsafe { self.try_for_each_in_young_space(visit) }
    }

    /// # Safety
    /// As for [`Memory::try_for_each_object`].
    pub unsafe fn try_for_each_in_young_space<E>(
        &self,
        mut visit: impl FnMut(RawRef) -> Result<(), E>,
    ) -> Result<(), E> {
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

    /// Visits the start of each object that may overlap a run of cards of the old space, with the run's
    /// addresses. `cards` holds positions, in rising order.
    #[inline(always)]
    pub fn for_each_on_cards(&self, cards: &[usize], mut visit: impl FnMut(RawRef, &Range<usize>)) {
        /// How many cards ahead of the scan their memory is fetched.
        const LOOKAHEAD: usize = 8;
        let fetch = |&card: &usize| {
            prefetch(self.old_starts.blocks.as_ptr().wrapping_add(card / BLOCK));
            [card - CARD / 2, card, card + CARD / 2]
                .into_iter()
                .for_each(|at| prefetch(self.address(at) as *const u8));
        };
        cards.iter().take(LOOKAHEAD).for_each(fetch);

        // The last object that starts before `searched`. Remembering it keeps a long array from being
        // searched again for each card.
        let (mut searched, mut last_start) = (self.old.start, None);
        let mut index = 0;
        while let Some(&first) = cards.get(index) {
            let mut end = first;
            while cards.get(index) == Some(&end) {
                cards.get(index + LOOKAHEAD).into_iter().for_each(fetch);
                end += CARD;
                index += 1;
            }
            let dirty = self.addresses(first..end);
            last_start = self.old_starts.last_one(searched..first).or(last_start);
            for start in last_start.into_iter().chain(self.old_starts.ones(first..end)) {
                visit(RawRef::at(start), &dirty);
                last_start = Some(start);
            }
            searched = end;
        }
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

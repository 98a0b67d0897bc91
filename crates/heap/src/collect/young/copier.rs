//! One worker of a scavenge. Its tasks are fields that hold a young reference.

use std::sync::atomic::Ordering::Relaxed;

use super::buffer::{CopyBuffer, OVERRUN};
use super::hole_filler::HoleFiller;
use super::remembered::{RememberedSet, positions_of};
use super::{Scavenge, Survival};
use crate::collect::references::{Discovery, Reachability, SoftPolicy};
use crate::collect::trace::{Tracer, trace};
use crate::collect::work_list::{Task, WorkList};
use crate::object::WORD;
use crate::object::header::{self, AGE_SHIFT, FORWARDED, HASHED_IN_PLACE, KEPT};
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::roots::visitor::RootVisitor;
use crate::space::Memory;
use crate::space::cards::CARD;
use crate::space::large::PAGE;
use crate::sys::cpu::{accelerated, prefetch};

pub struct Copier<'a> {
    scavenge: &'a Scavenge<'a>,
    memory: &'a Memory,
    tenuring_threshold: u32,
    tasks: WorkList,
    survivor: CopyBuffer<'a>,
    old: CopyBuffer<'a>,
    /// The words copied to the survivor and the words promoted, by age beforehand.
    copied: [[usize; 16]; 2],
    discovery: Discovery,
    /// Present if the old generation is swept.
    holes: Option<HoleFiller<'a>>,
}

/// Where the object with this first word went, if a worker has claimed it.
#[inline(always)]
fn destination(object: RawRef, first_word: u64) -> Option<RawRef> {
    let header = first_word as u32;
    (header & (FORWARDED | KEPT) != 0).then_some(if header & KEPT != 0 {
        object
    } else {
        RawRef((first_word >> 32) as u32)
    })
}

/// Queues a field if it may hold a young object.
#[inline(always)]
fn queue(tasks: &mut WorkList, memory: &Memory, field: Field) {
    tasks.push_if(memory.may_be_young(field.get()), Task(field.address() as u64));
}

#[inline(always)]
fn field_of(task: Task) -> Field {
    // SAFETY: the payload of a scavenge's task is the address of a field.
    unsafe { Field::at(task.0 as usize) }
}

impl<'a> Copier<'a> {
    pub(super) fn new(scavenge: &'a Scavenge<'a>, soft: Option<SoftPolicy>) -> Self {
        let memory = &scavenge.pause.heap().core().memory;
        Copier {
            scavenge,
            memory,
            tenuring_threshold: scavenge.plan.tenuring_threshold,
            tasks: WorkList::default(),
            survivor: CopyBuffer::new(memory.empty_survivor(), scavenge.plan.survivor_limit),
            old: CopyBuffer::new(&memory.old, scavenge.plan.old_limit),
            copied: [[0; 16]; 2],
            discovery: Discovery::new(soft),
            holes: memory
                .holes
                .as_ref()
                .map(|holes| HoleFiller::new(holes, &memory.old, scavenge.plan.old_limit)),
        }
    }

    /// Returns what lived and, if the old generation is swept, the promoted objects.
    pub fn finish(mut self) -> (Survival, Vec<u32>) {
        self.retire_buffers();
        let objects = self.holes.map_or(Vec::new(), |holes| holes.promoted);
        objects.iter().for_each(|&start| self.memory.old_starts.set::<false>(start as usize));
        let [kept, promoted] = self.copied;
        let survival = Survival {
            promoted: promoted.iter().sum(),
            ages: std::array::from_fn(|age| age.checked_sub(1).map_or(0, |prior| kept[prior])),
            by_prior_age: std::array::from_fn(|age| kept[age] + promoted[age]),
            ..Survival::default()
        };
        (survival, objects)
    }

    fn retire_buffers(&mut self) {
        self.survivor.retire(self.memory);
        self.old.retire(self.memory);
        self.holes.iter_mut().for_each(HoleFiller::retire);
    }

    /// Evacuates the object in a field of the heap, and keeps the field's card dirty if it stays young.
    #[inline(always)]
    fn update<const SHARED: bool>(&mut self, field: Field) {
        let memory = self.memory;
        let value = field.get();
        let still_young = if memory.in_young_space(value) {
            let moved = self.evacuate::<SHARED>(value);
            field.set(moved);
            memory.in_young_space(moved)
        } else {
            self.reach_large(value)
        };
        if still_young & (field.address() < memory.address(memory.eden.start)) {
            memory.cards.dirty(field);
        }
    }

    /// Evacuates a root's object and returns where it is now.
    #[inline(never)]
    fn evacuate_root<const SHARED: bool>(&mut self, value: RawRef) -> RawRef {
        let target = self.memory.empty_survivor();
        // A root that two scans report may have been updated already.
        if self.memory.in_young_space(value) && !(target.start..target.end).contains(&value.position()) {
            return self.evacuate::<SHARED>(value);
        }
        if self.memory.is_large(value) {
            self.reach_large(value);
        }
        value
    }

    #[inline(always)]
    fn evacuate<const SHARED: bool>(&mut self, object: RawRef) -> RawRef {
        let memory = self.memory;
        // SAFETY: fields and roots hold objects, and the spaces being emptied stay intact until the end.
        let cell = unsafe { memory.first_word(object) };
        let first_word = cell.load(Relaxed);
        if let Some(moved) = destination(object, first_word) {
            return moved;
        }
        // SAFETY: as above, and the word was read before any forwarding.
        let original = unsafe { Object::new(&memory.shapes, memory.address(object.position()), first_word) };
        let words = original.words();
        let grows = original.header & HASHED_IN_PLACE != 0;
        let new_words = words + usize::from(grows);
        let age = header::age(original.header);

        let stays =
            if age < self.tenuring_threshold { self.survivor.reserve(memory, new_words) } else { None };
        let hole = self.holes.as_mut().filter(|_| stays.is_none()).and_then(|holes| holes.reserve(new_words));
        let Some(position) = stays.or(hole).or_else(|| self.old.reserve(memory, new_words)) else {
            return self.keep_in_place(object, first_word);
        };
        let (copy, address) = (RawRef::at(position), memory.address(position));
        let (from, to) = (original.address as *const u64, address as *mut u64);
        if hole.is_none() {
            // Before the claim, because a wide load would have to wait for that store to finish.
            // SAFETY: the place is this worker's, and has an overrun. The heap's mapping extends past every space.
            // The overrun of the last object of a space may overlap a copy at the start of the next.
            unsafe { from.copy_to(to, OVERRUN) };
        }
        let forwarding = u64::from(FORWARDED) | u64::from(copy.0) << 32;
        if !SHARED {
            cell.store(forwarding, Relaxed);
        } else if let Err(winner) = cell.compare_exchange(first_word, forwarding, Relaxed, Relaxed) {
            return destination(object, winner).unwrap_or(object);
        }

        let mut new_word = first_word;
        if stays.is_some() {
            self.survivor.commit(new_words);
            self.copied[0][age as usize] += new_words;
            new_word += 1 << AGE_SHIFT;
        } else {
            self.copied[1][age as usize] += new_words;
            match &mut self.holes {
                Some(holes) if hole.is_some() => holes.commit(new_words),
                _ => self.old.commit(new_words),
            }
            match &mut self.holes {
                Some(holes) => holes.promoted.push(copy.0),
                None => memory.old_starts.set::<false>(position),
            }
        }
        // SAFETY: `address` has `new_words`, and an overrun unless in a hole, in another space than the original,
        // which this worker has claimed. The heap's mapping extends past every space.
        unsafe {
            if hole.is_some() {
                from.copy_to_nonoverlapping(to, words)
            } else {
                copy_rest(from, to, words)
            }
            if grows {
                ((address + words * WORD) as *mut u64).write(u64::from(memory.hash_in_place(object)));
                new_word = new_word >> 32 << 32 | u64::from(header::with_stored_hash(new_word as u32));
            }
            (address as *mut u64).write(new_word);
        }
        self.scan(copy, Object { address, ..original });
        copy
    }

    #[cold]
    fn keep_in_place(&mut self, object: RawRef, first_word: u64) -> RawRef {
        // SAFETY: `evacuate` has just read this object.
        let cell = unsafe { self.memory.first_word(object) };
        if let Err(winner) = cell.compare_exchange(first_word, first_word | u64::from(KEPT), Relaxed, Relaxed)
        {
            return destination(object, winner).unwrap_or(object);
        }
        self.scavenge.failed.store(true, Relaxed);
        // SAFETY: the object is claimed and stays.
        self.scan(object, unsafe { self.memory.object(object) });
        object
    }

    /// Queues the fields of an object in its final place.
    #[inline(always)]
    fn scan(&mut self, object: RawRef, view: Object<'_>) {
        let (tasks, memory) = (&mut self.tasks, self.memory);
        match view.entry.scan {
            Scan::Map => view.for_each_mapped(|field| queue(tasks, memory, field)),
            Scan::Array if view.slice_count() == 1 => {
                view.elements(0..usize::MAX).for_each(|field| queue(tasks, memory, field));
            }
            _ => self.scan_unusual(object),
        }
    }

    #[inline(never)]
    fn scan_unusual(&mut self, object: RawRef) {
        let memory = self.memory;
        // SAFETY: the caller has the object in its final place.
        let view = unsafe { memory.object(object) };
        if view.entry.scan == Scan::Array {
            return (0..view.slice_count())
                .rev()
                .for_each(|index| self.tasks.push(Task::slice(object, index)));
        }
        let weak = self.discovery.discover(object, &view, |referent| survivor(memory, referent).is_none());
        view.for_each_field(|field| {
            if !weak.is_some_and(|fields| fields.contains(&field)) {
                queue(&mut self.tasks, memory, field);
            }
        });
    }

    /// Ages or promotes a large array when it is first reached. Returns whether it may still be young.
    #[inline(never)]
    fn reach_large(&mut self, array: RawRef) -> bool {
        let large = &self.memory.large;
        if large.is_unreached(array) && large.reach(array) {
            // SAFETY: a field held the array, and large arrays never move.
            let view = unsafe { self.memory.object(array) };
            let (words, age) = (view.words().next_multiple_of(PAGE), header::age(view.header));
            if age < self.tenuring_threshold && self.survivor.charge(words) {
                view.header_cell().fetch_add(1 << AGE_SHIFT, Relaxed);
                self.copied[0][age as usize] += words;
            } else if self.old.charge(words) {
                large.promote(array);
                self.copied[1][age as usize] += words;
            } else {
                self.scavenge.failed.store(true, Relaxed);
            }
            if view.entry.scan == Scan::Array {
                self.scan_unusual(array);
            }
        }
        large.is_young(array)
    }

    #[inline(never)]
    fn scan_slice(&mut self, array: RawRef, index: usize) {
        let (tasks, memory) = (&mut self.tasks, self.memory);
        // SAFETY: slices are made only of arrays in their final place.
        let view = unsafe { memory.object(array) };
        let mut scan = |within| view.elements(within).for_each(|field| queue(tasks, memory, field));
        if memory.is_large(array) {
            // The barrier covers a large array even while it is young.
            let slice = positions_of(memory, view.slice(index));
            memory.cards.drain_cards(slice, |card| scan(memory.addresses(card..card + CARD)));
        } else {
            scan(view.slice(index));
        }
    }
}

/// Copies what follows the first [`OVERRUN`] words. Most objects are a few words long, and a fixed copy beats a loop whose length must be guessed.
///
/// # Safety
/// Both ranges are distinct, and have [`OVERRUN`] spare words after them; the target's may be overwritten.
#[inline(always)]
unsafe fn copy_rest(from: *const u64, to: *mut u64, words: usize) {
    // SAFETY: each step starts within the object, so it ends within the overrun.
    // The overrun of the last object of a space may overlap a copy at the start of the next.
    unsafe {
        if words > 8 * OVERRUN {
            return from.copy_to_nonoverlapping(to, words);
        }
        let mut done = OVERRUN;
        while done < words {
            from.add(done).copy_to(to.add(done), OVERRUN);
            // Hides the stride, or the compiler would turn the loop into a call.
            done = std::hint::black_box(done + OVERRUN);
        }
    }
}

/// Where an object is after the scavenge so far, or `None` if it is young and has not been reached.
fn survivor(memory: &Memory, object: RawRef) -> Option<RawRef> {
    if memory.in_young_space(object) {
        // SAFETY: the spaces being emptied stay intact until the end.
        destination(object, unsafe { memory.first_word(object) }.load(Relaxed))
    } else {
        (!(memory.is_large(object) && memory.large.is_unreached(object))).then_some(object)
    }
}

impl Tracer for Copier<'_> {
    fn work_list(&mut self) -> &mut WorkList {
        &mut self.tasks
    }

    fn scan_roots<const SHARED: bool>(&mut self, index: usize) {
        let Scavenge { pause, remembered, .. } = self.scavenge;
        let (memory, slots) = (self.memory, &pause.heap().core().slots);
        let Some(index) = index.checked_sub(pause.root_sets()) else {
            let mut visitor = RootVisitor::default();
            pause.scan_root_set(index, &mut visitor);
            return visitor
                .roots
                .into_iter()
                .for_each(|(root, value)| root.set(self.evacuate_root::<SHARED>(value)));
        };
        match remembered.set(index) {
            RememberedSet::Slots(dirty) => {
                for &slot in dirty {
                    let moved = self.evacuate_root::<SHARED>(slots.field(slot).get());
                    slots.field(slot).set(moved);
                    if memory.is_young(moved) {
                        slots.dirty(slot);
                    }
                }
            }
            RememberedSet::Cards(cards) => accelerated(
                #[inline(always)]
                || {
                    memory.for_each_on_cards(cards, |object, dirty| {
                        // SAFETY: the start bitmap marks exactly the old space's objects.
                        unsafe { memory.object(object) }
                            .for_each_field_within(dirty, |field| queue(&mut self.tasks, memory, field));
                    })
                },
            ),
            RememberedSet::Slices(slices) => {
                slices.iter().for_each(|&(array, index)| self.scan_slice(array, index))
            }
        }
    }

    #[inline(always)]
    fn step<const SHARED: bool>(&mut self) -> bool {
        let memory = self.memory;
        let fetch = |task| {
            let address = memory.address(field_of(task).get().position());
            prefetch(address as *const u8);
            prefetch((address + OVERRUN * WORD - 1) as *const u8);
            true
        };
        let Some(task) = self.tasks.pop(fetch) else { return false };
        match task.as_slice() {
            None => self.update::<SHARED>(field_of(task)),
            Some((array, index)) => self.scan_slice(array, index),
        }
        true
    }

    fn absorb(&mut self, mut helper: Self) {
        helper.retire_buffers();
        let counts = self.copied.as_flattened_mut().iter_mut().zip(helper.copied.as_flattened());
        counts.for_each(|(total, more)| *total += more);
        self.discovery.absorb(helper.discovery);
        if let (Some(mine), Some(theirs)) = (&mut self.holes, helper.holes) {
            mine.promoted.extend(theirs.promoted);
        }
    }
}

impl Reachability for Copier<'_> {
    fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    fn survivor(&self, object: RawRef) -> Option<RawRef> {
        survivor(self.memory, object)
    }

    fn store(&mut self, holder: RawRef, field: Field, value: RawRef) {
        field.set(value);
        self.memory.record_store(holder, field, value);
    }

    fn revive(&mut self, fields: &[(RawRef, Field)]) {
        fields.iter().for_each(|&(_, field)| queue(&mut self.tasks, self.memory, field));
        let (scavenge, soft) = (self.scavenge, self.discovery.policy());
        let core = scavenge.pause.heap().core();
        trace(&core.workers, core.config.threads, self, 0, || Copier::new(scavenge, soft));
    }
}

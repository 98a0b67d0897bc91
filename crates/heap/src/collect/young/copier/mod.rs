//! One worker of a scavenge. Its tasks are fields that hold a young reference.

mod run;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::buffer::{CopyBuffer, OVERRUN};
use super::promoter::{Place, Promoter};
use super::remembered::{RememberedSet, positions_of};
use super::{Scavenge, Survival};
use crate::collect::locality::{Trail, for_each_to_stack};
use crate::collect::references::{Discovery, Reachability, SoftPolicy};
use crate::collect::trace::{Tracer, trace};
use crate::collect::work_list::{Task, WorkList};
use crate::object::WORD;
use crate::object::header::{self, AGE_SHIFT, HASHED_IN_PLACE, KEPT, destination};
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::roots::visitor::RootVisitor;
use crate::space::Memory;
use crate::space::cards::CARD;
use crate::space::field_log::{Book, FieldLog};
use crate::space::large::PAGE;
use crate::sys::cpu::{accelerated, prefetch, prefetch_to_write};

/// How many bytes ahead of the copies their memory is fetched.
const WRITE_AHEAD: usize = 512;
/// The same for the cards of an array.
const CARDS_AHEAD: usize = 16;

pub struct Copier<'a, P> {
    scavenge: &'a Scavenge<'a, P>,
    memory: &'a Memory,
    tenuring_threshold: u32,
    tasks: WorkList,
    survivor: CopyBuffer<'a>,
    old: P,
    /// The words copied to the survivor and the words promoted, by age beforehand.
    copied: [[usize; 16]; 2],
    discovery: Discovery,
    trail: Trail,
}

#[inline(always)]
fn field_of(task: Task) -> Field {
    // SAFETY: the payload of a scavenge's task is the address of a field.
    unsafe { Field::at(task.0 as usize) }
}

impl<'a, P: Promoter> Copier<'a, P> {
    pub(super) fn new(scavenge: &'a Scavenge<'a, P>, soft: Option<SoftPolicy>) -> Self {
        let memory = &scavenge.pause.heap().core().memory;
        Copier {
            scavenge,
            memory,
            tenuring_threshold: scavenge.plan.tenuring_threshold,
            tasks: WorkList::default(),
            survivor: CopyBuffer::new(memory.empty_survivor(), scavenge.plan.survivor_limit),
            old: (scavenge.new_promoter)(),
            copied: [[0; 16]; 2],
            discovery: Discovery::new(soft),
            trail: Trail::default(),
        }
    }

    pub fn finish(mut self) -> (Survival, P) {
        self.retire_buffers();
        let [kept, promoted] = self.copied;
        let survival = Survival {
            promoted: promoted.iter().sum(),
            ages: std::array::from_fn(|age| age.checked_sub(1).map_or(0, |prior| kept[prior])),
            by_prior_age: std::array::from_fn(|age| kept[age] + promoted[age]),
            ..Survival::default()
        };
        (survival, self.old)
    }

    fn retire_buffers(&mut self) {
        self.survivor.retire(self.memory);
        self.old.retire();
    }

    /// Queues a field if it may hold a young object.
    #[inline(always)]
    fn queue(&mut self, field: Field) {
        let value = field.get();
        let may_be_young = self.memory.may_be_young(value);
        // Without a branch, and never of null, which would cost a walk of the page tables.
        prefetch(
            if may_be_young { self.memory.address(value.position()) } else { field.address() } as *const u8
        );
        self.tasks.push_if(may_be_young, Task(field.address() as u64));
        if P::COUNTS && !may_be_young & !value.is_null() {
            self.old.count(field, value);
        }
    }

    /// Evacuates the object in a field of the heap, and keeps the field's card dirty if it stays young.
    #[inline(always)]
    fn update<const SHARED: bool>(&mut self, field: Field) {
        let memory = self.memory;
        let value = field.get();
        let still_young = if memory.in_young_space(value) {
            let (moved, words) = self.evacuate::<SHARED>(value);
            field.set(moved);
            if P::COUNTS && words != 0 {
                self.old.count_first(moved);
                return self.try_run::<SHARED>(value, moved, words);
            }
            memory.in_young_space(moved)
        } else {
            self.reach_large(value)
        };
        if P::COUNTS {
            self.old.count(field, field.get());
        } else if still_young & (field.address() < memory.address(memory.eden.start)) {
            memory.cards.dirty(field);
        }
    }

    /// Evacuates a root's object and returns where it is now.
    #[inline(never)]
    fn evacuate_root<const SHARED: bool>(&mut self, value: RawRef) -> RawRef {
        let target = self.memory.empty_survivor();
        // A root that two scans report may have been updated already.
        if self.memory.in_young_space(value) && !(target.start..target.end).contains(&value.position()) {
            return self.evacuate::<SHARED>(value).0;
        }
        if self.memory.is_large(value) {
            self.reach_large(value);
        }
        value
    }

    /// Returns where the object is now, and its words if this call copied it.
    #[inline(always)]
    fn evacuate<const SHARED: bool>(&mut self, object: RawRef) -> (RawRef, usize) {
        let memory = self.memory;
        // SAFETY: fields and roots hold objects, and the spaces being emptied stay intact until the end.
        let cell = unsafe { memory.first_word(object) };
        let first_word = cell.load(Relaxed);
        if let Some(moved) = destination(object, first_word) {
            return (moved, 0);
        }
        // SAFETY: as above, and the word was read before any forwarding.
        let original = unsafe { Object::new(&memory.shapes, memory.address(object.position()), first_word) };
        let words = original.words();
        let grows = original.header & HASHED_IN_PLACE != 0;
        let new_words = words + usize::from(grows);
        let age = header::age(original.header);

        let may_stay = !P::COUNTS && age < self.tenuring_threshold;
        let stays = if may_stay { self.survivor.reserve(memory, new_words) } else { None };
        let Some(place) = stays.map(Place::in_buffer).or_else(|| self.old.reserve(new_words)) else {
            return (self.keep_in_place(object, first_word), 0);
        };
        let (copy, address) = (RawRef::at(place.position), memory.address(place.position));
        // The next claims would wait for this worker's stores to find their lines.
        prefetch_to_write(address + WRITE_AHEAD);
        let (from, to) = (original.address as *const u64, address as *mut u64);
        if place.has_overrun {
            // Before the claim, because a wide load would have to wait for that store to finish.
            // SAFETY: the place is this worker's, and has an overrun. The heap's mapping extends past every space.
            // The overrun of the last object of a space may overlap a copy at the start of the next.
            unsafe { from.copy_to(to, OVERRUN) };
        }
        let forwarding = header::forwarding_to(copy);
        if !SHARED {
            cell.store(forwarding, Relaxed);
        } else if let Err(winner) = cell.compare_exchange(first_word, forwarding, Relaxed, Relaxed) {
            return (destination(object, winner).unwrap_or(object), 0);
        }

        let mut new_word = first_word;
        if stays.is_some() {
            self.survivor.commit(new_words);
            self.copied[0][age as usize] += new_words;
            new_word += 1 << AGE_SHIFT;
        } else {
            self.copied[1][age as usize] += new_words;
            self.old.commit(place, new_words, &original);
        }
        // SAFETY: `address` has `new_words`, and an overrun if its place says so, in another space than the original,
        // which this worker has claimed. The heap's mapping extends past every space.
        unsafe {
            if place.has_overrun {
                copy_rest(from, to, words)
            } else {
                from.copy_to_nonoverlapping(to, words)
            }
            if grows {
                ((address + words * WORD) as *mut u64).write(u64::from(memory.hash_in_place(object)));
                new_word = new_word >> 32 << 32 | u64::from(header::with_stored_hash(new_word as u32));
            }
            (address as *mut u64).write(new_word);
        }
        self.trail.last = object;
        self.scan(copy, Object { address, ..original });
        (copy, words)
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
        self.trail.last = object;
        // SAFETY: the object is claimed and stays.
        self.scan(object, unsafe { self.memory.object(object) });
        object
    }

    /// Queues the fields of an object in its final place.
    #[inline(always)]
    fn scan(&mut self, object: RawRef, view: Object<'_>) {
        match view.entry.scan {
            Scan::Map => for_each_to_stack(
                &view,
                self.trail.last,
                #[inline(always)]
                |field| self.queue(field),
            ),
            Scan::Array if view.slice_count() == 1 => {
                view.elements(0..usize::MAX).for_each(
                    #[inline(always)]
                    |field| self.queue(field),
                );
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
                self.queue(field);
            }
        });
    }

    /// Ages or promotes a large array when it is first reached. Returns whether it may still be young.
    #[inline(never)]
    fn reach_large(&mut self, array: RawRef) -> bool {
        let (memory, plan) = (self.memory, self.scavenge.plan);
        let large = &memory.large;
        if large.is_unreached(array) && large.reach(array) {
            // SAFETY: a field held the array, and large arrays never move.
            let view = unsafe { memory.object(array) };
            let (words, age) = (view.words().next_multiple_of(PAGE), header::age(view.header));
            if age < self.tenuring_threshold && memory.empty_survivor().charge(words, plan.survivor_limit) {
                view.header_cell().fetch_add(1 << AGE_SHIFT, Relaxed);
                self.copied[0][age as usize] += words;
            } else if memory.old.charge(words, plan.old_limit) {
                large.promote(array);
                self.old.adopt_large(array, &view);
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
        let memory = self.memory;
        // SAFETY: slices are made only of arrays in their final place.
        let view = unsafe { memory.object(array) };
        let least = RawRef::at(if P::COUNTS { 1 } else { memory.large.start });
        accelerated(
            #[inline(always)]
            || {
                if P::COUNTS || !memory.is_large(array) {
                    return view.for_each_from(
                        view.slice(index),
                        least,
                        #[inline(always)]
                        |field| self.queue(field),
                    );
                }
                // The barrier covers a large array even while it is young.
                memory.cards.drain_cards(
                    positions_of(memory, view.slice(index)),
                    #[inline(always)]
                    |card| {
                        prefetch(memory.address(card + CARDS_AHEAD * CARD) as *const u8);
                        view.for_each_from(
                            memory.addresses(card..card + CARD),
                            least,
                            #[inline(always)]
                            |field| self.queue(field),
                        );
                    },
                );
            },
        );
    }

    fn scan_logged(&mut self, log: &FieldLog, Book { fields, runs, .. }: &Book) {
        const LOOKAHEAD: usize = 16;
        for (index, &field) in fields.iter().enumerate() {
            if let Some(&later) = fields.get(index + LOOKAHEAD) {
                prefetch(later.address() as *const u8);
                log.prefetch(later);
            }
            log.forget(field);
            self.queue(field);
        }
        for run in runs {
            log.forget_all(run.clone());
            self.count_or_queue(run.clone());
        }
    }

    /// Queues the fields at some addresses where references are counted. Those of a big array mostly hold old objects.
    fn count_or_queue(&mut self, addresses: Range<usize>) {
        const GROUP: usize = 32;
        let young = self.memory.large.start as u32;
        for start in addresses.clone().step_by(4 * GROUP) {
            let count = GROUP.min((addresses.end - start) / 4);
            // SAFETY: the addresses hold only fields, which no other worker has been given.
            let values = unsafe { std::slice::from_raw_parts(start as *const RawRef, count) };
            // Null wraps around.
            let highest = values.iter().fold(0, |highest, value| value.0.wrapping_sub(1).max(highest));
            if !(highest < young - 1 && self.old.count_all(values)) {
                // SAFETY: as above.
                (0..count).for_each(|index| self.queue(unsafe { Field::at(start + 4 * index) }));
            }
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

impl<P: Promoter> Tracer for Copier<'_, P> {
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
                        unsafe { memory.object(object) }.for_each_field_within(
                            dirty,
                            #[inline(always)]
                            |field| self.queue(field),
                        );
                    })
                },
            ),
            RememberedSet::Slices(slices) => {
                slices.iter().for_each(|&(array, index)| self.scan_slice(array, index))
            }
            RememberedSet::Book(book) => {
                memory.counted.iter().for_each(|counted| self.scan_logged(&counted.log, book))
            }
        }
    }

    #[inline(always)]
    fn step<const SHARED: bool>(&mut self) -> bool {
        let Some(task) = self.tasks.pop(|task| self.trail.approach(self.memory, field_of(task).get())) else {
            return false;
        };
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
        self.old.absorb(helper.old);
    }
}

impl<P: Promoter> Reachability for Copier<'_, P> {
    fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    fn survivor(&self, object: RawRef) -> Option<RawRef> {
        survivor(self.memory, object)
    }

    fn prefetch(&self, object: RawRef) {
        prefetch(self.memory.address(object.position()) as *const u8);
    }

    fn store(&mut self, holder: RawRef, field: Field, value: RawRef) {
        if !P::COUNTS {
            self.memory.record_store(holder, field, value);
        } else if !value.is_null() {
            // The field was skipped or held null, so no count covers what it held.
            self.old.count(field, value);
        }
        field.set(value);
    }

    fn revive(&mut self, fields: &[(RawRef, Field)]) {
        fields.iter().for_each(|&(_, field)| self.queue(field));
        let (scavenge, soft) = (self.scavenge, self.discovery.policy());
        let core = scavenge.pause.heap().core();
        trace(&core.workers, scavenge.plan.threads, self, 0, || Copier::new(scavenge, soft));
    }
}

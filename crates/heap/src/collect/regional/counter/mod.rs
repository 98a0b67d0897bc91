//! Applies the epochs' increments and decrements, and frees what falls to zero.

mod run;

use std::mem::take;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Phase;
use crate::collect::locality::Trail;
use crate::collect::work_list::{Task, WorkList};
use crate::core::Core;
use crate::event::Reclaimed;
use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::Object;
use crate::raw::Pause;
use crate::space::counts::{Counts, STUCK};
use crate::space::{Counted, Memory};
use crate::sys::cpu::accelerated;

/// The changes in one step, which a pause may have to wait for.
const STEP: usize = 4096;
/// Freeing this many words in a row takes as long as one change elsewhere.
const WORDS_PER_CHANGE: usize = 8;
/// How far ahead in a list the counts are fetched.
const LOOKAHEAD: usize = 24;
/// A pause that needs room has to apply every listed increment before it can free anything.
const MAX_INCREMENTS: usize = 1 << 22;

#[derive(Default)]
pub struct Counter {
    /// Each list with whether a marking must hear of it.
    increments: Vec<(Vec<RawRef>, bool)>,
    /// Null may be among them.
    decrements: Vec<Vec<RawRef>>,
    /// The decrements under way, and the next slices of dying large arrays.
    tasks: WorkList,
    trail: Trail,
    /// The last decrements of objects that a marking or a scan has on its lists.
    postponed: Vec<RawRef>,
    newborn: Vec<RawRef>,
    /// The roots and the slots as the counts cover them.
    roots: Vec<RawRef>,
    slots: Vec<RawRef>,
    /// Empty lists whose pages are resident already.
    spare: Vec<Vec<RawRef>>,
    /// No large array that was freed reached further.
    freed_large_end: usize,
    /// Dead objects side by side, whose room is given up as one.
    dead_run: Range<usize>,
}

impl Counter {
    /// Counts every reference in a heap whose counts are zero, and empties the log.
    pub fn recount(pause: &Pause<'_>, Counted { counts, log, .. }: &Counted) -> Counter {
        let core = pause.heap().core();
        let memory = &core.memory;
        // SAFETY: the world is stopped.
        for book in unsafe { log.take_books() } {
            book.fields.into_iter().chain(book.places).for_each(|field| log.forget(field));
            book.runs.into_iter().for_each(|run| log.forget_all(run));
        }
        let arrays = memory.large.arrays().into_iter().filter(|array| array.has_references);
        arrays.for_each(|array| log.fill(array.positions(), memory.is_young(array.object)));
        let mut counter = Counter::default();
        // While young objects are left, every collection is full and nothing is counted.
        if !memory.overflowed.load(Relaxed) {
            let count = |value: RawRef| counts.increment(value);
            let count_fields = |holder| {
                // SAFETY: the walk gives only objects.
                unsafe { memory.object(holder) }.for_each_field(|field| count(field.get()));
                Ok::<(), std::convert::Infallible>(())
            };
            // SAFETY: the world is stopped, and the compaction is over.
            let Ok(()) = unsafe { memory.try_for_each_object(count_fields) };
            counter.replace_roots(pause).into_iter().chain(counter.replace_slots(core)).for_each(count);
        }
        counter
    }

    pub fn new_list(&mut self) -> Vec<RawRef> {
        self.spare.pop().unwrap_or_default()
    }

    fn recycle(&mut self, list: Vec<RawRef>, core: &Core) {
        if list.capacity() >= STEP && self.spare.len() <= core.config.threads + 1 {
            self.spare.push(list);
        }
    }

    pub fn release_memory(&mut self) {
        self.spare = Vec::new();
        self.tasks.all().shrink_to_fit();
    }

    /// Counts an object that was born old up and down again, so that it dies if nothing refers to it.
    pub fn add_newborn(&mut self, object: RawRef) {
        self.newborn.push(object);
    }

    /// Lists the last roots as decrements, and returns the present ones.
    pub fn replace_roots(&mut self, pause: &Pause<'_>) -> Vec<RawRef> {
        let mut roots: Vec<_> = pause.roots().objects().collect();
        // An object in many frames would stick.
        roots.sort_unstable();
        roots.dedup();
        self.decrements.push(std::mem::replace(&mut self.roots, roots.clone()));
        roots
    }

    /// Lists what changed slots held as decrements, and returns what they hold now.
    fn replace_slots(&mut self, core: &Core) -> Vec<RawRef> {
        let values = core.slots.values();
        self.slots.resize(values.len(), RawRef::NULL);
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (counted, value) in self.slots.iter_mut().zip(values) {
            let value = RawRef(value.load(Relaxed));
            if value != *counted {
                added.extend(Some(value).filter(|value| !value.is_null()));
                removed.extend(Some(std::mem::replace(counted, value)).filter(|value| !value.is_null()));
            }
        }
        self.decrements.push(removed);
        added
    }

    /// Takes in an epoch's lists.
    pub fn end_epoch(
        &mut self,
        core: &Core,
        mut increments: Vec<Vec<RawRef>>,
        decrements: Vec<Vec<RawRef>>,
        is_marking: bool,
    ) {
        increments.extend([self.replace_slots(core), self.newborn.clone()]);
        self.increments.extend(increments.into_iter().map(|list| (list, is_marking)));
        self.decrements.extend(decrements.into_iter().chain([take(&mut self.newborn)]));
    }

    /// The listed increments that a marking must hear of.
    pub fn increments_to_mark(&self) -> impl Iterator<Item = RawRef> {
        self.increments.iter().filter(|(_, is_marking)| *is_marking).flat_map(|(list, _)| list).copied()
    }

    #[inline(always)]
    pub fn decrement_later(&mut self, object: RawRef) {
        self.tasks.push_if(!object.is_null(), Task::of(object));
    }

    /// Lists the postponed decrements again. Returns whether there were any.
    pub fn resume(&mut self) -> bool {
        let has_postponed = !self.postponed.is_empty();
        self.decrements.extend(has_postponed.then(|| take(&mut self.postponed)));
        has_postponed
    }

    pub fn is_idle(&self) -> bool {
        self.increments.is_empty() && self.decrements.is_empty() && self.tasks.is_empty()
    }

    /// Whether it is in the middle of freeing something.
    pub fn is_freeing(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// Whether the lists are too long for an old generation of `words`.
    pub fn is_far_behind(&self, words: usize) -> bool {
        let increments: usize = self.increments.iter().map(|(list, _)| list.len()).sum();
        let decrements: usize = self.decrements.iter().map(Vec::len).sum();
        increments > MAX_INCREMENTS || decrements > words.max(MAX_INCREMENTS) / 2
    }

    /// The large arrays' positions that may have marks.
    pub fn large_span(&self, memory: &Memory) -> Range<usize> {
        memory.large.start..memory.large.occupied().end.max(self.freed_large_end)
    }

    pub fn for_each_unapplied(&mut self, mut visit: impl FnMut(RawRef, i32)) {
        self.increments.iter().flat_map(|(list, _)| list).for_each(|&object| visit(object, 1));
        let decrements = self.decrements.iter().flatten().chain(&self.postponed);
        decrements.filter(|object| !object.is_null()).for_each(|&object| visit(object, -1));
        self.tasks
            .all()
            .iter()
            .filter(|task| task.as_slice().is_none())
            .for_each(|task| visit(task.object(), -1));
    }

    /// Updates every list after an evacuation.
    pub fn forward(&mut self, moved: impl Fn(RawRef) -> RawRef) {
        let lists = self.increments.iter_mut().map(|(list, _)| list).chain(&mut self.decrements);
        let lists = lists.chain([&mut self.postponed, &mut self.roots, &mut self.slots]);
        lists.for_each(|list| list.iter_mut().for_each(|object| *object = moved(*object)));
        let tasks = self.tasks.all().iter_mut().filter(|task| task.as_slice().is_none());
        tasks.for_each(|task| *task = Task::of(moved(task.object())));
    }

    /// Applies some changes, or returns false if none is listed. No decrement overtakes an increment.
    pub(super) fn step(&mut self, core: &Core, counted: &Counted, phase: &mut Phase) -> bool {
        if !self.increments.is_empty() {
            self.increment(core, counted, phase);
        } else if !self.tasks.is_empty() {
            let words = accelerated(
                #[inline(always)]
                || self.decrement(core, counted, phase),
            );
            self.finish_freeing(core, counted, words);
            core.statistics
                .lock()
                .add_reclaimed(Reclaimed { by_counting: (words * WORD) as u64, ..Reclaimed::default() });
        } else if let Some(mut list) = self.decrements.pop() {
            let left = list.len().saturating_sub(STEP);
            self.decrement_shared(&counted.counts, &list[left..]);
            list.truncate(left);
            self.decrements.extend((left != 0).then_some(list));
        } else {
            return false;
        }
        true
    }

    fn increment(&mut self, core: &Core, Counted { counts, .. }: &Counted, phase: &mut Phase) {
        let Some((mut list, is_marking)) = self.increments.pop() else { return };
        let left = list.len().saturating_sub(4 * STEP);
        let objects = &list[left..];
        for (index, &object) in objects.iter().enumerate() {
            objects.get(index + LOOKAHEAD).into_iter().for_each(|&later| counts.prefetch(later));
            counts.increment(object);
        }
        if is_marking && let Phase::Marking(progress) = phase {
            objects.iter().for_each(|&object| progress.reach(&core.full_tables, object));
        }
        list.truncate(left);
        if list.is_empty() { self.recycle(list, core) } else { self.increments.push((list, is_marking)) }
    }

    /// Most listed objects have other references, and then need not be read. The rest become tasks.
    fn decrement_shared(&mut self, counts: &Counts, objects: &[RawRef]) {
        for (index, &object) in objects.iter().enumerate() {
            objects.get(index + LOOKAHEAD).into_iter().for_each(|&later| counts.prefetch(later));
            let count = counts.get(object);
            if count != STUCK && !object.is_null() {
                counts.set(object, count - u8::from(count > 1));
                self.tasks.push_if(count <= 1, Task::of(object));
            }
        }
    }

    /// Returns the words that it freed.
    #[inline(always)]
    fn decrement(&mut self, core: &Core, counted: &Counted, phase: &Phase) -> usize {
        let (memory, counts) = (&core.memory, &counted.counts);
        let marks = matches!(phase, Phase::Marking(_)).then_some(&core.full_tables.marks);
        let fetch = |task: Task, trail: &mut Trail| {
            counts.prefetch(task.object());
            [&memory.old_starts, &counted.regions.taken]
                .iter()
                .for_each(|bitmap| bitmap.prefetch(task.object().position()));
            trail.approach(memory, task.object())
        };
        let (mut freed, mut work) = (0, 0);
        while work < STEP
            && let Some(task) = self.tasks.pop(|task| fetch(task, &mut self.trail))
        {
            work += 1;
            if let Some((array, index)) = task.as_slice() {
                return freed + self.empty_slice(core, counted, array, index);
            }
            let object = task.object();
            let count = counts.get(object);
            if count != 1 {
                assert!(count != 0, "{object:x?} lost more references than it had");
                counts.set(object, count - u8::from(count != STUCK));
                continue;
            }
            self.trail.last = object;
            // SAFETY: an object stays until its count is zero.
            let view = unsafe { memory.object(object) };
            if view.entry.scan == Scan::Map && marks.is_none() && !memory.is_large(object) {
                let run = self.empty_run(memory, counts, object, view);
                (self.trail.last, work) = (RawRef::at(run.end), work + run.len() / WORDS_PER_CHANGE);
                freed += self.give_up(core, counted, run);
                continue;
            }
            if view.entry.scan != Scan::Map && is_listed(core, phase, object, &view) {
                self.postponed.push(object);
                continue;
            }
            // The marker may have it as a task, and drops a task that is marked.
            marks.inspect(|marks| marks.set::<false>(object.position()));
            if view.entry.scan == Scan::Array && memory.is_large(object) {
                counts.set(object, 0);
                self.tasks.push(Task::slice(object, 0));
            } else {
                view.for_each_field(|field| self.decrement_later(field.get()));
                freed += self.free(core, counted, object, &view);
            }
        }
        freed
    }

    /// Leaves no stale reference behind, since a pause may walk the array before the next slice.
    #[inline(never)]
    fn empty_slice(&mut self, core: &Core, counted: &Counted, array: RawRef, index: usize) -> usize {
        // SAFETY: the array is freed only after its last slice.
        let view = unsafe { core.memory.object(array) };
        if index == view.slice_count() {
            return self.free(core, counted, array, &view);
        }
        self.tasks.push(Task::slice(array, index + 1));
        view.for_each_occupied(view.slice(index), |field| {
            self.decrement_later(field.get());
            field.set(RawRef::NULL);
        });
        0
    }

    /// Removes a dead object. Before its step ends, the caller passes the words that this returns to
    /// [`Counter::finish_freeing`].
    #[inline(always)]
    pub fn free(&mut self, core: &Core, counted: &Counted, object: RawRef, view: &Object<'_>) -> usize {
        counted.counts.set(object, 0);
        self.give_up(core, counted, object.position()..object.position() + view.words())
    }

    /// The same for one large array or some small objects side by side, whose counts are zero.
    #[inline(always)]
    fn give_up(&mut self, core: &Core, counted: &Counted, words: Range<usize>) -> usize {
        let (memory, object) = (&core.memory, RawRef::at(words.start));
        if core.config.stress_interval != 0 {
            // SAFETY: the object is dead, and its room is not on offer yet.
            unsafe { memory.poison(words.clone()) };
        }
        if memory.is_large(object) {
            self.freed_large_end = self.freed_large_end.max(words.end);
            return memory.large.free_old(object);
        }
        if words.start == self.dead_run.end {
            self.dead_run.end = words.end;
        } else {
            vacate(memory, counted, std::mem::replace(&mut self.dead_run, words.clone()));
        }
        words.len()
    }

    pub fn finish_freeing(&mut self, core: &Core, counted: &Counted, words: usize) {
        vacate(&core.memory, counted, take(&mut self.dead_run));
        core.memory.old.refund(words);
    }
}

#[inline(always)]
fn vacate(memory: &Memory, counted: &Counted, words: Range<usize>) {
    memory.old_starts.unset_range(words.clone());
    counted.regions.vacate(words);
}

/// Whether a marking or a scan may have an object on a list that is not checked for dead ones.
#[inline(always)]
fn is_listed(core: &Core, phase: &Phase, object: RawRef, view: &Object<'_>) -> bool {
    match phase {
        Phase::Marking(_) => {
            (view.entry.scan == Scan::Detailed || view.slice_count() > 1)
                && core.full_tables.marks.get(object.position())
        }
        Phase::Compacting(compaction) => core.memory.is_large(object) && !compaction.is_scanned(),
        _ => false,
    }
}

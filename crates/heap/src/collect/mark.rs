//! The marker, for full collections and concurrent cycles alike.
//! A worker's tasks are objects that were unmarked when a field led to them.

use std::convert::Infallible;
use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::Relaxed;

use super::full::tables::FullTables;
use super::mark_sweep::mutations::MutationSet;
use super::references::{self, Discovery, Reachability, SoftPolicy};
use super::timeline::Timeline;
use super::trace::{Tracer, trace};
use super::verify::verify_marks;
use super::work_list::{Task, When, WorkList};
use crate::core::Core;
use crate::mutator::safepoint::Safepoints;
use crate::object::header::{HASHED_IN_PLACE, KEPT};
use crate::object::layout::Domain;
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::raw::{MutatorLocal, Pause};
use crate::roots::domains::DomainState;
use crate::roots::slots::SlotKind;
use crate::roots::visitor::RootVisitor;
use crate::space::bitmap::{BLOCK, set_bits};
use crate::space::{CHUNK, Memory};
use crate::sys::cpu::{accelerated, prefetch};

const SLOTS_PER_SET: usize = 4096;

/// What the workers of one stage of a marking share.
pub struct Marking<'a> {
    core: &'a Core,
    /// Absent while the program runs.
    pause: Option<&'a Pause<'a>>,
    threads: usize,
    /// The thread that leads while the program runs. All yield when a pause waits for it.
    leader: Option<&'a MutatorLocal>,
    unloads_domains: bool,
    mutations: Vec<MutationSet<'a>>,
}

/// What one stage of a marking leaves to the next.
pub struct Progress {
    tasks: WorkList,
    discovery: Discovery,
    /// Marked objects that only the embedder's code can scan, which must not race with the program.
    deferred: Vec<RawRef>,
    /// The domains of objects that were marked without the marker.
    pub domains: Vec<Domain>,
}

/// What a complete marking leaves to its collector.
#[derive(Default)]
pub struct Outcome {
    /// The embedder's roots, kept so that they need not be scanned again to be updated.
    pub roots: Vec<(Field, RawRef)>,
    /// Their slots are now null.
    pub dead_domains: Vec<Domain>,
    /// Where references are counted: what settling the reference objects stored and overwrote, without the barrier.
    pub added: Vec<RawRef>,
    pub removed: Vec<RawRef>,
}

impl Progress {
    /// Begins a marking.
    pub fn new(core: &Core, soft: SoftPolicy) -> Self {
        core.full_tables.marks.set::<false>(RawRef::NULL.position());
        core.full_tables.live_domains[Domain::IMMORTAL.0 as usize].store(1, Relaxed);
        Progress::empty(Some(soft))
    }

    fn empty(soft: Option<SoftPolicy>) -> Self {
        Progress {
            tasks: WorkList::default(),
            discovery: Discovery::new(soft),
            deferred: Vec::new(),
            domains: Vec::new(),
        }
    }

    /// Queues an old object that the program has stored somewhere.
    #[inline(always)]
    pub fn reach(&mut self, tables: &FullTables, object: RawRef) {
        self.tasks.push_if(!is_marked(tables, object), Task::of(object));
    }
}

impl<'a> Marking<'a> {
    /// A stage that marks only old objects, which no scavenge moves.
    pub fn concurrent(core: &'a Core, leader: &'a MutatorLocal, pause: Option<&'a Pause<'a>>) -> Self {
        let threads = core.config.cycles.threads.unwrap_or(1);
        Marking { core, pause, threads, leader: Some(leader), unloads_domains: true, mutations: Vec::new() }
    }

    pub fn on_all_threads(self) -> Self {
        Marking { threads: self.core.config.threads, ..self }
    }

    /// The last or only stage. `mutations` are those that an earlier one has not seen.
    pub fn in_pause(
        pause: &'a Pause<'a>,
        parallel: bool,
        unloads_domains: bool,
        mutations: Vec<MutationSet<'a>>,
    ) -> Self {
        let core = pause.heap().core();
        Marking {
            core,
            pause: Some(pause),
            threads: if parallel { core.config.threads } else { 1 },
            leader: None,
            unloads_domains,
            mutations,
        }
    }

    /// Finishes a concurrent marking in a pause, on all threads.
    pub fn remark(
        pause: &'a Pause<'a>,
        mutations: Vec<MutationSet<'a>>,
        progress: Progress,
        timeline: &mut Timeline,
    ) -> Outcome {
        let config = &pause.heap().core().config;
        let unloads = config.unload_domains && config.cycles.unload_domains;
        let outcome = Self::in_pause(pause, true, unloads, mutations).complete(progress, timeline);
        if config.verify_after {
            verify_marks(pause);
            timeline.end_phase("Verify Marks");
        }
        outcome
    }

    /// The sets of roots: the embedder's, then the slots, then the mutations.
    fn root_sets(&self) -> [usize; 3] {
        let slots = self.core.slots.indexes().end.div_ceil(SLOTS_PER_SET);
        [self.pause.map_or(0, Pause::root_sets), slots, self.mutations.len()]
    }

    /// Marks all that lives, and clears what holds the dead weakly.
    pub fn complete(self, progress: Progress, timeline: &mut Timeline) -> Outcome {
        let Core { slots, full_tables, domains, .. } = self.core;
        let mut leader = Marker::<false>::resume(&self, progress);
        let mut deferred = std::mem::take(&mut leader.deferred);
        deferred.sort_unstable();
        deferred.dedup();
        deferred.into_iter().for_each(|object| leader.scan_unusual(object));
        leader.keep_held_domains();
        timeline.workers = leader.trace(self.root_sets().iter().sum());
        timeline.end_phase("Mark");

        timeline.references = references::settle(self.core, &mut leader);
        let is_dead = |domain: Domain| full_tables.live_domains[domain.0 as usize].load(Relaxed) == 0;
        for (slot, kind, value) in slots.occupied(slots.indexes()) {
            if !is_marked(full_tables, value) || matches!(kind, SlotKind::Owned(domain) if is_dead(domain)) {
                slots.field(slot).set(RawRef::NULL);
            }
        }
        let domains = domains.lock();
        let dead_domains = domains.in_state(DomainState::Mortal).filter(|&domain| is_dead(domain)).collect();
        full_tables.forget_domains(domains.records.len());
        timeline.end_phase("References");
        Outcome { dead_domains, ..leader.outcome }
    }
}

/// A `CONCURRENT` marker leaves young objects alone.
pub struct Marker<'a, const CONCURRENT: bool> {
    marking: &'a Marking<'a>,
    memory: &'a Memory,
    tables: &'a FullTables,
    tasks: WorkList,
    discovery: Discovery,
    deferred: Vec<RawRef>,
    outcome: Outcome,
}

#[inline(always)]
fn is_marked(tables: &FullTables, object: RawRef) -> bool {
    // SAFETY: the bitmap covers the heap, and a reference lies within it.
    let block = unsafe { tables.marks.blocks.at(object.position() / BLOCK) };
    block.load(Relaxed) >> (object.position() % BLOCK) & 1 != 0
}

impl Marker<'_, true> {
    /// Queues the old objects that the roots or any young object hold strongly. The world is stopped.
    pub fn queue_roots_and_young(&mut self) {
        let memory = self.memory;
        self.keep_held_domains();
        (0..self.marking.root_sets().iter().sum()).for_each(|set| self.scan_roots::<false>(set));
        let mut queue_fields = |object| {
            // SAFETY: the walk and the large space give only objects.
            let view = unsafe { memory.object(object) };
            if view.reference_fields().is_none() {
                view.for_each_field(|field| _ = self.follow(field.get()));
            }
            Ok::<(), Infallible>(())
        };
        let mut large = memory
            .large
            .arrays()
            .into_iter()
            .map(|array| array.object)
            .filter(|&array| memory.is_young(array));
        let Ok(()) = large.try_for_each(&mut queue_fields);
        // SAFETY: the world is stopped between collections.
        let Ok(()) = unsafe { memory.try_for_each_in_young_space(queue_fields) };
    }

    /// Marks and precleans until that is done, or a pause is wanted. Returns whether it is done.
    pub fn advance(&mut self) -> bool {
        self.trace(0);
        if !self.tasks.is_empty() {
            return false;
        }
        while self.discovery.preclean(self.memory, &self.tables.marks) {
            if self.must_yield() {
                return false;
            }
        }
        true
    }

    pub fn suspend(mut self) -> Progress {
        // A task's object may be freed meanwhile. It is then marked, so each task must be looked at anew.
        self.tasks.all();
        Progress {
            tasks: self.tasks,
            discovery: self.discovery,
            deferred: self.deferred,
            domains: Vec::new(),
        }
    }
}

impl<'a, const CONCURRENT: bool> Marker<'a, CONCURRENT> {
    pub fn resume(
        marking: &'a Marking<'a>,
        Progress { tasks, discovery, deferred, domains }: Progress,
    ) -> Self {
        let Core { memory, full_tables: tables, .. } = marking.core;
        let mut marker =
            Marker { marking, memory, tables, tasks, discovery, deferred, outcome: Outcome::default() };
        domains.into_iter().for_each(|domain| marker.keep_domain(domain));
        marker
    }

    fn trace(&mut self, root_sets: usize) -> usize {
        let (marking, soft) = (self.marking, self.discovery.policy());
        let helper = || Marker::resume(marking, Progress::empty(soft));
        trace(&marking.core.workers, marking.threads, self, root_sets, helper)
    }

    /// Scans again what changed in marked objects. An unmarked one is scanned if it is ever reached.
    pub fn rescan(&mut self, set: &MutationSet<'_>) {
        let (memory, tables) = (self.memory, self.tables);
        match *set {
            MutationSet::Cards(cards) => memory.for_each_on_cards(cards, |object, dirty| {
                if is_marked(tables, object) {
                    // SAFETY: a marked start is an object that was reached, and so is complete.
                    let view = unsafe { memory.object(object) };
                    if view.reference_fields().is_some() || (CONCURRENT && view.is_traced()) {
                        return self.scan_unusual(object);
                    }
                    view.for_each_field_within(dirty, |field| _ = self.follow(field.get()));
                }
            }),
            MutationSet::Slices(slices) => {
                let marked = slices.iter().filter(|&&(array, _)| is_marked(tables, array));
                marked.for_each(|&(array, index)| self.scan_slice(array, index));
            }
            MutationSet::Promoted(objects) => {
                objects.iter().for_each(|&object| _ = self.follow(RawRef(object)))
            }
        }
    }

    /// Queues an unmarked object. Returns it if it can move, and otherwise null.
    #[inline(always)]
    fn follow(&mut self, target: RawRef) -> RawRef {
        let skipped = is_marked(self.tables, target) || (CONCURRENT && self.memory.is_young(target));
        self.tasks.push_if(!skipped, Task::of(target));
        select_unpredictable(self.memory.is_large(target), RawRef::NULL, target)
    }

    #[inline(always)]
    fn note_target(&self, holder: RawRef, target: RawRef) {
        let (farthest, chunk) =
            (&self.tables.farthest_target[holder.position() / CHUNK], target.0 / CHUNK as u32);
        if chunk > farthest.load(Relaxed) {
            farthest.fetch_max(chunk, Relaxed);
        }
    }

    #[inline(always)]
    fn mark<const SHARED: bool>(&mut self, object: RawRef) {
        // SAFETY: fields and roots hold objects, and nothing moves while they are marked.
        let view = unsafe { self.memory.object(object) };
        let start = object.position();
        let words = if self.memory.is_large(object) { 1 } else { view.words() };
        let in_block = words.min(BLOCK - start % BLOCK);
        // SAFETY: the bitmap covers the heap.
        let block = unsafe { self.tables.marks.blocks.at(start / BLOCK) };
        let (first_bit, bits) = (1 << (start % BLOCK), u64::MAX >> (BLOCK - in_block) << (start % BLOCK));
        if SHARED {
            let claim = |before: u64| (before & first_bit == 0).then_some(before | bits);
            if block.fetch_update(Relaxed, Relaxed, claim).is_err() {
                return;
            }
        } else if set_bits::<false>(block, bits) & first_bit != 0 {
            return;
        }
        if in_block < words {
            self.mark_rest::<SHARED>(start, start + words);
        }
        // SAFETY: the table has a flag for every possible domain.
        let domain_lives =
            unsafe { self.tables.live_domains.at(view.entry.domain.0 as usize) }.load(Relaxed) != 0;
        if view.header & (HASHED_IN_PLACE | KEPT) != 0 || !domain_lives {
            self.note_unusual(object);
        }

        let mut farthest = RawRef::NULL;
        match view.entry.scan {
            Scan::Map => view.for_each_mapped(
                #[inline(always)]
                |field| farthest = farthest.max(self.follow(field.get())),
            ),
            Scan::Array if view.slice_count() == 1 => {
                for field in view.elements(0..usize::MAX) {
                    farthest = farthest.max(self.follow(field.get()));
                }
            }
            _ => return self.scan_unusual(object),
        }
        self.note_target(object, farthest);
    }

    /// Marks the blocks of an object after its first.
    #[inline(always)]
    fn mark_rest<const SHARED: bool>(&self, start: usize, end: usize) {
        let blocks = &self.tables.marks.blocks;
        let last = (end - 1) / BLOCK;
        (start / BLOCK + 1..last).for_each(|block| blocks[block].store(u64::MAX, Relaxed));
        set_bits::<SHARED>(&blocks[last], u64::MAX >> (BLOCK - 1 - (end - 1) % BLOCK));
        for chunk in start / CHUNK + 1..(end - 1) / CHUNK + 1 {
            self.tables.spill_end[chunk].store(end as u32, Relaxed);
        }
    }

    #[cold]
    fn note_unusual(&mut self, object: RawRef) {
        // SAFETY: the object has just been marked.
        let view = unsafe { self.memory.object(object) };
        self.keep_domain(view.entry.domain);
        if view.header & KEPT != 0 {
            view.header_cell().store(view.header & !KEPT, Relaxed);
        }
        if view.header & HASHED_IN_PLACE != 0 && !self.memory.is_large(object) {
            self.tables.growing.set::<true>(object.position());
            self.tables.has_growing[object.position() / CHUNK].store(1, Relaxed);
        }
    }

    fn keep_held_domains(&mut self) {
        let domains = self.marking.core.domains.lock();
        let mortal = domains.in_state(DomainState::Mortal).filter(|_| !self.marking.unloads_domains);
        let kept: Vec<_> = domains.in_state(DomainState::Held).chain(mortal).collect();
        drop(domains);
        kept.into_iter().for_each(|domain| self.keep_domain(domain));
    }

    fn keep_domain(&mut self, domain: Domain) {
        let live = &self.tables.live_domains[domain.0 as usize];
        if live.load(Relaxed) == 0 && live.swap(1, Relaxed) == 0 {
            let Core { slots, domains, .. } = self.marking.core;
            for &slot in &domains.lock().records[domain.0 as usize].slots {
                self.follow(slots.field(slot).get());
            }
        }
    }

    #[inline(never)]
    fn scan_unusual(&mut self, object: RawRef) {
        // SAFETY: the object has just been marked.
        let view = unsafe { self.memory.object(object) };
        if view.entry.scan == Scan::Array {
            return (0..view.slice_count())
                .rev()
                .for_each(|index| self.tasks.push(Task::slice(object, index)));
        }
        if CONCURRENT && view.is_traced() {
            return self.deferred.push(object);
        }
        let marks = &self.tables.marks;
        let weak = self.discovery.discover(object, &view, |referent| !marks.get(referent.position()));
        view.for_each_field(|field| {
            if !weak.is_some_and(|fields| fields.contains(&field)) {
                let target = self.follow(field.get());
                self.note_target(object, target);
            }
        });
    }

    #[inline(never)]
    fn scan_slice(&mut self, array: RawRef, index: usize) {
        // SAFETY: slices are made only of marked arrays.
        let view: Object<'a> = unsafe { self.memory.object(array) };
        let mut farthest = RawRef::NULL;
        accelerated(
            #[inline(always)]
            || {
                view.for_each_occupied(view.slice(index), |field| {
                    farthest = farthest.max(self.follow(field.get()))
                })
            },
        );
        self.note_target(array, farthest);
    }
}

impl<const CONCURRENT: bool> Tracer for Marker<'_, CONCURRENT> {
    fn work_list(&mut self) -> &mut WorkList {
        &mut self.tasks
    }

    fn scan_roots<const SHARED: bool>(&mut self, index: usize) {
        let (core, [embedder_sets, slot_sets, _]) = (self.marking.core, self.marking.root_sets());
        let Some(pause) = self.marking.pause.filter(|_| index < embedder_sets) else {
            let index = index - embedder_sets;
            if let Some(index) = index.checked_sub(slot_sets) {
                return self.rescan(&self.marking.mutations[index]);
            }
            let indexes = index * SLOTS_PER_SET..core.slots.indexes().end.min((index + 1) * SLOTS_PER_SET);
            for (_, kind, value) in core.slots.occupied(indexes) {
                // A domain's slots may have changed since an earlier stage found it alive.
                let is_live = |domain: Domain| self.tables.live_domains[domain.0 as usize].load(Relaxed) != 0;
                if kind == SlotKind::Strong || matches!(kind, SlotKind::Owned(domain) if is_live(domain)) {
                    self.follow(value);
                }
            }
            return;
        };
        let mut visitor =
            RootVisitor { wants_domains: self.marking.unloads_domains, ..RootVisitor::default() };
        pause.scan_root_set(index, &mut visitor);
        visitor.domains.iter().for_each(|&domain| self.keep_domain(domain));
        visitor.objects().for_each(|object| _ = self.follow(object));
        self.outcome.roots.append(&mut visitor.roots);
    }

    #[inline(always)]
    fn step<const SHARED: bool>(&mut self) -> bool {
        let (memory, tables) = (self.memory, self.tables);
        let fetch = |task: Task| {
            // In a dense graph most tasks are stale by now, and fetching their objects would be wasted.
            if is_marked(tables, task.object()) {
                return When::Never;
            }
            let address = memory.address(task.object().position());
            prefetch(address as *const u8);
            prefetch((address + 24) as *const u8);
            When::Later
        };
        let Some(task) = self.tasks.pop(fetch) else { return false };
        match task.as_slice() {
            None => self.mark::<SHARED>(task.object()),
            Some((array, index)) => self.scan_slice(array, index),
        }
        true
    }

    fn must_yield(&self) -> bool {
        let needs_pause = || self.memory.counted.as_ref().is_some_and(|counted| counted.log.is_over_budget());
        CONCURRENT && (self.marking.leader.is_some_and(Safepoints::is_requested) || needs_pause())
    }

    fn absorb(&mut self, mut helper: Self) {
        self.tasks.absorb(helper.tasks);
        self.deferred.append(&mut helper.deferred);
        self.outcome.roots.append(&mut helper.outcome.roots);
        self.discovery.absorb(helper.discovery);
    }
}

impl Reachability for Marker<'_, false> {
    fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    fn survivor(&self, object: RawRef) -> Option<RawRef> {
        is_marked(self.tables, object).then_some(object)
    }

    fn prefetch(&self, object: RawRef) {
        self.tables.marks.prefetch(object.position());
    }

    #[inline(always)]
    fn store(&mut self, holder: RawRef, field: Field, value: RawRef) {
        if self.memory.counted.is_none() {
            self.memory.record_store(holder, field, value);
        } else if field.get() != value {
            self.outcome.added.extend(Some(value).filter(|value| !value.is_null()));
            self.outcome.removed.extend(Some(field.get()).filter(|value| !value.is_null()));
        }
        field.set(value);
        self.note_target(holder, value);
    }

    fn revive(&mut self, fields: &[(RawRef, Field)]) {
        for &(holder, field) in fields {
            let target = self.follow(field.get());
            self.note_target(holder, target);
        }
        self.trace(0);
    }
}

//! One worker of a marking. Its tasks are objects that were unmarked when a field led to them.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::tables::{CHUNK, FullTables};
use crate::collect::references::{Discovery, Reachability, SoftPolicy};
use crate::collect::trace::{Tracer, trace};
use crate::collect::work_list::{Task, WorkList};
use crate::collect::workers::Workers;
use crate::object::header::{HASHED_IN_PLACE, KEPT};
use crate::object::layout::Domain;
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::raw::Pause;
use crate::roots::domains::{DomainState, Domains};
use crate::roots::slots::SlotKind;
use crate::roots::visitor::RootVisitor;
use crate::space::Memory;
use crate::space::bitmap::{BLOCK, set_bits};
use crate::sys::cpu::{accelerated, prefetch};

const SLOTS_PER_SET: usize = 4096;

/// What the workers of one marking share.
pub struct Marking<'a> {
    pause: &'a Pause<'a>,
    workers: Option<&'a Workers>,
    domains: &'a Domains,
    live_domains: Vec<AtomicBool>,
}

impl<'a> Marking<'a> {
    pub fn new(pause: &'a Pause<'a>, workers: Option<&'a Workers>, domains: &'a Domains) -> Self {
        let live_domains = (0..domains.records.len()).map(|index| AtomicBool::new(index == 0)).collect();
        Marking { pause, workers, domains, live_domains }
    }

    /// Marks all that the roots reach strongly. Returns the leading marker and how many threads worked.
    pub fn mark_from_roots(&'a self, soft: SoftPolicy) -> (Marker<'a>, usize) {
        let core = self.pause.heap().core();
        core.full_tables.marks.set::<false>(RawRef::NULL.position());
        let mut leader = Marker::new(self, Some(soft));
        for (index, record) in self.domains.records.iter().enumerate() {
            if record.state == DomainState::Held
                || (record.state == DomainState::Mortal && !core.config.unload_domains)
            {
                leader.keep_domain(Domain(index as u32));
            }
        }
        let root_sets = self.pause.root_sets() + core.slots.indexes().end.div_ceil(SLOTS_PER_SET);
        let threads = trace(self.workers, &mut leader, root_sets, || Marker::new(self, Some(soft)));
        (leader, threads)
    }

    pub fn dead_domains(&self) -> Vec<Domain> {
        let states = self.domains.records.iter().zip(&self.live_domains).zip(0..);
        let dead =
            states.filter(|((record, live), _)| record.state == DomainState::Mortal && !live.load(Relaxed));
        dead.map(|(_, index)| Domain(index)).collect()
    }
}

pub struct Marker<'a> {
    marking: &'a Marking<'a>,
    memory: &'a Memory,
    tables: &'a FullTables,
    live_domains: &'a [AtomicBool],
    tasks: WorkList,
    discovery: Discovery,
    /// The embedder's roots, kept so that they need not be scanned again to be updated.
    pub roots: Vec<(Field, RawRef)>,
}

#[inline(always)]
fn object_of(task: Task) -> RawRef {
    RawRef((task.0 >> 32) as u32)
}

#[inline(always)]
fn is_marked(tables: &FullTables, object: RawRef) -> bool {
    // SAFETY: the bitmap covers the heap, and a reference lies within it.
    let block = unsafe { tables.marks.blocks.at(object.position() / BLOCK) };
    block.load(Relaxed) >> (object.position() % BLOCK) & 1 != 0
}

impl<'a> Marker<'a> {
    fn new(marking: &'a Marking<'a>, soft: Option<SoftPolicy>) -> Self {
        let core = marking.pause.heap().core();
        Marker {
            marking,
            memory: &core.memory,
            tables: &core.full_tables,
            live_domains: &marking.live_domains,
            tasks: WorkList::default(),
            discovery: Discovery::new(soft),
            roots: Vec::new(),
        }
    }

    /// Queues an unmarked object. Returns it if it can move, and otherwise null.
    #[inline(always)]
    fn follow(&mut self, target: RawRef) -> RawRef {
        self.tasks.push_if(!is_marked(self.tables, target), Task(u64::from(target.0) << 32));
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
        // SAFETY: a registered shape's domain has a record, and so a flag.
        let domain_lives =
            unsafe { self.live_domains.get_unchecked(view.entry.domain.0 as usize) }.load(Relaxed);
        if view.header & (HASHED_IN_PLACE | KEPT) != 0 || !domain_lives {
            self.note_unusual(object);
        }

        let mut farthest = RawRef::NULL;
        let mut follow = |field: Field| farthest = farthest.max(self.follow(field.get()));
        match view.entry.scan {
            Scan::Map => view.for_each_mapped(follow),
            Scan::Array if view.slice_count() == 1 => view.elements(0..usize::MAX).for_each(&mut follow),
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

    fn keep_domain(&mut self, domain: Domain) {
        let live = &self.live_domains[domain.0 as usize];
        if !live.load(Relaxed) && !live.swap(true, Relaxed) {
            let slots = &self.marking.pause.heap().core().slots;
            for &slot in &self.marking.domains.records[domain.0 as usize].slots {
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

impl Tracer for Marker<'_> {
    fn work_list(&mut self) -> &mut WorkList {
        &mut self.tasks
    }

    fn scan_roots<const SHARED: bool>(&mut self, index: usize) {
        let pause = self.marking.pause;
        let core = pause.heap().core();
        if let Some(index) = index.checked_sub(pause.root_sets()) {
            let indexes = index * SLOTS_PER_SET..core.slots.indexes().end.min((index + 1) * SLOTS_PER_SET);
            for (_, kind, value) in core.slots.occupied(indexes) {
                if matches!(kind, SlotKind::Strong | SlotKind::Owned(Domain::IMMORTAL)) {
                    self.follow(value);
                }
            }
            return;
        }
        let mut visitor = RootVisitor { wants_domains: core.config.unload_domains, ..RootVisitor::default() };
        pause.scan_root_set(index, &mut visitor);
        visitor.domains.iter().for_each(|&domain| self.keep_domain(domain));
        visitor.objects().for_each(|object| _ = self.follow(object));
        self.roots.append(&mut visitor.roots);
    }

    #[inline(always)]
    fn step<const SHARED: bool>(&mut self) -> bool {
        let (memory, tables) = (self.memory, self.tables);
        let fetch = |task| {
            // In a dense graph most tasks are stale by now, and fetching their objects would be wasted.
            if is_marked(tables, object_of(task)) {
                return false;
            }
            let address = memory.address(object_of(task).position());
            prefetch(address as *const u8);
            prefetch((address + 24) as *const u8);
            true
        };
        let Some(task) = self.tasks.pop(fetch) else { return false };
        match task.as_slice() {
            None => self.mark::<SHARED>(object_of(task)),
            Some((array, index)) => self.scan_slice(array, index),
        }
        true
    }

    fn absorb(&mut self, mut helper: Self) {
        self.roots.append(&mut helper.roots);
        self.discovery.absorb(helper.discovery);
    }
}

impl Reachability for Marker<'_> {
    fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    fn survivor(&self, object: RawRef) -> Option<RawRef> {
        is_marked(self.tables, object).then_some(object)
    }

    fn store(&mut self, holder: RawRef, field: Field, value: RawRef) {
        field.set(value);
        self.note_target(holder, value);
    }

    fn revive(&mut self, fields: &[(RawRef, Field)]) {
        for &(holder, field) in fields {
            let target = self.follow(field.get());
            self.note_target(holder, target);
        }
        let (marking, soft) = (self.marking, self.discovery.policy());
        trace(marking.workers, self, 0, || Marker::new(marking, soft));
    }
}

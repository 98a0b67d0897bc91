//! Updates every reference and slides every object, in one pass over the heap.
//!
//! A worker first updates a chunk where it lies, which needs only the side tables and so waits for nobody.
//! Then, with the chunk in its cache, it waits until the target has been vacated and moves whole runs.
//! Chunks are claimed in address order and wait only for earlier ones, so the earliest always proceeds.

use std::sync::atomic::{AtomicBool, Ordering};

use super::plan::{LiveChunk, Plan, forward};
use super::tables::FullTables;
use crate::collect::workers::Workers;
use crate::object::header::with_stored_hash;
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::{Field, Object};
use crate::space::CHUNK;
use crate::space::Memory;
use crate::space::bitmap::{BLOCK, set_bits};
use crate::sys::cpu::{accelerated, prefetch};
use crate::sys::sync::Backoff;

/// Waking the helpers pays from this many pieces of work.
const PARALLEL_FROM: usize = 16;
const SLICES_PER_PIECE: usize = 16;

/// Adjacent live objects that move together.
struct Run {
    from: usize,
    to: usize,
    words: usize,
    /// The hash to store after the last object, or 0.
    hash: u32,
}

#[derive(Default)]
struct Scratch {
    runs: Vec<Run>,
    /// The new start bits, from the block of the chunk's target on.
    starts: Vec<u64>,
}

pub struct Compactor<'a> {
    memory: &'a Memory,
    tables: &'a FullTables,
    plan: &'a Plan,
    vacated: Vec<AtomicBool>,
}

impl<'a> Compactor<'a> {
    pub fn new(memory: &'a Memory, tables: &'a FullTables, plan: &'a Plan) -> Self {
        Compactor {
            memory,
            tables,
            plan,
            vacated: plan.moving.iter().map(|_| AtomicBool::new(false)).collect(),
        }
    }

    /// Where an object, which may be null, will be.
    #[inline(always)]
    pub fn new_position(&self, object: RawRef) -> RawRef {
        if self.plan.may_move(self.memory, object) { forward(self.tables, object) } else { object }
    }

    pub fn run(&self, workers: &Workers, parallel: bool) {
        let Plan { dense, moving, .. } = self.plan;
        let slices = self.large_slices();
        let pieces: Vec<_> = slices.chunks(SLICES_PER_PIECE).collect();
        let count = moving.len() + dense.len() + pieces.len();
        workers.for_each(parallel && count >= PARALLEL_FROM, count, |scratch: &mut Scratch, index| {
            accelerated(
                #[inline(always)]
                || {
                    if let Some(chunk) = moving.get(index) {
                        self.update_moving(chunk, scratch);
                        self.wait_for_target(index);
                        self.slide(chunk, scratch);
                        self.vacated[index].store(true, Ordering::Release);
                    } else if let Some(chunk) = dense.get(index - moving.len()) {
                        self.update_dense(chunk);
                    } else {
                        self.update_slices(pieces[index - moving.len() - dense.len()]);
                    }
                },
            );
        });
    }

    /// The slices of the large reference arrays that may refer to objects that move.
    fn large_slices(&self) -> Vec<(RawRef, usize)> {
        let reaches_moving = |array: RawRef| {
            self.tables.farthest_target[array.position() / CHUNK].load(Ordering::Relaxed) as usize
                >= self.plan.dense_end / CHUNK
        };
        let arrays = self
            .memory
            .large
            .arrays()
            .into_iter()
            .filter(|array| array.has_references && reaches_moving(array.object));
        // SAFETY: the large space lists only arrays that exist.
        let count = |array| unsafe { self.memory.object(array) }.slice_count();
        arrays.flat_map(|array| (0..count(array.object)).map(move |index| (array.object, index))).collect()
    }

    #[inline(always)]
    fn update_field(&self, field: Field) {
        let value = field.get();
        if self.plan.may_move(self.memory, value) {
            field.set(forward(self.tables, value));
        }
    }

    /// Updates the fields of the marked object at a position, which has not moved yet.
    #[inline(always)]
    fn update_object(&self, position: usize) -> Object<'a> {
        // SAFETY: runs of marks start at objects and hold nothing else, and only this worker moves them.
        let object = unsafe { self.memory.object(RawRef::at(position)) };
        prefetch((object.address + 1536) as *const u8);
        match object.entry.scan {
            Scan::Map => object.for_each_mapped(|field| self.update_field(field)),
            Scan::Array => object.elements(0..usize::MAX).for_each(|field| self.update_field(field)),
            Scan::Detailed => self.update_detailed(position),
        }
        object
    }

    #[inline(never)]
    fn update_detailed(&self, position: usize) {
        // SAFETY: as in `update_object`.
        unsafe { self.memory.object(RawRef::at(position)) }.for_each_field(|field| self.update_field(field));
    }

    #[inline(always)]
    fn update_slices(&self, slices: &[(RawRef, usize)]) {
        for &(array, index) in slices {
            // SAFETY: the array is live and never moves.
            let view = unsafe { self.memory.object(array) };
            view.for_each_occupied(view.slice(index), |field| self.update_field(field));
        }
    }

    #[inline(always)]
    fn update_dense(&self, chunk: &LiveChunk) {
        for position in self.memory.old_starts.ones(chunk.source.start..(chunk.index + 1) * CHUNK) {
            self.update_object(position);
        }
    }

    #[inline(always)]
    fn update_moving(&self, chunk: &LiveChunk, scratch: &mut Scratch) {
        let FullTables { marks, growing, has_growing, .. } = self.tables;
        let (chunk_end, first_block) = ((chunk.index + 1) * CHUNK, chunk.target.start / BLOCK);
        let has_growing = has_growing[chunk.index].load(Ordering::Relaxed) != 0;
        scratch.runs.clear();
        scratch.starts.clear();
        scratch.starts.resize(chunk.target.end.div_ceil(BLOCK) - first_block, 0);

        let (mut from, mut to) = (marks.next_one(chunk.source.start..chunk_end), chunk.target.start);
        while from < chunk_end {
            let run_end = marks.next_zero(from..chunk_end);
            let mut run = Run { from, to, words: 0, hash: 0 };
            while from < run_end && run.hash == 0 {
                let object = self.update_object(from);
                scratch.starts[to / BLOCK - first_block] |= 1 << (to % BLOCK);
                if has_growing && growing.get(from) {
                    run.hash = self.memory.hash_in_place(RawRef::at(from));
                    object.header_cell().store(with_stored_hash(object.header), Ordering::Relaxed);
                }
                from += object.words();
                to += object.words();
            }
            run.words = from - run.from;
            to += usize::from(run.hash != 0);
            scratch.runs.push(run);
            from = marks.next_one(from.min(chunk_end)..chunk_end);
        }
        debug_assert_eq!(to, chunk.target.end);
    }

    fn wait_for_target(&self, index: usize) {
        let (earlier, target) = (&self.plan.moving[..index], &self.plan.moving[index].target);
        let first = earlier.partition_point(|chunk| chunk.source.end <= target.start);
        for occupant in (first..index).take_while(|&occupant| earlier[occupant].source.start < target.end) {
            let mut backoff = Backoff::default();
            while !self.vacated[occupant].load(Ordering::Acquire) {
                backoff.wait();
            }
        }
    }

    #[inline(always)]
    fn slide(&self, chunk: &LiveChunk, scratch: &Scratch) {
        let word = |position| self.memory.address(position) as *mut u64;
        for &Run { from, to, words, hash } in scratch.runs.iter().filter(|run| run.from != run.to) {
            // SAFETY: the target is vacated or is this chunk's own, runs move down in order, and a hash's word
            // ends no later than its object did.
            unsafe {
                word(from).copy_to(word(to), words);
                if hash != 0 {
                    word(to + words).write(u64::from(hash));
                }
            }
        }
        if chunk.target.start < self.memory.large.start {
            let blocks = &self.memory.old_starts.blocks[chunk.target.start / BLOCK..];
            for (index, (block, &bits)) in blocks.iter().zip(&scratch.starts).enumerate() {
                // Only the first and last blocks can be a neighbour's too.
                if index == 0 || index == scratch.starts.len() - 1 {
                    set_bits::<true>(block, bits);
                } else {
                    block.store(bits, Ordering::Relaxed);
                }
            }
        }
    }
}

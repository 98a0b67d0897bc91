//! The side tables of a full collection. Between collections they are clear, apart from `destinations`.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use crate::object::layout::Shape;
use crate::space::CHUNK;
use crate::space::bitmap::{BLOCK, Bitmap};
use crate::sys::table::Table;

/// An object belongs to the chunk in which it starts.
pub struct FullTables {
    /// Every word of every live object, but only the first of a large array. Null counts as marked.
    pub marks: Bitmap,
    /// The first word of each object that grows by a word, for its hash, when it moves.
    pub growing: Bitmap,
    /// For each block: where its first marked word goes.
    pub destinations: Table<AtomicU32>,
    /// For each chunk: whether an object in it grows.
    pub has_growing: Table<AtomicU8>,
    /// For each chunk: where the object that reaches into it from an earlier chunk ends.
    pub spill_end: Table<AtomicU32>,
    /// For each chunk: no object in it refers to a movable object in a later chunk than this.
    pub farthest_target: Table<AtomicU32>,
    /// For each domain: whether the marking has found it alive.
    pub live_domains: Table<AtomicU8>,
}

impl FullTables {
    /// Covers the positions below `end`.
    pub fn new(end: usize) -> Option<Self> {
        let chunks = end / CHUNK + 2;
        Some(FullTables {
            marks: Bitmap::new(end)?,
            growing: Bitmap::new(end)?,
            destinations: Table::new(end / BLOCK + 1)?,
            has_growing: Table::new(chunks)?,
            spill_end: Table::new(chunks)?,
            farthest_target: Table::new(chunks)?,
            live_domains: Table::new(Shape::LIMIT as usize)?,
        })
    }

    pub fn reservations(&self) -> [Range<usize>; 3] {
        [self.marks.blocks.reservation(), self.growing.blocks.reservation(), self.destinations.reservation()]
    }

    /// The addresses that a collection writes for the objects at some positions.
    pub fn addresses_for(&self, positions: Range<usize>) -> [Range<usize>; 2] {
        let blocks = positions.start / BLOCK..positions.end / BLOCK;
        [self.marks.addresses(positions), self.destinations.addresses(blocks)]
    }

    /// Where the first object of a chunk can start.
    pub fn chunk_start(&self, chunk: usize) -> usize {
        (chunk * CHUNK).max(self.spill_end[chunk].load(Relaxed) as usize)
    }

    pub fn forget_domains(&self, count: usize) {
        self.live_domains.clear(0..count);
    }

    /// Clears all that a marking noted about some positions.
    pub fn clear_marks(&self, positions: Range<usize>) {
        self.marks.clear(positions.clone());
        self.clear_chunks(positions.start / CHUNK..positions.end.div_ceil(CHUNK));
    }

    /// Clears what a collection noted about some chunks, apart from their marks.
    pub fn clear_chunks(&self, chunks: Range<usize>) {
        self.has_growing
            .drain(chunks.clone(), |chunk| self.growing.clear(chunk * CHUNK..(chunk + 1) * CHUNK));
        self.spill_end.clear(chunks.clone());
        self.farthest_target.clear(chunks);
    }
}

//! Decides where every live object goes, from the mark bitmap alone.
//!
//! Objects keep their order. They slide down the old space, and the young ones follow until it is full;
//! the rest slide to the start of eden. A new position is its block's destination plus the marked words, and
//! the words of growth, before it in the block.
//!
//! Invariant: no object moves up. An object that moves at all moves by at least a word, which pays for the
//! word that its hash may need, and one that stays does not grow. So a full heap always fits.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::tables::FullTables;
use crate::object::reference::RawRef;
use crate::space::CHUNK;
use crate::space::Memory;
use crate::space::bitmap::{BLOCK, bits_below};
use crate::sys::cpu::accelerated;

/// A chunk in which at least one live object starts.
pub struct LiveChunk {
    pub index: usize,
    /// Holds the chunk's objects, and no other live ones.
    pub source: Range<usize>,
    pub target: Range<usize>,
}

pub struct Plan {
    /// Objects below this stay where they are, with the dead ones between them.
    pub dense_end: usize,
    /// The chunks that stay but may refer to objects that move.
    pub dense: Vec<LiveChunk>,
    pub moving: Vec<LiveChunk>,
    pub old_top: usize,
    pub eden_top: usize,
}

/// The marked words of each chunk of the bump spaces, in address order. The first may be a spill.
pub struct Census {
    chunks: Vec<(usize, usize)>,
    old_chunks: usize,
}

impl Census {
    pub fn take(memory: &Memory, tables: &FullTables) -> Census {
        let mut chunks = Vec::new();
        for span in chunk_spans(memory) {
            accelerated(
                #[inline(always)]
                || {
                    for chunk in span {
                        let blocks = &tables.marks.blocks[chunk * CHUNK / BLOCK..(chunk + 1) * CHUNK / BLOCK];
                        chunks.push((
                            chunk,
                            blocks.iter().map(|block| block.load(Relaxed).count_ones() as usize).sum(),
                        ));
                    }
                },
            );
        }
        let old_chunks = chunks.partition_point(|&(chunk, _)| chunk * CHUNK < memory.old.end);
        Census { chunks, old_chunks }
    }

    pub fn live(&self) -> usize {
        self.chunks.iter().map(|&(_, words)| words).sum()
    }

    pub fn live_in_old(&self) -> usize {
        self.chunks[..self.old_chunks].iter().map(|&(_, words)| words).sum()
    }

    /// The chunks that have marks.
    pub fn marked_chunks(&self) -> impl Iterator<Item = usize> {
        self.chunks.iter().filter(|&&(_, words)| words != 0).map(|&(chunk, _)| chunk)
    }

    /// How many of the old space's first chunks can stay without leaving more than `waste` dead words.
    fn dense_chunks(&self, old_top: usize, waste: usize) -> usize {
        let mut dead = 0;
        let affordable = self.chunks[..self.old_chunks].iter().take_while(|&&(chunk, words)| {
            dead += CHUNK - words;
            dead <= waste && (chunk + 1) * CHUNK <= old_top
        });
        // Dead words at the end would spare nothing from moving.
        affordable
            .enumerate()
            .filter(|&(_, &(_, words))| words > CHUNK / 2)
            .last()
            .map_or(0, |(index, _)| index + 1)
    }
}

/// The chunks that hold objects, as runs in address order.
pub fn chunk_spans(memory: &Memory) -> Vec<Range<usize>> {
    // After an overflow, eden may reach into the survivors' addresses; they are then empty.
    let occupied =
        memory.bump_spaces().map(|space| space.occupied()).into_iter().filter(|range| !range.is_empty());
    occupied.map(|range| range.start / CHUNK..range.end.div_ceil(CHUNK)).collect()
}

impl Plan {
    /// The old space may take `old_room` words, of which `waste` may be dead.
    pub fn new(memory: &Memory, tables: &FullTables, census: &Census, old_room: usize, waste: usize) -> Plan {
        let dense_chunks = census.dense_chunks(memory.old.top(), waste);
        let dense_end = tables.chunk_start(memory.old.start / CHUNK + dense_chunks);
        let mut plan = Plan {
            dense_end,
            dense: Vec::new(),
            moving: Vec::new(),
            old_top: dense_end,
            eden_top: memory.eden.start,
        };
        let mut old_is_full = false;
        for (order, &(index, _)) in census.chunks.iter().enumerate().filter(|(_, (_, words))| *words != 0) {
            let source = tables.chunk_start(index)..tables.chunk_start(index + 1);
            if source.start >= (index + 1) * CHUNK {
                continue;
            }
            if order < dense_chunks {
                if tables.farthest_target[index].load(Relaxed) as usize >= dense_end / CHUNK {
                    plan.dense.push(LiveChunk { index, target: source.clone(), source });
                }
                continue;
            }
            let mut end = if old_is_full { 0 } else { place(tables, index, plan.old_top) };
            old_is_full |= order >= census.old_chunks && end - memory.old.start.min(end) > old_room;
            if old_is_full {
                end = place(tables, index, plan.eden_top);
            }
            let top = if old_is_full { &mut plan.eden_top } else { &mut plan.old_top };
            plan.moving.push(LiveChunk { index, source, target: std::mem::replace(top, end)..end });
        }
        plan
    }

    /// Whether an object, which may be null, may get a new position.
    #[inline(always)]
    pub fn may_move(&self, memory: &Memory, object: RawRef) -> bool {
        (object.position() >= self.dense_end) & !memory.is_large(object)
    }
}

/// Sends a chunk's objects to `top` onwards, and returns where they end.
fn place(tables: &FullTables, chunk: usize, top: usize) -> usize {
    let (start, chunk_end) = (tables.chunk_start(chunk), (chunk + 1) * CHUNK);
    let has_growing = tables.has_growing[chunk].load(Relaxed) != 0;
    // The block of the first object may begin with the end of an earlier one, which is placed already.
    let mut next = top - (tables.marks.block(start / BLOCK) & bits_below(start)).count_ones() as usize;
    accelerated(
        #[inline(always)]
        || {
            for block in start / BLOCK..chunk_end / BLOCK {
                tables.destinations[block].store(next as u32, Relaxed);
                if has_growing {
                    for object in tables.growing.ones(block * BLOCK..(block + 1) * BLOCK) {
                        if forward(tables, RawRef::at(object)).position() == object {
                            tables.growing.unset(object);
                        }
                    }
                    next += tables.growing.block(block).count_ones() as usize;
                }
                next += tables.marks.block(block).count_ones() as usize;
            }
        },
    );
    next + (tables.chunk_start(chunk + 1) - chunk_end)
}

/// The new position of a live object above the dense prefix.
#[inline(always)]
pub fn forward(tables: &FullTables, object: RawRef) -> RawRef {
    let position = object.position();
    let (block, before) = (position / BLOCK, bits_below(position));
    // SAFETY: the tables cover the heap, and a reference lies within it.
    unsafe {
        let mut words = (tables.marks.blocks.at(block).load(Relaxed) & before).count_ones();
        if tables.has_growing.at(position / CHUNK).load(Relaxed) != 0 {
            words += (tables.growing.blocks.at(block).load(Relaxed) & before).count_ones();
        }
        RawRef(tables.destinations.at(block).load(Relaxed) + words)
    }
}

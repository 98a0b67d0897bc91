//! Turns a cycle's marks into free memory, and clears them.
//!
//! The dead vanish inside the remark pause, which takes one pass over two bitmaps. Only finding the holes that
//! they leave is concurrent.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::core::Core;
use crate::object::header;
use crate::space::CHUNK;
use crate::space::bitmap::{BLOCK, Bitmap};
use crate::space::holes::FreeWords;
use crate::sys::cpu::accelerated;

pub struct Sweep {
    chunks: Range<usize>,
    /// The chunks that still have their marks.
    marked: Range<usize>,
    /// What is allocated from here up came after the remark.
    top: usize,
    pub free: FreeWords,
}

/// The runs of unmarked words in a range.
fn unmarked(marks: &Bitmap, mut positions: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = marks.next_zero(positions.clone());
        positions.start = marks.next_one(start..positions.end);
        (start < positions.end).then_some(start..positions.start)
    })
}

impl Sweep {
    /// Removes every unmarked object from the heap and from its accounts.
    ///
    /// # Safety
    /// The world is stopped, no thread has a buffer, and all that lives is marked.
    pub unsafe fn begin(core: &Core) -> Sweep {
        let (memory, marks) = (&core.memory, &core.full_tables.marks);
        // A dead young object may refer to what is about to go.
        for young in [memory.eden.occupied(), memory.survivor().occupied()] {
            // SAFETY: unmarked words hold nothing that lives.
            unmarked(marks, young.clone()).for_each(|dead| unsafe { memory.zero(dead) });
            core.full_tables.clear_marks(young);
        }

        let large_span = memory.large.occupied();
        let (large_old, _) = memory.large.sweep_all(0, |array| {
            let lives = marks.get(array.object.position());
            if !lives {
                memory.cards.clean_cards(array.positions());
            }
            if !lives && memory.large.is_young(array.object) {
                // SAFETY: the array is freed only after this returns.
                let is_new = header::age(unsafe { memory.object(array.object) }.header) == 0;
                if is_new { &memory.eden } else { memory.survivor() }.refund(array.words);
            }
            lives
        });
        core.full_tables.clear_marks(large_span);

        let (old, starts) = (&memory.old, &memory.old_starts);
        let live: usize = accelerated(
            #[inline(always)]
            || {
                let keep_live = |block: usize| {
                    starts.blocks[block].store(starts.block(block) & marks.block(block), Relaxed);
                    marks.block(block).count_ones() as usize
                };
                (old.start / BLOCK..old.top().div_ceil(BLOCK)).map(keep_live).sum()
            },
        );
        let top = marks.last_one(old.occupied()).map_or(old.start, |last| last + 1);
        old.reset(top, large_old);
        old.refund(top - old.start - live);
        memory.holes.iter().for_each(|holes| holes.clear());
        let chunks = old.start / CHUNK..top.div_ceil(CHUNK);
        Sweep { marked: chunks.clone(), chunks, top, free: FreeWords::default() }
    }

    /// Sweeps one chunk, or returns false if none is left.
    pub fn step(&mut self, core: &Core) -> bool {
        let (memory, marks) = (&core.memory, &core.full_tables.marks);
        let (Some(chunk), Some(holes)) = (self.chunks.next_back(), &memory.holes) else { return false };
        let positions = chunk * CHUNK..self.top.min((chunk + 1) * CHUNK);
        if core.config.stress_interval != 0 {
            // SAFETY: unmarked words below the top hold nothing, and are not on offer yet.
            unmarked(marks, positions).for_each(|dead| unsafe { memory.poison(dead) });
        }
        let found = holes.add_chunk(chunk, marks, self.top);
        memory.old.charge_regardless(found.slivers);
        self.free.total += found.total;
        self.free.scattered += found.scattered;
        true
    }

    /// Once all are swept: clears one chunk's marks, or returns false if none is left.
    pub fn reset_step(&mut self, core: &Core) -> bool {
        self.marked
            .next()
            .inspect(|chunk| core.full_tables.clear_marks(chunk * CHUNK..(chunk + 1) * CHUNK))
            .is_some()
    }
}

//! The free memory between the old space's objects, which a concurrent cycle leaves instead of compacting.
//!
//! A bitmap is the only record, so a hole of any size costs nothing. Chunks are listed by the biggest object
//! that they can take. A [`HoleCursor`] owns a chunk while it bump-allocates through its holes.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::CHUNK;
use super::bitmap::{BLOCK, Bitmap, bits_below, runs};

/// A chunk of class `n` can take an object of `CLASSES[n]` words: 2 to 8, then four steps to each doubling.
const CLASSES: [usize; 47] = {
    let mut classes = [2; 47];
    let mut class = 1;
    while class < classes.len() {
        let below: usize = classes[class - 1];
        classes[class] = below + if below < 8 { 1 } else { 1 << (below.ilog2() - 2) };
        class += 1;
    }
    assert!(classes[class - 1] == CHUNK);
    classes
};

pub struct Holes {
    /// In a listed chunk, set for each word that is not free.
    taken: Bitmap,
    chunks: Mutex<[Vec<usize>; CLASSES.len()]>,
}

/// Free words, by how usable they are.
#[derive(Clone, Copy, Default)]
pub struct FreeWords {
    pub total: usize,
    /// In blocks that also hold objects.
    pub scattered: usize,
    /// In holes of fewer than four words, which most objects cannot use.
    pub slivers: usize,
}

impl Holes {
    pub fn new(end: usize) -> Option<Holes> {
        Some(Holes { taken: Bitmap::new(end)?, chunks: Mutex::new([const { Vec::new() }; CLASSES.len()]) })
    }

    /// Forgets every hole. No cursor may be open.
    pub fn clear(&self) {
        self.chunks.lock().iter_mut().for_each(Vec::clear);
    }

    /// Makes holes of a chunk's unmarked words below `top`. The chunk is not listed.
    pub fn add_chunk(&self, chunk: usize, marks: &Bitmap, top: usize) -> FreeWords {
        let mut found = FreeWords::default();
        for block in chunk * CHUNK / BLOCK..(chunk + 1) * CHUNK / BLOCK {
            let below_top =
                if (block + 1) * BLOCK <= top { u64::MAX } else { bits_below(top.max(block * BLOCK)) };
            let free = !marks.block(block) & below_top;
            self.taken.blocks[block].store(!free, Relaxed);
            let usable = runs(free, 4);
            found.total += free.count_ones() as usize;
            found.scattered += if free == u64::MAX { 0 } else { free.count_ones() as usize };
            found.slivers +=
                (free & !(usable | usable << 1 | usable << 2 | usable << 3)).count_ones() as usize;
        }
        self.list(chunk);
        found
    }

    fn list(&self, chunk: usize) {
        let (mut from, end) = (chunk * CHUNK, (chunk + 1) * CHUNK);
        // Room for a class lies no earlier than the first room for a smaller one.
        let fitting = CLASSES
            .iter()
            .take_while(|&&words| self.taken.find_zeros(from..end, words).inspect(|&at| from = at).is_some());
        if let Some(class) = fitting.count().checked_sub(1) {
            self.chunks.lock()[class].push(chunk);
        }
    }

    /// Takes room for one object.
    pub fn take(&self, words: usize) -> Option<Range<usize>> {
        let mut cursor = HoleCursor::default();
        let start = cursor.reserve(self, words, || true)?;
        cursor.commit(words);
        cursor.close(self);
        Some(start..start + words)
    }
}

/// Allocates in one chunk's holes at a time.
#[derive(Default)]
pub struct HoleCursor {
    chunk: Option<usize>,
    /// Where the part of the present hole that is allocated, but not yet noted as taken, begins.
    start: usize,
    top: usize,
    end: usize,
}

impl HoleCursor {
    /// Where an object would go. It takes the room only with [`HoleCursor::commit`].
    /// `may_open` is asked before each new chunk.
    #[inline(always)]
    pub fn reserve(&mut self, holes: &Holes, words: usize, may_open: impl FnOnce() -> bool) -> Option<usize> {
        if self.has_room(words) { Some(self.top) } else { self.advance(holes, words, may_open) }
    }

    #[inline(always)]
    pub fn has_room(&self, words: usize) -> bool {
        self.top + words <= self.end
    }

    #[inline(always)]
    pub fn commit(&mut self, words: usize) {
        self.top += words;
    }

    #[inline(never)]
    fn advance(&mut self, holes: &Holes, words: usize, may_open: impl FnOnce() -> bool) -> Option<usize> {
        if self.open_hole(holes, self.end, words) {
            return Some(self.top);
        }
        self.close(holes);
        // The tightest class that fits leaves the roomy chunks to big objects.
        let least = CLASSES.partition_point(|&size| size < words);
        let chunk = may_open().then(|| holes.chunks.lock()[least..].iter_mut().find_map(Vec::pop))??;
        self.chunk = Some(chunk);
        self.open_hole(holes, chunk * CHUNK, words).then_some(self.top)
    }

    fn open_hole(&mut self, holes: &Holes, from: usize, words: usize) -> bool {
        let Some(chunk_end) = self.chunk.map(|chunk| (chunk + 1) * CHUNK) else { return false };
        holes.taken.set_range(self.start..self.top);
        self.start = self.top;
        let Some(start) = holes.taken.find_zeros(from..chunk_end, words) else { return false };
        (self.start, self.top, self.end) = (start, start, holes.taken.next_one(start..chunk_end));
        true
    }

    /// Lists the chunk again, with what is left of its holes.
    pub fn close(&mut self, holes: &Holes) {
        let HoleCursor { chunk, start, top, .. } = std::mem::take(self);
        if let Some(chunk) = chunk {
            holes.taken.set_range(start..top);
            holes.list(chunk);
        }
    }
}

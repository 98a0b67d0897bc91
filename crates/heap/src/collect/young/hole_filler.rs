//! One worker's promotion into the holes that a concurrent sweep left, or else to the top.

use super::buffer::{CopyBuffer, OVERRUN};
use super::promoter::{Place, Promoter};
use crate::object::view::Object;
use crate::space::Memory;
use crate::space::holes::{HoleCursor, Holes};

/// Each group of sizes has a cursor, so that a big object does not make the small ones skip their holes.
const GROUP_LIMITS: [usize; 3] = [3, 8, 64];

pub struct HoleFiller<'a> {
    memory: &'a Memory,
    holes: &'a Holes,
    /// The most that the old generation may hold.
    limit: usize,
    /// A place's cursor is its group plus one, or 0 for the buffer.
    buffer: CopyBuffer<'a>,
    cursors: [HoleCursor; GROUP_LIMITS.len() + 1],
    uncharged: usize,
    /// No hole was found for this many words.
    refused: usize,
    promoted: Vec<u32>,
}

impl<'a> HoleFiller<'a> {
    pub fn new(memory: &'a Memory, holes: &'a Holes, limit: usize) -> Self {
        HoleFiller {
            memory,
            holes,
            limit,
            buffer: CopyBuffer::new(&memory.old, limit),
            cursors: Default::default(),
            uncharged: 0,
            refused: usize::MAX,
            promoted: Vec::new(),
        }
    }

    #[inline(always)]
    fn reserve_hole(&mut self, words: usize) -> Option<Place> {
        if words >= self.refused {
            return None;
        }
        let may_open = || {
            self.memory.old.charge_regardless(std::mem::take(&mut self.uncharged));
            self.memory.old.used() < self.limit
        };
        let group = GROUP_LIMITS.iter().filter(|&&limit| words > limit).count();
        let cursor = &mut self.cursors[group];
        let Some(position) = cursor.reserve(self.holes, words, may_open) else {
            self.refused = words;
            return None;
        };
        Some(Place { position, has_overrun: cursor.has_room(words + OVERRUN), cursor: group as u8 + 1 })
    }

    /// Returns all that was promoted. Start bits are set only now, or a worker that scans a card could meet
    /// a half-made copy.
    pub fn finish(self) -> Vec<u32> {
        self.promoted.iter().for_each(|&start| self.memory.old_starts.set::<false>(start as usize));
        self.promoted
    }
}

impl Promoter for HoleFiller<'_> {
    #[inline(always)]
    fn reserve(&mut self, words: usize) -> Option<Place> {
        self.reserve_hole(words).or_else(|| self.buffer.reserve(self.memory, words).map(Place::in_buffer))
    }

    #[inline(always)]
    fn commit(&mut self, place: Place, words: usize, _: &Object<'_>) {
        match place.cursor.checked_sub(1) {
            Some(group) => {
                self.cursors[usize::from(group)].commit(words);
                self.uncharged += words;
            }
            None => self.buffer.commit(words),
        }
        self.promoted.push(place.position as u32);
    }

    fn retire(&mut self) {
        self.buffer.retire(self.memory);
        self.cursors.iter_mut().for_each(|cursor| cursor.close(self.holes));
        self.memory.old.charge_regardless(std::mem::take(&mut self.uncharged));
    }

    fn absorb(&mut self, helper: Self) {
        self.promoted.extend(helper.promoted);
    }
}

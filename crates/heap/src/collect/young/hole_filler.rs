//! One worker's promotion into the holes that a concurrent cycle left.

use crate::space::bump::BumpSpace;
use crate::space::holes::{HoleCursor, Holes};

/// Each group of sizes has a cursor, so that a big object does not make the small ones skip their holes.
const GROUP_LIMITS: [usize; 3] = [3, 8, 64];

pub struct HoleFiller<'a> {
    holes: &'a Holes,
    old: &'a BumpSpace,
    /// The most that the old generation may hold.
    limit: usize,
    cursors: [HoleCursor; GROUP_LIMITS.len() + 1],
    uncharged: usize,
    /// No hole was found for this many words.
    refused: usize,
    /// Everything that this worker promoted, into holes or not. Start bits are set only when the scavenge
    /// ends, or a worker that scans a card could meet a half-made copy.
    pub promoted: Vec<u32>,
}

#[inline(always)]
fn group(words: usize) -> usize {
    GROUP_LIMITS.iter().filter(|&&limit| words > limit).count()
}

impl<'a> HoleFiller<'a> {
    pub fn new(holes: &'a Holes, old: &'a BumpSpace, limit: usize) -> Self {
        HoleFiller {
            holes,
            old,
            limit,
            cursors: Default::default(),
            uncharged: 0,
            refused: usize::MAX,
            promoted: Vec::new(),
        }
    }

    /// Where an object would go. It takes the room only with [`HoleFiller::commit`].
    #[inline(always)]
    pub fn reserve(&mut self, words: usize) -> Option<usize> {
        if words >= self.refused {
            return None;
        }
        let may_open = || {
            self.old.charge_regardless(std::mem::take(&mut self.uncharged));
            self.old.used() < self.limit
        };
        let position = self.cursors[group(words)].reserve(self.holes, words, may_open);
        if position.is_none() {
            self.refused = words;
        }
        position
    }

    #[inline(always)]
    pub fn commit(&mut self, words: usize) {
        self.cursors[group(words)].commit(words);
        self.uncharged += words;
    }

    pub fn retire(&mut self) {
        self.cursors.iter_mut().for_each(|cursor| cursor.close(self.holes));
        self.old.charge_regardless(std::mem::take(&mut self.uncharged));
    }
}

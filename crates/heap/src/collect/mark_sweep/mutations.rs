//! What changed in the old generation behind the concurrent marker's back.

use crate::object::reference::RawRef;

const CARDS_PER_SET: usize = 256;
const SLICES_PER_SET: usize = 4;
const OBJECTS_PER_SET: usize = 1024;

/// A scavenge cleans the cards, so while a cycle marks, each one leaves here what it found.
#[derive(Default)]
pub struct Mutations {
    /// The positions of dirty cards in the old space.
    pub cards: Vec<usize>,
    /// The dirty slices of large arrays.
    pub slices: Vec<(RawRef, usize)>,
    pub promoted: Vec<u32>,
}

/// As much as one worker takes at a time.
pub enum MutationSet<'a> {
    Cards(&'a [usize]),
    Slices(&'a [(RawRef, usize)]),
    Promoted(&'a [u32]),
}

impl Mutations {
    pub fn append(&mut self, mut more: Mutations) {
        self.cards.append(&mut more.cards);
        self.slices.append(&mut more.slices);
        self.promoted.append(&mut more.promoted);
    }

    pub fn sets(&mut self) -> Vec<MutationSet<'_>> {
        // The cards are a few sorted runs, which a stable sort only merges.
        self.cards.sort();
        self.cards.dedup();
        self.slices.sort_unstable();
        self.slices.dedup();
        let cards = self.cards.chunks(CARDS_PER_SET).map(MutationSet::Cards);
        let slices = self.slices.chunks(SLICES_PER_SET).map(MutationSet::Slices);
        cards.chain(slices).chain(self.promoted.chunks(OBJECTS_PER_SET).map(MutationSet::Promoted)).collect()
    }
}

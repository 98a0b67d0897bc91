//! Card table: finds old-to-young references without walking the old generation.
//!
//! Invariant: when a scavenge begins, every field outside the young spaces that holds a young reference
//! lies on a dirty card. If its holder is old, the card's region is dirty in the summary too. The verifier
//! checks both.
//! Ordering: relaxed stores suffice; the safepoint publishes them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::object::WORD;
use crate::object::view::Field;
use crate::sys::sync::AtomicU8;
use crate::sys::table::Table;

/// Small cards keep the scan short when stores are scattered, as in a hash table.
pub const CARD_SHIFT: u32 = 7;
pub const REGION_SHIFT: u32 = 15;
/// The words on a card.
pub const CARD: usize = (1 << CARD_SHIFT) / WORD;
/// The words under one summary byte.
pub const REGION: usize = (1 << REGION_SHIFT) / WORD;

pub struct CardTable {
    base: usize,
    cards: Table<AtomicU8>,
    summary: Table<AtomicU8>,
}

fn covering(positions: &Range<usize>, unit: usize) -> Range<usize> {
    positions.start / unit..positions.end.div_ceil(unit)
}

impl CardTable {
    /// Covers the positions below `end`.
    pub fn new(base: usize, end: usize) -> Option<Self> {
        Some(CardTable { base, cards: Table::new(end / CARD)?, summary: Table::new(end / REGION)? })
    }

    pub fn reservations(&self) -> [Range<usize>; 2] {
        [self.cards.reservation(), self.summary.reservation()]
    }

    /// The card and summary tables' addresses, biased so that a shifted heap address indexes them.
    pub fn biased(&self) -> (usize, usize) {
        let bias =
            |table: &[AtomicU8], shift: u32| (table.as_ptr() as usize).wrapping_sub(self.base >> shift);
        (bias(&self.cards, CARD_SHIFT), bias(&self.summary, REGION_SHIFT))
    }

    #[inline(always)]
    pub fn dirty(&self, field: Field) {
        let offset = field.address() - self.base;
        self.cards[offset >> CARD_SHIFT].store(1, Relaxed);
        // Workers share summary lines, so they write only when they must.
        let region = &self.summary[offset >> REGION_SHIFT];
        if region.load(Relaxed) == 0 {
            region.store(1, Relaxed);
        }
    }

    /// Whether a field's card is dirty, and whether its region is.
    pub fn state(&self, field: Field) -> (bool, bool) {
        let offset = field.address() - self.base;
        (
            self.cards[offset >> CARD_SHIFT].load(Relaxed) != 0,
            self.summary[offset >> REGION_SHIFT].load(Relaxed) != 0,
        )
    }

    pub fn has_dirty_region(&self, positions: Range<usize>) -> bool {
        self.summary[covering(&positions, REGION)].iter().any(|region| region.load(Relaxed) != 0)
    }

    /// Cleans the summary over a range, visiting the position of each region that was dirty.
    pub fn drain_regions(&self, positions: Range<usize>, mut visit: impl FnMut(usize)) {
        self.summary.drain(covering(&positions, REGION), |region| visit(region * REGION));
    }

    /// Cleans the cards over a range, visiting the position of each that was dirty.
    #[inline(always)]
    pub fn drain_cards(&self, positions: Range<usize>, mut visit: impl FnMut(usize)) {
        self.cards.drain(
            covering(&positions, CARD),
            #[inline(always)]
            |card| visit(card * CARD),
        );
    }

    /// Cleans the cards over a range, but not the summary.
    pub fn clean_cards(&self, positions: Range<usize>) {
        self.drain_cards(positions, |_| {});
    }
}

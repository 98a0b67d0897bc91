//! Decides when Parallel skips scavenges: eden then gets all the free room, and every collection is full.
//!
//! Where most young objects live just long enough to be promoted, as in a cache, a scavenge only copies what the
//! next full collection frees. Full collections alone are then no more frequent, and the scavenges' time is saved.

use std::time::Duration;

use crate::collect::young::Survival;
use crate::object::WORD;

/// What it takes to move a word of room from one generation to the other, in page faults.
const SECONDS_PER_MOVED_WORD: f64 = 0.5e-9 * WORD as f64;
/// Scavenges keep pauses short, so they stay unless they cost this many times more.
const MARGIN: f64 = 1.25;

/// A full collection that lack of room caused. Sizes are in words.
pub struct FullCollection {
    pub pause: Duration,
    /// What the young generation held, and how much of that lived.
    pub young: usize,
    pub survived: usize,
    pub freed_in_old: usize,
}

/// The scavenges since the last full collection.
#[derive(Default)]
struct Scavenges {
    seconds: f64,
    allocated: usize,
    survived: usize,
}

#[derive(Default)]
pub struct Skipping {
    pub is_on: bool,
    scavenges: Scavenges,
    /// The time that skipping would lately have saved.
    regret: f64,
    /// What a scavenge last took for each word that lived.
    seconds_per_survivor: f64,
}

impl Skipping {
    pub fn after_scavenge(&mut self, survival: &Survival) {
        self.scavenges.seconds += survival.duration.as_secs_f64();
        self.scavenges.allocated += survival.collected;
        self.scavenges.survived += survival.by_prior_age[0];
    }

    /// `room` is the free space of both generations, and `headroom` the old one's part of it between scavenges.
    pub fn after_full(&mut self, full: &FullCollection, room: usize, headroom: usize) {
        let (scavenges, pause) = (std::mem::take(&mut self.scavenges), full.pause.as_secs_f64());
        if self.is_on {
            // A smaller eden would have had at least these survivors to copy, and to promote.
            let each = self.seconds_per_survivor + pause / headroom.max(1) as f64;
            self.is_on = full.survived as f64 * each > pause;
        } else if scavenges.survived > 0 && full.freed_in_old > headroom / 4 {
            // Data that stays has to be copied once either way.
            let alone = pause * (scavenges.allocated + full.young) as f64 / room.max(1) as f64;
            self.regret = (self.regret + scavenges.seconds + pause - MARGIN * alone).max(0.0);
            self.seconds_per_survivor = scavenges.seconds / scavenges.survived as f64;
            self.is_on = self.regret > headroom as f64 * SECONDS_PER_MOVED_WORD;
        }
        if self.is_on {
            self.regret = 0.0;
        }
    }

    /// After a full collection that was asked for, which says nothing of how often they are needed.
    pub fn reset(&mut self) {
        *self = Skipping::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: usize = (1 << 20) / WORD;

    /// Scavenges of a 5 MB eden that take `ms` each, and then a full collection of 12 ms that leaves 20 MB free.
    fn cycle(skipping: &mut Skipping, scavenges: usize, ms: u64, survived: usize) {
        let mut survival =
            Survival { collected: 5 * MB, duration: Duration::from_millis(ms), ..Survival::default() };
        survival.by_prior_age[0] = survived;
        (0..scavenges).for_each(|_| skipping.after_scavenge(&survival));
        let young = if skipping.is_on { 20 * MB } else { 5 * MB };
        skipping.after_full(
            &FullCollection { pause: Duration::from_millis(12), young, survived, freed_in_old: 10 * MB },
            20 * MB,
            15 * MB,
        );
    }

    #[test]
    fn scavenges_are_skipped_while_they_promote_nearly_all() {
        let mut skipping = Skipping::default();
        cycle(&mut skipping, 3, 4, 5 * MB);
        assert!(skipping.is_on);
        cycle(&mut skipping, 0, 0, 13 * MB);
        assert!(skipping.is_on);
        cycle(&mut skipping, 0, 0, MB);
        assert!(!skipping.is_on);
    }

    #[test]
    fn scavenges_that_spare_full_collections_stay() {
        let mut skipping = Skipping::default();
        (0..100).for_each(|_| cycle(&mut skipping, 30, 1, MB / 2));
        assert!(!skipping.is_on);
    }
}

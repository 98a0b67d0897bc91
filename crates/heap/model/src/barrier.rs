//! The card barrier: a pause finds every store, though the barrier has no fence and threads share summary bytes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::sync::atomic::AtomicU32;
use loom::thread;

use crate::check;
use crate::mutator::safepoint::Safepoints;
use crate::object::WORD;
use crate::object::view::Field;
use crate::safepoints::Thread;
use crate::space::cards::{CARD, CardTable, REGION};

const FIELDS: usize = 2;
const TARGET: u32 = 7;

/// Old fields, each on a card of its own, under one summary byte.
struct Old {
    fields: [AtomicU32; FIELDS],
    cards: CardTable,
}

impl Old {
    fn new(values: [u32; FIELDS]) -> Arc<Old> {
        Arc::new(Old { fields: values.map(AtomicU32::new), cards: CardTable::new(0, REGION).unwrap() })
    }

    fn store(&self, index: usize, value: u32) {
        self.fields[index].store(value, Relaxed);
        if value != 0 {
            self.cards.dirty(Field(index * CARD * WORD));
        }
    }

    /// The fields on dirty cards, which are clean afterwards. The world is stopped.
    fn drain(&self) -> Vec<usize> {
        let mut dirty = Vec::new();
        self.cards.drain_regions(0..REGION, |_| {
            self.cards.drain_cards(0..FIELDS * CARD, |card| dirty.push(card / CARD))
        });
        dirty
    }

    fn holds_target(&self, mut fields: impl Iterator<Item = usize>) -> bool {
        fields.any(|index| self.fields[index].load(Relaxed) == TARGET)
    }
}

fn spawn(safepoints: &Arc<Safepoints>, old: &Arc<Old>, program: fn(&Thread, &Old)) -> thread::JoinHandle<()> {
    let (safepoints, old) = (Arc::clone(safepoints), Arc::clone(old));
    thread::spawn(move || program(&Thread::attach(&safepoints), &old))
}

#[test]
fn every_store_is_found_by_exactly_one_scavenge() {
    check(2, || {
        let (safepoints, old) = (Arc::new(Safepoints::new(false)), Old::new([0; FIELDS]));
        let main = Thread::attach(&safepoints);
        let others = [
            spawn(&safepoints, &old, |_, old| old.store(0, TARGET)),
            spawn(&safepoints, &old, |_, old| old.store(1, TARGET)),
        ];
        let mut found = main.stop_the_world(|| {
            let dirty = old.drain();
            assert!((0..FIELDS).all(|index| dirty.contains(&index) == old.holds_target(index..index + 1)));
            dirty
        });
        main.blocking(|| others.into_iter().for_each(|other| other.join().unwrap()));
        found.extend(main.stop_the_world(|| old.drain()));
        found.sort_unstable();
        assert_eq!(found, [0, 1]);
    });
}

/// The program moves the only reference from a field that the marker reads late to one that it read early.
#[test]
fn a_reference_that_moves_behind_the_marker_is_marked_by_the_remark() {
    check(4, || {
        let (safepoints, old) = (Arc::new(Safepoints::new(false)), Old::new([0, TARGET]));
        let marker = Thread::attach(&safepoints);
        let program = spawn(&safepoints, &old, |thread, old| {
            old.store(0, old.fields[1].load(Relaxed));
            thread.poll();
            old.store(1, 0);
        });
        let marked = old.holds_target(0..FIELDS);
        let from_scavenge = marker.stop_the_world(|| old.drain());
        let precleaned = old.holds_target(from_scavenge.into_iter());
        let remarked = marker.stop_the_world(|| old.holds_target(old.drain().into_iter()));
        assert!(marked || precleaned || remarked);
        marker.blocking(|| program.join().unwrap());
    });
}

//! The roots of a scavenge that the barriers remembered: dirty slots, and dirty cards or logged fields.

use std::ops::Range;

use crate::core::Core;
use crate::object::reference::RawRef;
use crate::object::view::Field;
use crate::roots::slots::{Slot, SlotKind};
use crate::space::Memory;
use crate::space::cards::{CARD, REGION};
use crate::space::field_log::{Book, FieldLog};

/// How many of each kind make one set, which one worker scans.
const SLOTS_PER_SET: usize = 512;
const CARDS_PER_SET: usize = 256;
const SLICES_PER_SET: usize = 8;

pub enum RememberedSet<'a> {
    Slots(&'a [Slot]),
    Cards(&'a [usize]),
    Slices(&'a [(RawRef, usize)]),
    Book(&'a Book),
}

#[derive(Default)]
pub struct Remembered {
    strong_slots: Vec<Slot>,
    pub weak_slots: Vec<Slot>,
    /// The positions of the old space's dirty cards.
    pub cards: Vec<usize>,
    /// The slices of old large arrays that lie in dirty regions.
    pub slices: Vec<(RawRef, usize)>,
    pub books: Vec<Book>,
}

impl Remembered {
    /// Lists what is dirty, and cleans all but the large arrays' cards and the logged fields' bits.
    pub fn gather(core: &Core) -> Remembered {
        let memory = &core.memory;
        let mut found = Remembered::default();
        core.slots.drain_dirty(|slot, kind, value| {
            if memory.is_young(value) {
                if kind == SlotKind::Weak { &mut found.weak_slots } else { &mut found.strong_slots }
                    .push(slot);
            }
        });
        if let Some(counted) = &memory.counted {
            // SAFETY: the barriers' notes are gathered only in a pause.
            found.books = unsafe { counted.log.take_books() };
            found.books.iter_mut().for_each(|book| resolve_places(memory, &counted.log, book));
            return found;
        }
        memory.cards.drain_regions(memory.old.occupied(), |region| {
            memory
                .cards
                .drain_cards(region..memory.old.top().min(region + REGION), |card| found.cards.push(card));
        });
        memory.large.for_each_old(|array| {
            if array.has_references && memory.cards.has_dirty_region(array.positions()) {
                // SAFETY: the large space lists only arrays that exist.
                let view = unsafe { memory.object(array.object) };
                let dirty =
                    |&index: &usize| memory.cards.has_dirty_region(positions_of(memory, view.slice(index)));
                found.slices.extend((0..view.slice_count()).filter(dirty).map(|index| (array.object, index)));
            }
        });
        memory.cards.drain_regions(memory.large.occupied(), |_| {});
        found
    }

    /// Makes dirty again what was gathered.
    pub fn restore(&self, core: &Core) {
        let memory = &core.memory;
        self.strong_slots.iter().chain(&self.weak_slots).for_each(|&slot| core.slots.dirty(slot));
        let slice_ends = self.slices.iter().flat_map(|&(array, index)| {
            // SAFETY: nothing has been collected since the array was listed.
            let slice = unsafe { memory.object(array) }.slice(index);
            [slice.start, slice.end - 4]
        });
        for address in self.cards.iter().map(|&card| memory.address(card)).chain(slice_ends) {
            // SAFETY: only the field's address is used.
            memory.cards.dirty(unsafe { Field::at(address) });
        }
    }

    fn counts(&self) -> [usize; 4] {
        [
            self.strong_slots.len().div_ceil(SLOTS_PER_SET),
            self.cards.len().div_ceil(CARDS_PER_SET),
            self.slices.len().div_ceil(SLICES_PER_SET),
            self.books.len(),
        ]
    }

    pub fn sets(&self) -> usize {
        self.counts().iter().sum()
    }

    pub fn set(&self, index: usize) -> RememberedSet<'_> {
        fn part<T>(all: &[T], size: usize, index: usize) -> &[T] {
            &all[index * size..all.len().min((index + 1) * size)]
        }
        let [slots, cards, slices, _] = self.counts();
        if index < slots {
            RememberedSet::Slots(part(&self.strong_slots, SLOTS_PER_SET, index))
        } else if index < slots + cards {
            RememberedSet::Cards(part(&self.cards, CARDS_PER_SET, index - slots))
        } else if index < slots + cards + slices {
            RememberedSet::Slices(part(&self.slices, SLICES_PER_SET, index - slots - cards))
        } else {
            RememberedSet::Book(&self.books[index - slots - cards - slices])
        }
    }
}

/// Adds to a book's fields those of its places that hold a reference now.
fn resolve_places(memory: &Memory, log: &FieldLog, Book { places, fields, .. }: &mut Book) {
    places.sort_unstable();
    let mut cards: Vec<_> =
        places.iter().map(|place| memory.position(place.address()) / CARD * CARD).collect();
    cards.dedup();
    memory.for_each_on_cards(&cards, |object, within| {
        // SAFETY: the start bitmap marks exactly the old space's objects.
        unsafe { memory.object(object) }.for_each_field_within(within, |field| {
            fields.extend(places.binary_search(&field).map(|_| field))
        });
    });
    places.iter().for_each(|&place| log.forget(place));
}

/// The positions that hold a range of addresses.
pub fn positions_of(memory: &Memory, addresses: Range<usize>) -> Range<usize> {
    memory.position(addresses.start)..memory.position(addresses.end - 1) + 1
}

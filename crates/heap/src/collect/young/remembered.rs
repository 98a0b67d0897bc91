//! The roots of a scavenge that the barriers remembered: dirty slots and dirty cards.

use std::ops::Range;

use crate::core::Core;
use crate::object::reference::RawRef;
use crate::object::shape_table::Scan;
use crate::object::view::Field;
use crate::roots::slots::{Slot, SlotKind};
use crate::space::Memory;
use crate::space::cards::{CARD, REGION};
use crate::sys::cpu::prefetch;

/// How many of each kind make one set, which one worker scans.
const SLOTS_PER_SET: usize = 512;
const REGIONS_PER_SET: usize = 8;
const SLICES_PER_SET: usize = 8;
/// How many cards ahead of the scan their memory is fetched.
const LOOKAHEAD: usize = 6;

pub enum RememberedSet<'a> {
    Slots(&'a [Slot]),
    Regions(&'a [usize]),
    Slices(&'a [(RawRef, usize)]),
}

#[derive(Default)]
pub struct Remembered {
    strong_slots: Vec<Slot>,
    pub weak_slots: Vec<Slot>,
    /// The dirty regions of the old space.
    regions: Vec<usize>,
    /// The slices of old large arrays that lie in dirty regions.
    slices: Vec<(RawRef, usize)>,
    /// Objects from here up are being promoted, and are scanned as they are copied.
    old_top: usize,
}

impl Remembered {
    /// Lists what is dirty, and cleans the slots' flags and the cards' summary.
    pub fn gather(core: &Core) -> Remembered {
        let memory = &core.memory;
        let mut found = Remembered { old_top: memory.old.top(), ..Remembered::default() };
        core.slots.drain_dirty(|slot, kind, value| {
            if memory.is_young(value) {
                if kind == SlotKind::Weak { &mut found.weak_slots } else { &mut found.strong_slots }
                    .push(slot);
            }
        });
        memory.cards.drain_regions(memory.old.occupied(), |region| found.regions.push(region));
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

    fn counts(&self) -> [usize; 3] {
        [
            self.strong_slots.len().div_ceil(SLOTS_PER_SET),
            self.regions.len().div_ceil(REGIONS_PER_SET),
            self.slices.len().div_ceil(SLICES_PER_SET),
        ]
    }

    pub fn sets(&self) -> usize {
        self.counts().iter().sum()
    }

    pub fn set(&self, index: usize) -> RememberedSet<'_> {
        fn part<T>(all: &[T], size: usize, index: usize) -> &[T] {
            &all[index * size..all.len().min((index + 1) * size)]
        }
        let [slots, regions, _] = self.counts();
        if index < slots {
            RememberedSet::Slots(part(&self.strong_slots, SLOTS_PER_SET, index))
        } else if index < slots + regions {
            RememberedSet::Regions(part(&self.regions, REGIONS_PER_SET, index - slots))
        } else {
            RememberedSet::Slices(part(&self.slices, SLICES_PER_SET, index - slots - regions))
        }
    }

    /// Cleans the cards of some regions, visiting every field on those that were dirty.
    /// `cards` is scratch space.
    #[inline(always)]
    pub fn scan_regions(
        &self,
        memory: &Memory,
        regions: &[usize],
        cards: &mut Vec<usize>,
        mut visit: impl FnMut(Field),
    ) {
        cards.clear();
        for &region in regions {
            memory.cards.drain_cards(region..self.old_top.min(region + REGION), |card| cards.push(card));
        }
        let fetch = |card: usize| {
            [card - CARD / 2, card, card + CARD / 2]
                .into_iter()
                .for_each(|at| prefetch(memory.address(at) as *const u8));
        };
        cards.iter().take(LOOKAHEAD).copied().for_each(fetch);

        // The last object that starts before `searched`. Remembering it keeps long arrays from being
        // searched again for each card.
        let (mut searched, mut last_start) = (memory.old.start, None);
        let mut index = 0;
        while let Some(&first) = cards.get(index) {
            let mut end = first;
            while cards.get(index) == Some(&end) {
                cards.get(index + LOOKAHEAD).into_iter().copied().for_each(fetch);
                end += CARD;
                index += 1;
            }
            let dirty = memory.addresses(first..end);
            last_start = memory.old_starts.last_one(searched..first).or(last_start);
            for start in last_start.into_iter().chain(memory.old_starts.ones(first..end)) {
                // SAFETY: the start bitmap marks exactly the old space's objects.
                let object = unsafe { memory.object(RawRef::at(start)) };
                if object.entry.scan == Scan::Array {
                    object.elements(dirty.clone()).for_each(&mut visit);
                } else {
                    object.for_each_field(|field| {
                        if dirty.contains(&field.address()) {
                            visit(field);
                        }
                    });
                }
                last_start = Some(start);
            }
            searched = end;
        }
    }
}

/// The positions that hold a range of addresses.
pub fn positions_of(memory: &Memory, addresses: Range<usize>) -> Range<usize> {
    memory.position(addresses.start)..memory.position(addresses.end - 1) + 1
}

//! Empties sparse regions, a few in each pause.
//!
//! The collector's thread chooses them, and then scans the old generation for what refers into them. Scavenges
//! add the references that are stored meanwhile, which they see anyway as increments. What is noted is a card,
//! not a field: its object may be freed and its place reused, but a card is read through the start bitmap.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::counter::Counter;
use super::filler::RegionFiller;
use super::walk::{Piece, Walk};
use crate::collect::young::Promoter;
use crate::core::Core;
use crate::event::Reclaimed;
use crate::object::WORD;
use crate::object::header::{HASHED_IN_PLACE, destination, forwarding_to, with_stored_hash};
use crate::object::reference::RawRef;
use crate::object::view::Field;
use crate::raw::Pause;
use crate::space::cards::CARD;
use crate::space::regions::{RegionState, Regions, positions};
use crate::space::supply::{HALF_FREE, SPARSE, Supply};
use crate::space::{CHUNK, Counted, Memory};

/// Fewer regions do not repay a scan.
const LEAST_REGIONS: usize = 16;
/// A region that more cards refer into would take too much of a pause, and stays.
const MOST_CARDS: usize = 8192;
/// The share of the pause goal after which no further region is begun.
const DEADLINE: f64 = 0.7;

pub struct Compaction {
    /// The emptiest last.
    chosen: Vec<usize>,
    /// For each chosen region: the cards that may refer into it.
    cards: FxHashMap<usize, Vec<u32>>,
    unscanned: Walk,
    /// Objects that only the embedder's code can scan, which must not race with the program.
    traced: Vec<RawRef>,
}

impl Compaction {
    /// Begins one if holes waste much, or leave big objects no room. An `eager` one waits for neither.
    pub fn begin(core: &Core, counted: &Counted, supply: &Supply, eager: bool) -> Option<Compaction> {
        let (old, regions, stressed) = (&core.memory.old, &counted.regions, core.config.stress_interval != 0);
        let is_wasteful = supply.partial_from(SPARSE).count() * CHUNK > old.capacity() / 3;
        if !(eager || stressed || is_wasteful || supply.lacks_empty_regions()) {
            return None;
        }
        // The cards' memory grows with what is to move.
        let mut allowance = (old.used() / 8).max(LEAST_REGIONS * CHUNK);
        let mut chosen: Vec<_> = supply
            .partial_from(if stressed { 1 } else { HALF_FREE })
            .filter(|&region| regions.can_be_walked(region))
            .take_while(|&region| {
                allowance.checked_sub(regions.occupied(region)).inspect(|&left| allowance = left).is_some()
            })
            .collect();
        if chosen.len() < if stressed { 1 } else { LEAST_REGIONS } {
            return None;
        }
        chosen.reverse();
        chosen.iter().for_each(|&region| regions.set_state(region, RegionState::Chosen));
        let cards = chosen.iter().map(|&region| (region, Vec::new())).collect();
        Some(Compaction {
            chosen,
            cards,
            unscanned: Walk::new(core, counted, |array| array.has_references),
            traced: Vec::new(),
        })
    }

    pub fn cancel(&mut self, regions: &Regions) {
        self.chosen.drain(..).for_each(|region| regions.set_state(region, RegionState::Settled));
    }

    pub fn is_scanned(&self) -> bool {
        self.unscanned.is_done()
    }

    pub fn is_done(&self) -> bool {
        self.chosen.is_empty()
    }

    /// Notes a field if it refers into a chosen region.
    #[inline(always)]
    pub fn note(&mut self, memory: &Memory, regions: &Regions, field: Field) {
        let region = field.get().position() / CHUNK;
        if regions.is(region, RegionState::Chosen)
            && let Some(cards) = self.cards.get_mut(&region)
        {
            let card = card_of(memory, field);
            if cards.len() <= MOST_CARDS && cards.last() != Some(&card) {
                cards.push(card);
            }
        }
    }

    /// Scans a little, or returns false if nothing is left.
    pub fn scan_step(&mut self, memory: &Memory, counted: &Counted) -> bool {
        // SAFETY: the walk gives only complete objects, and this thread alone frees them.
        let view = |object| unsafe { memory.object(object) };
        match self.unscanned.next(memory, counted) {
            Some(Piece::Region(region)) => {
                for object in memory.old_starts.ones(positions(region..region + 1)).map(RawRef::at) {
                    if view(object).is_traced() {
                        self.traced.push(object);
                    } else {
                        view(object).for_each_field(|field| self.note(memory, &counted.regions, field));
                    }
                }
            }
            Some(Piece::Slice(array, index)) => {
                view(array).for_each_occupied(view(array).slice(index), |field| {
                    self.note(memory, &counted.regions, field)
                });
            }
            Some(Piece::Array(_)) => {}
            None => return false,
        }
        true
    }

    /// Evacuates at least one region, and as many as the pause has time for. A scavenge has just ended.
    pub fn evacuate(
        &mut self,
        pause: &Pause<'_>,
        counted: &Counted,
        filler: &mut RegionFiller<'_>,
        counter: &mut Counter,
    ) {
        let (core, regions) = (pause.heap().core(), &counted.regions);
        let memory = &core.memory;
        for object in std::mem::take(&mut self.traced)
            .into_iter()
            .filter(|object| memory.old_starts.get(object.position()))
        {
            // SAFETY: an object starts there, be it the one that the scan met or a later one.
            unsafe { memory.object(object) }.for_each_field(|field| self.note(memory, regions, field));
        }

        let forward = |value: RawRef| {
            if !regions.is(value.position() / CHUNK, RegionState::Chosen) {
                return value;
            }
            // SAFETY: the value is an object, and what it left behind stays until the end of the pause.
            let word = unsafe { memory.first_word(value) }.load(Relaxed);
            destination(value, word).unwrap_or(value)
        };
        let deadline = pause.requested() + core.config.pause_goal().mul_f64(DEADLINE);
        let (mut visited, mut vacated, mut has_room) = (Vec::new(), Vec::new(), true);
        while let Some(region) = self.chosen.pop() {
            visited.push(region);
            let mut cards = self.cards.remove(&region).filter(|cards| cards.len() <= MOST_CARDS);
            if let Some(cards) = &mut cards {
                let objects: Vec<_> =
                    memory.old_starts.ones(positions(region..region + 1)).map(RawRef::at).collect();
                has_room = objects.into_iter().all(|object| {
                    let Some((copy, words)) = relocate(memory, counted, filler, object) else { return false };
                    vacated.push(object.position()..object.position() + words);
                    // SAFETY: the copy is complete.
                    unsafe { memory.object(copy) }.for_each_field(|field| {
                        cards.extend(
                            (field.get().position() / CHUNK == region).then(|| card_of(memory, field)),
                        );
                        self.note(memory, regions, field);
                    });
                    true
                });
                update_cards(memory, cards, forward);
            }
            if !has_room || std::time::Instant::now() > deadline {
                break;
            }
        }

        pause.roots().roots.into_iter().for_each(|(root, value)| root.set(forward(value)));
        core.slots
            .values()
            .iter()
            .for_each(|slot| slot.store(forward(RawRef(slot.load(Relaxed))).0, Relaxed));
        counter.forward(forward);
        let words: usize = vacated.iter().map(|words| words.len()).sum();
        for words in vacated {
            if core.config.stress_interval != 0 {
                // SAFETY: every reference to the object has been updated.
                unsafe { memory.poison(words.clone()) };
            }
            regions.vacate(words);
        }
        visited.into_iter().for_each(|region| regions.set_state(region, RegionState::Settled));
        memory.old.refund(words);
        core.statistics
            .lock()
            .add_reclaimed(Reclaimed { evacuated: (words * WORD) as u64, ..Reclaimed::default() });
        if !has_room {
            self.cancel(regions);
        }
    }
}

#[inline(always)]
fn card_of(memory: &Memory, field: Field) -> u32 {
    (memory.position(field.address()) / CARD) as u32
}

/// Copies an object with its count, and leaves a forwarding word. Returns the copy and the original's size.
fn relocate(
    memory: &Memory,
    Counted { counts, .. }: &Counted,
    filler: &mut RegionFiller<'_>,
    object: RawRef,
) -> Option<(RawRef, usize)> {
    // SAFETY: the start bitmap marks exactly the old space's objects.
    let original = unsafe { memory.object(object) };
    let (words, grows) = (original.words(), original.header & HASHED_IN_PLACE != 0);
    let place = filler.reserve(words + usize::from(grows))?;
    filler.commit(place, words + usize::from(grows), &original);
    let (copy, to) = (RawRef::at(place.position), memory.address(place.position) as *mut u64);
    // SAFETY: the place was free, and has room for the object and its hash.
    unsafe {
        (original.address as *const u64).copy_to_nonoverlapping(to, words);
        if grows {
            to.add(words).write(u64::from(memory.hash_in_place(object)));
            to.cast::<u32>().write(with_stored_hash(original.header));
        }
        memory.first_word(object).store(forwarding_to(copy), Relaxed);
    }
    memory.old_starts.unset_range(object.position()..object.position() + 1);
    counts.set(copy, counts.get(object));
    counts.set(object, 0);
    Some((copy, words))
}

fn update_cards(memory: &Memory, cards: &[u32], forward: impl Fn(RawRef) -> RawRef) {
    let mut cards: Vec<_> = cards.iter().map(|&card| card as usize * CARD).collect();
    cards.sort_unstable();
    cards.dedup();
    let (small, large) = cards.split_at(cards.partition_point(|&card| card < memory.large.start));
    let update = |object, within: &std::ops::Range<usize>| {
        // SAFETY: the start bitmap and the large space give only objects.
        unsafe { memory.object(object) }
            .for_each_field_within(within, |field| field.set(forward(field.get())));
    };
    memory.for_each_on_cards(small, update);
    for &card in large {
        memory
            .large
            .old_array_at(card)
            .inspect(|array| update(array.object, &memory.addresses(card..card + CARD)));
    }
}

//! Reserves a heap's addresses and side tables.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::task::Waker;

use super::bitmap::Bitmap;
use super::bump::BumpSpace;
use super::cards::CardTable;
use super::counts::Counts;
use super::field_log::FieldLog;
use super::holes::Holes;
use super::large::LargeSpace;
use super::regions::Regions;
use super::{Counted, HUGE_PAGE, Memory};
use crate::config::{Collector, Config};
use crate::object::WORD;
use crate::object::shape_table::ShapeTable;
use crate::sizing::geometry::{ADDRESSABLE_WORDS, Geometry};
use crate::sys::mapping::{HUGE_PAGE_BYTES, Mapping};

impl Memory {
    /// Returns `None` if the system refuses the addresses. `collector` wakes the thread that runs cycles.
    pub fn reserve(config: &Config, geometry: &Geometry, collector: Waker) -> Option<Memory> {
        // Whole huge pages keep the spaces' ends from sharing one. The last lets a copy overrun its object.
        let [old, large, eden, survivor] = geometry.ranges().map(|words| words.next_multiple_of(HUGE_PAGE));
        let words = old + large + eden + 2 * survivor + HUGE_PAGE;
        let (mapping, base) = if config.zero_base { (map_low(words)?, 0) } else { map_anywhere(words)? };

        let old_start = (mapping.start() - base).next_multiple_of(HUGE_PAGE_BYTES) / WORD;
        let large_start = old_start + old;
        let eden_start = large_start + large;
        let survivor_at = |index: usize| {
            let start = eden_start + eden + index * survivor;
            BumpSpace::new(start..start + survivor, geometry.max_survivor)
        };
        let sweeps = config.collector == Collector::ConcurrentMarkSweep;
        let counted = match config.collector {
            Collector::Regional => Some(Counted {
                regions: Regions::new(large_start, old_start + words)?,
                counts: Counts::new(eden_start)?,
                log: FieldLog::new(base, eden_start, geometry.field_log_budget, collector)?,
                least_committed: geometry.initial_size,
            }),
            _ => None,
        };
        let memory = Memory {
            base,
            remembered_from: AtomicU32::new(if counted.is_some() { 0 } else { large_start as u32 }),
            counted,
            holes: if sweeps { Some(Holes::new(large_start)?) } else { None },
            shapes: ShapeTable::new(geometry.shapes)?,
            old: BumpSpace::new(old_start..large_start, geometry.max_old),
            large: LargeSpace::new(large_start..eden_start)?,
            eden: BumpSpace::new(eden_start..eden_start + eden, geometry.max_eden),
            survivors: [survivor_at(0), survivor_at(1)],
            occupied_survivor: AtomicUsize::new(0),
            cards: CardTable::new(base, eden_start)?,
            old_starts: Bitmap::new(large_start)?,
            overflowed: AtomicBool::new(false),
            young_salt: AtomicU32::new(1),
            mapping,
        };
        if config.huge_pages {
            // A small program stays within each space's first small pages, and so stays small.
            let spaces = memory.bump_spaces().map(|space| space.start..space.end);
            for range in spaces.into_iter().chain(std::iter::once(large_start..eden_start)) {
                memory.mapping.prefer_huge_pages(memory.addresses(range.start + HUGE_PAGE..range.end));
            }
        }
        Some(memory)
    }
}

/// Maps as low as is free, so that the side tables, which start at position 0, stay small.
fn map_low(words: usize) -> Option<Mapping> {
    std::iter::successors(Some(HUGE_PAGE), |start| Some(start * 2))
        .take_while(|start| start + words <= ADDRESSABLE_WORDS)
        .find_map(|start| Mapping::at(start * WORD, words * WORD))
}

/// Returns the mapping and a base below it, so that no object is at position 0.
fn map_anywhere(words: usize) -> Option<(Mapping, usize)> {
    let mapping = Mapping::new((words + HUGE_PAGE) * WORD)?;
    let base = mapping.start().next_multiple_of(HUGE_PAGE_BYTES) - HUGE_PAGE_BYTES;
    Some((mapping, base))
}

//! Mark-compact: collects both generations, and leaves what lives at the start of the old space.

mod compact;

mod plan;
pub mod tables;

use std::sync::atomic::Ordering::Relaxed;

use self::compact::Compactor;

use self::plan::{Census, Plan, chunk_spans};
use super::mark::{Marking, Outcome, Progress};
use super::references::SoftPolicy;
use super::timeline::Timeline;
use crate::config::Collector;
use crate::core::Core;
use crate::object::layout::Domain;
use crate::space::CHUNK;

use crate::raw::Pause;
use crate::space::Memory;
use crate::space::bitmap::BLOCK;
use crate::space::cards::REGION;

/// How one full collection is to run.
pub struct FullPlan {
    pub soft: SoftPolicy,
    /// The dead words that may stay to spare their neighbours a move, in thousandths of the live ones.
    pub waste_permille: usize,
}

/// Collects, and returns the domains that died and the young words that lived. The domains' slots are null, but
/// nothing of theirs is freed yet.
pub fn mark_compact(pause: &Pause<'_>, request: FullPlan, timeline: &mut Timeline) -> (Vec<Domain>, usize) {
    let core = pause.heap().core();
    let (memory, tables) = (&core.memory, &core.full_tables);
    let parallel = match core.config.collector {
        Collector::Serial | Collector::ParNew => false,
        Collector::Parallel => core.config.parallel_old,
        Collector::ConcurrentMarkSweep | Collector::Regional => true,
    };
    let marking = Marking::in_pause(pause, parallel, core.config.unload_domains, Vec::new());
    let Outcome { roots, dead_domains, .. } = marking.complete(Progress::new(core, request.soft), timeline);

    clean_cards(memory);
    let census = Census::take(memory, tables);
    let large_span = memory.large.occupied();
    let (large_old, large_young) = sweep_large(core, memory.old.max.saturating_sub(census.live_in_old()));
    let old_room = memory.old.max.saturating_sub(large_old);
    let waste =
        (census.live() * request.waste_permille / 1000).min(old_room.saturating_sub(census.live()) / 8);
    let plan = Plan::new(memory, tables, &census, old_room, waste);
    drop_dead_starts(core, plan.dense_end);
    timeline.end_phase("Plan");

    let compactor = Compactor::new(memory, tables, &plan);
    compactor.run(&core.workers, parallel);
    roots.into_iter().for_each(|(root, value)| root.set(compactor.new_position(value)));
    for (slot, _, value) in core.slots.occupied(core.slots.indexes()) {
        core.slots.field(slot).set(compactor.new_position(value));
    }
    timeline.end_phase("Compact");

    census.marked_chunks().for_each(|chunk| tables.marks.clear(chunk * CHUNK..(chunk + 1) * CHUNK));
    memory.large.arrays().iter().for_each(|array| tables.marks.unset(array.object.position()));
    let large_chunks = large_span.start / CHUNK..large_span.end.div_ceil(CHUNK);
    chunk_spans(memory).into_iter().chain([large_chunks]).for_each(|chunks| tables.clear_chunks(chunks));
    reset_spaces(core, &plan, large_old, large_young);
    timeline.end_phase("Reclaim");
    (dead_domains, census.live() - census.live_in_old())
}

/// No old-to-young reference will be left, or else no scavenge will run before the next full collection.
fn clean_cards(memory: &Memory) {
    memory
        .cards
        .drain_regions(memory.old.occupied(), |region| memory.cards.clean_cards(region..region + REGION));
    memory
        .cards
        .drain_regions(memory.large.occupied(), |region| memory.cards.clean_cards(region..region + REGION));
}

fn sweep_large(core: &Core, old_room: usize) -> (usize, usize) {
    core.memory.large.sweep_all(old_room, |array| {
        let lives = core.full_tables.marks.get(array.object.position());
        if !lives && core.config.stress_interval != 0 {
            // SAFETY: the array is dead.
            unsafe { core.memory.poison(array.positions()) };
        }
        lives
    })
}

/// Keeps the start bits of the live objects that stay, and clears the rest for the compactor to set.
fn drop_dead_starts(core: &Core, dense_end: usize) {
    let (old, starts) = (&core.memory.old, &core.memory.old_starts);
    starts.clear(dense_end..old.top());
    for block in old.start / BLOCK..dense_end.div_ceil(BLOCK) {
        starts.blocks[block].store(starts.block(block) & core.full_tables.marks.block(block), Relaxed);
    }
}

fn reset_spaces(core: &Core, plan: &Plan, large_old: usize, large_young: usize) {
    let memory = &core.memory;
    let [old, eden, survivors @ ..] = memory.bump_spaces();
    if core.config.stress_interval != 0 {
        for space in memory.bump_spaces() {
            let live_end = if std::ptr::eq(space, old) { plan.old_top } else { plan.eden_top };
            // SAFETY: everything that lives is now below those tops.
            unsafe { memory.poison(space.start.max(live_end)..space.top().max(live_end)) };
        }
    }
    old.reset(plan.old_top, large_old);
    eden.reset(plan.eden_top, large_young);
    survivors.into_iter().for_each(|survivor| survivor.reset(survivor.start, 0));
    memory.overflowed.store(eden.used() != 0, Relaxed);
    if eden.occupied().is_empty() {
        memory.change_young_salt();
    }
}

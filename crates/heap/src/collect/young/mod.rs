//! The scavenger: copies what lives in eden and the occupied survivor into the other survivor or the old space.
//!
//! Every field is visited exactly once, by one worker. An object is claimed by swapping a forwarding word
//! over its first word, before it is copied: other workers need only the copy's address.
//!
//! An object that fits nowhere stays where it is, intact. The scavenge still runs to its end, so every
//! reachable field is right when the full collection that must follow begins.

mod buffer;
mod copier;
mod hole_filler;
mod promoter;
mod remembered;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use self::buffer::OVERRUN;
use self::copier::Copier;
pub use self::hole_filler::HoleFiller;
pub use self::promoter::{Bumper, Place, Promoter};
pub use self::remembered::Remembered;
use super::references::{self, Reachability, SoftPolicy};
use super::timeline::Timeline;
use super::trace::trace;
use crate::object::reference::RawRef;
use crate::raw::Pause;
use crate::space::Memory;
use crate::space::bitmap::BLOCK;
use crate::space::field_log::Book;

/// How one scavenge is to run.
#[derive(Clone, Copy)]
pub struct ScavengePlan {
    pub threads: usize,
    pub tenuring_threshold: u32,
    /// The most words that the survivor and the old generation may hold afterwards.
    pub survivor_limit: usize,
    pub old_limit: usize,
    pub soft: SoftPolicy,
}

/// What a scavenge found alive, in words.
#[derive(Default)]
pub struct Survival {
    /// The young generation's use beforehand.
    pub collected: usize,
    /// The part of that which was not in large arrays.
    pub movable: usize,
    pub promoted: usize,
    /// What is in the survivor now, by age.
    pub ages: [usize; 16],
    /// What lived on, in the survivor or the old generation, by its age beforehand.
    pub by_prior_age: [usize; 16],
    /// The [weight](Book::weight) of what the barrier had logged.
    pub logged: usize,
    pub failed: bool,
    pub duration: Duration,
}

impl Survival {
    /// The first age at which the survivors, youngest first, add up to more than `words`.
    pub fn first_age_over(&self, words: usize) -> u32 {
        let mut total = 0;
        let within = self.ages.iter().take_while(|&&size| {
            total += size;
            total <= words
        });
        within.count() as u32
    }
}

/// What the workers of one scavenge share.
struct Scavenge<'a, P> {
    pause: &'a Pause<'a>,
    plan: &'a ScavengePlan,
    remembered: &'a Remembered,
    new_promoter: &'a (dyn Fn() -> P + Sync),
    failed: AtomicBool,
}

/// Returns what lived, and a retired promoter that has absorbed every worker's.
pub fn scavenge<P: Promoter>(
    pause: &Pause<'_>,
    plan: &ScavengePlan,
    remembered: &Remembered,
    new_promoter: &(dyn Fn() -> P + Sync),
    timeline: &mut Timeline,
) -> (Survival, P) {
    let (core, began) = (pause.heap().core(), Instant::now());
    let memory = &core.memory;
    let collected = memory.eden.used() + memory.survivor().used();
    let movable = memory.eden.occupied().len() + memory.survivor().occupied().len();
    // Promotion buffers are whole blocks, so that no two workers write one word of the start bitmap.
    memory.old.align_top(BLOCK);

    let scavenge = Scavenge { pause, plan, remembered, new_promoter, failed: AtomicBool::new(false) };
    let mut leader = Copier::new(&scavenge, Some(plan.soft));
    let root_sets = pause.root_sets() + remembered.sets();
    timeline.workers = trace(&core.workers, plan.threads, &mut leader, root_sets, || {
        Copier::new(&scavenge, Some(plan.soft))
    });
    timeline.end_phase("Copy");

    timeline.references = references::settle(core, &mut leader);
    for &slot in &remembered.weak_slots {
        let field = core.slots.field(slot);
        field.set(leader.survivor(field.get()).unwrap_or(RawRef::NULL));
        if memory.is_young(field.get()) {
            core.slots.dirty(slot);
        }
    }
    timeline.end_phase("References");

    let (survival, promoter) = leader.finish();
    let failed = scavenge.failed.load(Relaxed);
    reclaim(memory, failed, core.config.stress_interval != 0);
    timeline.end_phase("Reclaim");
    let logged = remembered.books.iter().map(Book::weight).sum();
    (Survival { collected, movable, logged, failed, duration: began.elapsed(), ..survival }, promoter)
}

fn reclaim(memory: &Memory, failed: bool, poison: bool) {
    memory.large.sweep_young(|array| {
        if array.has_references {
            memory.cards.clean_cards(array.positions());
        }
        if poison {
            // SAFETY: the array is dead.
            unsafe { memory.poison(array.positions()) };
        }
    });
    if failed {
        return;
    }
    for space in [&memory.eden, memory.survivor()] {
        if poison {
            // SAFETY: everything that lived there has been copied.
            unsafe { memory.poison(space.occupied()) };
        }
        space.reset(space.start, 0);
    }
    memory.swap_survivors();
    memory.change_young_salt();
}

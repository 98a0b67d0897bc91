//! Decides how big each space is, when objects are promoted and when a collection is full.
//!
//! Sizes are in words. The policy sets capacities only inside a pause.

mod adaptive;
mod average;
mod crowd;
mod cycle_trigger;
pub mod geometry;
pub mod pacing;
pub mod pager;
mod pause_goal;
mod residency;
mod skipping;

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use self::adaptive::Adaptive;
use self::average::Average;
use self::cycle_trigger::CycleTrigger;
use self::geometry::{Freedom, GRAIN, Geometry, round_down};
use self::pause_goal::PauseGoal;
pub use self::skipping::FullCollection;
use crate::collect::young::Survival;
use crate::config::{Collector, Config};
use crate::event::Trigger;
use crate::object::WORD;
use crate::space::Memory;

/// Full collections in a row that must pass the overhead limit before an allocation fails.
const OVERHEAD_STRIKES: u32 = 5;
/// The percentage of the excess that successive shrinks release.
const SHRINK_STEPS: [usize; 4] = [0, 10, 40, 100];
/// A burst of survival is taken to be half as big as the old generation, or as big as this.
const LEAST_BURST: usize = (2 << 20) / WORD;

pub struct Policy {
    config: Config,
    geometry: Geometry,
    adaptive: Option<Adaptive>,
    pause_goal: Option<PauseGoal>,
    cycles: CycleTrigger,
    pub tenuring_threshold: u32,
    promoted: Average,
    /// The share of eden that a scavenge copies.
    survival_rate: Average,
    free_ratios: (usize, usize),
    shrink_step: usize,
    /// A scavenge had to grow the old generation, so the next collection is full.
    grew_to_promote: bool,
    /// When the last full collection ended, and the pauses since.
    last_full: Instant,
    paused_since_full: Duration,
    overhead_strikes: u32,
    /// What was in use after the last collection.
    used_after: usize,
}

impl Policy {
    pub fn new(config: &Config, geometry: Geometry, memory: &Memory) -> Self {
        let mut policy = Policy {
            adaptive: (geometry.freedom != Freedom::Fixed).then(|| Adaptive::new(config, geometry.clone())),
            pause_goal: memory.counted.as_ref().map(|_| PauseGoal::new(config.pause_goal(), &geometry)),
            tenuring_threshold: config.max_tenuring_threshold,
            cycles: CycleTrigger::default(),
            promoted: Average::default(),
            survival_rate: Average::default(),
            free_ratios: (0, 100),
            shrink_step: 0,
            grew_to_promote: false,
            last_full: Instant::now(),
            paused_since_full: Duration::ZERO,
            overhead_strikes: 0,
            used_after: 0,
            config: config.clone(),
            geometry,
        };
        policy.set_free_ratios(config.min_free_ratio.unwrap_or(0), config.max_free_ratio.unwrap_or(100));
        let young = policy.adaptive.as_ref().map_or(policy.geometry.initial_young, Adaptive::young_target);
        policy.set_young(memory, young);
        memory.old.set_capacity(policy.geometry.initial_size.saturating_sub(young));
        policy.pause_goal.iter().for_each(|goal| policy.set_young(memory, goal.young));
        policy
    }

    pub fn set_free_ratios(&mut self, min: u32, max: u32) {
        self.free_ratios = (min.min(99) as usize, max.clamp(min.min(99), 100) as usize);
    }

    pub fn max_capacity(&self) -> usize {
        // Only a survivor of a fixed size is lost to the program. The others shrink to almost nothing.
        let is_fixed = self.adaptive.is_none() && self.pause_goal.is_none();
        self.geometry.max_size - if is_fixed { self.geometry.max_survivor } else { 0 }
    }

    /// The most that the old generation can hold beside the young one as it is now.
    pub fn old_limit(&self, memory: &Memory) -> usize {
        let young =
            memory.eden.capacity() + memory.survivor().capacity() + memory.empty_survivor().capacity();
        self.geometry.max_size.saturating_sub(young).min(self.geometry.max_old)
    }

    /// What the next scavenge is expected to leave in the survivor, and to promote.
    pub fn expected_survival(&self, memory: &Memory) -> (usize, usize) {
        // Survival grows with eden, so it is kept as a share of eden.
        let of_eden = |share: &Average| (share.padded().min(1.0) * memory.eden.capacity() as f64) as usize;
        if self.adaptive.as_ref().is_some_and(Adaptive::skips_scavenges) {
            return (0, 0);
        }
        let surviving = of_eden(&self.survival_rate) + memory.survivor().used();
        let kept = surviving.min(memory.empty_survivor().capacity());
        (kept, surviving.min(self.old_limit(memory).saturating_sub(memory.old.used())))
    }

    /// Where all that survives is promoted: what the next scavenge is likely to promote, and what it may in a burst.
    pub fn promotion_to_prepare(&self, memory: &Memory) -> (usize, usize) {
        let (eden, old) = (memory.eden.capacity(), memory.old.used());
        // What a program makes first tends to stay.
        let likely = if old == 0 { eden } else { self.expected_survival(memory).1 };
        let burst = eden.min((old / 2).max(LEAST_BURST));
        let room = self.old_limit(memory).saturating_sub(old);
        (likely.min(room), likely.max(burst).min(room))
    }

    /// Whether a scavenge is likely to find room for what it promotes.
    pub fn can_scavenge(&self, memory: &Memory) -> bool {
        let young = memory.eden.used() + memory.survivor().used();
        let (limit, expected) = match &self.adaptive {
            Some(adaptive) if adaptive.skips_scavenges() => return false,
            Some(adaptive) => (memory.old.capacity(), adaptive.expected_promotion(young)),
            None => (self.old_limit(memory), young.min(self.promoted.padded() as usize)),
        };
        !memory.overflowed.load(Relaxed) && !self.grew_to_promote && memory.old.used() + expected <= limit
    }

    /// Whether the old generation is likely to take what a scavenge of a full eden promotes.
    pub fn has_room_to_promote(&self, memory: &Memory) -> bool {
        let young = memory.eden.capacity() + memory.survivor().used();
        memory.old.used() + young.min(self.promoted.padded() as usize) <= self.old_limit(memory)
    }

    /// Whether half of what the last full collection left free has been allocated.
    pub fn has_used_half_of_free(&self, memory: &Memory) -> bool {
        2 * (memory.eden.used() + memory.old.used()) >= self.used_after + self.max_capacity()
    }

    /// How long, in milliseconds, an unread soft referent stays.
    pub fn soft_lifetime(&self) -> i64 {
        let free_mb = (self.max_capacity().saturating_sub(self.used_after) * WORD) >> 20;
        i64::try_from((free_mb as u64).saturating_mul(self.config.soft_ref_ms_per_mb)).unwrap_or(i64::MAX)
    }

    /// Whether one more slow and fruitless full collection would fail an allocation.
    pub fn is_near_overhead_limit(&self) -> bool {
        self.overhead_strikes + 1 >= OVERHEAD_STRIKES
    }

    /// Whether the overhead limit was reached; if so, the count starts again.
    pub fn take_overhead_failure(&mut self) -> bool {
        let reached = self.overhead_strikes >= OVERHEAD_STRIKES;
        if reached {
            self.overhead_strikes = 0;
        }
        reached
    }

    pub fn after_scavenge(&mut self, memory: &Memory, survival: &Survival, pause: Duration) {
        self.paused_since_full += pause;
        self.promoted.add(survival.promoted as f64);
        let share = |words: usize| words as f64 / survival.collected.max(1) as f64;
        self.survival_rate.add(share(survival.by_prior_age[0]) * share(survival.movable));
        self.used_after = memory.survivor().used() + memory.old.used();
        if let Some(adaptive) = &mut self.adaptive {
            self.tenuring_threshold = adaptive.after_scavenge(memory, survival, pause);
            return;
        }
        if memory.old.used() > memory.old.capacity() {
            self.grew_to_promote = !memory.is_concurrent();
            self.cover_old(memory);
        }
        if let Some(goal) = self.pause_goal.as_mut().filter(|_| !survival.failed) {
            goal.after_scavenge(survival);
            let young = goal.young;
            return self.set_young(memory, young);
        }
        let target = memory.survivor().capacity() * self.config.target_survivor_ratio as usize / 100;
        self.tenuring_threshold = survival.first_age_over(target).min(self.config.max_tenuring_threshold);
    }

    /// Grows the old generation's capacity to what it holds.
    pub fn cover_old(&self, memory: &Memory) {
        memory.old.set_capacity(memory.old.capacity().max(memory.old.used().next_multiple_of(GRAIN)));
    }

    /// `wanted` is the size of the allocation that the collection ran for, if it ran for one.
    pub fn after_full(&mut self, memory: &Memory, wanted: Option<usize>, full: &FullCollection) {
        self.grew_to_promote = false;
        self.used_after = memory.eden.used() + memory.old.used();
        // Without this, one burst of promotion would make every later collection full.
        self.promoted.add(self.promoted.mean() / 2.0);
        let cost =
            (self.paused_since_full + full.pause).as_secs_f64() / self.last_full.elapsed().as_secs_f64();
        (self.last_full, self.paused_since_full) = (Instant::now(), Duration::ZERO);
        if wanted.is_some() {
            self.count_overhead(cost);
        }

        let allowed = self.allowed_old(memory);
        if let Some(adaptive) = &mut self.adaptive {
            adaptive.after_full(memory, allowed, wanted, full);
            return;
        }
        self.resize_old(memory);
        let Geometry { initial_young, max_young, new_ratio, max_old, .. } = self.geometry;
        let old_is_full =
            memory.overflowed.load(Relaxed) || memory.old.used() + wanted.unwrap_or(0) > max_old;
        let young = if old_is_full { max_young } else { round_down(memory.old.capacity() / new_ratio) };
        let by_goal = self.pause_goal.as_ref().filter(|_| !old_is_full).map(|goal| goal.young);
        self.set_young(memory, by_goal.unwrap_or(young.clamp(initial_young, max_young)));
        self.cycles.note_live(memory.old.used());
    }

    /// Why a concurrent cycle should start now, if it should.
    pub fn cycle_trigger(&mut self, memory: &Memory) -> Option<Trigger> {
        let (old, promotion) = (&memory.old, self.promoted.padded() as usize);
        let (config, min_free) = (&self.config.cycles, self.free_ratios.0);
        let trigger = match self.pause_goal {
            Some(_) => self.cycles.decide_after_counting(config, old.used(), old.capacity()),
            None => self.cycles.decide(config, min_free, old.used(), old.capacity(), promotion),
        };
        trigger.filter(|_| !memory.overflowed.load(Relaxed))
    }

    pub fn note_cycle_duration(&mut self, duration: Duration) {
        self.cycles.note_duration(duration);
    }

    pub fn cycle_duration(&self) -> Duration {
        self.cycles.duration()
    }

    /// A cycle has freed what it found dead.
    pub fn after_cycle(&mut self, memory: &Memory) {
        self.used_after = memory.survivor().used() + memory.old.used();
        self.cycles.note_live(memory.old.used());
        self.resize_old(memory);
        // The occupied survivor must keep its room, so the young generation only grows here.
        let young = round_down(memory.old.capacity() / self.geometry.new_ratio).min(self.geometry.max_young);
        if self.pause_goal.is_none() && young > memory.eden.capacity() + 2 * memory.survivor().capacity() {
            self.set_young(memory, young);
        }
    }

    /// Makes the next resizing give up all that the free ratios allow.
    pub fn shrink_at_once(&mut self) {
        self.shrink_step = SHRINK_STEPS.len() - 1;
    }

    /// The old capacities that the free ratios allow.
    fn allowed_old(&self, memory: &Memory) -> RangeInclusive<usize> {
        let with_free =
            |percent: usize| (memory.old.used() * 100).checked_div(100 - percent).unwrap_or(usize::MAX);
        with_free(self.free_ratios.0)..=with_free(self.free_ratios.1)
    }

    fn count_overhead(&mut self, cost: f64) {
        let free = self.max_capacity().saturating_sub(self.used_after);
        let over = matches!(self.config.collector, Collector::Parallel | Collector::ConcurrentMarkSweep)
            && self.config.overhead_limit
            && cost * 100.0 > f64::from(self.config.gc_time_limit)
            && free * 100 < self.max_capacity() * self.config.gc_heap_free_limit as usize;
        self.overhead_strikes = if over { self.overhead_strikes + 1 } else { 0 };
    }

    fn resize_old(&mut self, memory: &Memory) {
        let (least, most) = self.allowed_old(memory).into_inner();
        let initial = self.geometry.initial_size - self.geometry.initial_young;
        let capacity = memory.old.capacity();
        let excess = capacity.saturating_sub(most.max(initial));
        let shrink = round_down(excess * SHRINK_STEPS[self.shrink_step] / 100);
        self.shrink_step = if excess == 0 { 0 } else { (self.shrink_step + 1).min(SHRINK_STEPS.len() - 1) };
        memory.old.set_capacity((capacity - shrink).max(least.next_multiple_of(GRAIN)));
    }

    fn set_young(&self, memory: &Memory, young: usize) {
        let survivor = self.geometry.survivor_of(young);
        memory.eden.set_capacity(young - 2 * survivor);
        memory.survivor().set_capacity(survivor);
        memory.empty_survivor().set_capacity(survivor);
    }
}

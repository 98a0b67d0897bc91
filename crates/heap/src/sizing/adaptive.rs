//! Parallel's sizing: the young generation takes what the time goals ask for and the old one can spare.
//!
//! Memory has a price: a space grows only while the time that this saves is worth it.
//!
//! After every collection the budget is divided anew. At the heap's limit the old generation gets what it holds
//! plus the next promotion, so eden shrinks as old fills. When eden is down to its floor, the next collection is
//! full.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::average::Average;
use super::geometry::{Freedom, GRAIN, Geometry, MIN_YOUNG, round_down};
use super::skipping::{FullCollection, Skipping};
use crate::collect::young::Survival;
use crate::config::Config;
use crate::object::WORD;
use crate::space::Memory;

/// Doubling the process's memory must save this many times the share of time that collections may take.
const PRICE_OF_MEMORY: f64 = 5.0;
/// A bigger eden also makes each pause longer, and falls out of the caches.
const PRICE_OF_EDEN: f64 = 2.0 * PRICE_OF_MEMORY;
/// What a process is taken to need besides its live data.
const BASE_FOOTPRINT: usize = (32 << 20) / WORD;
/// Fewer scavenges save at least this share of their cost, in roots and cards, however long objects live.
const LEAST_SAVING: f64 = 0.05;
/// Copying an object again is wasted if at least this share of its age group lives on.
const LONG_LIVED: f64 = 0.5;
/// A free young generation starts no bigger, so that a program that needs little never touches more.
const FIRST_YOUNG: usize = (6 << 20) / WORD;
/// The least share of the young generation that is kept free in the old one for the next promotion.
const MIN_PROMOTION_RATE: f64 = 0.15;

pub struct Adaptive {
    geometry: Geometry,
    cost_goal: f64,
    pause_goal: Option<Duration>,
    max_threshold: u32,
    /// The sizes that the goals ask for.
    young_target: usize,
    old_target: usize,
    first_young: usize,
    survivor_target: usize,
    /// What the old generation held after the last full collection.
    live: usize,
    /// The share of the time that scavenges take.
    young_cost: Average,
    /// The share of the young generation that a scavenge promotes.
    promotion_rate: Average,
    /// What a scavenge would leave in a survivor of any size.
    survived: Average,
    /// The survivor's words by age after the last scavenge.
    ages: [usize; 16],
    /// By age: the share of the survivor's objects that lately lived through one more scavenge.
    lives_on: [f64; 16],
    skipping: Skipping,
    last_scavenge: Instant,
    last_full: Instant,
}

impl Adaptive {
    pub fn new(config: &Config, geometry: Geometry) -> Self {
        let limit = if geometry.freedom == Freedom::Whole { FIRST_YOUNG } else { usize::MAX };
        let first_young = geometry.initial_young.min(limit);
        Adaptive {
            cost_goal: 1.0 / (1.0 + f64::from(config.gc_time_ratio)),
            pause_goal: config.max_pause,
            max_threshold: config.max_tenuring_threshold,
            young_target: first_young,
            old_target: geometry.initial_size - geometry.initial_young,
            survivor_target: geometry.survivor_of(first_young),
            live: 0,
            young_cost: Average::default(),
            promotion_rate: Average::default(),
            survived: Average::default(),
            ages: [0; 16],
            skipping: Skipping::default(),
            last_scavenge: Instant::now(),
            last_full: Instant::now(),
            first_young,
            lives_on: [0.0; 16],
            geometry,
        }
    }

    pub fn young_target(&self) -> usize {
        self.young_target
    }

    pub fn skips_scavenges(&self) -> bool {
        self.skipping.is_on
    }

    pub fn expected_promotion(&self, young_used: usize) -> usize {
        (young_used as f64 * self.promotion_rate.padded().min(1.0)) as usize
    }

    /// Resizes the spaces and returns the next tenuring threshold.
    pub fn after_scavenge(&mut self, memory: &Memory, survival: &Survival, pause: Duration) -> u32 {
        let cost = pause.as_secs_f64() / self.last_scavenge.elapsed().as_secs_f64();
        self.young_cost.add(cost);
        self.skipping.after_scavenge(survival);
        self.last_scavenge = Instant::now();
        self.promotion_rate.add(survival.promoted as f64 / survival.collected.max(1) as f64);
        // One costly scavenge lifts the mean for long, but only costly ones should grow eden.
        let cost = cost.min(self.young_cost.mean());
        self.aim_young(pause, cost, self.affordable_young(memory, survival, cost));
        let threshold = self.aim_survivors(survival);
        self.divide(memory, 0);
        threshold
    }

    /// The share of an age group that lived through this scavenge, unless the group was too small to tell.
    fn lived_on(&self, survival: &Survival, age: usize) -> Option<f64> {
        (self.ages[age] >= GRAIN / 2).then(|| survival.by_prior_age[age] as f64 / self.ages[age] as f64)
    }

    /// The size up to which the time that a bigger young generation saves is worth its memory.
    fn affordable_young(&self, memory: &Memory, survival: &Survival, cost: f64) -> usize {
        // Waiting longer spares only the objects that do not live through their second scavenge.
        let spared = 1.0 - self.lived_on(survival, 1).unwrap_or(self.lives_on[1]);
        // Garbage counts only within the initial size, or it would pay for the growth that makes more of it.
        let footprint = BASE_FOOTPRINT + self.live.max(memory.old.used().min(self.geometry.initial_size));
        // Time that is within the goal is not worth any memory.
        let saving = cost * spared.max(LEAST_SAVING) - self.cost_goal;
        (footprint as f64 * saving / (PRICE_OF_EDEN * self.cost_goal)) as usize
    }

    fn aim_young(&mut self, pause: Duration, cost: f64, affordable: usize) {
        let Geometry { max_young, max_eden, freedom, .. } = self.geometry;
        let target = self.young_target;
        self.young_target = if self.pause_goal.is_some_and(|goal| pause > goal) {
            target / 4 * 3
        } else if cost > self.cost_goal && self.pause_goal.is_none_or(|goal| pause < goal / 2) {
            let limit = if freedom == Freedom::Whole { max_eden.min(affordable) } else { max_young };
            (2 * target).min(limit).max(target)
        } else if self.young_cost.mean() < self.cost_goal / 4.0 {
            (target / 16 * 15).max(self.first_young.min(target))
        } else {
            target
        }
        .max(MIN_YOUNG);
    }

    /// Objects stay in the survivors for as long as waiting lets enough of them die.
    fn aim_survivors(&mut self, survival: &Survival) -> u32 {
        for age in 0..self.lives_on.len() {
            // Without a sample, what was known of the age fades.
            let sample = self.lived_on(survival, age).unwrap_or(self.lives_on[age] * 0.9);
            self.lives_on[age] += 0.6 * (sample - self.lives_on[age]);
        }
        let lives_on = |age: usize| self.lives_on[age] > LONG_LIVED;
        let threshold =
            (1..self.ages.len()).find(|&age| lives_on(age)).map_or(self.max_threshold, |age| age as u32);
        let threshold = threshold.min(self.max_threshold);
        self.survived.add(survival.by_prior_age[..threshold as usize].iter().sum::<usize>() as f64);
        // If even one wait is wasted, a small survivor promotes at once and still shows when that changes.
        let share = if lives_on(1) { 32 } else { 4 };
        self.survivor_target = ((self.survived.padded() * 1.2) as usize).min(self.young_target / share);
        self.ages = survival.ages;
        threshold
    }

    /// `allowed` is the old capacity that the free ratios allow, and `wanted` an allocation to make room for.
    pub fn after_full(
        &mut self,
        memory: &Memory,
        allowed: RangeInclusive<usize>,
        wanted: Option<usize>,
        full: &FullCollection,
    ) {
        let cost = full.pause.as_secs_f64() / self.last_full.elapsed().as_secs_f64();
        let idle = wanted.is_none() && self.last_scavenge <= self.last_full;
        (self.last_scavenge, self.last_full) = (Instant::now(), Instant::now());
        self.live = memory.old.used();
        self.ages = [0; 16];
        // The cost falls with the headroom, so the best trade of time for memory lies at a square root.
        let share = (cost / (PRICE_OF_MEMORY * self.cost_goal)).sqrt().clamp(0.5, 2.0);
        let headroom = (self.live as f64 * share) as usize;
        self.old_target = (self.live + headroom).clamp(*allowed.start(), *allowed.end());
        if idle {
            self.young_target = self.young_target.min(self.first_young.max(self.live));
        }
        // Without this, one burst of promotion would make every later collection full.
        self.promotion_rate.add(self.promotion_rate.mean() / 2.0);
        if wanted.is_some() && self.pause_goal.is_none() && self.geometry.freedom == Freedom::Whole {
            let room = self.budget(self.live).saturating_sub(self.live);
            self.skipping.after_full(full, room, room.saturating_sub(self.young_target).max(room / 2));
        } else {
            self.skipping.reset();
        }
        self.divide(memory, wanted.unwrap_or(0));
    }

    /// The share of the young generation that the old one keeps free for the next promotion.
    fn reserve_rate(&self) -> f64 {
        self.promotion_rate.padded().clamp(MIN_PROMOTION_RATE, 1.0)
    }

    /// The size of the whole heap.
    fn budget(&self, old_used: usize) -> usize {
        let least_old = self.live + (self.young_target as f64 * self.reserve_rate()) as usize;
        let budget = (self.old_target.max(least_old) + self.young_target).max(old_used + MIN_YOUNG);
        budget.next_multiple_of(GRAIN).clamp(self.geometry.initial_size, self.geometry.max_size)
    }

    fn divide(&mut self, memory: &Memory, wanted: usize) {
        let Geometry { initial_size, max_size, max_young, max_eden, max_old, freedom, .. } = self.geometry;
        // An allocation too big for a small eden goes to the old generation.
        let old_used = memory.old.used() + if wanted > MIN_YOUNG / 4 { wanted } else { 0 };
        let (rate, budget) = (self.reserve_rate(), self.budget(old_used));
        let young = if self.skipping.is_on {
            budget.saturating_sub(old_used + GRAIN).min(max_eden)
        } else if budget.max(old_used + self.young_target) < max_size && freedom == Freedom::Whole {
            // Trading room between the generations costs page faults, which only a heap at its limit repays.
            self.young_target
        } else if freedom == Freedom::Whole {
            let free = budget.saturating_sub(old_used);
            let floor = (budget.saturating_sub(self.live) / 5).min(free);
            ((free as f64 / (1.0 + rate)) as usize).max(floor).min(self.young_target)
        } else {
            self.young_target.min(max_young)
        };
        // What the old generation cannot take is the young one's, and all of that if old is full.
        let spare = if old_used + GRAIN > max_old { max_size } else { budget.min(initial_size) };
        let young = round_down(young.max(spare.saturating_sub(max_old))).max(MIN_YOUNG);

        let survivor = if memory.eden.used() > 0 || self.skipping.is_on {
            0
        } else {
            self.survivor_target.min(young / 4)
        };
        let survivor = round_down(survivor).max(GRAIN);
        let occupied = memory.survivor().used().next_multiple_of(GRAIN).max(GRAIN);
        memory.survivor().set_capacity(occupied);
        memory.empty_survivor().set_capacity(survivor);
        memory.eden.set_capacity(young.saturating_sub(occupied + survivor).max(GRAIN));
        let young = memory.eden.capacity() + occupied + memory.empty_survivor().capacity();
        memory.old.set_capacity(budget.saturating_sub(young).max(memory.old.used()));
    }
}

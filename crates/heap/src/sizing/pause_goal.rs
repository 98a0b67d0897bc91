//! The regional collector's sizing: eden is as big as the pause goal allows.

use std::time::Duration;

use super::average::Average;
use super::geometry::{Geometry, round_down};
use crate::collect::young::Survival;

/// The share of the goal that a scavenge aims for. One in a hundred takes twice as long as the others, and a thread
/// may have to wait for a processor afterwards.
const AIM: f64 = 0.4;
/// How slowly a scavenge with many survivors is forgotten. Programs that survive in bursts come back to them.
const MEMORY: f64 = 0.9;

pub struct PauseGoal {
    goal: Duration,
    least: usize,
    most: usize,
    pub young: usize,
    /// The most work that a word of eden has lately made. A unit is a word copied or a field logged.
    work_per_word: f64,
    seconds_per_work: Average,
}

impl PauseGoal {
    pub fn new(goal: Duration, geometry: &Geometry) -> Self {
        let (least, most) = (geometry.min_young, geometry.max_young);
        // The first scavenges also pay for page faults and threads.
        let young = round_down(most / 4).min(geometry.initial_young).max(least);
        PauseGoal { goal, least, most, young, work_per_word: 0.0, seconds_per_work: Average::default() }
    }

    pub fn after_scavenge(&mut self, survival: &Survival) {
        let work = (survival.promoted + survival.logged + 1) as f64;
        // In a brief scavenge the roots count for too much, and one that came early says little of a full eden.
        if survival.duration > self.goal / 16 {
            self.seconds_per_work.add(survival.duration.as_secs_f64() / work);
        }
        if survival.collected >= self.young / 4 {
            self.work_per_word = (work / survival.collected as f64).max(self.work_per_word * MEMORY);
            let fitting = self.goal.as_secs_f64() * AIM / (self.work_per_word * self.seconds_per_work.mean());
            self.young = round_down((fitting as usize).min(2 * self.young)).clamp(self.least, self.most);
        }
    }
}

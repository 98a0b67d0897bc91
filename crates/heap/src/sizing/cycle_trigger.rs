//! Decides when a concurrent cycle starts.

use std::time::{Duration, Instant};

use super::average::Average;
use crate::config::CycleConfig;
use crate::event::Trigger;

/// With no history, a cycle starts at this occupancy, to measure how long one takes.
const BOOTSTRAP_OCCUPANCY: f64 = 0.5;
/// A cycle should be able to run this many times over before the old generation fills.
const SAFETY_FACTOR: f64 = 2.0;

#[derive(Default)]
pub struct CycleTrigger {
    /// When the old generation was last looked at, and the words that it held.
    last_look: Option<(Instant, usize)>,
    words_per_second: Average,
    cycle_seconds: Average,
    /// The least that the old generation has held since it was last traced.
    live: usize,
}

impl CycleTrigger {
    pub fn note_duration(&mut self, cycle: Duration) {
        self.cycle_seconds.add(cycle.as_secs_f64());
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.cycle_seconds.mean())
    }

    pub fn note_live(&mut self, words: usize) {
        self.live = words;
    }

    /// For a collector that counts references: only what counting has left behind calls for a trace.
    pub fn decide_after_counting(
        &mut self,
        config: &CycleConfig,
        used: usize,
        capacity: usize,
    ) -> Option<Trigger> {
        self.live = self.live.min(used);
        let halfway = (self.live + capacity) as f64 / 2.0 / capacity as f64;
        let threshold = config.initiating_occupancy.map_or(halfway, |percent| f64::from(percent) / 100.0);
        let (occupancy, cycle_seconds) = (used as f64 / capacity as f64, self.cycle_seconds.padded());
        let seconds_to_full = f64::INFINITY;
        (occupancy > threshold).then_some(Trigger {
            reason: "occupancy",
            occupancy,
            threshold,
            seconds_to_full,
            cycle_seconds,
        })
    }

    /// `used` and `capacity` are the old generation's, and `promotion` is what the next scavenge may add.
    pub fn decide(
        &mut self,
        config: &CycleConfig,
        min_free: usize,
        used: usize,
        capacity: usize,
        promotion: usize,
    ) -> Option<Trigger> {
        if let Some((then, before)) = self.last_look.replace((Instant::now(), used))
            && used >= before
        {
            self.words_per_second.add((used - before) as f64 / then.elapsed().as_secs_f64().max(1e-6));
        }
        let by_formula =
            || (100 - min_free) as f64 + f64::from(config.trigger_ratio) * min_free as f64 / 100.0;
        let threshold = config.initiating_occupancy.map_or_else(by_formula, f64::from) / 100.0;
        let (occupancy, free) = (used as f64 / capacity as f64, capacity.saturating_sub(used));
        let seconds_to_full = free.saturating_sub(promotion) as f64 / self.words_per_second.mean();
        let cycle_seconds = self.cycle_seconds.padded();
        let reason = if occupancy > threshold {
            "occupancy"
        } else if promotion > free {
            "the next promotion may not fit"
        } else if config.occupancy_only {
            return None;
        } else if cycle_seconds == 0.0 && occupancy >= BOOTSTRAP_OCCUPANCY {
            "no history"
        } else if seconds_to_full < SAFETY_FACTOR * cycle_seconds {
            "predicted to fill"
        } else {
            return None;
        };
        Some(Trigger { reason, occupancy, threshold, seconds_to_full, cycle_seconds })
    }
}

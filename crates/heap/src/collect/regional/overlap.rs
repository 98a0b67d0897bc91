//! Counting during a scavenge. A program that builds and drops big structures leaves the counter little time
//! between pauses, so then one thread of each pause counts rather than copies.
//!
//! The two keep apart as the counter and the mutators do: the counter frees only what was dead at the last
//! scavenge, and promotion takes only empty regions. Before it takes any other, it ends the overlap.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::collect::workers::Workers;

pub struct Overlap {
    is_on: AtomicBool,
    /// Held while a thread counts.
    counting: Mutex<()>,
}

impl Overlap {
    pub fn new(is_on: bool) -> Self {
        Overlap { is_on: is_on.into(), counting: Mutex::default() }
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    /// Returns once no step runs, or will.
    pub fn end(&self) {
        self.is_on.store(false, Relaxed);
        drop(self.counting.lock());
    }

    /// Runs `scavenge` here. Meanwhile a helper repeats `step`, until that returns false or the overlap ends.
    pub fn run<R>(
        &self,
        helper: &Workers,
        step: impl FnMut() -> bool + Send,
        scavenge: impl FnOnce() -> R,
    ) -> R {
        if !self.is_on() {
            return scavenge();
        }
        let (step, mut result) = (Mutex::new(step), None);
        let count = |_| {
            let (_counting, mut step) = (self.counting.lock(), step.lock());
            while self.is_on() && step() {}
        };
        helper.run(&count, || {
            result = Some(scavenge());
            self.is_on.store(false, Relaxed);
        });
        result.expect("the leader's part always runs")
    }
}

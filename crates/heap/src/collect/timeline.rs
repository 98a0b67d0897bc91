//! Notes what a collection did, for its event.

use std::time::Instant;

use crate::event::Phase;

pub struct Timeline {
    phase_start: Instant,
    pub phases: Vec<Phase>,
    pub workers: usize,
    pub references: [usize; 4],
}

impl Timeline {
    pub fn start() -> Self {
        Timeline {
            phase_start: Instant::now(),
            phases: Vec::with_capacity(8),
            workers: 1,
            references: [0; 4],
        }
    }

    /// Names the time since the last phase ended.
    pub fn end_phase(&mut self, name: &'static str) {
        let now = Instant::now();
        self.phases.push(Phase { name, duration: now - std::mem::replace(&mut self.phase_start, now) });
    }
}

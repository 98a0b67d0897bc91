//! Decides how many allocating threads step aside, when there are too few processors for them and the pager.
//!
//! Left to the system, the pager's time is taken from whichever thread shares its processor, and a long request
//! there takes three or four times as long. This way the threads that use up the pages pay, a little at a time.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub struct Crowd {
    /// How many threads must wait to leave one processor free.
    surplus: AtomicUsize,
    waiting: AtomicUsize,
    /// The threads that have given up their processors, and want them back.
    queueing: AtomicUsize,
}

impl Crowd {
    /// `busy` is the number of threads that would run if none waited here.
    pub fn measure(&self, busy: usize, processors: usize) {
        self.surplus.store((busy + 1).saturating_sub(processors), Relaxed);
    }

    /// The threads here, which are busy although a pause does not find them running.
    pub fn size(&self) -> usize {
        self.waiting.load(Relaxed) + self.queueing.load(Relaxed)
    }

    pub fn leaves_no_processor(&self) -> bool {
        self.waiting.load(Relaxed) < self.surplus.load(Relaxed)
    }

    pub fn step_aside(&self, wait: impl FnOnce()) {
        count_during(&self.waiting, wait);
    }

    pub fn queue(&self, wait: impl FnOnce()) {
        count_during(&self.queueing, wait);
    }
}

fn count_during(count: &AtomicUsize, wait: impl FnOnce()) {
    count.fetch_add(1, Relaxed);
    wait();
    count.fetch_sub(1, Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many threads step aside before the next one may run.
    fn waiters(crowd: &Crowd) -> usize {
        let mut count = crowd.size();
        if crowd.leaves_no_processor() {
            crowd.step_aside(|| count = waiters(crowd));
        }
        count
    }

    #[test]
    fn just_enough_threads_wait_to_free_one_processor() {
        let crowd = Crowd::default();
        assert_eq!(waiters(&crowd), 0);
        for (busy, processors, expected) in [(4, 2, 3), (2, 2, 1), (1, 2, 0), (1, 1, 1), (7, 8, 0), (9, 8, 2)]
        {
            crowd.measure(busy, processors);
            assert_eq!((waiters(&crowd), crowd.size()), (expected, 0), "{busy} on {processors}");
        }
    }
}

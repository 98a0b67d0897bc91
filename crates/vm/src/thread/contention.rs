//! How long a thread has been blocked and waiting, measured only while `ThreadMXBean` asks for it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Status;

pub(crate) static IS_MEASURED: AtomicBool = AtomicBool::new(false);

/// Locked, because a notifying thread changes the status of the one that it wakes.
#[derive(Default)]
pub struct Contention(Mutex<Times>);

#[derive(Clone, Copy, Default)]
pub struct Times {
    pub blocked: Duration,
    pub waited: Duration,
    latest: Option<(Status, Instant)>,
}

impl Times {
    fn enter(&mut self, status: Status) {
        let now = Instant::now();
        match self.latest.replace((status, now)) {
            Some((Status::Blocked, since)) => self.blocked += now - since,
            Some((Status::Runnable | Status::Terminated, _)) | None => {}
            Some((_, since)) => self.waited += now - since,
        }
    }
}

impl Contention {
    #[inline]
    pub(super) fn enter(&self, status: Status) {
        if IS_MEASURED.load(Relaxed) {
            self.0.lock().enter(status);
        }
    }

    /// Up to now.
    pub fn times(&self) -> Option<Times> {
        let mut times = *self.0.lock();
        times.enter(Status::Runnable);
        IS_MEASURED.load(Relaxed).then_some(times)
    }

    pub fn reset(&self) {
        *self.0.lock() = Times::default();
    }
}

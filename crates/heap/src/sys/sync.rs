//! What the safepoint, barrier and work-stealing protocols are built from.
//!
//! `model/` compiles those protocols against its own version of this file, in which loom schedules the threads.

pub use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};
pub use std::thread;
use std::time::Duration;

pub use crossbeam_deque::{Stealer, Worker};
pub use parking_lot::{Condvar, Mutex, MutexGuard};

/// Wakes all its waiters at once. A [`Condvar`] wakes them one after another, so each would wait until all before
/// it have had a processor.
#[derive(Default)]
pub struct Broadcast(std::sync::Mutex<()>, std::sync::Condvar);

impl Broadcast {
    pub fn wait_while(&self, holds: impl Fn() -> bool) {
        // The lock guards no data, so poison means nothing.
        drop(self.0.lock().map(|guard| self.1.wait_while(guard, |()| holds())));
    }

    /// Call after the change that the waiters are to see.
    pub fn notify_all(&self) {
        drop(self.0.lock());
        self.1.notify_all();
    }
}

/// Waits for another worker: briefly by spinning, then by offering it this processor.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    pub fn wait(&mut self) {
        self.0 += 1;
        match self.0 {
            ..64 => (0..8).for_each(|_| std::hint::spin_loop()),
            64..256 => thread::yield_now(),
            _ => thread::sleep(Duration::from_micros(20)),
        }
    }
}

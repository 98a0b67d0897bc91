//! The one way in which a thread sleeps and is woken.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rustix::thread::futex;

const SLEEPING: u32 = 1 << 31;

/// Reasons to wake, as bits of a futex word. Any thread raises them; only the owner waits.
#[derive(Default)]
pub struct Signal(AtomicU32);

/// `LockSupport.unpark`.
pub const PERMIT: u32 = 1;
/// A monitor that the thread queues for has been released.
pub const MONITOR_FREE: u32 = 2;
/// `Thread.interrupt`; the truth is in the `Thread` object.
pub const INTERRUPT: u32 = 4;
/// `Thread.resume`.
pub const RESUMED: u32 = 8;

impl Signal {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    pub fn raise(&self, reasons: u32) {
        if self.0.fetch_or(reasons, SeqCst) & SLEEPING != 0 {
            let _ = futex::wake(&self.0, futex::Flags::PRIVATE, 1);
        }
    }

    /// Clears `reasons` and tells whether any was raised.
    pub fn take(&self, reasons: u32) -> bool {
        self.0.fetch_and(!reasons, SeqCst) & reasons != 0
    }

    /// Sleeps until one of `reasons` is raised, and takes it. Returns false at the deadline.
    pub fn wait(&self, reasons: u32, deadline: Option<Instant>) -> bool {
        loop {
            let seen = self.0.fetch_or(SLEEPING, SeqCst) | SLEEPING;
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if seen & reasons != 0 || left == Some(Duration::ZERO) {
                return self.0.fetch_and(!(reasons | SLEEPING), SeqCst) & reasons != 0;
            }
            // A time too long to express is for ever, and every error only means "look again".
            let timeout = left.and_then(|left| left.try_into().ok());
            let _ = futex::wait(&self.0, futex::Flags::PRIVATE, seen, timeout.as_ref());
        }
    }
}

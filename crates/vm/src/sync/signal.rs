//! The one way in which a thread sleeps and is woken.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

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
            self.futex(libc::FUTEX_WAKE, 1, None);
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
            self.futex(libc::FUTEX_WAIT, seen, left);
        }
    }

    fn futex(&self, operation: i32, value: u32, timeout: Option<Duration>) {
        let timeout = timeout.map(|left| libc::timespec {
            tv_sec: left.as_secs().try_into().unwrap_or(libc::time_t::MAX),
            tv_nsec: left.subsec_nanos().into(),
        });
        let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the word and the timeout outlive the call. Every error only means "look again".
        unsafe {
            libc::syscall(
                libc::SYS_futex,
                self.0.as_ptr(),
                operation | libc::FUTEX_PRIVATE_FLAG,
                value,
                timeout,
            )
        };
    }
}

//! Sleeping, parking and interrupts.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::signal::{INTERRUPT, PERMIT, Signal};
use crate::object::Obj;
use crate::thread::Status;
use crate::{JResult, JavaThread, heap, jdk, throw};

/// Only the library's one reference handler waits for it.
static REFERENCES: Signal = Signal::new();

pub(super) fn is_interrupted(thread: &JavaThread) -> bool {
    thread.async_exception.load(Relaxed) != 0
        || thread.object().is_some_and(|object| jdk::THREAD_INTERRUPTED.get(object))
}

pub(super) fn take_interrupt(thread: &JavaThread) -> bool {
    let object = thread.object().filter(|&object| jdk::THREAD_INTERRUPTED.get(object));
    object.inspect(|&object| jdk::THREAD_INTERRUPTED.set(object, false)).is_some()
}

fn raise(target: Obj<'_>, reasons: u32) {
    // SAFETY: the field is zero or the address of a signal, and signals are never freed.
    if let Some(signal) = unsafe { (jdk::THREAD_CONTROL.get(target) as *const Signal).as_ref() } {
        signal.raise(reasons);
    }
}

/// Wakes a `Thread` whose interrupt status has been set.
pub fn interrupt(target: Obj<'_>) {
    raise(target, INTERRUPT | PERMIT);
}

pub fn unpark(target: Obj<'_>) {
    raise(target, PERMIT);
}

/// Sleeps in `status` until a reason is raised. Returns false at the deadline.
fn rest(thread: &mut JavaThread, status: Status, reasons: u32, deadline: Option<Instant>) -> bool {
    thread.set_status(status);
    thread.times_waited.fetch_add(1, Relaxed);
    let signal = thread.signal;
    let in_time = thread.blocking(|| signal.wait(reasons, deadline));
    thread.set_status(Status::Runnable);
    in_time
}

/// `LockSupport.park`.
pub fn park(thread: &mut JavaThread, timeout: Option<Duration>) {
    if !thread.signal.take(PERMIT) && !is_interrupted(thread) && timeout != Some(Duration::ZERO) {
        let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
        rest(thread, status, PERMIT, timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    }
}

/// `Thread.sleep`.
pub fn sleep(thread: &mut JavaThread, duration: Duration) -> JResult<()> {
    let deadline = Instant::now().checked_add(duration);
    if duration.is_zero() {
        thread.blocking(std::thread::yield_now);
    } else {
        while !is_interrupted(thread) && rest(thread, Status::Sleeping, INTERRUPT, deadline) {}
    }
    thread.check_async()?;
    if take_interrupt(thread) {
        throw!(thread, InterruptedException, "sleep interrupted");
    }
    Ok(())
}

pub fn announce_pending_references() {
    REFERENCES.raise(PERMIT);
}

pub fn await_pending_references(thread: &mut JavaThread) {
    while !heap().has_pending_references() {
        thread.blocking(|| REFERENCES.wait(PERMIT, None));
        thread.refill_spare_errors();
    }
}

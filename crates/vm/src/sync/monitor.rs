//! `monitorenter`, `monitorexit`, `wait` and `notify`.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::lock_stack::{INFLATED, THIN, lock_bits};
use super::park::take_interrupt;
use super::signal::{INTERRUPT, MONITOR_FREE};
use super::table::{Monitor, Owner, Queued, for_each_monitor, with_monitor};
use crate::object::{Handle, Obj};
use crate::thread::Status;
use crate::{JResult, JavaThread, Thrown, throw};

/// Most locks are held for less time than it takes to sleep and wake. Each look at the header takes its cache
/// line from the owner, so the looks are few and far apart.
const SPINS_BETWEEN_LOOKS: [u32; 5] = [24, 48, 96, 192, 0];

fn queued(thread: &JavaThread) -> Queued {
    Queued { id: thread.id(), signal: thread.signal, thread }
}

fn dequeue(queue: &mut VecDeque<Queued>, id: u32) -> Option<Queued> {
    queue.remove(queue.iter().position(|entry| entry.id == id)?)
}

impl Monitor {
    fn is_owned_by(&self, thread: &JavaThread) -> bool {
        self.owner == Owner::Thread(thread.id())
    }

    /// Takes the lock `depth` times, or else queues for it.
    fn acquire(&mut self, thread: &JavaThread, depth: u32) -> bool {
        let was_heir = self.heir.take_if(|heir| *heir == thread.id()).is_some();
        if self.owner == Owner::None || self.is_owned_by(thread) {
            if self.owner == Owner::None && !was_heir && thread.monitor.get() != 0 {
                dequeue(&mut self.entrants, thread.id());
            }
            self.owner = Owner::Thread(thread.id());
            self.depth += depth;
            return true;
        }
        if was_heir {
            self.entrants.push_front(queued(thread));
        } else if self.entrants.iter().all(|entry| entry.id != thread.id()) {
            self.entrants.push_back(queued(thread));
        }
        false
    }
}

/// Locks `object`, waiting if need be.
pub fn enter(thread: &mut JavaThread, object: Handle) {
    let target = object.get(thread);
    for spins in SPINS_BETWEEN_LOOKS {
        if thread.locks.try_enter(target) {
            return;
        } else if lock_bits(target) == INFLATED {
            break;
        }
        (0..spins).for_each(|_| std::hint::spin_loop());
    }
    if !with_monitor(thread, target, |monitor| monitor.acquire(thread, 1)) {
        thread.monitor.set(target.bits());
        await_lock(thread, object, 1);
    }
}

/// The thread is queued.
fn await_lock(thread: &mut JavaThread, object: Handle, depth: u32) {
    thread.set_status(Status::Blocked);
    thread.times_blocked.fetch_add(1, Relaxed);
    let signal = thread.signal;
    loop {
        thread.blocking(|| signal.wait(MONITOR_FREE, None));
        if with_monitor(thread, object.get(thread), |monitor| monitor.acquire(thread, depth)) {
            break;
        }
    }
    thread.monitor.set(0);
    thread.set_status(Status::Runnable);
}

/// Unlocks `object` once. Returns false if the thread does not own it. Never collects.
#[must_use]
pub fn exit(thread: &JavaThread, object: Obj<'_>) -> bool {
    thread.locks.try_exit(object)
        || with_monitor(thread, object, |monitor| {
            let is_owner = monitor.is_owned_by(thread);
            if is_owner {
                monitor.depth -= 1;
                if monitor.depth == 0 {
                    monitor.owner = Owner::None;
                }
            }
            is_owner
        })
}

#[cold]
pub fn throw_not_owner(thread: &mut JavaThread) -> Thrown {
    thread.throw("java/lang/IllegalMonitorStateException", "current thread is not owner")
}

/// A `synchronized` block.
pub fn with_lock<R>(
    thread: &mut JavaThread,
    object: Handle,
    work: impl FnOnce(&mut JavaThread) -> JResult<R>,
) -> JResult<R> {
    enter(thread, object);
    let result = work(thread);
    if !exit(thread, object.get(thread)) {
        return Err(throw_not_owner(thread));
    }
    result
}

pub fn holds_lock(thread: &JavaThread, object: Obj<'_>) -> bool {
    thread.locks.contains(object)
        || (lock_bits(object) == INFLATED
            && with_monitor(thread, object, |monitor| monitor.is_owned_by(thread)))
}

/// Unlocks what an ending thread still holds, as native code may leave it.
pub fn release_all(thread: &JavaThread) {
    let mut held: Vec<Obj<'_>> = thread.locks.objects().collect();
    for_each_monitor(thread, |monitor| {
        held.extend((monitor.owner == Some(thread.id())).then_some(monitor.object))
    });
    held.into_iter().for_each(|object| while exit(thread, object) {});
}

/// `Object.wait`.
pub fn wait(thread: &mut JavaThread, object: Handle, timeout: Option<Duration>) -> JResult<()> {
    if !holds_lock(thread, object.get(thread)) {
        return Err(throw_not_owner(thread));
    }
    if take_interrupt(thread) {
        throw!(thread, InterruptedException);
    }
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    thread.set_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
    thread.times_waited.fetch_add(1, Relaxed);
    thread.monitor.set(object.get(thread).bits());
    let depth = with_monitor(thread, object.get(thread), |monitor| {
        monitor.waiters.push_back(queued(thread));
        monitor.owner = Owner::None;
        std::mem::take(&mut monitor.depth)
    });

    let signal = thread.signal;
    let (was_notified, has_lock) = loop {
        let in_time = thread.blocking(|| signal.wait(MONITOR_FREE | INTERRUPT, deadline));
        let gives_up = !in_time || super::park::is_interrupted(thread);
        let woken = with_monitor(thread, object.get(thread), |monitor| {
            let is_waiting = monitor.heir != Some(thread.id())
                && monitor.waiters.iter().any(|entry| entry.id == thread.id());
            if is_waiting && gives_up {
                dequeue(&mut monitor.waiters, thread.id());
            }
            (gives_up || !is_waiting).then(|| (!is_waiting, monitor.acquire(thread, depth)))
        });
        if let Some(outcome) = woken {
            break outcome;
        }
    };
    if has_lock {
        thread.monitor.set(0);
        thread.set_status(Status::Runnable);
    } else {
        await_lock(thread, object, depth);
    }
    thread.check_async()?;
    // A thread that was notified too returns normally, so that the notification is not lost.
    if !was_notified && take_interrupt(thread) {
        throw!(thread, InterruptedException);
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notify {
    One,
    All,
}

/// Moves waiters to the queue for the lock. They wake as it is released.
pub fn notify(thread: &mut JavaThread, object: Handle, whom: Notify) -> JResult<()> {
    let target = object.get(thread);
    let move_waiters = |monitor: &mut Monitor| {
        let count = if whom == Notify::All { monitor.waiters.len() } else { monitor.waiters.len().min(1) };
        for waiter in monitor.waiters.drain(..count) {
            // SAFETY: a queued thread is alive, and its `Thread` cannot move while this one runs.
            unsafe { &*waiter.thread }.set_status(Status::Blocked);
            monitor.entrants.push_back(waiter);
        }
    };
    let is_owner = match lock_bits(target) {
        THIN => thread.locks.contains(target),
        _ => with_monitor(thread, target, |monitor| {
            monitor.is_owned_by(thread).then(|| move_waiters(monitor)).is_some()
        }),
    };
    if !is_owner {
        return Err(throw_not_owner(thread));
    }
    Ok(())
}

//! The live threads that have a `java.lang.Thread`.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::{Condvar, Mutex};

use crate::JavaThread;
use crate::object::{Global, Handle, Obj};

/// Never held across a safepoint.
static THREADS: Mutex<Threads> = Mutex::new(Threads {
    live: BTreeMap::new(),
    starting: BTreeSet::new(),
    counts: ThreadCounts { live: 0, daemons: 0, peak: 0, started: 0 },
});
static USER_THREAD_ENDED: Condvar = Condvar::new();
static THREAD_ATTACHED: Condvar = Condvar::new();

struct Threads {
    /// By the VM's id, so in the order started.
    live: BTreeMap<u32, (Global, bool)>,
    /// Those that are alive but not yet attached, so that no pause would find them.
    starting: BTreeSet<u32>,
    counts: ThreadCounts,
}

#[derive(Clone, Copy, Debug)]
pub struct ThreadCounts {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: u64,
}

pub(super) fn add(id: u32, object: Obj<'_>, is_daemon: bool) {
    let Threads { live, starting, counts } = &mut *THREADS.lock();
    starting.insert(id);
    live.insert(id, (Global::new(object), is_daemon));
    counts.live += 1;
    counts.daemons += usize::from(is_daemon);
    counts.peak = counts.peak.max(counts.live);
    counts.started += 1;
}

pub(super) fn end_start(id: u32) {
    THREADS.lock().starting.remove(&id);
    THREAD_ATTACHED.notify_all();
}

/// Waits until a pause would find every thread that has been started.
pub fn await_starting_threads(thread: &mut JavaThread) {
    let Some(&last) = THREADS.lock().starting.last() else { return };
    let is_starting = |threads: &mut Threads| threads.starting.first().is_some_and(|&first| first <= last);
    thread.blocking(|| THREAD_ATTACHED.wait_while(&mut THREADS.lock(), is_starting));
}

pub(super) fn remove(id: u32) {
    let Threads { live, counts, .. } = &mut *THREADS.lock();
    if let Some((_, is_daemon)) = live.remove(&id) {
        counts.live -= 1;
        counts.daemons -= usize::from(is_daemon);
        USER_THREAD_ENDED.notify_all();
    }
}

/// The `Thread` of a thread that is starting.
pub(super) fn object(thread: &JavaThread, id: u32) -> Option<Handle> {
    THREADS.lock().live.get(&id).map(|(object, _)| object.local(thread))
}

/// Every live `java.lang.Thread`, in the order started.
pub fn java_threads(thread: &JavaThread) -> Vec<Handle> {
    THREADS.lock().live.values().map(|(object, _)| object.local(thread)).collect()
}

pub fn thread_counts() -> ThreadCounts {
    THREADS.lock().counts
}

pub fn reset_peak() {
    let counts = &mut THREADS.lock().counts;
    counts.peak = counts.live;
}

/// Waits until all other threads are daemons.
pub fn await_last_user_thread(thread: &mut JavaThread) {
    let id = thread.id();
    let others_remain = |threads: &mut Threads| {
        let own = threads.live.get(&id).is_some_and(|(_, is_daemon)| !is_daemon);
        threads.counts.live - threads.counts.daemons > usize::from(own)
    };
    thread.blocking(|| USER_THREAD_ENDED.wait_while(&mut THREADS.lock(), others_remain));
}

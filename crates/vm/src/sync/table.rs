//! The monitors of contended objects, found by identity hash.
//!
//! Invariant: a header says `INFLATED` exactly while the table has a monitor for the object. Both change
//! only under the shard's lock, which also guards the monitor and is never held across a safepoint.

use std::collections::VecDeque;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::Mutex;

use super::Signal;
use super::lock_stack::{INFLATED, THIN, UNLOCKED, lock_bits, transition};
use super::signal::MONITOR_FREE;
use crate::JavaThread;
use crate::object::{Global, Obj};

const SHARDS: usize = 64;

#[repr(align(64))]
struct Shard(Mutex<HashTable<Monitor>>);

static TABLE: [Shard; SHARDS] = [const { Shard(Mutex::new(HashTable::new())) }; SHARDS];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    None,
    /// Whichever thread has the object on its lock stack.
    Unknown,
    Thread(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Queued {
    pub id: u32,
    pub signal: &'static Signal,
    /// It stays alive for as long as it is queued.
    pub thread: *const JavaThread,
}

// SAFETY: through `thread`, others only set its status, by an atomic and under a lock.
unsafe impl Send for Queued {}

pub(super) struct Monitor {
    object: Global,
    hash: u64,
    pub owner: Owner,
    pub depth: u32,
    /// Threads that want the lock.
    pub entrants: VecDeque<Queued>,
    /// Threads in `wait`.
    pub waiters: VecDeque<Queued>,
    /// The entrant that has been woken and has not yet tried again. One at a time is enough.
    pub heir: Option<u32>,
}

/// Runs `change` on the object's monitor, which is made if need be and dropped if it is left unused.
pub(super) fn with_monitor<R>(
    thread: &JavaThread,
    object: Obj<'_>,
    change: impl FnOnce(&mut Monitor) -> R,
) -> R {
    let hash = (object.identity_hash() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut shard = TABLE[(hash >> 32) as usize % SHARDS].0.lock();
    let mut entry =
        match shard.entry(hash, |monitor| monitor.object.get(thread) == object, |monitor| monitor.hash) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert(Monitor::inflate(object, hash)),
        };
    let monitor = entry.get_mut();
    if monitor.owner == Owner::Unknown && thread.locks.contains(object) {
        (monitor.owner, monitor.depth) = (Owner::Thread(thread.id()), thread.locks.remove(object));
    }
    let result = change(monitor);

    let mut heir = None;
    if monitor.owner == Owner::None && monitor.heir.is_none() {
        heir = monitor.entrants.pop_front();
        monitor.heir = heir.map(|heir| heir.id);
        if heir.is_none() && monitor.waiters.is_empty() {
            transition(object, INFLATED, UNLOCKED);
            entry.remove();
        }
    }
    drop(shard);
    if let Some(heir) = heir {
        heir.signal.raise(MONITOR_FREE);
    }
    result
}

impl Monitor {
    fn inflate(object: Obj<'_>, hash: u64) -> Self {
        let owner = loop {
            let bits = lock_bits(object);
            if transition(object, bits, INFLATED) {
                break if bits == THIN { Owner::Unknown } else { Owner::None };
            }
        };
        Self {
            object: Global::new(object),
            hash,
            owner,
            depth: 0,
            entrants: VecDeque::new(),
            waiters: VecDeque::new(),
            heir: None,
        }
    }
}

/// A monitor in the table.
pub struct MonitorInfo<'t> {
    pub object: Obj<'t>,
    /// The owner's id; `None` too while the object is still on its owner's lock stack.
    pub owner: Option<u32>,
}

/// `visit` must not lock or unlock objects.
pub fn for_each_monitor<'t>(thread: &'t JavaThread, mut visit: impl FnMut(MonitorInfo<'t>)) {
    for shard in &TABLE {
        for monitor in shard.0.lock().iter() {
            let owner = if let Owner::Thread(id) = monitor.owner { Some(id) } else { None };
            visit(MonitorInfo { object: monitor.object.get(thread), owner });
        }
    }
}

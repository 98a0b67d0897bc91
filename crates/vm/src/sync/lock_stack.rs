//! Uncontended locks.
//!
//! Invariant: an object is on a thread's lock stack only while that thread owns it. Its header then says
//! [`THIN`] or, if a contender came, [`INFLATED`] with a monitor whose owner is not yet known.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tenure_heap::raw::header::LOCK_MASK;

use crate::object::Obj;

pub(super) const UNLOCKED: u32 = 0;
pub(super) const THIN: u32 = 1;
pub(super) const INFLATED: u32 = 2;

/// The objects that a thread has locked, in order.
#[repr(C)]
pub struct LockStack {
    /// How many entries are in use.
    pub top: Cell<usize>,
    /// A reference in the low half, and [`LockStack::RECURSIVE`] if an earlier entry has the same.
    pub entries: [Cell<u64>; Self::CAPACITY],
}

impl Default for LockStack {
    fn default() -> Self {
        Self { top: Cell::new(0), entries: [const { Cell::new(0) }; Self::CAPACITY] }
    }
}

#[inline]
pub(super) fn lock_bits(object: Obj<'_>) -> u32 {
    object.header().load(Acquire) & LOCK_MASK
}

/// Changes the lock bits if they are `from`.
#[inline]
pub(super) fn transition(object: Obj<'_>, from: u32, to: u32) -> bool {
    let change = |header: u32| (header & LOCK_MASK == from).then_some(header & !LOCK_MASK | to);
    object.header().fetch_update(if to == UNLOCKED { Release } else { Acquire }, Relaxed, change).is_ok()
}

impl LockStack {
    pub const CAPACITY: usize = 32;
    pub const RECURSIVE: u64 = 1 << 32;
    /// The header's lock bits of an object that is on a lock stack and uncontended.
    pub const THIN: u32 = THIN;

    fn held(&self) -> &[Cell<u64>] {
        &self.entries[..self.top.get()]
    }

    #[inline]
    pub(super) fn contains(&self, object: Obj<'_>) -> bool {
        self.held().iter().any(|entry| entry.get() as u32 == object.bits())
    }

    /// Locks without waiting or collecting. If it returns false, call [`enter`](super::enter).
    #[inline]
    pub fn try_enter(&self, object: Obj<'_>) -> bool {
        let top = self.top.get();
        let Some(entry) = self.entries.get(top) else { return false };
        if transition(object, UNLOCKED, THIN) {
            entry.set(object.bits().into());
        } else if self.contains(object) {
            entry.set(u64::from(object.bits()) | Self::RECURSIVE);
        } else {
            return false;
        }
        self.top.set(top + 1);
        true
    }

    /// Undoes the latest lock, if it is on `object`. If it returns false, call [`exit`](super::exit).
    #[inline]
    pub fn try_exit(&self, object: Obj<'_>) -> bool {
        let top = self.top.get().wrapping_sub(1);
        let Some(entry) = self.entries.get(top).map(Cell::get) else { return false };
        let released = entry as u32 == object.bits()
            && (entry & Self::RECURSIVE != 0 || transition(object, THIN, UNLOCKED));
        if released {
            self.top.set(top);
        }
        released
    }

    /// Takes every entry for `object` off the stack, and says how many there were.
    pub(super) fn remove(&self, object: Obj<'_>) -> u32 {
        let before = self.top.replace(0);
        for entry in
            self.entries[..before].iter().map(Cell::get).filter(|&entry| entry as u32 != object.bits())
        {
            self.entries[self.top.replace(self.top.get() + 1)].set(entry);
        }
        (before - self.top.get()) as u32
    }

    /// Each locked object once.
    pub fn objects(&self) -> impl Iterator<Item = Obj<'_>> {
        let first = self.held().iter().map(Cell::get).filter(|entry| entry & Self::RECURSIVE == 0);
        // SAFETY: the entries are roots, and no collection runs while their thread is borrowed.
        first.filter_map(|entry| unsafe { Obj::from_bits(entry as u32) })
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = *mut u32> {
        const { assert!(cfg!(target_endian = "little")) };
        self.held().iter().map(|entry| entry.as_ptr().cast())
    }
}

//! Root slots: references at stable addresses, for whatever lies outside the heap and outside stacks.
//!
//! Invariant: a slot that holds a young reference is in a dirty group, so a scavenge reads no others.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::object::layout::Domain;
use crate::object::reference::RawRef;
use crate::object::view::Field;
use crate::sys::table::Table;

/// A root at a stable address, named by its index. Index 0 is never allocated, so it can mean "none".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Slot(pub u32);

impl Slot {
    /// Holds the head of the pending reference list.
    pub(crate) const PENDING: Slot = Slot(1);
}

/// How a [`Slot`] holds its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// Keeps it alive until the slot is freed.
    Strong,
    /// Becomes null when the object is dead even to finalizers.
    Weak,
    /// Keeps it alive while the domain lives, and is freed with the domain.
    Owned(Domain),
}

const FREE: u32 = 0;
const STRONG: u32 = 1;
const WEAK: u32 = 2;
const FIRST_DOMAIN: u32 = 3;
/// The slots under one dirty flag: a cache line.
const GROUP: usize = 16;

pub struct SlotTable {
    values: Table<AtomicU32>,
    kinds: Table<AtomicU32>,
    dirty: Table<AtomicU8>,
    /// Every slot that was ever used lies below this. Written under the lock.
    used: AtomicU32,
    free: Mutex<Vec<Slot>>,
}

impl SlotTable {
    pub fn new(capacity: usize) -> Option<Self> {
        let table = SlotTable {
            values: Table::new(capacity)?,
            kinds: Table::new(capacity)?,
            dirty: Table::new(capacity / GROUP)?,
            used: AtomicU32::new(Slot::PENDING.0 + 1),
            free: Mutex::default(),
        };
        table.kinds[Slot::PENDING.0 as usize].store(STRONG, Relaxed);
        Some(table)
    }

    /// Makes a slot that holds null, unless the table is full.
    pub fn allocate(&self, kind: SlotKind) -> Option<Slot> {
        let mut free = self.free.lock();
        let slot = free.pop().or_else(|| {
            let next = self.used.load(Relaxed);
            ((next as usize) < self.values.len()).then(|| {
                self.used.store(next + 1, Relaxed);
                Slot(next)
            })
        })?;
        let code = match kind {
            SlotKind::Strong => STRONG,
            SlotKind::Weak => WEAK,
            SlotKind::Owned(domain) => FIRST_DOMAIN + domain.0,
        };
        self.kinds[slot.0 as usize].store(code, Relaxed);
        Some(slot)
    }

    pub fn free(&self, slot: Slot) {
        self.field(slot).set(RawRef::NULL);
        if self.kinds[slot.0 as usize].swap(FREE, Relaxed) != FREE {
            self.free.lock().push(slot);
        }
    }

    pub fn kind(&self, slot: Slot) -> Option<SlotKind> {
        match self.kinds.get(slot.0 as usize)?.load(Relaxed) {
            FREE => None,
            STRONG => Some(SlotKind::Strong),
            WEAK => Some(SlotKind::Weak),
            code => Some(SlotKind::Owned(Domain(code - FIRST_DOMAIN))),
        }
    }

    #[inline]
    pub fn field(&self, slot: Slot) -> Field {
        // SAFETY: the table outlives every use of its heap's fields, and holds only references.
        unsafe { Field::at(self.values[slot.0 as usize].as_ptr() as usize) }
    }

    /// Notes that a slot may hold a young reference.
    #[inline]
    pub fn dirty(&self, slot: Slot) {
        self.dirty[slot.0 as usize / GROUP].store(1, Relaxed);
    }

    pub fn is_dirty(&self, slot: Slot) -> bool {
        self.dirty[slot.0 as usize / GROUP].load(Relaxed) != 0
    }

    /// The indexes that have been used.
    pub fn indexes(&self) -> Range<usize> {
        0..self.used.load(Relaxed) as usize
    }

    /// What each slot that has been used holds.
    pub fn values(&self) -> &[AtomicU32] {
        &self.values[self.indexes()]
    }

    /// The slots among `indexes` that hold an object.
    pub fn occupied(&self, indexes: Range<usize>) -> impl Iterator<Item = (Slot, SlotKind, RawRef)> {
        indexes.map(|index| Slot(index as u32)).filter_map(|slot| {
            let value = self.field(slot).get();
            if value.is_null() { None } else { Some((slot, self.kind(slot)?, value)) }
        })
    }

    /// Cleans every group, visiting the occupied slots of those that were dirty.
    pub fn drain_dirty(&self, mut visit: impl FnMut(Slot, SlotKind, RawRef)) {
        self.dirty.drain(0..self.indexes().end.div_ceil(GROUP), |group| {
            self.occupied(group * GROUP..(group + 1) * GROUP)
                .for_each(|(slot, kind, value)| visit(slot, kind, value));
        });
    }
}

//! Drops the values that need it, once they are dead.
//!
//! Each has a guard: a final reference that a root slot keeps alive. When the guard turns up on the pending
//! list, the value is moved out of the heap and dropped outside any session. `Drop` has no context, so it
//! cannot follow or revive a reference, and the order of drops does not matter.

use std::any::TypeId;

use super::context::Context;
use super::gc::Pointee;
use super::shapes::Registered;
use super::trace::Trace;
use super::weak::{self, DISCOVERED, REFERENT};
use crate::AllocError;
use crate::raw::{self, RawRef, Shape, Slot, SlotKind, Strength};

const SLOT: usize = 16;
const DROP_FN: usize = 24;
const GUARD_BYTES: u32 = 32;

/// Moves a value out of its object, and drops it while the mutator lets collections go ahead.
type DropFn = unsafe fn(*const u8, &mut raw::Mutator);

pub unsafe fn drop_value<'gc, T: Trace<'gc>>(object: *const u8, mutator: &mut raw::Mutator) {
    // SAFETY: the object is a dead `T`, which is read only this once.
    let value = unsafe { T::within(object).read() };
    mutator.blocking(|| drop(value));
}

pub unsafe fn drop_slice<'gc, T: Trace<'gc>>(object: *const u8, mutator: &mut raw::Mutator) {
    // SAFETY: the object is a dead `[T]`, whose elements are read only this once.
    let values: Vec<T> =
        unsafe { (*<[T]>::within(object)).iter().map(|value| std::ptr::read(value)).collect() };
    mutator.blocking(|| drop(values));
}

/// A guard that watches nothing yet. It is made first, so that nothing can fail once the value is in place.
pub struct Guard {
    object: RawRef,
    slot: Slot,
    heap: raw::Heap,
}

impl Guard {
    #[inline(always)]
    pub fn for_type<T>(cx: Context<'_>) -> Result<Option<Guard>, AllocError> {
        std::mem::needs_drop::<T>().then(|| Guard::new(cx)).transpose()
    }

    fn new(cx: Context<'_>) -> Result<Guard, AllocError> {
        let object = cx.allocate(cx.shape::<Guard>(register)?, 0)?;
        // SAFETY: null is always valid.
        let slot = unsafe { cx.raw().new_slot(SlotKind::Strong, RawRef::NULL) }?;
        Ok(Guard { object, slot, heap: cx.raw().clone() })
    }

    /// # Safety
    /// `drop` suits `value`, which is a complete object of this session.
    pub unsafe fn watch(mut self, cx: Context<'_>, value: RawRef, drop: DropFn) {
        let slot = std::mem::replace(&mut self.slot, Slot(0));
        // SAFETY: the guard is new, and its shape has these fields.
        unsafe {
            cx.raw().store(self.object, REFERENT, value);
            cx.address(self.object).add(SLOT).cast::<Slot>().write(slot);
            cx.address(self.object).add(DROP_FN).cast::<DropFn>().write(drop);
            cx.raw().set_slot(slot, self.object);
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.slot != Slot(0) {
            // SAFETY: the slot is unused, and a guard does not leave its session.
            unsafe { self.heap.free_slot(self.slot) };
        }
    }
}

fn register(heap: &raw::Heap) -> Result<Registered, AllocError> {
    weak::register_reference(heap, "tenure_heap::DropGuard", Strength::Final, GUARD_BYTES)
}

/// The key under which the guards' shape is known.
pub fn guard_type() -> TypeId {
    TypeId::of::<Guard>()
}

/// Empties the pending list, and returns the slots of the guards on it.
///
/// # Safety
/// The calling thread is running.
pub unsafe fn take_doomed(heap: &raw::Heap, guard_shape: Option<Shape>) -> Vec<Slot> {
    let mut doomed = Vec::new();
    // SAFETY: the list holds reference objects, linked through `DISCOVERED`, and guards know their slots.
    unsafe {
        let mut reference = heap.take_pending_references();
        while !reference.is_null() {
            if Some(heap.shape_of(reference)) == guard_shape {
                doomed.push(heap.address(reference).add(SLOT).cast::<Slot>().read());
            }
            reference = heap.swap(reference, DISCOVERED, RawRef::NULL);
        }
    }
    doomed
}

/// Drops the value that a guard watches.
///
/// # Safety
/// The mutator is running, the slot holds a guard, and no session can reach its value.
pub unsafe fn drop_guarded(mutator: &mut raw::Mutator, slot: Slot) {
    let heap = mutator.heap();
    let guard = heap.slot(slot);
    // SAFETY: `watch` wrote these fields. Freeing the slot first means that the value is dropped only once.
    unsafe {
        let drop = heap.address(guard).add(DROP_FN).cast::<DropFn>().read();
        let value = heap.address(heap.load(guard, REFERENT));
        heap.free_slot(slot);
        drop(value, mutator);
    }
}

//! A thread's way into a heap. Between sessions it is in native state, so it holds up no collection.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

use super::context::Context;
use super::drops;
use super::heap::Heap;
use super::shapes::ShapeCache;
use crate::raw::{self, MutatorLocal, RootVisitor, Slot};
use crate::{Cause, GcKind};

/// What the collector sees of a mutator.
#[derive(Default)]
#[repr(C)]
pub(super) struct Frame {
    pub local: MutatorLocal,
    pub scoped_roots: Mutex<ScopedRoots>,
}

/// A scope may end while a collection is updating its root, so the cells stay in place and are reused.
#[derive(Default)]
pub(super) struct ScopedRoots {
    live: Vec<Arc<AtomicU32>>,
    free: Vec<Arc<AtomicU32>>,
}

impl ScopedRoots {
    /// Returns the address of an empty cell. The caller is running, so that no collection writes it.
    pub fn add(&mut self) -> NonNull<AtomicU32> {
        let cell = self.live.push_mut(self.free.pop().unwrap_or_default());
        cell.store(0, Relaxed);
        NonNull::from(&**cell)
    }

    /// Scopes nest, unless a mutator is swapped out of one and opens another elsewhere.
    pub fn remove(&mut self, cell: NonNull<AtomicU32>) {
        let index = self.live.iter().rposition(|live| NonNull::from(&**live) == cell);
        self.free.extend(index.map(|index| self.live.swap_remove(index)));
    }

    pub fn scan(&self, roots: &mut RootVisitor) {
        // SAFETY: the cells hold references, and last as long as the frame, which is attached.
        self.live.iter().for_each(|cell| unsafe { roots.visit(cell.as_ptr()) });
    }
}

/// A thread's way into a heap, given by [`Heap::attach`].
pub struct Mutator {
    pub(super) raw: raw::Mutator,
    pub(super) frame: Arc<Frame>,
    pub(super) shapes: ShapeCache,
    /// The session took memory from the heap, or failed to.
    pub(super) took_memory: Cell<bool>,
    pub(super) ran_out: Cell<bool>,
    /// The guards of dead values that this mutator has yet to drop.
    doomed: Vec<Slot>,
    pub(super) heap: Heap,
}

// SAFETY: outside a session, which borrows it, nothing ties a mutator to its thread.
unsafe impl Send for Mutator {}

/// A mutator in the running state. It returns to native state when this is dropped, even by a panic.
pub(super) struct Running<'a>(pub &'a mut Mutator);

impl Drop for Running<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the heap is touched only through this guard.
        unsafe { self.0.raw.enter_native() };
    }
}

impl Mutator {
    pub(super) fn attach(heap: Heap) -> Mutator {
        let frame = Arc::new(Frame::default());
        // SAFETY: the frame stays in place, and is dropped after the raw mutator. Nothing touches the heap
        // until a session leaves native state.
        let raw = unsafe {
            let mut raw = heap.raw().attach(NonNull::from(&*frame).cast());
            raw.enter_native();
            raw
        };
        let (took_memory, ran_out) = Default::default();
        Mutator { raw, frame, shapes: ShapeCache::default(), took_memory, ran_out, doomed: Vec::new(), heap }
    }

    /// The heap.
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    #[inline]
    pub(super) fn resume(&mut self) -> Running<'_> {
        // SAFETY: the mutator is in native state whenever no guard exists.
        unsafe { self.raw.leave_native() };
        Running(self)
    }

    /// Runs a session. If the heap is then short of room it is collected, and dead values are dropped.
    #[inline]
    pub fn run<R>(&mut self, session: impl for<'gc> FnOnce(Context<'gc>) -> R) -> R {
        let mut running = self.resume();
        // SAFETY: the session cannot name `'gc`, nor reach a safepoint while it borrows the mutator.
        let result = session(unsafe { Context::new(running.0) });
        if running.0.took_memory.get() || running.0.frame.local.is_armed() {
            running.tidy();
        }
        result
    }

    /// Collects the whole heap now, and drops the dead values.
    pub fn collect(&mut self) {
        self.resume().collect(GcKind::Full, Cause::Explicit);
    }

    /// Collects the young generation now, and drops the dead values.
    pub fn collect_young(&mut self) {
        self.resume().collect(GcKind::Young, Cause::Explicit);
    }
}

impl Running<'_> {
    #[cold]
    fn tidy(&mut self) {
        self.0.took_memory.set(false);
        if self.0.ran_out.take() {
            return self.collect(GcKind::Full, Cause::AllocationFailure);
        }
        // SAFETY: this mutator is running.
        unsafe { self.0.heap.free_dropped_roots() };
        self.0.raw.poll();
        self.0.raw.collect_if_short();
        self.call_user_code();
    }

    fn collect(&mut self, kind: GcKind, cause: Cause) {
        // SAFETY: this mutator is running.
        unsafe { self.0.heap.free_dropped_roots() };
        self.0.raw.collect(kind, cause);
        self.call_user_code();
    }

    /// Reports collections and drops dead values, in native state. After a panic the rest wait their turn.
    fn call_user_code(&mut self) {
        let Mutator { raw, heap, doomed, .. } = &mut *self.0;
        heap.report_events(raw);
        // SAFETY: this mutator is running, and a pending guard's value is unreachable.
        unsafe {
            if raw.heap().has_pending_references() {
                doomed.extend(drops::take_doomed(raw.heap(), heap.guard_shape()));
            }
            while let Some(slot) = doomed.pop() {
                drops::drop_guarded(raw, slot);
            }
        }
    }
}

//! What the heap needs from the runtime on top of it.

use std::ptr::NonNull;

use super::{Domain, MutatorLocal, Pause, RootVisitor};
use crate::event::{CycleNotice, GcEvent};

/// What the heap needs from the runtime on top of it. Every method runs inside a pause, so none may
/// allocate, or take a lock that a thread can hold across a safepoint. A panic in one aborts the process.
/// A concurrent cycle's pauses run on a thread of the heap's own.
///
/// # Safety
/// The scans report every reference that is used after the pause and lies in no object or slot. They make
/// no shape, domain or slot.
pub unsafe trait Embedder: Send + Sync + 'static {
    /// Reports a stopped thread's roots. Different threads may be scanned at once, on collector threads.
    ///
    /// # Safety
    /// `thread` was given to [`Heap::attach`](super::Heap::attach), and is still attached and stopped.
    unsafe fn scan_thread(&self, thread: NonNull<MutatorLocal>, roots: &mut RootVisitor);

    /// Reports roots that belong to no thread and lie in no [`Slot`](super::Slot).
    fn scan_globals(&self, _roots: &mut RootVisitor) {}

    /// These domains died. The heap is consistent again; their shapes, slots and indexes are reused only
    /// after this returns. Their slots already hold null.
    fn domains_died(&self, _pause: &Pause<'_>, _domains: &[Domain]) {}

    /// The pending reference list is not empty.
    fn references_pending(&self) {}

    /// A concurrent cycle made progress. Unlike the others, this may be called outside a pause.
    fn cycle_progressed(&self, _notice: &CycleNotice) {}

    /// A collection begins.
    fn collecting(&self) {}

    /// The world is about to run again, after any kind of pause.
    fn resuming(&self, _pause: &Pause<'_>) {}

    /// A collection ended. The world is still stopped. The heap is consistent, but after a promotion
    /// failure it cannot be walked until the full collection that follows.
    fn collected(&self, _pause: &Pause<'_>, _event: &GcEvent) {}
}

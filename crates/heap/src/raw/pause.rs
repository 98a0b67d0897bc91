//! The stopped world.

use std::ptr::NonNull;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Domain, Heap, MutatorLocal, RawRef, RootVisitor, Slot, SlotKind};
use crate::GcKind;
use crate::collect::verify::{verify, verify_counts};
use crate::sys::cpu::processors;

/// The longest that an explicit collection waits for the threads that the one before it stopped.
const MAX_COURTESY: Duration = Duration::from_millis(20);

/// Asking reads files, which is too slow for every pause.
static PROCESSORS: LazyLock<usize> = LazyLock::new(processors);

/// Proof that the world is stopped.
pub struct Pause<'a> {
    heap: &'a Heap,
    threads: Vec<NonNull<MutatorLocal>>,
    requested: Instant,
    /// The pause up to here has been reported in events.
    pub(crate) reported_until: Instant,
    time_to_safepoint: Duration,
    pub(crate) last_collection: Option<GcKind>,
    pub(crate) explicit: bool,
    /// A promotion failure has left forwarded objects that only a full collection can make sense of.
    pub(crate) after_failure: bool,
}

// SAFETY: the pointers are to stopped threads, which the embedder lets any collector thread scan.
unsafe impl Sync for Pause<'_> {}

impl<'a> Pause<'a> {
    /// Stops the world, unless another thread does so first: then waits for it and returns `None`.
    pub(crate) fn try_begin(heap: &'a Heap, me: &MutatorLocal) -> Option<Self> {
        let (requested, queueing) = (Instant::now(), heap.core().pacing.crowd.size());
        let threads = heap.core().safepoints.try_stop(me)?;
        let time_to_safepoint = requested.elapsed();
        let pause = Pause {
            heap,
            threads,
            requested,
            reported_until: requested,
            time_to_safepoint,
            last_collection: None,
            explicit: false,
            after_failure: false,
        };
        let core = heap.core();
        if core.memory.counted.is_some() {
            (0..pause.threads.len()).for_each(|index| core.memory.record_tray(&pause.local(index).tray));
            // A worker that lost its processor to a page fault would hold up the others.
            core.pager.hold(true);
            core.pacing.crowd.measure(1 + core.safepoints.stopped() + queueing, *PROCESSORS);
        }
        Some(pause)
    }

    /// The heap.
    pub fn heap(&self) -> &'a Heap {
        self.heap
    }

    /// When the threads were asked to stop.
    pub fn requested(&self) -> Instant {
        self.requested
    }

    /// How long they took to.
    pub fn time_to_safepoint(&self) -> Duration {
        self.time_to_safepoint
    }

    /// The latest collection in this pause, if it had any.
    pub fn last_collection(&self) -> Option<GcKind> {
        self.last_collection
    }

    /// Every attached thread, the caller included.
    pub fn threads(&self) -> &[NonNull<MutatorLocal>] {
        &self.threads
    }

    pub(crate) fn local(&self, index: usize) -> &MutatorLocal {
        // SAFETY: a thread cannot detach during a pause.
        unsafe { self.threads[index].as_ref() }
    }

    /// How many sets the embedder's roots come in: one for each thread, and the globals.
    pub(crate) fn root_sets(&self) -> usize {
        self.threads.len() + 1
    }

    pub(crate) fn scan_root_set(&self, index: usize, roots: &mut RootVisitor) {
        let embedder = &self.heap.core().embedder;
        match self.threads.get(index) {
            Some(&thread) => {
                roots.keep_domain(Domain(self.local(index).allocating_in.load(Relaxed)));
                // SAFETY: the thread is attached and stopped.
                unsafe { embedder.scan_thread(thread, roots) }
            }
            None => embedder.scan_globals(roots),
        }
    }

    /// All of the embedder's roots.
    pub(crate) fn roots(&self) -> RootVisitor {
        let mut roots = RootVisitor::default();
        (0..self.root_sets()).for_each(|set| self.scan_root_set(set, &mut roots));
        roots
    }

    /// Visits every object, reachable or not.
    pub fn for_each_object(&self, mut visit: impl FnMut(RawRef)) {
        let visit = |object| {
            visit(object);
            Ok::<(), std::convert::Infallible>(())
        };
        // SAFETY: the world is stopped, and a collection would need `&mut self`.
        let Ok(()) = unsafe { self.heap.core().try_for_each_object(visit) };
    }

    /// Visits every root slot that holds an object.
    pub fn for_each_slot(&self, mut visit: impl FnMut(Slot, SlotKind, RawRef)) {
        let slots = &self.heap.core().slots;
        slots.occupied(slots.indexes()).for_each(|(slot, kind, value)| visit(slot, kind, value));
    }

    /// Checks the heap, and aborts with a report if it is corrupt. After a collection it checks counts too.
    pub fn verify(&self) {
        verify(self, "on request");
        if self.last_collection.is_some() {
            verify_counts(self);
        }
    }

    /// Checks the heap, and describes the first fault that it finds.
    pub fn check(&self) -> Result<(), String> {
        crate::collect::verify::check(self)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let core = self.heap.core();
        core.embedder.resuming(self);
        core.pager.hold(false);
        let kept_others_waiting = core.safepoints.resume();
        if self.explicit && kept_others_waiting {
            *core.courtesy_until.lock() = Some(Instant::now() + self.requested.elapsed().min(MAX_COURTESY));
        }
        if self.last_collection.is_some() {
            // SAFETY: this thread is running, so no pause can begin before it next polls.
            unsafe { core.release_spare_pages() };
            core.prepare_pages();
        }
    }
}

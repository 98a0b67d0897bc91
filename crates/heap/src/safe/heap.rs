//! The handle to a heap.

use std::any::TypeId;
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::builder::{Builder, Listener};
use super::drops;
use super::mutator::{Frame, Mutator};
use super::shapes::{Register, Registered};
use crate::raw::{self, Embedder, MutatorLocal, Pause, RootVisitor, Shape, Slot};
use crate::{AllocError, Config, ConfigError, GcEvent, Statistics, Usage};

/// A heap. Clones share it, and `==` tells whether two handles do.
///
/// When the last handle, mutator and root are gone, the values that need it are dropped and the memory is freed.
#[derive(Clone)]
pub struct Heap(Arc<Shared>);

struct Shared {
    raw: raw::Heap,
    runtime: Arc<Runtime>,
    shapes: Mutex<FxHashMap<TypeId, Registered>>,
    dropped_roots: Mutex<Vec<Slot>>,
}

struct Runtime {
    listener: Option<Listener>,
    /// Events wait here until the pause is over.
    unreported: Mutex<VecDeque<GcEvent>>,
}

// SAFETY: outside sessions, which no pause overlaps, references lie only in objects, slots and scoped roots.
unsafe impl Embedder for Runtime {
    unsafe fn scan_thread(&self, thread: NonNull<MutatorLocal>, roots: &mut RootVisitor) {
        // SAFETY: every attached state starts a frame.
        unsafe { thread.cast::<Frame>().as_ref() }.scoped_roots.lock().scan(roots);
    }

    fn collected(&self, _: &Pause<'_>, event: &GcEvent) {
        if self.listener.is_some() {
            self.unreported.lock().push_back(event.clone());
        }
    }
}

impl Heap {
    /// A heap with the defaults of [`Heap::builder`].
    ///
    /// # Errors
    /// If the system refuses the address space.
    pub fn new() -> Result<Heap, ConfigError> {
        Heap::builder().build()
    }

    /// Starts to describe a heap.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn with(config: Config, listener: Option<Listener>) -> Result<Heap, ConfigError> {
        let runtime = Arc::new(Runtime { listener, unreported: Mutex::default() });
        let raw = raw::Heap::new(config, runtime.clone())?;
        Ok(Heap(Arc::new(Shared { raw, runtime, shapes: Mutex::default(), dropped_roots: Mutex::default() })))
    }

    /// Makes a mutator. Each thread that uses the heap needs one, and must not nest two of their sessions.
    pub fn attach(&self) -> Mutator {
        Mutator::attach(self.clone())
    }

    /// The spaces' sizes now.
    pub fn usage(&self) -> Usage {
        self.0.raw.usage()
    }

    /// Collection counts and times.
    pub fn statistics(&self) -> Statistics {
        self.0.raw.statistics()
    }

    pub(super) fn raw(&self) -> &raw::Heap {
        &self.0.raw
    }

    #[cold]
    pub(super) fn shape(&self, id: TypeId, register: Register) -> Result<Shape, AllocError> {
        let mut shapes = self.0.shapes.lock();
        let registered = shapes.get(&id).copied().map_or_else(|| register(&self.0.raw), Ok)?;
        shapes.insert(id, registered);
        Ok(registered.shape)
    }

    #[cfg(feature = "tools")]
    pub(super) fn registered(&self) -> Vec<Registered> {
        self.0.shapes.lock().values().copied().collect()
    }

    pub(super) fn guard_shape(&self) -> Option<Shape> {
        self.0.shapes.lock().get(&drops::guard_type()).map(|registered| registered.shape)
    }

    pub(super) fn defer_free(&self, slot: Slot) {
        self.0.dropped_roots.lock().push(slot);
    }

    /// # Safety
    /// The calling thread has a running mutator.
    pub(super) unsafe fn free_dropped_roots(&self) {
        // SAFETY: their roots are gone, and no collection is under way.
        self.0.dropped_roots.lock().drain(..).for_each(|slot| unsafe { self.0.raw.free_slot(slot) });
    }

    pub(super) fn report_events(&self, mutator: &mut raw::Mutator) {
        let Runtime { listener: Some(listener), unreported } = &*self.0.runtime else { return };
        for event in std::iter::from_fn(|| unreported.lock().pop_front()) {
            mutator.blocking(|| listener(&event));
        }
    }
}

impl PartialEq for Heap {
    #[inline]
    fn eq(&self, other: &Heap) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let Some(&Registered { shape: guard_shape, .. }) = self.shapes.get_mut().get(&drops::guard_type())
        else {
            return;
        };
        let frame = Frame::default();
        let mut guards = Vec::new();
        // SAFETY: the frame outlives the mutator. No other is left, so no session can reach any value.
        unsafe {
            let mut mutator = self.raw.attach(NonNull::from(&frame).cast());
            mutator.stop_the_world(|pause| {
                pause.for_each_slot(|slot, _, object| {
                    // The pending list may begin with a guard, which has a slot of its own too.
                    let is_guard = slot != Slot::PENDING && self.raw.shape_of(object) == guard_shape;
                    guards.extend(is_guard.then_some(slot))
                });
            });
            guards.into_iter().for_each(|slot| drops::drop_guarded(&mut mutator, slot));
        }
    }
}

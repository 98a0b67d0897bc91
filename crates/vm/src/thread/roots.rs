//! The VM as the heap's embedder.

use std::ptr::NonNull;

use tenure_heap::GcEvent;
use tenure_heap::raw::{Domain, Embedder, MutatorLocal, Pause, RootVisitor};

use crate::object::Obj;
use crate::{JavaThread, code, jdk, loader, management, stack, sync};

impl JavaThread {
    /// The objects that a stopped thread's frames, handles and locks hold.
    pub(crate) fn held_objects<'p>(&self, pause: &'p Pause<'_>) -> Vec<Obj<'p>> {
        let mut roots = RootVisitor::default();
        // SAFETY: the pause has stopped every thread, and the roots are only read.
        unsafe { Runtime.scan_thread(NonNull::from(self).cast(), &mut roots) };
        roots.objects().filter_map(|object| Obj::in_pause(pause, object)).collect()
    }
}

pub(crate) struct Runtime;

// SAFETY: every reference that a stopped thread holds is in one of the places scanned below; all others
// lie in root slots. The locks taken here are never held across a safepoint.
unsafe impl Embedder for Runtime {
    unsafe fn scan_thread(&self, thread: NonNull<MutatorLocal>, roots: &mut RootVisitor) {
        // SAFETY: every attached `MutatorLocal` starts a `JavaThread`, and this one is stopped.
        let thread = unsafe { thread.cast::<JavaThread>().as_ref() };
        let fields = [
            thread.exception.as_ptr(),
            thread.object.as_ptr(),
            thread.monitor.as_ptr(),
            thread.async_exception.as_ptr(),
        ];
        // SAFETY: each holds a reference or zero, and stays in place while the thread is stopped.
        unsafe {
            fields
                .into_iter()
                .chain(thread.handles.roots())
                .chain(thread.locks.roots())
                .for_each(|root| roots.visit(root));
            stack::scan_roots(thread, roots);
        }
    }

    fn domains_died(&self, _pause: &Pause<'_>, domains: &[Domain]) {
        management::before_unloading();
        crate::compiler::get().inspect(|compiler| compiler.domains_died(domains));
        code::domains_died(domains);
        // SAFETY: the heap calls this in the pause that found them dead.
        unsafe { loader::unload(domains) };
        loader::lower_high_water_mark();
    }

    fn references_pending(&self) {
        sync::announce_pending_references();
    }

    fn cycle_progressed(&self, notice: &tenure_heap::CycleNotice) {
        crate::logging::log_cycle(notice);
    }

    fn collecting(&self) {
        crate::logging::note_collection_start();
    }

    fn resuming(&self, pause: &Pause<'_>) {
        crate::logging::log_safepoint(pause);
    }

    fn collected(&self, pause: &Pause<'_>, event: &GcEvent) {
        if let Some(class) = jdk::SOFT_REFERENCE.if_loaded()
            // SAFETY: the world is stopped, and the collection is over.
            && let Some(mirror) = unsafe { Obj::from_bits(pause.heap().slot(class.mirror_slot()).0) }
        {
            jdk::SOFT_REFERENCE_CLOCK.set(mirror, event.soft_clock);
        }
        management::record_collection(event);
    }
}

//! The thread that collects beside the program, and the requests for its cycles.
//!
//! It stops at safepoints as a mutator does. A full collection abandons whatever it was doing.

use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::timeline::Timeline;
use super::workers::AbortOnPanic;
use super::{Effort, mark_sweep, regional};
use crate::event::{Cause, CycleNotice, GcKind};
use crate::raw::{Heap, MutatorLocal, Pause, WeakHeap};
use crate::sys::cpu::run_in_background;

#[derive(Default)]
pub struct Cycles(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Requests are numbered. A cycle serves those made before its initial mark, and a full collection all.
    requested: u64,
    served: u64,
    cause: Option<Cause>,
    /// Counts the full collections.
    abandoned: u64,
    /// There is work other than a cycle.
    woken: bool,
    has_thread: bool,
    closing: bool,
}

impl Cycles {
    /// Asks for a cycle and returns the request's number, or `None` if the system refuses the thread.
    pub fn request(&self, heap: &Heap, cause: Cause) -> Option<u64> {
        let mut state = self.0.state.lock();
        self.start_thread(&mut state, heap)?;
        state.requested += 1;
        state.cause = Some(cause);
        self.0.changed.notify_all();
        Some(state.requested)
    }

    /// Has the thread look for work.
    pub fn wake(&self, heap: &Heap) {
        if self.start_thread(&mut self.0.state.lock(), heap).is_some() {
            self.0.wake_by_ref();
        }
    }

    /// Does as [`Cycles::wake`], once the thread exists.
    pub fn waker(&self) -> Waker {
        Waker::from(Arc::clone(&self.0))
    }

    fn start_thread(&self, state: &mut State, heap: &Heap) -> Option<()> {
        if !state.has_thread {
            let name = if heap.core().memory.counted.is_some() { "GC Counter" } else { "CMS Main Thread" };
            let (shared, heap) = (Arc::clone(&self.0), heap.downgrade());
            std::thread::Builder::new().name(name.into()).spawn(move || shared.serve(heap)).ok()?;
            state.has_thread = true;
        }
        Some(())
    }

    /// Starts a cycle if none is due already and the policy wants one.
    pub fn consider(&self, heap: &Heap, cause: Cause) {
        let core = heap.core();
        if self.is_under_way() {
            return;
        }
        let trigger = core.policy.lock().cycle_trigger(&core.memory);
        if let Some(trigger) = trigger {
            core.embedder.cycle_progressed(&CycleNotice::Triggered(trigger));
            self.request(heap, cause);
        }
    }

    /// Waits until a request has been served. The caller is in native state.
    pub fn wait_for(&self, request: u64) {
        self.0.changed.wait_while(&mut self.0.state.lock(), |state| state.served < request);
    }

    pub fn is_under_way(&self) -> bool {
        let state = self.0.state.lock();
        state.requested != state.served
    }

    /// A full collection takes over, inside its pause.
    pub fn abandon(&self) {
        let mut state = self.0.state.lock();
        state.abandoned += 1;
        state.served = state.requested;
        self.0.changed.notify_all();
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.state.lock().woken = true;
        self.changed.notify_all();
    }
}

impl Shared {
    fn serve(&self, heap: WeakHeap) {
        let _abort = AbortOnPanic;
        run_in_background();
        let mut idle_after = None;
        loop {
            let is_idle = self.await_work(idle_after);
            let Some(heap) = heap.upgrade() else { return };
            let (core, local) = (heap.core(), MutatorLocal::for_collector());
            // SAFETY: `local` is detached below, and a panic before then aborts.
            unsafe { core.safepoints.attach(NonNull::from(&local)) };
            let abandoned_before = self.state.lock().abandoned;
            let mut thread = CycleThread {
                heap: &heap,
                local: &local,
                shared: self,
                abandoned_before,
                serving: 0,
                id: 0,
                phase_start: Instant::now(),
            };
            match &core.memory.counted {
                Some(counted) => idle_after = regional::run(&mut thread, counted, is_idle),
                None => mark_sweep::run(&mut thread),
            }
            core.safepoints.detach(&local);
        }
    }

    /// Returns true if the time ran out first.
    fn await_work(&self, limit: Option<Duration>) -> bool {
        let has_none = |state: &mut State| state.served == state.requested && !state.woken && !state.closing;
        let mut state = self.state.lock();
        let timed_out =
            self.changed.wait_while_for(&mut state, has_none, limit.unwrap_or(Duration::MAX)).timed_out();
        state.woken = false;
        timed_out
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        // The thread is not joined: it may be the one that drops the heap.
        self.0.state.lock().closing = true;
        self.0.changed.notify_all();
    }
}

/// The thread while it is attached. A method returns `None` if a full collection has taken over.
pub struct CycleThread<'a> {
    pub heap: &'a Heap,
    pub local: &'a MutatorLocal,
    shared: &'a Shared,
    abandoned_before: u64,
    /// The last request that the present cycle serves.
    serving: u64,
    /// The id of the event that the phases are reported under.
    pub id: u64,
    phase_start: Instant,
}

impl<'a> CycleThread<'a> {
    /// Why a cycle is wanted, if one is.
    pub fn wanted(&self) -> Option<Cause> {
        let state = self.shared.state.lock();
        state.cause.filter(|_| state.requested != state.served)
    }

    /// Call inside the initial mark's pause.
    pub fn begin_cycle(&mut self) {
        self.serving = self.shared.state.lock().requested;
    }

    pub fn end_cycle(&self) {
        self.shared.state.lock().served = self.serving;
        self.shared.changed.notify_all();
    }

    fn check(&self) -> Option<()> {
        (self.shared.state.lock().abandoned == self.abandoned_before).then_some(())
    }

    /// Lets a pause in. Returns whether there may have been one.
    pub fn poll(&self) -> Option<bool> {
        if !self.local.is_armed() {
            return Some(false);
        }
        self.heap.core().safepoints.park_if_requested(self.local);
        self.check().map(|()| true)
    }

    /// Lets a pause or another thread in.
    pub fn take_turns(&self) -> Option<()> {
        self.heap.core().take_turns(self.local);
        self.check()
    }

    /// Sleeps while pauses go ahead.
    pub fn rest(&self, time: Duration) -> Option<()> {
        self.heap.core().safepoints.while_native(self.local, || std::thread::sleep(time));
        self.check()
    }

    pub fn stop_the_world(&self) -> Option<Pause<'a>> {
        loop {
            match Pause::try_begin(self.heap, self.local) {
                Some(pause) => return Some(pause),
                None => self.check()?,
            }
        }
    }

    /// Empties eden, or else collects everything in this pause.
    pub fn scavenge(&self, pause: &mut Pause<'_>, cause: Cause) -> Option<()> {
        self.scavenge_and(pause, GcKind::Young, cause, |_, _| {})
    }

    /// The same, as the first part of a collection that `rest` completes.
    pub fn scavenge_and(
        &self,
        pause: &mut Pause<'_>,
        kind: GcKind,
        cause: Cause,
        rest: impl FnOnce(&Pause<'_>, &mut Timeline),
    ) -> Option<()> {
        if !pause.try_scavenge_and(kind, cause, rest) {
            pause.collect_full(pause.cause_of_fallback(cause), Effort::Usual, Some(0));
        }
        self.check()
    }

    pub fn begin_phase(&mut self) {
        self.phase_start = Instant::now();
    }

    pub fn end_phase(&mut self, name: &'static str) {
        let duration = std::mem::replace(&mut self.phase_start, Instant::now()).elapsed();
        self.heap.core().embedder.cycle_progressed(&CycleNotice::Phase { id: self.id, name, duration });
    }
}

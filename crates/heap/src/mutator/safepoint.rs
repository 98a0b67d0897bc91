//! Stops and resumes the attached threads.
//!
//! The stopping thread sets `REQUESTED` on every other, under the lock, and counts those that were not
//! `SAFE`. Each of them takes the lock and lowers the count when it parks, enters native state or detaches.
//! A thread changes its own state without the lock only by a compare-and-swap that fails once `REQUESTED` is
//! set. Acquire and release on the state, or the lock, order every heap access around the pause.
//!
//! Resuming marks parked threads as running before they wake, so back-to-back pauses cannot starve them.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::local::MutatorLocal;
use crate::sys::sync::{Broadcast, Condvar, Mutex, MutexGuard};

const RUNNING: u32 = 0;
/// The thread does not touch the heap.
const SAFE: u32 = 1;
/// A pause is wanted, or under way.
const REQUESTED: u32 = 2;
/// The thread waits for the pause to end.
const PARKED: u32 = 4;

#[derive(Default)]
struct Registry {
    threads: Vec<NonNull<MutatorLocal>>,
    paused: bool,
    /// The threads that the pause still waits for.
    running: usize,
    /// How many those were at first.
    stopped: usize,
}

// SAFETY: a `MutatorLocal` is all atomics, and stays in place while it is registered.
unsafe impl Send for Registry {}

impl Registry {
    fn locals(&self) -> impl Iterator<Item = &MutatorLocal> {
        // SAFETY: a registered thread's state stays in place, and unregistering needs `&mut self`.
        self.threads.iter().map(|thread| unsafe { thread.as_ref() })
    }
}

#[derive(Default)]
pub struct Safepoints {
    registry: Mutex<Registry>,
    all_stopped: Condvar,
    resumed: Broadcast,
    always_armed: bool,
}

impl Safepoints {
    pub fn new(always_armed: bool) -> Self {
        Safepoints { always_armed, ..Safepoints::default() }
    }

    /// # Safety
    /// `local` stays in place until it is detached.
    pub unsafe fn attach(&self, thread: NonNull<MutatorLocal>) {
        // SAFETY: the caller keeps it in place.
        let local = unsafe { thread.as_ref() };
        let mut registry = self.registry.lock();
        registry.threads.push(thread);
        local.state.store(RUNNING, Relaxed);
        local.always_armed.store(self.always_armed, Relaxed);
        local.reset_poll();
        if registry.paused {
            self.wait_for_resume(registry, local);
        }
    }

    pub fn detach(&self, local: &MutatorLocal) {
        let mut registry = self.registry.lock();
        self.become_safe(&mut registry, local);
        registry.threads.retain(|thread| !std::ptr::eq(thread.as_ptr(), local));
    }

    /// Whether a pause waits for a thread.
    #[inline]
    pub fn is_requested(local: &MutatorLocal) -> bool {
        local.state.load(Relaxed) & REQUESTED != 0
    }

    /// Waits out a pause, if one is wanted.
    pub fn park_if_requested(&self, local: &MutatorLocal) {
        if Self::is_requested(local) {
            self.park(self.registry.lock(), local);
        }
    }

    #[inline]
    pub fn enter_native(&self, local: &MutatorLocal) {
        if local.state.compare_exchange(RUNNING, SAFE, Release, Relaxed).is_err() {
            self.enter_native_slowly(local);
        }
    }

    #[cold]
    fn enter_native_slowly(&self, local: &MutatorLocal) {
        self.become_safe(&mut self.registry.lock(), local);
    }

    #[inline]
    pub fn leave_native(&self, local: &MutatorLocal) {
        if local.state.compare_exchange(SAFE, RUNNING, Acquire, Relaxed).is_err() {
            self.leave_native_slowly(local);
        }
    }

    #[cold]
    fn leave_native_slowly(&self, local: &MutatorLocal) {
        let registry = self.registry.lock();
        if local.state.load(Relaxed) & REQUESTED == 0 {
            local.state.store(RUNNING, Relaxed);
        } else {
            self.park(registry, local);
        }
    }

    /// Runs `wait` in native state. It must not unwind.
    pub fn while_native(&self, local: &MutatorLocal, wait: impl FnOnce()) {
        self.enter_native(local);
        wait();
        self.leave_native(local);
    }

    /// Stops every other thread and returns them all. If another pause came first, waits it out instead.
    pub fn try_stop(&self, me: &MutatorLocal) -> Option<Vec<NonNull<MutatorLocal>>> {
        let mut registry = self.registry.lock();
        if registry.paused {
            self.park(registry, me);
            return None;
        }
        registry.paused = true;
        let mut running = 0;
        for local in registry.locals().filter(|&local| !std::ptr::eq(local, me)) {
            running += usize::from(local.state.fetch_or(REQUESTED, SeqCst) & SAFE == 0);
            local.arm();
        }
        (registry.running, registry.stopped) = (running, running);
        self.all_stopped.wait_while(&mut registry, |registry| registry.running > 0);
        let threads = registry.threads.iter().zip(registry.locals()).filter(|(_, local)| !local.is_collector);
        Some(threads.map(|(&thread, _)| thread).collect())
    }

    /// How many other threads were running when the last pause began.
    pub fn stopped(&self) -> usize {
        self.registry.lock().stopped
    }

    /// Ends the pause. Returns whether it kept another thread waiting.
    pub fn resume(&self) -> bool {
        let mut registry = self.registry.lock();
        registry.paused = false;
        let mut any_parked = false;
        for local in registry.locals() {
            local.reset_poll();
            let state = local.state.load(Relaxed);
            any_parked |= state & PARKED != 0;
            local.state.store(if state & PARKED != 0 { RUNNING } else { state & !REQUESTED }, Release);
        }
        drop(registry);
        if any_parked {
            self.resumed.notify_all();
        }
        any_parked
    }

    fn become_safe(&self, registry: &mut Registry, local: &MutatorLocal) {
        if local.state.fetch_or(SAFE, Release) == REQUESTED {
            registry.running -= 1;
            if registry.running == 0 {
                self.all_stopped.notify_one();
            }
        }
    }

    fn park(&self, mut registry: MutexGuard<'_, Registry>, local: &MutatorLocal) {
        self.become_safe(&mut registry, local);
        self.wait_for_resume(registry, local);
    }

    fn wait_for_resume(&self, registry: MutexGuard<'_, Registry>, local: &MutatorLocal) {
        local.state.store(SAFE | REQUESTED | PARKED, Relaxed);
        drop(registry);
        self.resumed.wait_while(|| local.state.load(Acquire) & PARKED != 0);
    }
}

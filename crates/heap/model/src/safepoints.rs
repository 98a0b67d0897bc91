//! No thread touches the heap during a pause, every access is ordered around it, and nobody waits for ever.

use std::ptr::NonNull;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::thread;

use crate::check;
use crate::mutator::local::MutatorLocal;
use crate::mutator::safepoint::Safepoints;

/// An attached thread.
pub struct Thread {
    safepoints: Arc<Safepoints>,
    local: Box<MutatorLocal>,
}

impl Thread {
    pub fn attach(safepoints: &Arc<Safepoints>) -> Thread {
        let local = Box::new(MutatorLocal::new());
        // SAFETY: the state is boxed, and is detached on drop.
        unsafe { safepoints.attach(NonNull::from(&*local)) };
        Thread { safepoints: Arc::clone(safepoints), local }
    }

    pub fn poll(&self) {
        if self.local.is_armed() {
            self.safepoints.park_if_requested(&self.local);
        }
    }

    pub fn blocking<R>(&self, work: impl FnOnce() -> R) -> R {
        self.safepoints.enter_native(&self.local);
        let result = work();
        self.safepoints.leave_native(&self.local);
        result
    }

    pub fn stop_the_world<R>(&self, operation: impl FnOnce() -> R) -> R {
        while self.safepoints.try_stop(&self.local).is_none() {}
        let result = operation();
        self.safepoints.resume();
        result
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.safepoints.detach(&self.local);
    }
}

/// One plain word for each thread. Loom fails the test if two accesses to one are not ordered.
#[derive(Default)]
struct Words([UnsafeCell<u32>; 3]);

// SAFETY: this is what the tests check.
unsafe impl Sync for Words {}

impl Words {
    fn touch(&self, index: usize) {
        // SAFETY: loom checks the access.
        self.0[index].with_mut(|word| unsafe { *word += 1 });
    }

    fn collect(&self) {
        (0..self.0.len()).for_each(|index| self.touch(index));
    }
}

/// Runs each program on a thread of its own, between two accesses, while this one stops the world `pauses` times.
fn beside_pauses(preemptions: usize, pauses: usize, programs: &'static [fn(&Thread, &Words)]) {
    check(preemptions, move || {
        let (safepoints, words) = (Arc::new(Safepoints::new(false)), Arc::new(Words::default()));
        let main = Thread::attach(&safepoints);
        let spawn = |(index, program): (usize, &'static fn(&Thread, &Words))| {
            let (safepoints, words) = (Arc::clone(&safepoints), Arc::clone(&words));
            thread::spawn(move || {
                let thread = Thread::attach(&safepoints);
                words.touch(index);
                program(&thread, &words);
                words.touch(index);
            })
        };
        let others: Vec<_> = programs.iter().enumerate().map(spawn).collect();
        (0..pauses).for_each(|_| main.stop_the_world(|| words.collect()));
        main.blocking(|| others.into_iter().for_each(|other| other.join().unwrap()));
        assert!(!main.local.is_armed());
    });
}

#[test]
fn a_thread_that_attaches_polls_and_detaches() {
    beside_pauses(4, 2, &[|thread, _| thread.poll()]);
}

#[test]
fn a_thread_that_goes_native() {
    beside_pauses(4, 2, &[|thread, _| thread.blocking(|| {})]);
}

#[test]
fn two_threads_that_both_stop_the_world() {
    beside_pauses(4, 1, &[|thread, words| thread.stop_the_world(|| words.collect())]);
}

#[test]
fn three_threads() {
    beside_pauses(
        2,
        1,
        &[|thread, _| thread.blocking(|| {}), |thread, words| thread.stop_the_world(|| words.collect())],
    );
}

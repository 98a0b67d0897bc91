//! Runs a tracer to its fixed point, on one thread or on many that steal from each other.
//!
//! The leader starts alone and without atomics. It calls the helpers only once the work has proved long
//! enough to repay waking them, and wide enough to share.
//!
//! Termination: a worker goes idle only with its own deque empty, and a thief counts itself as active before
//! it steals. So when no worker is active, no work is left.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::work_list::{Task, WorkList};
use super::workers::Workers;
use crate::sys::cpu::accelerated;
use crate::sys::sync::{AtomicUsize, Backoff, Mutex, Stealer, Worker};

/// The tasks that the leader does alone.
const SOLO_TASKS: usize = 8192;
/// The tasks between two looks at whether another worker is hungry.
const BATCH: usize = 256;

/// One worker's side of a trace. With `SHARED`, other workers run at the same time.
pub trait Tracer: Send + Sized {
    fn work_list(&mut self) -> &mut WorkList;

    /// Scans one of the root sets that were counted to [`trace`].
    fn scan_roots<const SHARED: bool>(&mut self, index: usize);

    /// Runs the next task, or returns false if there is none.
    fn step<const SHARED: bool>(&mut self) -> bool;

    /// Whether to stop early and keep the tasks that are left. Once true for one worker, it is for all.
    /// A trace that may yield has no root sets.
    fn must_yield(&self) -> bool {
        false
    }

    /// Takes over what a helper has found, and any tasks that it left.
    fn absorb(&mut self, helper: Self);
}

/// Traces from the leader's pending tasks and from `root_sets` sets of roots, on at most `threads` threads.
/// Returns how many worked.
pub fn trace<T: Tracer>(
    workers: &Workers,
    threads: usize,
    leader: &mut T,
    root_sets: usize,
    helper: impl Fn() -> T + Sync,
) -> usize {
    let (mut next_root, mut done) = (0, 0);
    loop {
        done += match run_batch::<T, false>(leader) {
            BATCH if leader.must_yield() => return 1,
            BATCH => BATCH,
            _ if next_root == root_sets => return 1,
            tasks => {
                leader.scan_roots::<false>(next_root);
                next_root += 1;
                tasks + BATCH / 4
            }
        };
        let shareable = leader.work_list().has_surplus() || next_root < root_sets;
        if threads > 1 && done >= SOLO_TASKS && shareable {
            return trace_together(workers, threads, leader, next_root..root_sets, helper);
        }
    }
}

/// Runs up to [`BATCH`] tasks and returns how many.
#[inline(never)]
fn run_batch<T: Tracer, const SHARED: bool>(tracer: &mut T) -> usize {
    accelerated(
        #[inline(always)]
        || {
            let mut tasks = 0;
            while tasks < BATCH && tracer.step::<SHARED>() {
                tasks += 1;
            }
            tasks
        },
    )
}

pub fn trace_together<T: Tracer>(
    workers: &Workers,
    threads: usize,
    leader: &mut T,
    roots: std::ops::Range<usize>,
    helper: impl Fn() -> T + Sync,
) -> usize {
    let deques: Vec<Worker<Vec<Task>>> = (0..threads).map(|_| Worker::new_lifo()).collect();
    let team = Team {
        stealers: deques.iter().map(Worker::stealer).collect(),
        deques: deques.into_iter().map(Mutex::new).collect(),
        next_root: AtomicUsize::new(roots.start),
        root_sets: roots.end,
        active: AtomicUsize::new(1),
    };
    let finished = Mutex::new(Vec::new());
    let help = |number| {
        if number >= threads {
            return;
        }
        let mut tracer = helper();
        team.active.fetch_add(1, SeqCst);
        team.work(&mut tracer, number);
        finished.lock().push(tracer);
    };
    workers.run(&help, || team.work(leader, 0));
    let finished = finished.into_inner();
    let threads = 1 + finished.len();
    finished.into_iter().for_each(|tracer| leader.absorb(tracer));
    threads
}

struct Team {
    /// Each worker locks its own for the whole trace.
    deques: Vec<Mutex<Worker<Vec<Task>>>>,
    stealers: Vec<Stealer<Vec<Task>>>,
    next_root: AtomicUsize,
    root_sets: usize,
    active: AtomicUsize,
}

impl Team {
    fn work<T: Tracer>(&self, tracer: &mut T, number: usize) {
        let deque = self.deques[number].lock();
        loop {
            while run_batch::<T, true>(tracer) == BATCH {
                if tracer.must_yield() {
                    tracer.work_list().extend(deque.pop().unwrap_or_default());
                    self.active.fetch_sub(1, SeqCst);
                    return;
                }
                let hungry = self.active.load(Relaxed) < self.stealers.len();
                if hungry && deque.is_empty() && tracer.work_list().has_surplus() {
                    deque.push(tracer.work_list().split());
                }
            }
            if let Some(tasks) = deque.pop() {
                tracer.work_list().extend(tasks);
            } else if let Some(index) = self.claim_root() {
                tracer.scan_roots::<true>(index);
            } else if let Some(tasks) = self.steal() {
                tracer.work_list().extend(tasks);
            } else {
                return;
            }
        }
    }

    fn claim_root(&self) -> Option<usize> {
        self.next_root.fetch_update(Relaxed, Relaxed, |next| (next < self.root_sets).then_some(next + 1)).ok()
    }

    /// Goes idle until there is work to steal, or none is left anywhere.
    fn steal(&self) -> Option<Vec<Task>> {
        let mut backoff = Backoff::default();
        self.active.fetch_sub(1, SeqCst);
        while self.active.load(SeqCst) != 0 {
            for victim in self.stealers.iter().filter(|victim| !victim.is_empty()) {
                self.active.fetch_add(1, SeqCst);
                if let Some(tasks) = victim.steal().success() {
                    return Some(tasks);
                }
                self.active.fetch_sub(1, SeqCst);
            }
            backoff.wait();
        }
        None
    }
}

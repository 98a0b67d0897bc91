//! Work stealing: a trace ends, and every task has then run once, or has been handed back if it yielded.

use std::sync::atomic::Ordering::Relaxed;

use loom::sync::atomic::AtomicBool;

use crate::check;
use crate::collect::trace::{Tracer, trace_together};
use crate::collect::work_list::{Task, When, WorkList};
use crate::collect::workers::Workers;

/// A few batches' worth.
const NODES: u64 = 700;

/// Traces a binary tree whose nodes are numbered from 1.
struct Counter<'a> {
    tasks: WorkList,
    visited: Vec<u64>,
    stop: &'a AtomicBool,
    /// The node that asks all to yield.
    stop_at: u64,
}

impl Tracer for Counter<'_> {
    fn work_list(&mut self) -> &mut WorkList {
        &mut self.tasks
    }

    fn scan_roots<const SHARED: bool>(&mut self, index: usize) {
        self.visited.push(NODES + 1 + index as u64);
    }

    fn step<const SHARED: bool>(&mut self) -> bool {
        let Some(Task(payload)) = self.tasks.pop(|_| When::Later) else { return false };
        let node = payload / 2;
        self.visited.push(node);
        if node == self.stop_at {
            self.stop.store(true, Relaxed);
        }
        (2 * node..=NODES.min(2 * node + 1)).for_each(|child| self.tasks.push(Task(2 * child)));
        true
    }

    fn must_yield(&self) -> bool {
        self.stop_at != 0 && self.stop.load(Relaxed)
    }

    fn absorb(&mut self, helper: Self) {
        self.visited.extend(helper.visited);
        self.tasks.absorb(helper.tasks);
    }
}

fn traces_the_tree(preemptions: usize, threads: usize, root_sets: usize, stop_at: u64) {
    check(preemptions, move || {
        let (workers, stop) = (Workers::new(threads - 1), AtomicBool::new(false));
        let counter = || Counter { tasks: WorkList::default(), visited: Vec::new(), stop: &stop, stop_at };
        let mut leader = counter();
        leader.tasks.push(Task(2));
        trace_together(&workers, threads, &mut leader, 0..root_sets, counter);
        assert!(stop_at != 0 || leader.tasks.is_empty());
        while leader.step::<false>() {}
        leader.visited.sort_unstable();
        assert!(leader.visited.into_iter().eq(1..=NODES + root_sets as u64));
    });
}

#[test]
fn two_workers() {
    traces_the_tree(3, 2, 2, 0);
}

#[test]
fn three_workers() {
    traces_the_tree(1, 3, 1, 0);
}

#[test]
fn workers_that_yield_lose_no_task() {
    traces_the_tree(3, 2, 0, 300);
}

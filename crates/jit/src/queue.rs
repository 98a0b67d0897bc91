//! The methods that wait to be compiled. The one that the interpreter spends most on goes first.

use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxHashMap, FxHashSet};
use tenure_heap::raw::Domain;

use crate::cache::Task;

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    waiting: FxHashMap<Task, Demand>,
    running: FxHashSet<Task>,
    /// Counts tasks taken.
    clock: u32,
}

#[derive(Clone, Copy)]
struct Demand {
    heat: f32,
    noted_at: u32,
}

impl Demand {
    /// After this many compilations, a request counts half.
    const PATIENCE: f32 = 200.0;

    fn at(self, clock: u32) -> f32 {
        self.heat / (1.0 + (clock - self.noted_at) as f32 / Self::PATIENCE)
    }
}

impl Queue {
    pub fn push(&self, task: Task, heat: f32) {
        let mut state = self.state.lock();
        if !state.running.contains(&task) {
            let clock = state.clock;
            let demand = state.waiting.entry(task).or_insert(Demand { heat: 0.0, noted_at: clock });
            *demand = Demand { heat: demand.at(clock) + heat, noted_at: clock };
            self.has_work.notify_one();
        }
    }

    /// Returns false if there is still no work after `patience`.
    pub fn await_work(&self, patience: Option<std::time::Duration>) -> bool {
        let mut state = self.state.lock();
        match patience {
            Some(patience) => {
                self.has_work.wait_while_for(&mut state, |state| state.waiting.is_empty(), patience);
            }
            None => self.has_work.wait_while(&mut state, |state| state.waiting.is_empty()),
        }
        !state.waiting.is_empty()
    }

    /// The task's method stays loaded until the caller's next safepoint.
    pub fn take(&self) -> Option<Task> {
        let mut state = self.state.lock();
        let clock = state.clock;
        let (&task, _) = state.waiting.iter().max_by(|a, b| a.1.at(clock).total_cmp(&b.1.at(clock)))?;
        state.waiting.remove(&task);
        state.running.insert(task);
        state.clock += 1;
        Some(task)
    }

    pub fn finish(&self, task: Task) {
        self.state.lock().running.remove(&task);
        self.finished.notify_all();
    }

    pub fn await_finish(&self, task: Task) {
        let pending = |state: &mut State| state.waiting.contains_key(&task) || state.running.contains(&task);
        self.finished.wait_while(&mut self.state.lock(), pending);
    }

    pub fn domains_died(&self, dead: &FxHashSet<Domain>) {
        self.state.lock().waiting.retain(|task, _| !dead.contains(&task.method.class.domain));
        self.finished.notify_all();
    }
}

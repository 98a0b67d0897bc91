//! What earlier compilations of a method have taught.
//!
//! Each failure doubles the patience with the next code, and after a few the guessing stops. So the time
//! spent recompiling a method is bounded, whatever the program does.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tenure_heap::raw::Domain;

use crate::builder::{Inlining, Policy};
use crate::cache::{Limits, Task};
use crate::flags;
use crate::ir::Reason;

/// A deoptimisation costs about this much less than a compilation.
const TRAP_LIMIT: u32 = 64;

const PRUNING_ATTEMPTS: u32 = 3;
const TYPE_ATTEMPTS: u32 = 5;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct History {
    failures: u32,
    hoisting_failed: bool,
    is_refused: bool,
    is_hot: bool,
}

impl History {
    pub fn policy(self) -> Policy {
        // Without the interpreter's warm-up a profile says too little.
        let has_profile = flags().use_interpreter;
        Policy {
            prunes: has_profile && self.failures < PRUNING_ATTEMPTS,
            trusts_types: has_profile && self.failures < TYPE_ATTEMPTS,
            inlining: match (flags().inline, self.is_hot) {
                (false, _) => Inlining::NONE,
                (_, false) => Inlining::QUICK,
                (_, true) => Inlining::THOROUGH,
            },
        }
    }

    pub fn hoists_checks(self) -> bool {
        !self.hoisting_failed
    }

    pub fn is_hot(self) -> bool {
        self.is_hot
    }

    /// This run's, for code that an earlier run made with `earlier`.
    pub fn with_tier_of(self, earlier: Self) -> Self {
        Self { is_hot: earlier.is_hot, ..self }
    }

    /// `calls` is how many calls each run of the code makes.
    pub fn limits(self, calls: f32) -> Limits {
        let traps = if flags().use_interpreter { TRAP_LIMIT } else { 1 };
        let threshold = flags().upgrade_threshold as f32;
        let can_improve = flags().inline && !self.is_hot && calls > 0.05;
        Limits {
            traps: traps << self.failures.min(24),
            calls: can_improve.then(|| (threshold / calls).ceil() as i32),
        }
    }
}

#[derive(Default)]
pub struct Histories(FxHashMap<Task, History>);

impl Histories {
    pub fn of(&self, task: Task) -> History {
        let history = self.0.get(&task).copied().unwrap_or_default();
        // A running loop gets no second chance.
        History { is_hot: task.method.state.has_proved_hot.load(Relaxed) || task.osr_pc.is_some(), ..history }
    }

    pub fn note_failure(&mut self, task: Task, reason: Reason) {
        let history = self.0.entry(task).or_default();
        match reason {
            Reason::Hoisted => history.hoisting_failed = true,
            _ => history.failures += 1,
        }
    }

    pub fn refuse(&mut self, task: Task) {
        self.0.entry(task).or_default().is_refused = true;
    }

    pub fn is_refused(&self, task: Task) -> bool {
        self.of(task).is_refused
    }

    pub fn domains_died(&mut self, dead: &FxHashSet<Domain>) {
        self.0.retain(|task, _| !dead.contains(&task.method.class.domain));
    }
}

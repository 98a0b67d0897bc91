//! Model-checks the heap's protocols. Their source files are the heap's own, compiled against a `sys` in which
//! loom tries every order of the threads, and every value that the memory model lets a load return.
#![cfg(test)]
// Each test uses a part of each file.
#![allow(dead_code)]

mod barrier;
mod safepoints;
mod stealing;
mod sys;

#[path = "../../src/collect"]
mod collect {
    pub mod trace;
    pub mod work_list;
    pub mod workers;
}

#[path = "../../src/mutator"]
mod mutator {
    pub mod local;
    pub mod safepoint;
    pub mod tray;
}

#[path = "../../src/space"]
mod space {
    pub mod cards;
}

#[path = "../../src/object"]
mod object {
    pub mod reference;

    pub const WORD: usize = 8;

    pub mod view {
        /// The card table needs only a field's address.
        pub struct Field(pub usize);

        impl Field {
            pub fn address(&self) -> usize {
                self.0
            }
        }
    }
}

/// Runs `scenario` in every order in which threads are preempted at most so many times.
fn check(preemptions: usize, scenario: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(preemptions), 100_000);
    model.check(scenario);
}

//! Throwing and catching. A handler is compiled only once an exception has reached its method.

use std::mem::offset_of;

use tenure_vm::JavaThread;

use super::facts::Known;
use super::{Builder, Ended, Go};
use crate::ir::{Access, After, Callee, Cc, Mem, OnThrow, Op, Region, StateId, Ty, Value};
use crate::runtime::helpers;

/// How much the frames at a point care about an exception there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    None,
    /// One has a handler or a lock.
    Handles,
    /// And exceptions have come that way.
    Expects,
}

impl Interest {
    pub fn on_throw(self) -> OnThrow {
        match self {
            Interest::None => OnThrow::Unwind,
            Interest::Handles => OnThrow::Deopt,
            Interest::Expects => OnThrow::Resume,
        }
    }
}

/// How often a call that has thrown is taken to throw.
const THROW_SHARE: f32 = 0.05;

impl Builder<'_, '_> {
    pub fn has_thrown(&self) -> bool {
        self.hint_bit(self.scope.profile.is_some_and(|profile| profile.has_thrown(self.scope.pc)))
    }

    pub fn interest(&self) -> Interest {
        let handles =
            self.scope.lock.is_some() || self.scope.body.code.handlers_at(self.scope.pc).next().is_some();
        let interest = if handles { Interest::Expects } else { self.scope.surroundings };
        if self.has_thrown() { interest } else { interest.min(Interest::Handles) }
    }

    /// Follows a call that resumes with its exception pending. The current path goes on if there is none.
    pub fn catch_pending(&mut self) -> Go {
        let (thread, pending) =
            (self.current_thread(), Access::at(Mem::Ref, Region::Any, offset_of!(JavaThread, exception)));
        let exception = self.load(pending, thread, None);
        let has_thrown = self.compare(Cc::Ne, exception, 0);
        self.divert(has_thrown, THROW_SHARE, |this| {
            let null = this.null();
            this.store(pending, thread, None, null);
            this.find_handler(exception)
        })
    }

    pub fn throw(&mut self, exception: Value) -> Ended {
        match self.interest() {
            Interest::Expects => self.find_handler(exception),
            interest => {
                let state = self.state_during();
                self.raise(exception, interest.on_throw(), state)
            }
        }
    }

    fn raise(&mut self, exception: Value, on_throw: OnThrow, state: StateId) -> Ended {
        let callee = Callee::Runtime(self.function(helpers::throw as _));
        self.call_node(callee, After::Return, on_throw, Ty::Void, &[exception], state);
        self.append(Op::Unreachable, Ty::Void, &[]);
        Ended
    }

    /// Sends an exception raised at the current instruction to its handler, or out of the scope.
    pub fn find_handler(&mut self, exception: Value) -> Ended {
        let body = self.scope.body.clone();
        // A checkpoint made from here on must be the handler's own: the instruction cannot be repeated.
        self.path.checkpoint = None;
        for handler in body.code.handlers_at(self.scope.pc) {
            let enter = |this: &mut Self| {
                this.set(body.code.exception_register(), exception);
                this.goto(handler.target)
            };
            if handler.catch_type == 0 {
                return enter(self);
            }
            let Some(class) = self.linked_class(handler.catch_type) else {
                let state = self.state_during();
                return self.raise(exception, OnThrow::Deopt, state);
            };
            let matches = self.is_instance(exception, class);
            let caught = |this: &mut Self| {
                this.learn(exception, Known::instance_of(class));
                enter(this)
            };
            if let Err(ended) = self.divert(matches, 0.7, caught) {
                return ended;
            }
        }
        if let Some(lock) = self.scope.lock {
            self.release(lock);
        }
        if self.scope.caller.is_some() {
            let path = self.take_path();
            self.scope.throws.push((path, exception));
            return Ended;
        }
        let method = self.symbol(self.scope.method.bits());
        let state = self.graph.add_state(method, self.scope.position(self.scope.pc), None, []);
        self.raise(exception, OnThrow::Unwind, state)
    }
}

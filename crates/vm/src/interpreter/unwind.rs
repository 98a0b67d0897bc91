//! Finds the handler of an exception.

use std::sync::atomic::Ordering::Relaxed;

use tenure_classfile::register_code::{Handler, Pc};

use super::Running;
use crate::stack::Role;
use crate::{JResult, Thrown, link};

impl Running<'_> {
    /// Pops frames until one catches the pending exception. Fails if it reaches the entry frame.
    #[cold]
    #[inline(never)]
    pub(super) fn unwind(&mut self, thrown: Thrown) -> JResult<()> {
        while self.frame().role == Role::Interpreted {
            if let Some(pc) = self.pc()
                && let Some(target) = self.find_handler(pc)
            {
                // A handler can make a cycle that has no loop header.
                if target <= pc && self.thread.local.is_armed() {
                    self.forget_arguments();
                    self.thread.mutator().poll();
                }
                let code = self.code();
                self.set(code.exception_register, self.thread.exception.replace(0).into());
                self.frame_mut().ip = code.cell_at(target);
                return Ok(());
            }
            // A lock that cannot be released replaces the exception with another.
            _ = self.leave();
        }
        Err(thrown)
    }

    /// Call before a safepoint between a callee's end and the caller's next instruction. The arguments are roots
    /// again then, but were not while the callee ran, so they may be stale.
    #[cold]
    pub(super) fn forget_arguments(&mut self) {
        if self.frame().role == Role::Interpreted
            && let Some(pc) = self.pc()
        {
            let (roots, kept) = (self.code().references_at(pc, false), self.code().references_at(pc, true));
            roots.iter().filter(|&root| !kept.contains(root)).for_each(|stale| self.set(stale.0, 0));
        }
    }

    fn find_handler(&mut self, pc: Pc) -> Option<Pc> {
        let code = self.code();
        code.positions[pc as usize].has_thrown.store(true, Relaxed);
        let mut covering = code.handlers.iter().filter(|handler| (handler.start..handler.end).contains(&pc));
        covering.find(|handler| self.catches(handler)).map(|handler| handler.target)
    }

    /// If the handler's class cannot be loaded, that error replaces the exception.
    fn catches(&mut self, handler: &Handler) -> bool {
        let (class, index) = (self.class(), handler.catch_type);
        if index == 0 {
            return true;
        }
        let caught = link::peek_class(class, index).or_else(|| {
            self.forget_arguments();
            self.thread.scope(|thread| {
                let exception = thread.catch(Thrown);
                let caught = link::resolve_class(thread, class, index).ok()?;
                let Thrown = thread.throw_object(exception);
                Some(caught)
            })
        });
        caught
            .zip(self.thread.pending_exception())
            .is_some_and(|(caught, exception)| exception.is_instance_of(caught))
    }
}

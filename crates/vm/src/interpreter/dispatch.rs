//! Runs handlers, and the slow paths that they stop for.
//!
//! Each handler ends by calling the next, which an optimised build turns into a jump: the machine's state
//! stays in argument registers and every handler has a branch of its own to be predicted. Rust does not
//! promise that, so an unoptimised build returns here after each instruction. So does any build at each tick.

use super::Running;
use super::handlers::HANDLERS;
use crate::class::primitive_array;
use crate::{JResult, Thrown};

/// Why the handlers cannot go on. The details are in the top frame's instruction and registers.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// Nothing is amiss, but this build has no tail calls.
    Step,
    Exit,
    Link,
    Enter,
    Poll,
    LoopTick,
    /// The next frame holds a method that cannot simply be interpreted, and its arguments.
    Call,
    NoTarget,
    ReturnSlowly,
    Thrown,
    Allocate,
    AllocateArray,
    AllocatePrimitiveArray,
    AllocateMultiArray,
    RegisterFinalizer,
    EnterMonitor,
    ExitMonitor,
    NullPointer,
    DivisionByZero,
    /// Null array `b`, or index `c` out of its bounds.
    BadElement,
    ArrayStore,
    ClassCast,
}

impl Running<'_> {
    /// Interprets from the top frame until an entry frame is on top again.
    pub(super) fn run(&mut self) -> JResult<()> {
        let mut op = self.cell().op();
        loop {
            // SAFETY: the top frame stands at an instruction, and `op` is what that is or has just linked to.
            let stop = unsafe { HANDLERS[op as usize](self.frame().ip, self.top(), self.thread) };
            let outcome = match stop {
                Stop::Step => Ok(()),
                Stop::Exit => return Ok(()),
                Stop::Link => match self.link() {
                    Ok(linked) => {
                        op = linked;
                        continue;
                    }
                    Err(thrown) => Err(thrown),
                },
                Stop::Enter => self.enter(),
                Stop::Poll => self.poll().map(|()| self.advance(1)),
                Stop::LoopTick => self.tick_loop(),
                // SAFETY: the handler has written that field.
                Stop::Call => self.call(unsafe { (*self.callee().0).method }),
                Stop::NoTarget => self.fail_dispatch(),
                Stop::ReturnSlowly => self.return_slowly(),
                Stop::Thrown => Err(Thrown),
                // SAFETY: the instruction is linked to a class.
                Stop::Allocate => self.allocate(unsafe { self.cell().linked() }),
                // SAFETY: likewise.
                Stop::AllocateArray => self.allocate_array(unsafe { self.cell().linked() }),
                Stop::AllocatePrimitiveArray => {
                    // SAFETY: the instruction names a type.
                    self.allocate_array(primitive_array(unsafe { self.cell().ty() }))
                }
                Stop::AllocateMultiArray => self.allocate_multi_array(),
                Stop::RegisterFinalizer => self.register_finalizer(),
                Stop::EnterMonitor => self.enter_monitor(),
                Stop::ExitMonitor => self.exit_monitor(),
                Stop::NullPointer => Err(self.thread.throw_null_pointer()),
                Stop::DivisionByZero => Err(self.thread.throw("java/lang/ArithmeticException", "/ by zero")),
                Stop::BadElement => self.fail_element(),
                Stop::ArrayStore => self.fail_array_store(),
                Stop::ClassCast => self.fail_cast(),
            };
            outcome.or_else(|thrown| self.unwind(thrown))?;
            op = self.cell().op();
        }
    }
}

//! The interpreter. `docs/interpreter.md` explains its design.
//!
//! `handlers` holds the fast paths. For anything else they save their position in the top frame and stop;
//! `dispatch` then calls a method of [`Running`], which may collect, throw or change the top frame.
//!
//! Invariant: the code has passed the verifier or is trusted, so a register holds a value of the type that
//! its reader expects, and a field lies where it was linked. Every `unsafe` block here rests on that.

mod calls;
mod dispatch;
mod handlers;
mod linking;
mod machine;
mod objects;
mod running;
mod unwind;

use tenure_heap::raw::RawRef;

use crate::class::Method;
use crate::code::cell::{Cell, Op};
use crate::compiler::Deoptimized;
use crate::metaspace::Meta;
use crate::stack::{Frame, FramePointer, Role};
use crate::thread::Shortage;
use crate::{JResult, JavaThread};
use running::Running;

/// What an entry frame seems to be running: a call that leaves its result in register 0, and then the way out.
static ENTRY_CODE: [Cell; 3] =
    [Cell::new(Op::CallStatic, 0, 0, 0), Cell::new(Op::Exit, 0, 0, 0), Cell::new(Op::Exit, 0, 0, 0)];

/// Runs any method: interpreted, compiled or native. `arguments` are rooted before anything can collect,
/// and a reference in the result is stale after the next safepoint.
pub fn call(thread: &mut JavaThread, method: Meta<Method>, arguments: &[u64]) -> JResult<u64> {
    assert!(arguments.len() <= usize::from(u8::MAX), "too many arguments for {method}");
    thread.check_stack()?;
    let entry = next_frame(thread)?;
    require_room(thread, entry, Frame::size_for(1))?;
    // SAFETY: the stack has room beyond its limit for any method's arguments.
    unsafe {
        run_from(thread, entry, method, |running| {
            entry.next().register(0usize).copy_from(arguments.as_ptr(), arguments.len());
            running.call(method)
        })
    }
}

/// As [`call`], with the arguments in the thread's `compiled_args` and compiled code on top of the stack.
#[inline]
pub fn call_from_compiled(thread: &mut JavaThread, method: Meta<Method>) -> JResult<u64> {
    thread.check_stack()?;
    let (caller, count) = (thread.stack.top(), usize::from(method.argument_count));
    // SAFETY: the top frame is the complete marker of the compiled activation.
    let next = unsafe { caller.next() };
    if !thread.stack.has_room(next, Frame::size_for(count)) {
        return Err(thread.throw_stack_overflow());
    }
    let pass = |thread: &JavaThread, to: FramePointer| {
        for (index, word) in thread.compiled_args[..count].iter().enumerate() {
            // SAFETY: the stack has room beyond its limit for any method's arguments.
            unsafe { to.register(index).write_volatile(word.get()) };
        }
    };
    // SAFETY: there is room for either frame, and each is complete before it is published.
    unsafe {
        if !method.flags.is_native() || method.flags.is_synchronized() || method.intrinsic.is_some() {
            return run_from(thread, next, method, |running| {
                pass(running.thread, next.next());
                running.call(method)
            });
        }
        let (ip, size) = (std::ptr::null(), Frame::size_for(count));
        next.0.write(Frame { ip, caller: caller.0, method, lock: RawRef::NULL, size, role: Role::Native });
        pass(thread, next);
        thread.stack.set_top(next);
        let result = crate::natives::call(thread, method, next.registers(count));
        thread.stack.set_top(caller);
        result
    }
}

/// Finishes frames that compiled code has given up, and returns what the outermost one does.
pub fn resume(thread: &mut JavaThread, state: Deoptimized) -> JResult<u64> {
    let entry = next_frame(thread)?;
    // SAFETY: compiled code is entered only while the stack is within its limit, so there is room.
    unsafe { run_from(thread, entry, state.frames[0].method, |running| running.push_deoptimized(state)) }
}

#[inline]
fn require_room(thread: &mut JavaThread, frame: FramePointer, size: u32) -> JResult<()> {
    match thread.stack.excess(frame, size) {
        0 => Ok(()),
        excess => crate::stack::overdraw(thread, excess),
    }
}

#[inline]
fn next_frame(thread: &mut JavaThread) -> JResult<FramePointer> {
    thread.stack.next().ok_or_else(|| thread.throw_out_of_memory(Shortage::Thread))
}

/// Pushes an entry frame, lets `start` build on it, and interprets until it is on top again.
///
/// # Safety
/// `entry` is the stack's next frame, and there is room for it.
#[inline]
unsafe fn run_from(
    thread: &mut JavaThread,
    entry: FramePointer,
    method: Meta<Method>,
    start: impl FnOnce(&mut Running<'_>) -> JResult<()>,
) -> JResult<u64> {
    let caller = thread.stack.top();
    let (ip, size) = (ENTRY_CODE.as_ptr(), Frame::size_for(1));
    // SAFETY: the caller's promise. The entry frame is complete before it is published, and is on top
    // again when `run` ends.
    unsafe {
        entry.0.write(Frame { ip, caller: caller.0, method, lock: RawRef::NULL, size, role: Role::Entry });
        thread.stack.set_top(entry);
        let mut running = Running::new(thread);
        let mut outcome = start(&mut running).or_else(|thrown| running.unwind(thrown));
        if outcome.is_ok() && running.top() != entry {
            outcome = running.run();
        }
        thread.stack.set_top(caller);
        outcome.map(|()| entry.register(0usize).read())
    }
}

//! Calls between the tiers, and the polls of compiled code.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use smallvec::SmallVec;
use tenure_classfile::BasicType;
use tenure_heap::raw::RawRef;
use tenure_vm::class::Method;
use tenure_vm::compiler::LoopExit;
use tenure_vm::metaspace::Meta;
use tenure_vm::object::{Handle, Obj};
use tenure_vm::{JResult, JavaThread, interpreter};

use super::deopt::LOOP_REMAINDER;
use super::frames::{self, Frame};
use super::{Exit, stubs};
use crate::backend::sites::SiteKind;
use crate::cache::code_at;

#[inline]
fn enter(thread: &mut JavaThread, method: usize, entry: usize, arguments: &[u64]) -> JResult<u64> {
    thread.compiled_args.iter().zip(arguments).for_each(|(word, &argument)| word.set(argument));
    // SAFETY: both callers pass an entry that is current, and its arguments.
    let result = unsafe { stubs::enter(thread, method, entry) };
    thread.check().map(|()| result)
}

pub fn call(thread: &mut JavaThread, method: Meta<Method>, arguments: &[u64]) -> JResult<u64> {
    enter(thread, method.address(), method.state.entry.load(Acquire), arguments)
}

pub fn enter_loop(thread: &mut JavaThread, entry: usize, registers: &[u64], lock: RawRef) -> LoopExit {
    let result = enter(thread, 0, entry, &[registers.as_ptr() as u64, lock.0.into()]);
    match (LOOP_REMAINDER.take(), result) {
        (Some(remainder), _) => LoopExit::Resume(remainder),
        (None, Ok(value)) => LoopExit::Returned(value),
        (None, Err(_)) => LoopExit::Thrown,
    }
}

/// Makes the call that a stub intercepted again, to `method` at `entry`.
pub(super) fn redirect(thread: &JavaThread, method: &Method, entry: usize) -> Exit {
    thread.compiled_args[stubs::METHOD_WORD].set(std::ptr::from_ref(method) as u64);
    Exit::proceed(entry as u64)
}

pub extern "C" fn interpret(thread: &mut JavaThread, method: &Method) -> Exit {
    let result = interpreter::call_from_compiled(thread, Meta::of(method));
    Exit::of(thread, result)
}

/// The callee has no frame yet, so its arguments and its class are rooted here.
pub extern "C" fn poll_on_entry(thread: &mut JavaThread, method: &Method) -> Exit {
    if method.state.countdown.load(Relaxed) <= 0 {
        crate::jit().note_hot(Meta::of(method));
    }
    let polled = thread.scope(|thread| {
        thread.check_stack()?;
        let root = |(word, ty): (&Cell<u64>, BasicType)| {
            // SAFETY: compiled code has just passed this reference.
            (ty == BasicType::Reference).then(|| thread.root(unsafe { Obj::from_bits(word.get() as u32) }))?
        };
        let roots: SmallVec<[Option<Handle>; 8]> =
            thread.compiled_args.iter().zip(method.argument_types()).map(root).collect();
        method.class.mirror_handle(thread);
        thread.poll();
        for (word, root) in thread.compiled_args.iter().zip(roots) {
            root.inspect(|root| word.set(root.get(thread).bits().into()));
        }
        thread.check_async()
    });
    if polled.is_err() {
        return frames::unwind(thread);
    }
    // The code may have been replaced meanwhile. Skip its poll: under stress the word stays armed.
    let entry = method.state.entry.load(Acquire);
    // SAFETY: current code, and there is no safepoint before its frame stands.
    redirect(thread, method, unsafe { code_at(entry) }.map_or(entry, |code| code.body))
}

/// A guard has failed, a poll is armed, or the allocation buffer is full.
pub extern "C" fn serve_site(thread: &mut JavaThread) -> Exit {
    let record = thread.compiled_exit.get();
    // SAFETY: the stub has just made this record.
    let frame = unsafe { Frame::above(record) }.expect("only compiled code calls the stub");
    let goes_on = match frame.site.kind {
        SiteKind::Poll => {
            thread.poll();
            thread.check_async().is_ok()
        }
        // If there is no room, the interpreter allocates elsewhere or throws.
        SiteKind::Refill(bytes) => thread.mutator().refill(bytes.into()),
        _ => false,
    };
    if goes_on && !frame.code.is_invalid() && !crate::jit().forces_deoptimization() {
        Exit::proceed(0)
    } else {
        Exit::deoptimize(record)
    }
}

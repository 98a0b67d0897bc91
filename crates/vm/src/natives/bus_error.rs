//! Turns a bus error under `Unsafe`, as from a mapped file that was cut short, into an `InternalError`.

use std::arch::naked_asm;
use std::cell::Cell;

use crate::{JResult, JavaThread, throw};

thread_local! {
    /// The stack pointer to resume from, while a guarded access is under way.
    static RESUME_AT: Cell<usize> = const { Cell::new(0) };
}

/// Runs `access`, which owns nothing that needs dropping. Only memory outside the heap `may_fault`.
#[inline]
pub(super) fn guard<R, F: Fn() -> R>(thread: &mut JavaThread, may_fault: bool, access: F) -> JResult<R> {
    extern "C" fn run<R, F: Fn() -> R>(job: *mut ()) {
        // SAFETY: `guard` passes its own job, which outlives the call.
        let (access, result) = unsafe { &mut *job.cast::<(F, Option<R>)>() };
        *result = Some(access());
    }

    if !may_fault {
        return Ok(access());
    }
    let mut job = (access, None);
    // SAFETY: the frames that a fault abandons have no destructors.
    unsafe { call_resumably((&raw mut job).cast(), run::<R, F>, RESUME_AT.with(Cell::as_ptr)) };
    RESUME_AT.set(0);
    match job.1 {
        Some(result) => Ok(result),
        None => throw!(thread, InternalError, "a fault occurred in an unsafe memory access operation"),
    }
}

/// Saves the callee-saved registers, notes the stack pointer in `resume_at`, and calls `run(job)`.
#[unsafe(naked)]
unsafe extern "C" fn call_resumably(job: *mut (), run: extern "C" fn(*mut ()), resume_at: *mut usize) {
    naked_asm!(
        "push rbx", "push rbp", "push r12", "push r13", "push r14", "push r15", "push rax",
        "mov [rdx], rsp",
        "call rsi",
        "jmp {resume}",
        resume = sym resume,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn resume() {
    naked_asm!("pop rax", "pop r15", "pop r14", "pop r13", "pop r12", "pop rbp", "pop rbx", "ret")
}

/// For the `SIGBUS` handler: abandons a guarded access. Returns false if none is under way.
pub fn abandon_guarded_access(context: &mut libc::ucontext_t) -> bool {
    let stack_pointer = RESUME_AT.get();
    if stack_pointer != 0 {
        context.uc_mcontext.gregs[libc::REG_RSP as usize] = stack_pointer as i64;
        context.uc_mcontext.gregs[libc::REG_RIP as usize] = resume as *const () as i64;
    }
    stack_pointer != 0
}

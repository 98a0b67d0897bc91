//! Faults in compiled code: an access through null or to a lost mapping, or a return to invalid code.
//! Each deoptimises the frame. Any other fault goes to the handler that was there before.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::OnceLock;

use super::stubs;
use crate::backend::sites::FAULT_BIAS;
use crate::cache::code_at;

const SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];
static PREVIOUS: [OnceLock<libc::sigaction>; 3] = [const { OnceLock::new() }; 3];

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub fn install() -> io::Result<()> {
    for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
        // SAFETY: zeroes are a valid `sigaction`, and the handler has the signature that SA_SIGINFO asks for.
        unsafe {
            let (mut action, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            action.sa_sigaction = on_fault as Handler as usize;
            // As the crash report needs: more stack than an alternate one has, and to see its own faults.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
            if libc::sigaction(signal, &action, &mut old) != 0 {
                return Err(io::Error::last_os_error());
            }
            previous.get_or_init(|| old);
        }
    }
    Ok(())
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted context, and the cause.
    let (registers, is_fault) =
        unsafe { (&mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs, (*info).si_code > 0) };
    let pc = registers[libc::REG_RIP as usize] as usize;
    let site = if signal == libc::SIGILL { pc } else { pc + FAULT_BIAS };
    // SAFETY: if that is compiled code, this thread is running it.
    let code =
        unsafe { code_at(pc) }.filter(|code| is_fault && (signal != libc::SIGILL || code.is_invalid()));
    if code.is_some_and(|code| code.site_at(site).is_some()) {
        registers[libc::REG_RSP as usize] -= 8;
        // SAFETY: compiled code keeps nothing below its stack pointer, and the kernel's frame lies further down.
        unsafe { *(registers[libc::REG_RSP as usize] as *mut usize) = site };
        registers[libc::REG_RIP as usize] = stubs::trapped as *const () as i64;
        return;
    }
    let index = SIGNALS.iter().position(|&handled| handled == signal);
    let Some(previous) = index.and_then(|index| PREVIOUS[index].get()) else { return };
    // SAFETY: the flags say which kind of handler it is. Without one, the signal recurs under the old action.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, std::ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context)
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

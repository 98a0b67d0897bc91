//! Signals. A handler only counts its signal; the Signal Dispatcher thread acts on it.

use std::ffi::{CStr, c_char, c_int};
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use libc::{SIG_ERR, SIG_IGN, sighandler_t};
use parking_lot::Mutex;

use super::bus_error;
use crate::sync::Signal;
use crate::thread::{Attached, spawn_os_thread};
use crate::{JavaThread, args, jdk, vm};

/// How `jdk.internal.misc.Signal` says "call my `dispatch`".
const JAVA_HANDLER: sighandler_t = 2;
const SIGNAL_LIMIT: usize = 65;
const ARRIVED: u32 = 1;

type Action = fn(&mut JavaThread);

static PENDING: [AtomicU32; SIGNAL_LIMIT] = [const { AtomicU32::new(0) }; SIGNAL_LIMIT];
static ARRIVAL: Signal = Signal::new();
/// The signals that the VM acts on itself.
static ACTIONS: Mutex<Vec<(c_int, Action)>> = Mutex::new(Vec::new());
/// What handled `SIGBUS` before.
static OUTER_BUS_ACTION: std::sync::OnceLock<libc::sigaction> = std::sync::OnceLock::new();

macro_rules! names {
    ($($name:ident)*) => { &[$((stringify!($name), libc::$name)),*] };
}

const NAMES: &[(&str, c_int)] = names!(
    SIGABRT SIGALRM SIGBUS SIGCHLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGIOT SIGKILL SIGPIPE SIGPOLL
    SIGPROF SIGPWR SIGQUIT SIGSEGV SIGSTKFLT SIGSTOP SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN SIGTTOU SIGURG
    SIGUSR1 SIGUSR2 SIGVTALRM SIGWINCH SIGXCPU SIGXFSZ
);

/// Installs a handler, unless it is `None`, and returns the action that was in force.
fn exchange(signal: c_int, handler: Option<sighandler_t>, flags: c_int) -> Option<libc::sigaction> {
    // SAFETY: zero is a valid action with an empty mask, and every handler here may run at any time.
    unsafe {
        let new = handler.map(|sa_sigaction| libc::sigaction {
            sa_sigaction,
            sa_flags: flags | libc::SA_RESTART,
            ..std::mem::zeroed()
        });
        let mut old = std::mem::zeroed();
        (libc::sigaction(signal, new.as_ref().map_or(std::ptr::null(), |new| new), &mut old) == 0)
            .then_some(old)
    }
}

/// Writing to a closed pipe, or past a size limit, is an I/O error and not the end of the process.
pub fn install_signal_handlers() {
    // Child processes would inherit `SIG_IGN`.
    extern "C" fn ignore(_: c_int) {}
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        exchange(signal, Some(ignore as *const () as sighandler_t), 0);
    }
    let handler = on_bus_error as *const () as sighandler_t;
    if let Some(outer) = exchange(libc::SIGBUS, Some(handler), libc::SA_SIGINFO) {
        OUTER_BUS_ACTION.get_or_init(|| outer);
    }
}

unsafe extern "C" fn on_bus_error(signal: c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
    // SAFETY: the kernel passes the interrupted context. If the fault is not ours, it happens again
    // on return, under the earlier action.
    unsafe {
        if !bus_error::abandon_guarded_access(&mut *context)
            && let Some(outer) = OUTER_BUS_ACTION.get()
        {
            libc::sigaction(signal, outer, std::ptr::null_mut());
        }
    }
}

extern "C" fn count_arrival(signal: c_int) {
    // SAFETY: the thread's own `errno`, which the interrupted code may be about to read.
    let errno = unsafe { &mut *libc::__errno_location() };
    let saved = *errno;
    PENDING[signal as usize].fetch_add(1, Ordering::SeqCst);
    ARRIVAL.raise(ARRIVED);
    *errno = saved;
}

fn counting_handler() -> sighandler_t {
    count_arrival as *const () as sighandler_t
}

/// Runs `action` on the Signal Dispatcher each time that `signal` arrives.
pub fn handle(signal: c_int, action: Action) {
    ACTIONS.lock().push((signal, action));
    start_dispatcher();
    exchange(signal, Some(counting_handler()), 0);
}

/// Most runs get no signal, so the thread joins the VM only at the first.
fn start_dispatcher() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let started = spawn_os_thread("Signal Dispatcher", vm().launch.stack_size(), || {
            ARRIVAL.wait(ARRIVED, None);
            dispatch(&mut Attached::attach());
        });
        if let Err(error) = started {
            crate::vm::fatal(format_args!("cannot start the thread that handles signals: {error}"));
        }
    });
}

fn dispatch(thread: &mut Attached) {
    while !vm().is_booted() {
        thread.blocking(|| std::thread::sleep(std::time::Duration::from_millis(1)));
    }
    let group = vm().groups().system.local(thread);
    // With a full heap there is no `Thread`, but the VM's own actions still work.
    let _ = thread.adopt(Some("Signal Dispatcher"), Some(group), true);
    loop {
        for (signal, pending) in (0..).zip(&PENDING) {
            for _ in 0..pending.swap(0, Ordering::SeqCst) {
                thread.exception.set(0);
                thread.scope(|thread| act_on(thread, signal));
            }
        }
        thread.blocking(|| ARRIVAL.wait(ARRIVED, None));
    }
}

fn act_on(thread: &mut JavaThread, signal: c_int) {
    let own = ACTIONS.lock().iter().find(|(handled, _)| *handled == signal).map(|(_, action)| *action);
    if let Some(action) = own {
        action(thread);
    } else if thread.object().is_none() || jdk::SIGNAL_DISPATCH.call(thread, args![signal]).is_err() {
        // No thread can be made for the handler. A request to stop is still obeyed.
        if ends_the_program(signal) {
            crate::vm::exit(128 + signal);
        }
    }
}

fn ends_the_program(signal: c_int) -> bool {
    matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGTERM)
}

fn is_ignored(signal: c_int) -> bool {
    exchange(signal, None, 0).is_some_and(|action| action.sa_sigaction == SIG_IGN)
}

#[unsafe(export_name = "JVM_FindSignal")]
unsafe extern "C" fn find(name: *const c_char) -> c_int {
    // SAFETY: libjava passes a string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    NAMES.iter().find(|(known, _)| known.as_bytes()["SIG".len()..] == *name).map_or(-1, |(_, number)| *number)
}

#[unsafe(export_name = "JVM_RegisterSignal")]
extern "C" fn register(signal: c_int, handler: sighandler_t) -> sighandler_t {
    let is_reserved =
        matches!(signal, libc::SIGFPE | libc::SIGILL | libc::SIGSEGV | libc::SIGBUS | libc::SIGQUIT);
    if is_reserved || (ends_the_program(signal) && vm().launch.flags.reduce_signal_usage) {
        return SIG_ERR;
    } else if ends_the_program(signal) && is_ignored(signal) {
        // As under `nohup`.
        return SIG_IGN;
    } else if handler == JAVA_HANDLER {
        start_dispatcher();
    }
    let handler = if handler == JAVA_HANDLER { counting_handler() } else { handler };
    match exchange(signal, Some(handler), 0).map_or(SIG_ERR, |old| old.sa_sigaction) {
        old if old == counting_handler() => JAVA_HANDLER,
        old => old,
    }
}

#[unsafe(export_name = "JVM_RaiseSignal")]
extern "C" fn raise(signal: c_int) -> bool {
    let is_refused = match vm().launch.flags.reduce_signal_usage {
        true => ends_the_program(signal) || signal == libc::SIGQUIT,
        false => ends_the_program(signal) && is_ignored(signal),
    };
    // SAFETY: the program asked for it.
    !is_refused && unsafe { libc::raise(signal) } == 0
}

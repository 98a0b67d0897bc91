//! The report of a crash: a fatal signal, or a panic.
//!
//! The process is in an unknown state, so nothing here is sure to work. The report is written a line at
//! a time, surest first, and an alarm ends the process if a lock is stuck.

use std::fmt;
use std::fs::File;
use std::io::Write as _;
use std::ops::ControlFlow;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicI32, Ordering};

use super::dump_file;
use crate::logging::{self, expand_file_name, print_error};
use crate::thread::backtrace;
use crate::vm::try_vm;
use crate::{JavaThread, stack, vm};

const SIGNALS: [(i32, &str); 4] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
];
const PATIENCE_SECONDS: u32 = 20;
const MOST_FRAMES: usize = 200;

/// The kernel's id of the thread that is reporting, or zero.
static REPORTER: AtomicI32 = AtomicI32::new(0);

/// Handlers that are installed later pass on to these what they do not recognise.
pub fn install_signal_handlers() {
    extern "C" fn handle(signal: i32, info: *mut libc::siginfo_t, _context: *mut libc::c_void) {
        let name = SIGNALS.iter().find(|(known, _)| *known == signal).map_or("A signal", |(_, name)| name);
        // SAFETY: under `SA_SIGINFO` the kernel passes a valid one, and each of these signals has an address.
        report_and_abort(format_args!("{name} at address {:p}", unsafe { (*info).si_addr() }))
    }
    for (signal, _) in SIGNALS {
        // SAFETY: an all-zero `sigaction` is valid, and the handler has the signature of `SA_SIGINFO`.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// A panic leaves locks held and the heap half changed, so no thread may run on after one.
pub fn install_panic_hook() {
    std::panic::set_hook(Box::new(|panic| report_and_abort(format_args!("Tenure {panic}"))));
}

pub(super) fn report_and_abort(cause: fmt::Arguments<'_>) -> ! {
    let this_thread = rustix::thread::gettid().as_raw_nonzero().get();
    match REPORTER.compare_exchange(0, this_thread, Ordering::AcqRel, Ordering::Acquire) {
        Ok(_) => {
            // SAFETY: `alarm` has no preconditions.
            unsafe { libc::alarm(PATIENCE_SECONDS) };
            report(cause);
        }
        Err(reporter) if reporter == this_thread => {
            print_error("# The report ends here: making it crashed too.\n")
        }
        Err(_) => std::thread::sleep(std::time::Duration::from_secs(PATIENCE_SECONDS.into())),
    }
    std::process::abort()
}

fn report(cause: fmt::Arguments<'_>) {
    let heading = format!("#\n# A fatal error has been detected by Tenure:\n#\n#  {cause}\n#\n");
    print_error(&heading);
    if try_vm().is_none() {
        return;
    }
    let mut file = create_file();
    let mut save = |text: &str| file.as_mut().map(|file| file.write_all(text.as_bytes()));
    save(&heading);
    let mut say = |line: fmt::Arguments<'_>| {
        let line = format!("{line}\n");
        save(&line);
        print_error(&line);
    };
    // First, since it stops at compiled code and cannot crash on a frame that is half made.
    say(format_args!("Native frames:\n{}", std::backtrace::Backtrace::force_capture()));
    if let Some(thread) = JavaThread::current() {
        // SAFETY: it is this thread's own, which will never run on.
        let thread = unsafe { thread.as_ref() };
        say(format_args!("Java frames of \"{}\":", std::thread::current().name().unwrap_or_default()));
        let mut room = 1..MOST_FRAMES;
        stack::walk(thread, |frame| {
            let tier = if frame.is_compiled { " (compiled)" } else { "" };
            say(format_args!("\tat {}{tier}", backtrace::describe((frame.method, frame.bci))));
            room.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))
        });
    }
    let launch = &vm().launch;
    let [version, command] =
        ["java.vm.version", "sun.java.command"].map(|key| launch.property(key).unwrap_or_default());
    save(&format!("\nVersion: {version}\nOptions: {}\nCommand: {command}\n", launch.vm_arguments.join(" ")));
    save(&format!("Uptime: {:.3?}\n\n{}\n", vm().started.elapsed(), logging::heap_summary().join("\n")));
}

fn create_file() -> Option<File> {
    let name = Some(vm().launch.flags.error_file.as_str()).filter(|name| !name.is_empty());
    let wanted = expand_file_name(name.unwrap_or("hs_err_pid%p.log"));
    let path = dump_file::free_name(Path::new(&wanted)).ok()?;
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path).ok()?;
    print_error(&format!("# This report is saved as {}\n#\n", path.display()));
    Some(file)
}

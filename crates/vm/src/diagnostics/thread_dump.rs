//! The thread dump, in HotSpot's format so that its analysers can read it.

use std::fmt::{self, Write as _};

use super::{Detail, ThreadSnapshot, find_deadlocks, snapshot_threads};
use crate::object::Handle;
use crate::thread::{Status, backtrace};
use crate::{JavaThread, logging, vm};

/// Each status, as the heading and the state line of a thread word it.
const STATES: [(Status, &str, &str); 7] = [
    (Status::Runnable, "runnable", "RUNNABLE"),
    (Status::Sleeping, "waiting on condition", "TIMED_WAITING (sleeping)"),
    (Status::Waiting, "in Object.wait()", "WAITING (on object monitor)"),
    (Status::TimedWaiting, "in Object.wait()", "TIMED_WAITING (on object monitor)"),
    (Status::Parked, "waiting on condition", "WAITING (parking)"),
    (Status::TimedParked, "waiting on condition", "TIMED_WAITING (parking)"),
    (Status::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)"),
];

/// Prints every thread, any deadlock and the heap's spaces to standard output.
pub fn print_threads(thread: &mut JavaThread) {
    let text = thread.scope(|thread| {
        let detail = Detail { frames: 1024, monitors: true, synchronizers: false };
        let threads = snapshot_threads(thread, detail, |_| true);
        fmt::from_fn(|out| write_dump(out, thread, &threads)).to_string()
    });
    logging::print(&text);
}

fn write_dump(out: &mut fmt::Formatter<'_>, thread: &JavaThread, threads: &[ThreadSnapshot]) -> fmt::Result {
    let [name, version, mode] = ["java.vm.name", "java.vm.version", "java.vm.info"]
        .map(|key| vm().launch.property(key).unwrap_or_default());
    writeln!(out, "{}", chrono::Local::now().format("%Y-%m-%d %H:%M:%S"))?;
    writeln!(out, "Full thread dump {name} ({version} {mode}):\n")?;
    threads.iter().try_for_each(|snapshot| write_thread(out, thread, snapshot))?;
    for cycle in find_deadlocks(thread, threads, false) {
        writeln!(out, "Found one Java-level deadlock:\n=============================")?;
        for (waiter, holder) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let (waiter, holder) = (&threads[*waiter], &threads[*holder].name);
            let lock = waiter.awaited.map(|awaited| describe(thread, awaited.object)).unwrap_or_default();
            writeln!(
                out,
                "\"{}\":\n  waiting to lock {lock},\n  which is held by \"{holder}\"",
                waiter.name
            )?;
        }
        out.write_char('\n')?;
    }
    writeln!(out, "{}\n", logging::heap_summary().join("\n"))
}

fn write_thread(out: &mut fmt::Formatter<'_>, thread: &JavaThread, snapshot: &ThreadSnapshot) -> fmt::Result {
    let ThreadSnapshot { name, id, priority, os_id, .. } = snapshot;
    let (status, activity, state) =
        STATES.iter().find(|row| row.0 as i32 == snapshot.status).unwrap_or(&STATES[0]);
    let daemon = if snapshot.is_daemon { " daemon" } else { "" };
    writeln!(
        out,
        "\"{name}\" #{id}{daemon} prio={priority} os_prio=0 tid={id:#018x} nid={os_id:#x} {activity}"
    )?;
    writeln!(out, "   java.lang.Thread.State: {state}")?;
    let write_held = |out: &mut fmt::Formatter<'_>, depth| {
        let mut held = snapshot.monitors.iter().filter(|(_, at)| *at == depth);
        held.try_for_each(|(lock, _)| writeln!(out, "\t- locked {}", describe(thread, *lock)))
    };
    for (depth, position) in snapshot.frames.positions().enumerate() {
        writeln!(out, "\tat {}", backtrace::describe(position))?;
        if let Some(awaited) = snapshot.awaited.filter(|_| depth == 0) {
            let verb = match status {
                Status::Blocked => "waiting to lock",
                _ if awaited.is_monitor => "waiting on",
                _ => "parking to wait for ",
            };
            writeln!(out, "\t- {verb} {}", describe(thread, awaited.object))?;
        }
        write_held(out, Some(depth))?;
    }
    write_held(out, None)?;
    out.write_char('\n')
}

fn describe(thread: &JavaThread, lock: Handle) -> String {
    let lock = lock.get(thread);
    let subject = lock.as_class().map(|class| format!(" for {class}")).unwrap_or_default();
    format!("<{:#018x}> (a {}{subject})", lock.address() as usize, lock.class())
}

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
    let threads = dump_threads(thread, false, false);
    logging::print(&format!("{threads}{}\n\n", logging::heap_summary().join("\n")));
}

/// Every thread and any deadlock. `synchronizers` is `jstack -l`, and `extended` is `jstack -e`.
pub fn dump_threads(thread: &mut JavaThread, synchronizers: bool, extended: bool) -> String {
    thread.scope(|thread| {
        let detail = Detail { frames: 1024, monitors: true, synchronizers };
        let threads = snapshot_threads(thread, detail, |_| true);
        Dump { thread, threads: &threads, synchronizers, extended }.to_string()
    })
}

struct Dump<'a> {
    thread: &'a JavaThread,
    threads: &'a [ThreadSnapshot],
    synchronizers: bool,
    extended: bool,
}

impl fmt::Display for Dump<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, version, mode] = ["java.vm.name", "java.vm.version", "java.vm.info"]
            .map(|key| vm().launch.property(key).unwrap_or_default());
        writeln!(out, "{}", chrono::Local::now().format("%Y-%m-%d %H:%M:%S"))?;
        writeln!(out, "Full thread dump {name} ({version} {mode}):\n")?;
        self.threads.iter().try_for_each(|snapshot| self.write_thread(out, snapshot))?;
        let cycles = find_deadlocks(self.thread, self.threads, false);
        cycles.iter().try_for_each(|cycle| self.write_deadlock(out, cycle))?;
        match cycles.len() {
            0 => Ok(()),
            1 => writeln!(out, "Found 1 deadlock.\n"),
            count => writeln!(out, "Found {count} deadlocks.\n"),
        }
    }
}

impl Dump<'_> {
    fn write_thread(&self, out: &mut fmt::Formatter<'_>, snapshot: &ThreadSnapshot) -> fmt::Result {
        let ThreadSnapshot { name, id, priority, os_id, .. } = snapshot;
        let (_, activity, state) =
            STATES.iter().find(|row| row.0 as i32 == snapshot.status).unwrap_or(&STATES[0]);
        let daemon = if snapshot.is_daemon { " daemon" } else { "" };
        let cpu = snapshot.cpu_nanos as f64 / 1e6;
        write!(out, "\"{name}\" #{id}{daemon} prio={priority} os_prio=0 cpu={cpu:.2}ms ")?;
        if self.extended {
            write!(out, "allocated={}K ", snapshot.allocated_bytes / 1024)?;
        }
        writeln!(out, "tid={id:#018x} nid={os_id:#x} {activity}\n   java.lang.Thread.State: {state}")?;
        self.write_stack(out, snapshot)?;
        if self.synchronizers {
            writeln!(out, "\n   Locked ownable synchronizers:")?;
            snapshot
                .synchronizers
                .iter()
                .try_for_each(|lock| writeln!(out, "\t- {}", self.describe(*lock)))?;
            if snapshot.synchronizers.is_empty() {
                writeln!(out, "\t- None")?;
            }
        }
        out.write_char('\n')
    }

    fn write_stack(&self, out: &mut fmt::Formatter<'_>, snapshot: &ThreadSnapshot) -> fmt::Result {
        let write_held = |out: &mut fmt::Formatter<'_>, depth| {
            let mut held = snapshot.monitors.iter().filter(|(_, at)| *at == depth);
            held.try_for_each(|(lock, _)| writeln!(out, "\t- locked {}", self.describe(*lock)))
        };
        for (depth, position) in snapshot.frames.positions().enumerate() {
            writeln!(out, "\tat {}", backtrace::describe(position))?;
            if let Some(awaited) = snapshot.awaited.filter(|_| depth == 0) {
                let verb = match awaited.is_monitor {
                    _ if snapshot.status == Status::Blocked as i32 => "waiting to lock",
                    true => "waiting on",
                    false => "parking to wait for ",
                };
                writeln!(out, "\t- {verb} {}", self.describe(awaited.object))?;
            }
            write_held(out, Some(depth))?;
        }
        write_held(out, None)
    }

    fn write_deadlock(&self, out: &mut fmt::Formatter<'_>, cycle: &[usize]) -> fmt::Result {
        let members = || cycle.iter().map(|index| &self.threads[*index]);
        writeln!(out, "Found one Java-level deadlock:\n{}", "=".repeat(29))?;
        for (waiter, holder) in members().zip(members().cycle().skip(1)) {
            let Some(awaited) = waiter.awaited else { continue };
            let lock = awaited.object.get(self.thread);
            let (address, class) = (format!("{:#018x}", lock.address() as usize), lock.class());
            let wait = match awaited.is_monitor {
                true => format!("to lock monitor {address} (object {address}, a {class})"),
                false => format!("for ownable synchronizer {address}, (a {class})"),
            };
            writeln!(
                out,
                "\"{}\":\n  waiting {wait},\n  which is held by \"{}\"\n",
                waiter.name, holder.name
            )?;
        }
        writeln!(out, "Java stack information for the threads listed above:\n{}", "=".repeat(51))?;
        for member in members() {
            writeln!(out, "\"{}\":", member.name)?;
            self.write_stack(out, member)?;
        }
        out.write_char('\n')
    }

    fn describe(&self, lock: Handle) -> String {
        let lock = lock.get(self.thread);
        let subject = lock.as_class().map(|class| format!(" for {class}")).unwrap_or_default();
        format!("<{:#018x}> (a {}{subject})", lock.address() as usize, lock.class())
    }
}

//! What `ThreadMXBean` reports. A thread is named by `Thread.getId`, and the caller also by 0.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostics::{Detail, ThreadSnapshot, find_deadlocks, snapshot_threads};
use crate::natives::throwable::new_stack_trace;
use crate::object::{Handle, new_array_of, new_object_array};
use crate::{JResult, JavaThread, args, jdk, known};

/// Or-ed into the status of a thread that runs native code.
const IN_NATIVE: i32 = 0x40_0000;
/// For a thread that has ended, or a time that is not kept.
const UNKNOWN: i64 = -1;

known! {
    THREAD_INFO = "java/lang/management/ThreadInfo" {
        methods {
            THREAD_INFO_NEW = "<init>" "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ\
                [Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V"
        }
    }
}

fn new_thread_info(thread: &mut JavaThread, snapshot: &ThreadSnapshot) -> JResult<Handle> {
    let object = jdk::OBJECT.load(thread)?;
    let trace = new_stack_trace(thread, snapshot.frames.positions())?;
    let monitors = new_object_array(thread, object, &snapshot.monitors, |_, (lock, _)| Ok(*lock))?;
    let depth_of = |(_, depth): &(_, Option<usize>)| depth.filter(|depth| *depth < snapshot.frames.depth());
    let depths: Vec<_> =
        snapshot.monitors.iter().map(|held| depth_of(held).map_or(-1, |depth| depth as i32)).collect();
    let depths = new_array_of(thread, &depths)?;
    let synchronizers = new_object_array(thread, object, &snapshot.synchronizers, |_, lock| Ok(*lock))?;
    THREAD_INFO_NEW.construct(
        thread,
        args![
            snapshot.object,
            snapshot.status | if snapshot.is_in_native { IN_NATIVE } else { 0 },
            snapshot.awaited.map(|awaited| awaited.object),
            snapshot.awaited.and_then(|awaited| awaited.owner),
            snapshot.times_blocked as i64,
            snapshot.contention.map_or(UNKNOWN, |times| times.blocked.as_millis() as i64),
            snapshot.times_waited as i64,
            snapshot.contention.map_or(UNKNOWN, |times| times.waited.as_millis() as i64),
            trace,
            monitors,
            depths,
            synchronizers,
        ],
    )
}

/// A `ThreadInfo[]` for `ids`, with null for those that are not alive; or for all threads.
/// A negative `max_depth` is no limit.
pub(super) fn dump(
    thread: &mut JavaThread,
    ids: Option<Handle>,
    monitors: bool,
    synchronizers: bool,
    max_depth: i32,
) -> JResult<Handle> {
    let ids = thread.deref(ids).map(|ids| ids.elements::<i64>().to_vec());
    let wanted: Option<FxHashSet<_>> = ids.as_ref().map(|ids| ids.iter().copied().collect());
    let detail = Detail { frames: max_depth.try_into().unwrap_or(usize::MAX), monitors, synchronizers };
    let snapshots =
        snapshot_threads(thread, detail, |id| wanted.as_ref().is_none_or(|wanted| wanted.contains(&id)));
    let by_id: FxHashMap<_, _> = snapshots.iter().map(|snapshot| (snapshot.id, snapshot)).collect();
    let ids = ids.unwrap_or_else(|| snapshots.iter().map(|snapshot| snapshot.id).collect());
    let class = THREAD_INFO.load(thread)?;
    new_object_array(thread, class, ids, |thread, id| {
        by_id.get(&id).map(|snapshot| new_thread_info(thread, snapshot)).transpose()
    })
}

pub(super) fn fill_infos(
    thread: &mut JavaThread,
    ids: Handle,
    max_depth: i32,
    infos: Handle,
) -> JResult<i32> {
    let made = dump(thread, Some(ids), false, false, max_depth)?;
    super::copy_elements(thread, made, infos);
    Ok(0)
}

/// A `Thread[]`, or null if there is no deadlock.
pub(super) fn deadlocked(thread: &mut JavaThread, monitors_only: bool) -> JResult<Option<Handle>> {
    let snapshots = snapshot_threads(thread, Detail::default(), |_| true);
    let stuck = find_deadlocks(thread, &snapshots, monitors_only).concat();
    let class = jdk::THREAD.load(thread)?;
    (!stuck.is_empty())
        .then(|| new_object_array(thread, class, stuck, |_, index| Ok(snapshots[index].object)))
        .transpose()
}

/// Measures each thread. Only other threads than the caller take a pause.
fn measure(thread: &mut JavaThread, ids: &[i64], measure: impl Fn(&JavaThread) -> i64) -> Vec<i64> {
    let id_of = |thread: &JavaThread| thread.object().map(|object| jdk::THREAD_ID.get(object));
    if let [id] = *ids
        && (id == 0 || Some(id) == id_of(thread))
    {
        return vec![measure(thread)];
    }
    crate::thread::await_starting_threads(thread);
    thread.stop_the_world(|pause, _| {
        let by_id: FxHashMap<_, _> =
            JavaThread::stopped(pause).map(|thread| (id_of(thread), thread)).collect();
        ids.iter().map(|id| by_id.get(&Some(*id)).map_or(UNKNOWN, |thread| measure(thread))).collect()
    })
}

fn measure_into(thread: &mut JavaThread, ids: Handle, results: Handle, each: impl Fn(&JavaThread) -> i64) {
    let ids = ids.get(thread).elements::<i64>().to_vec();
    let values = measure(thread, &ids, each);
    results.get(thread).write_elements(0, &values);
}

fn allocated(thread: &JavaThread) -> i64 {
    thread.local.allocated_bytes() as i64
}

/// In nanoseconds.
pub fn cpu_time(thread: &JavaThread, with_system: bool) -> i64 {
    // Linux names a thread's clocks by its id and a kind: 1 counts user time, 2 all of it, and 4 says "thread".
    let clock = (!thread.os_id << 3) | 4 | if with_system { 2 } else { 1 };
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`, and refuses a clock that does not exist.
    match unsafe { libc::clock_gettime(clock, &mut time) } {
        0 => time.tv_sec * 1_000_000_000 + time.tv_nsec,
        _ => UNKNOWN,
    }
}

pub(super) fn one_allocated(thread: &mut JavaThread, id: i64) -> JResult<i64> {
    Ok(measure(thread, &[id], allocated)[0])
}

pub(super) fn each_allocated(thread: &mut JavaThread, ids: Handle, results: Handle) -> JResult<()> {
    measure_into(thread, ids, results, allocated);
    Ok(())
}

pub(super) fn one_cpu_time(thread: &mut JavaThread, id: i64, with_system: bool) -> JResult<i64> {
    Ok(measure(thread, &[id], |thread| cpu_time(thread, with_system))[0])
}

pub(super) fn each_cpu_time(
    thread: &mut JavaThread,
    ids: Handle,
    results: Handle,
    with_system: bool,
) -> JResult<()> {
    measure_into(thread, ids, results, |thread| cpu_time(thread, with_system));
    Ok(())
}

/// The library asks for this only of all threads at once, as it turns the measuring on.
pub(super) fn reset_contention(thread: &mut JavaThread) {
    thread.stop_the_world(|pause, _| JavaThread::stopped(pause).for_each(|thread| thread.contention.reset()));
}

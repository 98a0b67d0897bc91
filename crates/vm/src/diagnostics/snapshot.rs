//! What each thread is doing, and which locks it holds and wants, taken in one pause.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use tenure_heap::raw::Pause;

use crate::class::MethodTraits;
use crate::jdk::{self, Object};
use crate::object::{Handle, Obj};
use crate::stack::{self, StackFrame};
use crate::thread::backtrace::Capture;
use crate::thread::{Status, contention};
use crate::{JavaThread, known, sync, vm};

known! {
    OWNABLE = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        fields { OWNABLE_OWNER: Object = "exclusiveOwnerThread" }
    }
}

/// How much to find out.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub frames: usize,
    pub monitors: bool,
    /// Takes a walk of the whole heap.
    pub synchronizers: bool,
}

/// Its handles belong to the scope of the thread that took it.
pub struct ThreadSnapshot {
    pub object: Handle,
    pub name: String,
    /// `Thread.getId`.
    pub id: i64,
    pub os_id: i32,
    pub is_daemon: bool,
    pub priority: i32,
    /// A [`Status`].
    pub status: i32,
    pub is_in_native: bool,
    pub frames: Capture,
    pub awaited: Option<Awaited>,
    /// Each with the depth of the frame that locked it, if that can be told.
    pub monitors: Vec<(Handle, Option<usize>)>,
    pub synchronizers: Vec<Handle>,
    pub times_blocked: u64,
    pub times_waited: u64,
    pub cpu_nanos: i64,
    pub allocated_bytes: u64,
    pub contention: Option<contention::Times>,
}

#[derive(Clone, Copy)]
pub struct Awaited {
    pub object: Handle,
    /// A monitor, rather than the blocker of a parked thread.
    pub is_monitor: bool,
    /// The `Thread` that holds it.
    pub owner: Option<Handle>,
}

/// The threads whose id is `wanted`, in the order started.
pub fn snapshot_threads(
    thread: &mut JavaThread,
    detail: Detail,
    wanted: impl Fn(i64) -> bool,
) -> Vec<ThreadSnapshot> {
    crate::thread::await_starting_threads(thread);
    thread.stop_the_world(|pause, caller| {
        let mut threads: Vec<_> = JavaThread::stopped(pause).collect();
        threads.sort_by_key(|thread| thread.id());
        let locks = Locks::of(&threads);
        let synchronizers =
            if detail.synchronizers { owned_synchronizers(pause) } else { FxHashMap::default() };
        let snapshot = |thread: &JavaThread| {
            let object = thread.object().filter(|object| wanted(jdk::THREAD_ID.get(*object)))?;
            let frames =
                if detail.frames > 0 { Capture::of(thread, None, detail.frames) } else { Capture::default() };
            frames.keep_loaded(caller);
            let status = jdk::THREAD_STATUS.get(object);
            let monitors = if detail.monitors { held_monitors(thread, &locks) } else { Vec::new() };
            let owned = synchronizers.get(&object.bits()).into_iter().flatten();
            Some(ThreadSnapshot {
                object: object.root(caller),
                name: thread.name(),
                id: jdk::THREAD_ID.get(object),
                os_id: thread.os_id,
                is_daemon: jdk::THREAD_DAEMON.get(object),
                priority: jdk::THREAD_PRIORITY.get(object),
                status,
                is_in_native: status == Status::Runnable as i32
                    && thread.id() != caller.id()
                    && stack::find(thread, Some).is_some_and(|top| top.bci.is_none()),
                frames,
                awaited: awaited(&locks, thread, object, caller),
                monitors: monitors.into_iter().map(|(lock, depth)| (lock.root(caller), depth)).collect(),
                synchronizers: owned.map(|lock| lock.root(caller)).collect(),
                times_blocked: thread.times_blocked.load(Relaxed),
                cpu_nanos: crate::management::cpu_time(thread, true),
                allocated_bytes: thread.local.allocated_bytes(),
                times_waited: thread.times_waited.load(Relaxed),
                contention: thread.contention.times(),
            })
        };
        threads.iter().copied().filter_map(snapshot).collect()
    })
}

/// Who holds which monitor, found once, so that the pause grows with the threads and not with their square.
#[derive(Default)]
struct Locks<'p> {
    /// By the object's bits.
    owners: FxHashMap<u32, &'p JavaThread>,
    /// What each thread holds that is not on its lock stack, by the thread's id.
    inflated: FxHashMap<u32, Vec<Obj<'p>>>,
}

impl<'p> Locks<'p> {
    fn of(threads: &[&'p JavaThread]) -> Self {
        let mut locks = Locks::default();
        let Some(any) = threads.first() else { return locks };
        sync::for_each_monitor(any, |monitor| {
            if let Some(owner) = monitor.owner {
                locks.inflated.entry(owner).or_default().push(monitor.object);
            }
        });
        for &thread in threads {
            let held =
                thread.locks.objects().chain(locks.inflated.get(&thread.id()).into_iter().flatten().copied());
            locks.owners.extend(held.map(|lock| (lock.bits(), thread)));
        }
        locks
    }
}

/// By the bits of the `Thread` that owns them.
fn owned_synchronizers<'p>(pause: &'p Pause<'_>) -> FxHashMap<u32, Vec<Obj<'p>>> {
    let mut found = FxHashMap::<_, Vec<_>>::default();
    pause.for_each_object(|object| {
        if let Some(lock) = Obj::in_pause(pause, object).filter(|object| OWNABLE.has_instance(*object))
            && let Some(owner) = OWNABLE_OWNER.get(lock)
        {
            found.entry(owner.bits()).or_default().push(lock);
        }
    });
    found
}

fn awaited(locks: &Locks<'_>, thread: &JavaThread, object: Obj<'_>, caller: &JavaThread) -> Option<Awaited> {
    if let Some(monitor) = thread.awaited_monitor() {
        let owner = locks.owners.get(&monitor.bits()).copied().filter(|owner| owner.id() != thread.id());
        let owner = caller.root(owner.and_then(JavaThread::object));
        return Some(Awaited { object: monitor.root(caller), is_monitor: true, owner });
    }
    let is_parked =
        [Status::Parked as i32, Status::TimedParked as i32].contains(&jdk::THREAD_STATUS.get(object));
    let blocker = jdk::THREAD_PARK_BLOCKER.get(object).filter(|_| is_parked)?;
    let owner = OWNABLE.has_instance(blocker).then(|| OWNABLE_OWNER.get(blocker)).flatten();
    Some(Awaited { object: blocker.root(caller), is_monitor: false, owner: caller.root(owner) })
}

/// Frames do not record what their `synchronized` blocks hold. But the blocks can be counted from the
/// bytecode, and the lock stack is in the order of locking, which is nearly always enough to pair them.
fn held_monitors<'p>(thread: &'p JavaThread, locks: &Locks<'p>) -> Vec<(Obj<'p>, Option<usize>)> {
    let mut held: Vec<_> = thread.locks.objects().collect();
    let in_order = held.len();
    held.extend(locks.inflated.get(&thread.id()).into_iter().flatten());
    let is_ordered = held.len() == in_order;

    let mut frames = stack::frames(thread);
    frames.retain(|frame| vm().launch.flags.show_hidden_frames || !frame.method.has(MethodTraits::HIDDEN));
    let mut monitors = Vec::new();
    let mut blocks = Vec::new();
    for (depth, frame) in frames.iter().enumerate().rev() {
        monitors
            .extend(held.iter().find(|lock| Some(lock.raw()) == frame.lock).map(|lock| (*lock, Some(depth))));
        blocks.extend(std::iter::repeat_n(depth, open_blocks(frame)));
    }
    // `wait` has let go of the innermost block's lock, unless it waits on that of a synchronized method.
    if frames.first().is_some_and(|frame| frame.method.is("java/lang/Object", "wait"))
        && let Some(awaited) = thread.awaited_monitor()
        && frames.iter().all(|frame| frame.lock != Some(awaited.raw()))
    {
        blocks.pop();
    }
    held.retain(|lock| monitors.iter().all(|(known, _)| known != lock));
    let is_paired = is_ordered && blocks.len() == held.len();
    let only_frame = blocks.first().filter(|first| blocks.last() == Some(first)).copied();
    let depth_of = |index: usize| if is_paired { Some(blocks[index]) } else { only_frame };
    monitors.extend(held.into_iter().enumerate().map(|(index, lock)| (lock, depth_of(index))));
    monitors.reverse();
    monitors
}

/// Compilers guard each `synchronized` block with a handler that stores the exception, loads the lock
/// and releases it.
fn open_blocks(frame: &StackFrame) -> usize {
    const ALOAD: u8 = 0x19;
    const ASTORE: u8 = 0x3a;
    const MONITOREXIT: u8 = 0xc3;
    let (Some(code), Some(bci)) = (frame.method.bytecode(), frame.bci) else { return 0 };
    let releases = |handler: u16| {
        let mut rest = code.bytecode.iter().skip(handler.into());
        for with_operand in [ASTORE, ALOAD] {
            if rest.next() == Some(&with_operand) {
                rest.next();
            }
        }
        rest.next() == Some(&MONITOREXIT)
    };
    code.handlers()
        .filter(|entry| entry.catch_type == 0 && entry.covers(bci) && releases(entry.handler))
        .count()
}

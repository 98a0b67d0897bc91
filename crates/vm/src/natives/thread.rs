//! `java.lang.Thread`.

use std::ffi::CString;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use super::object::milliseconds;
use super::throwable::new_stack_trace;
use super::{Native, nothing};
use crate::class::array_of;
use crate::object::{Handle, new_object_array};
use crate::thread::backtrace::Capture;
use crate::thread::{java_threads, start};
use crate::{JResult, JavaThread, jdk, native, sync};

const THREAD: &str = "java/lang/Thread";

pub(super) const NATIVES: &[Native] = &[
    native!(THREAD, "registerNatives", "()V", nothing),
    native!(THREAD, "currentThread", "()Ljava/lang/Thread;", current),
    native!(THREAD, "start0", "()V", start),
    native!(THREAD, "yield", "()V", give_way),
    native!(THREAD, "sleep", "(J)V", sleep),
    native!(THREAD, "holdsLock", "(Ljava/lang/Object;)Z", holds_lock),
    native!(THREAD, "interrupt0", "()V", interrupt),
    native!(THREAD, "stop0", "(Ljava/lang/Object;)V", stop),
    native!(THREAD, "suspend0", "()V", suspend),
    native!(THREAD, "resume0", "()V", resume),
    native!(THREAD, "getThreads", "()[Ljava/lang/Thread;", all_threads),
    native!(THREAD, "dumpThreads", "([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;", stack_traces),
    native!(THREAD, "setNativeName", "(Ljava/lang/String;)V", set_native_name),
    // Linux lets only root change a thread's priority, and has no interrupt event.
    native!(THREAD, "setPriority0", "(I)V", nothing),
    native!(THREAD, "clearInterruptEvent", "()V", nothing),
    // JDK 21's. Each virtual thread has a platform thread of its own, so none has a carrier.
    native!(THREAD, "currentCarrierThread", "()Ljava/lang/Thread;", current),
    native!(THREAD, "yield0", "()V", give_way),
    native!(THREAD, "sleep0", "(J)V", sleep_nanoseconds),
    native!(THREAD, "getStackTrace0", "()Ljava/lang/Object;", stack_trace),
    native!(THREAD, "getNextThreadIdOffset", "()J", |_: &mut JavaThread| Ok(NEXT_ID.as_ptr() as i64)),
    native!(THREAD, "scopedValueCache", "()[Ljava/lang/Object;", value_cache),
    native!(THREAD, "setScopedValueCache", "([Ljava/lang/Object;)V", set_value_cache),
    // This serves only a search of the stack for bindings that the VM has cleared, and Tenure clears none.
    native!(THREAD, "ensureMaterializedForStackWalk", "(Ljava/lang/Object;)V", nothing),
];

/// The library counts it up itself. The main thread has 1.
static NEXT_ID: AtomicI64 = AtomicI64::new(2);

fn current(thread: &mut JavaThread) -> JResult<Option<Handle>> {
    Ok(thread.root(thread.object()))
}

fn give_way(thread: &mut JavaThread) -> JResult<()> {
    thread.blocking(std::thread::yield_now);
    Ok(())
}

fn sleep(thread: &mut JavaThread, time: i64) -> JResult<()> {
    let duration = milliseconds(thread, time)?;
    sync::sleep(thread, duration)
}

fn sleep_nanoseconds(thread: &mut JavaThread, time: i64) -> JResult<()> {
    sync::sleep(thread, Duration::from_nanos(time.try_into().unwrap_or(0)))
}

fn value_cache(thread: &mut JavaThread) -> JResult<Option<Handle>> {
    Ok(thread.root(thread.object().and_then(|object| jdk::THREAD_VALUE_CACHE.get(object))))
}

fn set_value_cache(thread: &mut JavaThread, cache: Option<Handle>) -> JResult<()> {
    thread.object().inspect(|&object| jdk::THREAD_VALUE_CACHE.set(object, thread.deref(cache)));
    Ok(())
}

fn holds_lock(thread: &mut JavaThread, object: Handle) -> JResult<bool> {
    Ok(sync::holds_lock(thread, object.get(thread)))
}

fn interrupt(thread: &mut JavaThread, target: Handle) -> JResult<()> {
    sync::interrupt(target.get(thread));
    Ok(())
}

/// Stops the world and runs `action` on the thread of `target`, and on the caller, unless it has ended.
fn with_stopped(thread: &mut JavaThread, target: Handle, action: impl Fn(&JavaThread, &JavaThread)) {
    // A thread is alive a moment before it attaches.
    while jdk::THREAD_CONTROL.get(target.get(thread)) != 0 {
        let acted = thread.stop_the_world(|pause, caller| {
            JavaThread::stopped(pause)
                .find(|other| other.object() == Some(target.get(caller)))
                .map(|other| action(other, caller))
        });
        match acted {
            Some(()) => return,
            None => thread.blocking(std::thread::yield_now),
        }
    }
}

fn stop(thread: &mut JavaThread, target: Handle, throwable: Handle) -> JResult<()> {
    with_stopped(thread, target, |other, caller| {
        other.async_exception.store(throwable.get(caller).bits(), Ordering::Relaxed);
        other.local.request_poll();
        sync::interrupt(target.get(caller));
    });
    thread.check_async()
}

fn suspend(thread: &mut JavaThread, target: Handle) -> JResult<()> {
    with_stopped(thread, target, |other, _| other.suspend());
    thread.poll();
    thread.check_async()
}

fn resume(thread: &mut JavaThread, target: Handle) -> JResult<()> {
    with_stopped(thread, target, |other, _| other.resume());
    Ok(())
}

pub(super) fn all_threads(thread: &mut JavaThread) -> JResult<Handle> {
    let class = jdk::THREAD.load(thread)?;
    let threads = java_threads(thread);
    new_object_array(thread, class, threads, |_, object| Ok(object))
}

fn stack_traces(thread: &mut JavaThread, targets: Handle) -> JResult<Handle> {
    let captures: Vec<Option<Capture>> = thread.stop_the_world(|pause, caller| {
        let running: rustc_hash::FxHashMap<u32, &JavaThread> =
            JavaThread::stopped(pause).filter_map(|other| Some((other.object()?.bits(), other))).collect();
        let targets = targets.get(caller);
        let capture = |index| {
            let capture = Capture::of(running.get(&targets.element(index)?.bits())?, None, usize::MAX);
            capture.keep_loaded(caller);
            Some(capture)
        };
        (0..targets.length()).map(capture).collect()
    });
    let element = jdk::STACK_TRACE_ELEMENT.initialized(thread)?;
    let trace = array_of(thread, element)?;
    new_object_array(thread, trace, &captures, |thread, capture| {
        capture.as_ref().map(|capture| new_stack_trace(thread, capture.positions())).transpose()
    })
}

fn stack_trace(thread: &mut JavaThread, target: Handle) -> JResult<Option<Handle>> {
    let class = jdk::THREAD.load(thread)?;
    let targets = new_object_array(thread, class, [target], |_, target| Ok(target))?;
    let traces = stack_traces(thread, targets)?;
    Ok(thread.root(traces.get(thread).element(0)))
}

fn set_native_name(thread: &mut JavaThread, target: Handle, name: Handle) -> JResult<()> {
    if thread.object() == Some(target.get(thread))
        && let Ok(name) = CString::new(name.get(thread).string_text())
    {
        let _ = rustix::thread::set_name(&name);
    }
    Ok(())
}

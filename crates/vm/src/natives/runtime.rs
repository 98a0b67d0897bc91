//! `System`, `Runtime` and `Shutdown`: clocks, array copies, the heap's size and the exit.

use std::time::SystemTime;

use tenure_heap::{Cause, GcKind};

use super::{Native, nothing};
use crate::object::copy_array;
use crate::{JResult, JavaThread, heap, native, vm};

const SYSTEM: &str = "java/lang/System";
const RUNTIME: &str = "java/lang/Runtime";

pub(super) const NATIVES: &[Native] = &[
    native!(SYSTEM, "arraycopy", "(Ljava/lang/Object;ILjava/lang/Object;II)V", copy_array),
    native!(SYSTEM, "currentTimeMillis", "()J", current_millis),
    native!(SYSTEM, "nanoTime", "()J", nano_time),
    native!("jdk/internal/misc/VM", "getNanoTimeAdjustment", "(J)J", nanos_since),
    native!(RUNTIME, "availableProcessors", "()I", processors),
    native!(RUNTIME, "freeMemory", "()J", free_memory),
    native!(RUNTIME, "totalMemory", "()J", total_memory),
    native!(RUNTIME, "maxMemory", "()J", max_memory),
    native!(RUNTIME, "gc", "()V", collect),
    native!("java/lang/Shutdown", "beforeHalt", "()V", nothing),
    native!("java/lang/Shutdown", "halt0", "(I)V", halt),
];

fn epoch_nanos() -> i128 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or_else(|before| -(before.duration().as_nanos() as i128), |since| since.as_nanos() as i128)
}

fn current_millis(_thread: &mut JavaThread) -> JResult<i64> {
    Ok(epoch_nanos().div_euclid(1_000_000) as i64)
}

/// The system's monotonic clock, which every process shares.
pub fn monotonic_nanos() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes the structure, and cannot fail for this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

fn nano_time(_thread: &mut JavaThread) -> JResult<i64> {
    Ok(monotonic_nanos())
}

/// The time since `seconds` after the epoch, or -1 if that is over 2³² seconds away.
fn nanos_since(_thread: &mut JavaThread, seconds: i64) -> JResult<i64> {
    let difference = epoch_nanos() - i128::from(seconds) * 1_000_000_000;
    Ok(if (difference / 1_000_000_000).abs() < 1 << 32 { difference as i64 } else { -1 })
}

fn processors(_thread: &mut JavaThread) -> JResult<i32> {
    Ok(vm().launch.flags.active_processor_count as i32)
}

fn free_memory(_thread: &mut JavaThread) -> JResult<i64> {
    let usage = heap().usage();
    Ok(usage.committed().saturating_sub(usage.used()) as i64)
}

fn total_memory(_thread: &mut JavaThread) -> JResult<i64> {
    Ok(heap().usage().committed() as i64)
}

fn max_memory(_thread: &mut JavaThread) -> JResult<i64> {
    Ok(heap().max_capacity() as i64)
}

fn collect(thread: &mut JavaThread) -> JResult<()> {
    // A program must not run out of direct memory while its buffers are garbage.
    if !vm().launch.flags.disable_explicit_gc || is_reserving_direct_memory(thread) {
        thread.mutator().collect(GcKind::Full, Cause::Explicit);
    }
    Ok(())
}

fn halt(thread: &mut JavaThread, status: i32) -> JResult<()> {
    crate::boot::explain_halt(thread);
    vm::exit(status)
}

pub(super) fn is_reserving_direct_memory(thread: &JavaThread) -> bool {
    crate::stack::is_running(thread, "java/nio/Bits", "reserveMemory")
}

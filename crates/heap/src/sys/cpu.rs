//! Processor-specific speed-ups. Each has a portable fallback.

/// Starts loading the cache line at `address`, which need not be mapped.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Runs `work` compiled for the processor's bit-counting and vector instructions, where it has them.
/// Only what is inlined into `work` gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn accelerated<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        #[target_feature(enable = "popcnt,bmi1,bmi2,avx2")]
        fn with_features<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
            // SAFETY: the processor has every feature that the function enables.
            return unsafe { with_features(work) };
        }
    }
    work()
}

/// As [`prefetch`], for a line that is about to be written.
#[inline(always)]
pub fn prefetch_to_write(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and a processor without this one ignores it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    };
}

/// Writes a byte back as it is, without losing a write that another thread makes to it in any way.
///
/// # Safety
/// `address` is mapped and writable.
#[inline(always)]
pub unsafe fn rewrite(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction is atomic, and changes no value.
    unsafe {
        std::arch::asm!("lock or byte ptr [{}], 0", in(reg) address, options(nostack))
    };
    #[cfg(not(target_arch = "x86_64"))]
    super::mapping::populate(address..address + 1);
}

/// Lets another thread run if this one has used up its time slice, which Linux would notice only at its next
/// tick. Reading a thread's own clock makes it look now. Unlike yielding, that gives up no share of the processor.
pub fn end_slice_if_due() {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
}

/// How many threads of this process can run at once.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Keeps this thread from taking the processor of the thread that wakes it. Its share of time stays the same.
pub fn run_in_background() {
    // SAFETY: the parameters are valid for the call. A refusal only costs speed.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &libc::sched_param { sched_priority: 0 }) };
}

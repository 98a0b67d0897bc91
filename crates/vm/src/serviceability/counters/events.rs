//! What the rest of the VM reports for the counters' sake. Each report only updates a few totals.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tenure_heap::{Cause, GcEvent, GcKind};

use crate::class::Method;
use crate::vm;

pub(super) static COLLECTIONS: Mutex<Option<Collections>> = Mutex::new(None);
pub(super) static COMPILATIONS: Mutex<Option<Compilations>> = Mutex::new(None);
pub(super) static INVALIDATIONS: AtomicU64 = AtomicU64::new(0);
pub(super) static DEFINITION_NANOS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Default)]
pub(super) struct Collections {
    /// When the last young and the last full pause began and ended, since the VM started.
    pub last_pauses: [(Duration, Duration); 2],
    pub last_cause: Option<Cause>,
    pub promoted: usize,
    pub tenuring_threshold: Option<u32>,
    pub ages: [usize; 16],
}

pub fn record_collection(event: &GcEvent) {
    let mut guard = COLLECTIONS.lock();
    let totals = guard.get_or_insert_default();
    let start = event.start.saturating_duration_since(vm().started);
    totals.last_pauses[usize::from(event.kind != GcKind::Young)] = (start, start + event.pause);
    totals.last_cause = Some(event.cause);
    totals.promoted += event.promoted;
    totals.tenuring_threshold = Some(event.tenuring_threshold);
    totals.ages = event.ages;
}

/// A finished attempt to compile a method.
pub struct Compilation<'a> {
    pub method: &'a Method,
    /// Whether it is entered from a running loop.
    pub is_osr: bool,
    pub succeeded: bool,
    pub time: Duration,
}

#[derive(Clone, Default)]
pub(super) struct Compilations {
    pub time: Duration,
    pub succeeded: Attempts,
    pub failed: Attempts,
}

#[derive(Clone, Default)]
pub(super) struct Attempts {
    pub count: u64,
    pub last_method: String,
    /// 1 for a method, 2 for a loop.
    pub last_kind: u64,
    pub last_size: usize,
}

pub fn record_compilation(Compilation { method, is_osr, succeeded, time }: Compilation<'_>) {
    let mut guard = COMPILATIONS.lock();
    let totals = guard.get_or_insert_default();
    totals.time += time;
    let attempts = if succeeded { &mut totals.succeeded } else { &mut totals.failed };
    *attempts = Attempts {
        count: attempts.count + 1,
        last_method: format!("{} {}", method.class.name, method.name),
        last_kind: 1 + u64::from(is_osr),
        last_size: method.bytecode().map_or(0, |code| code.bytecode.len()),
    };
}

pub fn compilation_time() -> Duration {
    COMPILATIONS.lock().as_ref().map_or(Duration::ZERO, |totals| totals.time)
}

/// Compiled code has been discarded.
pub fn record_invalidation() {
    INVALIDATIONS.fetch_add(1, Relaxed);
}

/// Times a class's definition, which includes those of its supertypes, until the result is dropped.
pub fn time_class_definition() -> impl Drop {
    thread_local!(static IS_TIMING: Cell<bool> = const { Cell::new(false) });
    struct Timer(Option<Instant>);
    impl Drop for Timer {
        fn drop(&mut self) {
            if let Some(start) = self.0 {
                DEFINITION_NANOS.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
                IS_TIMING.set(false);
            }
        }
    }
    Timer((!IS_TIMING.replace(true)).then(Instant::now))
}

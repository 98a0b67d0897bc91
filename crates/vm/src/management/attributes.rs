//! The counters and switches that `libmanagement` asks for by number.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use tenure_options::Flag;

use super::history::HISTORY;
use super::pools::Manager;
use crate::object::Handle;
use crate::thread::{contention, thread_counts};
use crate::{JResult, JavaThread, heap, loader, logging, vm};

const CLASSES_LOADED: i32 = 1;
const CLASSES_UNLOADED: i32 = 2;
const THREADS_STARTED: i32 = 3;
const THREADS_LIVE: i32 = 4;
const THREADS_PEAK: i32 = 5;
const THREADS_DAEMON: i32 = 6;
const START_TIME: i32 = 7;
const COMPILATION_TIME: i32 = 8;
const COLLECTION_TIME: i32 = 9;
const COLLECTION_COUNT: i32 = 10;
const UPTIME: i32 = 11;
const VERBOSE_GC: i32 = 21;
const VERBOSE_CLASS: i32 = 22;
const THREAD_CONTENTION: i32 = 23;
const THREAD_CPU_TIME: i32 = 24;
const THREAD_ALLOCATION: i32 = 25;
const FLAG_COUNT: i32 = 104;
const SAFEPOINT_COUNT: i32 = 105;
const TIME_TO_SAFEPOINTS: i32 = 106;
const TIME_AT_SAFEPOINTS: i32 = 107;
const PROCESS_ID: i32 = 201;
const GC_EXTRA_COUNT: i32 = 401;

/// Both are always measured; the library only hides them while these are off.
static SHOWS_CPU_TIME: AtomicBool = AtomicBool::new(true);
static SHOWS_ALLOCATION: AtomicBool = AtomicBool::new(true);

/// -1 stands for one that is not kept.
pub(super) fn counter(thread: &mut JavaThread, subject: Option<Handle>, which: i32) -> JResult<i64> {
    let millis = |time: Duration| time.as_millis() as u64;
    let totals = heap().statistics();
    let value = match which {
        CLASSES_LOADED => loader::class_counts().loaded,
        CLASSES_UNLOADED => loader::class_counts().unloaded,
        THREADS_STARTED => thread_counts().started,
        THREADS_LIVE => thread_counts().live as u64,
        THREADS_PEAK => thread_counts().peak as u64,
        THREADS_DAEMON => thread_counts().daemons as u64,
        START_TIME => millis(vm().started_at.duration_since(UNIX_EPOCH).unwrap_or_default()),
        COMPILATION_TIME => millis(crate::serviceability::compilation_time()),
        UPTIME => millis(vm().started.elapsed()),
        COLLECTION_TIME | COLLECTION_COUNT => {
            let (count, time) = match Manager::of_bean(thread, subject)? {
                Manager::Young => (totals.young_count, totals.young_time),
                _ => (totals.full_count, totals.full_time),
            };
            if which == COLLECTION_COUNT { count } else { millis(time) }
        }
        FLAG_COUNT => Flag::ALL.len() as u64,
        SAFEPOINT_COUNT => totals.young_count + totals.full_count,
        TIME_TO_SAFEPOINTS => millis(HISTORY.lock().time_to_safepoint),
        TIME_AT_SAFEPOINTS => millis(totals.young_time + totals.full_time),
        PROCESS_ID => std::process::id().into(),
        GC_EXTRA_COUNT => super::history::extra_attributes().len() as u64,
        _ => return Ok(-1),
    };
    Ok(value as i64)
}

pub(super) fn switch(which: i32) -> bool {
    match which {
        VERBOSE_GC => logging::is_on_stdout(&["gc"]),
        VERBOSE_CLASS => logging::is_on_stdout(&["class", "load"]),
        THREAD_CONTENTION => contention::IS_MEASURED.load(Relaxed),
        THREAD_CPU_TIME => SHOWS_CPU_TIME.load(Relaxed),
        THREAD_ALLOCATION => SHOWS_ALLOCATION.load(Relaxed),
        _ => false,
    }
}

/// Returns what it was.
pub(super) fn set_switch(which: i32, on: bool) -> bool {
    let previous = switch(which);
    let level = if on { "info" } else { "off" };
    let select =
        |selectors: String| logging::select_on_stdout(&selectors).expect("these are valid selectors");
    match which {
        VERBOSE_GC => select(format!("gc={level}")),
        VERBOSE_CLASS => select(format!("class+load={level},class+unload={level}")),
        THREAD_CONTENTION => contention::IS_MEASURED.store(on, Relaxed),
        THREAD_CPU_TIME => SHOWS_CPU_TIME.store(on, Relaxed),
        THREAD_ALLOCATION => SHOWS_ALLOCATION.store(on, Relaxed),
        _ => {}
    }
    previous
}

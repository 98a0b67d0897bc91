//! What is remembered of past collections.

use std::ffi::CStr;
use std::time::Duration;

use parking_lot::Mutex;
use tenure_classfile::BasicType;
use tenure_heap::{Cause, Collector, GcEvent, Reclaimed, SpaceUsage};

use super::notifier;
use super::pools::{Manager, PerPool, Pool};
use crate::{heap, logging, vm};

const EMPTY: SpaceUsage = SpaceUsage { used: 0, committed: 0, max: 0 };

pub(super) static HISTORY: Mutex<History> = Mutex::new(History {
    latest: [None; Manager::ALL.len()],
    after_collection: [None; Pool::ALL.len()],
    peaks: [EMPTY; Pool::ALL.len()],
    metadata_before: None,
    first_capacities: None,
    time_to_safepoint: Duration::ZERO,
});

#[derive(Clone, Copy)]
pub(super) struct Collection {
    pub manager: Manager,
    pub cause: Cause,
    /// Counts this manager's collections from 1.
    pub number: u64,
    /// Since the VM started.
    pub start: Duration,
    pub end: Duration,
    pub before: PerPool<SpaceUsage>,
    pub after: PerPool<SpaceUsage>,
    pub workers: usize,
    /// Since the VM started.
    pub reclaimed: Reclaimed,
}

/// The attributes that a `GcInfo` has beyond the standard ones: name, type and description.
pub(super) fn extra_attributes() -> &'static [(&'static CStr, BasicType, &'static CStr)] {
    let all = &[
        (c"GcThreadCount", BasicType::Int, c"Number of GC threads"),
        (c"BytesFreedByCounting", BasicType::Long, c"Old bytes freed by reference counting so far"),
        (c"BytesFreedByTracing", BasicType::Long, c"Old bytes freed by concurrent traces so far"),
    ];
    if heap().config().collector == Collector::Regional { all } else { &all[..1] }
}

impl Collection {
    /// The types and values of [`extra_attributes`].
    pub fn extras(&self) -> impl ExactSizeIterator<Item = (BasicType, u64)> + use<> {
        let values = [self.workers as u64, self.reclaimed.by_counting, self.reclaimed.by_tracing];
        extra_attributes().iter().map(|&(_, kind, _)| kind).zip(values)
    }
}

pub(super) struct History {
    pub latest: [Option<Collection>; Manager::ALL.len()],
    pub after_collection: PerPool<Option<SpaceUsage>>,
    pub peaks: PerPool<SpaceUsage>,
    /// Set while the present collection unloads classes.
    metadata_before: Option<SpaceUsage>,
    /// As the first collection found them, before any resizing.
    pub first_capacities: Option<PerPool<usize>>,
    pub time_to_safepoint: Duration,
}

impl History {
    /// Takes note of a pool's usage, and returns its peak.
    pub fn observe(&mut self, pool: Pool, usage: SpaceUsage) -> SpaceUsage {
        let peak = &mut self.peaks[pool as usize];
        *peak = SpaceUsage {
            used: peak.used.max(usage.used),
            committed: peak.committed.max(usage.committed),
            ..usage
        };
        *peak
    }
}

/// Called in a pause, before metadata is freed.
pub fn before_unloading() {
    let usage = Pool::Metadata.usage_given(&Default::default());
    HISTORY.lock().metadata_before = Some(usage);
}

/// Called in the pause, after each collection: the log, the beans and the notifications all follow from it.
pub fn record_collection(event: &GcEvent) {
    let [mut before, after] =
        [event.before, event.after].map(|heap| Pool::ALL.map(|pool| pool.usage_given(&heap)));
    let (manager, metadata) = (Manager::of(event.kind), Pool::Metadata as usize);
    let start = event.start.saturating_duration_since(vm().started);

    let mut history = HISTORY.lock();
    before[metadata] = history.metadata_before.take().unwrap_or(after[metadata]);
    if event.kind.is_interim() {
        drop(history);
        return logging::log_collection(event, [before[metadata], after[metadata]]);
    }
    let number = history.latest[manager as usize].map_or(1, |latest| latest.number + 1);
    let (cause, workers, reclaimed) = (event.cause, event.workers, heap().statistics().reclaimed);
    let collection = Collection {
        manager,
        cause,
        number,
        start,
        end: start + event.pause,
        before,
        after,
        workers,
        reclaimed,
    };
    history.latest[manager as usize] = Some(collection);
    history.first_capacities.get_or_insert(before.map(|usage| usage.committed));
    for pool in Pool::ALL {
        history.observe(pool, before[pool as usize]);
    }
    for &pool in manager.pools() {
        history.after_collection[pool as usize] = Some(after[pool as usize]);
    }
    history.time_to_safepoint += event.time_to_safepoint;
    drop(history);

    notifier::collected(collection);
    crate::serviceability::record_collection(event);
    logging::log_collection(event, [before[metadata], after[metadata]]);
}

/// Bytes that all threads have ever allocated.
pub fn bytes_allocated() -> u64 {
    heap().statistics().freed + heap().usage().used() as u64
}

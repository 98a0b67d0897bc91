//! What a heap reports: one event per collection, and the usage of its spaces.

use std::time::{Duration, Instant};

/// What a pause collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GcKind {
    /// Eden and the occupied survivor.
    Young,
    /// Both generations.
    Full,
}

/// Why a collection ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An allocation did not fit.
    AllocationFailure,
    /// `Parallel` judged that the old generation could not take the next promotion.
    Ergonomics,
    /// The program asked.
    Explicit,
    /// Class metadata reached its high-water mark.
    MetadataThreshold,
    /// Class metadata reached its limit. Soft references are cleared.
    MetadataLastResort,
    /// A heap dump of live objects.
    HeapDump,
    /// A histogram of live objects.
    HeapInspection,
    /// A tool asked.
    DiagnosticCommand,
    /// The code cache is full.
    CodeCacheThreshold,
    /// [`Config::stress_interval`](crate::Config::stress_interval).
    Stress,
}

impl Cause {
    /// The cause as a GC log spells it.
    pub fn name(self) -> &'static str {
        match self {
            Cause::AllocationFailure => "Allocation Failure",
            Cause::Ergonomics => "Ergonomics",
            Cause::Explicit => "System.gc()",
            Cause::MetadataThreshold => "Metadata GC Threshold",
            Cause::MetadataLastResort => "Metadata GC Clear Soft References",
            Cause::HeapDump => "Heap Dump Initiated GC",
            Cause::HeapInspection => "Heap Inspection Initiated GC",
            Cause::DiagnosticCommand => "Diagnostic Command",
            Cause::CodeCacheThreshold => "CodeCache GC Threshold",
            Cause::Stress => "Stress",
        }
    }
}

/// One space's sizes, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpaceUsage {
    /// Taken by objects, live or not.
    pub used: usize,
    /// The present capacity.
    pub committed: usize,
    /// The most that the capacity can grow to.
    pub max: usize,
}

/// Every space's sizes. A large array counts in the space that its age puts it in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Where objects are born.
    pub eden: SpaceUsage,
    /// The occupied survivor.
    pub survivor: SpaceUsage,
    /// The old generation.
    pub old: SpaceUsage,
}

impl Usage {
    /// Bytes taken in all spaces.
    pub fn used(&self) -> usize {
        self.eden.used + self.survivor.used + self.old.used
    }

    /// The capacity of all spaces, without the empty survivor.
    pub fn committed(&self) -> usize {
        self.eden.committed + self.survivor.committed + self.old.committed
    }
}

/// A timed step of a pause.
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    /// The step's name, such as `Mark`.
    pub name: &'static str,
    /// How long it took.
    pub duration: Duration,
}

/// One collection.
#[derive(Clone, Debug)]
pub struct GcEvent {
    /// Counts collections from 0.
    pub id: u64,
    /// What was collected.
    pub kind: GcKind,
    /// Why.
    pub cause: Cause,
    /// When the program was asked to stop, or when the collection before it in the same pause ended.
    pub start: Instant,
    /// From `start` until the work was done. It includes `time_to_safepoint`.
    pub pause: Duration,
    /// How long the program's threads took to stop.
    pub time_to_safepoint: Duration,
    /// The spaces before.
    pub before: Usage,
    /// The spaces after.
    pub after: Usage,
    /// The steps, in order.
    pub phases: Vec<Phase>,
    /// How many threads worked.
    pub workers: usize,
    /// Bytes that a scavenge promoted.
    pub promoted: usize,
    /// Whether a scavenge ran out of old space. A full collection follows in the same pause.
    pub promotion_failed: bool,
    /// The age at which the next scavenge promotes.
    pub tenuring_threshold: u32,
    /// Bytes in the survivor, by age.
    pub ages: [usize; 16],
    /// How many soft, weak, final and phantom references became pending.
    pub references: [usize; 4],
    /// The new value of the soft-reference clock, in milliseconds.
    pub soft_clock: i64,
}

/// Totals since the heap started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// The number of young collections.
    pub young_count: u64,
    /// Their pauses, summed.
    pub young_time: Duration,
    /// The number of full collections.
    pub full_count: u64,
    /// Their pauses, summed.
    pub full_time: Duration,
    /// When the last full collection ended.
    pub last_full: Option<Instant>,
    /// Why the collection that is running began, if there is one.
    pub collecting: Option<Cause>,
}

impl Statistics {
    /// Counts a collection and returns its id.
    pub(crate) fn record(&mut self, kind: GcKind, pause: Duration, end: Instant) -> u64 {
        let id = self.young_count + self.full_count;
        self.collecting = None;
        if kind == GcKind::Young {
            self.young_count += 1;
            self.young_time += pause;
        } else {
            self.full_count += 1;
            self.full_time += pause;
            self.last_full = Some(end);
        }
        id
    }
}

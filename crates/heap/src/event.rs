//! What a heap reports: one event per collection, and the usage of its spaces.

use std::time::{Duration, Instant};

/// What a pause collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GcKind {
    /// Eden and the occupied survivor.
    Young,
    /// Both generations.
    Full,
    /// At most eden: the pause begins a concurrent cycle. Asking for it is asking for `Full`.
    InitialMark,
    /// The old generation: the pause ends a concurrent cycle's marking. Asking for it is asking for `Full`.
    Remark,
    /// Eden, so that a regional trace learns what the program has changed. Asking for it is asking for `Full`.
    Preclean,
    /// Eden: the pause ends a regional trace, whose dead are freed beside the program. Asking for it is asking
    /// for `Full`.
    FinalMark,
    /// Nothing: the pause ends a regional cycle, and resizes the heap. Asking for it is asking for `Full`.
    Cleanup,
}

impl GcKind {
    /// Whether the pause is a step of a cycle that counts as a collection only at a later one.
    pub fn is_interim(self) -> bool {
        matches!(self, GcKind::InitialMark | GcKind::Preclean | GcKind::FinalMark)
    }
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
    /// [`Config::stress_interval`](crate::Config::stress_interval).
    Stress,
    /// The old generation is full enough for a concurrent cycle.
    Occupancy,
    /// A concurrent cycle's remark needs eden empty.
    Remark,
    /// The old generation ran out of room during a concurrent cycle.
    ConcurrentModeFailure,
    /// A scavenge found no room in an old generation that is collected concurrently.
    PromotionFailed,
    /// Counting references has left enough behind to call for a trace.
    Trace,
    /// The barrier has logged as many fields as one pause should read.
    FieldLog,
    /// The heap has been idle for [`CycleConfig::idle_delay`](crate::CycleConfig::idle_delay).
    Idle,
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
            Cause::Stress => "Stress",
            Cause::Occupancy => "CMS Initial Mark",
            Cause::Remark => "CMS Final Remark",
            Cause::ConcurrentModeFailure => "Concurrent Mode Failure",
            Cause::PromotionFailed => "Promotion Failed",
            Cause::Trace => "Concurrent Trace",
            Cause::FieldLog => "Field Log",
            Cause::Idle => "Idle",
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

/// What the regional collector has done to the old generation, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reclaimed {
    /// Freed when their count fell to zero.
    pub by_counting: u64,
    /// Freed because a concurrent trace did not reach them.
    pub by_tracing: u64,
    /// Moved out of sparse regions.
    pub evacuated: u64,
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
    /// What the regional collector did since the event before this one.
    pub reclaimed: Reclaimed,
}

/// Why a concurrent cycle starts.
#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    /// The rule that applied.
    pub reason: &'static str,
    /// The share of the old generation's capacity that is used.
    pub occupancy: f64,
    /// The share above which a cycle always starts.
    pub threshold: f64,
    /// When the old generation is expected to be full.
    pub seconds_to_full: f64,
    /// How long a cycle is expected to take; 0 before the first.
    pub cycle_seconds: f64,
}

/// What a concurrent cycle reports between its pauses.
#[derive(Clone, Copy, Debug)]
pub enum CycleNotice {
    /// A cycle was asked for.
    Triggered(Trigger),
    /// A concurrent phase ended.
    Phase {
        /// The id of the cycle's initial mark.
        id: u64,
        /// `Mark`, `Preclean`, `Sweep` or `Reset`; or `Scan`, the search for references into sparse regions.
        name: &'static str,
        /// How long it took, with the pauses that interrupted it.
        duration: Duration,
    },
    /// How fragmented the sweep found the old generation.
    Swept {
        /// The id of the cycle's initial mark.
        id: u64,
        /// The free bytes between its objects.
        in_holes: usize,
        /// The part of those that shares its 512-byte block with an object.
        scattered: usize,
    },
}

/// Totals since the heap started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// The number of young collections.
    pub young_count: u64,
    /// Their pauses, summed.
    pub young_time: Duration,
    /// The number of full collections and of concurrent cycles that were not abandoned.
    pub full_count: u64,
    /// Their pauses, summed.
    pub full_time: Duration,
    /// When the last full collection ended.
    pub last_full: Option<Instant>,
    /// Why the collection that is running began, if there is one.
    pub collecting: Option<Cause>,
    /// The number of events.
    pub pauses: u64,
    /// When the latest young pause began and ended, and the latest of any other kind.
    pub last_pauses: [Option<(Instant, Instant)>; 2],
    /// Bytes that collections have freed.
    pub freed: u64,
    /// Bytes that scavenges have promoted.
    pub promoted: u64,
    /// What the regional collector has done.
    pub reclaimed: Reclaimed,
    /// The part of that which events have told of.
    reported: Reclaimed,
}

impl Statistics {
    pub(crate) fn add_reclaimed(&mut self, more: Reclaimed) {
        self.freed += more.by_counting + more.by_tracing;
        self.reclaimed.by_counting += more.by_counting;
        self.reclaimed.by_tracing += more.by_tracing;
        self.reclaimed.evacuated += more.evacuated;
    }

    pub(crate) fn take_unreported(&mut self) -> Reclaimed {
        let (now, then) = (self.reclaimed, std::mem::replace(&mut self.reported, self.reclaimed));
        Reclaimed {
            by_counting: now.by_counting - then.by_counting,
            by_tracing: now.by_tracing - then.by_tracing,
            evacuated: now.evacuated - then.evacuated,
        }
    }

    pub(crate) fn record(&mut self, event: &GcEvent) {
        let &GcEvent { kind, start, pause, .. } = event;
        let end = start + pause;
        self.last_pauses[usize::from(kind != GcKind::Young)] = Some((start, end));
        self.freed += event.before.used().saturating_sub(event.after.used()) as u64;
        self.promoted += event.promoted as u64;
        self.collecting = None;
        self.pauses += 1;
        if kind == GcKind::Young {
            self.young_count += 1;
            self.young_time += pause;
        } else if kind.is_interim() {
            self.full_time += pause;
        } else {
            self.full_count += 1;
            self.full_time += pause;
            self.last_full = Some(end);
        }
    }
}

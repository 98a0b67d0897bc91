//! What an embedder can choose about a heap.

use std::time::Duration;

/// Which algorithms collect the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collector {
    /// One thread scavenges the young generation and compacts the old.
    Serial,
    /// Several threads do both, and the spaces adapt their sizes.
    Parallel,
    /// Several threads scavenge, one compacts, and sizes follow the same rules as `Serial`.
    ParNew,
    /// Several threads scavenge, and the old generation is marked and swept while the program runs.
    /// If that falls behind, several compact.
    ConcurrentMarkSweep,
    /// Keeps to a pause goal. Several threads promote all that survives eden. Beside the program, counting
    /// references frees old objects, and a trace frees cycles. Pauses evacuate a few sparse regions at a time.
    Regional,
}

/// When and how a concurrent collector runs a cycle.
#[derive(Clone, Debug)]
pub struct CycleConfig {
    /// The old generation's occupancy, in percent, above which one starts (`CMSInitiatingOccupancyFraction`).
    pub initiating_occupancy: Option<u32>,
    /// Otherwise `ConcurrentMarkSweep` starts one when this percentage of the minimum free share is used
    /// (`CMSTriggerRatio`), and `Regional` when half of what the last one left free is.
    pub trigger_ratio: u32,
    /// Whether to ignore predictions of when the old generation fills (`UseCMSInitiatingOccupancyOnly`).
    pub occupancy_only: bool,
    /// Whether an explicit collection is a cycle, which the caller waits for. Unset, it is for `Regional`
    /// (`ExplicitGCInvokesConcurrent`).
    pub serves_explicit: Option<bool>,
    /// Whether domains can die in a cycle (`CMSClassUnloadingEnabled`).
    pub unload_domains: bool,
    /// Whether eden is emptied for the remark. If not, the remark traces it (`CMSScavengeBeforeRemark`).
    pub scavenge_before_remark: bool,
    /// The threads that mark beside the program, at most [`Config::threads`]. Unset, a quarter of those
    /// (`ConcGCThreads`).
    pub threads: Option<usize>,
    /// After this long without a pause, `Regional` collects and gives free memory back (`IdleGCMillis`).
    pub idle_delay: Option<Duration>,
}

impl Default for CycleConfig {
    fn default() -> Self {
        CycleConfig {
            initiating_occupancy: None,
            trigger_ratio: 80,
            occupancy_only: false,
            serves_explicit: None,
            unload_domains: true,
            scavenge_before_remark: true,
            threads: None,
            idle_delay: Some(Duration::from_secs(10)),
        }
    }
}

/// A heap's sizes, collector and checks. Sizes are in bytes. Start from [`Config::default`].
#[derive(Clone, Debug)]
pub struct Config {
    /// The collector.
    pub collector: Collector,
    /// Threads that work in a pause, the one that asked for it included (`ParallelGCThreads`).
    pub threads: usize,
    /// Whether `Parallel` also compacts with several threads (`UseParallelOldGC`).
    pub parallel_old: bool,
    /// The capacity at the start, and the least that the heap shrinks to (`-Xms`).
    pub initial_size: usize,
    /// The most that the heap grows to (`-Xmx`); at most [`Config::MAX_HEAP_SIZE`].
    pub max_size: usize,
    /// The young generation's capacity at the start (`NewSize`); by default `new_ratio` decides.
    pub initial_young_size: Option<usize>,
    /// The young generation's limit (`MaxNewSize`); by default `new_ratio` decides.
    pub max_young_size: Option<usize>,
    /// Old size over young size (`NewRatio`). Unset, it is 2, and adaptive sizing may move the boundary.
    pub new_ratio: Option<u32>,
    /// Eden's size over one survivor's (`SurvivorRatio`). Unset, it is 8, or 6 for `Parallel`.
    pub survivor_ratio: Option<u32>,
    /// The most scavenges that an object survives before promotion, 0 to 15. `Regional` ignores it
    /// (`MaxTenuringThreshold`).
    pub max_tenuring_threshold: u32,
    /// The share of a survivor, in percent, above which objects are promoted sooner (`TargetSurvivorRatio`).
    pub target_survivor_ratio: u32,
    /// Objects of at least this size start old; 0 is off. `Parallel` and `Regional` ignore it
    /// (`PretenureSizeThreshold`).
    pub pretenure_size_threshold: usize,
    /// Old grows to keep this percentage free (`MinHeapFreeRatio`). Unset, it is 40, or 0 if adaptive.
    pub min_free_ratio: Option<u32>,
    /// Old shrinks to keep at most this percentage free (`MaxHeapFreeRatio`). Unset, 70, or 100 if adaptive.
    pub max_free_ratio: Option<u32>,
    /// Whether `Parallel` adapts its sizes and tenuring threshold (`UseAdaptiveSizePolicy`).
    pub adaptive_sizing: bool,
    /// Adaptive sizing aims to spend 1/(1 + this) of the time collecting (`GCTimeRatio`).
    pub gc_time_ratio: u32,
    /// The goal for pauses, by which eden is sized. Unset, it is 10 ms for `Regional` and 32 ms for
    /// `ConcurrentMarkSweep` (`MaxGCPauseMillis`).
    pub max_pause: Option<Duration>,
    /// Whether `Parallel` and `ConcurrentMarkSweep` fail an allocation rather than collect almost all the time
    /// (`UseGCOverheadLimit`).
    pub overhead_limit: bool,
    /// The percentage of time in collections that counts as almost all (`GCTimeLimit`).
    pub gc_time_limit: u32,
    /// The percentage of free heap below which the overhead limit applies (`GCHeapFreeLimit`).
    pub gc_heap_free_limit: u32,
    /// When concurrent cycles run.
    pub cycles: CycleConfig,
    /// How long an unread soft referent stays, per free megabyte (`SoftRefLRUPolicyMSPerMB`).
    pub soft_ref_ms_per_mb: u64,
    /// Whether domains can die (off with `-Xnoclassgc`).
    pub unload_domains: bool,
    /// Whether to ask for transparent huge pages beyond each space's first megabytes.
    pub huge_pages: bool,
    /// Whether to touch the initial capacity at the start (`AlwaysPreTouch`).
    pub pre_touch: bool,
    /// Whether the heap must lie in the low 32 GiB, so that an address is `reference << 3`.
    pub zero_base: bool,
    /// Whether to check the heap before each collection (`VerifyBeforeGC`).
    pub verify_before: bool,
    /// Whether to check the heap after each collection (`VerifyAfterGC`).
    pub verify_after: bool,
    /// Collect at every Nth safepoint and poison what is left behind; 0 is off (`StressGCInterval`).
    pub stress_interval: u64,
    /// Make promotion fail in every Nth scavenge; 0 is off (`PromotionFailureALotInterval`).
    pub promotion_failure_interval: u64,
}

impl Config {
    /// The smallest `max_size`.
    pub const MIN_HEAP_SIZE: usize = 2 << 20;
    /// The largest `max_size`: 32-bit references span 32 GiB.
    pub const MAX_HEAP_SIZE: usize = 31 << 30;

    /// The pause that a concurrent collector sizes its work for.
    pub(crate) fn pause_goal(&self) -> Duration {
        let usual = Duration::from_millis(if self.collector == Collector::Regional { 10 } else { 32 });
        self.max_pause.unwrap_or(usual)
    }

    /// The default number of collector threads: every CPU up to eight, and five eighths of the rest.
    pub fn threads_for(cpus: usize) -> usize {
        cpus.clamp(1, 8) + cpus.saturating_sub(8) * 5 / 8
    }
}

impl Default for Config {
    /// A serial heap that starts at 16 MiB and may grow to 1 GiB.
    fn default() -> Self {
        Config {
            collector: Collector::Serial,
            threads: 1,
            parallel_old: true,
            initial_size: 16 << 20,
            max_size: 1 << 30,
            initial_young_size: None,
            max_young_size: None,
            new_ratio: None,
            survivor_ratio: None,
            max_tenuring_threshold: 15,
            target_survivor_ratio: 50,
            pretenure_size_threshold: 0,
            min_free_ratio: None,
            max_free_ratio: None,
            adaptive_sizing: true,
            gc_time_ratio: 99,
            max_pause: None,
            overhead_limit: true,
            gc_time_limit: 98,
            gc_heap_free_limit: 2,
            cycles: CycleConfig::default(),
            soft_ref_ms_per_mb: 1000,
            unload_domains: true,
            huge_pages: true,
            pre_touch: false,
            zero_base: false,
            verify_before: false,
            verify_after: false,
            stress_interval: 0,
            promotion_failure_interval: 0,
        }
    }
}

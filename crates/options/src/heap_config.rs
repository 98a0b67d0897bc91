//! The heap's configuration, from the flags.

use std::time::Duration;

use tenure_heap::{Collector, Config, CycleConfig};

use crate::{Flag, Flags};

impl Flags {
    pub fn collector(&self) -> Collector {
        match (self.use_parallel_gc, self.use_par_new_gc) {
            _ if self.use_regional_gc => Collector::Regional,
            _ if self.use_conc_mark_sweep_gc => Collector::ConcurrentMarkSweep,
            (true, _) => Collector::Parallel,
            (_, true) => Collector::ParNew,
            _ => Collector::Serial,
        }
    }

    /// The percentage of class metadata's high-water mark above which a concurrent cycle starts.
    pub fn metadata_trigger_percent(&self) -> usize {
        let by_ratio = self.is_explicit(Flag::CMSTriggerPermRatio) || self.is_explicit(Flag::MaxPermSize);
        let free = self.min_heap_free_ratio as usize;
        match usize::try_from(self.cms_initiating_perm_occupancy_fraction) {
            Ok(percent) => percent.min(100),
            Err(_) if by_ratio => 100 - free + self.cms_trigger_perm_ratio as usize * free / 100,
            Err(_) => 100,
        }
    }

    /// A heap for the JVM. What the user left unsaid is left to the heap.
    pub fn heap_config(&self) -> Config {
        let given = |flag, value| self.is_explicit(flag).then_some(value);
        let nonzero = |size| Some(size).filter(|size| *size != 0);
        let millis = |count: u32| (count != 0).then(|| Duration::from_millis(count.into()));
        let ratios_given =
            self.is_explicit(Flag::MinHeapFreeRatio) || self.is_explicit(Flag::MaxHeapFreeRatio);
        Config {
            collector: self.collector(),
            threads: self.parallel_gc_threads as usize,
            parallel_old: self.use_parallel_old_gc,
            initial_size: self.initial_heap_size,
            max_size: self.max_heap_size,
            initial_young_size: nonzero(self.new_size),
            max_young_size: nonzero(self.max_new_size),
            new_ratio: given(Flag::NewRatio, self.new_ratio),
            survivor_ratio: given(Flag::SurvivorRatio, self.survivor_ratio),
            max_tenuring_threshold: self.max_tenuring_threshold.min(15),
            target_survivor_ratio: self.target_survivor_ratio,
            pretenure_size_threshold: self.pretenure_size_threshold,
            min_free_ratio: ratios_given.then_some(self.min_heap_free_ratio),
            max_free_ratio: ratios_given.then_some(self.max_heap_free_ratio),
            adaptive_sizing: self.use_adaptive_size_policy,
            gc_time_ratio: self.gc_time_ratio,
            max_pause: millis(self.max_gc_pause_millis),
            overhead_limit: self.use_gc_overhead_limit,
            gc_time_limit: self.gc_time_limit,
            gc_heap_free_limit: self.gc_heap_free_limit,
            cycles: CycleConfig {
                initiating_occupancy: self.cms_initiating_occupancy_fraction.try_into().ok(),
                trigger_ratio: self.cms_trigger_ratio,
                occupancy_only: self.use_cms_initiating_occupancy_only,
                serves_explicit: Some(self.explicit_gc_invokes_concurrent),
                unload_domains: self.cms_class_unloading_enabled,
                scavenge_before_remark: self.cms_scavenge_before_remark,
                threads: nonzero(self.conc_gc_threads as usize),
                idle_delay: millis(self.idle_gc_millis),
            },
            soft_ref_ms_per_mb: self.soft_ref_lru_policy_ms_per_mb.into(),
            unload_domains: self.class_unloading,
            huge_pages: self.use_transparent_huge_pages,
            pre_touch: self.always_pre_touch,
            zero_base: true,
            verify_before: self.verify_before_gc,
            verify_after: self.verify_after_gc,
            stress_interval: self.stress_gc_interval.into(),
            promotion_failure_interval: self.promotion_failure_a_lot_interval.into(),
        }
    }
}

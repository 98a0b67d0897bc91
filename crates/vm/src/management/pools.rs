//! The memory pools and their managers, under HotSpot's names.

use tenure_heap::{Collector, GcKind, SpaceUsage, Usage};

use crate::{code, compiler, heap, metaspace, vm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Code,
    Metadata,
    Old,
    Eden,
    Survivor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Code,
    Metadata,
    Young,
    Full,
}

/// One value for each pool, in the order of [`Pool::ALL`].
pub(super) type PerPool<T> = [T; Pool::ALL.len()];

impl Pool {
    pub const ALL: [Pool; 5] = [Pool::Code, Pool::Metadata, Pool::Old, Pool::Eden, Pool::Survivor];

    pub fn name(self) -> &'static str {
        let [old, eden, survivor] = match heap().config().collector {
            Collector::Serial => ["Tenured Gen", "Eden Space", "Survivor Space"],
            Collector::Parallel => ["PS Old Gen", "PS Eden Space", "PS Survivor Space"],
            Collector::ConcurrentMarkSweep => ["CMS Old Gen", "Par Eden Space", "Par Survivor Space"],
            Collector::ParNew => ["Tenured Gen", "Par Eden Space", "Par Survivor Space"],
            Collector::Regional => ["Regional Old Gen", "Regional Eden Space", "Regional Survivor Space"],
        };
        ["CodeCache", "Metaspace", old, eden, survivor][self as usize]
    }

    pub fn is_heap(self) -> bool {
        !matches!(self, Pool::Code | Pool::Metadata)
    }

    /// The young spaces fill and empty all the time, so only their usage after a collection means much.
    pub fn has_usage_threshold(self) -> bool {
        !matches!(self, Pool::Eden | Pool::Survivor)
    }

    pub fn usage(self) -> SpaceUsage {
        self.usage_given(&heap().usage())
    }

    pub fn usage_given(self, heap: &Usage) -> SpaceUsage {
        let flags = &vm().launch.flags;
        match self {
            Pool::Code => {
                let used = code::usage() + compiler::get().map_or(0, |compiler| compiler.code_cache_usage());
                SpaceUsage { used, committed: used, max: flags.reserved_code_cache_size }
            }
            Pool::Metadata => {
                let usage = metaspace::usage();
                SpaceUsage { used: usage.used, committed: usage.committed, max: flags.max_metaspace_size }
            }
            Pool::Old => heap.old,
            Pool::Eden => heap.eden,
            Pool::Survivor => heap.survivor,
        }
    }
}

impl Manager {
    pub const ALL: [Manager; 4] = [Manager::Code, Manager::Metadata, Manager::Young, Manager::Full];

    pub fn of(kind: GcKind) -> Manager {
        if kind == GcKind::Young { Manager::Young } else { Manager::Full }
    }

    pub fn name(self) -> &'static str {
        let [young, full] = match heap().config().collector {
            Collector::Serial => ["Copy", "MarkSweepCompact"],
            Collector::Parallel => ["PS Scavenge", "PS MarkSweep"],
            Collector::ConcurrentMarkSweep => ["ParNew", "ConcurrentMarkSweep"],
            Collector::ParNew => ["ParNew", "MarkSweepCompact"],
            Collector::Regional => ["Regional Young Generation", "Regional Old Generation"],
        };
        ["CodeCacheManager", "Metaspace Manager", young, full][self as usize]
    }

    pub fn is_collector(self) -> bool {
        matches!(self, Manager::Young | Manager::Full)
    }

    pub fn pools(self) -> &'static [Pool] {
        match self {
            Manager::Code => &[Pool::Code],
            Manager::Metadata => &[Pool::Metadata],
            Manager::Young => &[Pool::Eden, Pool::Survivor],
            Manager::Full => &[Pool::Eden, Pool::Survivor, Pool::Old],
        }
    }
}

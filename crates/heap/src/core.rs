//! Everything that the handles to one heap share.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Instant;

use parking_lot::Mutex;

use crate::collect::cycles::Cycles;
use crate::collect::full::tables::FullTables;
use crate::collect::mark_sweep::MarkSweep;
use crate::collect::regional::Regional;
use crate::collect::workers::Workers;
use crate::config::Config;
use crate::error::ConfigError;
use crate::event::Statistics;
use crate::mutator::safepoint::Safepoints;
use crate::object::WORD;
use crate::raw::Embedder;
use crate::roots::domains::Domains;
use crate::roots::slots::SlotTable;
use crate::sizing::Policy;
use crate::sizing::geometry::Geometry;
use crate::sizing::pacing::Pacing;
use crate::sizing::pager::Pager;
use crate::space::Memory;
use crate::sys::mapping::{address_space_limit, populate};

/// No lock here is held across a safepoint or a call to the embedder.
pub struct Core {
    /// Comes first, so that it is dropped before the memory that it writes.
    pub pager: Pager,
    pub pacing: Pacing,
    pub memory: Memory,
    pub config: Config,
    pub embedder: Arc<dyn Embedder>,
    pub slots: SlotTable,
    pub domains: Mutex<Domains>,
    pub safepoints: Safepoints,
    pub workers: Workers,
    pub cycles: Cycles,
    pub mark_sweep: MarkSweep,
    pub regional: Regional,
    pub full_tables: FullTables,
    /// For each bump space: how many of its words have their side tables populated.
    pub prepared_tables: Mutex<[usize; 4]>,
    pub policy: Mutex<Policy>,
    pub statistics: Mutex<Statistics>,
    /// Keeps mutators out of the old space, and of eden past its capacity, while free pages are given back.
    pub release_lock: Mutex<()>,
    /// Until then, an explicit collection waits for the threads that the last one stopped.
    pub courtesy_until: Mutex<Option<Instant>>,
    /// Counted only under stress.
    pub safepoints_passed: AtomicU64,
    pub soft_clock: AtomicI64,
    pub started: Instant,
}

impl Core {
    pub fn new(config: Config, embedder: Arc<dyn Embedder>) -> Result<Core, ConfigError> {
        let limit = address_space_limit();
        let candidates = Geometry::candidates(&config, limit)?;
        let cycles = Cycles::default();
        let reserved = candidates.iter().find_map(|geometry| {
            let memory = Memory::reserve(&config, geometry, cycles.waker())?;
            let full_tables = FullTables::new(memory.end())?;
            Some((geometry, memory, full_tables, SlotTable::new(geometry.slots)?))
        });
        let Some((geometry, memory, full_tables, slots)) = reserved else {
            let bytes = candidates.last().map_or(config.max_size, |geometry| geometry.span() * WORD);
            return Err(ConfigError::Reserve { bytes, limit });
        };
        let config = geometry.complete(config);
        let policy = Policy::new(&config, geometry.clone(), &memory);
        if config.pre_touch {
            for space in memory.bump_spaces() {
                populate(memory.addresses(space.start..space.start + space.capacity()));
            }
        }
        Ok(Core {
            pager: Pager::default(),
            pacing: Pacing::default(),
            prepared_tables: Mutex::default(),
            memory,
            embedder,
            slots,
            domains: Mutex::default(),
            safepoints: Safepoints::new(config.stress_interval != 0),
            workers: Workers::new(config.threads - 1),
            cycles,
            mark_sweep: MarkSweep::default(),
            regional: Regional::default(),
            full_tables,
            policy: Mutex::new(policy),
            statistics: Mutex::default(),
            release_lock: Mutex::default(),
            courtesy_until: Mutex::default(),
            safepoints_passed: AtomicU64::new(0),
            soft_clock: AtomicI64::new(0),
            started: Instant::now(),
            config,
        })
    }
}

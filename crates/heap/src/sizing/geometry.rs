//! Turns a configuration into the bounds of each space, in words.

use crate::config::{Collector, Config, CycleConfig};
use crate::error::ConfigError;
use crate::object::WORD;
use crate::object::header::MAX_AGE;
use crate::object::layout::Shape;

/// The words that a 32-bit reference can reach.
pub const ADDRESSABLE_WORDS: usize = 1 << 32;
/// Capacities are multiples of this.
pub const GRAIN: usize = (64 << 10) / WORD;
pub const MIN_YOUNG: usize = 4 * GRAIN;
/// Leaves room for the gap before the heap and for rounding each space up to huge pages.
const MAX_SPAN: usize = ADDRESSABLE_WORDS - (64 << 20) / WORD;
/// What one thread scavenges in a millisecond if all of it lives.
const SCAVENGED_PER_MS: usize = (1 << 20) / WORD / 2;
/// The logged fields that one thread reads in its share of a millisecond's pause.
const LOGGED_PER_MS: usize = 10_000;
const MAX_SLOTS: usize = 1 << 26;

pub fn round_down(words: usize) -> usize {
    words / GRAIN * GRAIN
}

/// Who decides the spaces' sizes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freedom {
    /// The ratios do.
    Fixed,
    /// The policy does, within each generation's bounds.
    WithinGenerations,
    /// The policy does, and the generations share the maximum size as they need.
    Whole,
}

#[derive(Clone)]
pub struct Geometry {
    pub freedom: Freedom,
    pub initial_size: usize,
    pub max_size: usize,
    pub initial_young: usize,
    /// The least that a pause goal shrinks the young generation to.
    pub min_young: usize,
    /// The young generation's limit by the ratios; with [`Freedom::Whole`] it may pass it.
    pub max_young: usize,
    pub new_ratio: usize,
    pub survivor_ratio: usize,
    pub max_eden: usize,
    pub max_survivor: usize,
    pub max_old: usize,
    /// The addresses for large arrays.
    pub large: usize,
    pub shapes: usize,
    pub slots: usize,
    pub field_log_budget: usize,
}

impl Geometry {
    /// The geometries worth trying, from the one that needs the most addresses to the one that needs fewest.
    pub fn candidates(config: &Config, address_limit: Option<usize>) -> Result<Vec<Geometry>, ConfigError> {
        validate(config).map_err(ConfigError::Invalid)?;
        let tight = Geometry::by_ratios(config, address_limit);
        let size = tight.max_size;
        let mut roomy = Vec::new();
        if config.collector == Collector::Parallel && config.adaptive_sizing {
            let sized =
                config.new_ratio.is_some() || config.initial_young_size.or(config.max_young_size).is_some();
            if !sized {
                let (max_eden, max_survivor) = (round_down(size / 4 * 3), round_down(size / 4));
                let max_old = size - round_down(size / 16).max(MIN_YOUNG);
                roomy.push(Geometry {
                    freedom: Freedom::Whole,
                    max_eden,
                    max_survivor,
                    max_old,
                    ..tight.clone()
                });
            }
            let (max_eden, max_survivor) = (tight.max_young - 2 * GRAIN, round_down(tight.max_young / 3));
            roomy.push(Geometry {
                freedom: Freedom::WithinGenerations,
                max_eden,
                max_survivor,
                ..tight.clone()
            });
        }
        roomy.push(tight.clone());

        // Under a limit, the rest of the process needs most of the addresses.
        let budget = address_limit.map_or(MAX_SPAN, |bytes| MAX_SPAN.min(bytes / WORD / 3));
        let with_large = |geometry: Geometry| {
            let large = budget.checked_sub(geometry.span())?.min(2 * size);
            (large >= size || geometry.freedom == Freedom::Fixed).then_some(Geometry { large, ..geometry })
        };
        Ok(roomy.into_iter().filter_map(with_large).chain([tight]).collect())
    }

    fn by_ratios(config: &Config, address_limit: Option<usize>) -> Geometry {
        let words = |bytes: usize| bytes.min(Config::MAX_HEAP_SIZE).div_ceil(WORD).next_multiple_of(GRAIN);
        let max_size = words(config.max_size);
        let new_ratio = config.new_ratio.unwrap_or(2) as usize;
        let survivor_ratio =
            config.survivor_ratio.unwrap_or(if config.collector == Collector::Parallel { 6 } else { 8 })
                as usize;
        let is_regional = config.collector == Collector::Regional;
        let thread_ms = config.threads * config.pause_goal().as_millis().clamp(1, 1 << 20) as usize;
        let cap = match config.collector {
            // Survival can jump to the whole of eden at any time, and that pause should still be near the goal.
            Collector::Regional => 2 * thread_ms * SCAVENGED_PER_MS,
            Collector::ConcurrentMarkSweep if config.new_ratio.is_none() => thread_ms * SCAVENGED_PER_MS,
            _ => usize::MAX,
        };
        let by_ratio = |size: usize| round_down(size / (new_ratio + 1)).min(cap);
        let asked_young = config.initial_young_size.map(words);
        // However large the young generation is asked to be, the old one stays usable.
        let min_old = round_down(max_size / 16).max(MIN_YOUNG);
        let max_young = config.max_young_size.map_or(by_ratio(max_size), words).max(asked_young.unwrap_or(0));
        let max_young = max_young.clamp(MIN_YOUNG, max_size - min_old);
        let initial_size = words(config.initial_size);
        let initial_young = asked_young.unwrap_or(by_ratio(initial_size)).clamp(MIN_YOUNG, max_young);
        let max_survivor = if is_regional { GRAIN } else { survivor_of(max_young, survivor_ratio) };
        let table = |most: usize, bytes_each: usize| {
            address_limit
                .map_or(most, |limit| (limit / 64 / bytes_each).next_power_of_two().clamp(1 << 16, most))
        };
        Geometry {
            freedom: Freedom::Fixed,
            initial_size: initial_size.max(initial_young + MIN_YOUNG).min(max_size),
            max_size,
            initial_young,
            min_young: asked_young.unwrap_or(round_down(max_young / 16)).clamp(MIN_YOUNG, max_young),
            max_young,
            new_ratio,
            survivor_ratio,
            max_eden: max_young - 2 * max_survivor,
            max_survivor,
            max_old: max_size - max_young,
            large: 0,
            shapes: table(Shape::LIMIT as usize, 32),
            slots: table(MAX_SLOTS, 8),
            field_log_budget: (thread_ms * LOGGED_PER_MS).min(max_size / 16),
        }
    }

    /// One survivor's share of a young generation.
    pub fn survivor_of(&self, young: usize) -> usize {
        survivor_of(young, self.survivor_ratio).min(self.max_survivor)
    }

    /// The addresses of the old space, the large arrays, eden and each survivor.
    pub fn ranges(&self) -> [usize; 4] {
        [self.max_old, self.large, self.max_eden, self.max_survivor]
    }

    pub fn span(&self) -> usize {
        self.max_old + self.large + self.max_eden + 2 * self.max_survivor
    }

    /// Fills in what a configuration left unset.
    pub fn complete(&self, config: Config) -> Config {
        let (min_free, max_free) = if self.freedom == Freedom::Fixed { (40, 70) } else { (0, 100) };
        let min_free = config.min_free_ratio.unwrap_or(config.max_free_ratio.unwrap_or(100).min(min_free));
        let threads = if config.collector == Collector::Serial { 1 } else { config.threads };
        let markers = config.cycles.threads.unwrap_or(threads.div_ceil(4)).clamp(1, threads);
        let is_regional = config.collector == Collector::Regional;
        let serves_explicit = config.cycles.serves_explicit.or(Some(is_regional));
        Config {
            threads,
            cycles: CycleConfig { threads: Some(markers), serves_explicit, ..config.cycles },
            max_tenuring_threshold: if is_regional { 0 } else { config.max_tenuring_threshold },
            pretenure_size_threshold: if is_regional { 0 } else { config.pretenure_size_threshold },
            initial_size: self.initial_size * WORD,
            max_size: self.max_size * WORD,
            initial_young_size: Some(self.initial_young * WORD),
            max_young_size: Some(self.max_young * WORD),
            new_ratio: Some(self.new_ratio as u32),
            survivor_ratio: Some(self.survivor_ratio as u32),
            min_free_ratio: Some(min_free),
            max_free_ratio: Some(config.max_free_ratio.unwrap_or(max_free.max(min_free))),
            ..config
        }
    }
}

fn survivor_of(young: usize, ratio: usize) -> usize {
    round_down(young / (ratio + 2)).max(GRAIN)
}

fn validate(config: &Config) -> Result<(), String> {
    let Config { initial_size, max_size, .. } = *config;
    if !(Config::MIN_HEAP_SIZE..=Config::MAX_HEAP_SIZE).contains(&max_size) {
        let (least, most) = (Config::MIN_HEAP_SIZE >> 20, Config::MAX_HEAP_SIZE >> 30);
        return Err(format!(
            "the maximum heap size is {max_size} bytes, but must be from {least} MB to {most} GB"
        ));
    }
    if initial_size > max_size {
        return Err(format!(
            "the initial heap size, {initial_size} bytes, is above the maximum, {max_size} bytes"
        ));
    }
    let at_least_one = 1..=u32::MAX as usize;
    let max_free = config.max_free_ratio.unwrap_or(100) as usize;
    let settings = [
        ("the number of collector threads", config.threads, 1..=1024),
        ("the ratio of old to young", config.new_ratio.unwrap_or(1) as usize, at_least_one.clone()),
        ("the ratio of eden to a survivor", config.survivor_ratio.unwrap_or(1) as usize, at_least_one),
        ("the tenuring threshold", config.max_tenuring_threshold as usize, 0..=MAX_AGE as usize),
        ("the target survivor ratio", config.target_survivor_ratio as usize, 0..=100),
        ("the maximum free ratio", max_free, 0..=100),
        ("the minimum free ratio", config.min_free_ratio.unwrap_or(0) as usize, 0..=max_free),
        ("the initiating occupancy", config.cycles.initiating_occupancy.unwrap_or(0) as usize, 0..=100),
        ("the trigger ratio", config.cycles.trigger_ratio as usize, 0..=100),
        ("the collection time limit", config.gc_time_limit as usize, 0..=100),
        ("the free heap limit", config.gc_heap_free_limit as usize, 0..=100),
    ];
    match settings.into_iter().find(|(_, value, range)| !range.contains(value)) {
        Some((name, value, range)) => {
            Err(format!("{name} is {value}, but must be from {} to {}", range.start(), range.end()))
        }
        None => Ok(()),
    }
}

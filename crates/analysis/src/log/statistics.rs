//! The figures of a log. Times are in seconds, sizes in bytes, and rates in bytes a second.

use serde::Serialize;
use tenure_formats::gc_log::{Kind, Pause};

use super::timeline::{Live, Timeline, kind_name, old_generation};

const KINDS: [Kind; 7] =
    [Kind::Young, Kind::Mixed, Kind::Full, Kind::InitialMark, Kind::Remark, Kind::Cleanup, Kind::Other];

/// A figure is `None` if the log lacks what it takes.
#[derive(Serialize)]
pub struct Statistics {
    pub seconds: Option<f64>,
    /// The part of the time in which the program ran.
    pub throughput: Option<f64>,
    pub pauses: Pauses,
    pub kinds: Vec<Pauses>,
    /// The most costly first.
    pub causes: Vec<Cause>,
    pub allocated: Option<u64>,
    pub allocation_rate: Option<f64>,
    pub promoted: Option<u64>,
    pub promotion_rate: Option<f64>,
    pub is_promotion_estimated: bool,
    pub freed: Option<Freed>,
    /// The largest that the heap was.
    pub heap_capacity: u64,
    pub live: Option<Trend>,
}

/// Bytes of the old generation that the regional collector freed.
#[derive(Serialize)]
pub struct Freed {
    pub by_counting: u64,
    pub by_tracing: u64,
}

#[derive(Serialize)]
pub struct Pauses {
    pub kind: &'static str,
    pub count: usize,
    pub total: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Serialize)]
pub struct Cause {
    pub cause: String,
    pub count: usize,
    pub total: f64,
}

/// How live data changed over the longest run.
#[derive(Serialize)]
pub struct Trend {
    /// If false, no collection of the old generation is logged, and the sizes include its garbage.
    pub is_exact: bool,
    pub samples: usize,
    pub first: u64,
    pub last: u64,
    /// The slope of the least-squares line.
    pub rate: Option<f64>,
    #[serde(skip)]
    pub points: Vec<Live>,
}

impl Statistics {
    pub fn of(timeline: &Timeline) -> Statistics {
        let (log, seconds) = (&timeline.log, timeline.seconds);
        let mut sorted: Vec<_> = log.pauses.iter().map(|pause| (pause.seconds, pause.kind)).collect();
        // The bits of a positive float sort as it does, and faster.
        sorted.sort_unstable_by_key(|pause| pause.0.to_bits());
        let lengths = |kind: Option<Kind>| -> Vec<f64> {
            sorted
                .iter()
                .filter(|pause| kind.is_none_or(|kind| kind == pause.1))
                .map(|pause| pause.0)
                .collect()
        };
        let pauses = Pauses::of("all", &lengths(None));
        let kinds = KINDS.iter().map(|kind| Pauses::of(kind_name(*kind), &lengths(Some(*kind))));

        let mut causes: Vec<_> =
            log.causes.iter().map(|cause| Cause { cause: cause.clone(), count: 0, total: 0.0 }).collect();
        for pause in &log.pauses {
            if let Some(cause) = pause.cause.map(|cause| &mut causes[usize::from(cause)]) {
                (cause.count, cause.total) = (cause.count + 1, cause.total + pause.seconds);
            }
        }
        causes.retain(|cause| cause.count > 0);
        causes.sort_by(|one, other| other.total.total_cmp(&one.total));

        let (allocated, promoted) = (allocated(timeline), sum(log.pauses.iter().filter_map(promoted)));
        let rate = |bytes: Option<u64>| Some(bytes? as f64 / seconds?);
        Statistics {
            seconds,
            throughput: seconds.map(|seconds| (1.0 - pauses.total / seconds).max(0.0)),
            pauses,
            kinds: kinds.filter(|pauses| pauses.count > 0).collect(),
            causes,
            allocated,
            allocation_rate: rate(allocated),
            promoted,
            promotion_rate: rate(promoted),
            is_promotion_estimated: timeline.is_young_estimated && promoted.is_some(),
            freed: log.freed.map(|[by_counting, by_tracing]| Freed { by_counting, by_tracing }),
            heap_capacity: log
                .pauses
                .iter()
                .filter_map(|pause| pause.heap)
                .map(|heap| heap.capacity)
                .fold(0, u64::max),
            live: Trend::of(timeline),
        }
    }
}

impl Pauses {
    /// Percentiles are by nearest rank.
    fn of(kind: &'static str, sorted: &[f64]) -> Pauses {
        let [p50, p90, p99, max] = [50, 90, 99, 100].map(|percent| {
            sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(0.0)
        });
        Pauses {
            kind,
            count: sorted.len(),
            total: sorted.iter().fold(0.0, |sum, pause| sum + pause),
            p50,
            p90,
            p99,
            max,
        }
    }
}

pub fn sum(sizes: impl Iterator<Item = u64>) -> Option<u64> {
    sizes.reduce(u64::saturating_add)
}

/// How much the old generation grew in a young collection.
pub fn promoted(pause: &Pause) -> Option<u64> {
    old_generation(pause)
        .filter(|_| pause.kind == Kind::Young)
        .map(|old| old.after.saturating_sub(old.before))
}

/// What the heap gained between collections. Marking pauses are passed over: they free no young objects.
fn allocated(timeline: &Timeline) -> Option<u64> {
    sum(timeline.runs.iter().filter_map(|run| {
        let pauses = &timeline.log.pauses[run.clone()];
        // A run that is logged from its start began with an empty heap.
        let is_from_start =
            pauses[0].start.uptime.is_some_and(|uptime| uptime <= timeline.times[run.start] + 1e-6);
        let mut last: Option<&Pause> = None;
        let collections =
            pauses.iter().filter(|pause| matches!(pause.kind, Kind::Young | Kind::Mixed | Kind::Full));
        sum(collections.filter_map(|pause| {
            let heap = pause.heap?;
            let Some(last) = last.replace(pause) else { return is_from_start.then_some(heap.before) };
            // A concurrent sweep hides some of the heap's gain, but none of the young generation's.
            let young =
                pause.young.zip(last.young).map_or(0, |(now, last)| now.before.saturating_sub(last.after));
            Some(heap.before.saturating_sub(last.heap?.after).max(young))
        }))
    }))
}

impl Trend {
    fn of(timeline: &Timeline) -> Option<Trend> {
        let exact = timeline.live(timeline.longest_run());
        let is_exact = exact.len() >= 2;
        let points = if is_exact { exact } else { timeline.after_young(timeline.longest_run()) };
        let (first, last) = (points.first()?.bytes, points.last()?.bytes);
        let pairs = || points.iter().map(|live| (timeline.times[live.pause], live.bytes as f64));
        let count = points.len() as f64;
        let (mean_time, mean_bytes) =
            pairs().fold((0.0, 0.0), |mean, (time, bytes)| (mean.0 + time / count, mean.1 + bytes / count));
        let (covariance, variance) = pairs().fold((0.0, 0.0), |sums, (time, bytes)| {
            (sums.0 + (time - mean_time) * (bytes - mean_bytes), sums.1 + (time - mean_time).powi(2))
        });
        let rate = timeline.seconds.filter(|_| variance > 0.0).map(|_| covariance / variance);
        Some(Trend { is_exact, samples: points.len(), first, last, rate, points })
    }
}

//! The series that charts draw, thinned to a bounded number of points without losing the extremes.

use serde::Serialize;

use super::timeline::{Timeline, kind_name};

const POINTS: usize = 1200;

/// Times are seconds from the beginning of the log, or the pause's index if it has no clock.
#[derive(Serialize)]
pub struct Chart {
    pub points: Vec<Point>,
    /// Time and bytes.
    pub live: Vec<(f64, u64)>,
}

/// One pause, or the longest of several with the highest and lowest sizes among them.
#[derive(Serialize)]
pub struct Point {
    pub time: f64,
    pub pause: f64,
    pub kind: &'static str,
    pub cause: Option<String>,
    pub before: Option<u64>,
    pub after: Option<u64>,
    pub capacity: Option<u64>,
    pub metadata: Option<u64>,
}

impl Chart {
    pub fn of(timeline: &Timeline) -> Chart {
        let log = &timeline.log;
        let merged = log.pauses.len().div_ceil(POINTS).max(1);
        let points =
            log.pauses.chunks(merged).zip(timeline.times.chunks(merged)).filter_map(|(pauses, times)| {
                let (longest, time) =
                    pauses.iter().zip(times).max_by_key(|(pause, _)| pause.seconds.to_bits())?;
                let heaps = || pauses.iter().filter_map(|pause| pause.heap);
                Some(Point {
                    time: (time * 1e3).round() / 1e3,
                    pause: longest.seconds,
                    kind: kind_name(longest.kind),
                    cause: log.cause_of(longest).map(str::to_owned),
                    before: heaps().map(|heap| heap.before).max(),
                    after: heaps().map(|heap| heap.after).min(),
                    capacity: heaps().map(|heap| heap.capacity).max(),
                    metadata: pauses.iter().filter_map(|pause| pause.metadata).map(|area| area.after).max(),
                })
            });
        let live: Vec<_> = timeline.runs.iter().flat_map(|run| timeline.live(run.clone())).collect();
        let thinned = live.iter().step_by(live.len().div_ceil(POINTS).max(1));
        Chart {
            points: points.collect(),
            live: thinned.map(|live| (timeline.times[live.pause], live.bytes)).collect(),
        }
    }
}

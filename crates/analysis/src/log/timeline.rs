//! Joins logs into one sequence of pauses, and picks out the moments that show how much data is live.

use std::ops::Range;

use tenure_formats::gc_log::{Change, Kind, Log, Pause};

/// The clock may step back by this many seconds within a run, since stamps are rounded.
const JITTER: f64 = 0.05;
/// A run whose first pause is no later than this is taken to be logged from its start.
const START_UP: f64 = 60.0;

pub struct Timeline {
    pub log: Log,
    /// The pauses of each start of the JVM.
    pub runs: Vec<Range<usize>>,
    /// When each pause began, in seconds from the beginning of the log; its index if there is no clock.
    pub times: Vec<f64>,
    /// From the beginning to the end of the last pause. `None` without a clock.
    pub seconds: Option<f64>,
    /// Whether the log gives only the whole heap, so that the young generation's sizes are estimates.
    pub is_young_estimated: bool,
}

/// How much data was live after a pause.
#[derive(Clone, Copy)]
pub struct Live {
    pub pause: usize,
    pub bytes: u64,
}

impl Timeline {
    pub fn join(mut logs: Vec<Log>) -> Timeline {
        let start = |log: &Log| {
            log.pauses.first().and_then(|pause| pause.start.wall.or(pause.start.uptime)).unwrap_or(0.0)
        };
        logs.sort_by(|one, other| start(one).total_cmp(&start(other)));
        let mut log = logs.into_iter().reduce(Log::followed_by).unwrap_or_default();
        let is_young_estimated = log.pauses.iter().all(|pause| pause.young.is_none());
        if is_young_estimated {
            estimate_young(&mut log.pauses);
        }

        let (mut runs, mut times) = (Vec::<Range<usize>>::new(), Vec::with_capacity(log.pauses.len()));
        let (mut last, mut offset, mut end) = (None::<f64>, 0.0, 0f64);
        let has_clock = log.pauses.iter().any(|pause| pause.start.seconds().is_some());
        for (at, pause) in log.pauses.iter().enumerate() {
            let now = pause.start.seconds().or(last);
            if runs.is_empty() || now.zip(last).is_some_and(|(now, last)| now < last - JITTER) {
                runs.push(at..at);
                last = None;
            }
            if let (Some(now), None) = (now, last) {
                offset =
                    end - if pause.start.uptime.is_some_and(|uptime| uptime <= START_UP) { 0.0 } else { now };
            }
            last = now;
            let time = now.map_or(end, |now| now + offset);
            times.push(if has_clock { time } else { at as f64 });
            end = end.max(time + pause.seconds);
            runs.last_mut().into_iter().for_each(|run| run.end = at + 1);
        }
        Timeline { log, runs, times, seconds: (has_clock && end > 0.0).then_some(end), is_young_estimated }
    }

    pub fn longest_run(&self) -> Range<usize> {
        self.runs.iter().max_by_key(|run| run.len()).cloned().unwrap_or_default()
    }

    /// The heap after each full collection, and at its lowest after each concurrent cycle.
    pub fn live(&self, run: Range<usize>) -> Vec<Live> {
        let (mut samples, mut lowest, mut is_after_cycle) = (Vec::new(), None::<Live>, false);
        for (at, pause) in run.clone().zip(&self.log.pauses[run]) {
            let sample = pause.heap.map(|heap| Live { pause: at, bytes: heap.after });
            match pause.kind {
                Kind::Full => {
                    samples.extend(sample);
                    (lowest, is_after_cycle) = (None, false);
                }
                Kind::Remark => {
                    samples.extend(lowest.take());
                    is_after_cycle = true;
                }
                Kind::Young | Kind::Mixed if is_after_cycle => {
                    lowest = lowest.into_iter().chain(sample).min_by_key(|live| live.bytes)
                }
                _ => {}
            }
        }
        // The last cycle may not have finished freeing, so it counts only if the heap has risen since.
        samples.extend(
            lowest.filter(|lowest| {
                self.log.pauses.get(lowest.pause + 1).is_some() && self.fell_at(lowest.pause)
            }),
        );
        samples
    }

    fn fell_at(&self, pause: usize) -> bool {
        let after = |pause: &Pause| pause.heap.map(|heap| heap.after);
        pause
            .checked_sub(1)
            .is_some_and(|before| after(&self.log.pauses[before]) > after(&self.log.pauses[pause]))
    }

    /// The heap after each young collection: live data, and whatever has died in the old generation.
    pub fn after_young(&self, run: Range<usize>) -> Vec<Live> {
        let pauses = run
            .clone()
            .zip(&self.log.pauses[run])
            .filter(|(_, pause)| matches!(pause.kind, Kind::Young | Kind::Full));
        pauses.filter_map(|(at, pause)| Some(Live { pause: at, bytes: pause.heap?.after })).collect()
    }
}

/// Takes what was allocated since the last collection for young, and all that stays for promoted. Survivors
/// are about as many after each collection, so they add little.
fn estimate_young(pauses: &mut [Pause]) {
    let mut left = None;
    for pause in
        pauses.iter_mut().filter(|pause| matches!(pause.kind, Kind::Young | Kind::Mixed | Kind::Full))
    {
        if let (Kind::Young, Some(heap), Some(left)) = (pause.kind, pause.heap, left) {
            pause.young =
                heap.before.checked_sub(left).map(|before| Change { before, after: 0, capacity: 0 });
        }
        left = pause.heap.map(|heap| heap.after);
    }
}

/// The old generation around a pause, as logged or as the rest of the heap.
pub fn old_generation(pause: &Pause) -> Option<Change> {
    pause.old.or_else(|| {
        let (heap, young) = (pause.heap?, pause.young?);
        Some(Change {
            before: heap.before.saturating_sub(young.before),
            after: heap.after.saturating_sub(young.after),
            capacity: heap.capacity.saturating_sub(young.capacity),
        })
    })
}

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Young => "young",
        Kind::Mixed => "mixed",
        Kind::Full => "full",
        Kind::InitialMark => "initial mark",
        Kind::Remark => "remark",
        Kind::Cleanup => "cleanup",
        Kind::Other => "other",
    }
}

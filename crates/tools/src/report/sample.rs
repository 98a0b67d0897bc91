//! The counters as sizes and times, and what two samples say about rates.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;

use crate::{Counters, Jvm, Result};

/// Sizes in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Space {
    pub used: u64,
    pub committed: u64,
    pub max: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Collector {
    /// `young`, `full` or `concurrent` (the pauses of a concurrent cycle).
    pub kind: &'static str,
    pub name: String,
    pub count: u64,
    pub seconds: f64,
    pub last_pause_seconds: f64,
    /// The uptime when that pause ended.
    pub last_end_seconds: f64,
}

/// Bytes of the old generation that were freed beside the program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Freed {
    pub by_counting: u64,
    pub by_tracing: u64,
}

/// A JVM at one moment. The counters behind it are at most 50 ms old.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Sample {
    pub uptime_seconds: f64,
    /// Since 1970.
    pub start_time_seconds: f64,
    pub heap: Space,
    pub eden: Space,
    /// The occupied one.
    pub survivor: Space,
    pub old: Space,
    pub metaspace: Space,
    pub collectors: Vec<Collector>,
    pub last_cause: String,
    pub classes_loaded: u64,
    pub classes_unloaded: u64,
    pub threads_live: u64,
    pub threads_daemon: u64,
    pub threads_peak: u64,
    pub threads_started: u64,
    pub compile_seconds: f64,
    /// Only Tenure counts the rest.
    pub allocated_bytes: Option<u64>,
    pub promoted_bytes: Option<u64>,
    pub code_bytes: Option<u64>,
    /// Only under the regional collector.
    pub freed: Option<Freed>,
}

/// What happened between two samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Rates {
    pub allocated_bytes_per_second: f64,
    pub promoted_bytes_per_second: f64,
    /// Whether those two are inferred from the spaces' sizes, as on HotSpot.
    pub estimated: bool,
    pub pauses: u64,
    pub mean_pause_seconds: Option<f64>,
    /// From 0 to 1.
    pub gc_share: f64,
}

impl Jvm {
    pub fn sample(&self) -> Result<Sample> {
        self.counters().map(|counters| Sample::of(&counters))
    }
}

/// A counter of ticks, in seconds.
pub(crate) fn seconds(counters: &Counters, name: &str) -> Option<f64> {
    Some(
        counters.number(name)? as f64
            / counters.number("sun.os.hrt.frequency").filter(|hertz| *hertz > 0)? as f64,
    )
}

/// JDK 25 no longer samples its clock.
pub(crate) fn uptime(counters: &Counters) -> f64 {
    seconds(counters, "sun.os.hrt.ticks").unwrap_or_else(|| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        counters.number("sun.rt.createVmBeginTime").map_or(0.0, |start| (now - start as f64 / 1e3).max(0.0))
    })
}

impl Sample {
    pub fn of(counters: &Counters) -> Sample {
        let known = |name: &str| counters.number(name).map(|number| number.max(0) as u64);
        let count = |name: &str| known(name).unwrap_or(0);
        let time = |name: &str| seconds(counters, name).unwrap_or(0.0);
        // G1 pads every capacity by a few bytes, to keep `jstat` from dividing by zero.
        let capacity = |name: String| known(&name).map(|bytes| bytes & !1023);
        let space = |prefix: &str| Space {
            used: count(&format!("sun.gc.{prefix}.used")),
            committed: capacity(format!("sun.gc.{prefix}.capacity")).unwrap_or(0),
            max: capacity(format!("sun.gc.{prefix}.maxCapacity")),
        };
        let [eden, first, second] = [0, 1, 2].map(|index| space(&format!("generation.0.space.{index}")));
        let (young, old) = (space("generation.0"), space("generation.1.space.0"));
        // In a heap of regions either generation may grow to the whole.
        let is_contiguous = counters.text("sun.gc.generation.0.name") == Some("new");
        let heap = Space {
            used: [eden, first, second, old].iter().fold(0, |sum, space| sum.saturating_add(space.used)),
            committed: young.committed + old.committed,
            max: known("tenure.gc.maxHeapBytes")
                .or(old.max.map(|max| max + young.max.filter(|_| is_contiguous).unwrap_or(0))),
        };
        let collectors =
            ["young", "full", "concurrent"].into_iter().enumerate().filter_map(|(index, kind)| {
                let name = |suffix| format!("sun.gc.collector.{index}.{suffix}");
                Some(Collector {
                    kind,
                    name: counters.text(&name("name"))?.to_owned(),
                    count: count(&name("invocations")),
                    seconds: time(&name("time")),
                    last_pause_seconds: (time(&name("lastExitTime")) - time(&name("lastEntryTime"))).max(0.0),
                    last_end_seconds: time(&name("lastExitTime")),
                })
            });
        Sample {
            uptime_seconds: uptime(counters),
            start_time_seconds: count("sun.rt.createVmBeginTime") as f64 / 1e3,
            heap,
            eden,
            survivor: if (first.used, first.committed) >= (second.used, second.committed) {
                first
            } else {
                second
            },
            old,
            // The counter holds the address space reserved, which is no limit.
            metaspace: Space { max: None, ..space("metaspace") },
            collectors: collectors.collect(),
            last_cause: counters.text("sun.gc.lastCause").unwrap_or_default().to_owned(),
            classes_loaded: count("java.cls.loadedClasses") + count("java.cls.sharedLoadedClasses"),
            classes_unloaded: count("java.cls.unloadedClasses") + count("java.cls.sharedUnloadedClasses"),
            threads_live: count("java.threads.live"),
            threads_daemon: count("java.threads.daemon"),
            threads_peak: count("java.threads.livePeak"),
            threads_started: count("java.threads.started"),
            compile_seconds: time("java.ci.totalTime"),
            allocated_bytes: known("tenure.gc.allocatedBytes"),
            promoted_bytes: known("tenure.gc.promotedBytes"),
            code_bytes: known("tenure.ci.codeBytes"),
            freed: (known("tenure.gc.freedByCountingBytes").zip(known("tenure.gc.freedByTracingBytes")))
                .map(|(by_counting, by_tracing)| Freed { by_counting, by_tracing }),
        }
    }

    /// How many collections of these kinds there have been, and their seconds.
    pub fn totals(&self, kinds: &[&str]) -> (u64, f64) {
        let chosen = self.collectors.iter().filter(|collector| kinds.contains(&collector.kind));
        chosen.fold((0, 0.0), |sum, collector| {
            (sum.0.saturating_add(collector.count), sum.1 + collector.seconds)
        })
    }

    pub fn last_pause_seconds(&self) -> Option<f64> {
        let collectors = self.collectors.iter().filter(|collector| collector.count > 0);
        let latest = collectors.max_by(|a, b| a.last_end_seconds.total_cmp(&b.last_end_seconds));
        latest.map(|collector| collector.last_pause_seconds)
    }

    /// Rates since an earlier sample, or else since the JVM started.
    pub fn rates_since(&self, earlier: Option<&Sample>) -> Rates {
        let start = Sample { eden: Space { used: 0, ..self.eden }, ..Sample::default() };
        let earlier = earlier.unwrap_or(&start);
        let elapsed = self.uptime_seconds - earlier.uptime_seconds;
        let per_second = |amount: f64| if elapsed > 0.0 { amount.max(0.0) / elapsed } else { 0.0 };
        let since = |kinds| {
            let (now, then) = (self.totals(kinds), earlier.totals(kinds));
            (now.0.saturating_sub(then.0), now.1 - then.1)
        };
        let (pauses, paused) = since(&["young", "full", "concurrent"]);
        let growth = |now: u64, then: u64| now as f64 - then as f64;
        // Each young collection is taken to have found Eden full.
        let emptied = since(&["young"]).0 as f64 * earlier.eden.committed as f64;
        let allocated = match self.allocated_bytes {
            Some(total) => growth(total, earlier.allocated_bytes.unwrap_or(0)),
            None => growth(self.eden.used, earlier.eden.used) + emptied,
        };
        let promoted = match self.promoted_bytes {
            Some(total) => growth(total, earlier.promoted_bytes.unwrap_or(0)),
            None => growth(self.old.used, earlier.old.used),
        };
        Rates {
            allocated_bytes_per_second: per_second(allocated),
            promoted_bytes_per_second: per_second(promoted),
            estimated: self.allocated_bytes.is_none(),
            pauses,
            mean_pause_seconds: (pauses > 0).then(|| paused / pauses as f64),
            gc_share: per_second(paused).min(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(uptime_seconds: f64, eden: u64, old: u64, count: u64) -> Sample {
        Sample {
            uptime_seconds,
            eden: Space { used: eden, committed: 1000, max: None },
            old: Space { used: old, ..Space::default() },
            collectors: vec![Collector {
                kind: "young",
                count,
                seconds: count as f64 / 4.0,
                ..Default::default()
            }],
            ..Sample::default()
        }
    }

    #[test]
    fn without_totals_rates_follow_from_the_spaces() {
        let rates = sample(3.0, 100, 90, 3).rates_since(Some(&sample(1.0, 700, 50, 1)));
        assert_eq!((rates.allocated_bytes_per_second, rates.promoted_bytes_per_second), (700.0, 20.0));
        assert_eq!((rates.pauses, rates.mean_pause_seconds, rates.gc_share), (2, Some(0.25), 0.25));
    }

    #[test]
    fn samples_of_one_moment_have_no_rates() {
        let sample = sample(1.0, 5, 5, 1);
        assert_eq!(sample.rates_since(Some(&sample)), Rates { estimated: true, ..Rates::default() });
    }
}

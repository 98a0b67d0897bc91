//! Diagnoses. Each rule states what it saw, so that a reader can disagree with it.

use serde::Serialize;
use tenure_formats::gc_log::{Change, Kind, Pause};
use tenure_formats::text::{count, size};

use super::statistics::{Statistics, promoted, sum};
use super::text::duration;
use super::timeline::{Timeline, kind_name, old_generation};

const MIB: u64 = 1 << 20;

#[derive(Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub title: &'static str,
    pub evidence: Vec<String>,
    pub advice: String,
    /// For the JVM's command line, to be tried together.
    pub options: Vec<String>,
    /// The heap that it calls for. All findings advise the largest, so that their options agree.
    #[serde(skip)]
    heap: Option<u64>,
}

struct Case<'a> {
    timeline: &'a Timeline,
    statistics: &'a Statistics,
}

pub fn diagnose(timeline: &Timeline, statistics: &Statistics) -> Vec<Finding> {
    let case = Case { timeline, statistics };
    let full_heap = case.full_heap();
    // In a heap that is full, early promotion is a symptom, and a larger young generation would do harm.
    let promotion = case.premature_promotion().filter(|_| full_heap.is_none());
    let findings = [
        case.leak().or(full_heap),
        case.concurrent_mode_failure(),
        promotion,
        case.explicit_collections(),
        case.metadata_pressure(),
        case.stall(),
    ];
    let mut findings: Vec<_> = findings.into_iter().flatten().collect();
    if let Some(heap) = findings.iter().filter_map(|finding| finding.heap).max().map(option_size) {
        for finding in findings.iter_mut().filter(|finding| finding.heap.is_some()) {
            finding.options.extend([format!("-Xms{heap}"), format!("-Xmx{heap}")]);
        }
    }
    findings
}

/// A size for an option, rounded up to a round number.
fn option_size(bytes: u64) -> String {
    let mebibytes = bytes.div_ceil(MIB).max(1);
    format!("{}m", mebibytes.next_multiple_of((mebibytes.next_power_of_two() / 8).max(1)))
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", 100.0 * part / whole.max(f64::MIN_POSITIVE))
}

impl Case<'_> {
    fn pauses(&self) -> std::slice::Iter<'_, Pause> {
        self.timeline.log.pauses.iter()
    }

    fn uses(&self, collector: &str) -> bool {
        self.timeline.log.collector.as_deref() == Some(collector)
    }

    fn caused_by(&self, causes: &[&str]) -> Vec<&Pause> {
        let wanted: Vec<_> =
            self.timeline.log.causes.iter().map(|cause| causes.contains(&cause.as_str())).collect();
        if !wanted.contains(&true) {
            return Vec::new();
        }
        self.pauses().filter(|pause| pause.cause.is_some_and(|cause| wanted[usize::from(cause)])).collect()
    }

    fn heap_limit(&self) -> u64 {
        self.timeline.log.max_heap.unwrap_or(0).max(self.statistics.heap_capacity)
    }

    /// `3 pauses, 1.2 s in all (40% of all pause time), the longest 0.5 s`.
    fn cost(&self, pauses: &[&Pause]) -> String {
        let (total, longest) = pauses
            .iter()
            .fold((0.0, 0f64), |(total, longest), pause| (total + pause.seconds, longest.max(pause.seconds)));
        let share = percent(total, self.statistics.pauses.total);
        let plural = if pauses.len() == 1 { "" } else { "s" };
        let number = count(pauses.len() as u64);
        format!(
            "{number} pause{plural}, {} in all ({share} of all pause time), the longest {}",
            duration(total),
            duration(longest)
        )
    }

    /// Live data rises through every quarter of the run. A cache that fills and then stays full does not.
    fn leak(&self) -> Option<Finding> {
        let trend = self.statistics.live.as_ref()?;
        let (times, run) = (&self.timeline.times, self.timeline.longest_run());
        let mut points = &trend.points[..];
        let limit = self.heap_limit();
        // A program at its limit cannot grow, so the struggle at the end is no sign of levelling off.
        let is_full = |bytes: u64| trend.is_exact && bytes as f64 >= 0.8 * limit as f64;
        if is_full(trend.last) {
            points = &points[..=points
                .partition_point(|live| (live.bytes as f64) < 0.97 * trend.last as f64)
                .min(points.len() - 1)];
        }
        let (start, end) = (times[points.first()?.pause], times[points.last()?.pause]);
        // Samples that stop halfway say nothing of how the run ended.
        let covers_run =
            is_full(trend.last) || end - times[run.start] >= 0.5 * (times[run.end - 1] - times[run.start]);
        let mut quarters = [const { Vec::new() }; 4];
        for live in points {
            quarters[((4.0 * (times[live.pause] - start) / (end - start)) as usize).min(3)].push(live.bytes);
        }
        let median = |mut sizes: Vec<u64>| {
            let middle = sizes.len().checked_sub(1)? / 2;
            Some(*sizes.select_nth_unstable(middle).1)
        };
        let levels: Vec<_> = quarters.into_iter().filter_map(median).collect();
        let (first, last) = (levels[0], points.last()?.bytes.min(trend.last));
        let growth = last.saturating_sub(first);
        let keeps_rising = levels.len() >= 3 && levels.windows(2).all(|pair| pair[1] > pair[0] + growth / 16);
        let is_large = growth > (first / 4).max(limit / 20).max(4 * MIB);
        if !(trend.is_exact && covers_run && keeps_rising && is_large) {
            return None;
        }
        let levels: Vec<_> = levels.into_iter().map(size).collect();
        let mut evidence = vec![
            format!(
                "Live data grew from {} to {}, in {} measurements.",
                size(first),
                size(trend.last),
                count(trend.samples as u64)
            ),
            format!("Its median rose in each part of the run: {}.", levels.join(", ")),
        ];
        if is_full(trend.last) {
            evidence.push(format!(
                "It now fills {} of the {} heap.",
                percent(trend.last as f64, limit as f64),
                size(limit)
            ));
        } else if let (Some(rate), Some(limit)) =
            (trend.rate.filter(|rate| *rate > 0.0), self.timeline.log.max_heap)
        {
            let left = duration(limit.saturating_sub(trend.last) as f64 / rate);
            evidence.push(format!("At this rate it fills the {} heap in {left}.", size(limit)));
        }
        Some(Finding {
            kind: "leak",
            title: "Live data keeps growing: a likely leak",
            evidence,
            advice:
                "A larger heap only delays the failure. Run `tenure hat PID` to see what holds the memory, \
                     or have the JVM write a dump when it runs out."
                    .to_owned(),
            options: vec!["-XX:+HeapDumpOnOutOfMemoryError".to_owned()],
            heap: None,
        })
    }

    /// Full collections come often and free little, but live data is steady.
    fn full_heap(&self) -> Option<Finding> {
        let is_crowded = |area: Change| area.capacity > 0 && area.after as f64 > 0.9 * area.capacity as f64;
        let is_futile =
            |pause: &&Pause| pause.kind == Kind::Full && pause.old.or(pause.heap).is_some_and(is_crowded);
        let futile: Vec<_> = self.pauses().filter(is_futile).collect();
        let total: f64 = futile.iter().map(|pause| pause.seconds).sum();
        let live = futile.iter().filter_map(|pause| pause.heap).map(|heap| heap.after).max()?;
        (futile.len() >= 5 && total > 0.05 * self.statistics.seconds? && live > self.heap_limit() / 2).then(
            || Finding {
                kind: "heap_too_small",
                title: "The heap is too small for its live data",
                evidence: vec![
                    format!(
                        "Full collections left the old generation over 90% full: {}.",
                        self.cost(&futile)
                    ),
                    format!("Up to {} is live, in a heap of {}.", size(live), size(self.heap_limit())),
                ],
                advice: "Give the heap about three times the live data.".to_owned(),
                options: Vec::new(),
                heap: Some(3 * live),
            },
        )
    }

    fn concurrent_mode_failure(&self) -> Option<Finding> {
        let is_g1 = self.uses("G1");
        let ran_out = self.caused_by(&[
            "Allocation Failure",
            "G1 Evacuation Pause",
            "G1 Compaction Pause",
            "G1 Humongous Allocation",
        ]);
        let failures: Vec<_> = match self.timeline.log.collector.as_deref()? {
            "G1" => {
                let full =
                    ran_out.into_iter().filter(|pause| pause.kind == Kind::Full && !pause.promotion_failed);
                full.chain(self.pauses().filter(|pause| pause.promotion_failed)).collect()
            }
            // With only `-Xlog:gc`, a full collection for want of space is the one sign.
            "CMS" | "Regional" => {
                let unmarked = ran_out.into_iter().filter(|pause| {
                    pause.kind == Kind::Full && !pause.concurrent_mode_failure && !pause.promotion_failed
                });
                unmarked
                    .chain(
                        self.pauses().filter(|pause| pause.concurrent_mode_failure || pause.promotion_failed),
                    )
                    .collect()
            }
            _ => self.pauses().filter(|pause| pause.concurrent_mode_failure).collect(),
        };
        let live = failures.iter().filter_map(|pause| pause.heap).map(|heap| heap.after).min();
        let mut evidence = vec![format!(
            "The old generation ran out before a concurrent cycle freed it: {}.",
            self.cost(&failures)
        )];
        let fragmented =
            failures.iter().filter(|pause| pause.promotion_failed && !pause.concurrent_mode_failure).count();
        if fragmented > 0 {
            evidence.push(format!("In {fragmented} of them, surviving objects found no room to move to."));
        }
        let options = match is_g1 {
            true => vec!["-XX:G1ReservePercent=20".to_owned()],
            false if self.uses("Regional") => Vec::new(),
            false => vec![
                "-XX:CMSInitiatingOccupancyFraction=60".to_owned(),
                "-XX:+UseCMSInitiatingOccupancyOnly".to_owned(),
            ],
        };
        let heap =
            failures.iter().filter_map(|pause| pause.heap).map(|heap| heap.capacity).max().unwrap_or(0);
        if let Some(live) = live {
            evidence.push(format!("They left at least {} in a heap of {}.", size(live), size(heap)));
        }
        (!failures.is_empty()).then(|| Finding {
            kind: "concurrent_mode_failure",
            title: if is_g1 {
                "Concurrent marking does not keep up (evacuation failure)"
            } else {
                "Concurrent mode failure"
            },
            evidence,
            advice: match options.is_empty() {
                true => "Leave each cycle more room to finish in.".to_owned(),
                false => "Start each cycle earlier, and leave it more room to finish in.".to_owned(),
            },
            options,
            heap: live.map(|live| (3 * live).max(heap + heap / 2)),
        })
    }

    /// Much of what is allocated reaches the old generation, only to die there.
    fn premature_promotion(&self) -> Option<Finding> {
        // It promotes every survivor by design, and counting frees them soon.
        if self.uses("Regional") {
            return None;
        }
        // Most logs end here, before any pass over their pauses.
        let bytes = self
            .statistics
            .promoted
            .filter(|bytes| Some(*bytes) > self.statistics.allocated.map(|all| all / 1000))?;
        let young: Vec<_> = self.pauses().filter(|pause| promoted(pause).is_some()).collect();
        let promoted = bytes;
        let collected = sum(young.iter().filter_map(|pause| pause.young).map(|young| young.before))?;
        let olds = || self.pauses().filter_map(old_generation);
        let died = promoted.saturating_sub(olds().next_back()?.after.saturating_sub(olds().next()?.before));
        let lowered = young
            .iter()
            .filter(|pause| pause.tenuring.is_some_and(|(now, most)| now <= 1 && now < most))
            .count();
        let old_collections: Vec<_> =
            self.pauses().filter(|pause| !matches!(pause.kind, Kind::Young)).collect();
        let mut sizes: Vec<_> = young.iter().filter_map(|pause| pause.young).collect();
        let middle = sizes.len() / 2;
        let typical = *sizes.select_nth_unstable_by_key(middle, |young| young.after).1;
        // With no survivor space to speak of, everything that outlives one collection is promoted.
        let nothing_stays = !self.timeline.is_young_estimated
            && typical.after < typical.before / 1000
            && promoted / young.len() as u64 > 10 * typical.after.max(64 << 10);
        let is_heavy = promoted > collected / 10
            || (nothing_stays || lowered > young.len() / 2) && promoted > collected / 500;
        if young.len() < 10 || died < promoted / 2 || old_collections.len() < 2 || !is_heavy {
            return None;
        }
        let mut evidence = vec![
            format!(
                "Young collections promoted {}, {} of what they collected.",
                size(promoted),
                percent(promoted as f64, collected as f64)
            ),
            format!(
                "{} of that died in the old generation: {}.",
                percent(died as f64, promoted as f64),
                self.cost(&old_collections)
            ),
        ];
        if lowered > 0 {
            evidence.push(format!(
                "The tenuring threshold fell to 1 in {lowered} of {} young collections.",
                young.len()
            ));
        }
        if nothing_stays {
            evidence.push(format!("Typically only {} stayed in the survivor space.", size(typical.after)));
        }
        // Each survivor space, a sixth of the young generation, should be half filled by what now survives.
        let surviving = typical.after + promoted / young.len() as u64;
        let current = sizes.iter().map(|young| young.capacity.max(young.before)).max()?;
        let wanted = (12 * surviving).max(current);
        let mut options = vec![format!("-Xmn{}", option_size(wanted)), "-XX:SurvivorRatio=4".to_owned()];
        if self.uses("Parallel") {
            options.push("-XX:-UseAdaptiveSizePolicy".to_owned());
        }
        Some(Finding {
            kind: "premature_promotion",
            title: "Short-lived objects are promoted too early",
            evidence,
            advice: format!(
                "About {} survives each young collection. Give it room to die in the survivor spaces.",
                size(surviving)
            ),
            options,
            heap: Some(self.statistics.heap_capacity.saturating_sub(current) + wanted),
        })
    }

    fn explicit_collections(&self) -> Option<Finding> {
        let explicit = self.caused_by(&["System.gc()"]);
        let full: Vec<_> = explicit.iter().filter(|pause| pause.kind == Kind::Full).collect();
        let total: f64 = explicit.iter().map(|pause| pause.seconds).sum();
        if full.is_empty()
            || total < 0.05 * self.statistics.pauses.total && full.iter().all(|pause| pause.seconds < 1.0)
        {
            return None;
        }
        let mut evidence = vec![format!("System.gc() caused {}.", self.cost(&explicit))];
        let gaps: Vec<_> = full
            .windows(2)
            .filter_map(|pair| Some(pair[1].start.seconds()? - pair[0].start.seconds()?))
            .collect();
        if !gaps.is_empty()
            && 2 * gaps.iter().filter(|gap| (3590.0..3660.0).contains(*gap)).count() > gaps.len()
        {
            evidence.push("They come every hour, as RMI's do (sun.rmi.dgc.server.gcInterval).".to_owned());
        }
        let (advice, option) = match self.uses("G1") || self.uses("CMS") || self.uses("Regional") {
            true => (
                "Remove the calls, or make them start a concurrent cycle.",
                "-XX:+ExplicitGCInvokesConcurrent",
            ),
            false => (
                "Remove the calls, or ignore them. Direct buffers rely on them when their memory runs out.",
                "-XX:+DisableExplicitGC",
            ),
        };
        Some(Finding {
            kind: "explicit_collections",
            title: "The program asks for full collections",
            evidence,
            advice: advice.to_owned(),
            options: vec![option.to_owned()],
            heap: None,
        })
    }

    /// A pause far longer than others of its kind, which the collector's work rarely explains.
    fn stall(&self) -> Option<Finding> {
        let is_stall = |pause: &&Pause| {
            let usual = || self.statistics.kinds.iter().find(|row| row.kind == kind_name(pause.kind));
            pause.seconds > 1.0
                && !pause.promotion_failed
                && usual().is_some_and(|usual| pause.seconds > 50.0 * usual.p90)
        };
        let stalls: Vec<_> = self.pauses().filter(is_stall).collect();
        (!stalls.is_empty()).then(|| Finding {
            kind: "stall",
            title: "Some pauses are far longer than the rest",
            evidence: vec![format!(
                "Over 50 times as long as nine in ten of their kind: {}.",
                self.cost(&stalls)
            )],
            advice: "The machine is the usual cause: swapping, a CPU limit, or a write to a busy disk."
                .to_owned(),
            options: vec!["-XX:+AlwaysPreTouch".to_owned(), "-XX:+PerfDisableSharedMem".to_owned()],
            heap: None,
        })
    }

    fn metadata_pressure(&self) -> Option<Finding> {
        let is_permanent = self.timeline.log.has_permanent_generation;
        let at_limit = self.caused_by(&["Metadata GC Clear Soft References", "Last ditch collection"]).len();
        let mut forced = self.caused_by(&[
            "Metadata GC Threshold",
            "Metadata GC Clear Soft References",
            "Last ditch collection",
            "Permanent Generation Full",
        ]);
        // Before JDK 7 no cause is logged, but the permanent generation is seen to be full.
        let is_full = |area: Change| area.capacity > 0 && area.before as f64 >= 0.99 * area.capacity as f64;
        let has_room =
            |pause: &Pause| pause.old.is_some_and(|old| (old.before as f64) < 0.7 * old.capacity as f64);
        forced.extend(
            self.pauses().take_while(|_| is_permanent).filter(|pause| {
                pause.cause.is_none() && pause.metadata.is_some_and(is_full) && has_room(pause)
            }),
        );
        // One or two concurrent cycles while classes load cost next to nothing.
        if forced.len() < 3 && forced.iter().all(|pause| pause.kind != Kind::Full) {
            return None;
        }
        let mut evidence = vec![format!("Class metadata caused {}.", self.cost(&forced))];
        let sizes = || self.pauses().filter_map(|pause| pause.metadata);
        let peak = sizes().map(|area| area.before.max(area.after)).max();
        if let Some((first, peak)) = sizes().next().zip(peak) {
            evidence.push(format!("It grew from {} to {}.", size(first.before), size(peak)));
        }
        let wanted = option_size(peak.map_or(256 * MIB, |peak| (2 * peak).max(128 * MIB)));
        let area = if is_permanent { "Perm" } else { "Metaspace" };
        let mut options = vec![format!("-XX:{area}Size={wanted}")];
        if at_limit > 0 {
            evidence.push(format!("In {at_limit} of them it was at its limit."));
        }
        if at_limit > 0 || is_permanent {
            options.push(format!("-XX:Max{area}Size={wanted}"));
        }
        Some(Finding {
            kind: "metadata_pressure",
            title: "Class metadata forces collections",
            evidence,
            advice: "Raise the size at which it does. If it never stops growing, `tenure hat PID` finds \
                     leaked class loaders."
                .to_owned(),
            options,
            heap: None,
        })
    }
}

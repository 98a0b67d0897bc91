//! The GC log, in HotSpot 17's format so that its analysers can read it.

use std::fmt;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tenure_heap::raw::Pause;
use tenure_heap::{Collector, CycleNotice, GcEvent, GcKind, Reclaimed, SpaceUsage, Trigger, Usage};

use super::{ANY_OUTPUT, Level, Ordering, info, write};
use crate::{heap, metaspace, vm};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const CPU_TAGS: &[&str] = &["gc", "cpu"];

static CPU_AT_START: Mutex<Option<[f64; 2]>> = Mutex::new(None);
static LAST_RESUMED: Mutex<Option<Instant>> = Mutex::new(None);

/// The names of the collector, its young generation and its old.
fn names() -> [&'static str; 3] {
    match heap().config().collector {
        Collector::Serial => ["Serial", "DefNew", "Tenured"],
        Collector::Parallel => ["Parallel", "PSYoungGen", "ParOldGen"],
        Collector::ConcurrentMarkSweep => ["Concurrent Mark Sweep", "ParNew", "CMS"],
        Collector::ParNew => ["ParNew", "ParNew", "Tenured"],
        Collector::Regional => ["Regional", "RegionalYoung", "RegionalOld"],
    }
}

fn young(usage: &Usage) -> SpaceUsage {
    let Usage { eden, survivor, .. } = usage;
    SpaceUsage { used: eden.used + survivor.used, committed: eden.committed + survivor.committed, max: 0 }
}

fn millis(duration: Duration) -> impl fmt::Display {
    fmt::from_fn(move |f| write!(f, "{:.3}ms", duration.as_secs_f64() * 1e3))
}

fn change(before: SpaceUsage, after: SpaceUsage) -> impl fmt::Display {
    let [a, b, c, d] = [before.used, before.committed, after.used, after.committed].map(|bytes| bytes / KIB);
    fmt::from_fn(move |f| write!(f, "{a}K({b}K)->{c}K({d}K)"))
}

pub fn log_start() {
    let (launch, config) = (&vm().launch, heap().config());
    info(&["gc"], format_args!("Using {}", names()[0]));
    let init = |message: fmt::Arguments<'_>| info(&["gc", "init"], message);
    init(format_args!("Version: {}", launch.property("java.vm.version").unwrap_or_default()));
    init(format_args!("CPUs: {} available", launch.flags.active_processor_count));
    init(format_args!("Memory: {}M", launch.flags.max_ram / MIB));
    init(format_args!("Heap Initial Capacity: {}M", config.initial_size / MIB));
    init(format_args!("Heap Max Capacity: {}M", config.max_size / MIB));
    init(format_args!("Parallel Workers: {}", config.threads));
}

/// The process's user and system seconds.
fn cpu_seconds() -> [f64; 2] {
    // SAFETY: zero is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
}

pub fn note_collection_start() {
    *CPU_AT_START.lock() = super::enabled(CPU_TAGS, Level::Info).then(cpu_seconds);
}

/// `metadata` is its usage before and after.
pub fn log_collection(event: &GcEvent, metadata: [SpaceUsage; 2]) {
    if !ANY_OUTPUT.load(Ordering::Relaxed) {
        return;
    }
    let GcEvent { id, before, after, .. } = event;
    let line =
        |tags: &[&str], level, text: fmt::Arguments<'_>| write(tags, level, format_args!("GC({id}) {text}"));
    let detail = |tag, text: fmt::Arguments<'_>| line(&["gc", tag], Level::Info, text);
    let (kind, cause) = (event.kind, event.cause.name());
    let title = match kind {
        GcKind::Young | GcKind::Full => format!("Pause {kind:?} ({cause})"),
        GcKind::InitialMark => "Pause Initial Mark".into(),
        GcKind::Remark | GcKind::FinalMark => "Pause Remark".into(),
        GcKind::Preclean => "Pause Preclean".into(),
        GcKind::Cleanup => "Pause Cleanup".into(),
    };

    detail("start", format_args!("{title}"));
    for phase in &event.phases {
        detail("phases", format_args!("{} {}", phase.name, millis(phase.duration)));
    }
    let [soft, weak, finalizable, phantom] = event.references;
    let cleared = format_args!("Soft: {soft} Weak: {weak} Final: {finalizable} Phantom: {phantom}");
    line(&["gc", "ref"], Level::Debug, format_args!("Cleared references: {cleared}"));
    if event.kind == GcKind::Young {
        ages(event, line);
    }
    if event.promotion_failed {
        detail("promotion", format_args!("Promotion failed"));
    }
    let [_, young_name, old_name] = names();
    let (eden, from) = (change(before.eden, after.eden), change(before.survivor, after.survivor));
    detail(
        "heap",
        format_args!("{young_name}: {} Eden: {eden} From: {from}", change(young(before), young(after))),
    );
    detail("heap", format_args!("{old_name}: {}", change(before.old, after.old)));
    if heap().config().collector == Collector::Regional {
        let Reclaimed { by_counting, by_tracing, evacuated } = event.reclaimed;
        let [counted, traced, moved] = [by_counting, by_tracing, evacuated].map(|bytes| bytes / KIB as u64);
        detail(
            "heap",
            format_args!("Freed by counting: {counted}K, by tracing: {traced}K, evacuated: {moved}K"),
        );
    }
    detail("metaspace", format_args!("Metaspace: {}", change(metadata[0], metadata[1])));
    let [was, is, capacity] = [before.used(), after.used(), after.committed()].map(|bytes| bytes / MIB);
    line(&["gc"], Level::Info, format_args!("{title} {was}M->{is}M({capacity}M) {}", millis(event.pause)));
    if let Some(start) = CPU_AT_START.lock().take() {
        let (end, real) = (cpu_seconds(), event.pause.as_secs_f64());
        let [user, system] = [0, 1].map(|index| end[index] - start[index]);
        line(CPU_TAGS, Level::Info, format_args!("User={user:.2}s Sys={system:.2}s Real={real:.2}s"));
    }
}

/// One line for each time that the program stood still, however many collections ran meanwhile.
pub fn log_safepoint(pause: &Pause<'_>) {
    if !super::enabled(&["safepoint"], Level::Info) {
        return;
    }
    let (now, requested) = (Instant::now(), pause.requested());
    let last = LAST_RESUMED.lock().replace(now).unwrap_or(vm().started);
    let [since, reaching, total] =
        [requested - last, pause.time_to_safepoint(), now - requested].map(|time| time.as_nanos());
    let name = pause.last_collection().map_or("Operation".into(), |kind| format!("Collect{kind:?}"));
    let times = format_args!("Reaching safepoint: {reaching} ns, At safepoint: {} ns", total - reaching);
    info(
        &["safepoint"],
        format_args!("Safepoint \"{name}\", Time since last: {since} ns, {times}, Total: {total} ns"),
    );
}

/// What a concurrent cycle reports between its pauses.
pub fn log_cycle(notice: &CycleNotice) {
    match *notice {
        CycleNotice::Triggered(Trigger { reason, occupancy, threshold, seconds_to_full, cycle_seconds }) => {
            let [occupancy, threshold] = [occupancy, threshold].map(|share| share * 100.0);
            let times = format_args!("full in {seconds_to_full:.3}s, a cycle takes {cycle_seconds:.3}s");
            let shares = format_args!("occupancy {occupancy:.1}%, threshold {threshold:.1}%");
            info(&["gc", "ergo"], format_args!("Starting a cycle ({reason}): {shares}, {times}"));
        }
        CycleNotice::Phase { id, name, duration } => {
            info(&["gc"], format_args!("GC({id}) Concurrent {name} {}", millis(duration)));
        }
        CycleNotice::Swept { id, in_holes, scattered } => {
            let (kib, percent) = (in_holes / KIB, scattered * 100 / in_holes.max(1));
            info(
                &["gc", "freelist"],
                format_args!("GC({id}) Free in holes: {kib}K, fragmentation {percent}%"),
            );
        }
    }
}

fn ages(event: &GcEvent, line: impl Fn(&[&str], Level, fmt::Arguments<'_>)) {
    const TAGS: &[&str] = &["gc", "age"];
    let config = heap().config();
    let desired = event.after.survivor.committed * config.target_survivor_ratio as usize / 100;
    let threshold = format_args!(
        "threshold {} (max threshold {})",
        event.tenuring_threshold, config.max_tenuring_threshold
    );
    line(TAGS, Level::Debug, format_args!("Desired survivor size {desired} bytes, new {threshold}"));
    line(TAGS, Level::Trace, format_args!("Age table with {threshold}"));
    let mut total = 0;
    for (age, bytes) in event.ages.iter().enumerate().filter(|(_, bytes)| **bytes > 0) {
        total += bytes;
        line(TAGS, Level::Trace, format_args!("- age {age:3}: {bytes:10} bytes, {total:10} total"));
    }
}

/// The spaces as they are now, one line each.
pub fn heap_summary() -> Vec<String> {
    let (usage, metadata, [_, young_name, old_name]) = (heap().usage(), metaspace::usage(), names());
    let generation = |name: &str, space: SpaceUsage| {
        format!(" {name:<15} total {}K, used {}K", space.committed / KIB, space.used / KIB)
    };
    let space = |name: &str, space: SpaceUsage| {
        format!(
            "  {name} space {}K, {}% used",
            space.committed / KIB,
            space.used * 100 / space.committed.max(1)
        )
    };
    let [used, committed, reserved] =
        [metadata.used, metadata.committed, metadata.reserved].map(|bytes| bytes / KIB);
    vec![
        "Heap".to_owned(),
        generation(young_name, young(&usage)),
        space("eden", usage.eden),
        space("from", usage.survivor),
        generation(old_name, usage.old),
        format!(" Metaspace       used {used}K, committed {committed}K, reserved {reserved}K"),
    ]
}

pub fn log_exit() {
    const TAGS: &[&str] = &["gc", "heap", "exit"];
    if super::enabled(TAGS, Level::Info) {
        heap_summary().iter().for_each(|line| info(TAGS, format_args!("{line}")));
    }
}

//! Every counter of the VM's own, under the name that HotSpot gives it.

use std::fmt::Arguments;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, UNIX_EPOCH};

use tenure_formats::perfdata::{Units, Variability};
use tenure_heap::{Cause, GcKind, SpaceUsage};

use super::events::{COLLECTIONS, COMPILATIONS, DEFINITION_NANOS, INVALIDATIONS};
use super::table::Place;
use crate::management::{self, Manager, Pool};
use crate::thread::thread_counts;
use crate::{heap, loader, metaspace, vm};

/// A longer constant is cut short, as in HotSpot.
const MAX_CONSTANT_TEXT: usize = 1024;
const TEXT_SIZE: usize = 160;

/// Each sample gives the same counters in the same order, so only the first needs their names.
#[derive(Default)]
pub struct Sampler {
    places: Vec<Place>,
    next: usize,
    allocated: u64,
}

macro_rules! set {
    ($sampler:ident . $kind:ident: $($name:literal = $value:expr),* $(,)?) => {
        { $($sampler.$kind(format_args!($name), $value);)* }
    };
}

impl Sampler {
    pub fn new() -> Sampler {
        add_constants();
        Sampler::default()
    }

    pub fn sample(&mut self) {
        self.next = 0;
        let cause = heap().statistics().collecting;
        set!(self.time: "sun.os.hrt.ticks" = vm().started.elapsed());
        set!(self.text: "sun.gc.cause" = cause.map_or("No GC", Cause::name));
        // In the middle of a collection the spaces' sizes mean nothing.
        if cause.is_none() || self.next == self.places.len() {
            self.spaces();
            self.collectors();
            self.classes_and_threads();
            self.compiler();
        }
    }

    fn spaces(&mut self) {
        let (usage, config) = (heap().usage(), heap().config());
        let mut survivors = [usage.survivor, SpaceUsage { used: 0, ..usage.survivor }];
        survivors.rotate_left((heap().statistics().young_count % 2) as usize);
        let young = [usage.eden, survivors[0], survivors[1]];
        let least_young = config.initial_young_size.unwrap_or(0);
        let generations =
            [(&young[..], least_young), (&[usage.old][..], config.initial_size.saturating_sub(least_young))];
        for (generation, (spaces, least)) in generations.into_iter().enumerate() {
            let most = spaces.iter().map(|space| space.max).sum::<usize>().min(config.max_size);
            set!(self.bytes:
                "sun.gc.generation.{generation}.minCapacity" = least,
                "sun.gc.generation.{generation}.maxCapacity" = most,
                "sun.gc.generation.{generation}.capacity" = spaces.iter().map(|space| space.committed).sum(),
            );
            for (index, space) in spaces.iter().enumerate() {
                set!(self.bytes:
                    "sun.gc.generation.{generation}.space.{index}.used" = space.used,
                    "sun.gc.generation.{generation}.space.{index}.capacity" = space.committed,
                    "sun.gc.generation.{generation}.space.{index}.maxCapacity" = space.max,
                );
            }
        }
        let metadata = metaspace::usage();
        self.allocated = self.allocated.max(management::bytes_allocated());
        set!(self.bytes:
            "sun.gc.policy.desiredSurvivorSize" = usage.survivor.committed * config.target_survivor_ratio as usize / 100,
            "sun.gc.metaspace.used" = metadata.used,
            "sun.gc.metaspace.capacity" = metadata.committed,
            "sun.gc.metaspace.maxCapacity" = metadata.reserved,
            "tenure.gc.allocatedBytes" = self.allocated as usize,
            "tenure.ci.codeBytes" = Pool::Code.usage().used,
        );
    }

    fn collectors(&mut self) {
        let (totals, last) = (heap().statistics(), COLLECTIONS.lock().unwrap_or_default());
        let collectors = [(totals.young_count, totals.young_time), (totals.full_count, totals.full_time)];
        for (index, ((count, time), (entry, exit))) in
            collectors.into_iter().zip(last.last_pauses).enumerate()
        {
            set!(self.count: "sun.gc.collector.{index}.invocations" = count);
            set!(self.time:
                "sun.gc.collector.{index}.time" = time,
                "sun.gc.collector.{index}.lastEntryTime" = entry,
                "sun.gc.collector.{index}.lastExitTime" = exit,
            );
        }
        let threshold = last.tenuring_threshold.unwrap_or(heap().config().max_tenuring_threshold);
        set!(self.count: "sun.gc.policy.tenuringThreshold" = threshold.into());
        set!(self.text: "sun.gc.lastCause" = last.last_cause.map_or("No GC", Cause::name));
        set!(self.bytes: "tenure.gc.promotedBytes" = last.promoted);
        if heap().config().collector == tenure_heap::Collector::Regional {
            set!(self.bytes:
                "tenure.gc.freedByCountingBytes" = totals.reclaimed.by_counting as usize,
                "tenure.gc.freedByTracingBytes" = totals.reclaimed.by_tracing as usize,
            );
        }
        for (age, bytes) in last.ages.into_iter().enumerate() {
            set!(self.bytes: "sun.gc.generation.0.agetable.bytes.{age:02}" = bytes);
        }
    }

    fn classes_and_threads(&mut self) {
        let (classes, threads) = (loader::class_counts(), thread_counts());
        set!(self.count:
            "java.cls.loadedClasses" = classes.loaded,
            "java.cls.unloadedClasses" = classes.unloaded,
            "java.threads.started" = threads.started,
            "java.threads.live" = threads.live as u64,
            "java.threads.livePeak" = threads.peak as u64,
            "java.threads.daemon" = threads.daemons as u64,
        );
        set!(self.bytes:
            "sun.cls.loadedBytes" = metaspace::usage().used + classes.unloaded_bytes,
            "sun.cls.unloadedBytes" = classes.unloaded_bytes,
        );
        set!(self.time: "sun.cls.time" = Duration::from_nanos(DEFINITION_NANOS.load(Relaxed)));
    }

    fn compiler(&mut self) {
        let totals = COMPILATIONS.lock().clone().unwrap_or_default();
        set!(self.count:
            "sun.ci.totalCompiles" = totals.succeeded.count,
            "sun.ci.lastType" = totals.succeeded.last_kind,
            "sun.ci.totalBailouts" = totals.failed.count,
            "sun.ci.lastFailedType" = totals.failed.last_kind,
            "sun.ci.totalInvalidates" = INVALIDATIONS.load(Relaxed),
        );
        set!(self.bytes: "sun.ci.lastSize" = totals.succeeded.last_size);
        set!(self.text:
            "sun.ci.lastMethod" = &totals.succeeded.last_method,
            "sun.ci.lastFailedMethod" = &totals.failed.last_method,
        );
        set!(self.time: "java.ci.totalTime" = totals.time);
    }

    fn count(&mut self, name: Arguments<'_>, count: u64) {
        self.place(name, Units::Events).set(&count.to_ne_bytes());
    }

    fn bytes(&mut self, name: Arguments<'_>, bytes: usize) {
        self.place(name, Units::Bytes).set(&bytes.to_ne_bytes());
    }

    fn time(&mut self, name: Arguments<'_>, time: Duration) {
        self.place(name, Units::Ticks).set(&(time.as_nanos() as u64).to_ne_bytes());
    }

    fn text(&mut self, name: Arguments<'_>, text: &str) {
        self.place(name, Units::String).set(cut(text, TEXT_SIZE - 1));
    }

    fn place(&mut self, name: Arguments<'_>, units: Units) -> Place {
        if self.next == self.places.len() {
            let text_size = (units == Units::String).then_some(TEXT_SIZE);
            self.places.push(Place::new(&name.to_string(), units, Variability::Variable, text_size));
        }
        self.next += 1;
        self.places[self.next - 1]
    }
}

fn cut(text: &str, bytes: usize) -> &[u8] {
    &text.as_bytes()[..text.floor_char_boundary(bytes)]
}

fn add_constants() {
    let text = |name: &str, text: &str| {
        let bytes = cut(text, MAX_CONSTANT_TEXT);
        Place::new(name, Units::String, Variability::Constant, Some(bytes.len() + 1)).set(bytes);
    };
    let number = |name: &str, units, value: u64| {
        Place::new(name, units, Variability::Constant, None).set(&value.to_ne_bytes());
    };
    let launch = &vm().launch;
    for (key, value) in launch.properties.iter().filter(|(key, _)| is_published(key)) {
        text(&format!("java.property.{key}"), value);
    }
    let can_attach = u8::from(!launch.flags.disable_attach_mechanism);
    for (name, value) in [
        ("java.property.java.version", launch.jdk.version.as_str()),
        ("java.rt.vmArgs", &launch.vm_arguments.join(" ")),
        ("java.rt.vmFlags", ""),
        ("sun.rt.javaCommand", launch.property("sun.java.command").unwrap_or_default()),
        ("sun.rt.jvmCapabilities", &format!("{can_attach:0<64}")),
        ("sun.gc.collector.0.name", Manager::of(GcKind::Young).name()),
        ("sun.gc.collector.1.name", Manager::of(GcKind::Full).name()),
        ("sun.gc.generation.0.name", "new"),
        ("sun.gc.generation.0.space.0.name", "eden"),
        ("sun.gc.generation.0.space.1.name", "s0"),
        ("sun.gc.generation.0.space.2.name", "s1"),
        ("sun.gc.generation.1.name", "old"),
        ("sun.gc.generation.1.space.0.name", "old"),
    ] {
        text(name, value);
    }
    let started = vm().started_at.duration_since(UNIX_EPOCH).unwrap_or_default();
    // The generations' maxima add up to more where the boundary between them can move.
    number("tenure.gc.maxHeapBytes", Units::Bytes, heap().config().max_size as u64);
    number("sun.os.hrt.frequency", Units::Hertz, Duration::from_secs(1).as_nanos() as u64);
    for (name, value) in [
        ("sun.rt.createVmBeginTime", started.as_millis() as u64),
        ("sun.gc.generation.0.spaces", 3),
        ("sun.gc.generation.1.spaces", 1),
        ("sun.gc.generation.0.agetable.size", 16),
        ("sun.gc.policy.collectors", 2),
        ("sun.gc.policy.generations", 2),
        ("sun.gc.policy.maxTenuringThreshold", heap().config().max_tenuring_threshold.into()),
    ] {
        number(name, Units::None, value);
    }
    // Tools add these to others, or expect them. Tenure counts no class as shared, and has no class space.
    for name in ["java.cls.sharedLoadedClasses", "java.cls.sharedUnloadedClasses"] {
        number(name, Units::Events, 0);
    }
    let class_space = ["used", "capacity", "minCapacity", "maxCapacity"]
        .map(|size| format!("gc.compressedclassspace.{size}"));
    let others = ["cls.sharedLoadedBytes", "cls.sharedUnloadedBytes", "gc.metaspace.minCapacity"];
    for name in class_space.iter().map(String::as_str).chain(others) {
        number(&format!("sun.{name}"), Units::Bytes, 0);
    }
}

fn is_published(property: &str) -> bool {
    property.starts_with("java.vm.")
        || ["java.home", "java.class.path", "java.library.path"].contains(&property)
}

//! A sample in Prometheus's text format, under the names that its own Java client uses.

use std::fmt::Write as _;

use crate::{Jvm, Result, Sample, Space};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The JVM's metrics now.
pub fn metrics(jvm: &Jvm) -> Result<String> {
    let counters = jvm.counters()?;
    let mut out = Metrics::default();
    let property = |name| quoted(counters.text(&format!("java.property.java.vm.{name}")).unwrap_or_default());
    let [runtime, vendor, version] = ["name", "vendor", "version"].map(property);
    let labels = format!("{{runtime={runtime},vendor={vendor},version={version}}}");
    out.family("jvm_runtime_info", "gauge", "The JVM's name and version", [(labels, 1.0)]);
    out.sample(&Sample::of(&counters));

    let stat = jvm.stat()?;
    let cpu = (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64;
    out.single("process_cpu_seconds_total", "User and system time", Some(cpu));
    out.single(
        "process_resident_memory_bytes",
        "Resident size",
        Some((stat.rss * procfs::page_size()) as f64),
    );
    out.single("process_virtual_memory_bytes", "Address space", Some(stat.vsize as f64));
    out.single("process_open_fds", "Open descriptors", jvm.process.fd_count().ok().map(|count| count as f64));
    Ok(out.0)
}

#[derive(Default)]
struct Metrics(String);

type Measure = fn(&Space) -> Option<u64>;

impl Metrics {
    fn sample(&mut self, sample: &Sample) {
        let code = sample.code_bytes.map(|used| Space { used, committed: used, max: None });
        let Space { used, committed, .. } = sample.metaspace;
        let code_bytes = sample.code_bytes.unwrap_or(0);
        let outside = Space { used: used + code_bytes, committed: committed + code_bytes, max: None };
        let areas = [("heap", Some(sample.heap)), ("nonheap", Some(outside))];
        let pools = [
            ("Eden Space", Some(sample.eden)),
            ("Survivor Space", Some(sample.survivor)),
            ("Old Gen", Some(sample.old)),
            ("Metaspace", Some(sample.metaspace)),
            ("CodeCache", code),
        ];
        let measures: [(&str, Measure); 3] = [
            ("used", |space| Some(space.used)),
            ("committed", |space| Some(space.committed)),
            ("max", |space| space.max),
        ];
        for (measure, get) in measures {
            for (prefix, label, spaces) in
                [("jvm_memory", "area", &areas[..]), ("jvm_memory_pool", "pool", &pools)]
            {
                let values = spaces.iter().filter_map(|(name, space)| {
                    let bytes = get(space.as_ref()?).map_or(-1.0, |bytes| bytes as f64);
                    Some((format!("{{{label}=\"{name}\"}}"), bytes))
                });
                self.family(
                    &format!("{prefix}_{measure}_bytes"),
                    "gauge",
                    &format!("Bytes {measure}"),
                    values,
                );
            }
        }
        let collections = sample.collectors.iter().flat_map(|collector| {
            let labels = format!("{{gc={}}}", quoted(&collector.name));
            [
                (format!("_count{labels}"), collector.count as f64),
                (format!("_sum{labels}"), collector.seconds),
            ]
        });
        self.family("jvm_gc_collection_seconds", "summary", "Time in each collector's pauses", collections);

        let current = sample.classes_loaded.saturating_sub(sample.classes_unloaded);
        for (name, help, count) in [
            ("jvm_gc_memory_allocated_bytes_total", "Bytes allocated", sample.allocated_bytes),
            ("jvm_gc_memory_promoted_bytes_total", "Bytes promoted", sample.promoted_bytes),
            (
                "tenure_gc_freed_by_counting_bytes_total",
                "Old bytes freed by counting",
                sample.freed.map(|freed| freed.by_counting),
            ),
            (
                "tenure_gc_freed_by_tracing_bytes_total",
                "Old bytes freed by tracing",
                sample.freed.map(|freed| freed.by_tracing),
            ),
            ("jvm_classes_currently_loaded", "Classes loaded now", Some(current)),
            ("jvm_classes_loaded_total", "Classes ever loaded", Some(sample.classes_loaded)),
            ("jvm_classes_unloaded_total", "Classes unloaded", Some(sample.classes_unloaded)),
            ("jvm_threads_current", "Live threads", Some(sample.threads_live)),
            ("jvm_threads_daemon", "Live daemon threads", Some(sample.threads_daemon)),
            ("jvm_threads_peak", "The most threads live at once", Some(sample.threads_peak)),
            ("jvm_threads_started_total", "Threads ever started", Some(sample.threads_started)),
        ] {
            self.single(name, help, count.map(|count| count as f64));
        }
        self.single(
            "jvm_compilation_time_seconds_total",
            "Time spent compiling",
            Some(sample.compile_seconds),
        );
        self.single("process_start_time_seconds", "When the JVM started", Some(sample.start_time_seconds));
    }

    fn single(&mut self, name: &str, help: &str, value: Option<f64>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.family(name, kind, help, value.map(|value| (String::new(), value)));
    }

    /// Each value comes with what follows the name on its line.
    fn family(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        values: impl IntoIterator<Item = (String, f64)>,
    ) {
        for (index, (suffix, value)) in values.into_iter().enumerate() {
            if index == 0 {
                let _ = writeln!(self.0, "# HELP {name} {help}.\n# TYPE {name} {kind}");
            }
            let _ = writeln!(self.0, "{name}{suffix} {value}");
        }
    }
}

fn quoted(label: &str) -> String {
    format!("\"{}\"", label.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

//! The commands that count, dump and collect the heap.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::time::Instant;

use rustc_hash::FxHashMap;
use tenure_heap::raw::{Pause, RawRef};
use tenure_heap::{Cause, GcKind};

use super::Output;
use crate::diagnostics::{self, DumpOptions};
use crate::jdk::Object;
use crate::object::Obj;
use crate::{JavaThread, heap, known, loader};

known! {
    SYSTEM = "java/lang/System" { methods { RUN_FINALIZATION = "runFinalization" "()V" } }
    FINALIZERS = "java/lang/ref/FinalizerHistogram" {
        methods { FINALIZERS_COUNT = "getFinalizerHistogram" "()[Ljava/lang/ref/FinalizerHistogram$Entry;" }
    }
    ENTRY = "java/lang/ref/FinalizerHistogram$Entry" {
        fields { ENTRY_COUNT: i32 = "instanceCount", ENTRY_CLASS: Object = "className" }
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    instances: u64,
    bytes: u64,
}

impl Tally {
    fn add(&mut self, instances: u64, bytes: u64) {
        self.instances += instances;
        self.bytes += bytes;
    }
}

pub fn histogram(thread: &mut JavaThread, only_live: bool) -> String {
    let mut rows = thread.mutator().stop_the_world(|pause| {
        if only_live {
            pause.collect(GcKind::Full, Cause::HeapInspection);
        }
        count_by_class(pause)
    });
    rows.sort_by(|a, b| b.1.bytes.cmp(&a.1.bytes).then_with(|| a.0.cmp(&b.0)));
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    let mut total = Tally::default();
    for (rank, (class, Tally { instances, bytes })) in (1..).zip(rows) {
        let _ = writeln!(text, "{rank:>4}: {instances:>13} {bytes:>14}  {class}");
        total.add(instances, bytes);
    }
    text + &format!("Total {:>13} {:>14}\n", total.instances, total.bytes)
}

fn count_by_class(pause: &Pause<'_>) -> Vec<(String, Tally)> {
    // Each shape's tally, and one of its objects.
    let mut by_shape = Vec::<(Tally, RawRef)>::new();
    let heap = heap();
    pause.for_each_object(|object| {
        // SAFETY: the walk gives valid objects.
        let (shape, bytes) = unsafe { (heap.shape_of(object).0 as usize, heap.size_of(object)) };
        if shape >= by_shape.len() {
            by_shape.resize(shape + 1, (Tally::default(), RawRef::NULL));
        }
        by_shape[shape].0.add(1, bytes as u64);
        by_shape[shape].1 = object;
    });
    // Every `Class` object has a shape of its own.
    let mut by_class = FxHashMap::<_, Tally>::default();
    for (tally, example) in by_shape {
        if let Some(example) = Obj::in_pause(pause, example) {
            by_class.entry(example.class()).or_default().add(tally.instances, tally.bytes);
        }
    }
    let modules = loader::modules().read();
    let named = by_class.into_iter().map(|(class, tally)| {
        let module = modules.get(class.innermost().module).filter(|_| class.innermost().module.is_named());
        let module = module.map(|module| match &module.version {
            Some(version) => format!(" ({}@{version})", module.name),
            None => format!(" ({})", module.name),
        });
        (format!("{class}{}", module.unwrap_or_default()), tally)
    });
    named.collect()
}

pub fn save_histogram(thread: &mut JavaThread, only_live: bool, path: &str) -> Output {
    let text = histogram(thread, only_live);
    let written =
        diagnostics::create_private_file(Path::new(path), false, |mut file| file.write_all(text.as_bytes()));
    written.map_err(|why| format!("Unable to create {path}: {why}"))?;
    Ok(format!("Heap inspection file created: {path}\n"))
}

pub fn dump(thread: &mut JavaThread, path: &str, mut options: DumpOptions, gzip: Option<&str>) -> Output {
    if let Some(level) = gzip {
        let valid = level.parse().ok().filter(|level| (1..=9).contains(level));
        options.gzip = Some(valid.ok_or_else(|| format!("the compression level is {level}, not 1 to 9"))?);
    }
    let path = path.replace("%p", &std::process::id().to_string());
    let start = Instant::now();
    let bytes = diagnostics::dump_heap_with(thread, Path::new(&path), options);
    let bytes = bytes.map_err(|why| format!("Unable to create {path}: {why}"))?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(format!("Dumping heap to {path} ...\nHeap dump file created [{bytes} bytes in {seconds:.3} secs]\n"))
}

pub fn collect(thread: &mut JavaThread) -> Output {
    thread.mutator().collect(GcKind::Full, Cause::DiagnosticCommand);
    Ok(String::new())
}

pub fn verify(thread: &mut JavaThread) -> Output {
    thread.mutator().stop_the_world(|pause| {
        pause.collect(GcKind::Young, Cause::DiagnosticCommand);
        pause.verify();
    });
    Ok("The heap is sound.\n".to_owned())
}

pub fn run_finalization(thread: &mut JavaThread) -> Output {
    super::require_java_thread(thread)?;
    RUN_FINALIZATION.call(thread, &[])?;
    Ok(String::new())
}

pub fn finalizer_info(thread: &mut JavaThread) -> Output {
    super::require_java_thread(thread)?;
    let entries = FINALIZERS_COUNT.call(thread, &[])?.handle();
    let Some(entries) = thread.deref(entries).filter(|entries| entries.length() > 0) else {
        return Ok("No instances waiting for finalization found\n".to_owned());
    };
    let mut text = format!(
        "Unreachable instances waiting for finalization\n#instances  class name\n{}\n",
        "-".repeat(23)
    );
    for entry in (0..entries.length()).filter_map(|index| entries.element(index)) {
        let class = ENTRY_CLASS.get(entry).map(Obj::string_text).unwrap_or_default();
        let _ = writeln!(text, "{:>10}  {class}", ENTRY_COUNT.get(entry));
    }
    Ok(text)
}

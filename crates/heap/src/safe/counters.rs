//! Shows a heap to `tenure ps` and `tenure stat`, in the table of counters that they read from a JVM.
//!
//! The table is a file in memory, which those tools open through `/proc`. So only its owner can read it, and
//! nothing is left behind when the process ends.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tenure_formats::perfdata::{FOLDER_PREFIX, PROLOGUE_SIZE, Units, Variability, Writer};

use super::heap::Heap;
use crate::{SpaceUsage, raw};

const PERIOD: Duration = Duration::from_millis(100);
const TABLE_BYTES: usize = 8 << 10;

impl Heap {
    /// Lists this process in `tenure ps` under `name`, and lets `tenure stat` follow this heap for as long as it
    /// exists. If a process publishes several heaps, the tools show one of them.
    ///
    /// ```
    /// tenure_heap::Heap::new()?.publish("my-lisp")?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the system refuses a file descriptor or a thread.
    pub fn publish(&self, name: &str) -> io::Result<()> {
        let file_name = CString::new(FOLDER_PREFIX)?;
        // SAFETY: the name is a C string, and a new descriptor has no other owner.
        let file = match unsafe { libc::memfd_create(file_name.as_ptr(), libc::MFD_CLOEXEC) } {
            ..0 => return Err(io::Error::last_os_error()),
            // SAFETY: as above.
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        let name = name[..name.floor_char_boundary(1024)].to_owned();
        let started = SystemTime::now() - self.raw().core().started.elapsed();
        let write = move |file: &File, heap: &raw::Heap| file.write_all_at(&table(heap, &name, started), 0);
        write(&file, self.raw())?;
        // SAFETY: the mapping is never read. The tools know the process by it.
        let mapping = unsafe { memmap2::Mmap::map(&file) }?;

        let heap = self.raw().downgrade();
        let serve = move || {
            let _mapping = mapping;
            while heap.upgrade().is_some_and(|heap| write(&file, &heap).is_ok()) {
                std::thread::sleep(PERIOD);
            }
        };
        std::thread::Builder::new().name("Heap Counters".into()).spawn(serve).map(drop)
    }
}

/// Every table of one heap has the same entries in the same places.
struct Table {
    layout: Writer,
    bytes: Vec<u8>,
}

impl Table {
    fn add(&mut self, name: &str, units: Units, value: &[u8]) {
        let text_size = (units == Units::String).then_some(value.len() + 1);
        if let Some(entry) = self.layout.add(name, units, Variability::Variable, text_size) {
            self.bytes.extend(entry.bytes);
            self.bytes[entry.value_offset..][..value.len()].copy_from_slice(value);
        }
    }

    fn number(&mut self, name: &str, units: Units, value: u64) {
        self.add(name, units, &value.to_le_bytes());
    }

    fn space(&mut self, name: &str, space: SpaceUsage) {
        for (size, bytes) in [("used", space.used), ("capacity", space.committed), ("maxCapacity", space.max)]
        {
            self.number(&format!("sun.gc.generation.{name}.{size}"), Units::Bytes, bytes as u64);
        }
    }
}

fn table(heap: &raw::Heap, name: &str, started: SystemTime) -> Vec<u8> {
    let (usage, totals) = (heap.usage(), heap.statistics());
    let mut table = Table { layout: Writer::new(TABLE_BYTES), bytes: vec![0; PROLOGUE_SIZE] };
    for (counter, text) in [
        ("sun.rt.javaCommand", name),
        // It has no attach socket, so no tool may signal it to open one.
        ("sun.rt.jvmCapabilities", "0"),
        ("java.property.java.vm.name", "tenure-heap"),
        ("sun.gc.collector.0.name", "Young"),
        ("sun.gc.collector.1.name", "Full"),
    ] {
        table.add(counter, Units::String, text.as_bytes());
    }
    let nanos = |time: Duration| time.as_nanos() as u64;
    let started = started.duration_since(UNIX_EPOCH).unwrap_or_default();
    for (counter, units, value) in [
        ("sun.os.hrt.frequency", Units::Hertz, nanos(Duration::from_secs(1))),
        ("sun.os.hrt.ticks", Units::Ticks, nanos(heap.core().started.elapsed())),
        ("sun.rt.createVmBeginTime", Units::None, started.as_millis() as u64),
        ("sun.gc.collector.0.invocations", Units::Events, totals.young_count),
        ("sun.gc.collector.0.time", Units::Ticks, nanos(totals.young_time)),
        ("sun.gc.collector.1.invocations", Units::Events, totals.full_count),
        ("sun.gc.collector.1.time", Units::Ticks, nanos(totals.full_time)),
        ("tenure.gc.maxHeapBytes", Units::Bytes, heap.config().max_size as u64),
        ("tenure.gc.allocatedBytes", Units::Bytes, totals.freed + usage.used() as u64),
        ("tenure.gc.promotedBytes", Units::Bytes, totals.promoted),
    ] {
        table.number(counter, units, value);
    }
    if heap.config().collector == crate::Collector::Regional {
        table.number("tenure.gc.freedByCountingBytes", Units::Bytes, totals.reclaimed.by_counting);
        table.number("tenure.gc.freedByTracingBytes", Units::Bytes, totals.reclaimed.by_tracing);
    }
    for (index, pause) in totals.last_pauses.into_iter().enumerate() {
        let since_start = |at: std::time::Instant| nanos(at - heap.core().started);
        let (entry, exit) = pause.map_or((0, 0), |(start, end)| (since_start(start), since_start(end)));
        table.number(&format!("sun.gc.collector.{index}.lastEntryTime"), Units::Ticks, entry);
        table.number(&format!("sun.gc.collector.{index}.lastExitTime"), Units::Ticks, exit);
    }
    let young = |size: fn(&SpaceUsage) -> usize| size(&usage.eden) + size(&usage.survivor);
    let young = SpaceUsage {
        used: young(|space| space.used),
        committed: young(|space| space.committed),
        max: young(|space| space.max),
    };
    let spaces = [young, usage.eden, usage.survivor, SpaceUsage::default(), usage.old, usage.old];
    for (name, space) in
        ["0", "0.space.0", "0.space.1", "0.space.2", "1", "1.space.0"].into_iter().zip(spaces)
    {
        table.space(name, space);
    }
    table.bytes[..PROLOGUE_SIZE].copy_from_slice(&table.layout.prologue(0));
    table.bytes
}

use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use tenure_analysis::log::Report;
use tenure_formats::gc_log::{Change, Kind, Log, Time};

use crate::{damage, parse, report};

const UNIFIED: &str = "\
[0.004s][info][gc] Using Serial
[1.000s][info][gc,start] GC(0) Pause Young (Allocation Failure)
[1.000s][debug][gc,age] GC(0) Desired survivor size 512 bytes, new threshold 1 (max threshold 15)
[1.100s][info][gc,heap] GC(0) DefNew: 8192K(9216K)->1024K(9216K) Eden: 8192K(8192K)->0K(8192K) From: 0K(1024K)->1024K(1024K)
[1.100s][info][gc,heap] GC(0) Tenured: 0K(20480K)->2048K(20480K)
[1.100s][info][gc] GC(0) Pause Young (Allocation Failure) 8M->3M(29M) 100.000ms
[3.700s][info][gc,start] GC(1) Pause Young (Allocation Failure)
[3.700s][info][gc,start] GC(2) Pause Full (System.gc())
[3.990s][info][gc] GC(2) Pause Full (System.gc()) 11M->2M(29M) 290.000ms
[4.000s][info][gc] GC(1) Pause Young (Allocation Failure) 11M->2M(29M) 300.000ms
";

const CLASSIC: &str = "\
2020-03-01T01:00:00.500+0100: 1.500: [GC (Allocation Failure) 1.500: [ParNew
Desired survivor size 512 bytes, new threshold 2 (max 6)
- age   1:        900 bytes,        900 total
: 800K->100K(900K), 0.0100000 secs] 1800K->1200K(9000K), 0.0110000 secs] [Times: user=0.01 sys=0.00, real=0.01 secs]
2.000: [GC [1 CMS-initial-mark: 1100K(8100K)] 1300K(9000K), 0.0020000 secs]
2.100: [CMS-concurrent-mark: 0.050/0.090 secs]
2.200: [GC[YG occupancy: 300 K (900 K)]2.200: [Rescan (parallel) , 0.0010000 secs] [1 CMS-remark: 1100K(8100K)] 1400K(9000K), 0.0030000 secs]
3.000: [GC 3.000: [ParNew (promotion failed): 900K->900K(900K), 0.1000000 secs]3.100: [CMS3.200: [CMS-concurrent-sweep: 0.1/0.2 secs]
 (concurrent mode failure): 8000K->500K(8100K), 1.0000000 secs] 8900K->500K(9000K), [CMS Perm : 70K->60K(99K)], 1.2000000 secs]
5.000: [GC pause (G1 Evacuation Pause) (mixed) (to-space exhausted), 0.0400000 secs]
   [Parallel Time: 2.1 ms, GC Workers: 8]
   [Eden: 1.5M(2048.0K)->0.0B(2048.0K) Survivors: 512.0K->1024.0K Heap: 7.0M(9.0M)->4096.0K(9.0M)]
6.000: [Full GC (System) [PSYoungGen: 9K->0K(900K)] [PSOldGen: 90K->80K(8100K)] 99K->80K(9000K) [PSPermGen: 7K->7K(9K)], 0.5000000 secs]
7.000: [GC-- 9000K->9000K(9000K), 0.0600000 secs]
";

fn kib(before: u64, after: u64, capacity: u64) -> Option<Change> {
    Some(Change { before: before << 10, after: after << 10, capacity: capacity << 10 })
}

#[test]
fn figures_follow_from_the_pauses() {
    let figures = report(UNIFIED).statistics;
    // The full collection inside the young one is one pause.
    assert_eq!((figures.pauses.count, figures.pauses.p50, figures.pauses.max), (2, 0.1, 0.3));
    assert_eq!((figures.seconds, figures.throughput), (Some(4.0), Some(0.9)));
    assert_eq!((figures.allocation_rate, figures.promoted), (Some(f64::from(4 << 20)), Some(2 << 20)));
    assert_eq!(figures.causes[0].cause, "System.gc()");
}

#[test]
fn every_classic_pause_is_taken_apart() {
    let log = parse(CLASSIC);
    let found: Vec<_> = log
        .pauses
        .iter()
        .map(|pause| (pause.kind, pause.seconds, pause.heap, pause.promotion_failed))
        .collect();
    let expected = [
        (Kind::Young, 0.011, kib(1800, 1200, 9000), false),
        (Kind::InitialMark, 0.002, kib(1300, 1300, 9000), false),
        (Kind::Remark, 0.003, kib(1400, 1400, 9000), false),
        (Kind::Full, 1.2, kib(8900, 500, 9000), true),
        (Kind::Mixed, 0.04, kib(7168, 4096, 9216), true),
        (Kind::Full, 0.5, kib(99, 80, 9000), false),
        (Kind::Young, 0.06, kib(9000, 9000, 9000), true),
    ];
    assert_eq!((&found[..], log.unread_count, log.collector.as_deref()), (&expected[..], 0, Some("CMS")));
    let (young, failure) = (&log.pauses[0], &log.pauses[3]);
    assert_eq!(young.start, Time { uptime: Some(1.5), wall: Some(1_583_020_800.5) });
    assert_eq!((young.young, young.tenuring), (kib(800, 100, 900), Some((2, 6))));
    assert_eq!(
        (failure.old, failure.metadata, failure.concurrent_mode_failure),
        (kib(8000, 500, 8100), kib(70, 60, 99), true)
    );
    assert_eq!(log.cause_of(&log.pauses[5]), Some("System.gc()"));
}

#[test]
fn any_decorators_give_the_time() {
    let start =
        |decorators| parse(format!("{decorators}GC(3) Pause Remark 2M->2M(9M) 500.000ms")).pauses[0].start;
    let (uptime, wall) =
        (Time { uptime: Some(1.5), wall: None }, Time { uptime: None, wall: Some(1_583_020_800.0) });
    assert_eq!(start(""), Time::default());
    assert_eq!(
        ["[2000ms][77][78][host] ", "[2000000000ns] ", "output[2,000s][info ][gc  ] "].map(start),
        [uptime; 3]
    );
    assert_eq!(["[1583020800500ms] ", "[2020-02-29T20:30:00.500-0330][info] "].map(start), [wall; 2]);
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    for clean in [UNIFIED, CLASSIC] {
        let commas = clean.char_indices().map(|(at, letter)| match clean.as_bytes()[at..] {
            [b'.', b'0'..=b'9', ..] => ',',
            _ => letter,
        });
        let variants: [Vec<u8>; 6] = [
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            format!("\u{feff}{clean}").into(),
            format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            commas.collect::<String>().into(),
            clean.replace('\n', "\n[main] INFO (1) 5 [rows\nDone [ok]\n").into(),
        ];
        for variant in variants {
            let log = parse(&variant);
            assert_eq!(
                (log.pauses, log.unread_count),
                (parse(clean).pauses, 0),
                "{}",
                String::from_utf8_lossy(&variant)
            );
        }
    }
}

#[test]
fn events_that_are_not_understood_are_counted() {
    let log = parse(
        "[1.0s] GC(0) Pause Young (Normal) 9M->?M(9M) 1.0ms
         [2.0s] GC(1) Compaction 9M->1M(9M) 1.0ms
         3.000: [GC (Allocation Failure) [PSYoungGen: 9K->
         4.000: [GC 9K->1K(9K), 0.1 secs]
         : 9K->1K(9K), 0.1 secs] 9K->1K(9K), 0.1 secs]
         [5.0s] GC(2) Pause Full (System.gc())",
    );
    assert_eq!(
        (log.pauses.len(), log.unread.iter().map(|unread| unread.line).collect()),
        (1, vec![1, 2, 3, 5, 6])
    );
}

#[test]
fn rotated_and_gzipped_files_join_in_order_of_time() {
    let folder = tempfile::tempdir().unwrap();
    let (earlier, later) = UNIFIED.split_at(UNIFIED.find("[3.700s]").unwrap());
    let paths = ["gc.log", "gc.log.0.gz"].map(|name| folder.path().join(name));
    std::fs::write(&paths[0], later).unwrap();
    let mut zipped =
        flate2::write::GzEncoder::new(std::fs::File::create(&paths[1]).unwrap(), Default::default());
    zipped.write_all(earlier.as_bytes()).and_then(|()| zipped.finish()).unwrap();
    assert_eq!(Report::read(&paths, &|_, _| ()).unwrap().to_string(), report(UNIFIED).to_string());
}

#[test]
fn asking_what_a_pipe_holds_loses_none_of_it() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(UNIFIED.as_bytes()).unwrap();
    drop(writer);
    let path = PathBuf::from(format!("/proc/self/fd/{}", reader.as_raw_fd()));

    assert!(!tenure_analysis::is_heap_dump(&path).unwrap());

    assert_eq!(Report::read(&[path], &|_, _| ()).unwrap().to_string(), report(UNIFIED).to_string());
}

#[test]
fn progress_rises_through_a_long_file() {
    let (file, told) = (tempfile::NamedTempFile::new().unwrap(), std::cell::RefCell::new(Vec::new()));
    std::fs::write(&file, UNIFIED.repeat(6000)).unwrap();
    Report::read(&[file.path().to_owned()], &|_, done| told.borrow_mut().push(done)).unwrap();
    let told = told.into_inner();
    assert!(told.len() >= 3 && told.is_sorted() && told[0] < 0.5 && told[told.len() - 1] > 0.7, "{told:?}");
}

#[test]
fn a_restart_begins_a_new_run() {
    let twice = report(&UNIFIED.repeat(2));
    assert_eq!(
        (twice.runs, twice.statistics.seconds, twice.statistics.allocated),
        (2, Some(8.0), Some(32 << 20))
    );
}

#[test]
fn lines_are_whole_across_the_reader_s_buffer() {
    let log = parse(CLASSIC.replace('\n', "\r\n").repeat(2000));
    assert_eq!((log.pauses.len(), log.lines, log.unread_count), (7 * 2000, 14 * 2000, 0));
}

#[test]
fn a_damaged_log_is_refused_or_gives_sane_figures() {
    damage::fuzz([UNIFIED, CLASSIC].concat().repeat(3).as_bytes(), |bytes| {
        if let Ok(report) = Report::of(vec![(String::new(), Log::read(bytes).0)]) {
            assert!(report.statistics.throughput.is_none_or(|share| (0.0..=1.0).contains(&share)));
            assert!(!report.to_string().contains(|letter: char| letter.is_control() && letter != '\n'));
        }
    });
}

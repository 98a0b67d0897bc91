use std::sync::LazyLock;

use tempfile::TempDir;
use tenure_analysis::log::Report;

use crate::{jdk, report};

static CLASSES: LazyLock<TempDir> = LazyLock::new(|| jdk::compile("log/Patient.java"));

fn examine(fault: &str, options: &str) -> Report {
    let folder = jdk::run(&CLASSES, &format!("-Xlog:gc*,gc+age=debug:gc.log {options} Patient {fault}"));
    let report = Report::read(&[folder.path().join("gc.log")], &|_, _| ()).unwrap();
    assert_eq!(report.unread_lines, 0, "{report}");
    report
}

fn kinds(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.kind).collect()
}

/// Runs a program again with the options advised. Collections are counted, since times would vary.
fn advice_ends_full_collections(fault: &str, options: &str, diagnosis: &str) {
    let full = |report: &Report| {
        report.statistics.kinds.iter().find(|row| row.kind == "full").map_or(0, |row| row.count)
    };
    let before = examine(fault, options);
    let finding = before
        .findings
        .iter()
        .find(|finding| finding.kind == diagnosis)
        .unwrap_or_else(|| panic!("{before}"));
    let after = examine(fault, &format!("{options} {}", finding.options.join(" ")));
    assert!(
        full(&before) >= 2 && full(&after) == 0 && !kinds(&after).contains(&diagnosis),
        "{before}\n{after}"
    );
}

#[test]
fn advice_ends_premature_promotion() {
    advice_ends_full_collections(
        "promotion",
        "-XX:+UseSerialGC -Xms48m -Xmx48m -Xmn8m",
        "premature_promotion",
    );
}

#[test]
fn advice_ends_explicit_collections() {
    advice_ends_full_collections("explicit", "-XX:+UseParallelGC -Xms64m -Xmx64m", "explicit_collections");
}

#[test]
fn advice_ends_metadata_pressure() {
    advice_ends_full_collections("metadata", "-XX:+UseSerialGC -Xms128m -Xmx128m", "metadata_pressure");
}

#[test]
fn each_collector_of_a_healthy_program_is_read_and_left_alone() {
    for collector in ["Serial", "Parallel", "G1"] {
        let report = examine("none", &format!("-XX:+Use{collector}GC -Xms64m -Xmx64m"));
        assert_eq!((report.collector.as_deref(), kinds(&report)), (Some(collector), vec![]), "{report}");
        // What was allocated after the last collection is not logged.
        let allocated = report.statistics.allocated.unwrap() >> 20;
        assert!((370..480).contains(&allocated), "{report}");
    }
}

fn full_collections(live: impl Fn(u32) -> u32) -> String {
    let line = |at| {
        format!(
            "[{at}0.000s][gc] GC({at}) Pause Full (Allocation Failure) 900M->{}M(1000M) 50.000ms\n",
            live(at)
        )
    };
    (1..=40).map(line).collect()
}

#[test]
fn live_data_that_keeps_rising_is_a_leak() {
    let steady = report(&full_collections(|at| 100 + 10 * at + at % 3 * 15));
    assert_eq!(kinds(&steady), ["leak"]);
    assert!((steady.statistics.live.unwrap().rate.unwrap() / f64::from(1 << 20) - 1.0).abs() < 0.02);
    assert_eq!(kinds(&report(&full_collections(|at| if at == 35 { 290 } else { 100 + 10 * at }))), ["leak"]);
    assert_eq!(kinds(&report(&full_collections(|at| (100 + 80 * at).min(880)))), ["leak"]);
}

#[test]
fn promotion_is_estimated_where_only_the_whole_heap_is_logged() {
    let line = |at: u32| match 10 + at % 10 * 4 {
        10 => format!("[{at}.0s] GC({at}) Pause Full (Allocation Failure) 66M->10M(70M) 9.0ms\n"),
        left => format!(
            "[{at}.0s] GC({at}) Pause Young (Allocation Failure) {}M->{left}M(70M) 1.0ms\n",
            left + 16
        ),
    };
    let report = report(&(10..=40).map(line).collect::<String>());
    assert_eq!(
        (report.statistics.promoted, kinds(&report)),
        (Some((27 * 4) << 20), vec!["premature_promotion"])
    );
    assert!(report.to_string().contains("Promotion    about"));
}

#[test]
fn a_cache_that_fills_and_levels_off_is_not() {
    assert_eq!(kinds(&report(&full_collections(|at| (100 + 30 * at).min(500)))), [""; 0]);
}

#[test]
fn one_pause_far_longer_than_the_rest_is_a_stall() {
    let line =
        |at| format!("{at}00.000: [GC 900K->100K(1000K), {} secs]\n", if at == 7 { 20.0 } else { 0.05 });
    assert_eq!(kinds(&report(&(1..20).map(line).collect::<String>())), ["stall"]);
}

#[test]
fn concurrent_mode_failure_is_told_with_its_cost() {
    let report = report(
        "9.000: [GC (Allocation Failure) 9.000: [ParNew: 900K->900K(900K), 0.0000100 secs]9.000: [CMS
         (concurrent mode failure): 8000K->3000K(8192K), 2.0000000 secs] 8900K->3000K(9092K), 2.5000000 secs]",
    );
    assert_eq!(kinds(&report), ["concurrent_mode_failure"]);
    assert!(report.findings[0].evidence[0].contains("1 pause, 2.50 s"));
    assert_eq!(report.findings[0].options[0], "-XX:CMSInitiatingOccupancyFraction=60");
}

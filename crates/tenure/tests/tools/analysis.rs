//! `tenure hat` and `tenure log` as commands, on both VMs. Their analyses are tested in `tenure-analysis`.

use std::fs;

use crate::subject::{BOTH, Subject, TENURE, Vm, assert_fails, assert_has, find, json, limited, tenure};

#[test]
fn hat_names_the_holder_in_a_running_jvm() {
    for vm in BOTH {
        let subject = Subject::start(vm, &[]);
        assert_has(&tenure(&["hat", &subject.pid]), &["1 direct buffer, held by static field Subject.KEPT"]);
    }
}

/// A source file's classes have a loader of their own, as an application server's do.
#[test]
fn hat_finds_the_static_field_of_a_class_that_only_its_loader_holds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Main.java").display().to_string();
    let source = "class Main { public static void main(String[] args) throws Exception {
            Cache.ALL.add(new byte[9 << 20]); System.out.println(\"ready\"); System.in.read(); } }
        class Cache { static final java.util.List<Object> ALL = new java.util.ArrayList<>(); }";
    fs::write(&path, source).unwrap();
    let subject = Subject::start_with(Vm::Tenure, &[], &[&path]);
    assert_has(&tenure(&["hat", &subject.pid]), &["held by static field Cache.ALL", "<defined class>"]);
}

#[test]
fn hat_s_totals_agree_with_the_jvm_s_histogram() {
    for vm in BOTH {
        let subject = Subject::start(vm, &[]);
        let counted = tenure(&["map", "-histo:live", &subject.pid]);
        let expected: f64 = counted.split_whitespace().last().unwrap().parse().unwrap();
        let histogram = &json(&["hat", &subject.pid, "histogram"])["histogram"];
        let found = histogram["bytes"].as_f64().unwrap();
        assert!((found / expected - 1.0).abs() < 0.02, "{vm:?}: {found} against {expected}");
        let marker = if vm == Vm::Tenure { 16 } else { 24 };
        assert_eq!(find(&histogram["classes"], "class", "Subject$Marker")["shallow"], 12345 * marker);
    }
}

#[test]
fn a_dump_that_is_cut_short_has_its_own_status() {
    let (subject, folder) = (Subject::start(Vm::Tenure, &[]), tempfile::tempdir().unwrap());
    let path = folder.path().join("heap.hprof").display().to_string();
    tenure(&["map", &format!("-dump:live,file={path}"), &subject.pid]);
    let dump = fs::read(&path).unwrap();
    fs::write(&path, &dump[..dump.len() * 9 / 10]).unwrap();

    let output = limited(TENURE).args(["hat", &path]).output().unwrap();

    assert_eq!(output.status.code(), Some(3));
    assert_has(&String::from_utf8(output.stdout).unwrap(), &["Incomplete: the dump is cut short at byte"]);
    assert_fails(&["log", &path], "is a heap dump: use `tenure hat`");
}

#[test]
fn a_report_replaces_another_but_never_a_log() {
    const LOG: &str = "1.000: [GC 900K->100K(1000K), 0.01 secs]\n";
    let folder = tempfile::tempdir().unwrap();
    let [log, page] = ["gc.log", "gc.html"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&log, LOG).unwrap();

    tenure(&["log", &log, "--html", &page]);
    tenure(&["log", &log, "--html", &page]);
    assert_fails(&["log", &log, "--html", &log], "is not a web page");

    assert_eq!(fs::read_to_string(&log).unwrap(), LOG);
}

#[test]
fn log_reads_each_of_tenure_s_collectors() {
    let folder = tempfile::tempdir().unwrap();
    for (collector, option) in [("Serial", "Serial"), ("Parallel", "Parallel"), ("CMS", "ConcMarkSweep")] {
        let path = folder.path().join(collector).display().to_string();
        let options = [format!("-XX:+Use{option}GC"), format!("-Xlog:gc*:{path}")];
        Subject::start(Vm::Tenure, &["-XX:-UseSerialGC", &options[0], &options[1]]).finish();

        let report = json(&["log", &path]);

        assert_eq!((&report["collector"], &report["unread_lines"]), (&collector.into(), &0.into()));
        assert_eq!(find(&report["causes"], "cause", "System.gc()")["count"], 1);
    }
}

#[test]
fn log_and_stat_tell_how_the_regional_collector_freed_memory() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gc.log").display().to_string();
    let mut subject =
        Subject::start(Vm::Tenure, &["-XX:-UseSerialGC", "-XX:+UseRegionalGC", &format!("-Xlog:gc*:{path}")]);
    assert!(json(&["stat", &subject.pid])["freed"]["by_counting"].is_u64());
    assert!(tenure(&["stat", &subject.pid]).contains("COUNTED"));
    subject.finish();

    let report = json(&["log", &path]);

    assert_eq!((&report["collector"], &report["unread_lines"]), (&"Regional".into(), &0.into()));
    assert!(report["freed"]["by_tracing"].is_u64());
}

//! Tenure's tools, on each VM.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::json;

use crate::subject::{BOTH, Subject, TENURE, Vm, assert_fails, assert_has, find, jdk, json, limited, tenure};

#[test]
fn ps_finds_a_jvm_without_a_counter_file() {
    for vm in BOTH {
        let subject = Subject::start(vm, &["-XX:-UsePerfData"]);
        let (listed, pid) = (json(&["ps"]), subject.pid.parse::<u32>().unwrap());
        let own = listed.as_array().unwrap().iter().find(|jvm| jvm["pid"] == pid).unwrap();
        assert_eq!([&own["main"], &own["vm"]], [&json!("Subject"), &json!(format!("{vm:?}"))]);
        assert_fails(&["stat", &subject.pid], "shares no counters");
    }
    let subject = Subject::start(Vm::Tenure, &["-XX:+PerfDisableSharedMem"]).settled();
    assert_eq!(json(&["ps", &subject.pid])[0]["heap_max_bytes"], 64 << 20);
    assert!(!jdk("jps", &["-q"]).lines().any(|pid| pid == subject.pid));
}

#[test]
fn stat_prints_what_jstat_prints() {
    for vm in BOTH {
        // Without a compiler an idle JVM's counters stand still.
        let subject = Subject::start(vm, &["-Xint"]).settled();
        tenure(&["stat", &subject.pid, "100", "2"]);
        for option in tenure(&["stat", "-options"]).lines() {
            let args = [option, "-h1", &subject.pid, "1ms", "2"];
            assert_eq!(tenure(&[&["stat"], &args[..]].concat()), jdk("jstat", &args), "{vm:?} {option}");
        }
        let sample = json(&["stat", &subject.pid]);
        assert_eq!(
            (&sample["last_cause"], &sample["heap"]["max"]),
            (&json!("System.gc()"), &json!(64 << 20))
        );
        assert!(sample["old"]["used"].as_u64().unwrap() > 12345 * 16);
    }
    assert_eq!(tenure(&["stat", "-options"]), jdk("jstat", &["-options"]));
}

#[test]
fn info_shows_origins_and_sets_flags() {
    for vm in BOTH {
        let subject = Subject::start(vm, &[]);
        let pid = &*subject.pid;
        assert_eq!(
            tenure(&["info", "-flag", "+HeapDumpOnOutOfMemoryError", pid]),
            "-XX:+HeapDumpOnOutOfMemoryError\n"
        );
        assert_eq!(tenure(&["info", "-flag", "HeapDumpPath=/a b", pid]), "-XX:HeapDumpPath=/a b\n");
        let info = json(&["info", pid]);
        assert_eq!(find(&info["flags"], "name", "MaxHeapSize")["origin"], "command line");
        assert_eq!(find(&info["flags"], "name", "HeapDumpPath")["origin"], "attach");
        assert_eq!(info["properties"]["greeting"], "a b");
        assert_fails(&["info", "-flag", "MaxHeapSize=1", pid], "cannot be changed");
        assert_fails(&["info", "-flag", "MaxHeapFreeRatio=101", pid], "refused");
    }
}

#[test]
fn map_adds_up_to_the_resident_size() {
    for vm in BOTH {
        let subject = Subject::start(vm, &[]).settled();
        let map = json(&["map", &subject.pid]);
        let resident = |area| find(&map["areas"], "name", area)["resident"].as_f64().unwrap();
        let share = map["accounted"].as_f64().unwrap() / map["resident"].as_f64().unwrap();
        assert!((0.95..1.05).contains(&share), "{map}");
        assert!(
            resident("Old") > 12345.0 * 16.0 && resident("Stacks") > 0.0 && resident("Metadata") > 0.0,
            "{map}"
        );
        assert!(vm == Vm::HotSpot || resident("Direct buffers") >= f64::from(8 << 20), "{map}");
        let histogram = json(&["map", "-histo:live", &subject.pid]);
        assert_eq!(find(&histogram["classes"], "class", "Subject$Marker")["instances"], 12345);
    }
}

#[test]
fn stack_groups_threads_and_finds_the_deadlock() {
    for vm in BOTH {
        let subject = Subject::start(vm, &[]);
        let dump = json(&["stack", "-l", &subject.pid]);
        let [left, right] = ["left", "right"].map(|name| find(&dump["threads"], "name", name));
        assert_eq!(dump["deadlocks"], json!([["left", "right"]]));
        assert_eq!(
            (&left["monitors"][0], &left["waiting_for"]),
            (&right["waiting_for"], &right["synchronizers"][0])
        );
        assert_has(
            &tenure(&["stack", "--group", &subject.pid]),
            &[r#"3 threads, WAITING: "idle-0", "idle-1", "idle-2""#],
        );
    }
}

#[test]
fn a_jvm_in_a_container_is_reached() {
    for vm in BOTH {
        let (subject, folder) = (Subject::contained(vm, "true").settled(), tempfile::tempdir().unwrap());
        assert_has(&tenure(&["stack", &subject.pid]), &["Found 1 deadlock."]);
        let dump = folder.path().join("heap");
        tenure(&["map", &format!("-dump:file={}", dump.display()), &subject.pid]);
        assert!(std::fs::read(dump).unwrap().starts_with(b"JAVA PROFILE 1.0.2\0"));
    }
}

#[test]
fn a_misspelt_option_gets_the_nearest() {
    let output = limited(TENURE).args(["stat", "-gcutill", "1"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), &["--gcutil'"]);
}

#[test]
fn a_name_stands_for_a_pid() {
    let folder = tempfile::tempdir().unwrap();
    let name = format!("app-{}.jar", std::process::id());
    let jar = folder.path().join(&name).display().to_string();
    jdk("jar", &["-cfe", &jar, "Subject", "-C", &crate::subject::CLASSES, "."]);
    let first = Subject::start_with(Vm::Tenure, &[], &["-jar", &jar]);
    assert_has(&tenure(&["stack", &name]), &["Full thread dump Tenure"]);
    let second = Subject::start_with(Vm::HotSpot, &[], &["-jar", &jar]);
    for pid in [&first.pid, &second.pid] {
        assert_fails(&["stack", &name], pid);
    }
    assert_fails(&["stack", &format!("no-{name}")], "no JVM's main class matches");
}

#[test]
fn prometheus_is_served_on_loopback_until_the_jvm_ends() {
    let mut subject = Subject::start(Vm::Tenure, &[]).settled();
    let mut server = limited(TENURE);
    server.args(["stat", "--prometheus=0", &subject.pid]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = server.spawn().unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = line.split('/').nth(2).unwrap();
    assert!(address.starts_with("127.0.0.1:"), "{line}");
    let get = |host: &str| {
        let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET /metrics HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).map(|_| response).unwrap()
    };
    let expected =
        ["jvm_memory_max_bytes{area=\"heap\"} 67108864\n", "_seconds_count{gc=\"MarkSweepCompact\"} 1\n"];
    assert_has(&get(address), &expected);
    assert_has(&get("[::1]:9404"), &expected);
    assert_has(&get("example.com"), &["403"]);
    subject.finish();
    assert_eq!(server.wait().unwrap().code(), Some(1));
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&tenure(&["completions", shell]), &["gcutil", "histo"]);
    }
}

//! Targets that cannot be inspected, and files that must stay private and whole.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::subject::{
    BOTH, Subject, TENURE, Vm, assert_fails, assert_has, await_until, jdk, json, limited, tenure,
};

const TOOLS: [&str; 4] = ["stat", "info", "map", "stack"];

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_process_that_is_no_jvm_gets_no_signal() {
    let mut cat = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let pid = cat.id().to_string();
    TOOLS.iter().for_each(|tool| assert_fails(&[tool, &pid], "is not a JVM"));
    assert!(cat.wait().unwrap().success());
    TOOLS.iter().for_each(|tool| assert_fails(&[tool, &pid], "there is no process"));
}

#[test]
fn another_users_process_is_refused() {
    let subject = Subject::start(Vm::Tenure, &[]);
    let is_root = fs::metadata(format!("/proc/{}", subject.pid)).unwrap().uid() == 0;
    // Root becomes nobody, who may not reach the program by its path. Anyone else aims at the first process.
    let (options, pid) = if is_root { (&["--reuid=65534"][..], &*subject.pid) } else { (&[][..], "1") };
    for tool in TOOLS {
        let mut command = limited("setpriv");
        command.args(options).args(["/proc/self/fd/0", tool, pid]).stdin(fs::File::open(TENURE).unwrap());
        let output = command.output().unwrap();
        assert_has(&String::from_utf8_lossy(&output.stderr), &["belongs to another user"]);
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn a_stopped_jvm_gets_no_signal() {
    for vm in BOTH {
        let mut subject = Subject::start(vm, &[]);
        subject.signal("STOP");
        await_until(|| json(&["ps", &subject.pid])[0]["stopped"] == true);
        TOOLS.iter().for_each(|tool| assert_fails(&[tool, &subject.pid], "is stopped"));
        subject.signal("CONT");
        tenure(&["stack", &subject.pid]);
        assert_eq!(subject.finish(), "");
    }
}

#[test]
fn a_jvm_that_refuses_tools_gets_no_signal() {
    for vm in BOTH {
        let mut subject = Subject::start(vm, &["-XX:+DisableAttachMechanism"]);
        assert_fails(&["stack", &subject.pid], "DisableAttachMechanism");
        assert_eq!(subject.finish(), "");
    }
}

#[test]
fn tools_that_attach_at_once_cause_no_thread_dump() {
    let mut subject = Subject::start(Vm::Tenure, &[]);
    let pid = &*subject.pid;
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| tenure(&["stack", pid])))));
    assert_eq!(subject.finish(), "");
}

#[test]
fn the_socket_is_private_comes_back_and_leaves_with_the_process() {
    // Under `-Xrs` no signal can ask for it.
    for options in [&[][..], &["-Xrs"]] {
        let mut subject = Subject::start(Vm::Tenure, options).settled();
        tenure(&["stack", &subject.pid]);
        let descriptors = fs::read_dir(format!("/proc/{}/fd", subject.pid)).unwrap();
        let mut paths = descriptors.filter_map(|entry| entry.unwrap().path().read_link().ok());
        let counters = paths.find(|path| path.ends_with(&subject.pid)).unwrap();
        assert_eq!([mode(subject.socket()), mode(&counters)], [0o600; 2]);

        fs::remove_file(subject.socket()).unwrap();
        await_until(|| subject.socket().exists());
        tenure(&["stack", &subject.pid]);
        assert_eq!(subject.finish(), "");
        assert!(!subject.socket().exists() && !counters.exists());
    }
}

#[test]
fn links_planted_in_tmp_are_not_followed() {
    let links = "mkdir victim && ln -s victim hsperfdata_root && ln -s victim/socket .java_pid1";
    let subject = Subject::contained(Vm::Tenure, links).settled();
    tenure(&["stack", &subject.pid]);
    assert_eq!(fs::read_dir(format!("/proc/{}/root/tmp/victim", subject.pid)).unwrap().count(), 0);
}

#[test]
fn a_dump_is_private_and_replaces_nothing_unasked() {
    for vm in BOTH {
        let (subject, folder) = (Subject::start(vm, &[]), tempfile::tempdir().unwrap());
        let path = |name: &str| folder.path().join(name);
        let option = |options: &str, name| format!("-dump:{options},file={}", path(name).display());
        tenure(&["map", &option("live", "heap"), &subject.pid]);
        assert!(fs::read(path("heap")).unwrap().starts_with(b"JAVA PROFILE 1.0.2\0"));
        assert_fails(&["map", &option("live", "heap"), &subject.pid], "exists");
        tenure(&["map", &option("gz=1,overwrite", "heap"), &subject.pid]);
        assert!(fs::read(path("heap")).unwrap().starts_with(b"\x1f\x8b"));
        assert_eq!(mode(path("heap")), 0o600);

        std::os::unix::fs::symlink(path("elsewhere"), path("link")).unwrap();
        assert_fails(&["map", &option("overwrite", "link"), &subject.pid], "not a regular file");
        assert_fails(&["map", &option("all", "missing/heap"), &subject.pid], "does not exist");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}

#[test]
fn a_dump_that_fails_half_way_leaves_nothing() {
    for vm in BOTH {
        let (subject, folder) = (Subject::start(vm, &[]), tempfile::tempdir().unwrap());
        crate::subject::succeed(Command::new("prlimit").args(["--fsize=100000", "--pid", &subject.pid]));
        let option = format!("-dump:file={}/heap", folder.path().display());
        assert_fails(&["map", &option, &subject.pid], "too large");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn a_full_heap_can_still_be_inspected() {
    let subject =
        Subject::start_with(Vm::Tenure, &["-Xmx8m", "-XX:MaxDirectMemorySize=9m"], &["Subject", "fill"]);
    assert_has(&jdk("jmap", &["-histo", &subject.pid]), &["[Ljava.lang.Object;"]);
    assert_has(&tenure(&["stack", &subject.pid]), &["Found 1 deadlock."]);
}

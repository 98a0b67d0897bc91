//! The JDK's own tools, on a Tenure process.

use crate::subject::{CLASSES, Subject, TENURE, Vm, assert_has, jdk, jdk_command, limited, succeed};

#[test]
fn jps_lists_it_until_it_ends() {
    let mut subject = Subject::start(Vm::Tenure, &[]).settled();
    let line = format!("{} Subject an-argument -Xmx64m", subject.pid);
    assert_has(&jdk("jps", &["-mv"]), &[&line]);
    let on_tenure = succeed(limited(TENURE).args(["java", "-m", "jdk.jcmd/sun.tools.jps.Jps", "-mv"]));
    assert_has(&on_tenure, &[&line]);
    subject.finish();
    assert!(!jdk("jps", &["-mv"]).contains(&line));
}

#[test]
fn jinfo_reads_and_sets_flags() {
    let subject = Subject::start(Vm::Tenure, &[]);
    let pid = &*subject.pid;
    assert_has(&jdk("jinfo", &[pid]), &["greeting=a b", "-XX:MaxHeapSize=67108864", "java_command: Subject"]);
    jdk("jinfo", &["-flag", "+HeapDumpOnOutOfMemoryError", pid]);
    assert_eq!(
        jdk("jinfo", &["-flag", "HeapDumpOnOutOfMemoryError", pid]),
        "-XX:+HeapDumpOnOutOfMemoryError\n"
    );
    assert!(!jdk_command("jinfo").args(["-flag", "MaxHeapSize=1", pid]).output().unwrap().status.success());
}

#[test]
fn jmap_counts_and_dumps() {
    let (subject, folder) = (Subject::start(Vm::Tenure, &[]), tempfile::tempdir().unwrap());
    let pid = &*subject.pid;
    assert_has(&jdk("jmap", &["-histo:live", pid]), &["12345         197520  Subject$Marker\n"]);
    assert_has(&jdk("jmap", &["-clstats", pid]), &["<boot class loader>", "AppClassLoader"]);
    assert_has(&jdk("jmap", &["-finalizerinfo", pid]), &["waiting for finalization"]);
    let dump = folder.path().join("heap.gz").display().to_string();
    assert_has(&jdk("jmap", &[&format!("-dump:live,gz=1,file={dump}"), pid]), &["Heap dump file created"]);
    assert!(
        limited("gzip").args(["-dc", &dump]).output().unwrap().stdout.starts_with(b"JAVA PROFILE 1.0.2\0")
    );
}

#[test]
fn jstack_and_sigquit_show_the_deadlock() {
    let mut subject = Subject::start(Vm::Tenure, &[]);
    let expected = ["waiting for ownable synchronizer", "waiting to lock monitor", "Found 1 deadlock."];
    let dump = jdk("jstack", &["-l", &subject.pid]);
    assert_has(&dump, &expected);
    assert_has(&dump, &["Locked ownable synchronizers:\n\t- <0x"]);
    subject.signal("QUIT");
    assert_has(&subject.read_through("Metaspace"), &expected);
}

#[test]
fn jcmd_runs_commands() {
    let (subject, folder) = (Subject::start(Vm::Tenure, &[]), tempfile::tempdir().unwrap());
    let (script, dump) = (folder.path().join("script"), folder.path().join("a dump"));
    let commands = format!(
        "help\nGC.run\nGC.run_finalization\nGC.heap_info\nGC.class_histogram -all\nGC.heap_dump '{0}'\n\
         GC.heap_dump -overwrite -all '{0}'\nVM.version\nVM.uptime\nVM.set_flag MaxHeapFreeRatio 80\nVM.flags\n\
         Thread.print -l=true -e\n",
        dump.display()
    );
    std::fs::write(&script, commands).unwrap();
    let output = jdk("jcmd", &[&subject.pid, "-f", script.to_str().unwrap()]);
    assert_has(
        &output,
        &["VM.uptime\n", "eden space", "Subject$Marker", "JDK 17", "MaxHeapFreeRatio=80", "allocated="],
    );
    assert_eq!(output.matches("Heap dump file created").count(), 2);
    assert_has(&jdk("jstat", &["-gccause", &subject.pid]), &["Heap Dump Initiated GC"]);
}

#[test]
fn a_jmx_client_connects_as_jconsole_does() {
    let subject = Subject::start(Vm::Tenure, &[]);
    assert_eq!(
        jdk("java", &["-cp", &CLASSES, "Monitor", &subject.pid]),
        "2 deadlocked\ntrue\nonly a local tool may run ManagementAgent.stop\n"
    );
}

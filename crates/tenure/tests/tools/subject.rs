//! Starts the JVMs that tools look at, and runs the tools.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use tenure_options::{Environment, Jdk};

pub const TENURE: &str = env!("CARGO_BIN_EXE_tenure");
const TIMEOUT: Duration = Duration::from_secs(120);

static JDK: LazyLock<PathBuf> = LazyLock::new(|| Jdk::find(&Environment::of_process()).unwrap().home);
pub static CLASSES: LazyLock<String> = LazyLock::new(|| {
    let classes = format!("{}/tools", env!("CARGO_TARGET_TMPDIR"));
    let source = |name| format!("{}/../../tests/tools/{name}.java", env!("CARGO_MANIFEST_DIR"));
    jdk("javac", &["-d", &classes, &source("Subject"), &source("Monitor")]);
    classes
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vm {
    HotSpot,
    Tenure,
}

pub const BOTH: [Vm; 2] = [Vm::HotSpot, Vm::Tenure];

pub struct Subject {
    pub pid: String,
    /// `timeout`, whose child is the JVM.
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Subject {
    pub fn start(vm: Vm, options: &[&str]) -> Subject {
        Subject::start_with(vm, options, &["Subject", "an-argument"])
    }

    pub fn start_with(vm: Vm, options: &[&str], program: &[&str]) -> Subject {
        Subject::start_through(&[], vm, options, program)
    }

    /// As the first process of a container whose `/tmp` is new, after `preparation` has run there.
    pub fn contained(vm: Vm, preparation: &str) -> Subject {
        // The new folder may hide the program and the classes, so both are opened first.
        let script = format!(
            "exec 3<\"$1\" && shift && cd '{}' && mount -t tmpfs none /tmp && cp -r . /tmp/classes && cd /tmp && \
             {preparation} && exec /proc/self/fd/3 \"$@\"",
            *CLASSES
        );
        let wrapper = ["unshare", "-rpm", "--kill-child", "--mount-proc", "sh", "-c", &script, "sh"];
        let mut subject = Subject::start_through(&wrapper, vm, &["-cp", "classes"], &["Subject"]);
        subject.pid = succeed(limited("pgrep").args(["-P", &subject.pid])).trim().to_owned();
        subject
    }

    fn start_through(wrapper: &[&str], vm: Vm, options: &[&str], program: &[&str]) -> Subject {
        let mut command = limited("sh");
        command.args(["-c", "echo $$; exec \"$@\"", "sh"]).args(wrapper);
        match vm {
            Vm::HotSpot => command.arg(JDK.join("bin/java")),
            Vm::Tenure => command.args([TENURE, "java"]),
        };
        command
            .args(["-Xmx64m", "-XX:+UseSerialGC", "-Dgreeting=a b", "-cp", &CLASSES])
            .args(options)
            .args(program);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut subject =
            Subject { pid: String::new(), output: BufReader::new(child.stdout.take().unwrap()), child };
        subject.pid = subject.read_through("\n").trim().to_owned();
        assert_eq!(subject.read_through("\n"), "ready\n");
        subject
    }

    /// What it prints, up to the line that has `text`.
    pub fn read_through(&mut self, text: &str) -> String {
        let mut read = String::new();
        while !read.contains(text) {
            assert_ne!(self.output.read_line(&mut read).unwrap(), 0, "no {text:?} in {read:?}");
        }
        read
    }

    pub fn signal(&self, name: &str) {
        succeed(limited("sh").args(["-c", &format!("kill -{name} {}", self.pid)]));
    }

    /// Ends it, and returns whatever else it printed.
    pub fn finish(&mut self) -> String {
        drop(self.child.stdin.take());
        let mut rest = String::new();
        let _ = self.output.read_to_string(&mut rest);
        let _ = self.child.wait();
        rest
    }

    pub fn socket(&self) -> PathBuf {
        Path::new("/tmp").join(format!(".java_pid{}", self.pid))
    }

    /// Waits until the counters show the program's collection.
    pub fn settled(self) -> Subject {
        await_until(|| json(&["stat", "-gcutil", &self.pid])["FGC"] == 1);
        self
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        self.finish();
    }
}

pub fn await_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < TIMEOUT, "out of time");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn limited(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--foreground", "--signal=KILL", &TIMEOUT.as_secs().to_string()]).arg(program);
    command.env("LC_ALL", "C.UTF-8").env("JAVA_HOME", &*JDK).env_remove("JAVA_TOOL_OPTIONS");
    command
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {stdout}{stderr}");
    stdout
}

pub fn jdk_command(tool: &str) -> Command {
    limited(JDK.join("bin").join(tool))
}

#[track_caller]
pub fn jdk(tool: &str, args: &[&str]) -> String {
    succeed(jdk_command(tool).args(args))
}

#[track_caller]
pub fn tenure(args: &[&str]) -> String {
    succeed(limited(TENURE).args(args))
}

#[track_caller]
pub fn json(args: &[&str]) -> Value {
    serde_json::from_str(&succeed(limited(TENURE).args(args).arg("--json"))).unwrap()
}

/// Checks that the command fails with one line that has `text`.
#[track_caller]
pub fn assert_fails(args: &[&str], text: &str) {
    let output = limited(TENURE).args(args).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), error.lines().count()), (Some(1), 1), "{args:?}: {error}");
    assert_has(&error, &[text]);
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// The element of an array whose `key` is `value`.
#[track_caller]
pub fn find<'a>(array: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = array.as_array().unwrap().iter().find(|element| element[key] == value);
    found.unwrap_or_else(|| panic!("no {value} in {array}"))
}

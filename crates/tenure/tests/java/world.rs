//! Compiles every test program once, and runs shell commands in which `java` is one VM or the other.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::Failed;
use tenure_options::{Environment, Jdk};

const TIMEOUT_SECONDS: &str = "90";
const SOURCES: [&str; 3] = ["programs", "programs/support", "commands/fixtures"];
/// The internal packages that the programs may use.
pub const EXPORTS: [&str; 2] = [
    "--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED",
    "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
];

static JDK: LazyLock<PathBuf> = LazyLock::new(|| Jdk::find(&Environment::of_process()).unwrap().home);
static FIXTURES: LazyLock<PathBuf> = LazyLock::new(build_fixtures);

#[derive(Clone, Copy)]
pub enum Vm {
    HotSpot,
    Tenure,
}

/// The files with this extension in a folder under `tests`, sorted.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(folder);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_string_lossy().into_owned()
}

fn build_fixtures() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("bin")).unwrap();
    let succeed = |command: &mut Command| {
        assert!(command.current_dir(&folder).status().unwrap().success(), "{command:?}")
    };
    succeed(
        Command::new(JDK.join("bin/javac"))
            .args([
                "-J-XX:TieredStopAtLevel=1",
                "-Xlint:all",
                "-Werror",
                "-g",
                "-encoding",
                "UTF-8",
                "-d",
                "classes",
            ])
            .args(EXPORTS)
            .args(SOURCES.iter().flat_map(|folder| files(folder, "java"))),
    );
    succeed(Command::new(JDK.join("bin/java")).args([
        "-XX:TieredStopAtLevel=1",
        "-cp",
        "classes",
        "Fixtures",
    ]));
    for source in SOURCES.iter().flat_map(|folder| files(folder, "c")) {
        succeed(
            Command::new("cc")
                .args([
                    "-shared",
                    "-fPIC",
                    "-pthread",
                    "-Wall",
                    "-Werror",
                    "-o",
                    &format!("lib{}.so", stem(&source)),
                ])
                .args(["include", "include/linux"].map(|folder| format!("-I{}", JDK.join(folder).display())))
                .arg(source),
        );
    }
    let java = folder.join("bin/java");
    fs::write(&java, format!("#!/bin/sh\nexec '{}' java \"$@\"\n", env!("CARGO_BIN_EXE_tenure"))).unwrap();
    fs::set_permissions(&java, fs::Permissions::from_mode(0o755)).unwrap();
    // Like a user's runs after the first, every test starts from an image.
    succeed(Command::new(java).arg("-Xshare:dump").env("JAVA_HOME", &*JDK).env("XDG_CACHE_HOME", &folder));
    folder
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a shell script in an empty folder.
pub fn run(vm: Vm, script: &str) -> Outcome {
    let bin = match vm {
        Vm::HotSpot => JDK.join("bin"),
        Vm::Tenure => FIXTURES.join("bin"),
    };
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new("timeout")
        .args(["--signal=KILL", TIMEOUT_SECONDS, "sh", "-c", &format!("ulimit -c 0\n{script}")])
        .current_dir(&folder)
        .env_clear()
        .env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()))
        .envs([("JAVA_HOME", &*JDK), ("F", &*FIXTURES), ("CLASSPATH", &FIXTURES.join("classes"))])
        .env("XDG_CACHE_HOME", &*FIXTURES)
        .envs([("LC_ALL", "C.UTF-8"), ("TZ", "UTC"), ("TENURE", env!("CARGO_BIN_EXE_tenure"))])
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Outcome { status: output.status.code(), stdout, stderr }
}

impl Outcome {
    pub fn transcript(&self) -> String {
        let status = self.status.map_or("killed, or out of time".into(), |code| code.to_string());
        format!("{}-- stderr\n{}-- status {status}\n", self.stdout, self.stderr)
    }

    pub fn must_equal(&self, reference: &Outcome) -> Result<(), Failed> {
        let (expected, found) = (reference.transcript(), self.transcript());
        if expected == found && reference.status.is_some() {
            return Ok(());
        }
        let difference = similar::TextDiff::from_lines(&expected, &found);
        Err(difference.unified_diff().context_radius(1).header("java", "tenure").into())
    }
}

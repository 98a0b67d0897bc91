//! Runs this crate's Java programs on the JDK, for the dumps and logs that they leave.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tenure_options::{Environment, Jdk};

fn tool(name: &str, folder: &Path, arguments: &[&str]) {
    let path = Jdk::find(&Environment::of_process()).unwrap().home.join("bin").join(name);
    let mut command = Command::new("timeout");
    let output = command
        .args(["--signal=KILL", "300"])
        .arg(path)
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
}

/// Returns the folder of the classes. `source` is relative to `tests`.
pub fn compile(source: &str) -> TempDir {
    let (classes, source) = (folder(), format!("{}/tests/{source}", env!("CARGO_MANIFEST_DIR")));
    tool(
        "javac",
        classes.path(),
        &["-J-XX:TieredStopAtLevel=1", "-Xlint:all", "-Werror", "-d", ".", &source],
    );
    classes
}

/// Returns the folder that it ran in.
pub fn run(classes: &TempDir, arguments: &str) -> TempDir {
    let (folder, common) = (folder(), ["-XX:TieredStopAtLevel=1", "-cp", classes.path().to_str().unwrap()]);
    tool("java", folder.path(), &[&common[..], &arguments.split_whitespace().collect::<Vec<_>>()].concat());
    folder
}

fn folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

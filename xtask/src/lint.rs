//! One linter for each language. The test harness lints the Java and C that it compiles itself.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{HEAP_MODEL, docs, tools};

const PYTHON_INPUTS: &str = "tests/applications/inputs";
const PYTHON: [&str; 9] = [
    "benchmarks/analysis",
    "benchmarks/publish",
    "benchmarks/run",
    "benchmarks/tools",
    "tests/applications/run",
    "tests/behaviour/run",
    "tests/openjdk/discover",
    "tests/openjdk/run",
    "tests/soak/run",
];
const JAVA: [&str; 8] = [
    "benchmarks/kernels",
    "benchmarks/src",
    "examples",
    "tests/behaviour/cases",
    "tests/behaviour/support",
    "tests/openjdk",
    "tests/soak",
    "tests/tools",
];

pub fn all(shell: &Shell) -> Result<()> {
    tools::select_jdk(shell)?;
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo clippy --workspace --all-targets -- --deny warnings").run()?;
    for manifest in [HEAP_MODEL, "benchmarks/heap/Cargo.toml"] {
        cmd!(shell, "cargo fmt --check --manifest-path {manifest}").run()?;
        cmd!(shell, "cargo clippy --manifest-path {manifest} --all-targets -- --deny warnings").run()?;
    }
    docs::check(shell)?;
    python(shell)?;
    tools::npm(shell, "lint")?;
    java_and_c(shell)
}

fn python(shell: &Shell) -> Result<()> {
    let bin = tools::python_linters(shell)?;
    cmd!(shell, "{bin}/ruff check --quiet {PYTHON...} {PYTHON_INPUTS}").run()?;
    cmd!(shell, "{bin}/ruff format --quiet --check {PYTHON...} {PYTHON_INPUTS}").run()?;
    // One at a time: mypy takes every script for the same module.
    for script in PYTHON {
        cmd!(shell, "{bin}/mypy --strict --cache-dir {bin}/../mypy-cache {script}").run()?;
    }
    Ok(())
}

fn java_and_c(shell: &Shell) -> Result<()> {
    let scratch = shell.create_temp_dir()?;
    let classes = scratch.path();
    let class_path = std::env::join_paths(tools::workload_jars(shell)?)?;
    let java = files(shell, &JAVA, "java")?;
    // Debian's jars name optional neighbours that are not installed, which `path` would report.
    cmd!(
        shell,
        "javac -Xlint:all,-path -Werror -proc:none -encoding UTF-8 -cp {class_path} -d {classes} {java...}"
    )
    .quiet()
    .run()?;
    let include = tools::jdk_home()?.join("include");
    let c = files(shell, &JAVA, "c")?;
    Ok(cmd!(shell, "cc -fsyntax-only -Wall -Werror -I{include} -I{include}/linux {c...}").run()?)
}

fn files(shell: &Shell, folders: &[&str], extension: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for folder in folders {
        found.extend(shell.read_dir(folder)?);
    }
    found.retain(|path| path.extension().is_some_and(|found| found == extension));
    Ok(found)
}

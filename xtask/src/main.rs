//! The project's tasks: `cargo xtask <task>`.

mod docs;
mod lint;
mod release;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "\
cargo xtask test               get what the tests need, then run the linters and the tests
cargo xtask lint               only the linters
cargo xtask docs               rewrite the flag tables of docs/options.md
cargo xtask openjdk [ARGS]     OpenJDK's own tests, fetched from Debian (tests/openjdk/run --help)
cargo xtask apps [ARGS]        real applications, fetched from Debian and PyPI (tests/applications/run --help)
cargo xtask soak [ARGS]        every collector under a long mixed load (tests/soak/run --help)
cargo xtask release            the release archive, under target
cargo xtask bench --jdk25 DIR  the figures of docs/performance.md (benchmarks/publish --help)";

/// Loom's checks of the heap's protocols. It lies outside the workspace.
const HEAP_MODEL: &str = "crates/heap/model/Cargo.toml";

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", [])) => test(&shell),
        Some(("lint", [])) => lint::all(&shell),
        Some(("docs", [])) => Ok(shell.write_file(docs::OPTIONS, docs::options_page(&shell)?)?),
        Some(("openjdk", rest)) => {
            let vm = build_release(&shell)?;
            Ok(cmd!(shell, "tests/openjdk/run --vm {vm} {rest...}").run()?)
        }
        Some(("apps", rest)) => {
            tools::applications(&shell)?;
            build_release(&shell)?;
            let tenure = target_dir(&shell).join("release/tenure");
            Ok(cmd!(shell, "tests/applications/run --tenure {tenure} {rest...}").run()?)
        }
        Some(("soak", rest)) => {
            build_release(&shell)?;
            let tenure = target_dir(&shell).join("release/tenure");
            Ok(cmd!(shell, "tests/soak/run --tenure {tenure} {rest...}").run()?)
        }
        Some(("release", [])) => build_release(&shell).and_then(|_| release::archive(&shell)),
        Some(("bench", rest)) => bench(&shell, rest),
        _ => bail!("choose a task:\n{USAGE}"),
    }
}

fn test(shell: &Shell) -> Result<()> {
    lint::all(shell)?;
    cmd!(shell, "cargo test --workspace --no-fail-fast").run()?;
    cmd!(shell, "cargo test --manifest-path {HEAP_MODEL}").run()?;
    let vm = vm_command(shell, "debug");
    cmd!(shell, "tests/behaviour/run --vm {vm}").run()?;
    console(shell)?;
    let concurrent = "-XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=30 -XX:+VerifyAfterGC";
    let [parallel, regional] =
        ["Parallel", "Regional"].map(|name| format!("-XX:+Use{name}GC -XX:+VerifyAfterGC"));
    for options in ["-XX:+UseSerialGC", &parallel, concurrent, &regional] {
        cmd!(shell, "benchmarks/run --size small --runs 1 --vm {vm}' '{options}").run()?;
    }
    Ok(())
}

/// The console's page, in a browser.
fn console(shell: &Shell) -> Result<()> {
    tools::chromium(shell)?;
    let _binary = shell.push_env("TENURE", target_dir(shell).join("debug/tenure"));
    tools::npm(shell, "test")
}

fn bench(shell: &Shell, rest: &[String]) -> Result<()> {
    tools::workload_jars(shell)?;
    let python = tools::python_with_plots(shell)?;
    let vm = build_release(shell)?;
    Ok(cmd!(shell, "{python} benchmarks/publish --vm {vm} {rest...}").run()?)
}

fn build_release(shell: &Shell) -> Result<String> {
    tools::select_jdk(shell)?;
    cmd!(shell, "cargo build --release").run()?;
    Ok(vm_command(shell, "release"))
}

/// The command that stands in for `java`, quoted for the runners.
fn vm_command(shell: &Shell, profile: &str) -> String {
    format!("'{}' java", target_dir(shell).join(profile).join("tenure").display())
}

fn target_dir(shell: &Shell) -> PathBuf {
    shell.current_dir().join(shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

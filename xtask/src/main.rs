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
            let vm = vm_command(&build_release(&shell)?);
            Ok(cmd!(shell, "tests/openjdk/run --vm {vm} {rest...}").run()?)
        }
        Some(("apps", rest)) => {
            tools::applications(&shell)?;
            let tenure = build_release(&shell)?;
            Ok(cmd!(shell, "tests/applications/run --tenure {tenure} {rest...}").run()?)
        }
        Some(("soak", rest)) => {
            let tenure = build_release(&shell)?;
            Ok(cmd!(shell, "tests/soak/run --tenure {tenure} {rest...}").run()?)
        }
        Some(("release", [])) => release::archive(&shell, &build_release(&shell)?),
        Some(("bench", rest)) => bench(&shell, rest),
        _ => bail!("choose a task:\n{USAGE}"),
    }
}

fn test(shell: &Shell) -> Result<()> {
    lint::all(shell)?;
    cmd!(shell, "cargo test --workspace --no-fail-fast").run()?;
    cmd!(shell, "cargo test --manifest-path {HEAP_MODEL}").run()?;
    let tenure = target_dir(shell).join("debug/tenure");
    let vm = vm_command(&tenure);
    cmd!(shell, "tests/behaviour/run --vm {vm}").run()?;
    console(shell, &tenure)?;
    let concurrent = "-XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=30 -XX:+VerifyAfterGC";
    let [parallel, regional] =
        ["Parallel", "Regional"].map(|name| format!("-XX:+Use{name}GC -XX:+VerifyAfterGC"));
    for options in ["-XX:+UseSerialGC", &parallel, concurrent, &regional] {
        cmd!(shell, "benchmarks/run --size small --runs 1 --vm {vm}' '{options}").run()?;
    }
    Ok(())
}

/// The console's page, in a browser.
fn console(shell: &Shell, tenure: &Path) -> Result<()> {
    tools::command(shell, "chromium")?;
    let _binary = shell.push_env("TENURE", tenure);
    tools::npm(shell, "test")
}

fn bench(shell: &Shell, rest: &[String]) -> Result<()> {
    tools::workload_jars(shell)?;
    let python = tools::python_with_plots(shell)?;
    let vm = vm_command(&build_release(shell)?);
    Ok(cmd!(shell, "{python} benchmarks/publish --vm {vm} {rest...}").run()?)
}

/// Returns the binary.
fn build_release(shell: &Shell) -> Result<PathBuf> {
    tools::select_jdk(shell)?;
    cmd!(shell, "cargo build --release").run()?;
    Ok(target_dir(shell).join("release/tenure"))
}

/// The command that stands in for `java`, quoted for the runners.
fn vm_command(tenure: &Path) -> String {
    format!("'{}' java", tenure.display())
}

fn target_dir(shell: &Shell) -> PathBuf {
    shell.current_dir().join(shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

//! Finds or fetches what the linters, tests and benchmarks need.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tenure_options::{Environment, Jdk};
use xshell::{Shell, cmd};

const PYTHON_LINTERS: [&str; 2] = ["ruff==0.14.0", "mypy==1.18.2"];
/// Debian's packages, and how the name of each one's jar begins.
const WORKLOAD_JARS: [(&str, &str); 4] = [
    ("libh2-java", "h2.jar"),
    ("liblucene8-java", "lucene-core-8."),
    ("librhino-java", "js.jar"),
    ("libtomcat10-embed-java", "tomcat10-embed-core.jar"),
];
const APPLICATIONS: [&str; 16] = [
    "ant",
    "ant-optional",
    "ecj",
    "groovy",
    "junit4",
    "jython",
    "libjacoco-java",
    "libmaven-compiler-plugin-java",
    "libmaven-jar-plugin-java",
    "libmaven-resources-plugin-java",
    "libnetty-java",
    "libsurefire-java",
    "maven",
    "plantuml",
    "scala",
    "tomcat10-user",
];
const SPARK: &str = "pyspark==3.5.3";

pub fn jdk_home() -> Result<PathBuf> {
    Ok(Jdk::find(&Environment::of_process())?.home)
}

/// Puts the JDK that Tenure would use first on `PATH`, so that it is also the one compared against.
pub fn select_jdk(shell: &Shell) -> Result<()> {
    let bin = jdk_home()?.join("bin");
    ensure!(bin.join("javac").is_file(), "{} has no javac: install a full JDK 17", bin.display());
    put_on_path(shell, &bin)
}

fn put_on_path(shell: &Shell, bin: &Path) -> Result<()> {
    shell.set_var("PATH", format!("{}:{}", bin.display(), shell.var("PATH")?));
    Ok(())
}

/// Returns the folder of `ruff` and `mypy`, in a virtual environment under `target`.
pub fn python_linters(shell: &Shell) -> Result<PathBuf> {
    python_environment(shell, "python", &PYTHON_LINTERS, "mypy")
}

/// Returns a Python that has Matplotlib.
pub fn python_with_plots(shell: &Shell) -> Result<PathBuf> {
    Ok(python_environment(shell, "plots", &["matplotlib==3.10.*"], "fonttools")?.join("python"))
}

/// Installs the applications that `tests/applications/run` starts, and puts Spark's scripts on `PATH`.
pub fn applications(shell: &Shell) -> Result<()> {
    if cmd!(shell, "dpkg --status {APPLICATIONS...}").quiet().ignore_stdout().ignore_stderr().run().is_err() {
        install(shell, &APPLICATIONS)?;
    }
    put_on_path(shell, &python_environment(shell, "spark", &[SPARK], "spark-submit")?)
}

/// Returns the `bin` of a virtual environment, having made it if `command` was not there.
fn python_environment(shell: &Shell, name: &str, packages: &[&str], command: &str) -> Result<PathBuf> {
    let environment = crate::target_dir(shell).join(name);
    let bin = environment.join("bin");
    if !bin.join(command).is_file() {
        if cmd!(shell, "python3 -c 'import ensurepip, tomllib'").quiet().ignore_stderr().run().is_err() {
            install(shell, &["python3", "python3-venv"])?;
        }
        cmd!(shell, "python3 -m venv {environment}").run()?;
        cmd!(shell, "{bin}/pip install --quiet --disable-pip-version-check {packages...}").run()?;
    }
    Ok(bin)
}

/// Runs a script of the console's `package.json`, having installed its packages.
pub fn npm(shell: &Shell, script: &str) -> Result<()> {
    command(shell, "npm")?;
    let _folder = shell.push_dir("crates/console");
    if !shell.path_exists("node_modules") {
        cmd!(shell, "npm ci --silent --no-audit --no-fund").run()?;
    }
    Ok(cmd!(shell, "npm run --silent {script}").run()?)
}

/// Installs Debian's package of that name if the command is missing.
pub fn command(shell: &Shell, name: &str) -> Result<()> {
    if cmd!(shell, "which {name}").quiet().ignore_stdout().run().is_err() {
        install(shell, &[name])?;
    }
    Ok(())
}

/// Returns the jars that the workloads run, having installed any that were missing.
pub fn workload_jars(shell: &Shell) -> Result<Vec<PathBuf>> {
    let find = |prefix: &str| {
        let jars = shell.read_dir("/usr/share/java").unwrap_or_default();
        jars.into_iter()
            .find(|jar| jar.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix)))
    };
    let missing: Vec<_> =
        WORKLOAD_JARS.iter().filter(|(_, jar)| find(jar).is_none()).map(|row| row.0).collect();
    if !missing.is_empty() {
        install(shell, &missing)?;
    }
    WORKLOAD_JARS
        .iter()
        .map(|(package, jar)| find(jar).with_context(|| format!("{package} has no {jar}")))
        .collect()
}

fn install(shell: &Shell, packages: &[&str]) -> Result<()> {
    let is_root = cmd!(shell, "id -u").read()? == "0";
    let sudo: &[&str] = if is_root { &[] } else { &["sudo"] };
    cmd!(shell, "env {sudo...} apt-get -qq update")
        .run()
        .and_then(|()| {
            cmd!(shell, "env {sudo...} apt-get -qq install --no-install-recommends {packages...}").run()
        })
        .with_context(|| format!("cannot install Debian's {}", packages.join(", ")))
}

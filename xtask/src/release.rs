//! The release archive: the program, its manual, and the licences of what is linked into it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const NAME: &str = concat!("tenure-", env!("CARGO_PKG_VERSION"), "-x86_64-linux");
const DOCUMENTS: [&str; 7] = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "docs",
    "examples",
    "crates/heap/README.md",
];

/// Packs the release build, and runs a Java program from an unpacked copy.
pub fn archive(shell: &Shell, tenure: &Path) -> Result<()> {
    let target = crate::target_dir(shell);
    let (archive, stage) = (target.join(format!("{NAME}.tar.gz")), shell.create_temp_dir()?);
    let (stage, folder) = (stage.path(), shell.create_dir(stage.path().join(NAME))?);
    shell.copy_file(tenure, &folder)?;
    cmd!(shell, "cp -r --parents {DOCUMENTS...} {folder}").run()?;
    for package in linked_packages(shell)? {
        let licences = folder.join("licences").join(package.file_name().context("a package has a folder")?);
        for file in shell.read_dir(&package)?.into_iter().filter(|file| is_licence(file)) {
            shell.copy_file(file, shell.create_dir(&licences)?)?;
        }
    }
    cmd!(shell, "tar -czf {archive} --sort=name --owner=0 --group=0 -C {stage} {NAME}").run()?;

    let elsewhere = shell.create_temp_dir()?;
    let _inside = shell.push_dir(elsewhere.path());
    cmd!(shell, "tar -xzf {archive} --strip-components=1").run()?;
    cmd!(shell, "timeout 120 ./tenure java -Xmx64m examples/Generations.java").run()?;
    println!("Wrote {}", archive.display());
    Ok(())
}

fn is_licence(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    path.is_file() && ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|start| name.starts_with(start))
}

/// The source folders of the program's dependencies.
fn linked_packages(shell: &Shell) -> Result<Vec<PathBuf>> {
    let tree =
        cmd!(shell, "cargo tree --package tenure --edges normal,no-proc-macro --prefix none").read()?;
    let metadata =
        cmd!(shell, "cargo metadata --format-version 1 --filter-platform x86_64-unknown-linux-gnu").read()?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let folders = metadata["packages"].as_array().into_iter().flatten().filter_map(|package| {
        let line = format!("{} v{}", package["name"].as_str()?, package["version"].as_str()?);
        let folder = Path::new(package["manifest_path"].as_str()?).parent()?;
        tree.lines().any(|linked| linked == line).then(|| folder.to_owned())
    });
    Ok(folders.collect())
}

//! Finds the installed JDK whose class library and native libraries Tenure runs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Environment, Error};

/// The JDK releases whose libraries the VM knows how to boot.
const RELEASES: [u16; 2] = [17, 21];

/// Folders whose children are JDKs; a relative one is under the user's home.
const USUAL_FOLDERS: &[&str] = &[
    "/usr/lib/jvm",
    "/usr/lib64/jvm",
    "/usr/java",
    "/opt/java",
    "/opt",
    "/usr/local",
    ".sdkman/candidates/java",
    ".jdks",
    ".gradle/jdks",
    ".asdf/installs/java",
    ".local/share/mise/installs/java",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    /// `java.home`: absolute, without links.
    pub home: PathBuf,
    /// As in `17.0.15`.
    pub version: String,
    /// The first number of the version.
    pub release: u16,
}

impl Jdk {
    /// The folder of the JDK's native libraries.
    pub fn lib_dir(&self) -> PathBuf {
        self.home.join("lib")
    }

    /// The jimage file that holds the class library.
    pub fn modules_image(&self) -> PathBuf {
        self.home.join("lib/modules")
    }

    /// Takes the first JDK 17 or 21 from `JAVA_HOME`, `PATH` and the usual folders.
    pub fn find(environment: &Environment) -> Result<Jdk, Error> {
        let java_home = environment.var("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let path = environment.var("PATH").unwrap_or_default();
        let on_path = path
            .split(':')
            .map(|folder| Path::new(folder).join("java"))
            // One system call, where resolving takes one for each component.
            .filter(|java| java.exists())
            .filter_map(|java| fs::canonicalize(java).ok())
            .filter_map(|java| Some(java.parent()?.parent()?.to_owned()));
        let user_home = PathBuf::from(environment.var("HOME").unwrap_or("/"));
        let installed = USUAL_FOLDERS.iter().flat_map(|folder| children(&user_home.join(folder)));
        Jdk::first_of(java_home.into_iter().chain(on_path).chain(installed))
    }

    fn first_of(homes: impl Iterator<Item = PathBuf>) -> Result<Jdk, Error> {
        let mut others = Vec::new();
        for jdk in homes.filter_map(|home| Jdk::at(&home)) {
            if RELEASES.contains(&jdk.release) {
                return Ok(jdk);
            }
            let line = format!("\nFound Java {} in {}, which does not fit.", jdk.version, jdk.home.display());
            if !others.contains(&line) {
                others.push(line);
            }
        }
        Err(Error::new(format!(
            "found no JDK 17 or 21, whose class library Tenure runs.{}\n\
             Install one (Debian and Ubuntu: sudo apt install openjdk-17-jdk-headless; \
             Fedora: sudo dnf install java-17-openjdk-devel), or set JAVA_HOME to its folder.",
            others.concat()
        )))
    }

    fn at(home: &Path) -> Option<Jdk> {
        let release = fs::read_to_string(home.join("release")).ok()?;
        let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
        let version = version.trim_matches('"').to_owned();
        let release = version.split(['.', '-', '+']).next()?.parse().ok()?;
        let jdk = Jdk { home: fs::canonicalize(home).ok()?, version, release };
        (jdk.version.starts_with("1.") || jdk.modules_image().is_file()).then_some(jdk)
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fake_jdk(root: &Path, version: &str) -> PathBuf {
        let home = root.join(version);
        fs::create_dir_all(home.join("lib")).unwrap();
        fs::write(home.join("lib/modules"), "").unwrap();
        fs::write(home.join("release"), format!("OS_NAME=\"Linux\"\r\nJAVA_VERSION=\"{version}\"\r\n"))
            .unwrap();
        home
    }

    #[test]
    fn another_release_is_passed_over_or_named() {
        let root = tempfile::tempdir().unwrap();
        let (newer, right) = (fake_jdk(root.path(), "25.0.2"), fake_jdk(root.path(), "17.0.9"));

        assert_eq!(Jdk::first_of([newer.clone(), right].into_iter()).unwrap().version, "17.0.9");
        let message = Jdk::first_of([newer].into_iter()).unwrap_err().to_string();
        assert!(message.contains("Java 25.0.2") && message.contains("apt install"), "{message}");
    }
}

//! Every JVM of the machine, a line's worth each.

use procfs::process::Process;
use serde::Serialize;

use crate::{Counters, Error, Jvm, Sample};

/// The launcher's options whose value is the next word.
const OPTIONS_WITH_VALUE: [&str; 14] = [
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--limit-modules",
    "--patch-module",
    "--enable-native-access",
    "--source",
];

/// What is `None` could not be read: the JVM shares no counters, or is another user's.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub pid: u32,
    pub uid: u32,
    /// The main class, or the path of the jar.
    pub main: String,
    pub arguments: String,
    pub vm_arguments: String,
    /// From a `.hotspotrc` or `-XX:Flags` file.
    pub vm_flags: String,
    /// `Tenure`, `HotSpot`, `OpenJ9`, `Rust` or `unknown`.
    pub vm: &'static str,
    pub java_version: Option<String>,
    pub stopped: bool,
    pub resident_bytes: u64,
    pub heap_used_bytes: Option<u64>,
    pub heap_max_bytes: Option<u64>,
    pub uptime_seconds: Option<f64>,
    /// The share of the uptime spent in pauses, from 0 to 1.
    pub gc_share: Option<f64>,
}

/// The JVMs that `/proc` shows, by id. None of them is disturbed.
pub fn list() -> Vec<Summary> {
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    let mut found: Vec<_> = processes.filter_map(|process| summarize(&process)).collect();
    found.sort_by_key(|summary| summary.pid);
    found
}

fn summarize(process: &Process) -> Option<Summary> {
    // Links to a process's threads are cheap to count, and its mappings are not.
    let threads = std::fs::metadata(format!("/proc/{}/task", process.pid)).ok()?;
    if std::os::unix::fs::MetadataExt::nlink(&threads) <= 3 {
        return None;
    }
    match Jvm::open(process.pid as u32) {
        Ok(jvm) => Some(jvm.summary()),
        Err(Error::OtherUser { .. }) => {
            let status = process.status().ok()?;
            let words = process.cmdline().ok()?;
            let is_tenure = status.name == "tenure" && words.get(1).is_some_and(|word| word == "java");
            (status.name == "java" || is_tenure).then(|| Summary::of_process(process, &status))
        }
        Err(_) => None,
    }
}

impl Jvm {
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::of_process(&self.process, &self.status);
        summary.vm = match self.library("libj9vm") {
            Some(_) => "OpenJ9",
            None if self.is_rust_heap() => "Rust",
            None if self.is_tenure() => "Tenure",
            None => "HotSpot",
        };
        if let Ok(counters) = self.last_counters() {
            summary.add(&counters);
        }
        summary
    }
}

impl Summary {
    fn of_process(process: &Process, status: &procfs::process::Status) -> Summary {
        let (vm_arguments, main, arguments) = split_command_line(&process.cmdline().unwrap_or_default());
        Summary {
            pid: process.pid as u32,
            uid: status.euid,
            main,
            arguments,
            vm_arguments,
            vm: "unknown",
            stopped: status.state.starts_with('T'),
            resident_bytes: status.vmrss.unwrap_or(0) * 1024,
            ..Summary::default()
        }
    }

    fn add(&mut self, counters: &Counters) {
        let text = |name| counters.text(name).unwrap_or_default().to_owned();
        let command = text("sun.rt.javaCommand");
        // The command line's own words are better where they agree: a jar's path may hold spaces.
        let known = command.strip_prefix(&self.main).filter(|rest| rest.is_empty() || rest.starts_with(' '));
        if known.is_none() || self.main.is_empty() {
            let (main, arguments) = command.split_once(' ').unwrap_or((&command, ""));
            (self.main, self.arguments) = (main.to_owned(), arguments.to_owned());
        }
        (self.vm_arguments, self.vm_flags) = (text("java.rt.vmArgs"), text("java.rt.vmFlags"));
        self.java_version = counters.text("java.property.java.version").map(str::to_owned);
        let sample = Sample::of(counters);
        (self.heap_used_bytes, self.heap_max_bytes) = (Some(sample.heap.used), sample.heap.max);
        self.uptime_seconds = Some(sample.uptime_seconds);
        self.gc_share = Some(sample.rates_since(None).gc_share);
    }

    /// The main class without its package, or the jar without its folder.
    pub fn short_main(&self) -> &str {
        let name = self.main.rsplit('/').next().unwrap_or_default();
        let is_file = [".jar", ".war", ".java"].iter().any(|extension| name.ends_with(extension));
        if is_file { name } else { name.rsplit('.').next().unwrap_or_default() }
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.main == name || self.short_main() == name
    }
}

/// The VM's options, the main class or jar, and the program's arguments.
fn split_command_line(words: &[String]) -> (String, String, String) {
    let launcher = if words.get(1).is_some_and(|word| word == "java") { 2 } else { 1 };
    let mut words = words.iter().skip(launcher).map(String::as_str);
    let mut options = Vec::new();
    let main = loop {
        match words.next() {
            Some("-jar" | "-m" | "--module") => {}
            Some(option) if OPTIONS_WITH_VALUE.contains(&option) => {
                options.extend([option, words.next().unwrap_or("")])
            }
            Some(option) if option.starts_with(['-', '@']) => options.push(option),
            main => break main.unwrap_or_default(),
        }
    };
    (options.join(" "), main.to_owned(), words.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_main_class_follows_the_options_and_their_values() {
        let split = |line: &str| split_command_line(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        assert_eq!(
            split("java -cp lib -Xmx1g a.B -x y"),
            ("-cp lib -Xmx1g".into(), "a.B".into(), "-x y".into())
        );
        assert_eq!(split("tenure java -jar a.jar").1, "a.jar");
    }

    #[test]
    fn short_names_drop_packages_and_folders() {
        for (main, short) in [("a.b.C", "C"), ("/x/app-1.2.jar", "app-1.2.jar"), ("mod/a.B", "B"), ("", "")] {
            assert_eq!(Summary { main: main.into(), ..Summary::default() }.short_main(), short);
        }
    }
}

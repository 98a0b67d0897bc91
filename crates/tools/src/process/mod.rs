//! A running JVM, as `/proc` shows it.

mod attach;
mod counters;
mod temp_folder;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use procfs::ProcError;
use procfs::process::{MMapPath, MemoryMap, Process, Stat, Status};

pub(crate) use temp_folder::TempFolder;

use crate::{Error, Result};

/// A JVM that the caller may inspect. It stays that process even if the id is used again.
pub struct Jvm {
    pid: u32,
    pub(crate) process: Process,
    /// As they were when it was opened.
    pub(crate) status: Status,
    mappings: Vec<MemoryMap>,
    counters: OnceLock<counters::Source>,
}

impl Jvm {
    /// Sends the process nothing.
    pub fn open(pid: u32) -> Result<Jvm> {
        let process = Process::new(pid.try_into().map_err(|_| Error::NoProcess(pid))?);
        let process = process.map_err(|_| Error::NoProcess(pid))?;
        let status = process.status().map_err(|error| explain(pid, 0, error))?;
        if status.tgid != process.pid {
            return Err(Error::NoProcess(pid));
        }
        let mappings = process.maps().map_err(|error| explain(pid, status.euid, error))?.0;
        let jvm = Jvm { pid, process, status, mappings, counters: OnceLock::new() };
        if jvm.library("libjvm.so").or_else(|| jvm.library("libjava.so")).is_none() && !jvm.is_rust_heap() {
            jvm.stat()?;
            return Err(Error::NotJvm { pid, name: jvm.status.name.escape_debug().to_string() });
        }
        Ok(jvm)
    }

    /// Opens a JVM by its id, or else by its main class or jar: the whole name, its last part, or any part.
    pub fn find(target: &str) -> Result<Jvm> {
        if let Ok(pid) = target.parse() {
            return Jvm::open(pid);
        }
        let mut jvms = crate::list();
        jvms.retain(|jvm| !target.is_empty() && jvm.main.contains(target));
        if jvms.iter().any(|jvm| jvm.is_named(target)) {
            jvms.retain(|jvm| jvm.is_named(target));
        }
        match &jvms[..] {
            [] => Err(Error::NoMatch(target.to_owned())),
            [jvm] => Jvm::open(jvm.pid),
            _ => {
                let pids: Vec<_> = jvms.iter().map(|jvm| jvm.pid.to_string()).collect();
                Err(Error::Ambiguous { name: target.to_owned(), pids: pids.join(", ") })
            }
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Tenure's executable takes the place of `libjvm.so`.
    pub fn is_tenure(&self) -> bool {
        self.library("libjvm.so").is_none()
    }

    /// Whether it is a Rust program that has published a `tenure-heap`. It has counters, and nothing else.
    pub fn is_rust_heap(&self) -> bool {
        self.library(&format!("memfd:{}", tenure_formats::perfdata::FOLDER_PREFIX)).is_some()
    }

    /// Fails if the process has ended or is stopped.
    pub fn check_running(&self) -> Result<()> {
        if self.stat()?.state == 'T' { Err(Error::Stopped(self.pid)) } else { Ok(()) }
    }

    pub(crate) fn stat(&self) -> Result<Stat> {
        let stat = self.process.stat().map_err(|error| self.explain(error))?;
        if matches!(stat.state, 'Z' | 'X') { Err(Error::Ended(self.pid)) } else { Ok(stat) }
    }

    /// The id that the process knows itself by, in its own pid namespace.
    fn inner_pid(&self) -> u32 {
        self.status.nspid.as_ref().and_then(|ids| ids.last()).map_or(self.pid, |id| *id as u32)
    }

    /// An entry of the process's folder in `/proc`.
    pub(crate) fn proc_path(&self, entry: &str) -> PathBuf {
        format!("/proc/{}/{entry}", self.pid).into()
    }

    /// The path of a mapped file whose name begins so. An upgrade may since have deleted it.
    pub(crate) fn library(&self, name: &str) -> Option<&Path> {
        self.mappings.iter().find_map(|mapping| match &mapping.pathname {
            MMapPath::Path(path) if path.file_name()?.to_str()?.starts_with(name) => Some(path.as_path()),
            _ => None,
        })
    }

    pub(crate) fn explain(&self, error: ProcError) -> Error {
        explain(self.pid, self.status.euid, error)
    }
}

fn explain(pid: u32, uid: u32, error: ProcError) -> Error {
    match error {
        ProcError::NotFound(_) => Error::Ended(pid),
        ProcError::PermissionDenied(_) if uid != rustix::process::geteuid().as_raw() => {
            Error::OtherUser { pid, uid }
        }
        ProcError::Io(error, _) => Error::Io(pid, error),
        other => Error::Io(pid, io::Error::other(other)),
    }
}

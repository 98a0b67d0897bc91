//! Finds and reads a JVM's counters, without its noticing.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use procfs::process::{FDTarget, MMPermissions, MMapPath};
use rustix::fs::{Mode, OFlags};
use tenure_formats::perfdata::{self, Counters, FOLDER_PREFIX, PROLOGUE_SIZE, ReadError};

use super::{Jvm, TempFolder};
use crate::{Error, Result};

/// The most that HotSpot's `PerfDataMemorySize` allows.
const MAX_TABLE: usize = 2 << 20;
/// Tenure publishes its counters a little after it starts.
const FIRST_SAMPLE_TIMEOUT: Duration = Duration::from_millis(200);
const PAGE: usize = 4096;
/// HotSpot maps its table early, so it is among the highest pages.
const PAGES_TO_SEARCH: usize = 4096;

/// A file, and where in it the table is.
pub(super) struct Source(File, u64);

impl Source {
    fn read(&self) -> std::result::Result<Counters, ReadError> {
        let mut table = vec![0; PROLOGUE_SIZE];
        self.0.read_exact_at(&mut table, self.1).map_err(|_| ReadError::NotReady)?;
        // The prologue is kept as first read, so that it counts no entry past the end.
        table.resize(perfdata::used_size(&table)?.clamp(PROLOGUE_SIZE, MAX_TABLE), 0);
        let entries = self.1 + PROLOGUE_SIZE as u64;
        self.0.read_exact_at(&mut table[PROLOGUE_SIZE..], entries).map_err(|_| ReadError::Damaged)?;
        Counters::parse(&table)
    }
}

impl Jvm {
    /// The counters now. Fails if the JVM is stopped, as they then stand still.
    pub fn counters(&self) -> Result<Counters> {
        self.check_running()?;
        if self.is_tenure() && self.counters.get().is_none() {
            self.wait_for(FIRST_SAMPLE_TIMEOUT, || Ok(self.last_counters().ok()))?;
        }
        self.last_counters()
    }

    pub(crate) fn last_counters(&self) -> Result<Counters> {
        let source = match self.counters.get() {
            Some(source) => source,
            None => {
                let found = if self.is_tenure() { self.held_file() } else { self.shared_file() };
                let found = found.or_else(|| self.table_in_memory()).ok_or(Error::NoCounters(self.pid))?;
                self.counters.get_or_init(|| found)
            }
        };
        source.read().map_err(|error| Error::BadCounters(self.pid, error))
    }

    /// Tenure keeps its table open, even when the file has no name.
    fn held_file(&self) -> Option<Source> {
        let own_name = self.inner_pid().to_string();
        let descriptor = self.process.fd().ok()?.flatten().find(|descriptor| match &descriptor.target {
            FDTarget::MemFD(name) => name.starts_with(FOLDER_PREFIX),
            FDTarget::Path(path) => is_table_of(path, &own_name),
            _ => false,
        })?;
        self.source_at(&self.proc_path(&format!("fd/{}", descriptor.fd)), OFlags::empty())
    }

    fn shared_file(&self) -> Option<Source> {
        let (temp, own_name) = (TempFolder::of(self).ok()?, self.inner_pid().to_string());
        let (path, inode) = self.mappings.iter().find_map(|mapping| match &mapping.pathname {
            MMapPath::Path(path) if is_table_of(path, &own_name) => Some((path, mapping.inode)),
            _ => None,
        })?;
        let folder = temp.join(path.parent()?.file_name()?);
        fs::symlink_metadata(&folder).ok().filter(fs::Metadata::is_dir)?;
        let source = self.source_at(&folder.join(own_name), OFlags::NOFOLLOW)?;
        // A container that shares `/tmp` may hold a JVM with the same id.
        (source.0.metadata().ok()?.ino() == inode).then_some(source)
    }

    fn source_at(&self, path: &Path, flags: OFlags) -> Option<Source> {
        let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        let metadata = file.metadata().ok()?;
        (metadata.is_file() && metadata.uid() == self.status.euid).then_some(Source(file, 0))
    }

    /// For a HotSpot whose file is deleted or was never made. It takes the right to trace the process.
    fn table_in_memory(&self) -> Option<Source> {
        if self.is_tenure() {
            return None;
        }
        let (memory, own_name) = (self.process.mem().ok()?, self.inner_pid().to_string());
        let candidates = self.mappings.iter().rev().filter(|mapping| match &mapping.pathname {
            MMapPath::Path(path) => is_table_of(path, &own_name),
            MMapPath::Anonymous => mapping.perms.contains(MMPermissions::READ | MMPermissions::WRITE),
            _ => false,
        });
        let pages = candidates.flat_map(|mapping| (mapping.address.0..mapping.address.1).step_by(PAGE));
        let start = pages.take(PAGES_TO_SEARCH).find(|page| {
            let mut prologue = [0; PROLOGUE_SIZE];
            memory.read_exact_at(&mut prologue, *page).is_ok() && perfdata::used_size(&prologue).is_ok()
        })?;
        Some(Source(memory, start))
    }
}

/// A JVM that monitors others has their tables open too.
fn is_table_of(path: &Path, pid: &str) -> bool {
    let mut parts = path.iter().rev().map(|part| part.to_str().unwrap_or_default());
    parts.next().is_some_and(|name| name.trim_end_matches(" (deleted)") == pid)
        && parts.next().is_some_and(|folder| folder.starts_with(FOLDER_PREFIX))
}

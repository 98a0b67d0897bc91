//! `/tmp/hsperfdata_<user>/<pid>`: private to its owner, and reached through no link.

use std::ffi::CStr;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::Path;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, Dir, MemfdFlags, Mode, OFlags};
use rustix::process::{Pid, geteuid};
use tenure_formats::perfdata::{FOLDER_PREFIX, PROLOGUE_SIZE};

use super::table;
use crate::serviceability::listener::TEMP_FOLDER;

const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

static NAME: Mutex<Name> = Mutex::new(Name::None);

enum Name {
    None,
    In(File),
    /// The process is ending.
    Removed,
}

pub struct SharedFile {
    file: File,
    prologue: Vec<u8>,
}

impl SharedFile {
    /// A file that cannot or may not have a name is kept in memory, where Tenure's tools find it through `/proc`.
    pub fn create(named: bool) -> Option<SharedFile> {
        let unnamed = || Some(File::from(rustix::fs::memfd_create(FOLDER_PREFIX, MemfdFlags::CLOEXEC).ok()?));
        let file = named.then(create_named).and_then(Result::ok).or_else(unnamed)?;
        // Writing, unlike setting a length, claims the blocks that a reader will map.
        file.write_all_at(&vec![0; table::SIZE], 0).ok()?;
        Some(SharedFile { file, prologue: Vec::new() })
    }

    /// The prologue goes last, so that it counts no entry that is not there yet.
    pub fn update(&mut self, mut table: Vec<u8>) {
        let written = self.file.write_all_at(&table[PROLOGUE_SIZE..], PROLOGUE_SIZE as u64);
        table.truncate(PROLOGUE_SIZE);
        if written.is_ok() && table != self.prologue && self.file.write_all_at(&table, 0).is_ok() {
            self.prologue = table;
        }
    }
}

pub fn remove() {
    if let Name::In(folder) = std::mem::replace(&mut *NAME.lock(), Name::Removed) {
        let _ = rustix::fs::unlinkat(folder, std::process::id().to_string(), AtFlags::empty());
    }
}

fn create_named() -> io::Result<File> {
    let path = Path::new(TEMP_FOLDER).join(format!("{FOLDER_PREFIX}{}", user_name()));
    let _ = DirBuilder::new().mode(0o755).create(&path);
    let folder = File::from(rustix::fs::open(&path, NO_LINK | OFlags::DIRECTORY, Mode::empty())?);
    let metadata = folder.metadata()?;
    if metadata.uid() != geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    remove_stale_files(&folder)?;
    let mut name = NAME.lock();
    if matches!(*name, Name::Removed) {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let flags = NO_LINK | OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
    let file = File::from(rustix::fs::openat(
        &folder,
        std::process::id().to_string(),
        flags,
        Mode::RUSR | Mode::WUSR,
    )?);
    // The lock tells a JVM of another pid namespace that the file is in use.
    let _ = file.try_lock();
    *name = Name::In(folder);
    Ok(file)
}

/// Those of JVMs that were killed.
fn remove_stale_files(folder: &File) -> io::Result<()> {
    for entry in Dir::read_from(folder)?.flatten() {
        let name = entry.file_name();
        let pid = name.to_str().ok().and_then(|name| name.parse::<u32>().ok());
        let Some(pid) = pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)) else { continue };
        if pid != rustix::process::getpid() && rustix::process::test_kill_process(pid).is_ok() {
            continue;
        }
        let file = rustix::fs::openat(folder, name, NO_LINK, Mode::empty()).map(File::from);
        if !file.is_ok_and(|file| file.try_lock().is_err()) {
            let _ = rustix::fs::unlinkat(folder, name, AtFlags::empty());
        }
    }
    Ok(())
}

/// Or the user's number, as in many containers.
fn user_name() -> String {
    let (uid, mut strings) = (geteuid().as_raw(), [0; 4096]);
    // SAFETY: zero is a valid `passwd`. If the call finds the user, the name is a C string in `strings`.
    unsafe {
        let (mut entry, mut found) = (std::mem::zeroed(), std::ptr::null_mut());
        libc::getpwuid_r(uid, &mut entry, strings.as_mut_ptr(), strings.len(), &mut found);
        if found.is_null() {
            uid.to_string()
        } else {
            CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned()
        }
    }
}

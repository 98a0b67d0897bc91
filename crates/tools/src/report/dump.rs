//! A heap dump that is private, and appears whole or not at all, whichever JVM writes it.
//!
//! The JVM writes into a new private folder. Only a complete file is then moved, copied or compressed to its name.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use tempfile::{NamedTempFile, TempDir, TempPath};
use tenure_formats::{gzip, hprof};

use crate::process::TempFolder;
use crate::{Error, Jvm, Result};

const STAGED_NAME: &str = "heap.hprof";

#[derive(Clone, Copy, Debug, Default)]
pub struct DumpOptions {
    /// Collect first, so that only reachable objects are dumped.
    pub live: bool,
    /// A level from 1 to 9.
    pub gzip: Option<u32>,
    pub overwrite: bool,
}

impl Jvm {
    /// Writes an HPROF dump to `path`, as the caller sees the file system. Returns its length.
    pub fn dump_heap(&self, path: &Path, options: DumpOptions) -> Result<u64> {
        let failure =
            |reason: &dyn ToString| Error::Dump { path: path.to_owned(), reason: reason.to_string() };
        match fs::symlink_metadata(path) {
            Ok(existing) if !existing.is_file() => return Err(failure(&"it is not a regular file")),
            Ok(_) if !options.overwrite => return Err(failure(&"the file exists")),
            _ => {}
        }
        let path = std::path::absolute(path).map_err(|error| failure(&error))?;
        let folder = path.parent().filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| failure(&"its folder does not exist"))?;
        let beside = private_folder(folder).map_err(|error| failure(&error.kind()))?;

        // A JVM that cannot reach that folder writes to its own `/tmp`.
        let (temp, inside);
        let (ours, theirs) = if self.can_write_in(beside.path()) {
            (beside.path().to_owned(), beside.path().to_owned())
        } else {
            temp = TempFolder::of(self).map_err(|error| failure(&error))?;
            inside = private_folder(&temp.join(".")).map_err(|error| failure(&error))?;
            std::os::unix::fs::lchown(&inside, Some(self.status.euid), None)
                .map_err(|error| failure(&error))?;
            (inside.path().to_owned(), Path::new("/tmp").join(inside.path().file_name().unwrap_or_default()))
        };
        let asked = theirs.join(STAGED_NAME);
        let reply = self
            .execute("dumpheap", &[&asked.to_string_lossy(), if options.live { "-live" } else { "-all" }]);
        let reply = reply.or_else(|error| match error {
            Error::Refused { reason, .. } => Ok(reason),
            other => Err(other),
        })?;
        let staged = ours.join(STAGED_NAME);
        // HotSpot reports a failure with the status of success.
        let Some(file) = self.open_complete(&staged).filter(|_| reply.contains("Heap dump file created"))
        else {
            let reason = reply.lines().last().unwrap_or("the JVM wrote no whole file");
            return Err(failure(&reason.replace(&*asked.to_string_lossy(), "the file")));
        };
        let deliver = || {
            let finished = match options.gzip {
                None if ours == beside.path() => TempPath::try_from_path(&staged)?,
                level => copy(file, beside.path(), level)?,
            };
            let length = finished.metadata()?.len();
            if options.overwrite { finished.persist(&path) } else { finished.persist_noclobber(&path) }?;
            io::Result::Ok(length)
        };
        deliver().map_err(|error| failure(&error))
    }

    fn can_write_in(&self, folder: &Path) -> bool {
        let identity = |path: &Path| fs::metadata(path).ok().map(|folder| (folder.dev(), folder.ino()));
        let through_its_root = self.proc_path("root").join(folder.strip_prefix("/").unwrap_or(folder));
        let same_mounts =
            fs::read_link(self.proc_path("ns/mnt")).ok() == fs::read_link("/proc/self/ns/mnt").ok();
        same_mounts
            && self.status.euid == rustix::process::geteuid().as_raw()
            && folder.to_str().is_some()
            && identity(&through_its_root) == identity(folder)
    }

    fn open_complete(&self, path: &Path) -> Option<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        file.metadata().ok().filter(|found| found.is_file() && found.uid() == self.status.euid)?;
        hprof::reader::has_end(&file).ok()?.then_some(file)
    }
}

fn private_folder(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix(".tenure-dump-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent)
}

fn copy(mut source: File, folder: &Path, gzip: Option<u32>) -> io::Result<TempPath> {
    let (mut copy, path) = NamedTempFile::new_in(folder)?.into_parts();
    match gzip {
        None => io::copy(&mut source, &mut copy).map(drop)?,
        Some(level) => gzip::compress(&source, &copy, level)?,
    }
    Ok(path)
}

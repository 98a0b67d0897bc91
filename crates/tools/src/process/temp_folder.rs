//! A JVM's `/tmp`, which in another mount namespace is not ours.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::Jvm;

pub(crate) struct TempFolder(OwnedFd);

impl TempFolder {
    /// If that `/tmp` is a link, it is resolved inside the JVM's root, never in ours.
    pub fn of(jvm: &Jvm) -> io::Result<TempFolder> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let root = rustix::fs::open(jvm.proc_path("root"), flags, Mode::empty())?;
        let folder = match rustix::fs::openat2(&root, "tmp", flags, Mode::empty(), ResolveFlags::IN_ROOT) {
            // Before Linux 5.6, and under some system-call filters.
            Err(Errno::NOSYS | Errno::PERM) => {
                rustix::fs::openat(&root, "tmp", flags | OFlags::NOFOLLOW, Mode::empty())
            }
            result => result,
        };
        Ok(TempFolder(folder?))
    }

    /// A path to an entry, good while this value lives.
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new(&format!("/proc/self/fd/{}", self.0.as_raw_fd())).join(name)
    }
}

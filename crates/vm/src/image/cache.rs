//! The user's cache folder, and the rules for every file in it: private, whole or absent, and few.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tenure_options::Launch;

/// The build and the JDK. Times are in whole seconds, which survive being copied into a container.
pub(super) fn key(launch: &Launch) -> io::Result<String> {
    let stamp = |path: &Path| fs::metadata(path).map(|file| format!("{} {}", file.len(), file.mtime()));
    let (build, modules) = (super::build_id::find(), launch.jdk.modules_image());
    let build = build.ok_or_else(|| io::Error::other("this program was linked without a build id"))?;
    Ok(format!(
        "Tenure start-up image\n{build:02x?}\n{} {} {}\n",
        modules.display(),
        launch.jdk.version,
        stamp(&modules)?
    ))
}

pub(super) fn folder() -> io::Result<PathBuf> {
    let absolute = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    Ok(cache.ok_or_else(|| io::Error::other("neither XDG_CACHE_HOME nor HOME is set"))?.join("tenure"))
}

pub(super) fn prepare_folder() -> io::Result<PathBuf> {
    let folder = folder()?;
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    check_owner(&fs::metadata(&folder)?).map(|()| folder)
}

/// Whoever can write one of these files can run code in the VM that reads it.
fn check_owner(file: &fs::Metadata) -> io::Result<()> {
    let is_trusted =
        [0, rustix::process::geteuid().as_raw()].contains(&file.uid()) && file.mode() & 0o022 == 0;
    is_trusted
        .then_some(())
        .ok_or_else(|| io::Error::new(ErrorKind::PermissionDenied, "another user could have written it"))
}

/// The file, and its size.
pub(super) fn open(path: &Path) -> io::Result<(File, u64)> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    check_owner(&metadata).map(|()| (file, metadata.len()))
}

/// A private file in `folder`, to be renamed into place.
pub(super) fn draft(folder: &Path, extension: &str, parts: &[&[u8]]) -> io::Result<NamedTempFile> {
    let mut draft =
        tempfile::Builder::new().prefix("draft-").suffix(&format!(".{extension}")).tempfile_in(folder)?;
    // Linux caches a large write in large pages, and whoever maps one byte of those has it all resident.
    let mut pieces = parts.iter().flat_map(|part| part.chunks(16 << 10));
    pieces.try_for_each(|piece| draft.write_all(piece)).map(|()| draft)
}

/// Removes all but the newest files of one kind, and so in time any draft that a killed process left.
pub(super) fn evict(folder: &Path, extension: &str, kept: usize) -> io::Result<()> {
    let entries = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|found| found == extension));
    let mut files: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    files.sort();
    // Another process may be removing the same ones.
    files.iter().rev().skip(kept).for_each(|(_, path)| drop(fs::remove_file(path)));
    Ok(())
}

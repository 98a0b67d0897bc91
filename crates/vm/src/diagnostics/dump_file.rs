//! Files that hold a program's secrets: private, never silently over another file, and whole or not at all.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::logging::explain_create_error;

/// `path`, or else the first free one of `x.1.hprof`, `x.2.hprof` and so on.
pub(super) fn free_name(path: &Path) -> Result<PathBuf, String> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err("it is not a regular file".to_owned());
    }
    let extension = path.extension().map(|text| format!(".{}", text.display())).unwrap_or_default();
    let numbered = (1..10_000).map(|number| path.with_extension(format!("{number}{extension}")));
    let mut names = std::iter::once(path.to_owned()).chain(numbered);
    names
        .find(|name| name.symlink_metadata().is_err())
        .ok_or_else(|| "every name like it is taken".to_owned())
}

/// Fills a temporary file beside `path`, and gives it that name. Returns its length.
pub fn create(
    path: &Path,
    overwrite: bool,
    fill: impl FnOnce(&File) -> io::Result<()>,
) -> Result<u64, String> {
    match path.symlink_metadata() {
        Ok(existing) if !existing.is_file() => return Err("it is not a regular file".to_owned()),
        Ok(_) if !overwrite => return Err("File exists".to_owned()),
        _ => {}
    }
    let write = || {
        let file = tempfile::NamedTempFile::new_in(folder_of(path))?;
        fill(file.as_file())?;
        Ok(if overwrite { file.persist(path) } else { file.persist_noclobber(path) }?.metadata()?.len())
    };
    write().map_err(|error| explain_create_error(path, &error))
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

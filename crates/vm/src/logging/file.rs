//! A log file that rotates, and the names of the files that the VM writes.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

/// Replaces `%p` by the process id and `%t` by the time.
pub fn expand_file_name(name: &str) -> String {
    let name = name.replace("%p", &std::process::id().to_string());
    match name.contains("%t") {
        true => name.replace("%t", &chrono::Local::now().format("%Y-%m-%d_%H-%M-%S").to_string()),
        false => name,
    }
}

/// Names the missing folder, if that is why `path` cannot be made.
pub fn explain_create_error(path: &Path, error: &io::Error) -> String {
    match path.parent().filter(|_| error.kind() == io::ErrorKind::NotFound) {
        Some(folder) => format!("the folder {} does not exist", folder.display()),
        None => error.to_string(),
    }
}

pub(super) struct LogFile {
    path: PathBuf,
    file: File,
    written: usize,
    /// How many archives to keep; 0 if the file does not rotate.
    archives: usize,
    rotate_at: usize,
    /// The number of the next archive, once one has been made.
    next_archive: Option<usize>,
    warned: bool,
}

impl LogFile {
    /// An earlier run's log is archived, unless rotation is off.
    pub fn open(name: &Path, archives: usize, rotate_at: usize) -> Result<LogFile, String> {
        let path = PathBuf::from(expand_file_name(&name.to_string_lossy()));
        let refuse = |error| {
            format!("cannot open the log {}: {}.", path.display(), explain_create_error(&path, &error))
        };
        let file = File::options().create(true).append(true).open(&path).map_err(refuse)?;
        // Devices, pipes and links such as /dev/stdout are only ever appended to.
        let regular = fs::symlink_metadata(&path).ok().filter(|metadata| metadata.is_file());
        let archives = if regular.is_some() { archives } else { 0 };
        let mut log = LogFile {
            path: path.clone(),
            file,
            written: 0,
            archives,
            rotate_at,
            next_archive: None,
            warned: false,
        };
        if regular.is_some_and(|metadata| metadata.len() > 0) {
            if archives > 0 { log.rotate() } else { log.file.set_len(0) }.map_err(refuse)?;
        }
        Ok(log)
    }

    /// The program runs on if this fails, and is told once.
    pub fn append(&mut self, line: &str) {
        self.written += line.len();
        let is_due = self.archives > 0 && self.rotate_at > 0 && self.written >= self.rotate_at;
        let result =
            self.file.write_all(line.as_bytes()).and_then(|()| if is_due { self.rotate() } else { Ok(()) });
        if let Err(error) = result
            && !std::mem::replace(&mut self.warned, true)
        {
            super::warn(format_args!("cannot write the log {}: {error}", self.path.display()));
        }
    }

    fn archive(&self, number: usize) -> String {
        let digits = (self.archives - 1).to_string().len();
        format!("{}.{number:0digits$}", self.path.display())
    }

    fn rotate(&mut self) -> io::Result<()> {
        let modified =
            |number: &usize| fs::metadata(self.archive(*number)).and_then(|file| file.modified()).ok();
        let number =
            self.next_archive.or_else(|| (0..self.archives).min_by_key(modified)).unwrap_or_default();
        self.next_archive = Some((number + 1) % self.archives);
        self.written = 0;
        fs::rename(&self.path, self.archive(number))?;
        self.file = File::options().create(true).append(true).open(&self.path)?;
        Ok(())
    }
}

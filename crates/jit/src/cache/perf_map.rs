//! Names compiled methods for Linux `perf`.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use super::CompiledCode;

pub struct PerfMap(File);

impl PerfMap {
    /// `perf` looks nowhere else. The folder is shared, so the file must be one that we made.
    pub fn create() -> io::Result<Self> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let _ = std::fs::remove_file(&path);
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(path).map(Self)
    }

    pub fn record(&self, code: &CompiledCode) {
        let line = format!("{:x} {:x} {}\n", code.span.start, code.span.len(), code.task);
        let _ = (&self.0).write_all(line.as_bytes());
    }
}

//! Finds what holds memory in a heap dump, and what is wrong in a GC log.
//!
//! Every answer is plain data: `Display` gives it for a terminal, `Serialize` for programs and pages.

pub mod heap;
mod input;
mod large;
pub mod log;

use std::io;
use std::path::PathBuf;

pub use input::is_heap_dump;
use tenure_formats::hprof;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{}: {source}", path.display())]
    Dump { path: PathBuf, source: hprof::reader::Error },
    #[error("{0}")]
    Refused(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Told the name of each stage of long work, and how much of the whole is done, from 0 to 1.
pub type Progress<'a> = &'a dyn Fn(&'static str, f64);

//! Why a JVM could not be asked. Each message is one line.

use std::io;
use std::path::PathBuf;

use tenure_formats::perfdata::ReadError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no process {0}")]
    NoProcess(u32),
    #[error("process {0} has ended")]
    Ended(u32),
    #[error("process {0} is stopped; resume it with kill -CONT {0}")]
    Stopped(u32),
    #[error("process {pid} belongs to another user (uid {uid}); run this as that user, or as root")]
    OtherUser { pid: u32, uid: u32 },
    #[error("process {pid} ({name}) is not a JVM")]
    NotJvm { pid: u32, name: String },
    #[error("no JVM's main class matches '{0}'")]
    NoMatch(String),
    #[error("'{name}' matches several JVMs ({pids}); give a process id")]
    Ambiguous { name: String, pids: String },
    #[error(
        "JVM {0} shares no counters: it is still starting, or has -XX:-UsePerfData or -XX:+PerfDisableSharedMem"
    )]
    NoCounters(u32),
    #[error("cannot read the counters of JVM {0}: {1}")]
    BadCounters(u32, ReadError),
    #[error("cannot attach to JVM {pid}: {reason}")]
    Attach { pid: u32, reason: String },
    #[error("JVM {pid} refused: {reason}")]
    Refused { pid: u32, reason: String },
    #[error("cannot dump to {}: {reason}", path.display())]
    Dump { path: PathBuf, reason: String },
    #[error("cannot read process {0}: {1}")]
    Io(u32, io::Error),
}

impl Error {
    /// Whether the process is gone.
    pub fn is_gone(&self) -> bool {
        matches!(self, Error::NoProcess(_) | Error::Ended(_))
    }
}

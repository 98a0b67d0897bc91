//! `-Xlog`: messages with tags and a level, sent to whichever outputs selected them.
//!
//! A message may be written inside a pause, so the lock here is never held across a safepoint.

mod file;
mod gc;
mod line;

use std::fmt;
use std::io::Write as _;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
pub use tenure_options::Level;
use tenure_options::{LogConfig, LogTarget};

use file::LogFile;
pub use file::{expand_file_name, explain_create_error};
pub use gc::{
    heap_summary, log_collection, log_cycle, log_exit, log_safepoint, log_start, note_collection_start,
};
use line::LineFormat;

/// Spares a program without a log from taking the lock.
static ANY_OUTPUT: AtomicBool = AtomicBool::new(false);
static LOG: Mutex<Log> = Mutex::new(Log { config: LogConfig { outputs: Vec::new() }, sinks: Vec::new() });

struct Log {
    config: LogConfig,
    /// One for each output of `config`.
    sinks: Vec<Sink>,
}

struct Sink {
    format: LineFormat,
    file: Option<LogFile>,
}

impl Log {
    fn open_new_outputs(&mut self) -> Result<(), String> {
        for output in &self.config.outputs[self.sinks.len()..] {
            let file = match &output.target {
                LogTarget::File(path) => Some(LogFile::open(path, output.file_count, output.file_size)?),
                LogTarget::Stdout | LogTarget::Stderr => None,
            };
            self.sinks.push(Sink { format: LineFormat::default(), file });
            ANY_OUTPUT.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Opens the outputs. The error is a message for the user.
pub fn open(config: &LogConfig) -> Result<(), String> {
    let mut log = LOG.lock();
    log.config = config.clone();
    log.open_new_outputs()
}

/// Changes what goes to standard output, as `-Xlog:<selectors>` would have.
pub fn select_on_stdout(selectors: &str) -> Result<(), String> {
    let mut log = LOG.lock();
    log.config.select(LogTarget::Stdout, selectors)?;
    log.open_new_outputs()
}

pub fn is_on_stdout(tags: &[&str]) -> bool {
    let log = LOG.lock();
    log.config
        .outputs
        .iter()
        .any(|output| output.target == LogTarget::Stdout && output.wants(tags, Level::Info))
}

pub fn enabled(tags: &[&str], level: Level) -> bool {
    ANY_OUTPUT.load(Ordering::Relaxed) && LOG.lock().config.wants(tags, level)
}

/// Logs one line. The message is formatted only if an output wants it.
pub fn write(tags: &[&str], level: Level, message: fmt::Arguments<'_>) {
    if !ANY_OUTPUT.load(Ordering::Relaxed) {
        return;
    }
    let Log { config, sinks } = &mut *LOG.lock();
    for (output, sink) in config.outputs.iter().zip(sinks).filter(|(output, _)| output.wants(tags, level)) {
        let line = sink.format.line(&output.decorators, tags, level, message);
        match (&mut sink.file, &output.target) {
            (Some(file), _) => file.append(&line),
            (None, LogTarget::Stderr) => print_error(&line),
            (None, _) => print(&line),
        }
    }
}

pub fn info(tags: &[&str], message: fmt::Arguments<'_>) {
    write(tags, Level::Info, message);
}

/// Tells the user on standard error, whatever is selected.
pub fn warn(message: fmt::Arguments<'_>) {
    print_error(&format!("tenure: warning: {message}\n"));
}

/// Writes whole lines to standard output. A closed terminal or pipe is no reason to stop the program.
pub fn print(lines: &str) {
    let _ = std::io::stdout().write_all(lines.as_bytes());
}

pub fn print_error(lines: &str) {
    let _ = std::io::stderr().write_all(lines.as_bytes());
}
